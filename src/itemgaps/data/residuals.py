"""Scores beside their items' means: a rough ability that needs no model, in any booklet."""

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.grouped import group_means, ratio, totals, within_groups


def item_means(data: Dataset) -> np.ndarray:
    """Each item's mean score; 0 for one without answers."""
    sums = totals(data.item, data.n_items, data.score.clip(min=0))
    return ratio(sums, totals(data.item, data.n_items, data.observed), 0.0)


def mean_residuals(data: Dataset) -> np.ndarray:
    """Each person's mean distance from the items' means; 0 for one without answers."""
    seen = data.select(data.observed)
    residuals = within_groups(seen.item, seen.score)
    return group_means(seen.person, residuals, data.n_persons, empty=0.0)
