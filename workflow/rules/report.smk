"""The comparison with the printed numbers, the studies' pages, the main page and its PDF."""


include: "report_common.smk"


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
        spec=lambda w: page_job("compare", study=study_spec(w.paper), published=str(published(w.paper))),
    conda:
        REPORT_ENV
    resources:
        mem_mb=growing(600),
        runtime=growing(10),
    shell:
        JOB


use rule compare as study_page with:
    input:
        lambda w: page_inputs(w.study),
    output:
        "reports/studies/{study}/index.html",
        captioned("reports/studies/{study}/performance.csv", "performance", "Studies", study="{study}"),
    log:
        "logs/study_page/{study}.log",
    params:
        spec=lambda w: page_job("study_page", study=study_spec(w.study)),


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
            spec=lambda _: page_job("own_page", "report", study=study_spec(OWN[0])),


if PAPERS:
    from itemgaps.reproduction.contents import figure_names, table_names

    TABLES, FIGURES = table_names(PAPERS), figure_names(PAPERS)
    FRONT_PAGE = {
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
            [f"reports/tables/{name}.tex" for name in TABLES],
            [captioned(f"reports/tables/{name}.html", "table", "Tables", table=name) for name in TABLES],
            [f"reports/figures/{name}.pdf" for name in FIGURES],
            [captioned(f"reports/figures/{name}.svg", "figure", "Figures", figure=name) for name in FIGURES],
        log:
            "logs/front_page.log",
        params:
            spec=lambda _: page_job("front_page", **FRONT_PAGE),

    rule pdf:
        localrule: True
        input:
            rules.front_page.output,
        output:
            "reports/report.pdf",
        log:
            "logs/pdf.log",
        params:
            spec=page_job("pdf"),
        conda:
            REPORT_ENV
        shell:
            JOB
