"""Categories as the indicator columns of a design matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Column, Factor


class Dummies(NamedTuple):
    """The levels of a factor that get a column, by their `codes` among all its `levels`."""

    codes: np.ndarray
    levels: tuple[str, ...]

    @classmethod
    def of(cls, factor: Factor, *, baseline: bool = True) -> Dummies:
        """The levels that occur. With a `baseline`, the first of them gets no column."""
        counts = np.bincount(np.maximum(factor.codes + 1, 0))[1:]
        return cls(counts.nonzero()[0][int(baseline) :], factor.levels)

    def names(self, variable: str, spelling: str = "{}{}") -> list[str]:
        """The columns' names, by default as in R: `genderM`."""
        return [spelling.format(variable, self.levels[code]) for code in self.codes.tolist()]

    def dense(self, codes: np.ndarray) -> np.ndarray:
        """The indicators of `codes`, as columns by rows. A missing value has none."""
        return self.codes[:, None] == codes

    def sparse(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of `codes`, a column and the indicator's value in it. The others are 0."""
        column = np.zeros(len(self.levels), dtype=np.uint32)
        value = np.zeros(len(self.levels))
        column[self.codes], value[self.codes] = np.arange(len(self.codes)), 1.0
        return column.take(codes), value.take(codes)


def n_columns(column: Column) -> int:
    """The most coefficients that a variable takes beside an intercept."""
    return len(column.levels) - 1 if isinstance(column, Factor) else 1


def as_factor(column: Column) -> Factor:
    """A column as categories."""
    if isinstance(column, Factor):
        return column
    values, codes = np.unique(column, return_inverse=True)
    values = values[~np.isnan(values)]
    levels = tuple(np.format_float_positional(value, trim="-") for value in values)
    return Factor(np.where(codes < len(values), codes, -1), levels)
