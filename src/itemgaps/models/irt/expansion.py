"""Sums of products of the complete-data scores, for the observed information.

A score is a smooth function of ability, so a few terms of its expansion in the posterior's
orthonormal polynomials describe it. The term of degree 0 is its posterior mean, and the outer
products of the others add up to its posterior covariance.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from itemgaps.models.irt.likelihood import window
from itemgaps.models.irt.outer_products import ROWS, add_rows, room, scatter, stride_of
from itemgaps.models.irt.parameters import FIXED
from itemgaps.models.kernels.jit import inline, kernel
from itemgaps.models.kernels.simd import aligned_zeros, four_times, full, load, store, total

MOST_DEGREES = 12
_NEGLIGIBLE_MASS = 3e-7


class Scores(NamedTuple):
    """The scores of each item's `counts` free parameters, which have `places` (item, parameter).

    `table` (item, score, pair, node, 2) holds them in pairs, and is filled up with zeros.
    """

    table: np.ndarray
    counts: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, derivatives: np.ndarray, places: np.ndarray) -> Scores:
        """From the derivatives (item, parameter, score, node) and places of all parameters."""
        free = places != FIXED
        counts, first = free.sum(axis=1), np.argsort(~free, axis=1, kind="stable")
        items, parameters = np.nonzero(free)
        pairs, halves = np.divmod(np.cumsum(free, axis=1)[free] - 1, 2)
        n_items, _, n_scores, n_nodes = derivatives.shape
        table = np.zeros((n_items, n_scores, (counts.max() + 1) // 2, n_nodes, 2))
        table[items, :, pairs, :, halves] = derivatives[items, parameters]
        return cls(table, counts, np.take_along_axis(places, first, axis=1))


class Workspace(NamedTuple):
    """What `add_products` computes in. The `slots` (item) and `places` (column) tell where the
    parameters of a batch are among its columns, and the reverse."""

    basis: np.ndarray
    polynomials: np.ndarray
    listed: np.ndarray
    projected: np.ndarray
    slots: np.ndarray
    places: np.ndarray
    terms: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, scores: Scores, most_responses: int, n_population: int) -> Workspace:
        n_items, _, n_pairs, n_nodes, _ = scores.table.shape
        width = n_population + min(scores.counts.sum(), 2 * most_responses * scores.counts.max())
        most_listed = most_responses * n_pairs + 8
        return cls(
            aligned_zeros((MOST_DEGREES // 4 * n_nodes, 8)),
            aligned_zeros((3, n_nodes)),
            np.zeros((most_listed, 2), dtype=np.uint64),
            aligned_zeros((most_listed, 8)),
            np.zeros(n_items, dtype=np.int64),
            np.zeros(width, dtype=np.uint64),
            *room(width, MOST_DEGREES),
        )


@kernel
def add_products(
    persons: np.ndarray,
    mass: np.ndarray,
    prior: tuple,
    responses: tuple,
    scores: Scores,
    population: tuple,
    chosen: tuple,
    work: Workspace,
    half: np.ndarray,
) -> None:
    """Add the products of the `chosen` terms to `half` plus its transpose: with each person's
    weight, from the lowest degree on, and with each person's number of degrees.

    `mass` has the posteriors of the `persons`. Neighbours with much the same items form a batch,
    whose terms are the rows of one matrix. Its first columns are the population's.
    """
    nodes, prior_means, sd = prior
    bounds, item, score = responses
    predictors, row, population_places = population
    weights, lowest, degrees = chosen
    terms, end = work.terms, 0
    for column in range(len(population_places)):
        work.places[column] = max(population_places[column], 0)
    while end < len(persons):
        first = end
        end, width = _next_batch(persons, first, bounds, item, scores, len(population_places), work)
        stride, n_rows = stride_of(width), 0
        for k in range(first, end):
            i = persons[k]
            start, stop = window(mass, k, _NEGLIGIBLE_MASS)
            _polynomials(mass, k, start, stop, nodes, np.sqrt(weights[i]), lowest, degrees[i], work)
            _expand_population(start, stop, nodes, prior_means[i], sd, work)
            for degree in range(min(degrees[i], 2)):
                for column, place in enumerate(population_places):
                    term = work.projected[1, 2 * degree]
                    if column < predictors.shape[1]:
                        term = work.projected[0, 2 * degree] * predictors[row[i], column]
                    terms[(n_rows + degree) * stride + column] = term if place >= 0 else 0.0
            count = _list_scores(item, score, bounds[i], bounds[i + 1], scores, work)
            for degree in range(0, degrees[i], 4):
                _expand_items(start, stop, degree // 4 * len(nodes), scores.table, count, work)
                _enter(count, n_rows + degree, min(degrees[i] - degree, 4), stride, work)
            n_rows += degrees[i]
            if n_rows >= ROWS or k == end - 1:
                add_rows(terms, n_rows, width, work.products)
                n_rows = 0
        scatter(work.products, width, work.places, half)


@kernel
def project_scores(
    bases: np.ndarray,
    derivatives: np.ndarray,
    persons: np.ndarray,
    bounds: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    columns: np.ndarray,
    terms: np.ndarray,
) -> None:
    """Fill `terms` (person, 3, column) with the sums over the nodes of each person's three `bases`
    times their scores of the parameters that have one of the `columns` (item, parameter)."""
    for k, i in enumerate(persons):
        for r in range(bounds[i], bounds[i + 1]):
            for parameter, column in enumerate(columns[item[r]]):
                if score[r] < 0 or column < 0:
                    continue
                own = derivatives[item[r], parameter, score[r]]
                mean = linear = square = 0.0
                for q in range(len(own)):
                    mean += bases[k, 0, q] * own[q]
                    linear += bases[k, 1, q] * own[q]
                    square += bases[k, 2, q] * own[q]
                terms[k, 0, column] += mean
                terms[k, 1, column] += linear
                terms[k, 2, column] += square


@inline
def _next_batch(
    persons: np.ndarray,
    first: int,
    bounds: np.ndarray,
    item: np.ndarray,
    scores: Scores,
    width: int,
    work: Workspace,
) -> tuple[int, int]:
    """Take persons from the `first` on while they bring few new items, and give those columns.
    Returns where the persons end, and the number of columns."""
    slots, n_items = work.slots, 0
    for j in range(len(slots)):
        slots[j] = 0
    for k in range(first, len(persons)):
        start, stop = bounds[persons[k]], bounds[persons[k] + 1]
        new = 0
        for r in range(np.uint64(start), np.uint64(stop)):
            new += slots[np.uint64(item[r])] == 0
        if k > first and (2 * new > stop - start or n_items + new > 2 * (stop - start)):
            return k, width
        for r in range(start, stop if new else start):
            if slots[item[r]] == 0:
                slots[item[r]] = width
                for parameter in range(scores.counts[item[r]]):
                    work.places[width] = scores.places[item[r], parameter]
                    width += 1
        n_items += new
    return len(persons), width


@inline
def _polynomials(
    mass: np.ndarray,
    k: int,
    start: int,
    stop: int,
    nodes: np.ndarray,
    factor: float,
    lowest: int,
    count: int,
    work: Workspace,
) -> None:
    """Fill the basis with `factor` times the posterior in row k times its orthonormal polynomials,
    by their three-term recurrence. A row has four degrees at one node, each of them twice."""
    size, values = len(nodes), work.polynomials
    wholes = moments = full(0.0, 4)
    for q in range(start, stop, 4):
        store(values, q, full(0.0, 4))
        store(values, size + q, full(1.0, 4))
        wholes += load(mass, k * size + q, 4)
        moments += load(mass, k * size + q, 4) * load(nodes, q, 4)
    share = 1 / total(wholes)
    scale, centre, norm = 1.0, total(moments) * share, 0.0
    for degree in range(lowest + count):
        squares = moments = full(0.0, 4)
        for q in range(start, stop, 4):
            here, ability = load(mass, k * size + q, 4), load(nodes, q, 4)
            now = load(values, size + q, 4) * scale
            after = (ability - centre) * now - norm * load(values, q, 4)
            store(values, q, now)
            store(values, size + q, after)
            store(values, 2 * size + q, now * here * (factor * share))
            squares += here * after * after
            moments += here * after * after * ability
        norm = np.sqrt(total(squares) * share)
        # A posterior on n nodes has no polynomial of degree n.
        scale, centre = (1 / norm, total(moments) / total(squares)) if norm > 1e-7 else (0.0, 0.0)
        if degree >= lowest:
            offset = (degree - lowest) // 4 * size * 8 + (degree - lowest) % 4 * 2
            for q in range(start, stop):
                store(work.basis, offset + 8 * q, full(values[2, np.uint64(q)], 2))


@inline
def _expand_population(
    start: int, stop: int, nodes: np.ndarray, mean: float, sd: float, work: Workspace
) -> None:
    """Project the mean's score z / sd, and the log SD's score z^2 - 1."""
    linear = square = full(0.0, 4)
    for q in range(start, stop):
        z = (nodes[np.uint64(q)] - mean) * (1 / sd)
        linear += load(work.basis, 8 * q, 4) * z
        square += load(work.basis, 8 * q, 4) * (z * z - 1)
    store(work.projected, 0, linear * (1 / sd))
    store(work.projected, 8, square)


@inline
def _list_scores(
    item: np.ndarray, score: np.ndarray, start: int, stop: int, scores: Scores, work: Workspace
) -> int:
    """List the pairs of scores of some responses: where each is in the table, and its first column.
    Returns how many there are."""
    _, n_scores, n_pairs, n_nodes, _ = scores.table.shape
    count = 0
    for pair in range(n_pairs):
        for r in range(np.uint64(start), np.uint64(stop)):
            j = np.uint64(item[r])
            row = (item[r] * n_scores + max(score[r], 0)) * n_pairs + pair
            work.listed[np.uint64(count), 0] = 2 * n_nodes * row
            work.listed[np.uint64(count), 1] = work.slots[j] + 2 * pair
            count += (score[r] >= 0) & (2 * pair < scores.counts[j])
    return count


@inline
def _expand_items(
    start: int, stop: int, offset: int, table: np.ndarray, count: int, work: Workspace
) -> None:
    """Project the listed pairs on the four degrees that the basis has from row `offset` on. Six
    pairs at a time keep the CPU busy."""
    listed, out = work.listed, work.projected
    for e in range(0, count, 6):
        a = b = c = d = f = g = full(0.0, 8)
        for q in range(start, stop):
            basis = load(work.basis, 8 * (offset + q), 8)
            a += basis * _pair(table, listed, e, q)
            b += basis * _pair(table, listed, e + 1, q)
            c += basis * _pair(table, listed, e + 2, q)
            d += basis * _pair(table, listed, e + 3, q)
            f += basis * _pair(table, listed, e + 4, q)
            g += basis * _pair(table, listed, e + 5, q)
        store(out, 8 * e, a)
        store(out, 8 * e + 8, b)
        store(out, 8 * e + 16, c)
        store(out, 8 * e + 24, d)
        store(out, 8 * e + 32, f)
        store(out, 8 * e + 40, g)


@inline
def _pair(table: np.ndarray, listed: np.ndarray, e: int, q: int) -> Any:
    return four_times(load(table, np.int64(listed[np.uint64(e), 0]) + 2 * q, 2))


@inline
def _enter(count: int, row: int, n_rows: int, stride: int, work: Workspace) -> None:
    """Add the projected pairs to their columns in so many rows of the terms."""
    for e in range(count):
        column = np.int64(work.listed[np.uint64(e), 1])
        for k in range(n_rows):
            at = (row + k) * stride + column
            store(work.terms, at, load(work.terms, at, 2) + load(work.projected, 8 * e + 2 * k, 2))
