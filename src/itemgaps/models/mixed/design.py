"""Prepare a model's structure once, for any number of fits with other scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.aliasing import independent
from itemgaps.formula.matrix import INTERCEPT, FixedTerms
from itemgaps.models.mixed.columns import (
    carry,
    centres,
    constant_within,
    cross_product,
    representatives,
    typical_sizes,
)
from itemgaps.models.mixed.laplace import Structure
from itemgaps.models.mixed.pattern import Tree, border_pattern

MOST_CROSSED_LEVELS = 15_000


class _Grouping(NamedTuple):
    """A random factor, on the sorted responses."""

    name: str
    codes: np.ndarray
    chosen: np.ndarray  # a representative response of each level


@dataclass(frozen=True, eq=False)
class MixedDesign:
    """A structure, and the way back from its order and centring to the caller's."""

    structure: Structure
    order: np.ndarray | None  # of the responses; None where they were sorted
    terms: FixedTerms
    columns: np.ndarray  # the caller's column of each coefficient; aliased ones are left out
    shifts: np.ndarray  # what was subtracted from each coefficient's column
    sizes: np.ndarray  # the typical absolute non-zero value of each coefficient's term
    wild: bool  # whether a term has values far beyond its typical ones
    intercept: int  # its place among the coefficients, or -1
    groups: Mapping[str, Factor]
    factors: tuple[str, ...]  # the groups in the structure's order


def prepare(terms: FixedTerms, groups: Mapping[str, Factor]) -> MixedDesign:
    """Sort out the factors and the fixed terms. Neither may have missing values."""
    if not groups:
        raise InputError("The formula has no random intercept. Add one, such as (1|person).")
    order = _order_of_largest(groups)
    chain, crossed = _split([_grouping(name, group, order) for name, group in groups.items()])
    tree = _tree(chain, crossed)
    factors = chain + crossed
    codes = np.array([factor.codes for factor in factors])
    chosen = np.concatenate([factor.chosen for factor in factors])
    column, value = _sorted(terms.column, order), _sorted(terms.value, order)

    has_intercept = terms.names[:1] == (INTERCEPT,)
    shifts = centres(value, terms.first) if has_intercept else np.zeros(len(terms.names))
    if np.count_nonzero(shifts):
        value = value - shifts[terms.first[:-1], np.newaxis]
    sizes, wild = typical_sizes(value, terms.first)
    kept = independent(cross_product(column, value, terms.first), shifts)
    carried, is_carried = carry(column, value, terms.first, wild, codes, chosen, tree.first_level)
    free_columns = (kept & ~is_carried).nonzero()[0]
    columns = np.concatenate((free_columns, (kept & is_carried).nonzero()[0]))

    offsets = (tree.first_level[tree.depth :] - len(tree.parent)).astype(np.uint32)
    border, width = codes[tree.depth :] + offsets[:-1, np.newaxis], int(offsets[-1])
    random = joint = border_pattern(tree, border, value[:0], width)
    if len(free_columns):
        free, free_value = _free_terms(column, value, terms.first, free_columns)
        border = np.concatenate((border, free + offsets[-1]))
        joint = border_pattern(tree, border, free_value, width + len(free_columns))
    return MixedDesign(
        structure=Structure(tree, random, joint, carried[kept[is_carried]]),
        order=order,
        terms=terms,
        columns=columns,
        shifts=shifts[columns],
        sizes=sizes[columns],
        wild=any(wild.tolist()),
        intercept=int(columns.argmin()) if has_intercept else -1,
        groups=groups,
        factors=tuple(factor.name for factor in factors),
    )


def _order_of_largest(groups: Mapping[str, Factor]) -> np.ndarray | None:
    """The order that sorts the responses by the factor with the most levels, if they are not."""
    codes = max(groups.values(), key=lambda group: len(group.levels)).codes
    return np.argsort(codes, kind="stable") if np.count_nonzero(codes[1:] < codes[:-1]) else None


def _sorted(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    return values if order is None else values.take(order, axis=-1)


def _grouping(name: str, group: Factor, order: np.ndarray | None) -> _Grouping:
    codes = _sorted(group.codes, order).astype(np.uint32)
    chosen = representatives(codes, len(group.levels))
    if np.count_nonzero(chosen >= 0) < 2:
        raise EstimationError(
            f"{name!r} has one level in the rows used, so it has no variance. "
            f"Take (1|{name}) out of the formula."
        )
    return _Grouping(name, codes, chosen)


def _split(factors: list[_Grouping]) -> tuple[list[_Grouping], list[_Grouping]]:
    """The largest factor with the chain of those that nest it, and the others."""
    largest, *others = sorted(factors, key=lambda factor: -len(factor.chosen))
    chain = [largest]
    crossed: list[_Grouping] = []
    for factor in others:
        nests = constant_within(chain[-1].codes, chain[-1].chosen, factor.codes)
        (chain if nests else crossed).append(factor)
    levels = sum(len(factor.chosen) for factor in crossed)
    if levels > MOST_CROSSED_LEVELS:
        raise InputError(
            f"The factors that cross {largest.name!r} ({', '.join(f.name for f in crossed)}) "
            f"have {levels:,} levels; the limit is {MOST_CROSSED_LEVELS:,}."
        )
    for family in chain, crossed:
        for pair in pairwise(family):
            _check_distinct(*pair)
    return chain, crossed


def _check_distinct(one: _Grouping, other: _Grouping) -> None:
    if constant_within(other.codes, other.chosen, one.codes) and constant_within(
        one.codes, one.chosen, other.codes
    ):
        raise EstimationError(
            f"{one.name!r} and {other.name!r} group the rows used in the same way, so their "
            "variances cannot be told apart. Take one of them out of the formula."
        )


def _tree(chain: list[_Grouping], crossed: list[_Grouping]) -> Tree:
    first_level = np.array([0, *accumulate(len(factor.chosen) for factor in (*chain, *crossed))])
    parent = np.full(first_level[len(chain)], first_level[len(chain)])
    for k, (below, above) in enumerate(pairwise(chain)):
        parent[first_level[k] : first_level[k + 1]] = above.codes[below.chosen] + first_level[k + 1]
    row_start = chain[0].codes.searchsorted(np.arange(first_level[1] + 1, dtype=np.uint32))
    return Tree(row_start, parent, first_level, len(chain))


def _free_terms(
    column: np.ndarray, value: np.ndarray, first: np.ndarray, free_columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The terms that own `free_columns`, renumbered, with zeros in their aliased columns."""
    is_free = np.zeros(first[-1], dtype=bool)
    is_free[free_columns] = True
    terms = np.unique(first.searchsorted(free_columns, side="right") - 1)
    place = np.cumsum(is_free) - 1
    lowest = free_columns.searchsorted(first[terms])[:, np.newaxis]
    renumbered = np.maximum(place[column[terms]], lowest).astype(np.uint32)
    return renumbered, value[terms] * is_free[column[terms]]
