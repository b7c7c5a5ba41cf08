"""Sort out the fixed terms, one at a time: centre them, and find which are wild or carried."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from itemgaps.formula.aliasing import independent
from itemgaps.formula.matrix import INTERCEPT, CodedTerm
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.pattern import lay_out
from itemgaps.models.mixed.structure import FreeTerms, Levels, Structure, spread, structure_of, sums

# A wider term stays sparse, where a carried one takes a dense column over all levels.
_MOST_CARRIED_WIDTH = 12
# A term is wild where its largest value is more than this many times its typical one.
_WILD = 100
_SAMPLE = 500


class Grouping(NamedTuple):
    """A random factor, on the sorted responses."""

    name: str
    codes: np.ndarray
    chosen: np.ndarray  # a representative response of each level, or -1


class Columns(NamedTuple):
    """The way back from a structure's coefficients to the caller's columns."""

    names: tuple[str, ...]  # of all the caller's columns
    kept: np.ndarray  # the caller's column of each coefficient; aliased ones are left out
    shifts: np.ndarray  # what was subtracted from each coefficient's column
    sizes: np.ndarray  # the typical absolute non-zero value of each coefficient's term
    wild: bool  # whether a term has values far beyond its typical ones
    intercept: int  # its place among the coefficients, or -1


def arrange(
    terms: Iterable[CodedTerm], factors: Sequence[Grouping], levels: Levels
) -> tuple[Structure, Columns]:
    """The structure of terms on the sorted responses. Only the free ones are kept whole."""
    names: list[str] = []
    shifts: list[float] = []
    sizes: list[float] = []
    free: list[CodedTerm] = []
    carried = [np.zeros((0, levels.first[-1]))]
    free_at: list[int] = []
    carried_at: list[int] = []
    any_wild = False
    for given in terms:
        term, shift, size, wild = _centred(given, names[:1] == [INTERCEPT])
        width = len(term.names)
        # A wild term's information would be a difference of two huge numbers.
        by_level = None if wild or width > _MOST_CARRIED_WIDTH else _carry(term, factors, levels)
        if by_level is None:
            free.append(term)
        else:
            carried.append(by_level)
        (free_at if by_level is None else carried_at).extend(range(len(names), len(names) + width))
        names += term.names
        shifts += [shift] * width
        sizes += [size] * width
        any_wild |= wild
    structure = structure_of(levels, _free_terms(free, levels), np.concatenate(carried))
    kept, centres = np.array(free_at + carried_at, dtype=np.intp), np.array(shifts)
    products = _cross_product(structure)
    if free:
        products = products[np.ix_(kept.argsort(), kept.argsort())]
    needed = independent(products, centres).take(kept)
    if np.count_nonzero(needed) < len(needed):
        structure, kept = _without_aliased(structure, free, needed), kept[needed]
    intercept = int(kept.argmin()) if names[:1] == [INTERCEPT] else -1
    sized = np.array(sizes).take(kept)
    return structure, Columns(tuple(names), kept, centres.take(kept), sized, any_wild, intercept)


def _centred(term: CodedTerm, has_intercept: bool) -> tuple[CodedTerm, float, float, bool]:
    """The term, what was taken from it, the typical size of its non-zeros, and whether it is wild.

    A single column that lies far from zero loses its mean, which the intercept takes up. The size
    is the mean absolute value, or the median where outliers would set that.
    """
    total, squares, absolute, count = _moments(term.value)
    shift, n = 0.0, len(term.value)
    if has_intercept and len(term.names) == 1 and total**2 > 0.8 * squares * n:
        shift = total / n
        term = term._replace(value=term.value - shift)
        total, squares, absolute, count = _moments(term.value)
    size = absolute / max(count, 1)
    if absolute != count and (largest := max(term.value.max(), -term.value.min())) > 2 * size:
        non_zeros = term.value if count == n else term.value[term.value != 0]
        sample = np.sort(np.abs(non_zeros[:: count // _SAMPLE + 1]))
        if largest > _WILD * (median := sample[len(sample) // 2]):
            return term, shift, median, True
    return term, shift, size, False


@kernel
def _moments(values: np.ndarray) -> tuple[float, float, float, int]:
    """The sums of the values, of their squares and of their sizes, and the number of non-zeros."""
    total, squares, absolute, count = 0.0, 0.0, 0.0, 0
    for i in range(len(values)):
        total += values[i]
        squares += values[i] * values[i]
        absolute += abs(values[i])
        count += values[i] != 0
    return total, squares, absolute, count


def _carry(term: CodedTerm, factors: Sequence[Grouping], levels: Levels) -> np.ndarray | None:
    """The term's columns by level, if it is constant within the levels of a factor."""
    by_level = np.zeros((len(term.names), levels.first[-1]))
    for (_, codes, chosen), first in zip(factors, levels.first, strict=False):
        if _fill_if_constant(codes, chosen, term.column, term.value, first, by_level):
            return by_level
    return None


@kernel
def _fill_if_constant(
    codes: np.ndarray,
    chosen: np.ndarray,
    column: np.ndarray,
    value: np.ndarray,
    first: int,
    by_level: np.ndarray,
) -> bool:
    if not constant_within(codes, chosen, value):
        return False
    if len(by_level) > 1 and not constant_within(codes, chosen, column):
        return False
    for j in range(len(chosen)):
        if chosen[j] >= 0:
            by_level[column[chosen[j]], first + j] = value[chosen[j]]
    return True


def _free_terms(terms: Sequence[CodedTerm], levels: Levels) -> FreeTerms | None:
    if not terms:
        return None
    column, width = np.empty((len(terms), levels.tree.row_start[-1]), dtype=np.uint32), 0
    for t, term in enumerate(terms):
        column[t] = term.column + width
        width += len(term.names)
    return FreeTerms(lay_out(levels.tree, column, width), np.array([t.value for t in terms]))


def _cross_product(structure: Structure) -> np.ndarray:
    """X'X, in the structure's order."""
    levels, free, n_free = structure.levels, structure.free, structure.n_free
    products = np.zeros((structure.n_coefficients, structure.n_coefficients))
    for c, by_level in enumerate(structure.carried, n_free):
        values = spread(levels, by_level.copy())
        products[c, n_free:] = structure.carried.dot(sums(levels, values))
        if free:
            products[c, :n_free] = products[:n_free, c] = free.sums(values)
    if free:
        lower = free.products(np.ones(levels.tree.row_start[-1]))
        products[:n_free, :n_free] = lower + np.tril(lower, -1).T
    return products


def _without_aliased(
    structure: Structure, free: Sequence[CodedTerm], needed: np.ndarray
) -> Structure:
    left, first = [], 0
    for term in free:
        own = needed[first : first + len(term.names)]
        first += len(own)
        if own.any():
            place = np.maximum(own.cumsum() - 1, 0).astype(np.uint32)
            names = tuple(name for name, kept in zip(term.names, own, strict=True) if kept)
            left.append(CodedTerm(names, place[term.column], term.value * own[term.column]))
    levels = structure.levels
    return structure_of(levels, _free_terms(left, levels), structure.carried[needed[first:]])


@kernel
def constant_within(codes: np.ndarray, chosen: np.ndarray, values: np.ndarray) -> bool:
    """Whether each response has the value of its level's representative."""
    for i in range(len(codes)):  # noqa: SIM110
        if values[i] != values[np.uint64(chosen[codes[i]])]:
            return False
    return True
