"""All that a fit needs but the scores: the matrices Z and X, as products with vectors.

Parameters are ordered: free coefficients, carried coefficients, variances. A fixed term is
*carried* where it is constant within the levels of a random factor: it then only shifts those
levels' effects, X = Z F, and costs no pass over the responses.
"""

from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import kernel, subroutine
from itemgaps.models.mixed.pattern import Border, Tree
from itemgaps.models.mixed.responses import add_at, add_pairs, spread_levels, sum_levels, unsigned

# Stands for a variance of zero: V^-1 stays finite and keeps eight digits of the information.
ZERO_VARIANCE = 1e-8


class Levels(NamedTuple):
    """Z, the indicators of all random factors."""

    tree: Tree
    border: Border
    first: np.ndarray  # factor k has the levels from first[k] to first[k + 1]


class FreeTerms(NamedTuple):
    """X of the terms that are not carried. Term t puts `value[t]` in `border.column[t]`."""

    border: Border
    value: np.ndarray

    def spread(self, coefficients: np.ndarray) -> np.ndarray:
        """X coefficients."""
        values = np.zeros(self.value.shape[1])
        for column, value in zip(self.border.column, self.value, strict=True):
            values += value * coefficients.take(column)
        return values

    def sums(self, values: np.ndarray) -> np.ndarray:
        """X' values."""
        totals = np.zeros(self.border.width)
        for column, value in zip(self.border.column, self.value, strict=True):
            add_at(totals, column, value * values)
        return totals

    def products(self, weights: np.ndarray) -> np.ndarray:
        """The lower triangle of X'WX."""
        column, square = self.border.column, np.zeros((self.border.width, self.border.width))
        for t, value in enumerate(self.value):
            weighted = value * weights
            for s in range(t + 1):
                add_pairs(square, column[t], column[s], weighted * self.value[s])
        return square


class Structure(NamedTuple):
    levels: Levels
    free: FreeTerms | None
    carried: np.ndarray  # F', [coefficient, level]
    n_free: int
    n_coefficients: int


def structure_of(levels: Levels, free: FreeTerms | None, carried: np.ndarray) -> Structure:
    n_free = free.border.width if free else 0
    return Structure(levels, free, carried, n_free, n_free + len(carried))


@subroutine
def spread(levels: Levels, effects: np.ndarray) -> np.ndarray:
    """Z effects. It adds to each node's effect those of its ancestors."""
    row_start, parent, first_node = levels.tree
    values = np.empty(row_start[-1])
    spread_levels(row_start, parent, levels.border.column, first_node[-1], effects, values)
    return values


@subroutine
def sums(levels: Levels, values: np.ndarray) -> np.ndarray:
    """Z' values."""
    row_start, parent, first_node = levels.tree
    totals = np.zeros(levels.first[-1])
    sum_levels(row_start, parent, levels.border.column, first_node[-1], values, totals)
    return totals


@subroutine
def shifted(structure: Structure, parameters: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """The effects plus F b."""
    moved = effects.copy()
    _add_rows(structure.carried, parameters[structure.n_free :], moved)
    return moved


@subroutine
def logits(structure: Structure, parameters: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """X b + Z u."""
    values = spread(structure.levels, shifted(structure, parameters, effects))
    _add_free(structure.free, parameters, values)
    return values


@subroutine
def _add_free(free: FreeTerms | None, parameters: np.ndarray, values: np.ndarray) -> None:
    if free is not None:
        values += free.spread(parameters)


@subroutine
def level_variances(structure: Structure, parameters: np.ndarray) -> np.ndarray:
    """The diagonal of V."""
    variance = np.empty(structure.levels.first[-1])
    _repeat(structure.levels.first, parameters[structure.n_coefficients :], variance)
    return variance


@kernel
def _add_rows(rows: np.ndarray, factors: np.ndarray, total: np.ndarray) -> None:
    for c in range(len(rows)):
        factor = factors[c]
        for j in range(len(total)):
            total[j] += factor * rows[c, j]


@kernel
def _repeat(first: np.ndarray, by_factor: np.ndarray, by_level: np.ndarray) -> None:
    for k in range(len(by_factor)):
        for j in range(unsigned(first[k]), unsigned(first[k + 1])):
            by_level[j] = by_factor[k]
