"""Sparse e-learning logs with chapters."""

from collections.abc import Iterator

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, MARGINS, harmful_throughout, harmless, harms
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import listed, span
from itemgaps.report.verdict import Claim
from itemgaps.reproduction.extensions.closeness import closeness_table, departures, with_gaps

_MODEL_BASED = {"DL": "Direct likelihood", "MLI": "Multilevel imputation"}


def findings(outcome: Outcome) -> Iterator[Block]:
    yield from (recovers(outcome, method) for method in _MODEL_BASED)
    yield from (simple_methods_fail(outcome), activity_misleads(outcome))
    yield f"{MARGINS} {HOW_JUDGED}"
    parameters = ("intercept", "var_person", "var_item", "var_chapter")
    shifts = outcome.measure("shift", method=("DL", "MLI", "IM", "TW", "RI"), parameter=parameters)
    title = "How far each method leaves the complete data"
    yield dot_chart(outcome, shifts, "finding", title, "Paired difference from complete data")
    yield closeness_table(outcome, "activity", "Activity: {}")


def recovers(outcome: Outcome, method: str) -> Claim:
    rows = where(harms(outcome, method=method, activity="unrelated"), measure="shift")
    coverage = outcome.measure("coverage", method=method, activity="unrelated")["value"]
    return Claim(
        f"{_MODEL_BASED[method]} recovers the model when activity is unrelated to ability.",
        "every coefficient and variance stays close to complete data, at both missing rates.",
        harmless(rows),
        f"{departures(rows)} Coverage is {span(100 * coverage, 0)}%.",
        "finding",
    )


def simple_methods_fail(outcome: Outcome) -> Claim:
    methods = with_gaps(outcome, *_MODEL_BASED)
    rows = where(harms(outcome, method=methods), measure="shift")
    truth = outcome.measure("truth", parameter="var_person")["value"]
    shifts = where(rows, parameter="var_person").groupby("method", sort=False)["value"]
    moves = [f"{span(values, 2, '+')} ({method})" for method, values in shifts]
    return Claim(
        "The simple imputations and scoring wrong do not.",
        f"each of {listed(methods)} exceeds a margin in every condition.",
        harmful_throughout(rows),
        f"They move the person variance of {span(truth, 2)} by {listed(moves)}.",
        "finding",
    )


def activity_misleads(outcome: Outcome) -> Claim:
    rows = harms(outcome, method="DL", activity="by_ability")
    return Claim(
        "Direct likelihood fails when abler persons are more active.",
        "it exceeds a margin at both missing rates.",
        harmful_throughout(rows),
        departures(rows),
        "finding",
    )
