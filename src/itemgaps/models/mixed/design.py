"""Prepare a model's structure once, for any number of fits with other scores."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.mixed.columns import centre, cross_product, independent
from itemgaps.models.mixed.laplace import Structure
from itemgaps.models.mixed.pattern import Tree, border_pattern, label_levels
from itemgaps.models.terms import INTERCEPT, FixedTerms

MOST_CROSSED_LEVELS = 15_000
# A wider term stays sparse, where a carried one takes a dense column over all levels.
_MOST_CARRIED_WIDTH = 12


@dataclass(frozen=True, eq=False)
class MixedDesign:
    """A structure, and the way back from its order and centring to the caller's."""

    structure: Structure
    order: np.ndarray | None  # of the responses; None where they were sorted
    terms: FixedTerms
    columns: np.ndarray  # the caller's column of each coefficient; aliased ones are left out
    shifts: np.ndarray  # what was subtracted from each coefficient's column
    spans: np.ndarray  # the largest absolute value in each coefficient's term
    intercept: int  # its place among the coefficients, or -1
    groups: Mapping[str, Factor]
    factors: tuple[str, ...]  # the groups in the structure's order


def prepare(terms: FixedTerms, groups: Mapping[str, Factor]) -> MixedDesign:
    """Sort out the factors and the fixed terms. Neither may have missing values."""
    if not groups:
        raise InputError("The formula has no random intercept. Add one, such as (1|person).")
    factors, tree, order = _tree(groups)
    codes = [_sorted(groups[name].codes, order).astype(np.uint32) for name in factors]
    column, value = _sorted(terms.column, order), _sorted(terms.value, order).copy()

    has_intercept = terms.names[:1] == (INTERCEPT,)
    shifts = centre(value, terms.first, 0) if has_intercept else np.zeros(len(terms.names))
    kept = independent(cross_product(column, value, terms.first), shifts, value.shape[1])
    carried, is_carried = _carry(column, value, terms.first, codes, tree.first_level)
    free_columns = np.flatnonzero(kept & ~is_carried)
    columns = np.concatenate((free_columns, np.flatnonzero(kept & is_carried)))

    crossed = _crossed_columns(tree, codes)
    width = int(tree.first_level[-1]) - len(tree.parent)
    random = joint = border_pattern(tree, crossed, value[:0], width)
    if len(free_columns):
        free, free_value = _free_terms(column, value, terms.first, free_columns)
        crossed = np.concatenate((crossed, free + np.uint32(width)))
        joint = border_pattern(tree, crossed, free_value, width + len(free_columns))
    structure = Structure(tree, random, joint, carried[kept[is_carried]])
    intercept = int(columns.argmin()) if has_intercept else -1
    spans = np.abs(value).max(axis=1).repeat(np.diff(terms.first))[columns]
    return MixedDesign(
        structure, order, terms, columns, shifts[columns], spans, intercept, groups, factors
    )


def _sorted(values: np.ndarray, order: np.ndarray | None) -> np.ndarray:
    return values if order is None else values.take(order, axis=-1)


def _tree(groups: Mapping[str, Factor]) -> tuple[tuple[str, ...], Tree, np.ndarray | None]:
    """The factors in order, their tree, and the order that sorts the responses by row."""
    by_size = sorted(groups, key=lambda name: -len(groups[name].levels))
    chain, crossed, parents = by_size[:1], [], []
    for name in by_size[1:]:
        below = groups[chain[-1]]
        labels = np.zeros(len(below.levels))
        if label_levels(below.codes.astype(np.uint32), groups[name].codes.astype(float), labels):
            chain.append(name)
            parents.append(labels)
        else:
            crossed.append(name)
    factors = (*chain, *crossed)
    first_level = np.cumsum([0, *(len(groups[name].levels) for name in factors)])
    _check_groups(groups, crossed)
    parents.append(np.zeros(len(groups[chain[-1]].levels)))
    parent = np.concatenate([labels + first_level[k + 1] for k, labels in enumerate(parents)])

    rows = groups[chain[0]].codes
    order = np.argsort(rows, kind="stable") if (rows[1:] < rows[:-1]).any() else None
    row_start = _sorted(rows, order).searchsorted(np.arange(first_level[1] + 1, dtype=rows.dtype))
    return factors, Tree(row_start, parent.astype(np.int64), first_level, len(chain)), order


def _check_groups(groups: Mapping[str, Factor], crossed: list[str]) -> None:
    for name, group in groups.items():
        if group.codes.min() == group.codes.max():
            raise EstimationError(
                f"{name!r} has one level in the rows used, so it has no variance. "
                f"Take (1|{name}) out of the formula."
            )
    levels = sum(len(groups[name].levels) for name in crossed)
    if levels > MOST_CROSSED_LEVELS:
        raise InputError(
            f"The factors that cross the largest one ({', '.join(crossed)}) have {levels:,} "
            f"levels; the limit is {MOST_CROSSED_LEVELS:,}."
        )


def _crossed_columns(tree: Tree, codes: list[np.ndarray]) -> np.ndarray:
    crossed = np.empty((len(codes) - tree.depth, len(codes[0])), dtype=np.uint32)
    for k in range(tree.depth, len(codes)):
        crossed[k - tree.depth] = codes[k] + np.uint32(tree.first_level[k] - len(tree.parent))
    return crossed


def _carry(
    column: np.ndarray,
    value: np.ndarray,
    first: np.ndarray,
    codes: list[np.ndarray],
    first_level: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that are constant within a factor, by level, and which columns they are."""
    carried, is_carried = [], np.zeros(first[-1], dtype=bool)
    for t in np.flatnonzero(np.diff(first) <= _MOST_CARRIED_WIDTH):
        own = range(first[t], first[t + 1])
        dense = [value[t]] if len(own) == 1 else [value[t] * (column[t] == c) for c in own]
        for k, levels in enumerate(codes):
            by_level = np.zeros((len(own), first_level[-1]))
            labels = by_level[:, first_level[k] : first_level[k + 1]]
            if all(label_levels(levels, *pair) for pair in zip(dense, labels, strict=True)):
                carried.extend(by_level)
                is_carried[own.start : own.stop] = True
                break
    return np.reshape(carried, (len(carried), first_level[-1])), is_carried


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
