"""The page of advice on item scores. It holds nothing about any one person."""

import math

import pandas as pd

from itemgaps.advice import judgement
from itemgaps.advice.charts import bias_chart, sensitivity_chart
from itemgaps.advice.findings import CAVEAT, Findings
from itemgaps.advice.judgement import FACTOR, SAFE, UNDECIDED, UNSAFE
from itemgaps.report.document import Block, Entries, Entry, Notice, Section
from itemgaps.report.outcome import where
from itemgaps.report.table import Cell, Number, Row, Table
from itemgaps.report.text import fixed, percent
from itemgaps.report.verdict import Badge, Verdict
from itemgaps.wording import counted

_BADGES = {
    SAFE: Badge(Verdict.HOLDS, "Safe"),
    UNDECIDED: Badge(Verdict.UNDECIDED, "Not yet decidable"),
    UNSAFE: Badge(Verdict.FAILS, "Unsafe"),
}


def scores_page(findings: Findings, summaries: dict[str, str]) -> Section:
    """`summaries` describes each method in a line."""
    blocks: list[Block] = [
        f"{findings.data_sentence()} The model is {findings.formula}.",
        *findings.verdict(),
        Notice(CAVEAT),
        _ignorable(findings),
        Section("estimates", "Your estimates", [_estimates(findings), *_unusable(findings)]),
        _not_ignorable(findings),
        _how(findings, summaries),
    ]
    return Section("advice", "Which method is safe for these data?", blocks)


def _ignorable(findings: Findings) -> Section:
    lead = (
        "Gaps are ignorable when they have nothing to do with the answers that they hide. Here the "
        "simulated data have gaps in exactly the places where your file has them, whatever the "
        "persons' simulated abilities."
    )
    grid = _grid(findings, judgement.IGNORABLE, "Verdicts under ignorable gaps")
    numbers = Section("numbers", "Every difference and margin", [_numbers(findings)], folded=True)
    return Section(
        "ignorable", "If gaps are ignorable", [lead, grid, bias_chart(findings), numbers]
    )


def _grid(findings: Findings, odds_ratio: str, caption: str) -> Table:
    grid = findings.grid(odds_ratio)
    columns = [
        ("All coefficients", name.capitalize())
        if name in ("bias", "coverage")
        else ("Bias of a variance", name.removeprefix("var_"))
        for name in grid.columns
    ]
    rows = [Row([str(name)], [_BADGES[v] for v in verdicts]) for name, verdicts in grid.iterrows()]
    return Table(f"verdicts_{odds_ratio}", caption, ["Method"], columns, rows)


def _numbers(findings: Findings) -> Table:
    rows = [
        Row(
            [row["parameter"], row["quantity"]],
            [
                Number(row["difference"], 3, row["mcse"]),
                Number(row["margin"]),
                _BADGES[row["verdict"]],
            ],
            row["method"],
        )
        for row in findings.ignorable.to_dict("records")
    ]
    caption = "Differences from complete data under ignorable gaps"
    columns = [("Difference",), ("Margin",), ("Verdict",)]
    return Table(
        "numbers",
        caption,
        ["Parameter", "Quantity"],
        columns,
        rows,
        "Monte Carlo errors are in brackets.",
    )


def _by_parameter(frame: pd.DataFrame, across: str, order: list[str], value: str) -> pd.DataFrame:
    wide = frame.pivot(index="parameter", columns=across, values=value)
    return wide.reindex(index=frame["parameter"].unique(), columns=order).dropna(how="all")


def _estimates(findings: Findings) -> Table:
    rows = [
        Row([str(name)], [Number(number) for number in numbers], group)
        for value, group in (("estimate", "Estimate"), ("se", "Standard error"))
        for name, numbers in _by_parameter(
            findings.estimates, "method", findings.methods, value
        ).iterrows()
    ]
    columns = [(method.replace("_", " "),) for method in findings.methods]
    note = "These are fits to your real answers. Imputations are pooled by Rubin's rules."
    return Table("estimates", "Your file under each method", ["Parameter"], columns, rows, note)


