"""The page of advice on the methods for scores. It holds nothing about any one person."""

import math

from itemgaps.advice.charts import bias_chart, sensitivity_chart
from itemgaps.advice.findings import CAVEAT, COVERAGE, WORDS, Findings
from itemgaps.advice.judging import ScoreAdvice, Trial
from itemgaps.advice.sensitivity import Sensitivity
from itemgaps.advice.study import STUDY
from itemgaps.report.document import Block, Command, Entries, Entry, Notice, Section
from itemgaps.report.labels import in_plain, in_prose
from itemgaps.report.page import to_html
from itemgaps.report.table import ERRORS_NOTE, Cell, Number, Row, Table
from itemgaps.report.text import fixed
from itemgaps.report.verdict import Badge
from itemgaps.wording import option, speaking

_BADGES = {verdict: Badge(verdict, word.capitalize()) for verdict, word in WORDS.items()}
_MONTE_CARLO = (
    "A simulated difference is itself uncertain, by its Monte Carlo error, which shrinks with more "
    "replications. So its whole 95% Monte Carlo interval must lie inside the margin to be safe, "
    "and outside to be unsafe."
)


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
    methods = Entries([_method(name, steps[name].step.summary) for name in findings.methods])
    described = Section("methods", "What each method does", [methods], folded=True)
    blocks: list[Block] = [*findings.terms, described, *advice.trial.verdict(in_plain)]
    blocks.append(_grid(findings))
    if advice.follow_up:
        blocks += ["To decide more, run:", Command(advice.follow_up)]
    numbers = Section("numbers", "Every difference and margin", [_numbers(findings)], folded=True)
    blocks += [_MONTE_CARLO, bias_chart(findings), numbers]
    return Section("ignorable", "The methods compared", blocks)


def _method(name: str, summary: str) -> Entry:
    return Entry(in_plain(name), f"{in_prose(summary)} Ask for it with {option('method', name)}.")


def _grid(findings: Findings) -> Table:
    grid, rows = findings.grid(), []
    for method, overall in findings.overall.items():
        badges: list[Cell] = [_BADGES[verdict] for verdict in (overall, *grid.loc[method])]
        rows.append(Row([in_plain(method)], [*badges, Number(findings.replications(method), 0)]))
    names = map(findings.outcome.label, grid)
    parts = [("", "Coverage") if name == COVERAGE else ("Bias of", name) for name in names]
    columns = [("", "Verdict"), *parts, ("", "Replications")]
    note = "A method gets no more replications once its verdict is decided."
    return Table("verdicts", "Verdicts under ignorable gaps", ["Method"], columns, rows, note)


def _numbers(findings: Findings) -> Table:
    rows = []
    for row in findings.judged.itertuples():
        numbers = Number(row.difference, 3, row.mcse), Number(row.margin)
        cells: list[Cell] = [_BADGES[row.verdict], *numbers]
        what = f"{row.quantity.capitalize()} of {findings.outcome.label(row.parameter)}"
        rows.append(Row([what], cells, in_plain(row.method)))
    caption = "Differences from the copies without gaps"
    columns = ["Verdict", "Difference", "Margin"]
    return Table("numbers", caption, ["Quantity"], columns, rows, ERRORS_NOTE)


def _estimates(trial: Trial) -> Section:
    rows, methods, found = [], trial.findings.methods, trial.estimates
    for value, group in ("estimate", "Estimate"), ("se", "Standard error"):
        wide = found.pivot(index="parameter", columns="method", values=value)
        wide = wide.reindex(index=found["parameter"].unique(), columns=methods).dropna(how="all")
        wide = wide.rename(index=trial.findings.outcome.label)
        rows += [Row([name], list(map(Number, values)), group) for name, values in wide.iterrows()]
    note = (
        "These are from your real answers. A method that fills the gaps at random does so five "
        "times. The results are averaged, and their spread enters the standard error."
    )
    columns = list(map(in_plain, methods))
    table = Table("estimates", "Your file under each method", ["Parameter"], columns, rows, note)
    unusable = [f"No result for {in_plain(name)}: {why}" for name, why in trial.unusable.items()]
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

    rows = []
    for name, biased, conclusion, changes in sensitivity.tipping_points.to_numpy():
        cells = [*map(Number, estimates.loc[name]), ratio(biased), conclusion, ratio(changes)]
        rows.append(Row([sensitivity.label(name)], cells))
    columns = [
        *(("Estimate at an odds ratio of", f"{ratio:g}") for ratio in ratios),
        ("Shift", "Passes the margin at"),
        ("Conclusion", "If ignorable"),
        ("Conclusion", "Changes at"),
    ]
    note = (
        "These are fits to your real answers, as itemgaps fit makes them with, for instance, "
        f"{option('odds_ratio', 3)} and {option('imputations', sensitivity.imputations)}. The "
        "conclusion is the side of zero on which the 95% interval lies. The ratios at which "
        "something changes are interpolated."
    )
    return Table("tipping", "Your estimates at each odds ratio", ["Parameter"], columns, rows, note)


def _how(findings: Findings, simulation: str) -> Section:
    copies = (
        f"{simulation} It was analysed whole, and again under each method with gaps in exactly the "
        f"places where your file has them (seed {findings.outcome.study.seed})."
    )
    again = (
        "Unlike this page, the design file beside it has a row for each response. In their folder, "
        "this runs the same study to a full report:"
    )
    with speaking("command line"):
        run = Command(f"itemgaps run {STUDY} {option('out', 'report')}")
    return Section("how", "How this was found", [copies, *_failures(findings), again, run])


def _failures(findings: Findings) -> list[str]:
    analysed = findings.biases.groupby("method")["replications"].min()
    return [
        f"The verdict on {in_plain(str(method))} rests on the {count} copies that it could analyse."
        for method, count in analysed.reindex(findings.methods, fill_value=0).items()
        if count < findings.replications(str(method))
    ]
