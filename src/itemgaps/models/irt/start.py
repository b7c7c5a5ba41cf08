"""Which item parameters the scores determine, and where their estimation starts."""

from dataclasses import replace

import numpy as np

from itemgaps.data.items import PARTIAL_CREDIT, UNIT_SLOPE, ItemParameters, check_within
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.curves import SLOPE, Curves
from itemgaps.wording import some


def starting_curves(
    tally: np.ndarray, model: str, names: np.ndarray, anchors: ItemParameters | None
) -> tuple[Curves, np.ndarray]:
    """Starting values from the counts (item, score), and which of them are free."""
    seen = tally > 0
    top_scores = np.max(seen * np.arange(seen.shape[1]), axis=1)
    anchored = anchors.top_scores > 0 if anchors else np.zeros(len(names), dtype=bool)
    estimated = (seen.sum(axis=1) > 1) & ~anchored
    _check_scores(seen, top_scores, estimated, model, names)
    free = np.column_stack([np.full(len(names), model not in UNIT_SLOPE), seen[:, 1:]])
    free = np.pad(free, [(0, 0), (0, model == "3pl")], constant_values=True) & estimated[:, None]
    curves = Curves(
        _from_proportions(tally, model == "3pl"), top_scores * estimated, model == "3pl"
    )
    if anchors:
        _check_anchors(anchors, seen, model)
        return _on_scale_of(replace(anchors, model=model), curves), free
    if estimated.sum() < (fewest := 2 if model in UNIT_SLOPE else 3):
        raise EstimationError(
            f"The {model} model needs at least {fewest} items on which scores differ, and these "
            f"data have {estimated.sum()}."
        )
    return curves, free


def _on_scale_of(anchors: ItemParameters, curves: Curves) -> Curves:
    """The curves moved to the anchors' population, with the anchors' own in their places."""
    values, steps = curves.values.copy(), np.arange(1, curves.n_scores)
    if anchors.model not in UNIT_SLOPE:
        values[:, SLOPE] /= np.sqrt(anchors.variance)
    values[:, steps] -= anchors.mean * np.outer(values[:, SLOPE], steps)
    padding = [(0, 0), (0, len(steps) - anchors.b.shape[1])]
    fixed = Curves.of(replace(anchors, b=np.pad(anchors.b, padding, constant_values=np.nan)))
    values = np.where(fixed.top_scores[:, None] > 0, fixed.values, values)
    return Curves(values, curves.top_scores + fixed.top_scores, curves.guessing)


def _from_proportions(tally: np.ndarray, guessing: bool) -> np.ndarray:
    """Curves that roughly give the observed share of each score in a standard normal population."""
    counts = tally + 0.5
    if not guessing:
        return np.column_stack([np.ones(len(tally)), 1.2 * np.log(counts[:, 1:] / counts[:, :1])])
    knows = np.clip((counts[:, 1] / counts.sum(axis=1) - 0.17) / 0.83, 0.05, None)
    values = np.tile([1.6, 0.0, -1.6], (len(tally), 1))
    values[:, 1] = 1.4 * np.log(knows / (1 - knows))
    return values


def _check_scores(
    seen: np.ndarray, top_scores: np.ndarray, estimated: np.ndarray, model: str, names: np.ndarray
) -> None:
    if model not in PARTIAL_CREDIT and seen.shape[1] > 2:
        raise InputError(
            f"The {model} model is for scores 0 and 1, but there are higher scores or thresholds "
            f"({some(names[top_scores > 1].tolist()) or 'among the anchors'}). "
            "Use the pcm or gpcm model."
        )
    for item in np.flatnonzero(estimated & (seen.sum(axis=1) <= top_scores)):
        raise EstimationError(
            f"Item {names[item]} has scores up to {top_scores[item]}, but nobody scored "
            f"{np.argmin(seen[item])}, so a threshold has no estimate. Recode its scores as "
            "0, 1, 2, ... without a hole."
        )


def _check_anchors(anchors: ItemParameters, seen: np.ndarray, model: str) -> None:
    check_within(anchors, seen)
    if model != "3pl" and np.any(anchors.c > 0):
        raise InputError(f"The anchors have lower asymptotes, which {model} lacks. Use 3pl.")
    items, scores = np.nonzero(seen & (anchors.top_scores[:, None] > 0))
    if not len(items):
        raise InputError(
            f"No anchor item is among the answered items {some(anchors.names.tolist())}."
        )
    if np.all(scores == 0) or np.all(scores == anchors.top_scores[items]):
        raise EstimationError(
            "The anchors do not place these persons on their scale: all answers to them are right, "
            "or all wrong. Use more anchors."
        )
