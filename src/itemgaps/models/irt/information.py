"""The observed information of a calibration, and standard errors from it.

It is the complete-data information less the posterior covariance of the complete-data scores
(Louis 1982, eq. 3.2).
"""

from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.curves import SLOPE
from itemgaps.models.irt.expansion import MOST_DEGREES, add_products
from itemgaps.models.irt.marginal import Point
from itemgaps.models.kernels.linalg import cholesky, invert_cholesky

MOST_PARAMETERS = 10_000
_SHORT_TEST = 20


def covariance(point: Point, data: Dataset) -> np.ndarray:
    """The covariance of the free parameters. Unequal sampling weights get the sandwich form."""
    problem = point.problem
    weights = problem.weights
    if (count := problem.free.sum()) > MOST_PARAMETERS:
        raise InputError(
            f"The model has {count:,} parameters, and standard errors are limited to "
            f"{MOST_PARAMETERS:,}. Use --no-se."
        )
    information = _score_products(point, data, weights, 1, _degrees(point, data))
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
    middle = _score_products(point, data, weights**2, 0, np.ones(len(weights), dtype=np.int64))
    middle += np.tril(middle, -1).T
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
    block = np.block([[problem.predictors.products / point.sd**2, mixed], [mixed.T, spread]])
    own = places[item_places.size :]
    total[np.ix_(own[own >= 0], own[own >= 0])] += block[np.ix_(own >= 0, own >= 0)]


def _moved_gradient(point: Point, column: int, step: float) -> np.ndarray:
    """The items' gradient at fixed counts, after one parameter of every item has moved."""
    values = point.curves.values.copy()
    values[:, column] += step
    derivatives = replace(point.curves, values=values).at(point.grid.nodes)[2]
    return point.problem.item_gradient(values, derivatives, point.counts)


def _degrees(point: Point, data: Dataset) -> np.ndarray:
    """The terms that each person needs for standard errors within about 0.3%: more where the
    curves bend within the posterior, and in a short test, where most information is missing."""
    curves = point.curves
    steepness = np.abs(curves.values[:, SLOPE]) * curves.top_scores
    bend = np.sqrt(point.variances * np.mean(steepness[curves.top_scores > 0] ** 2))
    least = 5.0 if len(data.score) < _SHORT_TEST * data.n_persons else 1.6
    degrees = least + (5 if curves.guessing else 3) * bend
    return np.clip(degrees, 2, MOST_DEGREES).astype(np.int64)


def _score_products(
    point: Point, data: Dataset, weights: np.ndarray, lowest: int, degrees: np.ndarray
) -> np.ndarray:
    """The lower triangle of the weighted products of all terms from degree `lowest` on."""
    problem, grid = point.problem, point.grid
    _, logs, derivatives = point.curves.at(grid.nodes)
    places = positions(problem.free)
    item_places = problem.split(places)[0]
    bounds = np.searchsorted(data.person, np.arange(data.n_persons + 1, dtype=np.int32))
    total = np.zeros((problem.free.sum(),) * 2)
    add_products(
        (problem.patterns.spread(logs), problem.patterns.starts, problem.patterns.given),
        (grid.nodes, grid.log_weights, point.prior_means, point.sd),
        (bounds, data.item, data.score, item_places, np.diff(bounds).max() * item_places.shape[1]),
        (derivatives.reshape(-1, len(grid.nodes)), point.curves.n_scores),
        (
            np.ascontiguousarray(problem.predictors.matrix),
            problem.predictors.row,
            places[item_places.size :],
        ),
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
