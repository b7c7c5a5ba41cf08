"""Standard errors of a calibration, in the form in which its parameters are reported."""

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.curves import SLOPE
from itemgaps.models.irt.information import covariance, positions


@dataclass(frozen=True, eq=False)
class StandardErrors:
    """Shaped like the estimates, and NaN for what was fixed. `coefficients` are in the
    covariates' own units, and `variance` is for the residual variance."""

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    coefficients: np.ndarray
    variance: float


def standard_errors(fit: Calibration, data: Dataset) -> StandardErrors:
    """The delta method on the inverse of the observed information."""
    point, problem = fit.point, fit.point.problem
    free = covariance(point, data)
    places = positions(problem.free)

    def between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.where((first >= 0) & (second >= 0), free[first, second], 0.0)

    item, coefficient, log_sd = problem.split(places)
    blocks = between(item[:, :, None], item[:, None, :])
    regression = between(coefficient[:, None], coefficient)
    to_original = problem.predictors.to_original
    origin = np.zeros(len(coefficient)) if problem.anchored else -to_original[0]
    jacobian = _threshold_jacobian(fit)
    with_origin = between(item[:, :, None], coefficient) @ origin
    b = np.einsum("jkp,jpr,jkr->jk", jacobian, blocks, jacobian)
    b += 2 * np.einsum("jkp,jp->jk", jacobian, with_origin) + origin @ regression @ origin
    coefficients = np.sum(to_original @ regression * to_original, axis=1)
    c = fit.items.c
    return StandardErrors(
        a=_root(blocks[:, SLOPE, SLOPE]),
        b=_root(b),
        c=_root(blocks[:, -1, -1] * (c * (1 - c)) ** 2),
        coefficients=_root(coefficients),
        variance=float(_root(between(np.array(log_sd), np.array(log_sd))) * 2 * point.sd**2),
    )


def no_errors(fit: Calibration) -> StandardErrors:
    """NaN throughout."""
    items, n_terms = fit.items, len(fit.point.problem.predictors.names)
    shapes = (items.a.shape, items.b.shape, items.c.shape, n_terms)
    a, b, c, coefficients = (np.full(shape, np.nan) for shape in shapes)
    return StandardErrors(a, b, c, coefficients, np.nan)


def _threshold_jacobian(fit: Calibration) -> np.ndarray:
    """The derivatives (item, step, parameter) of b_k = (intercept_k-1 - intercept_k) / slope."""
    a, b, _ = fit.point.curves.traditional()
    steps = np.arange(b.shape[1])
    jacobian = np.zeros((*b.shape, fit.point.curves.values.shape[1]))
    jacobian[:, :, SLOPE] = -b
    jacobian[:, steps, steps + 1] = -1.0
    jacobian[:, steps[1:], steps[1:]] = 1.0
    return jacobian / a[:, None, None]


def _root(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(variance > 0, variance, np.nan))
