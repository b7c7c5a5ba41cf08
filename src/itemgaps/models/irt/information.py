"""The covariance of a calibration's free parameters, from the observed information.

That is the complete-data information less the posterior covariance of the complete-data scores
(Louis 1982, eq. 3.2). Of several scales, each has that within its own posteriors, and `coupling`
adds the rest.
"""

import numpy as np

from itemgaps.cores import Progress
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.coupling import add_bending
from itemgaps.models.irt.diagnosis import check_related, simpler_model
from itemgaps.models.irt.integral import Method
from itemgaps.models.irt.marginal import Point, item_gradient
from itemgaps.models.irt.missing_information import missing_information
from itemgaps.models.irt.normals import AT_BOUND
from itemgaps.models.irt.parameters import FIXED, add_blocks
from itemgaps.models.kernels.linalg import cholesky, invert_cholesky
from itemgaps.models.predictors import gram
from itemgaps.wording import option

MOST_PARAMETERS = 10_000
_MOST_MEASURED = 50
_STEP, _LONG_STEP = 1e-7, 1e-3


def covariance(point: Point, progress: Progress | None = None) -> np.ndarray:
    """The covariance of `point.vector`. Unequal sampling weights get the sandwich form."""
    problem = point.problem
    if len(point.vector) > MOST_PARAMETERS:
        raise InputError(
            f"The model has {len(point.vector):,} parameters, and standard errors are limited to "
            f"{MOST_PARAMETERS:,}. Use {option('se', False)}."
        )
    if not len(point.vector):
        return np.zeros((0, 0))
    information, middle = _information(point, progress)
    information = _inverse(point, information)
    if middle is None:
        return information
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


def _information(point: Point, progress: Progress | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The information and, with weights, the middle of the sandwich."""
    problem, approximate = point.problem, point
    if len(problem.scales) > 1:
        approximate = problem.evaluate(point.vector, point.grids, Method.PROPAGATED)
    missing, middle = missing_information(approximate, progress)
    information = np.negative(missing, out=missing)
    if len(problem.scales) == 1:
        _add_population_information(point, information)
    else:
        add_bending(point, information)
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
    for group, (own, sd) in enumerate(zip(problem.members, abilities.sd, strict=True)):
        x, precisions = problem.covariates_of(own), problem.weights[own] / sd**2
        residuals = abilities.means[own] - abilities.prior_means[own]
        mixed = 2 * (precisions * residuals @ x)[:, None]
        spread = 2 * precisions @ (residuals**2 + abilities.variances[own])
        block = np.block([[gram(x, precisions), mixed], [mixed.T, spread]])
        add_blocks(total, problem.parameters.places.of_population(group), block)
