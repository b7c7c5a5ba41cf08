"""The page of advice on the methods for scores. It holds nothing about any one person."""

import math

from itemgaps.advice.charts import bias_chart, sensitivity_chart
from itemgaps.advice.findings import CAVEAT, COVERAGE, TERMS, WORDS, Findings
from itemgaps.advice.judging import ScoreAdvice, Trial
from itemgaps.advice.sensitivity import Sensitivity
from itemgaps.advice.study import STUDY
from itemgaps.report.document import Block, Command, Entries, Entry, Notice, Section
from itemgaps.report.judge import COVERAGE_LOSS, LEAST_VARIANCE_MARGIN, SD_SHARE, VARIANCE_SHARE
from itemgaps.report.page import to_html
from itemgaps.report.table import ERRORS_NOTE, Cell, Number, Row, Table
from itemgaps.report.text import fixed
from itemgaps.report.verdict import Badge
from itemgaps.wording import option, speaking

_BADGES = {verdict: Badge(verdict, word.capitalize()) for verdict, word in WORDS.items()}


def scores_page(advice: ScoreAdvice, simulation: str) -> str:
    """`simulation` says how the copies of the file were made."""
    use = advice.recommendation
    blocks: list[Block] = [*use.blocks(), Notice(CAVEAT), advice.about, _verdicts(advice)]
    if advice.sensitivity:
        blocks.append(_not_ignorable(advice.sensitivity))
    blocks += [_estimates(advice.trial), _how(advice.findings, simulation)]
    return to_html(Section("advice", use.title, blocks))


def _verdicts(advice: ScoreAdvice) -> Section:
    findings = advice.findings
    steps = findings.outcome.methods
    methods = Entries([Entry(method, steps[method].step.summary) for method in findings.methods])
    described = Section("methods", "What each method does", [methods], folded=True)
    blocks: list[Block] = [TERMS, described, *findings.verdict(), _grid(findings)]
    if advice.follow_up:
        blocks += ["To decide more, run:", Command(advice.follow_up)]
    numbers = Section("numbers", "Every difference and margin", [_numbers(findings)], folded=True)
    blocks += [_margins(findings), bias_chart(findings), numbers]
    return Section("ignorable", "The methods compared", blocks)


def _margins(findings: Findings) -> str:
    of_variances = (
        f" For a variance (var_), it is {VARIANCE_SHARE:.0%} of its value, and at least "
        f"{LEAST_VARIANCE_MARGIN}."
    )
    return (
        f"The margin of bias is {SD_SHARE:.0%} of the estimate's standard deviation from copy to "
        f"copy.{of_variances if 'variance' in set(findings.judged['kind']) else ''} Coverage may "
        f"fall by {100 * COVERAGE_LOSS:.0f} points. A simulated difference is itself uncertain, by "
        "its Monte Carlo error. So its whole 95% Monte Carlo interval must lie inside the margin "
        "to be safe, and outside to be unsafe."
    )


def _grid(findings: Findings) -> Table:
    grid, rows = findings.grid(), []
    for method, overall in findings.overall.items():
        badges: list[Cell] = [_BADGES[verdict] for verdict in (overall, *grid.loc[method])]
        rows.append(Row([_spaced(method)], [*badges, Number(findings.replications(method), 0)]))
    parts = [("", "Coverage") if name == COVERAGE else ("Bias of", name) for name in grid]
    columns = [("", "Verdict"), *parts, ("", "Replications")]
    note = "A method gets no more replications once its verdict is decided."
    return Table("verdicts", "Verdicts under ignorable gaps", ["Method"], columns, rows, note)


def _spaced(method: str) -> str:
    """A name that can break, to leave room for the verdict on a narrow screen."""
    return method.replace("_", " ")


def _numbers(findings: Findings) -> Table:
    rows = []
    for row in findings.judged.itertuples():
        numbers = Number(row.difference, 3, row.mcse), Number(row.margin)
        cells: list[Cell] = [*numbers, _BADGES[row.verdict]]
        rows.append(Row([row.parameter, row.quantity], cells, row.method))
    caption = "Differences from the copies without gaps"
    columns = ["Difference", "Margin", "Verdict"]
    return Table("numbers", caption, ["Parameter", "Quantity"], columns, rows, ERRORS_NOTE)


def _estimates(trial: Trial) -> Section:
    rows, methods, found = [], trial.findings.methods, trial.estimates
    for value, group in ("estimate", "Estimate"), ("se", "Standard error"):
        wide = found.pivot(index="parameter", columns="method", values=value)
        wide = wide.reindex(index=found["parameter"].unique(), columns=methods).dropna(how="all")
        rows += [Row([name], list(map(Number, values)), group) for name, values in wide.iterrows()]
    note = (
        "These are from your real answers. A method that fills the gaps at random does so five "
        "times, and the five results are combined by Rubin's rules."
    )
    columns = list(map(_spaced, methods))
    table = Table("estimates", "Your file under each method", ["Parameter"], columns, rows, note)
    unusable = [f"{name} gives no result here: {why}" for name, why in trial.unusable.items()]
    return Section("estimates", "Your estimates", [table, *unusable])


def _not_ignorable(sensitivity: Sensitivity) -> Section:
    lead = f"People often omit what they cannot do. {sensitivity.meaning}"
    blocks: list[Block] = [lead, *sensitivity.verdict(), _tipping(sensitivity)]
    blocks.append(sensitivity_chart(sensitivity))
    return Section("not-ignorable", "If gaps are not ignorable", blocks)


def _tipping(sensitivity: Sensitivity) -> Table:
    ratios, estimates = sensitivity.odds_ratios, sensitivity.wide()

    def ratio(value: float) -> Cell:
        if math.isnan(value):
            return None
        return f"not up to {ratios[-1]:g}" if math.isinf(value) else f"about {fixed(value, 1)}"

    rows = [
        Row([name], [*map(Number, estimates.loc[name]), ratio(biased), conclusion, ratio(changes)])
        for name, biased, conclusion, changes in sensitivity.tipping_points.to_numpy()
    ]
    columns = [
        *(("Estimate at an odds ratio of", f"{ratio:g}") for ratio in ratios),
        ("Shift", "Passes the margin at"),
        ("Conclusion", "If ignorable"),
        ("Conclusion", "Changes at"),
    ]
    note = (
        f"These are fits to your real answers, as itemgaps fit makes them with "
        f"{option('odds_ratio')} and {option('imputations', sensitivity.imputations)}. The "
        "conclusion is the side of zero on which the 95% interval lies. The ratios at which "
        "something changes are interpolated."
    )
    return Table("tipping", "Your estimates at each odds ratio", ["Parameter"], columns, rows, note)


def _how(findings: Findings, simulation: str) -> Section:
    copies = (
        f"{simulation} It was analysed whole, and again under each method with gaps in exactly the "
        f"places where your file has them (seed {findings.outcome.study.seed})."
    )
    with speaking("command line"):
        run = f"itemgaps run {STUDY} {option('out', 'report')}"
        cluster = option("profile", "slurm")
    again = (
        f"In this page's folder, “{run}” runs the same study to a full report, with {cluster} on a "
        "cluster. Unlike this page, the design file beside it has a row for each response."
    )
    return Section("how", "How this was found", [copies, *_failures(findings), again])


def _failures(findings: Findings) -> list[str]:
    analysed = findings.biases.groupby("method")["replications"].min()
    return [
        f"{method} gave estimates in as few as {count} replications, and is judged on those."
        for method, count in analysed.reindex(findings.methods, fill_value=0).items()
        if count < findings.replications(str(method))
    ]
