"""The files of the report, and what each depends on."""

import platform
from importlib.metadata import version

PAPER_TABLES = {"kadengye": range(1, 10), "rutkowski": range(2, 11)}
PAPER_FIGURES = {
    "kadengye": ["bias", "coverage", "variances", "standard_errors", "zip", "nested_loop"],
    "rutkowski": ["booklets", "shift", "countries"],
}
VERSIONS = {"Python": platform.python_version()} | {
    name: version(name)
    for name in "itemgaps numpy scipy numba pandas formulaic matplotlib jinja2 snakemake".split()
}
REPORT_CODE = source_digest(PACKAGE / "report")


def study_spec(name):
    return {"path": str(STUDIES[name].path), "results": str(aggregated(name)), **OVERRIDES}


def report_inputs(job, names, *settings):
    """These studies' results, and a stamp that is renewed when anything else in a page changes.

    The stamp also makes a fresh clone redraw the committed pages.
    """
    specs = [(study_spec(name), source_digest(STUDIES[name].path)) for name in names]
    return [*map(aggregated, names), stamp(job, specs, REPORT_CODE, *settings)]


def published(name):
    return ROOT / "workflow" / "published" / f"{name}.csv"


def captioned(path, caption, category, **labels):
    """An output that `snakemake --report` shows."""
    return report(path, caption=f"../captions/{caption}.rst", category=category, labels=labels)


def paper_tables():
    return [f"{paper}_table{number}" for paper in PAPERS for number in PAPER_TABLES[paper]]


def paper_figures():
    return ["agreement"] + [f"{paper}_{name}" for paper in PAPERS for name in PAPER_FIGURES[paper]]


def study_pages(names):
    return expand("reports/studies/{name}/{file}", name=names, file=["index.html", "performance.csv"])


def compare_inputs(paper):
    return report_inputs(f"compare_{paper}", [paper], source_digest(published(paper)))


def page_inputs(study):
    return report_inputs(f"page_{study}", [study])


def page_targets(names):
    """A target names the stamps too, since Snakemake remakes a missing input only on request."""
    return [*study_pages(names), lambda _: [file for name in names for file in page_inputs(name)]]
