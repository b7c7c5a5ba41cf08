"""The observed information of a calibration, and standard errors from it.

It is the complete-data information less the posterior covariance of the complete-data scores
(Louis 1982, eq. 3.2). A score is a smooth function of ability, so a few terms of its expansion in
the posterior's orthonormal polynomials give that covariance as a sum of outer products.
"""

from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.marginal import Point
from itemgaps.models.irt.posterior import weigh_nodes
from itemgaps.models.jit import kernel
from itemgaps.models.linalg import add_gram, cholesky, invert_cholesky

MOST_PARAMETERS = 10_000
_SHORT_TEST = 20
_BATCH = 128


def check_size(n_parameters: int) -> None:
    if n_parameters > MOST_PARAMETERS:
        raise InputError(
            f"The model has {n_parameters:,} parameters, and standard errors are limited to "
            f"{MOST_PARAMETERS:,}. Use --no-se."
        )


def covariance(point: Point, data: Dataset) -> np.ndarray:
    """The covariance of the free parameters. Unequal sampling weights get the sandwich form."""
    problem = point.problem
    weights = problem.weights
    degrees = 4 if len(data.score) >= _SHORT_TEST * data.n_persons else 8
    information = _score_products(point, data, weights, 1, degrees)
    information *= -1
    _add_complete_information(point, information)
    if not cholesky(information):
        raise EstimationError(
            "The data do not determine all parameters: the likelihood is flat at its maximum. Use "
            "a simpler model or priors (--priors), or leave out items that few persons answered."
        )
    invert_cholesky(information)
    if np.ptp(weights) == 0:
        return information
    middle = _score_products(point, data, weights**2, 0, 1)
    prior = problem.priors.at(point.curves.values, problem.free_items)[2][problem.free_items]
    middle[np.diag_indices(len(prior))] += prior
    return information @ middle @ information


def positions(free: np.ndarray) -> np.ndarray:
    """Each parameter's place among the free ones, or -1."""
    return np.where(free, np.cumsum(free) - 1, -1)


def _add_complete_information(point: Point, total: np.ndarray) -> None:
    problem, weights = point.problem, point.problem.weights
    places = positions(problem.free)
    item_places = problem.split(places)[0]
    for k in range(item_places.shape[1]):
        column = (_moved_gradient(point, k, -1e-5) - _moved_gradient(point, k, 1e-5)) / 2e-5
        items, others = np.nonzero(problem.free_items & problem.free_items[:, [k]])
        total[item_places[items, k], item_places[items, others]] += column[items, others]
    residuals = (point.means - point.prior_means) / point.sd**2
    mixed = 2 * problem.predictors.cross(weights * residuals)[:, None]
    spread = 2 * weights @ (residuals**2 * point.sd**2 + point.variances / point.sd**2)
    block = np.block([[problem.predictors.gram(weights) / point.sd**2, mixed], [mixed.T, spread]])
    own = places[item_places.size :]
    total[np.ix_(own[own >= 0], own[own >= 0])] += block[np.ix_(own >= 0, own >= 0)]


def _moved_gradient(point: Point, column: int, step: float) -> np.ndarray:
    """The items' gradient at fixed counts, after one parameter of every item has moved."""
    values = point.curves.values.copy()
    values[:, column] += step
    derivatives = replace(point.curves, values=values).at(point.grid.nodes)[2]
    return point.problem.item_gradient(values, derivatives, point.counts)


def _score_products(
    point: Point, data: Dataset, weights: np.ndarray, lowest: int, degrees: int
) -> np.ndarray:
    """The weighted sum of outer products of the scores' terms, from degree `lowest` on. Degree 0
    is a person's gradient, and the higher ones add up to the posterior covariance."""
    problem, grid = point.problem, point.grid
    _, logs, derivatives = point.curves.at(grid.nodes)
    places = positions(problem.free)
    item_places = problem.split(places)[0]
    bounds = np.searchsorted(data.person, np.arange(data.n_persons + 1, dtype=np.int32))
    total = np.zeros((problem.free.sum(),) * 2)
    _add_products(
        (problem.patterns.spread(logs), problem.patterns.starts, problem.patterns.given),
        (grid.nodes, grid.log_weights, point.prior_means, point.sd),
        (bounds, data.item, data.score, derivatives, item_places),
        (problem.predictors.matrix, problem.predictors.row, places[item_places.size :]),
        _by_booklet(data.item, bounds),
        weights,
        lowest,
        degrees,
        total,
    )
    return total


