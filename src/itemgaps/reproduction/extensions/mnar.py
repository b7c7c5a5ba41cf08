"""Scores that are missing not at random."""

from collections.abc import Iterator

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, MARGINS, harmful_throughout, harmless, harms
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import listed, span
from itemgaps.report.verdict import Claim, Verdict
from itemgaps.reproduction.extensions.closeness import closeness_table, departures, with_gaps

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
    yield closeness_table(outcome, "mechanism")


def direct_likelihood_fails(outcome: Outcome, mechanism: str) -> Claim:
    rows = harms(outcome, method="DL", mechanism=mechanism)
    by_rate = [f"At {rate}%: {departures(part)}" for rate, part in rows.groupby("missing_percent")]
    coverage = outcome.measure("coverage", method="DL", mechanism=mechanism)["value"]
    return Claim(
        f"Direct likelihood fails when {_CAUSES[mechanism]}.",
        f"under the mechanism “{mechanism}”, it exceeds a margin at one missing rate at least.",
        ~harmless(rows),
        f"{' '.join(by_rate)} Coverage is {span(100 * coverage, 0)}%.",
        "finding",
    )


def no_remedy(outcome: Outcome) -> Claim:
    methods = with_gaps(outcome, "CC")
    rows = harms(outcome, method=methods, mechanism="score", missing_percent="50")
    left = [m for m in methods if harmless(where(rows, method=m)) is not Verdict.FAILS]
    intercept = where(rows, measure="shift", parameter="intercept")["value"]
    return Claim(
        "No method repairs gaps that depend on the unseen score.",
        "at 50% missing under “score”, every method but complete cases exceeds a margin.",
        harmful_throughout(rows),
        f"The {len(methods)} methods move the intercept by {span(intercept, 2, '+')}."
        + (f" Not shown to fail: {listed(left)}." if left else ""),
        "bias",
    )
