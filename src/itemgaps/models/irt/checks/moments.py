"""Weighted means, variances and correlations of two variables, in every cell of a table."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from itemgaps.data.grouped import ratio
from itemgaps.models.kernels.jit import inline, kernel
from itemgaps.models.kernels.simd import aligned_zeros, load, store

_COUNT, _WEIGHT, _WEIGHT_SQUARED, _X, _Y, _XX, _YY, _XY = range(8)
# A cell's sums are updated as one vector. Which have the weight to the power 0, 1 and 2, and which
# the term 1, x, y, x^2, y^2 and xy:
_POWERS = np.eye(3)[[0, 1, 2, 1, 1, 1, 1, 1]].T.copy()
_TERMS = np.eye(6)[[0, 0, 0, 1, 2, 3, 4, 5]].T.copy()
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Moments:
    """The last axis of `sums` holds a cell's sums of a variable x and of the score y. What an empty
    cell does not define is NaN."""

    sums: np.ndarray

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Moments:
        return cls(aligned_zeros((math.prod(shape), 8)).reshape(*shape, 8))

    def add(
        self,
        cells: np.ndarray,
        x: np.ndarray,
        y: np.ndarray,
        persons: np.ndarray,
        weights: np.ndarray,
    ) -> Moments:
        """Add each response to its flat cell with its person's weight, in place and before any
        moment is read. Gaps in y are left out."""
        cells, x = cells.astype(np.int32, copy=False), x.astype(float, copy=False)
        _add_all(cells, x, y, persons, weights, self.sums.ravel())
        return self

    def __getitem__(self, cells: Any) -> Moments:
        return Moments(self.sums[cells])

    def __sub__(self, part: Moments) -> Moments:
        return Moments(self.sums - part.sums)

    def pooled(self, axis: int) -> Moments:
        return Moments(self.sums.sum(axis))

    def with_x(self, x: np.ndarray) -> Moments:
        """A copy in which x has one value throughout each cell."""
        sums = self.sums.copy()
        sums[..., _X], sums[..., _XX] = x * self.weight, x**2 * self.weight
        sums[..., _XY] = x * sums[..., _Y]
        return Moments(sums)

    @property
    def count(self) -> np.ndarray:
        return self.sums[..., _COUNT]

    @property
    def weight(self) -> np.ndarray:
        return self.sums[..., _WEIGHT]

    @property
    def size(self) -> np.ndarray:
        """Kish's effective number of responses."""
        return ratio(self.weight**2, self.sums[..., _WEIGHT_SQUARED], 0.0)

    @property
    def mean_x(self) -> np.ndarray:
        return self._mean(_X)

    @property
    def mean_y(self) -> np.ndarray:
        return self._mean(_Y)

    @property
    def variance_x(self) -> np.ndarray:
        return self._variance(_X, _XX)

    @property
    def variance_y(self) -> np.ndarray:
        return self._variance(_Y, _YY)

    @property
    def correlation(self) -> np.ndarray:
        covariance = self._mean(_XY) - self.mean_x * self.mean_y
        return ratio(covariance, np.sqrt(self.variance_x * self.variance_y)).clip(-1, 1)

    @property
    def squared_error(self) -> np.ndarray:
        """The mean of (y - x)^2."""
        return self._mean(_YY) - 2 * self._mean(_XY) + self._mean(_XX)

    def _mean(self, column: int) -> np.ndarray:
        return self.sums[..., column] * self._per_weight

    @cached_property
    def _per_weight(self) -> np.ndarray:
        return 1 / np.where(self.weight > 0, self.weight, np.nan)

    def _variance(self, first: int, second: int) -> np.ndarray:
        square = self._mean(second)
        variance = square - self._mean(first) ** 2
        return np.where(variance < _ROUNDING * square, 0.0, variance)


@inline
def add(sums: np.ndarray, cell: int, weight: float, x: float, y: float) -> None:
    """Add one response to a flat cell of `Moments.sums`."""
    weighted = load(_POWERS, 0, 8) + weight * (load(_POWERS, 8, 8) + weight * load(_POWERS, 16, 8))
    with_x = load(_TERMS, 8, 8) + x * load(_TERMS, 24, 8) + y * load(_TERMS, 40, 8)
    terms = load(_TERMS, 0, 8) + x * with_x + y * (load(_TERMS, 16, 8) + y * load(_TERMS, 32, 8))
    store(sums, 8 * cell, load(sums, 8 * cell, 8) + weighted * terms)


@kernel
def _add_all(
    cells: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    persons: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for r in range(len(cells)):
        weight = weights[np.uint64(persons[r])]
        if y[r] >= 0 and weight > 0:
            add(sums, cells[r], weight, x[r], float(y[r]))
