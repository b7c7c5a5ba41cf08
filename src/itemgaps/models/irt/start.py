"""Where each item model's parameters start, and which of them are free."""

import numpy as np

from itemgaps.data.items import UNIT_SLOPE, ItemParameters
from itemgaps.errors import EstimationError
from itemgaps.models.irt.curves import GUESSING, SLOPE, Curves


def starting_curves(
    names: np.ndarray, tally: np.ndarray, models: np.ndarray, anchors: ItemParameters | None
) -> tuple[Curves, np.ndarray]:
    """Starting values from the counts (item, score), and which of them are free.

    An item on which everyone has the same score is left out. So is a highest category that nobody
    reached, whose threshold is infinite.
    """
    seen = tally > 0
    highest_seen = np.max(seen * np.arange(seen.shape[1]), axis=1)
    anchored = anchors.top_scores > 0 if anchors else np.zeros(len(seen), dtype=bool)
    estimated = (seen.sum(axis=1) > 1) & ~anchored
    _check_no_holes(names, seen, estimated & (seen.sum(axis=1) <= highest_seen))
    guessed, own_slope = models == "3pl", ~np.isin(models, UNIT_SLOPE)
    columns = [own_slope, seen[:, 1:], guessed] if guessed.any() else [own_slope, seen[:, 1:]]
    free = np.column_stack(columns) & estimated[:, None]
    curves = Curves(_from_proportions(tally, guessed), highest_seen * estimated, guessed)
    if anchors:
        return _on_scale_of(anchors, curves, own_slope), free
    if estimated.sum() < (fewest := 3 if own_slope.any() else 2):
        raise EstimationError(
            f"The {' + '.join(np.unique(models))} model needs at least {fewest} items on which "
            f"scores differ, and these data have {estimated.sum()}."
        )
    return curves, free


def _from_proportions(tally: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """Curves that roughly give the observed share of each score in a standard normal population."""
    counts = tally + 0.5
    values = np.zeros((len(tally), tally.shape[1] + int(guessed.any())))
    values[:, SLOPE] = 1.0
    values[:, 1 : tally.shape[1]] = 1.2 * np.log(counts[:, 1:] / counts[:, :1])
    right = counts[guessed, 1] / counts[guessed, :2].sum(axis=1)
    knows = np.maximum((right - 0.17) / 0.83, 0.05)
    values[guessed, SLOPE] = 1.6
    values[guessed, 1] = 1.4 * np.log(knows / (1 - knows))
    values[guessed, GUESSING] = -1.6
    return values


def _on_scale_of(anchors: ItemParameters, curves: Curves, own_slope: np.ndarray) -> Curves:
    """The curves moved to the anchors' population, with the anchors' own in their places."""
    values, steps = curves.values.copy(), np.arange(1, curves.n_scores)
    values[own_slope, SLOPE] /= np.sqrt(anchors.variance)
    values[:, steps] -= anchors.mean * np.outer(values[:, SLOPE], steps)
    fixed = Curves.of(anchors)
    values = np.where(fixed.top_scores[:, None] > 0, fixed.values, values)
    return Curves(values, curves.top_scores + fixed.top_scores, curves.guessed)


def _check_no_holes(names: np.ndarray, seen: np.ndarray, holed: np.ndarray) -> None:
    for item in np.flatnonzero(holed):
        raise EstimationError(
            f"Item {names[item]} has scores up to {np.flatnonzero(seen[item]).max()}, but nobody "
            f"scored {np.argmin(seen[item])}, so a threshold has no estimate. Recode its scores "
            "as 0, 1, 2, ... without a hole."
        )
