"""Prepare a model's structure once, for any number of fits with other scores."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.matrix import CodedTerm
from itemgaps.limits import check_size
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.columns import (
    Columns,
    Grouping,
    arrange,
    constant_within,
)
from itemgaps.models.mixed.pattern import Tree, lay_out
from itemgaps.models.mixed.structure import Levels, Structure, sums

MOST_CROSSED_LEVELS = 1_000_000
MOST_COUPLINGS = 100_000_000


class Groups(NamedTuple):
    """The way back from a structure's levels to the caller's groups."""

    levels: dict[str, tuple[str, ...]]  # in the caller's order
    factors: tuple[str, ...]  # the groups in the structure's order
    first: np.ndarray  # where the levels of each of those start
    counts: np.ndarray  # each level's number of responses

    def split(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """A vector over all levels, by group."""
        return dict(zip(self.factors, np.split(values, self.first[1:-1]), strict=True))


class MixedDesign(NamedTuple):
    structure: Structure
    order: np.ndarray | None  # of the responses; None where they were sorted
    columns: Columns
    groups: Groups


def prepare(terms: Iterable[CodedTerm], groups: Mapping[str, Factor]) -> MixedDesign:
    """Sort out the factors and the fixed terms. Neither may have missing values."""
    if not groups:
        raise InputError("The formula has no random intercept. Add one, such as (1|person).")
    order = _order_of_largest(groups)
    chain, crossed = _split([_grouping(name, group, order) for name, group in groups.items()])
    levels, factors = _levels(chain, crossed), chain + crossed
    if order is not None:
        terms = (term.take(order) for term in terms)
    structure, columns = arrange(terms, factors, levels)
    check_size(
        structure.n_free * levels.border.width,
        MOST_COUPLINGS,
        "pairs of a fixed coefficient and a crossed level",
        "Write a fixed factor with many levels as a random intercept.",
    )
    labels = {name: group.levels for name, group in groups.items()}
    names = tuple(factor.name for factor in factors)
    counts = sums(levels, np.ones(len(chain[0].codes)))
    return MixedDesign(structure, order, columns, Groups(labels, names, levels.first, counts))


def _order_of_largest(groups: Mapping[str, Factor]) -> np.ndarray | None:
    """The order that sorts the responses by the factor with the most levels, if they are not."""
    codes = max(groups.values(), key=lambda group: len(group.levels)).codes
    return np.argsort(codes, kind="stable") if np.count_nonzero(codes[1:] < codes[:-1]) else None


def _grouping(name: str, group: Factor, order: np.ndarray | None) -> Grouping:
    codes = group.codes if order is None else group.codes.take(order)
    codes = np.ascontiguousarray(codes, np.int32).view(np.uint32)
    chosen = np.empty(len(group.levels), dtype=np.int64)
    if _choose(codes, chosen) < 2:
        raise EstimationError(
            f"{name!r} has one level in the rows used, so it has no variance. "
            f"Take (1|{name}) out of the formula."
        )
    return Grouping(name, codes, chosen)


@kernel
def _choose(codes: np.ndarray, chosen: np.ndarray) -> int:
    """Note a response of each level, or -1. Returns the number of levels that have one."""
    for j in range(len(chosen)):
        chosen[j] = -1
    for i in range(len(codes)):
        chosen[codes[i]] = i
    count = 0
    for j in range(len(chosen)):
        count += chosen[j] >= 0
    return count


def _split(factors: list[Grouping]) -> tuple[list[Grouping], list[Grouping]]:
    """The largest factor with the chain of those that nest it, and the others."""
    largest, *others = sorted(factors, key=lambda factor: -len(factor.chosen))
    chain = [largest]
    crossed: list[Grouping] = []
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


def _check_distinct(one: Grouping, other: Grouping) -> None:
    if constant_within(other.codes, other.chosen, one.codes) and constant_within(
        one.codes, one.chosen, other.codes
    ):
        raise EstimationError(
            f"{one.name!r} and {other.name!r} group the rows used in the same way, so their "
            "variances cannot be told apart. Take one of them out of the formula."
        )


def _levels(chain: list[Grouping], crossed: list[Grouping]) -> Levels:
    first = [0, *accumulate(len(factor.chosen) for factor in (*chain, *crossed))]
    depth, rows = len(chain), chain[0].codes
    parent = np.empty(first[depth - 1], dtype=np.intp)
    for k, (below, above) in enumerate(pairwise(chain)):
        parent[first[k] : first[k + 1]] = above.codes.take(below.chosen) + first[k + 1]
    row_start = rows.searchsorted(np.arange(first[1] + 1, dtype=np.uint32))
    tree = Tree(row_start, parent, np.array(first[: depth + 1]))
    column = np.empty((len(crossed), len(rows)), dtype=np.uint32)
    for t, factor in enumerate(crossed):
        np.add(factor.codes, first[depth + t] - first[depth], out=column[t])
    return Levels(tree, lay_out(tree, column, first[-1] - first[depth]), np.array(first))
