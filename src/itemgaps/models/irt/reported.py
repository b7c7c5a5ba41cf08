"""A calibration's parameters as they are reported, with standard errors by the delta method.

The likelihood is maximised with centred covariates. Without anchors the regression has no
intercept, as in TAM, so the origin then moves to where all covariates are 0.
"""

from dataclasses import dataclass

import numpy as np

from itemgaps.models.irt.curves import GUESSING, SLOPE
from itemgaps.models.irt.marginal import Point
from itemgaps.models.irt.parameters import FIXED


@dataclass(frozen=True, eq=False)
class Reported:
    """Estimates, or their standard errors, which are NaN for what was fixed.

    `a`, `b` and `c` are as in `ItemParameters`. `means` and `variances` have a value a group: with
    covariates, the intercept and the residual variance. `effects` are in the covariates' own units.
    """

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    means: np.ndarray
    effects: np.ndarray
    variances: np.ndarray


def origin(point: Point) -> float:
    """What is added to an ability on the scale of the estimation."""
    return float(_shifts(point)[0] @ point.values.effects)


def estimates(point: Point) -> Reported:
    a, b, c = point.curves.traditional()
    effects = point.values.effects
    return Reported(
        a=a,
        b=b + origin(point),
        c=c,
        means=point.values.means + _shifts(point)[1] @ effects,
        effects=point.problem.predictors.to_original[1:, 1:] @ effects,
        variances=point.sd**2,
    )


def standard_errors(point: Point, covariance: np.ndarray) -> Reported:
    """The standard errors of `estimates`, given the covariance of `point.vector`."""
    places = point.problem.parameters.places
    of_origin, of_means = _shifts(point)
    c = point.curves.traditional()[2]

    def between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        first, second = np.broadcast_arrays(first, second)
        free = (first != FIXED) & (second != FIXED)
        found = np.zeros(first.shape)
        found[free] = covariance[first[free], second[free]]
        return found

    items = between(places.items[:, :, None], places.items[:, None, :])
    effects = between(places.effects[:, None], places.effects)
    jacobian = _threshold_jacobian(point)
    items_with_origin = between(places.items[:, :, None], places.effects) @ of_origin
    b = np.einsum("jkp,jpr,jkr->jk", jacobian, items, jacobian)
    b += 2 * np.einsum("jkp,jp->jk", jacobian, items_with_origin) + of_origin @ effects @ of_origin
    means = between(places.means, places.means) + of_means @ effects @ of_means
    means += 2 * between(places.means[:, None], places.effects) @ of_means
    units = point.problem.predictors.to_original[1:, 1:]
    return Reported(
        a=_root(items[:, SLOPE, SLOPE]),
        b=_root(b * (places.items[:, 1 : point.curves.n_scores] != FIXED)),
        c=_root(items[:, GUESSING, GUESSING] * (c * (1 - c)) ** 2),
        means=_root(means),
        effects=_root(np.sum(units @ effects * units, axis=1)),
        variances=_root(between(places.log_sds, places.log_sds)) * 2 * point.sd**2,
    )


def no_errors(like: Reported) -> Reported:
    """NaN throughout."""
    return Reported(**{name: np.full_like(part, np.nan) for name, part in vars(like).items()})


def _shifts(point: Point) -> tuple[np.ndarray, np.ndarray]:
    """The derivatives by the effects of the origin, and of each group's intercept."""
    at_zero = point.problem.predictors.to_original[0, 1:]
    none = np.zeros_like(at_zero)
    return (none, at_zero) if point.problem.anchored else (-at_zero, none)


def _threshold_jacobian(point: Point) -> np.ndarray:
    """The derivatives (item, step, parameter) of b_k = (intercept_k-1 - intercept_k) / slope,
    or in the graded model of -intercept_k / slope."""
    a, b, _ = point.curves.traditional()
    steps = np.arange(b.shape[1])
    jacobian = np.zeros((*b.shape, point.curves.values.shape[1]))
    jacobian[:, :, SLOPE] = -b
    jacobian[:, steps, steps + 1] = -1.0
    jacobian[:, steps[1:], steps[1:]] = ~point.curves.graded[:, None]
    return jacobian / a[:, None, None]


def _root(variance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(variance > 0, variance, np.nan))
