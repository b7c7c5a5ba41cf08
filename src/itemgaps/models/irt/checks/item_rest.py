"""The correlation of each item with the other items of its scale. It needs no model."""

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.models.irt.checks.moments import Moments, add
from itemgaps.models.kernels.jit import kernel

_MOSTLY = 0.9


def item_rest(data: Dataset, means: np.ndarray, signs: np.ndarray, length: int) -> np.ndarray:
    """The correlations on a scale of `length` items, which have `means`; other items have NaN.

    Where nearly all persons answered the whole scale, they alone count, as in the textbook
    definition. Otherwise the rest is the mean of a person's other scores, each less its item's
    mean, so that booklets of unequal difficulty can be pooled. An item counts in the others' rest
    with its entry in `signs`.
    """
    on_scale = np.isfinite(means)
    if not on_scale.all():
        data = data.select(on_scale.take(data.item))
    counts, weights = data.count_scores(), data.weights
    complete = counts == length
    if weights @ complete >= _MOSTLY * (weights @ (counts > 0)):
        weights, means = weights * complete, np.zeros(data.n_items)
    moments = Moments.empty((data.n_items,))
    _add_rests(data.starts, data.item, data.score, weights, means, signs, moments.sums.ravel())
    return moments.correlation


@kernel
def _add_rests(
    starts: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    signs: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(weights)):
        whole, others = 0.0, -1
        for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            if score[r] >= 0:
                own = np.uint64(item[r])
                whole += signs[own] * (score[r] - means[own])
                others += 1
        if others < 1 or weights[i] == 0:
            continue
        for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            if score[r] >= 0:
                own = np.uint64(item[r])
                rest = (whole - signs[own] * (score[r] - means[own])) / others
                add(sums, item[r], weights[i], rest, float(score[r]))
