"""A calibration's parameters as they are reported, with standard errors by the delta method.

The likelihood is maximised with centred covariates. Without anchors the regression has no
intercept, as in TAM, so the origin then moves to where all covariates are 0.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from itemgaps.models.irt.curves import GUESSING, SLOPE
from itemgaps.models.irt.marginal import Point
from itemgaps.models.irt.normals import AT_BOUND
from itemgaps.models.irt.parameters import FIXED


@dataclass(frozen=True, eq=False)
class Reported:
    """Estimates, or their standard errors, which are NaN for what was fixed.

    `a`, `b` and `c` are as in `ItemParameters`. `means`, `effects` and `variances` are those of one
    scale. The means and variances have a value a group: with covariates, the intercept and the
    residual variance. The effects are in the covariates' own units. `covariances` and
    `correlations` (group, scale, scale) are of all scales, and are residual too.
    """

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    means: np.ndarray
    effects: np.ndarray
    variances: np.ndarray
    covariances: np.ndarray
    correlations: np.ndarray


def origins(point: Point) -> np.ndarray:
    """What is added on each scale to an ability as it was estimated."""
    return np.sum(_shifts(point)[0] * point.values.effects.T, axis=1)


def estimates(point: Point) -> list[Reported]:
    """The estimates of each scale."""
    a, b, c = point.curves.traditional()
    b += origins(point)[point.problem.scale.codes, None]
    normals, units = point.normals, point.problem.predictors.to_original[1:, 1:]
    return [
        Reported(
            a=a,
            b=b,
            c=c,
            means=point.values.means[:, k] + _shifts(point)[1][k] @ effects,
            effects=units @ effects,
            variances=normals.sds[:, k] ** 2,
            covariances=normals.covariances,
            correlations=normals.correlations,
        )
        for k, effects in enumerate(point.values.effects.T)
    ]


def standard_errors(point: Point, covariance: np.ndarray) -> list[Reported]:
    """The standard errors of `estimates`, given the covariance of `point.vector`."""
    places, between = point.problem.parameters.places, partial(_between, covariance)
    units = point.problem.predictors.to_original[1:, 1:]
    items = _item_errors(point, covariance)
    covariances, correlations = _covariance_errors(point, covariance)
    errors = []
    for k, of_means in enumerate(_shifts(point)[1]):
        own, slopes = places.means[:, k], places.effects[:, k]
        effects = between(slopes[:, None], slopes)
        means = between(own, own) + of_means @ effects @ of_means
        means += 2 * between(own[:, None], slopes) @ of_means
        regression = _root(means), _root(np.sum(units @ effects * units, axis=1))
        errors.append(
            Reported(*items, *regression, covariances[:, k, k], covariances, correlations)
        )
    return errors


def _item_errors(point: Point, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    places, between = point.problem.parameters.places, partial(_between, covariance)
    items = between(places.items[:, :, None], places.items[:, None, :])
    jacobian, c = _threshold_jacobian(point), point.curves.traditional()[2]
    b = np.einsum("jkp,jpr,jkr->jk", jacobian, items, jacobian)
    for k, of_origin in enumerate(_shifts(point)[0]):
        rows, effects = point.problem.scales[k].items, places.effects[:, k]
        with_origin = between(places.items[rows, :, None], effects) @ of_origin
        b[rows] += 2 * np.einsum("jkp,jp->jk", jacobian[rows], with_origin)
        b[rows] += of_origin @ between(effects[:, None], effects) @ of_origin
    return (
        _root(items[:, SLOPE, SLOPE]),
        _root(b * (places.items[:, 1 : point.curves.n_scores] != FIXED)),
        _root(items[:, GUESSING, GUESSING] * (c * (1 - c)) ** 2),
    )


def _covariance_errors(point: Point, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the covariances and the correlations. A correlation at its bound has none."""
    places, normals = point.problem.parameters.places, point.normals
    spreads = np.hstack([places.log_sds, places.angles])
    by_angles = normals.correlations_by_angles
    errors = []
    for own, slopes in (spreads, normals.by_spreads), (places.angles, by_angles):
        block = _between(covariance, own[:, :, None], own[:, None, :])
        errors.append(np.sum(np.einsum("gkl,gkde->glde", block, slopes) * slopes, axis=1))
    inside = np.abs(normals.correlations) < 1 - AT_BOUND
    free = places.log_sds != FIXED
    stretches = free[:, :, None] | free[:, None, :]
    return _root(errors[0] * (inside | stretches)), _root(errors[1] * inside)


def _between(covariance: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The covariances of the parameters at these places."""
    first, second = np.broadcast_arrays(first, second)
    free = (first != FIXED) & (second != FIXED)
    found = np.zeros(first.shape)
    found[free] = covariance[first[free], second[free]]
    return found


def no_errors(like: Reported) -> Reported:
    """NaN throughout."""
    return Reported(**{name: np.full_like(part, np.nan) for name, part in vars(like).items()})


def _shifts(point: Point) -> tuple[np.ndarray, np.ndarray]:
    """The derivatives (scale, effect) of the origin, and of each group's intercept."""
    at_zero, anchored = point.problem.predictors.to_original[0, 1:], point.problem.anchored
    return np.outer(~anchored, -at_zero), np.outer(anchored, at_zero)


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
