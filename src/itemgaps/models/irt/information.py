"""The covariance of a calibration's free parameters, from the observed information.

That is the complete-data information less the posterior covariance of the complete-data scores
(Louis 1982, eq. 3.2). Of several scales, each has that within its own posteriors, and `coupling`
adds the rest.
"""

from typing import Any

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.coupling import add_bending, add_coupling
from itemgaps.models.irt.diagnosis import check_related, simpler_model
from itemgaps.models.irt.expansion import MOST_DEGREES, add_products
from itemgaps.models.irt.integral import Method, Posteriors
from itemgaps.models.irt.marginal import Point, item_gradient
from itemgaps.models.irt.normals import AT_BOUND
from itemgaps.models.irt.parameters import FIXED, add_blocks
from itemgaps.models.kernels.linalg import cholesky, invert_cholesky
from itemgaps.wording import option

MOST_PARAMETERS = 10_000
_SHORT_TEST = 20
_MOST_MEASURED = 50
_STEP, _LONG_STEP = 1e-7, 1e-3


def covariance(point: Point) -> np.ndarray:
    """The covariance of `point.vector`. Unequal sampling weights get the sandwich form."""
    problem = point.problem
    if len(point.vector) > MOST_PARAMETERS:
        raise InputError(
            f"The model has {len(point.vector):,} parameters, and standard errors are limited to "
            f"{MOST_PARAMETERS:,}. Use {option('se', False)}."
        )
    information, middle = _information(point)
    information = _inverse(point, information)
    if middle is None:
        return information
    middle += np.tril(middle, -1).T - np.triu(middle, 1)
    prior = problem.prior_at(point.curves.values)[2]
    add_blocks(middle, problem.parameters.places.items[..., None], prior[..., None, None])
    return information @ middle @ information


def _inverse(point: Point, information: np.ndarray) -> np.ndarray:
    """Correlations at their bound can leave the likelihood flat. They are then taken as known."""
    at_bound = np.linalg.eigvalsh(point.normals.correlations)[:, 0] < AT_BOUND
    held = np.setdiff1d(point.problem.parameters.places.angles[at_bound], FIXED)
    if len(held) and cholesky(information.copy()):
        held = held[:0]
    information[held] = information[:, held] = 0.0
    information[held, held] = 1.0
    if not cholesky(information):
        check_related(point.problem)
        raise EstimationError(
            "The data do not determine all parameters: the likelihood is flat at its maximum. "
            f"Leave out items that few persons answered, or use {simpler_model(point.problem)}."
        )
    invert_cholesky(information)
    information[held, held] = 0.0
    return information


def _information(point: Point) -> tuple[np.ndarray, np.ndarray | None]:
    """The lower triangles of the information and, with weights, of the middle of the sandwich."""
    problem, approximate = point.problem, point
    information = np.zeros((len(point.vector), len(point.vector)))
    middle = np.zeros_like(information) if np.ptp(problem.weights) else None
    if len(problem.scales) == 1:
        _add_population_information(point, information)
    else:
        add_bending(point, information)
        approximate = problem.evaluate(point.vector, point.grids, Method.PROPAGATED)
    _add_persons(approximate, information, middle)
    _add_item_information(approximate, information)
    if approximate is not point and not cholesky(information.copy()):
        _measure_flattest(point, information)
    return information, middle


def _measure_flattest(point: Point, information: np.ndarray) -> None:
    """Where the likelihood is nearly flat, an approximate curvature can have the wrong sign. Along
    those directions, take it from differences of the gradient."""
    roots, vectors = np.linalg.eigh(information)
    flattest = roots < 10 * abs(roots[0])
    flattest[_MOST_MEASURED:] = False
    vectors = vectors[:, flattest]
    steps = _LONG_STEP * np.stack([-vectors.T, vectors.T])
    behind, ahead = (
        np.column_stack(
            [point.problem.evaluate(point.vector + s, point.grids).gradient for s in way]
        )
        for way in steps
    )
    missing = (behind - ahead) / (2 * _LONG_STEP) - vectors * roots[flattest]
    half = (missing - vectors @ (vectors.T @ missing) / 2) @ vectors.T
    information += half + half.T


