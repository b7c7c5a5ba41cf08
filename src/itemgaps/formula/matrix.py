"""From a formula's terms to a design matrix and grouping factors, coded as R codes them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Factor, Table, is_missing
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.aliasing import independent
from itemgaps.formula.coding import Dummies, as_factor
from itemgaps.formula.expressions import Lookup
from itemgaps.formula.parse import Formula, Term
from itemgaps.formula.variables import variable_values
from itemgaps.limits import MOST_CELLS, check_size

INTERCEPT = "(Intercept)"
MOST_COEFFICIENTS = 10_000
MOST_ENTRIES = 1_000_000_000


class CodedTerm(NamedTuple):
    """A term's part of a design matrix: row i has `value[i]` in `column[i]` of the term's own."""

    names: tuple[str, ...]
    column: np.ndarray
    value: np.ndarray

    def take(self, rows: np.ndarray) -> "CodedTerm":
        return CodedTerm(self.names, self.column.take(rows), self.value.take(rows))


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

    def __iter__(self) -> Iterator[CodedTerm]:
        for t, (first, end) in enumerate(pairwise(self.first.tolist())):
            yield CodedTerm(self.names[first:end], self.column[t] - first, self.value[t])

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """The product of the matrix and a vector."""
        total = np.zeros(self.value.shape[1])
        for t, (first, end) in enumerate(pairwise(self.first.tolist())):
            total += self.value[t] * coefficients[first if end - first == 1 else self.column[t]]
        return total

    def dense(self) -> np.ndarray:
        """The matrix, as rows by columns."""
        n, width = self.column.shape[1], len(self.names)
        check_size(n * width, MOST_CELLS, "cells in the design matrix", "Use fewer terms.")
        matrix = np.zeros((n, width))
        matrix[np.arange(n), self.column] = self.value
        return matrix


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """A dense design `matrix` of full rank, for the rows that are True in `used`."""

    names: tuple[str, ...]
    matrix: np.ndarray
    used: np.ndarray
    aliased: tuple[str, ...]


def model_matrix(formula: Formula, columns: Table, usable: np.ndarray) -> ModelMatrix:
    """The fixed terms on those `usable` rows that have all their variables.

    As in R, expressions are computed on all rows first. Aliased columns are dropped and named.
    """
    variables = {name: variable_values(formula, name, columns) for name in formula.fixed_variables}
    used = usable.copy()
    for values in variables.values():
        used &= ~is_missing(values)
    if not used.any():
        raise EstimationError("No row has the outcome and every variable of the formula.")
    terms = fixed_terms(formula.terms, lambda name: variables[name][used], int(used.sum()))
    matrix, names = terms.dense(), np.array(terms.names)
    centres = np.zeros(len(names))
    if terms.names[:1] == (INTERCEPT,):
        centres[1:] = matrix[:, 1:].mean(axis=0)
    centred = matrix - centres
    kept = independent(centred.T @ centred, centres)
    aliased = tuple(names[~kept].tolist())
    return ModelMatrix(tuple(names[kept].tolist()), matrix[:, kept], used, aliased)


def fixed_terms(terms: Sequence[Term], lookup: Lookup, n: int) -> FixedTerms:
    """All that `coded_terms` gives, in one matrix."""
    coded = coded_terms(terms, lookup, n)
    column, value = np.empty((len(terms), n), dtype=np.uint32), np.empty((len(terms), n))
    names: list[str] = []
    first = [0]
    for t, term in enumerate(coded):
        column[t], value[t] = term.column + len(names), term.value
        names += term.names
        first.append(len(names))
    return FixedTerms(tuple(names), column, value, np.array(first))


def coded_terms(terms: Sequence[Term], lookup: Lookup, n: int) -> Iterator[CodedTerm]:
    """Code `terms`, one at a time, on the `n` rows of the complete columns that `lookup` gives.

    A factor's first level that occurs is its baseline. Levels that do not occur get no column.
    """
    check_size(len(terms) * n, MOST_ENTRIES, "terms times rows", "Use fewer terms.")
    return _coded_terms(terms, lookup, n)


def _coded_terms(terms: Sequence[Term], lookup: Lookup, n: int) -> Iterator[CodedTerm]:
    constant_spanned, width = () in terms, 0
    for t, term in enumerate(terms):
        variables = {name: lookup(name) for name in term}
        factors = [name for name in term if isinstance(variables[name], Factor)]
        contrasts = _contrasts(term, factors, terms[:t])
        coded = _coded(variables, contrasts if constant_spanned else contrasts[1:], n, width)
        constant_spanned |= bool(contrasts)
        width += len(coded.names)
        yield coded


def _coded(variables: Table, contrasts: list[str], n: int, earlier_width: int) -> CodedTerm:
    column = np.zeros(n, dtype=np.uint32)
    values: list[np.ndarray] = []
    labels: list[list[str]] = []
    for name, variable in variables.items():
        if isinstance(variable, Factor):
            dummies = _dummies(name, variable, name in contrasts)
            place, indicator = dummies.sparse(variable.codes)
            column += place * _width(labels)
            values.append(indicator)
            labels.append(dummies.names(name))
        else:
            values.append(np.ascontiguousarray(variable, float))
            labels.append([name])
        _check_width(earlier_width + _width(labels), tuple(variables))
    # As in R, the first variable's levels vary fastest.
    names = tuple(":".join(reversed(parts)) or INTERCEPT for parts in product(*reversed(labels)))
    return CodedTerm(names, column, reduce(np.multiply, values) if values else np.ones(n))


def grouping_factors(groups: Iterable[Term], lookup: Lookup) -> dict[str, Factor]:
    """The factor of each `(1|a)` or `(1|a:b)`, by its name. Numbers count as labels."""
    return {":".join(term): _group_factor(term, lookup) for term in groups}


def parameter_names(coefficients: Iterable[str], groups: Iterable[str]) -> tuple[str, ...]:
    """What studies call a model's parameters: `intercept`, R's other names, and `var_GROUP`."""
    fixed = ("intercept" if name == INTERCEPT else name for name in coefficients)
    return (*fixed, *(f"var_{group}" for group in groups))


def _group_factor(term: Term, lookup: Lookup) -> Factor:
    group, *others = (as_factor(lookup(name)) for name in term)
    for other in others:
        size = len(other.levels)
        pairs, codes = np.unique(group.codes * np.int64(size) + other.codes, return_inverse=True)
        levels = (f"{group.levels[k // size]}:{other.levels[k % size]}" for k in pairs.tolist())
        group = Factor(codes, tuple(levels))
    return group


def _contrasts(term: Term, factors: list[str], earlier: Sequence[Term]) -> list[str]:
    """Those of a term's factors that leave out their baseline (Chambers and Hastie 1992, 2.4.1).

    A factor does so where it stands alone, or an earlier term holds the rest of the term. Without
    an intercept, the formula's first such factor keeps all its levels.
    """
    if len(term) == 1:
        return factors
    return [name for name in factors if any(map((set(term) - {name}).issubset, earlier))]


def _dummies(name: str, factor: Factor, baseline: bool) -> Dummies:
    dummies = Dummies.of(factor, baseline=baseline)
    if baseline and not len(dummies.codes):
        raise InputError(
            f"{name!r} has only the value {factor.levels[factor.codes[0]]!r} in the rows used, "
            "so it has no effect to estimate. Take it out of the formula."
        )
    return dummies


def _width(labels: list[list[str]]) -> int:
    return math.prod(map(len, labels))


def _check_width(width: int, term: Term) -> None:
    if width > MOST_COEFFICIENTS:
        name = ":".join(term)
        raise InputError(
            f"With {name!r} the model has {width:,} fixed coefficients or more; the limit is "
            f"{MOST_COEFFICIENTS:,}. If it is an id, write (1|{name})."
        )
