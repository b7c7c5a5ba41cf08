"""Sums of products of the complete-data scores, for the observed information.

A score is a smooth function of ability, so a few terms of its expansion in the posterior's
orthonormal polynomials describe it. The term of degree 0 is its posterior mean, and the outer
products of the others add up to its posterior covariance.
"""

import numpy as np

from itemgaps.models.kernels.jit import inline, kernel, subroutine
from itemgaps.models.kernels.linalg import add_gram
from itemgaps.models.kernels.simd import full, load, store

MOST_DEGREES = 12
_BATCH = 128
_NEGLIGIBLE_MASS = 3e-7


@kernel
def add_products(
    mass: np.ndarray,
    prior: tuple,
    responses: tuple,
    curves: tuple,
    population: tuple,
    order: np.ndarray,
    weights: np.ndarray,
    lowest: int,
    degrees: np.ndarray,
    sign: float,
    total: np.ndarray,
) -> None:
    """Add `sign` times the products of `degrees[i]` terms of person i, from degree `lowest` on.

    `mass` has the posteriors of the persons in `order`. Persons with much the same items form a
    batch, whose products are one matrix product.
    """
    nodes, prior_means, sd = prior
    bounds, item, score, item_places, most_scores = responses
    flat, n_scores = curves
    matrix, row, population_places = population
    basis = np.zeros((len(nodes), MOST_DEGREES))
    work = np.zeros((2, len(nodes)))
    listed = np.zeros((most_scores + 3, 2), dtype=np.uint64)
    fours = np.zeros((most_scores + 3, 4))
    slot = np.zeros(len(item_places), dtype=np.int64)
    places = np.zeros(len(population_places) + item_places.size, dtype=np.int64)
    for k in range(len(population_places)):
        places[k] = population_places[k]
    while len(order):
        count, width = _next_batch(
            order, bounds, item, item_places, len(population_places), slot, places
        )
        persons, order = order[:count], order[count:]
        n_terms = 0
        for i in persons:
            n_terms += degrees[i]
        terms, filled = np.zeros((n_terms, width)), 0
        for k, i in enumerate(persons):
            own = terms[filled : filled + degrees[i]]
            filled += degrees[i]
            start, stop = _polynomials(
                mass[k], nodes, np.sqrt(weights[i]), lowest, degrees[i], basis, work
            )
            _expand_population(basis, nodes, start, stop, prior_means[i], sd, matrix[row[i]], own)
            answers = slice(bounds[i], bounds[i + 1])
            n = _list_scores(item[answers], score[answers], n_scores, item_places, slot, listed)
            _expand_items(basis, start, stop, flat, listed, n, own, fours)
        _scatter(terms, places, sign, total)
        mass = mass[count:]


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


@subroutine
def _next_batch(
    persons: np.ndarray,
    bounds: np.ndarray,
    item: np.ndarray,
    item_places: np.ndarray,
    width: int,
    slot: np.ndarray,
    places: np.ndarray,
) -> tuple[int, int]:
    """Take persons while they bring few new items. An item's free parameters get the columns from
    `slot[item]` on, and `places` maps them back. Returns the numbers of persons and columns."""
    slot[:] = 0
    n_items = count = 0
    for i in persons[:_BATCH]:
        own = item[bounds[i] : bounds[i + 1]]
        new = 0
        for j in own:
            new += slot[j] == 0
        if count and (2 * new > len(own) or n_items + new > 2 * len(own)):
            break
        for j in own:
            if slot[j] == 0:
                slot[j] = width
                for place in item_places[j]:
                    if place >= 0:
                        places[width] = place
                        width += 1
        n_items += new
        count += 1
    return count, width


