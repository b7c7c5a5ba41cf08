"""The integral over two scales, on every pair of their nodes.

With the likelihoods L1 and L2 (person, node) and the prior W (node, node), the posteriors' margins
are L1 * (L2 W') and L2 * (L1 W), so no array holds the pairs for each person. Persons share W: a
prior mean of one's own multiplies it by the exponential of a linear function, which goes into L.
"""

import numpy as np

from itemgaps.models.irt.grid import Grid
from itemgaps.models.kernels.jit import kernel

# Both keep products of likelihoods and priors far from underflow.
_STEEPEST_TILT = 50.0
_LOWEST_EXPONENT = -300.0


def with_close_priors(
    persons: np.ndarray, grids: tuple[Grid, ...], prior_means: np.ndarray, precision: np.ndarray
) -> list[np.ndarray]:
    """The persons in sets whose prior means (person, scale) are close enough to share a W."""
    widths = [grid.nodes[-1] - grid.nodes[0] for grid in grids]
    tilts = (prior_means - prior_means[0]) @ precision * widths
    if np.abs(tilts).max() < _STEEPEST_TILT / 2:
        return [persons]
    cell = np.rint(tilts / _STEEPEST_TILT) @ [1, 2**24]
    order = np.argsort(cell, kind="stable")
    return np.split(persons[order], np.flatnonzero(np.diff(cell[order])) + 1)


def over_plane(
    likelihoods: list[np.ndarray],
    grids: tuple[Grid, ...],
    prior_means: np.ndarray,
    covariance: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
    """As `propagate`, for persons with close priors. The likelihoods are overwritten."""
    precision, centre = np.linalg.inv(covariance), prior_means[len(prior_means) // 2]
    x, y = grids[0].nodes - centre[0], grids[1].nodes - centre[1]
    offsets = prior_means - centre
    slopes = offsets @ precision
    first, second = likelihoods
    if offsets.any():
        _tilt(first, x, slopes[:, 0].copy())
        _tilt(second, y, slopes[:, 1].copy())
    products = np.outer(x, y)
    squares = np.add.outer(precision[0, 0] * x**2, precision[1, 1] * y**2)
    prior = np.exp(np.maximum(-squares / 2 - precision[0, 1] * products, _LOWEST_EXPONENT))
    masses = second @ prior.T, first @ prior
    sums = np.empty((len(first), 6))
    _sum_moments(first, second, *masses, first @ (prior * products), x, y, sums)
    means = sums[:, 1:3] / sums[:, :1]
    moments = (sums[:, [3, 5, 5, 4]] / sums[:, :1]).reshape(-1, 2, 2)
    constant = np.log(2 * np.pi) + np.linalg.slogdet(covariance)[1] / 2
    logs = np.log(sums[:, 0]) - np.einsum("nd,nd->n", offsets, slopes) / 2 - constant
    return list(masses), logs, means - offsets, moments - means[:, :, None] * means[:, None, :]


@kernel
def _tilt(likelihood: np.ndarray, nodes: np.ndarray, slopes: np.ndarray) -> None:
    """Multiply each row by exp(slope node), which is a geometric sequence."""
    for i in range(len(likelihood)):
        if slopes[i] != 0:
            factor, ratio = np.exp(slopes[i] * nodes[0]), np.exp(slopes[i] * (nodes[1] - nodes[0]))
            for q in range(len(nodes)):
                likelihood[i, q] *= factor
                factor *= ratio


@kernel
def _sum_moments(
    first: np.ndarray,
    second: np.ndarray,
    on_first: np.ndarray,
    on_second: np.ndarray,
    with_products: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Multiply what the other scale says on each by its own likelihood, which gives its posterior
    mass. A row of `sums` receives the mass times 1, x, y, x^2, y^2 and xy."""
    for i in range(len(first)):
        whole = of_x = of_y = of_xx = of_yy = of_xy = 0.0
        for q in range(len(x)):
            mass = on_first[i, q] = on_first[i, q] * first[i, q]
            whole += mass
            of_x += mass * x[q]
            of_xx += mass * x[q] * x[q]
        for q in range(len(y)):
            mass = on_second[i, q] = on_second[i, q] * second[i, q]
            of_y += mass * y[q]
            of_yy += mass * y[q] * y[q]
            of_xy += with_products[i, q] * second[i, q]
        for k, total in enumerate((whole, of_x, of_y, of_xx, of_yy, of_xy)):
            sums[i, k] = total