def _add_persons(point: Point, information: np.ndarray, middle: np.ndarray | None) -> None:
    """Subtract the information that is missing because ability is, and add the products of the
    persons' weighted scores to `middle`. Only the lower triangles are complete."""
    problem, products = point.problem, [_Products(point, k) for k in range(len(point.grids))]
    order = _by_booklet(problem.data)
    members = [order[problem.groups.codes[order] == g] for g in range(len(problem.members))]
    for batch in point.integrand.batches(members):
        for own in products:
            own.subtract_covariances(batch, information)
        if len(products) > 1:
            add_coupling(point, batch, [own.derivatives for own in products], information, middle)
        elif middle is not None:
            products[0].add_means(batch, middle)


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
    curves, gradient = point.curves.with_values(values), point.problem.prior_at(values)[1]
    for k, scale in enumerate(point.problem.scales):
        derivatives = curves.at(point.grids[k].nodes, scale.rows)[2]
        gradient[scale.items] += item_gradient(derivatives, point.integral.counts[k])
    return gradient


def _add_population_information(point: Point, total: np.ndarray) -> None:
    """The complete-data information of each group's normal regression, for one scale."""
    problem, abilities = point.problem, point.abilities(0)
    residuals = abilities.means - abilities.prior_means
    for group, sd in enumerate(abilities.sd):
        precisions = problem.weights * (problem.groups.codes == group) / sd**2
        mixed = 2 * problem.predictors.cross(precisions * residuals)[:, None]
        spread = 2 * precisions @ (residuals**2 + abilities.variances)
        block = np.block([[problem.predictors.gram(precisions), mixed], [mixed.T, spread]])
        add_blocks(total, problem.parameters.places.of_population(group), block)


def _degrees(point: Point, k: int) -> np.ndarray:
    """The terms that each person needs for standard errors within about 0.3%: more where the
    curves bend within the posterior, in a short test, where most information is missing, and for
    the variances of several groups or scales."""
    curves, scale = point.curves, point.problem.scales[k]
    steepness = curves.steepness[scale.items][curves.top_scores[scale.items] > 0]
    bend = np.sqrt(point.integral.variances[k] * np.mean(steepness**2))
    least = 5.0 if len(scale.data.score) < _SHORT_TEST * scale.data.n_persons else 1.6
    least += point.normals.sds.size > 1
    degrees = least + (5 if curves.guessed[scale.items].any() else 3) * bend
    return np.clip(degrees, 2, MOST_DEGREES).astype(np.int64)


class _Products:
    """Weighted products of the complete-data scores of one scale's items. Those of the population
    are among them where there is no other scale."""

    def __init__(self, point: Point, k: int) -> None:
        problem, scale, nodes = point.problem, point.problem.scales[k], point.grids[k].nodes
        places = problem.parameters.places.items[scale.items]
        most_scores = np.diff(scale.bounds).max() * places.shape[1]
        self.point, self.k, self.degrees = point, k, _degrees(point, k)
        self.derivatives = point.curves.at(nodes, scale.rows)[2]
        self.curves = (self.derivatives.reshape(-1, len(nodes)), point.curves.n_scores)
        self.responses = (scale.bounds, scale.data.item, scale.data.score, places, most_scores)
        self.alone = len(problem.scales) == 1
        self.matrix = np.ascontiguousarray(
            problem.predictors.matrix[:, : None if self.alone else 0]
        )
        self.squared_weights, self.ones = problem.weights**2, np.ones_like(self.degrees)

    def subtract_covariances(self, batch: Posteriors, total: np.ndarray) -> None:
        self._add(batch, self.point.problem.weights, 1, self.degrees, -1.0, total)

    def add_means(self, batch: Posteriors, total: np.ndarray) -> None:
        self._add(batch, self.squared_weights, 0, self.ones, 1.0, total)

    def _add(self, batch: Posteriors, *terms: Any) -> None:
        problem, abilities = self.point.problem, self.point.abilities(self.k)
        places = problem.parameters.places.of_population(batch.group)
        population = (
            self.matrix,
            problem.predictors.row,
            places if self.alone else np.array([FIXED]),
        )
        prior = (self.point.grids[self.k].nodes, abilities.prior_means, abilities.sd[batch.group])
        mass = batch.masses[self.k]
        add_products(mass, prior, self.responses, self.curves, population, batch.persons, *terms)


def _by_booklet(data: Dataset) -> np.ndarray:
    """The persons with responses, sorted so that neighbours tend to have had the same items."""
    item, bounds = data.item, data.starts
    persons = np.flatnonzero(np.diff(bounds))
    keys = [rule.reduceat(item, bounds[persons]) for rule in (np.add, np.maximum, np.minimum)]
    return np.r_[persons[np.lexsort(keys)], np.flatnonzero(np.diff(bounds) == 0)]
