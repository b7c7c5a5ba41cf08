"""Weighted means, variances and correlations of two variables, in every cell of a table."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from itemgaps.models.kernels.jit import kernel

_COUNT, _WEIGHT, _WEIGHT_SQUARED, _X, _Y, _XX, _YY, _XY = range(8)
_ROUNDING = 1e-12


def ratio(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """The quotients where the divisor is positive."""
    quotients = np.full(np.broadcast(above, below).shape, otherwise)
    return np.divide(above, below, out=quotients, where=below > 0)


@dataclass(frozen=True, eq=False)
class Moments:
    """The last axis of `sums` holds a cell's sums of a variable x and of the score y. What an empty
    cell does not define is NaN."""

    sums: np.ndarray

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        cells: np.ndarray,
        x: np.ndarray,
        y: np.ndarray,
        persons: np.ndarray,
        weights: np.ndarray,
    ) -> Moments:
        """Add each response to its flat cell with its person's weight. Gaps in y are left out."""
        sums = np.zeros((math.prod(shape), 8))
        _add(cells.astype(np.int32, copy=False), x, y, persons, weights, sums)
        return cls(sums.reshape(*shape, 8))

    def __getitem__(self, cells: Any) -> Moments:
        return Moments(self.sums[cells])

    def __sub__(self, part: Moments) -> Moments:
        return Moments(self.sums - part.sums)

    def pooled(self, axis: int) -> Moments:
        return Moments(self.sums.sum(axis))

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
        return ratio(self.sums[..., column], self.weight)

    def _variance(self, first: int, second: int) -> np.ndarray:
        square = self._mean(second)
        variance = square - self._mean(first) ** 2
        return np.where(variance < _ROUNDING * square, 0.0, variance)


@kernel
def _add(
    cells: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    persons: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    for r in range(len(cells)):
        cell, weight = np.uint64(cells[r]), weights[np.uint64(persons[r])]
        if y[r] < 0 or weight == 0:
            continue
        first, second = x[r], float(y[r])
        sums[cell, _COUNT] += 1.0
        sums[cell, _WEIGHT] += weight
        sums[cell, _WEIGHT_SQUARED] += weight * weight
        sums[cell, _X] += weight * first
        sums[cell, _Y] += weight * second
        sums[cell, _XX] += weight * first * first
        sums[cell, _YY] += weight * second * second
        sums[cell, _XY] += weight * first * second
