"""The files of the report, and what each depends on."""

import json
import platform
from importlib.metadata import version

VERSIONS = {"Python": platform.python_version()} | {
    name: version(name)
    for name in "itemgaps numpy scipy numba pandas matplotlib jinja2 snakemake".split()
}
# Pages also use the writers, the wording and the docstrings of the steps, so all code counts.
REPORT_CODE = source_digest(PACKAGE)


def study_spec(name):
    files = {"path": str(STUDIES[name].path), "results": str(aggregated(name))}
    return {**files, **OVERRIDES, "versions": VERSIONS | PLANS[name].r_versions}


def page_job(function, package="reproduction", **arguments):
    return json.dumps({"call": f"itemgaps.{package}.jobs:{function}", **arguments})


def report_inputs(job, names, *settings):
    """These studies' results, and a stamp that is renewed when anything else in a page changes.

    The stamp also makes a fresh clone redraw the committed pages.
    """
    specs = [(study_spec(name), source_digest(*PLANS[name].own_files)) for name in names]
    return [*map(aggregated, names), stamp(job, specs, REPORT_CODE, *settings)]


def published(name):
    return ROOT / "workflow" / "published" / f"{name}.csv"


def captioned(path, caption, category, **labels):
    """An output that `snakemake --report` shows."""
    return report(path, caption=f"../captions/{caption}.rst", category=category, labels=labels)


def study_pages(names):
    return expand("reports/studies/{name}/{file}", name=names, file=["index.html", "performance.csv"])


def compare_inputs(paper):
    return report_inputs(f"compare_{paper}", [paper], source_digest(published(paper)))


def page_inputs(study):
    return report_inputs(f"page_{study}", [study])


def page_targets(names):
    """A target names the stamps too, since Snakemake remakes a missing input only on request."""
    return [*study_pages(names), lambda _: [file for name in names for file in page_inputs(name)]]