def _unusable(findings: Findings) -> list[Block]:
    return [f"{method} gives no result here: {why}" for method, why in findings.unusable.items()]


def _not_ignorable(findings: Findings) -> Section:
    lead = (
        "People often skip what they cannot do. Here the simulated data have as many gaps as your "
        "file, and each person and item keeps its own tendency to gaps. At an odds ratio of 3, the "
        "odds of skipping are three times as high where the answer would be wrong."
    )
    grids = [
        _grid(findings, r, f"Verdicts at an odds ratio of {r}") for r in findings.odds_ratios[1:]
    ]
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
        Row(
            [name],
            [*map(Number, estimates.loc[name]), ratio(biased), conclusion, ratio(changes)],
        )
        for name, biased, conclusion, changes in findings.tipping_points.to_numpy()
    ]
    columns = [("Estimate, corrected for an odds ratio of", r) for r in ratios]
    columns += [
        ("Bias", "Passes its margin at"),
        ("Conclusion", "If ignorable"),
        ("Conclusion", "Changes at"),
    ]
    note = (
        "The conclusion is the side of zero on which the 95% interval lies. Odds ratios are "
        "interpolated, and the correction is first order: take both as a guide."
    )
    return Table(
        "tipping", "How much omission direct likelihood bears", ["Parameter"], columns, rows, note
    )


def _first_unsafe(findings: Findings) -> Table:
    grids = {ratio: findings.grid(ratio) for ratio in findings.odds_ratios}
    like = _grid(findings, judgement.IGNORABLE, "")

    def cell(method: str, quantity: str) -> Cell:
        unsafe = [r for r, grid in grids.items() if grid[quantity][method] == UNSAFE]
        return "all" if len(unsafe) == len(grids) else ", ".join(unsafe) or "none"

    quantities = findings.grid().columns
    rows = [Row([m], [cell(m, quantity) for quantity in quantities]) for m in findings.methods]
    note = f"Those tried were {', '.join(grids)}; 1 stands for your file's own gaps."
    return Table(
        "unsafe",
        "The odds ratios at which each method is unsafe",
        like.stub,
        like.columns,
        rows,
        note,
    )


def _how(findings: Findings, summaries: dict[str, str]) -> Section:
    simulation = (
        "Your direct-likelihood estimates were taken as the truth. With your own persons, groups, "
        f"items and covariates, {counted(findings.replications, 'complete data set')} were drawn "
        f"from them (seed {findings.seed}). Each was analysed whole, and again with gaps under "
        "each method."
    )
    rule = (
        "A method is safe where the 95% Monte Carlo interval of its paired difference from "
        "complete data lies inside the margin, and unsafe where it lies wholly outside. The "
        f"margins are {judgement.SE_MARGIN} complete-data standard errors for a coefficient, "
        f"{100 * judgement.COVERAGE_MARGIN:.0f} points for the coverage of its 95% interval, and "
        f"{percent(judgement.VARIANCE_MARGIN)} of a variance but at least "
        f"{judgement.LEAST_VARIANCE_MARGIN}. Simulated intervals take the variances as known."
    )
    again = (
        "More replications decide more. In this page's folder, “itemgaps run study.yaml --out "
        "more --replications 2000” runs the same study to a full report, with --profile slurm on "
        "a cluster. Unlike this page, the design file beside it holds each person's covariates."
    )
    methods = Entries([Entry(method, summaries[method]) for method in findings.methods])
    return Section(
        "how", "How this was found", [simulation, rule, *_failures(findings), again, methods]
    )


def _failures(findings: Findings) -> list[str]:
    analysed = where(findings.judged, quantity="bias").groupby("method")["replications"].min()
    short = analysed.reindex(findings.methods, fill_value=0)
    return [
        f"{method} gave estimates in as few as {count} replications, and is judged on those."
        for method, count in short[short < findings.replications].items()
    ]
