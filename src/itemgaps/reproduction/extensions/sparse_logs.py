"""Sparse e-learning logs with chapters."""

from collections.abc import Iterator
from itertools import product

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, MARGINS, harmful_throughout, harmless, harms
from itemgaps.report.opening import judged_harms
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import listed

_MODEL_BASED = {"DL": "Direct likelihood", "MLI": "Multilevel imputation"}


def findings(outcome: Outcome) -> Iterator[Block]:
    rates = outcome.study.factors["missing_percent"]
    yield from (recovers(outcome, method, rate) for method, rate in product(_MODEL_BASED, rates))
    yield from (activity_misleads(outcome), simple_methods_fail(outcome))
    yield f"{MARGINS} {HOW_JUDGED}"
    shifts = outcome.measure("shift", method=list(_MODEL_BASED))
    title = "How far direct likelihood (DL) and multilevel imputation (MLI) leave the complete data"
    yield dot_chart(outcome, shifts, "finding", title, "Paired difference from complete data")


def recovers(outcome: Outcome, method: str, rate: str) -> Claim:
    rows = harms(outcome, method=method, activity="unrelated", missing_percent=rate)
    return Claim(
        f"{_MODEL_BASED[method]} recovers the model at {rate}% missing, where activity is "
        "unrelated to ability.",
        "no coefficient or variance shifts beyond its margin.",
        harmless(where(rows, measure="shift")),
        figure="finding",
    )


def activity_misleads(outcome: Outcome) -> Claim:
    return Claim(
        "Direct likelihood fails when abler persons are more active.",
        "it exceeds a margin at both missing rates.",
        harmful_throughout(harms(outcome, method="DL", activity="by_ability")),
        figure="finding",
    )


def simple_methods_fail(outcome: Outcome) -> Claim:
    rows = where(judged_harms(outcome), measure="shift")
    rows = rows[~rows["method"].isin(_MODEL_BASED)]
    return Claim(
        "The simple imputations and scoring wrong fail everywhere.",
        f"each of {listed(rows['method'].unique())} exceeds a margin in every condition.",
        harmful_throughout(rows),
    )
