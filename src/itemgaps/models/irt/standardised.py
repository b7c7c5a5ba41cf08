"""A calibration on the metric on which each scale has mean 0 and SD 1 over all persons.

A fit fixes the first group, or the residual variance, or the slopes. Fits of different models can
be compared with each other, and with a truth, only on one metric.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from itemgaps.models.irt.information import covariance
from itemgaps.models.irt.marginal import Point, Problem
from itemgaps.models.irt.normals import Normals

_STEP = 1e-6


class Standardised(NamedTuple):
    """Estimates, or their sampling variances.

    `a`, `b` and `c` are as in `ItemParameters`. `means` and `sds` (group, scale) are those of all a
    group's members, and the `differences` are from the first group. `correlations` (scale, scale)
    are over all persons. An ability as fitted is `origins` + `units` times one on this metric.
    """

    a: np.ndarray
    b: np.ndarray
    c: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    differences: np.ndarray
    correlations: np.ndarray
    origins: np.ndarray
    units: np.ndarray


def standardised(point: Point, se: bool) -> tuple[Standardised, Standardised]:
    """The estimates and, with `se`, their variances by the delta method. Anchors keep their metric.

    The covariates' moments in each group are estimates too, and independent of the parameters'.
    """
    problem, size = point.problem, len(point.vector)
    terms = _moment_terms(point.integrand.prior_means)
    means = _group_means(problem, terms)

    def flat(both: np.ndarray) -> np.ndarray:
        found = _at(problem, both[:size], both[size:].reshape(means.shape))
        return np.concatenate([part.ravel() for part in found])

    found = _at(problem, point.vector, np.zeros_like(means))
    if not se:
        return found, Standardised(*(np.full_like(part, np.nan) for part in found))
    slopes = _jacobian(flat, np.append(point.vector, np.zeros(means.size)))
    variances = np.sum(slopes[:, :size] @ covariance(point) * slopes[:, :size], axis=1)
    for g, own in enumerate(np.split(slopes[:, size:], len(means), axis=1)):
        members = problem.members[g]
        pulls = (terms[members] - means[g]) * (problem.weights[members] / problem.sizes[g])[:, None]
        variances += np.sum(own @ (pulls.T @ pulls) * own, axis=1)
    parts = np.split(variances, np.cumsum([part.size for part in found]))
    return found, Standardised(*(v.reshape(f.shape) for v, f in zip(parts, found, strict=False)))


def _at(problem: Problem, vector: np.ndarray, moved: np.ndarray) -> Standardised:
    """The estimates at these parameters, with the groups' means of `_moment_terms` `moved`."""
    values, count = problem.parameters.values(vector), len(problem.scales)
    moments = _group_means(problem, _moment_terms(problem.prior_means(values))) + moved
    means, squares = moments[:, :count], moments[:, count:].reshape(-1, count, count)
    squares = squares + Normals(values.log_sds, values.angles).covariances
    sds = np.sqrt(np.einsum("gss->gs", squares) - means**2)
    shares = problem.sizes / problem.sizes.sum()
    mean = shares @ means
    total = np.tensordot(shares, squares, axes=1) - np.outer(mean, mean)
    sd = np.sqrt(np.diag(total))
    origins, units = np.where(problem.anchored, 0, mean), np.where(problem.anchored, 1, sd)
    a, b, c = problem.start.with_values(values.items).traditional()
    scale = problem.scale.codes
    return Standardised(
        a=a * units[scale],
        b=(b - origins[scale, None]) / units[scale, None],
        c=c,
        means=(means - origins) / units,
        sds=sds / units,
        differences=(means - means[0]) / units,
        correlations=total / np.outer(sd, sd),
        origins=origins,
        units=units,
    )


def _moment_terms(prior_means: np.ndarray) -> np.ndarray:
    """For each person: the prior mean on each scale, and then their products."""
    products = prior_means[:, None] * prior_means
    return np.vstack([prior_means, products.reshape(-1, prior_means.shape[1])]).T


def _group_means(problem: Problem, terms: np.ndarray) -> np.ndarray:
    sums = [np.bincount(problem.groups.codes, problem.weights * column) for column in terms.T]
    return (sums / problem.sizes).T


def _jacobian(function: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
    here = function(at)
    return np.column_stack([function(at + step) - here for step in _STEP * np.eye(len(at))]) / _STEP