def _by_booklet(item: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The persons with responses, sorted so that neighbours tend to have had the same items."""
    persons = np.flatnonzero(np.diff(bounds))
    keys = [rule.reduceat(item, bounds[persons]) for rule in (np.add, np.maximum, np.minimum)]
    return np.r_[persons[np.lexsort(keys)], np.flatnonzero(np.diff(bounds) == 0)]


@kernel
def _add_products(
    patterns: tuple,
    prior: tuple,
    responses: tuple,
    population: tuple,
    order: np.ndarray,
    weights: np.ndarray,
    lowest: int,
    degrees: int,
    total: np.ndarray,
) -> None:
    """Persons with much the same items form a batch, whose products are one matrix product."""
    table, starts, given = patterns
    nodes, log_weights, prior_means, sd = prior
    bounds, item, _, _, item_places = responses
    matrix, row, population_places = population
    mass = np.empty(len(nodes))
    basis = np.zeros((lowest + degrees + 3, len(nodes)))
    slot = np.zeros(len(item_places), dtype=np.int64)
    places = np.zeros(len(population_places) + item_places.size, dtype=np.int64)
    for k in range(len(population_places)):
        places[k] = population_places[k]
    first = 0
    while first < len(order):
        count, width = _next_batch(
            order[first:], bounds, item, item_places, len(population_places), slot, places
        )
        terms = np.zeros((count * degrees, width))
        for member in range(count):
            i = order[first + member]
            own = terms[member * degrees : (member + 1) * degrees]
            mean = prior_means[i]
            weigh_nodes(table, given[starts[i] : starts[i + 1]], nodes, log_weights, mean, sd, mass)
            _polynomials(mass, nodes, np.sqrt(weights[i]), basis[: lowest + degrees])
            _expand_population(basis[lowest:], nodes, mean, sd, matrix[row[i]], own)
            _expand_items(basis[lowest:], responses, i, slot, own)
        products = np.zeros((width, width))
        add_gram(products, terms, 1.0)
        for a in range(width):
            for b in range(width):
                if places[a] >= 0 and places[b] >= 0:
                    total[places[a], places[b]] += products[max(a, b), min(a, b)]
        first += count


@kernel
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
        if count and n_items + new > 2 * len(own):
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


@kernel
def _polynomials(mass: np.ndarray, nodes: np.ndarray, factor: float, basis: np.ndarray) -> None:
    """Row k becomes `factor` times the posterior times its orthonormal polynomial of degree k,
    by the three-term recurrence (Gautschi 2004, theorem 1.27)."""
    for q in range(len(nodes)):
        basis[0, q] = 1.0
    total = norm = 0.0
    for q in range(len(nodes)):
        total += mass[q]
    for k in range(len(basis) - 1):
        centre = square = 0.0
        for q in range(len(nodes)):
            centre += mass[q] * nodes[q] * basis[k, q] ** 2
        now, before, after = basis[k], basis[max(k - 1, 0)], basis[k + 1]
        for q in range(len(nodes)):
            after[q] = (nodes[q] - centre / total) * now[q] - norm * before[q]
            square += mass[q] * after[q] ** 2
        norm = np.sqrt(square / total) + 1e-12
        for q in range(len(nodes)):
            after[q] /= norm
    for k in range(len(basis)):
        for q in range(len(nodes)):
            basis[k, q] *= mass[q] * (factor / total)


@kernel
def _expand_population(
    basis: np.ndarray,
    nodes: np.ndarray,
    mean: float,
    sd: float,
    predictors: np.ndarray,
    terms: np.ndarray,
) -> None:
    """The terms of the coefficients' scores x z / sd, and of the log SD's score z^2 - 1."""
    for k in range(min(len(terms), 2)):
        linear = square = 0.0
        for q in range(len(nodes)):
            z = (nodes[q] - mean) / sd
            linear += basis[k, q] * z
            square += basis[k, q] * (z * z - 1)
        for column in range(len(predictors)):
            terms[k, column] = predictors[column] * linear / sd
        terms[k, len(predictors)] = square


@kernel
def _expand_items(
    basis: np.ndarray, responses: tuple, person: int, slot: np.ndarray, terms: np.ndarray
) -> None:
    """The terms of the item parameters' scores, four degrees at a time."""
    bounds, item, score, derivatives, item_places = responses
    for k in range(0, len(terms), 4):
        for r in range(bounds[person], bounds[person + 1]):
            j, y = item[r], score[r]
            column = slot[j]
            for parameter in range(item_places.shape[1]):
                if y < 0 or item_places[j, parameter] < 0:
                    continue
                a = b = c = d = 0.0
                for q in range(basis.shape[1]):
                    value = derivatives[j, parameter, y, q]
                    a += value * basis[k, q]
                    b += value * basis[k + 1, q]
                    c += value * basis[k + 2, q]
                    d += value * basis[k + 3, q]
                terms[k, column] += a
                if len(terms) > 1:
                    terms[k + 1, column] += b
                    terms[k + 2, column] += c
                    terms[k + 3, column] += d
                column += 1
