"""Corrects expectation propagation for the posteriors' skewness s and excess kurtosis k.

Two scales whose posteriors correlate r add s s r^3 / 6 + k k r^4 / 24 to the log integral (Opper,
Paquet and Winther 2013). That matters with guessing, and where most persons have a perfect score.
The posteriors are corrected too, by just so much that Fisher's identity gives the gradient of the
corrected integral, the sites' own movement included. Everything is in standardised posteriors, and
t stands for each scale's z and z^2 / sqrt(2).
"""

import numpy as np

from itemgaps.models.irt.grid import Grid
from itemgaps.models.kernels.jit import kernel

ROOT_TWO = np.sqrt(2)


def correct(
    masses: list[np.ndarray], grids: tuple[Grid, ...], means: np.ndarray, covariances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Correct the masses in place, whose far tails may turn negative. Returns what to add to the
    log integrals, to the `means` (person, scale) and to the `covariances`."""
    sds, correlations = standardised(covariances)
    moments = standard_moments(masses, grids, means, sds)
    logs, powers, quadratic = _at_fixed_sites(moments, correlations)
    on_cavities, on_sites = _through_sites(moments, correlations, powers, quadratic)
    powers[1:3] += np.moveaxis(on_cavities / [1, ROOT_TWO], 2, 0)
    powers[0] = 1 - np.sum(powers[1:] * moments[1:5], axis=0)
    for k, (mass, grid) in enumerate(zip(masses, grids, strict=True)):
        _times_polynomial(mass, grid.nodes, k, means, sds, powers)
    own = np.arange(len(masses))
    quadratic[:, own, own] += on_sites[:, :, 1] / ROOT_TWO
    with_z = correlations * sds[:, :, None]
    shifts = with_z @ on_sites[:, :, :1]
    wider = 2 * with_z @ quadratic @ with_z.swapaxes(1, 2) - shifts * shifts.swapaxes(1, 2)
    return logs, shifts[:, :, 0], wider


def standardised(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's SDs and correlations."""
    sds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
    return sds, covariances / (sds[:, :, None] * sds[:, None, :])


def standard_moments(
    masses: list[np.ndarray], grids: tuple[Grid, ...], means: np.ndarray, sds: np.ndarray
) -> np.ndarray:
    """The posterior means of 1, z, ..., z^6 (power, person, scale)."""
    sums = np.empty((len(masses), len(means), 7))
    for k, (mass, grid) in enumerate(zip(masses, grids, strict=True)):
        _sum_powers(mass, grid.nodes, k, means, sds, sums[k])
    return np.ascontiguousarray((sums / sums[:, :, :1]).T)


def departures(moments: np.ndarray, correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far two covariances of t (person, 2 scales, 2 scales) are from the identity: that within
    each scale's own posterior, and that of all scales in the normal approximation."""
    n, n_scales, _ = correlations.shape
    within, between = np.zeros((2, n, 2 * n_scales, 2 * n_scales))
    z = 2 * np.arange(n_scales)
    within[:, z, z + 1] = within[:, z + 1, z] = moments[3] / ROOT_TWO
    within[:, z + 1, z + 1] = (moments[4] - 3) / 2
    others = correlations - np.eye(n_scales)
    between[:, ::2, ::2], between[:, 1::2, 1::2] = others, others**2
    return within, between


def _at_fixed_sites(
    moments: np.ndarray, correlations: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The correction and its influence functions: through s and k, a polynomial in each z (power,
    person, scale), and through r, a quadratic form in all."""
    skew, excess = moments[3], moments[4] - 3
    own = np.eye(skew.shape[1])
    r = correlations - own
    of_skew, of_excess = r * r * skew[:, None] / 6, r * r * r * excess[:, None] / 24
    by_skew, by_excess = (np.einsum("nde,nde->nd", part, r) for part in (of_skew, of_excess))
    linear = -3 * by_skew - 4 * skew * by_excess
    square = -1.5 * skew * by_skew - 2 * moments[4] * by_excess
    powers = np.array([np.zeros_like(skew), linear, square, by_skew, by_excess])
    by_r = 3 * skew[:, :, None] * of_skew + 4 * excess[:, :, None] * of_excess
    quadratic = (by_r - own * np.einsum("nde,nde->nd", by_r, r)[:, None]) / 2
    return np.sum(skew * by_skew + excess * by_excess, axis=1) / 2, powers, quadratic


def _through_sites(
    moments: np.ndarray, correlations: np.ndarray, powers: np.ndarray, quadratic: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The adjoint of the sites' fixed point: the weights of t (person, scale, 2) in the influence
    on each scale's own posterior, and in that on the normal approximation."""
    within, between = departures(moments, correlations)
    by_cavities, by_sites = np.zeros((2, *powers.shape[1:], 2))
    by_cavities[:, :, 0] = np.sum(powers * moments[1:6], axis=0)
    by_cavities[:, :, 1] = np.sum(powers * (moments[2:] - moments[:5]), axis=0) / ROOT_TWO
    by_sites[:, :, 1] = ROOT_TWO * np.einsum("nde,nde->nd", correlations @ quadratic, correlations)
    columns = (len(within), -1, 1)
    direct = between @ by_cavities.reshape(columns) + by_sites.reshape(columns)
    on_cavities = np.linalg.solve(np.eye(within.shape[1]) - between @ within, direct)
    on_sites = by_cavities + (within @ on_cavities).reshape(by_cavities.shape)
    return on_cavities.reshape(on_sites.shape), on_sites


@kernel
def _sum_powers(
    mass: np.ndarray,
    nodes: np.ndarray,
    k: int,
    means: np.ndarray,
    sds: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(mass)):
        mean, sd = means[i, k], sds[i, k]
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = 0.0
        for q in range(len(nodes)):
            z = (nodes[q] - mean) / sd
            here, cubed = mass[i, q], mass[i, q] * z**3
            s0, s1, s2 = s0 + here, s1 + here * z, s2 + here * z**2
            s3, s4, s5, s6 = s3 + cubed, s4 + cubed * z, s5 + cubed * z**2, s6 + cubed * z**3
        for power, total in enumerate((s0, s1, s2, s3, s4, s5, s6)):
            sums[i, power] = total


@kernel
def _times_polynomial(
    mass: np.ndarray,
    nodes: np.ndarray,
    k: int,
    means: np.ndarray,
    sds: np.ndarray,
    powers: np.ndarray,
) -> None:
    for i in range(len(mass)):
        c0, c1, c2, c3, c4 = powers[:, i, k]
        mean, sd = means[i, k], sds[i, k]
        for q in range(len(nodes)):
            z = (nodes[q] - mean) / sd
            mass[i, q] *= c0 + z * (c1 + z * (c2 + z * (c3 + z * c4)))
