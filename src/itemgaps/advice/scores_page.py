"""The page of advice on item scores. It holds nothing about any one person."""

import math

import pandas as pd

from itemgaps.advice.charts import bias_chart, sensitivity_chart
from itemgaps.advice.findings import CAVEAT, WORDS, Findings
from itemgaps.advice.study import FACTOR, IGNORABLE, STUDY
from itemgaps.report.document import Block, Entries, Entry, Notice, Section
from itemgaps.report.judge import MARGINS
from itemgaps.report.outcome import where
from itemgaps.report.page import to_html
from itemgaps.report.table import ERRORS_NOTE, Cell, Number, Row, Table
from itemgaps.report.text import fixed
from itemgaps.report.verdict import Badge, Verdict
from itemgaps.wording import counted, option, speaking

_BADGES = {verdict: Badge(verdict, word.capitalize()) for verdict, word in WORDS.items()}


def scores_page(findings: Findings, about: str) -> str:
    """`about` describes the file and the model."""
    unusable = [f"{name} gives no result here: {why}" for name, why in findings.unusable.items()]
    blocks: list[Block] = [
        about,
        *findings.verdict(),
        Notice(CAVEAT),
        _ignorable(findings),
        Section("estimates", "Your estimates", [_estimates(findings), *unusable]),
        _not_ignorable(findings),
        _how(findings),
    ]
    return to_html(Section("advice", "Which method is safe for these data?", blocks))


def _ignorable(findings: Findings) -> Section:
    lead = (
        "Gaps are ignorable when they have nothing to do with the answers that they hide. Here the "
        "simulated data have gaps in exactly the places where your file has them, whatever the "
        "persons' simulated abilities."
    )
    grid = _grid(findings, IGNORABLE, "Verdicts under ignorable gaps")
    numbers = Section("numbers", "Every difference and margin", [_numbers(findings)], folded=True)
    blocks: list[Block] = [lead, grid, bias_chart(findings), numbers]
    return Section("ignorable", "If gaps are ignorable", blocks)


def _heading(column: str) -> tuple[str, str]:
    """That of a column of `Findings.grid`."""
    if column in ("bias", "coverage"):
        return "All coefficients", column.capitalize()
    return "Bias of a variance", column.removeprefix("var_")


def _grid(findings: Findings, odds_ratio: str, caption: str) -> Table:
    grid = findings.grid(odds_ratio)
    rows = [Row([str(name)], [_BADGES[v] for v in verdicts]) for name, verdicts in grid.iterrows()]
    return Table(f"verdicts_{odds_ratio}", caption, ["Method"], list(map(_heading, grid)), rows)


def _numbers(findings: Findings) -> Table:
    rows = []
    for row in findings.at().itertuples():
        numbers = Number(row.difference, 3, row.mcse), Number(row.margin)
        cells: list[Cell] = [*numbers, _BADGES[row.verdict]]
        rows.append(Row([row.parameter, row.quantity], cells, row.method))
    caption = "Differences from complete data under ignorable gaps"
    columns = ["Difference", "Margin", "Verdict"]
    return Table("numbers", caption, ["Parameter", "Quantity"], columns, rows, ERRORS_NOTE)


def _by_parameter(frame: pd.DataFrame, across: str, order: list[str], value: str) -> pd.DataFrame:
    wide = frame.pivot(index="parameter", columns=across, values=value)
    return wide.reindex(index=frame["parameter"].unique(), columns=order).dropna(how="all")


def _estimates(findings: Findings) -> Table:
    rows = []
    for value, group in ("estimate", "Estimate"), ("se", "Standard error"):
        wide = _by_parameter(findings.estimates, "method", findings.methods, value)
        rows += [Row([name], list(map(Number, values)), group) for name, values in wide.iterrows()]
    columns = [method.replace("_", " ") for method in findings.methods]
    note = "These are fits to your real answers. Imputations are pooled by Rubin's rules."
    return Table("estimates", "Your file under each method", ["Parameter"], columns, rows, note)


