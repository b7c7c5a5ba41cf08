"""Where each item model's parameters start, and which of them are free."""

from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.data.items import UNIT_SLOPE, ItemParameters
from itemgaps.errors import EstimationError
from itemgaps.models.irt.curves import GUESSING, SLOPE, Curves, logit
from itemgaps.models.kernels.jit import kernel

# The intercept above a graded item's lowest categories, where nobody used them. It stands for the
# infinite one, and can be written to a file.
_SURE = 40.0
_POWER_STEPS = 8

REVERSED = "(reversed)"
"""A column of the item table: 1 for the graded items that are known to run against their scale."""


def starting_curves(
    data: Dataset,
    scale: Factor,
    tally: np.ndarray,
    models: np.ndarray,
    anchors: ItemParameters | None,
    population: tuple[np.ndarray, np.ndarray],
) -> tuple[Curves, np.ndarray]:
    """Starting values from the counts (item, score), and which of them are free. `population` has
    each scale's mean and variance.

    An item on which everyone has the same score is left out. So is a highest category that nobody
    reached, whose threshold is infinite. A graded item may lack other categories too.
    """
    seen = tally > 0
    highest_seen = np.max(seen * np.arange(seen.shape[1]), axis=1)
    anchored = anchors.top_scores > 0 if anchors else np.zeros(len(seen), dtype=bool)
    estimated = (seen.sum(axis=1) > 1) & ~anchored
    guessed, graded, own_slope = models == "3pl", models == "graded", ~np.isin(models, UNIT_SLOPE)
    _check_no_holes(data.item_names, seen, estimated & ~graded & (seen.sum(axis=1) <= highest_seen))
    passed = np.cumsum(seen, axis=1)[:, :-1]
    steps = (passed > 0) & (passed < seen.sum(axis=1, keepdims=True))
    columns = [own_slope, steps, guessed] if guessed.any() else [own_slope, steps]
    free = np.column_stack(columns) & estimated[:, None]
    values = _from_proportions(tally, guessed)
    if (own := graded & estimated).any():
        values[own, SLOPE] = 1.3 * _directions(data, scale.codes, tally, anchors)[own]
        values[own, 1 : seen.shape[1]] = _cumulative_logits(tally[own])
    curves = Curves(values, highest_seen * estimated, guessed, graded)
    for k, name in enumerate(scale.levels):
        if not anchored[own := scale.codes == k].any():
            _check_enough(models[own], estimated[own].sum(), name if not own.all() else None)
    if anchors:
        means, variances = (part[scale.codes] for part in population)
        return _on_scale_of(anchors, curves, np.where(own_slope, variances, 1.0), means), free
    return curves, free


def _check_enough(models: np.ndarray, count: int, scale: str | None) -> None:
    """Beside other scales, two items with slopes of their own are enough."""
    fewest = 2 if scale or np.isin(models, UNIT_SLOPE).all() else 3
    if count < fewest:
        holder = f"the scale {scale} has" if scale else "these data have"
        raise EstimationError(
            f"The {' + '.join(np.unique(models))} model needs at least {fewest} items on which "
            f"scores differ, and {holder} {count}."
        )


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


def _cumulative_logits(tally: np.ndarray) -> np.ndarray:
    """A graded item's intercepts. Those around a category that nobody used are equal."""
    below = np.cumsum(tally, axis=1)
    shares = below[:, :-1] / below[:, -1:]
    return np.where(shares > 0, -1.3 * logit(shares.clip(1e-12, 1 - 1e-12)), _SURE)


def _directions(
    data: Dataset, scale: np.ndarray, tally: np.ndarray, anchors: ItemParameters | None
) -> np.ndarray:
    """The sign of each item's loading on the first principal component of its scale, which runs
    the way of its anchors, or else of most of its items once the `REVERSED` ones are turned."""
    shares = tally / np.maximum(tally.sum(axis=1, keepdims=True), 1e-12)
    deviations = np.arange(tally.shape[1]) - (shares @ np.arange(tally.shape[1]))[:, None]
    sds = np.sqrt(np.sum(shares * deviations**2, axis=1, keepdims=True))
    standard = np.where(sds > 1e-6, deviations / np.maximum(sds, 1e-6), 0.0)
    loadings = np.linspace(1.0, 0.5, data.n_items)
    totals, scale = np.zeros(scale.max() + 1), scale.astype(np.intp)
    for _ in range(_POWER_STEPS):
        before, loadings = loadings / data.n_persons, np.zeros(data.n_items)
        _multiply(data.starts, data.item, data.score, scale, standard, before, totals, loadings)
    votes = 1 - 2 * np.asarray(data.items.get(REVERSED, 0))
    if anchors:
        votes = votes + data.n_items * np.nan_to_num(np.sign(anchors.a))
    majority = np.bincount(scale, np.sign(loadings) * votes)[scale]
    return np.where(loadings * (majority + 0.5) < 0, -1.0, 1.0)


@kernel
def _multiply(
    starts: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    scale: np.ndarray,
    standard: np.ndarray,
    vector: np.ndarray,
    totals: np.ndarray,
    product: np.ndarray,
) -> None:
    """Add Z'Z `vector` within each scale to `product`, where Z has the `standard` scores."""
    for i in range(len(starts) - 1):
        for k in range(len(totals)):
            totals[k] = 0.0
        for r in range(starts[i], starts[i + 1]):
            if score[r] >= 0:
                totals[scale[item[r]]] += standard[item[r], score[r]] * vector[item[r]]
        for r in range(starts[i], starts[i + 1]):
            if score[r] >= 0:
                product[item[r]] += standard[item[r], score[r]] * totals[scale[item[r]]]


def _on_scale_of(
    anchors: ItemParameters, curves: Curves, variances: np.ndarray, means: np.ndarray
) -> Curves:
    """The curves moved to the anchors' population, with the anchors' own in their places."""
    moved = curves.with_values(curves.values.copy())
    moved.values[:, SLOPE] /= np.sqrt(variances)
    moved.values[:, 1 : curves.n_scores] -= means[:, None] * moved.shifts
    fixed = Curves.of(anchors)
    values = np.where(fixed.top_scores[:, None] > 0, fixed.values, moved.values)
    return replace(curves, values=values, top_scores=curves.top_scores + fixed.top_scores)


def _check_no_holes(names: np.ndarray, seen: np.ndarray, holed: np.ndarray) -> None:
    for item in np.flatnonzero(holed):
        raise EstimationError(
            f"Item {names[item]} has scores up to {np.flatnonzero(seen[item]).max()}, but nobody "
            f"scored {np.argmin(seen[item])}, so a threshold has no estimate. Recode its scores "
            "as 0, 1, 2, ... without a hole, or use the graded model."
        )
