"""The covariance of a calibration's free parameters, from the observed information.

That is the complete-data information less the posterior covariance of the complete-data scores
(Louis 1982, eq. 3.2).
"""

from dataclasses import replace

import numpy as np

from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.diagnosis import simpler_model
from itemgaps.models.irt.expansion import MOST_DEGREES, add_products
from itemgaps.models.irt.marginal import Point, item_gradient
from itemgaps.models.irt.parameters import add_blocks
from itemgaps.models.kernels.linalg import cholesky, invert_cholesky
from itemgaps.wording import option

MOST_PARAMETERS = 10_000
_SHORT_TEST = 20
_STEP = 1e-7


def covariance(point: Point) -> np.ndarray:
    """The covariance of `point.vector`. Unequal sampling weights get the sandwich form."""
    problem, weights = point.problem, point.problem.weights
    if len(point.vector) > MOST_PARAMETERS:
        raise InputError(
            f"The model has {len(point.vector):,} parameters, and standard errors are limited to "
            f"{MOST_PARAMETERS:,}. Use {option('se', False)}."
        )
    information = _score_products(point, weights, 1, _degrees(point))
    information *= -1
    _add_item_information(point, information)
    _add_population_information(point, information)
    if not cholesky(information):
        raise EstimationError(
            "The data do not determine all parameters: the likelihood is flat at its maximum. "
            f"Leave out items that few persons answered, or use {simpler_model(problem)}."
        )
    invert_cholesky(information)
    if np.ptp(weights) == 0:
        return information
    middle = _score_products(point, weights**2, 0, np.ones(len(weights), dtype=np.int64))
    middle += np.tril(middle, -1).T
    prior = problem.prior_at(point.curves.values)[2]
    add_blocks(middle, problem.parameters.places.items[..., None], prior[..., None, None])
    return information @ middle @ information


def _add_item_information(point: Point, total: np.ndarray) -> None:
    """The items' complete-data information, by differences of their gradient."""
    places = point.problem.parameters.places.items
    here = _moved_gradient(point, 0, 0.0)
    columns = [(here - _moved_gradient(point, k, _STEP)) / _STEP for k in range(places.shape[1])]
    add_blocks(total, places, np.stack(columns, axis=1))


def _moved_gradient(point: Point, column: int, step: float) -> np.ndarray:
    """The items' gradient at fixed counts, after one parameter of every item has moved."""
    values = point.curves.values.copy()
    values[:, column] += step
    derivatives = replace(point.curves, values=values).at(point.grid.nodes)[2]
    return item_gradient(derivatives, point.counts) + point.problem.prior_at(values)[1]


def _add_population_information(point: Point, total: np.ndarray) -> None:
    """The complete-data information of each group's normal regression."""
    problem, residuals = point.problem, point.means - point.prior_means
    for group, sd in enumerate(point.sd):
        precisions = problem.weights * (problem.groups.codes == group) / sd**2
        mixed = 2 * problem.predictors.cross(precisions * residuals)[:, None]
        spread = 2 * precisions @ (residuals**2 + point.variances)
        block = np.block([[problem.predictors.gram(precisions), mixed], [mixed.T, spread]])
        add_blocks(total, problem.parameters.places.of_population(group), block)


def _degrees(point: Point) -> np.ndarray:
    """The terms that each person needs for standard errors within about 0.3%: more where the
    curves bend within the posterior, in a short test, where most information is missing, and for
    the variances of several groups."""
    curves, data = point.curves, point.problem.data
    bend = np.sqrt(point.variances * np.mean(curves.steepness[curves.top_scores > 0] ** 2))
    least = 5.0 if len(data.score) < _SHORT_TEST * data.n_persons else 1.6
    least += len(point.sd) > 1
    degrees = least + (5 if curves.guessed.any() else 3) * bend
    return np.clip(degrees, 2, MOST_DEGREES).astype(np.int64)


def _score_products(
    point: Point, weights: np.ndarray, lowest: int, degrees: np.ndarray
) -> np.ndarray:
    """The lower triangle of the weighted products of all terms from degree `lowest` on."""
    problem, data, grid = point.problem, point.problem.data, point.grid
    places = problem.parameters.places
    _, logs, derivatives = point.curves.at(grid.nodes)
    bounds = np.searchsorted(data.person, np.arange(data.n_persons + 1, dtype=np.int32))
    most_scores = np.diff(bounds).max() * places.items.shape[1]
    patterns = (problem.patterns.spread(logs), problem.patterns.starts, problem.patterns.given)
    responses = (bounds, data.item, data.score, places.items, most_scores)
    curves = (derivatives.reshape(-1, len(grid.nodes)), point.curves.n_scores)
    matrix = np.ascontiguousarray(problem.predictors.matrix)
    order = _by_booklet(data.item, bounds)
    total = np.zeros((len(point.vector), len(point.vector)))
    for group, sd in enumerate(point.sd):
        prior = (grid.nodes, grid.log_weights, point.prior_means, sd)
        population = (matrix, problem.predictors.row, places.of_population(group))
        persons = order[problem.groups.codes[order] == group]
        add_products(
            patterns, prior, responses, curves, population, persons, weights, lowest, degrees, total
        )
    return total


def _by_booklet(item: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The persons with responses, sorted so that neighbours tend to have had the same items."""
    persons = np.flatnonzero(np.diff(bounds))
    keys = [rule.reduceat(item, bounds[persons]) for rule in (np.add, np.maximum, np.minimum)]
    return np.r_[persons[np.lexsort(keys)], np.flatnonzero(np.diff(bounds) == 0)]