def _not_ignorable(findings: Findings) -> Section:
    lead = (
        "People often skip what they cannot do. Here the simulated data have as many gaps as your "
        "file, and each person and item keeps its own tendency to gaps. At an odds ratio of 3, the "
        "odds of skipping are three times as high where the answer would be wrong."
    )
    stronger = findings.odds_ratios[1:]
    grids = [_grid(findings, ratio, f"Verdicts at an odds ratio of {ratio}") for ratio in stronger]
    blocks: list[Block] = [
        lead,
        _tipping(findings),
        sensitivity_chart(findings),
        _first_unsafe(findings),
        Section("verdicts", "All verdicts at each odds ratio", grids, folded=True),
    ]
    return Section("not-ignorable", "If gaps are not ignorable", blocks)


def _tipping(findings: Findings) -> Table:
    ratios = findings.odds_ratios

    def ratio(value: float) -> Cell:
        if math.isnan(value):
            return None
        return f"not shown up to {ratios[-1]}" if math.isinf(value) else f"about {fixed(value, 1)}"

    estimates = _by_parameter(findings.corrected, FACTOR, ratios, "estimate")
    rows = [
        Row([name], [*map(Number, estimates.loc[name]), ratio(biased), conclusion, ratio(changes)])
        for name, biased, conclusion, changes in findings.tipping_points.to_numpy()
    ]
    columns = [
        *(("Estimate, corrected for an odds ratio of", r) for r in ratios),
        ("Bias", "Passes its margin at"),
        ("Conclusion", "If ignorable"),
        ("Conclusion", "Changes at"),
    ]
    note = (
        "The conclusion is the side of zero on which the 95% interval lies. Odds ratios are "
        "interpolated, and the correction is first order: take both as a guide."
    )
    caption = "How much omission direct likelihood bears"
    return Table("tipping", caption, ["Parameter"], columns, rows, note)


def _first_unsafe(findings: Findings) -> Table:
    grids = {ratio: findings.grid(ratio) for ratio in findings.odds_ratios}

    def cell(method: str, quantity: str) -> Cell:
        unsafe = [r for r, grid in grids.items() if grid[quantity][method] is Verdict.FAILS]
        return "all" if len(unsafe) == len(grids) else ", ".join(unsafe) or "none"

    quantities = findings.grid().columns
    rows = [Row([m], [cell(m, quantity) for quantity in quantities]) for m in findings.methods]
    note = f"Those tried were {', '.join(grids)}; 1 stands for your file's own gaps."
    caption = "The odds ratios at which each method is unsafe"
    return Table("unsafe", caption, ["Method"], list(map(_heading, quantities)), rows, note)


def _how(findings: Findings) -> Section:
    study, steps = findings.outcome.study, findings.outcome.methods
    simulation = (
        "Your direct-likelihood estimates were taken as the truth. With your own persons, groups, "
        f"items and covariates, {counted(study.replications, 'complete data set')} were drawn "
        f"from them (seed {study.seed}). Each was analysed whole, and again with gaps under "
        "each method."
    )
    rule = (
        f"{MARGINS} It is safe where the 95% Monte Carlo interval of its paired difference from "
        "complete data lies inside the margin, and unsafe where it lies wholly outside, allowing "
        "for the SD's own Monte Carlo error. Simulated intervals take the variances as known."
    )
    with speaking("command line"):
        run = f"itemgaps run {STUDY} {option('out', 'more')} {option('replications', 2000)}"
        cluster = option("profile", "slurm")
    again = (
        f"More replications decide more. In this page's folder, “{run}” runs the same study to a "
        f"full report, with {cluster} on a cluster. Unlike this page, the design file beside it "
        "holds each person's covariates."
    )
    methods = Entries([Entry(method, steps[method].step.summary) for method in findings.methods])
    blocks: list[Block] = [simulation, rule, *_failures(findings), again, methods]
    return Section("how", "How this was found", blocks)


def _failures(findings: Findings) -> list[str]:
    analysed = where(findings.judged, quantity="bias").groupby("method")["replications"].min()
    short = analysed.reindex(findings.methods, fill_value=0)
    return [
        f"{method} gave estimates in as few as {count} replications, and is judged on those."
        for method, count in short[short < findings.outcome.study.replications].items()
    ]
