"""Scores that are missing not at random."""

from collections.abc import Iterator

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, MARGINS, harmful_throughout, harmless, harms
from itemgaps.report.opening import closeness_table, judged_harms
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import Link, span

_CAUSES = {
    "score": "wrong answers go missing more often",
    "ability": "weaker persons omit more",
    "not_reached": "weaker persons more often run out of time",
}


def findings(outcome: Outcome) -> Iterator[Block]:
    yield from (direct_likelihood_fails(outcome, mechanism) for mechanism in _CAUSES)
    yield no_remedy(outcome)
    yield f"{MARGINS} {HOW_JUDGED}"
    shifts = outcome.measure("shift", method=("DL", "MLI"))
    title = "Where direct likelihood (DL) and multilevel imputation (MLI) go wrong"
    yield dot_chart(outcome, shifts, "finding", title, "Paired difference from complete data")
    rows = where(judged_harms(outcome), measure="shift")
    groups = {f"When {cause}": where(rows, mechanism=name) for name, cause in _CAUSES.items()}
    yield closeness_table("closeness", "Do the estimates stay close to complete data?", groups)


def direct_likelihood_fails(outcome: Outcome, mechanism: str) -> Claim:
    return Claim(
        f"Direct likelihood fails when {_CAUSES[mechanism]}.",
        "it exceeds a margin at 15% or at 50% missing.",
        ~harmless(harms(outcome, method="DL", mechanism=mechanism)),
        figure="finding",
    )


def no_remedy(outcome: Outcome) -> Claim:
    rows = where(judged_harms(outcome), mechanism="score", missing_percent="50")
    intercept = where(rows, measure="shift", parameter="intercept")["value"]
    return Claim(
        "No method repairs gaps that depend on the unseen score.",
        f"at 50% missing, each of the {rows['method'].nunique()} methods exceeds a margin.",
        harmful_throughout(rows),
        f"They move the intercept by {span(intercept, 2, '+')}.",
        see=[Link("each method's verdict", "#table-closeness")],
    )
