"""Background variables as the terms of the population model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Column, Factor, Table, is_missing
from itemgaps.data.grouped import mid_ranks, shared_values
from itemgaps.models.population.rates import RATES

LARGE_LEVEL = 100
"""Levels of this many persons can have a spread, and effects of other variables, of their own."""

MOST_CATEGORIES = 12
"""A factor with more levels is a set of clusters, such as schools."""

_FARTHEST = 3.0  # in SDs: where a number is cut off in a product
_CLUSTERS_A_STRATUM = 15
_SKEWED = 1.0


class Kind(IntEnum):
    """Terms of one kind learn from each other how large effects are. Named ones are not shrunk."""

    NAMED = 0
    MAIN = 1
    CLUSTER = 2
    SECONDARY = 3


@dataclass(frozen=True, eq=False)
class Term:
    """Adds `effect[codes] * values` to ability. A factor has no `values`, and a number, which is
    standardised, has no `codes`. Every code is in use."""

    variables: tuple[str, ...]
    kind: Kind
    codes: np.ndarray | None = None
    values: np.ndarray | None = None
    marks_gaps: bool = False

    @cached_property
    def n_levels(self) -> int:
        return 1 if self.codes is None else int(self.codes.max()) + 1

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of persons in each level."""
        if self.codes is not None:
            return np.bincount(self.codes)
        assert self.values is not None
        return np.array([len(self.values)])

    @property
    def is_gap_factor(self) -> bool:
        return self.marks_gaps and self.codes is not None

    @property
    def has_large_levels(self) -> bool:
        """A number counts as two levels."""
        return int(self.sizes.sum()) >= LARGE_LEVEL * max(self.n_levels, 2)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum of one value a person, in each level."""
        if self.codes is None:
            return values.sum(keepdims=True)
        if self.n_levels == 2:  # as the marks of gaps have; several times quicker
            second = self.codes.astype(float)
            return np.array([values @ (1 - second), values @ second])
        return np.bincount(self.codes, values, self.n_levels)

    def times(self, other: Term) -> Term:
        """The interaction. That of a number with itself is its curvature."""
        codes = other.codes if self.codes is None else self.codes
        if self.codes is not None and other.codes is not None:
            codes = compact(self.codes * other.n_levels + other.codes)
        values = other.values if self.values is None else self.values
        if self.values is not None and other.values is not None:
            first, second = (v.clip(-_FARTHEST, _FARTHEST) for v in (self.values, other.values))
            values = standardised(first * second)
        variables = (*self.variables, *other.variables)
        return Term(variables, Kind.SECONDARY, codes, values, self.marks_gaps or other.marks_gaps)

    def outer_levels(self, outer: np.ndarray) -> np.ndarray | None:
        """The `outer` code of each level, if the levels are many and nested in those."""
        if self.codes is None or self.n_levels < _CLUSTERS_A_STRATUM * (outer.max() + 1):
            return None
        return shared_values(self.codes, outer)

    def holds(self, clusters: Term) -> bool:
        """Whether this is a factor in whose levels the `clusters` are nested."""
        return self.codes is not None and clusters.outer_levels(self.codes) is not None


def compact(codes: np.ndarray) -> np.ndarray:
    """The codes renumbered from 0, in their order, without the unused ones."""
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int32) - 1)[codes]


def standardised(values: np.ndarray) -> np.ndarray:
    """In SDs from the mean, with 0 for a missing value."""
    seen = ~np.isnan(values)
    centred = np.where(seen, values, 0.0)
    centred /= np.abs(centred).max() or 1.0  # so that squares neither overflow nor vanish
    centred -= seen * (centred.sum() / max(count := np.count_nonzero(seen), 1))
    sd = np.sqrt(centred @ centred / max(count, 1))
    return centred / sd if sd > 1e-14 else np.zeros(len(values))


def terms_of(
    background: Table,
    named: Collection[str],
    not_asked: Mapping[str, np.ndarray],
    expected: Mapping[str, np.ndarray],
) -> list[Term]:
    """Each variable's term, and for an incomplete one a factor that marks its gaps. A number's
    gaps stand at its mean, or at what is `expected` there, in SDs; for a factor, that is a term."""
    terms = [
        term
        for name, column in background.items()
        for term in _terms(name, column, not_asked.get(name), expected.get(name, 0.0))
        if term.n_levels > 1 or (term.values is not None and term.values.any())
    ]
    return [
        replace(term, kind=Kind.NAMED)
        if term.variables[0] in named and term.kind != Kind.CLUSTER
        else term
        for term in terms
    ]


def _terms(
    name: str, column: Column, not_asked: np.ndarray | None, expected: np.ndarray | float
) -> Iterator[Term]:
    """A gap is a level of its own, and so is a value that was not asked."""
    gaps = is_missing(column).astype(np.int32)
    if not_asked is not None:
        gaps += gaps & not_asked
    filled = (gaps == 1) * expected
    if isinstance(column, Factor):
        codes = compact(np.where(gaps, len(column.levels) + gaps, column.codes))
        many = codes.max() - gaps.max() >= MOST_CATEGORIES
        yield Term((name,), Kind.CLUSTER if many else Kind.MAIN, codes)
        yield Term((name,), Kind.MAIN, values=standardised(filled), marks_gaps=True)
    else:
        yield Term((name,), Kind.MAIN, values=standardised(column) + filled)
    if gaps.any():
        yield Term((name,), Kind.SECONDARY, compact(gaps), marks_gaps=True)


def bends_of(background: Table) -> Iterator[Term]:
    """For each skewed number, what its rank adds to it. Ability rises with the logarithm of an
    income, say, which a line and a square miss where most persons are."""
    for name, column in background.items():
        if isinstance(column, Factor) or name.endswith(RATES):
            continue
        seen = ~np.isnan(column)
        line = standardised(column[seen]) if seen.any() else np.zeros(1)
        if abs(np.mean(line * line * line)) < _SKEWED:
            continue
        _, places, counts = np.unique(line, return_inverse=True, return_counts=True)
        if len(counts) > MOST_CATEGORIES:
            shares = mid_ranks(counts) / len(line)
            ranks, bend = np.log(shares / (1 - shares))[places], np.full(len(column), np.nan)
            bend[seen] = ranks - line * np.mean(ranks * line)
            yield Term((name, name), Kind.MAIN, values=standardised(bend))


def strata_of(terms: list[Term], group: str | None, n_persons: int) -> np.ndarray:
    """The populations that differ most, such as countries: the levels of the `group`, or else of
    the finest factor that holds the schools. Small levels are merged."""
    factors = [t for t in terms if t.codes is not None and not t.marks_gaps]
    clusters = [t for t in factors if t.kind == Kind.CLUSTER]
    found = [t for t in factors if t.variables == (group,)]
    found = found or [t for t in factors if t.has_large_levels and any(map(t.holds, clusters))]
    codes = max(found, key=lambda term: term.n_levels).codes if found else None
    if codes is None:
        return np.zeros(n_persons, dtype=np.int32)
    sizes = np.bincount(codes)
    small = sizes < LARGE_LEVEL
    merged = len(sizes) if sizes[small].sum() >= LARGE_LEVEL else sizes.argmax()
    return compact(np.where(small[codes], merged, codes))


def kish_factors(term: Term, weights: np.ndarray) -> np.ndarray:
    """For each level, what makes its weights sum to its effective sample size (Kish 1965)."""
    return term.sums(weights) / np.maximum(term.sums(weights**2), np.finfo(float).tiny)
