"""A background variable while its missing values are being drawn."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Column, Factor, filled, is_missing, plain
from itemgaps.data.grouped import group_means, shared_values
from itemgaps.models.population.regressions import FEWEST_KNOWN, Linear, Multinomial
from itemgaps.models.population.terms import MOST_CATEGORIES, standardised

MOST_DRAWN_LEVELS = 40
"""The gaps of a factor with more levels, such as a school's id, are not drawn."""


class Variable:
    """`known` has the values: standardised numbers, or else positions in `levels`, which a factor
    and a number with few values have. `current` has the latest draws too. An unknown value is 0
    or -1, which `coded` turns into the mean.

    `seen` marks the known values, and `missing` lists the persons for whom one is to be drawn.
    """

    def __init__(self, name: str, column: Column, not_asked: np.ndarray | None = None) -> None:
        self.name, self.column, self.seen = name, column, ~is_missing(column)
        self.levels, codes, counts = np.unique(
            plain(column)[self.seen], return_inverse=True, return_counts=True
        )
        self.is_factor = isinstance(column, Factor)
        self.discrete = self.is_factor or len(self.levels) <= MOST_CATEGORIES
        self.is_cluster = self.is_factor and len(self.levels) > MOST_CATEGORIES
        wanted = ~self.seen if not_asked is None else ~self.seen & ~not_asked
        too_many = self.is_factor and len(self.levels) > MOST_DRAWN_LEVELS
        self.missing = np.flatnonzero(wanted & (self.seen.any() and not too_many))
        if self.discrete:
            self.known = np.full(len(self.seen), -1)
            self.known[self.seen] = codes
        else:
            self.known = standardised(plain(column))
        self.current = self.known.copy()
        self._shares = counts / counts.sum()

    @property
    def width(self) -> int:
        return max(len(self.levels) - 1, 0) if self.is_factor else 1

    def coded(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The current values (column, person): a number, or a factor's centred dummies."""
        if not self.discrete:
            return self.current[None, rows]
        return self._coding.take(self.current[rows], axis=1)

    def coded_for(self, other: Variable) -> np.ndarray:
        """`coded`, to predict `other`. A level in which that is hardly ever known, such as "no
        questionnaire", stands at the mean of those who have it."""
        if not self.is_factor:
            return self.coded()
        size = len(self.levels) + 1
        lacking = np.bincount(self.known[other.missing] + 1, minlength=size)[1:]
        having = np.bincount(self.known + 1, other.seen, size)[1:]
        blind = having < np.minimum(lacking, FEWEST_KNOWN)
        if not (blind.any() and having[~blind].any()):
            return self.coded()
        coding, shares = self._coding.copy(), having * ~blind / having[~blind].sum()
        coding[:, np.append(blind, True)] = (coding[:, :-1] @ shares)[:, None]
        return coding.take(self.current, axis=1)

    @cached_property
    def _coding(self) -> np.ndarray:
        """The columns of each level (column, level), and last those of an unknown value."""
        if self.is_factor:
            columns = np.eye(len(self.levels))[1:] - self._shares[1:, None]
        else:
            centred = self.levels - self._shares @ self.levels
            columns = centred[None] / (np.sqrt(self._shares @ centred**2) or 1.0)
        return np.pad(columns, ((0, 0), (0, 1)))

    def as_number(self, scores: np.ndarray) -> np.ndarray:
        """In SDs, and 0 where it is unknown. A factor's levels count as their mean `scores`."""
        if not self.is_factor:
            return self.coded()[0]
        means = group_means(self.known[self.seen], scores[self.seen])
        return standardised(np.append(means, np.nan)[self.known])

    def forget(self) -> None:
        self.current[self.missing] = self.known[self.missing]

    def regression(self) -> Linear | Multinomial:
        return Multinomial(len(self.levels)) if self.discrete else Linear()

    def completed(self) -> Column:
        """The column with the draws. A number keeps to the range and the decimals seen."""
        drawn = self.current[self.missing]
        if self.discrete:
            return filled(self.column, self.missing, self.levels[drawn])
        values = np.interp(drawn, (self.known.min(), self.known.max()), self.levels[[0, -1]])
        if self._decimals is not None:
            values = values.round(self._decimals)
        return filled(self.column, self.missing, values)

    @cached_property
    def _decimals(self) -> int | None:
        exact = (k for k in range(7) if np.array_equal(self.levels, self.levels.round(k)))
        return next(exact, None)

    def constant_within(self, clusters: Variable) -> bool:
        """Whether it describes the clusters, as a school's size does, on ample evidence."""
        both = self.seen & clusters.seen
        codes, values = clusters.known[both], self.known[both]
        repeats = len(codes) - int(np.count_nonzero(np.bincount(codes)))
        return repeats >= len(codes) / 2 > 0 and shared_values(codes, values) is not None

    def means_of_others(self, clusters: Variable) -> np.ndarray:
        """For each person, the shrunk means of the columns among the others of the cluster."""
        codes, own = clusters.known + 1, self.coded() * self.seen
        others = np.bincount(codes, self.seen)[codes] - self.seen
        sums = np.array([np.bincount(codes, column)[codes] for column in own])
        return (sums - own) / (others + 2) * clusters.seen
