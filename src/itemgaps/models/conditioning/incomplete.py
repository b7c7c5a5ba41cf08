"""A background variable with missing values, as the joint model codes it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Column, Factor, Table, is_missing
from itemgaps.errors import InputError
from itemgaps.formula.coding import Dummies

MOST_DISCRETE_VALUES = 12


def incomplete(background: Table) -> list[str]:
    """The names of the variables with missing values."""
    return [name for name, column in background.items() if is_missing(column).any()]


@dataclass(frozen=True, eq=False)
class Incomplete:
    """An incomplete variable. Its columns are `(value - centre) / scale`, or dummies for a factor.

    `levels` are the values of a factor, or of numbers that take only a few; others have none.
    """

    name: str
    column: Column
    missing: np.ndarray
    levels: np.ndarray
    centre: float
    scale: float

    @classmethod
    def of(cls, name: str, column: Column) -> Incomplete:
        missing = is_missing(column)
        seen = plain(column)[~missing]
        if not len(seen):
            raise InputError(f"{name!r} is missing for everyone. Leave it out.")
        levels, gaps = np.unique(seen), np.flatnonzero(missing)
        if not isinstance(column, Factor) and len(levels) > MOST_DISCRETE_VALUES:
            return cls(name, column, gaps, levels[:0], seen.mean(), 2 * seen.std())
        return cls(name, column, gaps, levels, seen.mean(), np.ptp(seen) or 1.0)

    @property
    def coding(self) -> np.ndarray:
        """The columns of each level (level, column)."""
        if isinstance(self.column, Factor):
            dummies = Dummies(self.levels[1:], self.column.levels)
            return np.ascontiguousarray(dummies.dense(self.levels).T, dtype=float)
        return ((self.levels - self.centre) / self.scale)[:, None]

    def hot_deck(self, rng: np.random.Generator) -> np.ndarray:
        """The values, with a random observed one in each gap."""
        values = plain(self.column).copy()
        values[self.missing] = rng.choice(np.delete(values, self.missing), len(self.missing))
        return values


def plain(column: Column) -> np.ndarray:
    """A factor's codes, or the numbers."""
    return column.codes if isinstance(column, Factor) else column


def filled(column: Column, rows: np.ndarray, drawn: np.ndarray) -> Column:
    """A copy of the column with these numbers or codes in `rows`."""
    values = plain(column).copy()
    values[rows] = drawn
    return Factor(values, column.levels) if isinstance(column, Factor) else values
