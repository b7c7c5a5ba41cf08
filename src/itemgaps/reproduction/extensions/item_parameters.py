"""The 3PL's item parameters, where four items have gaps."""

from collections.abc import Iterator

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim, all_of
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, above, below, harmless, measured, over
from itemgaps.report.outcome import Outcome
from itemgaps.report.text import span
from itemgaps.reproduction.extensions.recovery import excess_rmse, shifts

_ALL = [f"{name}[items with gaps]" for name in "abc"]
_B, _C = _ALL[1:]
_IMPUTERS = ["Two-way", "Response function", "Chained", "Item response"]
_AT_RANDOM = "rest score"
_LEAST_COVERAGE, _GAIN = 0.92, 0.02


def findings(outcome: Outcome) -> Iterator[Block]:
    yield skipping_is_safe(outcome)
    yield no_imputer_gains(outcome)
    yield from (looks_harder(outcome, "Wrong"), looks_harder(outcome, "Fraction"))
    yield fraction_keeps_guessing(outcome)
    yield looks_easier(outcome)
    yield HOW_JUDGED
    rows = shifts(outcome, parameter=_ALL, missing_percent="30")
    rows = rows[rows["method"] != "Complete"]
    title = "What each method adds to the items with gaps, at 30% missing"
    yield dot_chart(outcome, rows, "finding", title, "Paired difference from complete data")


def skipping_is_safe(outcome: Outcome) -> Claim:
    chosen = {"method": "Skipped", "mechanism": _AT_RANDOM}
    coverage = measured(outcome, "coverage", parameter=_ALL, **chosen)
    return Claim(
        "Where gaps depend on the rest score, skipping them recovers all three parameters.",
        f"no shift exceeds its margin, and the intervals cover at least {_LEAST_COVERAGE:.0%}.",
        all_of(
            [harmless(shifts(outcome, parameter=_ALL, **chosen)), over(coverage, _LEAST_COVERAGE)]
        ),
        figure="finding",
    )


def no_imputer_gains(outcome: Outcome) -> Claim:
    rows = excess_rmse(outcome, _IMPUTERS, "Skipped", parameter=_B, mechanism=_AT_RANDOM)
    return Claim(
        "There, no imputer estimates the difficulties much better than skipping does.",
        f"none lowers their RMSE by {_GAIN}.",
        over(rows, -_GAIN),
        f"The imputers change it by {span(rows['value'], 3, '+')}.",
    )


def looks_harder(outcome: Outcome, method: str) -> Claim:
    rows = shifts(outcome, method=method, parameter=_B)
    scoring = "as wrong" if method == "Wrong" else "as a fraction"
    return Claim(
        f"Scoring gaps {scoring} makes the items look harder.",
        "the difficulties rise by more than their margin in every condition.",
        above(rows, rows["margin"]),
        f"They rise by {span(rows['value'], 2)}.",
        "finding",
    )


def fraction_keeps_guessing(outcome: Outcome) -> Claim:
    fraction, wrong = (
        shifts(outcome, method=method, parameter=_C, mechanism=_AT_RANDOM)
        for method in ("Fraction", "Wrong")
    )
    return Claim(
        "Where gaps depend on the rest score, the fraction keeps the lower asymptotes, and scoring "
        "wrong lowers them.",
        "their shift is inside the margin under the one, and beyond it under the other.",
        all_of([harmless(fraction), below(wrong, wrong["margin"])]),
        figure="finding",
    )


def looks_easier(outcome: Outcome) -> Claim:
    rows = shifts(outcome, method=["Skipped", *_IMPUTERS], parameter=_B, mechanism="answer")
    return Claim(
        "Where wrong answers go missing more often, skipping and imputing make the items look "
        "easier.",
        "under each of these methods, the difficulties fall by more than their margin.",
        below(rows, rows["margin"]),
        f"They fall by {span(-rows['value'], 2)}.",
        "finding",
    )