@inline
def _polynomials(
    mass: np.ndarray,
    nodes: np.ndarray,
    factor: float,
    lowest: int,
    count: int,
    basis: np.ndarray,
    work: np.ndarray,
) -> tuple[np.uint64, np.uint64]:
    """Column k of `basis` becomes `factor` times the posterior times its orthonormal polynomial of
    degree `lowest` + k (the three-term recurrence). Returns the range of nodes with any mass."""
    start, stop = np.uint64(0), np.uint64(len(nodes))
    negligible = 0.0
    for q in range(start, stop):
        negligible += _NEGLIGIBLE_MASS * mass[q]
    while mass[start] < negligible:
        start += np.uint64(1)
    while mass[stop - np.uint64(1)] < negligible:
        stop -= np.uint64(1)
    whole = moment = norm = 0.0
    for q in range(start, stop):
        work[0, q], work[1, q] = 0.0, 1.0
        whole += mass[q]
        moment += mass[q] * nodes[q]
    scale, centre = 1.0, moment / whole
    for degree in range(lowest + count):
        column = np.uint64(max(degree - lowest, 0))
        square = moment = 0.0
        for q in range(start, stop):
            now = work[1, q] * scale
            after = (nodes[q] - centre) * now - norm * work[0, q]
            work[0, q], work[1, q] = now, after
            basis[q, column] = now * mass[q] * (factor / whole)
            square += mass[q] * after * after
            moment += mass[q] * after * after * nodes[q]
        norm = np.sqrt(square / whole)
        # A posterior on n nodes has no polynomial of degree n.
        scale, centre = (1 / norm, moment / square) if norm > 1e-7 else (0.0, 0.0)
    return start, stop


@inline
def _expand_population(
    basis: np.ndarray,
    nodes: np.ndarray,
    start: np.uint64,
    stop: np.uint64,
    mean: float,
    sd: float,
    predictors: np.ndarray,
    terms: np.ndarray,
) -> None:
    """The terms of the coefficients' scores x z / sd, and of the log SD's score z^2 - 1."""
    for k in range(min(len(terms), 2)):
        linear = square = 0.0
        for q in range(start, stop):
            z = (nodes[q] - mean) / sd
            linear += basis[q, k] * z
            square += basis[q, k] * (z * z - 1)
        for column in range(len(predictors)):
            terms[k, column] = predictors[column] * linear / sd
        terms[k, len(predictors)] = square


@inline
def _list_scores(
    item: np.ndarray,
    score: np.ndarray,
    n_scores: int,
    item_places: np.ndarray,
    slot: np.ndarray,
    listed: np.ndarray,
) -> int:
    """List a person's scores of free parameters: the row (item, parameter, score) of the
    derivatives, and the column of the terms. Returns how many there are."""
    count, n_parameters = 0, item_places.shape[1]
    for r in range(len(item)):
        j = np.uint64(item[r])
        column = slot[j]
        for parameter in range(n_parameters):
            if score[r] >= 0 and item_places[j, parameter] >= 0:
                row = (item[r] * n_parameters + parameter) * n_scores + score[r]
                listed[np.uint64(count), 0] = row
                listed[np.uint64(count), 1] = column
                count, column = count + 1, column + 1
    return count


@inline
def _expand_items(
    basis: np.ndarray,
    start: np.uint64,
    stop: np.uint64,
    derivatives: np.ndarray,
    listed: np.ndarray,
    count: int,
    terms: np.ndarray,
    work: np.ndarray,
) -> None:
    """The terms of the listed scores. Four degrees of four scores at a time keep the CPU busy."""
    for lowest in range(0, len(terms), 4):
        for e in range(0, count, 4):
            rows = listed[e, 0], listed[e + 1, 0], listed[e + 2, 0], listed[e + 3, 0]
            a = b = c = d = full(0.0, 4)
            for q in range(start, stop):
                four = load(basis, np.int64(q) * MOST_DEGREES + lowest, 4)
                a += derivatives[rows[0], q] * four
                b += derivatives[rows[1], q] * four
                c += derivatives[rows[2], q] * four
                d += derivatives[rows[3], q] * four
            store(work, 4 * e, a)
            store(work, 4 * e + 4, b)
            store(work, 4 * e + 8, c)
            store(work, 4 * e + 12, d)
        for k in range(min(4, len(terms) - lowest)):
            for e in range(count):
                terms[np.uint64(lowest + k), listed[e, 1]] += work[e, k]


@subroutine
def _scatter(terms: np.ndarray, places: np.ndarray, sign: float, total: np.ndarray) -> None:
    """Add the products of the columns of `terms` to the lower triangle of `total`, in the rows and
    columns `places`. A place of -1 is skipped, and tied parameters share one."""
    width = terms.shape[1]
    products = np.zeros((width, width))
    add_gram(products, terms, sign)
    for a in range(width):
        for b in range(a + 1):
            row, column = max(places[a], places[b]), min(places[a], places[b])
            if column >= 0:
                times = 2.0 if row == column and a != b else 1.0
                total[np.uint64(row), np.uint64(column)] += times * products[a, b]
