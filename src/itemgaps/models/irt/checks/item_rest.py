"""The correlation of each item with the other items of its scale. It needs no model."""

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.models.irt.checks.moments import Moments, ratio

_MOSTLY = 0.9


def item_rest(data: Dataset, on_scale: np.ndarray) -> np.ndarray:
    """The correlations of the items `on_scale`, and NaN for the others.

    The rest is the mean of a person's other scores, each less its item's mean, so that booklets of
    unequal difficulty can be pooled. For a complete row it is as good as the sum. Where nearly all
    rows are complete, they alone count, as in the textbook definition.
    """
    if not (on_scale.all() and data.score.min() >= 0):
        data = data.select(data.observed & on_scale.take(data.item))
    counts, weights = data.count_scores(), data.weights
    takers = np.bincount(data.item, minlength=data.n_items)
    complete = counts == np.count_nonzero(takers)
    mostly_complete = weights @ complete >= _MOSTLY * (weights @ (counts > 0))
    weights = weights * (counts > 1) * (complete if mostly_complete else 1)
    scores = data.score.astype(float)
    scores -= ratio(np.bincount(data.item, scores, data.n_items), takers).take(data.item)
    rest = np.repeat(np.bincount(data.person, scores, data.n_persons), counts)
    rest -= scores
    rest /= np.repeat(np.maximum(counts - 1.0, 1.0), counts)
    moments = Moments.of((data.n_items,), data.item, rest, data.score, data.person, weights)
    return moments.correlation
