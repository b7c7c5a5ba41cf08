"""The integral over any number of scales, by expectation propagation (Minka 2001).

Each scale's likelihood is stood in for by a normal site. A scale's cavity is its distribution
under the prior and the other sites; that times its true likelihood, on its own grid, is its
posterior, and its site is set so that the mean and variance agree. Abilities here are measured from
the person's prior mean.
"""

import numpy as np

from itemgaps.models.irt.grid import Grid
from itemgaps.models.kernels.jit import inline, kernel

_TOLERANCE = 1e-4
_DAMPED_AFTER, _MOST_SWEEPS = 10, 60
_NEGLIGIBLE = 1e-10
# With guessing, a site's precision can be negative. While the negative ones, in units of their
# prior precisions, add up to less than 1, every cavity is a distribution.
_MOST_NEGATIVE = 0.8
_PRECISION, _SHIFT, _LOG_SCALE, _WHOLE = range(4)


def propagate(
    likelihoods: list[np.ndarray],
    grids: tuple[Grid, ...],
    prior_means: np.ndarray,
    covariance: np.ndarray,
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
    """From each scale's likelihoods (person, node) and the prior means (person, scale): each
    scale's posteriors, the log integrals, and the posterior residuals and covariances."""
    n, n_scales = prior_means.shape
    starts = np.cumsum([0, *(part.size for part in likelihoods)])
    lowest = np.array([grid.nodes[0] for grid in grids]) - prior_means
    spacings = np.array([grid.spacing for grid in grids])
    masses = np.zeros(starts[-1])
    moments = np.empty(n), np.zeros((n, n_scales)), np.tile(covariance, (n, 1, 1))
    flat = np.concatenate(likelihoods, axis=None)
    _propagate(flat, starts, np.diff(starts) // n, lowest, spacings, covariance, masses, *moments)
    return [part.reshape(n, -1) for part in np.split(masses, starts[1:-1])], *moments


@kernel
def _propagate(
    likelihoods: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    lowest: np.ndarray,
    spacings: np.ndarray,
    prior: np.ndarray,
    masses: np.ndarray,
    logs: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
) -> None:
    """Update each person's sites in turn until none moves (Rasmussen and Williams 2006, algorithm
    3.5 and eq. 3.65). `means` and `covariances` start as the prior's."""
    n, n_scales = lowest.shape
    sites, column = np.empty((4, n_scales)), np.empty(n_scales)
    for i in range(n):
        mean, covariance = means[i], covariances[i]
        sites[:] = 0.0
        determinant, negative, settled, d = 1.0, 0.0, 0, 0
        for update in range(_MOST_SWEEPS * n_scales):
            variance, precision, shift = covariance[d, d], sites[_PRECISION, d], sites[_SHIFT, d]
            cavity = 1 / variance - precision
            centre = (mean[d] / variance - shift) / cavity
            own = slice(starts[d] + i * sizes[d], starts[d] + (i + 1) * sizes[d])
            whole, log_scale, tilted_mean, tilted_variance = _tilt(
                likelihoods[own], lowest[i, d], spacings[d], centre, cavity, masses[own]
            )
            negative -= max(-precision, 0.0) * prior[d, d]
            wanted = max(1 / tilted_variance - cavity, (negative - _MOST_NEGATIVE) / prior[d, d])
            rate = 1.0 if update < _DAMPED_AFTER * n_scales else 0.5
            more = rate * (wanted - precision)
            further = rate * (tilted_mean * (cavity + wanted) - centre * cavity - shift)
            pull = further - more * mean[d]
            _absorb(mean, covariance, d, more, pull, column)
            determinant *= 1 + more * variance
            negative += max(-precision - more, 0.0) * prior[d, d]
            sites[_PRECISION, d], sites[_SHIFT, d] = precision + more, shift + further
            sites[_WHOLE, d] = whole / np.sqrt(2 * np.pi * covariance[d, d])
            squares = cavity * centre**2 - mean[d] ** 2 / covariance[d, d]
            sites[_LOG_SCALE, d] = log_scale + squares / 2
            moved = (more * variance) ** 2 + pull**2 * variance > _TOLERANCE**2
            settled = 0 if moved or update < n_scales else settled + 1
            if settled == n_scales - 1:
                break
            d = d + 1 if d + 1 < n_scales else 0
        logs[i] = -np.log(determinant) / 2
        for d in range(n_scales):
            logs[i] += np.log(sites[_WHOLE, d]) + sites[_LOG_SCALE, d]
            logs[i] += sites[_SHIFT, d] * mean[d] / 2


@inline
def _tilt(
    likelihood: np.ndarray,
    lowest: float,
    spacing: float,
    centre: float,
    precision: float,
    mass: np.ndarray,
) -> tuple[float, float, float, float]:
    """Fill `mass` with the likelihood times a normal curve. Returns its sum, the log of the factor
    that this lacks, its mean and its variance.

    From node to node the curve's ratio is a geometric sequence, so it needs no exponentials. The
    walk goes outwards until the curve is negligible, as the likelihood is at most 1.
    """
    size = len(mass)
    middle = int(min(max((centre - lowest) / spacing + 0.5, 0.0), size - 1.0))
    offset = lowest + middle * spacing - centre
    decay = np.exp(-precision * spacing**2)
    mass[:] = 0.0
    whole = mass[middle] = likelihood[middle]
    first = second = 0.0
    for way in (1, -1):
        ratio = np.exp(-precision * spacing * (spacing / 2 + way * offset))
        curve, steps, q = ratio, float(way), middle + way
        while 0 <= q < size and curve > _NEGLIGIBLE * whole:
            here = mass[np.uint64(q)] = curve * likelihood[np.uint64(q)]
            whole += here
            first += here * steps
            second += here * steps * steps
            ratio *= decay
            curve, steps, q = curve * ratio, steps + way, q + way
    mean = first / whole
    # On a grid that is still too coarse, a posterior can sit on one node.
    variance = max((second / whole - mean**2) * spacing**2, 0.01 * min(spacing**2, 1 / precision))
    return whole, -precision * offset**2 / 2, centre + offset + mean * spacing, variance


@inline
def _absorb(
    mean: np.ndarray, covariance: np.ndarray, d: int, more: float, pull: float, column: np.ndarray
) -> None:
    """The normal distribution after scale d has gained `more` precision, and its log density at
    the mean the slope `pull`."""
    share = 1 / (1 + more * covariance[d, d])
    for e in range(len(mean)):
        column[e] = covariance[d, e]
    for e in range(len(mean)):
        mean[e] += share * pull * column[e]
        for f in range(len(mean)):
            covariance[e, f] -= share * more * column[e] * column[f]
