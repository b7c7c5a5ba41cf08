"""Alpha, H and the totals of rating scales."""

from collections.abc import Iterator

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, above, below, harmless
from itemgaps.report.outcome import Outcome
from itemgaps.report.text import span
from itemgaps.reproduction.extensions.recovery import shifts

_SCALES = ("score", "A", "B")
_AGREEMENT = [f"{name}[{scale}]" for name in ("alpha", "H") for scale in _SCALES]
_MEANS = [f"mean[{scale}]" for scale in _SCALES]
_MODELS = ["Response function", "Chained", "Item response"]


def findings(outcome: Outcome) -> Iterator[Block]:
    yield item_means_deflate(outcome)
    yield person_means_inflate(outcome)
    yield keeps(outcome, "Adding an error to the two-way mean keeps", ["Two-way with error"])
    yield keeps(outcome, "The response function, chained and item response imputers keep", _MODELS)
    yield from (totals_stay(outcome), totals_rise(outcome))
    yield HOW_JUDGED
    shown = ["alpha[score]", "H[score]", "total[score]"]
    rows = outcome.measure("shift", parameter=shown, method=_with_gaps(outcome))
    title = "What each method adds to a scale of ten items"
    yield dot_chart(outcome, rows, "finding", title, "Paired difference from complete data")


def _with_gaps(outcome: Outcome) -> list[str]:
    return [label for label, method in outcome.methods.items() if method.amputed]


def item_means_deflate(outcome: Outcome) -> Claim:
    rows = shifts(outcome, method="Item mean", parameter=_AGREEMENT, missing_percent="15")
    return Claim(
        "Imputing from item means understates alpha and H.",
        "at 15% missing, both fall by more than their margin in every scale.",
        below(rows, rows["margin"]),
        f"They fall by {span(-rows['value'], 2)}.",
        "finding",
    )


def person_means_inflate(outcome: Outcome) -> Claim:
    methods = ["Person mean", "Two-way"]
    rows = shifts(outcome, method=methods, parameter=_AGREEMENT, missing_percent="15")
    return Claim(
        "Imputing from person means or two-way means overstates them.",
        "at 15% missing, both rise by more than their margin in every scale.",
        above(rows, rows["margin"]),
        f"They rise by {span(rows['value'], 2)}.",
        "finding",
    )


def keeps(outcome: Outcome, subject: str, methods: list[str]) -> Claim:
    return Claim(
        f"{subject} alpha and H, where gaps are completely at random.",
        "both stay inside their margin, in every scale and at both rates.",
        harmless(shifts(outcome, method=methods, parameter=_AGREEMENT, mechanism="MCAR")),
        figure="finding",
    )


def totals_stay(outcome: Outcome) -> Claim:
    return Claim(
        "Where gaps are completely at random, every method keeps the mean total.",
        "the mean rating stays inside its margin, in every scale and at both rates.",
        harmless(shifts(outcome, method=_with_gaps(outcome), parameter=_MEANS, mechanism="MCAR")),
        figure="finding",
    )


def totals_rise(outcome: Outcome) -> Claim:
    chosen = {"mechanism": "low ratings", "missing_percent": "15"}
    rows = shifts(outcome, method=_with_gaps(outcome), parameter=_MEANS, **chosen)
    deleted = rows["method"] == "Deletion"
    return Claim(
        "Where low ratings go missing more often, every method overstates it.",
        "at 15% missing, the mean rating rises by more than its margin in every scale.",
        above(rows, rows["margin"]),
        f"It rises by {span(rows['value'][deleted], 2)} under deletion, and by "
        f"{span(rows['value'][~deleted], 2)} under the imputers.",
        "finding",
    )
