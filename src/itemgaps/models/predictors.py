"""Background variables as the columns of a regression."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Column, Factor, Table, is_missing
from itemgaps.errors import InputError
from itemgaps.formula.aliasing import independent
from itemgaps.formula.coding import Dummies, n_columns
from itemgaps.formula.matrix import INTERCEPT
from itemgaps.limits import MOST_CELLS

MOST_COLUMNS = 2000
UNDETERMINED_SE = 3.0
"""In SDs of ability. A dummy whose coefficient is less precise has, in effect, no estimate."""

_BLOCK_ROWS = 512
_ENOUGH_ROWS = 4000  # to tell which variables are close


@dataclass(frozen=True, eq=False)
class Predictors:
    """An intercept and centred columns in units of their range, with one row of `matrix` for
    each distinct set of values. Person i has row `row[i]`; `order` sorts the persons by it.

    `products` is X'WX. Coefficients in the variables' own units are `to_original @ coefficients`.
    `aliased` names the columns that were dropped because earlier ones determine them.
    """

    names: tuple[str, ...]
    matrix: np.ndarray
    row: np.ndarray
    order: np.ndarray
    products: np.ndarray
    to_original: np.ndarray
    aliased: tuple[str, ...]

    @classmethod
    def of(cls, background: Table, weights: np.ndarray) -> Predictors:
        """Code the variables. One with missing values gets 0 there, and a column that says so."""
        order, row, examples = _distinct(background, len(weights))
        share = np.bincount(row, weights) / weights.sum()
        _check_size(background, len(weights))
        columns = [(INTERCEPT, np.ones(len(share)))]
        for name, column in background.items():
            columns += coded(name, column[examples])
        matrix = np.empty((len(share), len(columns)), order="F")
        matrix[:, 0] = 1.0
        to_original = np.eye(len(columns))
        for k, (_, values) in enumerate(columns[1:], 1):
            centre = share @ values
            scale = float(values.max()) - float(values.min()) or np.inf  # a constant becomes 0
            matrix[:, k] = (values - centre) * (1 / scale)
            to_original[0, k], to_original[k, k] = -centre / scale, 1 / scale
        products = gram(matrix, share)
        kept = independent(products, to_original[0])
        names = np.array([name for name, _ in columns])
        return cls(
            tuple(names[kept].tolist()),
            matrix if kept.all() else matrix[:, kept],
            row,
            order,
            products[np.ix_(kept, kept)] * weights.sum(),
            to_original[np.ix_(kept, kept)],
            tuple(names[~kept].tolist()),
        )

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """X b, one value a person."""
        return (self.matrix @ coefficients)[self.row]

    def cross(self, values: np.ndarray) -> np.ndarray:
        """X' v, for one value a person."""
        return np.bincount(self.row, values, len(self.matrix)) @ self.matrix

    def gram(self, values: np.ndarray) -> np.ndarray:
        """X' diag(v) X, for one value a person."""
        return gram(self.matrix, np.bincount(self.row, values, len(self.matrix)))


def gram(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """X' diag(w) X, from blocks of rows that fit the cache. The product of an array with itself
    takes half the time of another, hence the root of the weights."""
    negative = matrix[weights < 0] * np.sqrt(-2 * weights[weights < 0])[:, None]
    total = -negative.T @ negative
    roots = np.sqrt(np.abs(weights))[:, None]
    for first in range(0, len(matrix), _BLOCK_ROWS):
        block = matrix[first : first + _BLOCK_ROWS] * roots[first : first + _BLOCK_ROWS]
        total += block.T @ block
    return total


def evenly(n_persons: int) -> np.ndarray:
    """All persons, or enough for `closeness`, from all over the file."""
    return np.linspace(0, n_persons - 1, min(n_persons, _ENOUGH_ROWS)).astype(int)


def closeness(columns: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """For each pair of variables, the largest correlation between a column of each, in size.

    `columns` (column, person) are centred, and each variable has `widths` of them in turn.
    """
    lengths = np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-300)
    unit = (columns / lengths).astype(np.float32)
    correlations = np.pad(np.abs(unit @ unit.T), (0, 1))
    starts = np.cumsum(widths) - widths
    largest = np.maximum.reduceat(np.maximum.reduceat(correlations, starts), starts, axis=1)
    return largest * np.outer(widths > 0, widths > 0)


def two_valued(matrix: np.ndarray) -> np.ndarray:
    """True for each column that takes exactly two values."""
    lowest, highest = matrix.min(axis=0), matrix.max(axis=0)
    return np.all((matrix == lowest) | (matrix == highest), axis=0) & (lowest < highest)


def _check_size(background: Table, n_persons: int) -> None:
    widths = {name: n_columns(column) for name, column in background.items()}
    most = min(MOST_COLUMNS, MOST_CELLS // n_persons)
    if sum(widths.values()) > most:
        widest = max(widths, key=widths.__getitem__)
        raise InputError(
            f"The background variables make {sum(widths.values()):,} columns, and the limit is "
            f"{most:,} for this many persons. {widest!r} alone makes {widths[widest]:,}. Use fewer "
            "variables or levels, or principal components."
        )


def _distinct(
    background: Table, n_persons: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray | slice]:
    """The persons sorted by their values, each one's set of values, and a person for each set."""
    factors = [column for column in background.values() if isinstance(column, Factor)]
    cells = np.prod([len(factor.levels) + 1.0 for factor in factors])
    if len(factors) < len(background) or cells > 2**16:
        everyone = np.arange(n_persons)
        return everyone, everyone, slice(None)
    cell = np.zeros(n_persons, dtype=np.int64)
    for factor in factors:
        cell = cell * (len(factor.levels) + 1) + np.maximum(factor.codes + 1, 0)
    order = np.argsort(cell.astype(np.uint16), kind="stable")
    sizes = np.bincount(cell)
    row_of_cell = np.cumsum(sizes > 0) - 1
    last_of_row = np.cumsum(sizes)[sizes > 0] - 1
    return order, row_of_cell[cell], order[last_of_row]


def coded(name: str, column: Column) -> list[tuple[str, np.ndarray]]:
    """The names and values of one variable's columns. The first level in use is the baseline."""
    missing = is_missing(column)
    flag = [(f"{name} (missing)", missing)] if missing.any() else []
    if not isinstance(column, Factor):
        return [(name, np.where(missing, 0.0, column) if flag else column), *flag]
    dummies = Dummies.of(column)
    return [*zip(dummies.names(name, "{}[{}]"), dummies.dense(column.codes), strict=True), *flag]
