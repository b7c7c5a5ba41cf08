"""Imputation from the means of items and persons.

Each method gives every gap an expected score, and draws `imputations` sets of scores from it. With
`imputations: 1` that is its single-draw form, and `rounded: true` gives its rounded form.
Scores count as shares of their item's range, so that items with different ranges can be mixed.
"""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from itemgaps.data import grouped
from itemgaps.data.dataset import Dataset
from itemgaps.methods.draws import completed, require_answers
from itemgaps.methods.scales import scale_by_scale
from itemgaps.models.model import Model
from itemgaps.options import Count


class Means:
    """The means of the observed scores, as shares of the items' highest.

    A person or item without any has the overall mean.
    """

    def __init__(self, data: Dataset) -> None:
        require_answers(data)
        seen, gaps = np.flatnonzero(data.observed), data.gaps
        self._data, self._score = data, data.score[seen].astype(float)
        self.seen_person, self.seen_item = data.person[seen], data.item[seen]
        self.gap_person, self.gap_item = data.person[gaps], data.item[gaps]
        self.gap_top: np.ndarray | int = 1
        if data.score.max() > 1:
            self._score /= data.top_scores[self.seen_item]
            self.gap_top = data.top_scores[self.gap_item]
        self.overall = float(self._score.mean())

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """Each person's mean of `values`, which has an entry for each observed score."""
        return grouped.group_means(
            self.seen_person, values, self._data.n_persons, empty=self.overall
        )

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """Each item's mean of `values`, which has an entry for each observed score."""
        return grouped.group_means(self.seen_item, values, self._data.n_items, empty=self.overall)

    @cached_property
    def person(self) -> np.ndarray:
        return self.by_person(self._score)

    @cached_property
    def item(self) -> np.ndarray:
        return self.by_item(self._score)

    def two_way(self, person: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.person[person] + self.item[item] - self.overall

    def two_way_error(self) -> float:
        """The SD of the observed scores around their two-way means."""
        errors = self._score - self.two_way(self.seen_person, self.seen_item)
        return float(np.sqrt(errors @ errors / max(len(errors) - 1, 1)))

    def donated(self, uniform: np.ndarray) -> np.ndarray:
        """For each gap, a random observed score of its item."""
        if isinstance(self.gap_top, int):
            return uniform < self.item[self.gap_item]
        scores = self._data.score[self._data.observed]
        above = (self.by_item(scores > k)[self.gap_item] for k in range(scores.max()))
        return sum(uniform < share for share in above) / self.gap_top


def _mean_method(
    share: Callable[[Means, np.random.Generator], np.ndarray],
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
        def of_one_scale(part: Dataset) -> Iterator[Dataset]:
            means = Means(part)
            return completed(part, share(means, rng) * means.gap_top, rng, imputations, rounded)

        return scale_by_scale(data, of_one_scale)

    method.__name__ = method.__qualname__ = share.__name__
    method.__doc__ = share.__doc__
    return method


@_mean_method
def item_mean(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Item mean: impute from the item's mean score."""
    return means.item[means.gap_item]


@_mean_method
def person_mean(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Person mean: impute from the person's mean score."""
    return means.person[means.gap_person]


@_mean_method
def two_way(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Two-way mean: impute from person mean + item mean - overall mean."""
    return means.two_way(means.gap_person, means.gap_item)


def two_way_error(
    data: Dataset, model: Model, rng: np.random.Generator, *, imputations: Count = 5
) -> Iterator[Dataset]:
    """Two-way with error: the two-way mean plus a normal error like the observed ones, rounded.

    Bernaards and Sijtsma (2000). The error of a 0/1 item is that of a Bernoulli draw, so on such
    items this is `two_way`.
    """

    def of_one_scale(part: Dataset) -> Iterator[Dataset]:
        means = Means(part)
        shares, sd = means.two_way(means.gap_person, means.gap_item), means.two_way_error()
        rated = np.flatnonzero(np.broadcast_to(means.gap_top, shares.shape) > 1)
        for _ in range(imputations):
            expected = shares * means.gap_top
            errors = sd * rng.standard_normal(len(rated)) * np.take(means.gap_top, rated)
            expected[rated] = np.round(expected[rated] + errors)
            yield from completed(part, expected, rng, 1, rounded=False)

    return scale_by_scale(data, of_one_scale)


@_mean_method
def corrected_item_mean(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Corrected item mean: the item mean, scaled by how well the person did on other items.

    The scale is the person's mean over the mean of those items' means (Huisman 2000).
    """
    scale = grouped.ratio(means.person, means.by_person(means.item[means.seen_item]), 1.0)
    return scale[means.gap_person] * means.item[means.gap_item]


@_mean_method
def ratio(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Ratio imputation: the person mean, scaled by the item's ratio to its respondents' means."""
    scale = grouped.ratio(means.item, means.by_item(means.person[means.seen_person]), 1.0)
    return scale[means.gap_item] * means.person[means.gap_person]


@_mean_method
def adjusted_random(means: Means, rng: np.random.Generator) -> np.ndarray:
    """Adjusted random imputation: one donor draw, shifted so that each item keeps its mean.

    Chen, Rao and Sitter (2000). All the imputations are drawn from that one shifted draw.
    """
    item = means.gap_item
    donated = means.donated(rng.random(len(item)))
    shifts = means.item - grouped.group_means(item, donated, len(means.item), empty=0.0)
    return donated + shifts[item]
