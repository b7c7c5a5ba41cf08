"""Imputation from the means of items and persons.

Each method gives every gap a probability, and draws `imputations` sets of scores from it. With
`imputations: 1` that is its single-draw form, and `rounded: true` gives its rounded form.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.methods.draws import completed, require_binary
from itemgaps.models.model import Model
from itemgaps.options import Count


class Means:
    """The means of the observed scores. A person or item without any has the overall mean."""

    def __init__(self, data: Dataset) -> None:
        require_binary(data)
        seen, gaps = np.flatnonzero(data.observed), data.gaps
        self._data, self._score = data, data.score[seen].astype(float)
        self.seen_person, self.seen_item = data.person[seen], data.item[seen]
        self.gap_person, self.gap_item = data.person[gaps], data.item[gaps]
        self.overall = float(self._score.mean())

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """Each person's mean of `values`, which has an entry for each observed score."""
        return _group_means(self.seen_person, values, self._data.n_persons, self.overall)

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """Each item's mean of `values`, which has an entry for each observed score."""
        return _group_means(self.seen_item, values, self._data.n_items, self.overall)

    @cached_property
    def person(self) -> np.ndarray:
        return self.by_person(self._score)

    @cached_property
    def item(self) -> np.ndarray:
        return self.by_item(self._score)


def _group_means(group: np.ndarray, values: np.ndarray, count: int, empty: float) -> np.ndarray:
    """The mean of `values` in each of `count` groups, or `empty` for one without members."""
    return _ratio(np.bincount(group, values, count), np.bincount(group, minlength=count), empty)


def _ratio(above: np.ndarray, below: np.ndarray, undefined: float) -> np.ndarray:
    return np.divide(above, below, out=np.full(len(above), undefined), where=below > 0)


def _mean_method(
    chance: Callable[[Means, np.random.Generator], np.ndarray],
) -> Callable[..., Iterator[Dataset]]:
    """Make a method, with the options that all of these share, from its formula."""

    def method(
        data: Dataset,
        model: Model,
        rng: np.random.Generator,
        *,
        imputations: Count = 5,
        rounded: bool = False,
    ) -> Iterator[Dataset]:
        return completed(data, chance(Means(data), rng), rng, imputations, rounded)

    method.__name__ = method.__qualname__ = chance.__name__
    method.__doc__ = chance.__doc__
    return method


@_mean_method
def item_mean(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Item mean: impute from the item's share of correct answers."""
    return means.item[means.gap_item]


@_mean_method
def person_mean(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Person mean: impute from the person's share of correct answers."""
    return means.person[means.gap_person]


@_mean_method
def two_way(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Two-way mean: impute from person mean + item mean - overall mean."""
    return means.person[means.gap_person] + means.item[means.gap_item] - means.overall


@_mean_method
def corrected_item_mean(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Corrected item mean: the item mean, scaled by how well the person did on other items.

    The scale is the person's mean over the mean of those items' means (Huisman 2000).
    """
    scale = _ratio(means.person, means.by_person(means.item[means.seen_item]), 1.0)
    return scale[means.gap_person] * means.item[means.gap_item]


@_mean_method
def ratio(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Ratio imputation: the person mean, scaled by the item's ratio to its respondents' means."""
    scale = _ratio(means.item, means.by_item(means.person[means.seen_person]), 1.0)
    return scale[means.gap_item] * means.person[means.gap_person]


@_mean_method
def adjusted_random(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Adjusted random imputation: one donor draw, shifted so that each item keeps its mean.

    Chen, Rao and Sitter (2000). All the imputations are drawn from that one shifted draw.
    """
    item = means.gap_item
    donated = rng.random(len(item)) < means.item[item]
    return donated + (means.item - _group_means(item, donated, len(means.item), 0.0))[item]
