"""The comparison with the printed numbers, the studies' pages, the main page and its PDF."""

import json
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


COMPARISONS = expand("reports/reproduction/{paper}.csv", paper=PAPERS)
REPRODUCTION_REPORT = COMPARISONS + page_targets(PAPERS)
EXTENSION_REPORTS = page_targets(EXTENSIONS)
OWN_REPORT = page_targets(OWN)


report: "../captions/workflow.rst"


rule compare:
    input:
        lambda w: compare_inputs(w.paper),
    output:
        captioned("reports/reproduction/{paper}.csv", "comparison", "Reproduction", paper="{paper}"),
    log:
        "logs/compare/{paper}.log",
    params:
        spec=lambda w: json.dumps(
            {"job": "compare", "study": study_spec(w.paper), "published": str(published(w.paper))}
        ),
    conda:
        REPORT_ENV
    resources:
        mem_mb=growing(600),
        runtime=growing(10),
    shell:
        "python -m itemgaps.report.jobs {params.spec:q} > {log:q} 2>&1"


use rule compare as study_page with:
    input:
        lambda w: page_inputs(w.study),
    output:
        "reports/studies/{study}/index.html",
        captioned("reports/studies/{study}/performance.csv", "performance", "Studies", study="{study}"),
    log:
        "logs/study_page/{study}.log",
    params:
        spec=lambda w: json.dumps({"job": "study_page", "study": study_spec(w.study)}),


if OWN:
    OWN_REPORT.append("reports/index.html")

    ruleorder: own_page > study_page

    use rule compare as own_page with:
        input:
            page_inputs(OWN[0]),
        output:
            "reports/index.html",
            study_pages(OWN),
        log:
            "logs/own_page.log",
        params:
            spec=json.dumps({"job": "own_page", "study": study_spec(OWN[0])}),


if PAPERS:
    FRONT_PAGE = {
        "job": "front_page",
        "studies": {paper: study_spec(paper) for paper in PAPERS},
        "extensions": {name: STUDIES[name].title for name in EXTENSIONS},
        "versions": VERSIONS,
    }
    FRONT_INPUTS = report_inputs("front_page", PAPERS, FRONT_PAGE)
    REPRODUCTION_REPORT += ["reports/index.html", *FRONT_INPUTS, *map(compare_inputs, PAPERS)]

    use rule compare as front_page with:
        input:
            FRONT_INPUTS,
            COMPARISONS,
        output:
            "reports/index.html",
            "reports/report.tex",
            [f"reports/tables/{name}.tex" for name in paper_tables()],
            [captioned(f"reports/tables/{name}.html", "table", "Tables", table=name) for name in paper_tables()],
            [f"reports/figures/{name}.pdf" for name in paper_figures()],
            [captioned(f"reports/figures/{name}.svg", "figure", "Figures", figure=name) for name in paper_figures()],
        log:
            "logs/front_page.log",
        params:
            spec=json.dumps(FRONT_PAGE),

    # LaTeX's complaints, or the advice to install it, go to the terminal as well as the log.
    rule pdf:
        localrule: True
        input:
            rules.front_page.output,
        output:
            "reports/report.pdf",
        log:
            "logs/pdf.log",
        params:
            spec=json.dumps({"job": "pdf"}),
        conda:
            REPORT_ENV
        shell:
            "python -m itemgaps.report.jobs {params.spec:q} 2>&1 | tee {log:q}"
