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
    on_scale, weights = np.isfinite(means), data.weights
    responses = data.starts, data.item, data.score, on_scale
    counts = np.zeros(data.n_persons, dtype=np.int64)
    _count(*responses, counts)
    complete = counts == length
    if weights @ complete >= _MOSTLY * (weights @ (counts > 0)):
        weights, means = weights * complete, np.zeros(data.n_items)
    moments = Moments.empty((data.n_items,))
    _add_rests(*responses, weights, means, signs, moments.sums.ravel())
    return moments.correlation


@kernel
def _count(
    starts: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    on_scale: np.ndarray,
    counts: np.ndarray,
) -> None:
    for i in range(len(counts)):
        count = 0
        for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            count += (score[r] >= 0) & on_scale[np.uint64(item[r])]
        counts[i] = count


@kernel
def _add_rests(
    starts: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    on_scale: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    signs: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(weights)):
        whole, others = 0.0, -1
        for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            own = np.uint64(item[r])
            if score[r] >= 0 and on_scale[own]:
                whole += signs[own] * (score[r] - means[own])
                others += 1
        if others < 1 or weights[i] == 0:
            continue
        for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            own = np.uint64(item[r])
            if score[r] >= 0 and on_scale[own]:
                rest = (whole - signs[own] * (score[r] - means[own])) / others
                add(sums, item[r], weights[i], rest, float(score[r]))
