"""Alpha, H and the totals of rating scales."""

from collections.abc import Iterator

import pandas as pd

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim
from itemgaps.report.document import Block
from itemgaps.report.judge import HOW_JUDGED, above, below, harmless
from itemgaps.report.outcome import Choice, Outcome
from itemgaps.report.text import span
from itemgaps.reproduction.extensions.recovery import shifts

_SCALES = ("score", "A", "B")
_AGREEMENT = [f"{name}[{scale}]" for name in ("alpha", "H") for scale in _SCALES]
_MEANS = [f"mean[{scale}]" for scale in _SCALES]
_BOTH_STAY = "both stay inside their margin, in every scale and at both rates."


def findings(outcome: Outcome) -> Iterator[Block]:
    yield item_means_deflate(outcome)
    yield person_means_inflate(outcome)
    yield from (error_helps(outcome), models_keep(outcome))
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


def error_helps(outcome: Outcome) -> Claim:
    return Claim(
        "The two-way mean with an error keeps alpha and H, where gaps are completely at random.",
        _BOTH_STAY,
        harmless(_at_random(outcome, "Two-way with error")),
        figure="finding",
    )


def models_keep(outcome: Outcome) -> Claim:
    chained = _at_random(outcome, "Chained")["value"]
    return Claim(
        "Imputing from the response function, or from an item response model, keeps them there.",
        _BOTH_STAY,
        harmless(_at_random(outcome, ["Response function", "Item response"])),
        f"Chained equations, which are not judged here, move them by {span(chained, 3, '+')}.",
        "finding",
    )


def _at_random(outcome: Outcome, method: Choice) -> pd.DataFrame:
    return shifts(outcome, method=method, parameter=_AGREEMENT, mechanism="MCAR")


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
