"""From a formula's terms to a sparse design matrix and grouping factors, coded as R codes them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from itemgaps.data.dataset import Column, Factor
from itemgaps.errors import InputError
from itemgaps.formula.parse import Term

INTERCEPT = "(Intercept)"
MOST_COEFFICIENTS = 10_000

Lookup = Callable[[str], Column]


@dataclass(frozen=True, eq=False)
class FixedTerms:
    """A design matrix in which each term has at most one non-zero a row.

    Term t puts `value[t, i]` in column `column[t, i]` of row i, and owns the columns from
    `first[t]` to `first[t + 1]`. So 500 item indicators take no more room than one covariate.
    """

    names: tuple[str, ...]
    column: np.ndarray
    value: np.ndarray
    first: np.ndarray

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """The product of the matrix and a vector."""
        return np.einsum("ti,ti->i", self.value, coefficients[self.column])


def fixed_terms(terms: Sequence[Term], lookup: Lookup, n: int) -> FixedTerms:
    """Code `terms` on the `n` rows of the complete columns that `lookup` gives.

    A factor's first level that occurs is its baseline. Levels that do not occur get no column.
    """
    columns = {name: _occurring(lookup(name)) for name in {v for term in terms for v in term}}
    column = np.empty((len(terms), n), dtype=np.uint32)
    value = np.ones((len(terms), n))
    names: list[str] = []
    first = [0]
    for t, (term, contrasts) in enumerate(zip(terms, _contrasts(terms, columns), strict=True)):
        column[t] = len(names)
        labels: list[list[str]] = []
        for name in term:
            stride = math.prod(map(len, labels))
            labels.append(
                _code(name, columns[name], name in contrasts, stride, column[t], value[t])
            )
        _check_width(len(names) + math.prod(map(len, labels)), term)
        names += [":".join(reversed(parts)) or INTERCEPT for parts in product(*reversed(labels))]
        first.append(len(names))
    return FixedTerms(tuple(names), column, value, np.array(first))


def parameter_names(coefficients: Iterable[str], groups: Iterable[str]) -> tuple[str, ...]:
    """What studies call a model's parameters: `intercept`, R's other names, and `var_GROUP`."""
    fixed = ("intercept" if name == INTERCEPT else name for name in coefficients)
    return (*fixed, *(f"var_{group}" for group in groups))


def group_factor(term: Term, lookup: Lookup) -> Factor:
    """The grouping factor of `(1|a)` or `(1|a:b)`. Numbers count as labels."""
    group, *others = (as_factor(lookup(name)) for name in term)
    for other in others:
        size = len(other.levels)
        pairs, codes = np.unique(group.codes * np.int64(size) + other.codes, return_inverse=True)
        levels = (f"{group.levels[k // size]}:{other.levels[k % size]}" for k in pairs.tolist())
        group = Factor(codes, tuple(levels))
    return group


def as_factor(column: Column) -> Factor:
    """A column as categories."""
    if isinstance(column, Factor):
        return column
    values, codes = np.unique(column, return_inverse=True)
    values = values[~np.isnan(values)]
    levels = tuple(np.format_float_positional(value, trim="-") for value in values)
    return Factor(np.where(codes < len(values), codes, -1), levels)


def _occurring(column: Column) -> Column:
    if not isinstance(column, Factor):
        return column
    occurs = np.bincount(column.codes, minlength=len(column.levels)) > 0
    if occurs.all():
        return column
    levels = tuple(column.levels[k] for k in np.flatnonzero(occurs))
    return Factor((np.cumsum(occurs) - 1)[column.codes], levels)


def _contrasts(terms: Sequence[Term], columns: dict[str, Column]) -> list[set[str]]:
    """For each term, the factors that leave out their baseline (Chambers and Hastie 1992, 2.4.1).

    A factor does so where an earlier term holds the rest of the term. Without an intercept, the
    first factor to stand alone keeps all its levels.
    """
    constant_spanned = () in terms
    chosen = []
    for t, term in enumerate(terms):
        factors = {name for name in term if isinstance(columns[name], Factor)}
        if len(term) == 1:
            chosen.append(factors if constant_spanned else set())
            constant_spanned |= bool(factors)
        else:
            chosen.append({f for f in factors if any(set(term) <= {f, *e} for e in terms[:t])})
    return chosen


def _code(
    name: str, values: Column, contrast: bool, stride: int, column: np.ndarray, value: np.ndarray
) -> list[str]:
    """Multiply one variable into a term's `column` and `value`, and return its labels."""
    if not isinstance(values, Factor):
        value *= values
        return [name]
    codes, levels = values.codes, values.levels
    if contrast:
        if len(levels) < 2:
            raise InputError(
                f"{name!r} has only the value {levels[0]!r} in the rows used, so it has no "
                "effect to estimate. Take it out of the formula."
            )
        value *= codes > 0
        codes, levels = np.maximum(codes - 1, 0), levels[1:]
    column += (codes * stride).astype(np.uint32)
    return [name + level for level in levels]


def _check_width(width: int, term: Term) -> None:
    if width > MOST_COEFFICIENTS:
        name = ":".join(term)
        raise InputError(
            f"With {name!r} the model has {width:,} fixed coefficients; the limit is "
            f"{MOST_COEFFICIENTS:,}. If it is an id, write (1|{name})."
        )
