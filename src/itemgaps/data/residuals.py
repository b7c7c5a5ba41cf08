"""Scores beside their items' means: a rough ability that needs no model, in any booklet."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.grouped import blocks, ratio, totals


class Residuals(NamedTuple):
    """The scores of some `persons` less their items' means. `person` counts from the first."""

    persons: slice
    person: np.ndarray
    item: np.ndarray
    values: np.ndarray

    def sums(self, values: np.ndarray | None = None) -> np.ndarray:
        """Each person's sum of these values, or else the number of scores."""
        return np.bincount(self.person, values, self.persons.stop - self.persons.start)


def item_means(data: Dataset) -> np.ndarray:
    """Each item's mean score; 0 for one without answers."""
    sums = totals(data.item, data.n_items, data.score.clip(min=0))
    return ratio(sums, totals(data.item, data.n_items, data.observed), 0.0)


def residuals(data: Dataset, means: np.ndarray, signs: np.ndarray) -> Iterator[Residuals]:
    """The residuals, times their items' signs, in blocks of persons."""
    starts = data.starts
    for persons in blocks(data.n_persons, len(data.score) // max(data.n_persons, 1)):
        first, last = starts[persons.start], starts[persons.stop]
        seen = first + np.flatnonzero(data.score[first:last] >= 0)
        person, item = (index.take(seen).astype(np.intp) for index in (data.person, data.item))
        values = (data.score.take(seen) - means.take(item)) * signs.take(item)
        yield Residuals(persons, person - persons.start, item, values)


def mean_residuals(data: Dataset) -> np.ndarray:
    """Each person's mean distance from the items' means; 0 for one without answers."""
    found = np.zeros(data.n_persons)
    for part in residuals(data, item_means(data), np.ones(data.n_items)):
        found[part.persons] = ratio(part.sums(part.values), part.sums(), 0.0)
    return found
