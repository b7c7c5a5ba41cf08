"""The normal distribution of the scales in each group, from parameters that have no bounds.

The rows of the correlations' Cholesky factor are points on a sphere, given by angles (Pinheiro and
Bates 1996). A correlation of one is then an ordinary maximum, which the search can reach.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

LEAST_OWN = 0.002
"""The share of its variance that a scale always has to itself, so that matrices have inverses."""
AT_BOUND = 1.5 * LEAST_OWN
"""A correlation matrix with a smaller eigenvalue is as good as singular."""

_IMAGINARY_STEP = 1e-20


@dataclass(frozen=True, eq=False)
class Normals:
    """The SDs' logs (group, scale), and an angle (group, pair) for each pair of scales.

    A group's spreads are its log SDs and then its angles.
    """

    log_sds: np.ndarray
    angles: np.ndarray

    @cached_property
    def sds(self) -> np.ndarray:
        return np.exp(self.log_sds)

    @cached_property
    def correlations(self) -> np.ndarray:
        return _correlations(self.angles, self.log_sds.shape[1])

    @cached_property
    def covariances(self) -> np.ndarray:
        return self.correlations * self._sd_products if self.angles.size else self._sd_products

    @cached_property
    def precisions(self) -> np.ndarray:
        return inverses(self.covariances)

    @property
    def _sd_products(self) -> np.ndarray:
        return self.sds[:, :, None] * self.sds[:, None, :]

    @cached_property
    def correlations_by_angles(self) -> np.ndarray:
        """The derivatives (group, angle, scale, scale), by a complex step, exact to rounding."""
        moved = self.angles[:, None] + 1j * _IMAGINARY_STEP * np.eye(self.angles.shape[1])
        return _correlations(moved, self.log_sds.shape[1]).imag / _IMAGINARY_STEP

    @cached_property
    def by_spreads(self) -> np.ndarray:
        """The covariances' derivatives (group, spread, scale, scale)."""
        own = np.eye(self.log_sds.shape[1])
        by_log_sds = self.covariances[:, None] * (own[:, :, None] + own[:, None, :])
        by_angles = self.correlations_by_angles * self._sd_products[:, None]
        return np.concatenate([by_log_sds, by_angles], axis=1)

    def covariance_gradient(self, products: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The log density's derivative by each covariance, from the residuals' sums of products."""
        excess = products - sizes[:, None, None] * self.covariances
        return self.precisions @ excess @ self.precisions / 2

    def chained(self, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives by the log SDs and by the angles, from those by the covariances."""
        by_log_sds = 2 * (gradient * self.covariances).sum(axis=2)
        if not self.angles.size:
            return by_log_sds, self.angles
        scaled = gradient * self._sd_products
        return by_log_sds, np.einsum("gkde,gde->gk", self.correlations_by_angles, scaled)


def inverses(matrices: np.ndarray) -> np.ndarray:
    """Of a stack of matrices. One scale's are numbers, which spares a call to LAPACK."""
    return 1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices)


def angles_of(correlations: np.ndarray) -> np.ndarray:
    """The angles of one correlation matrix, or of the nearest that has any."""
    roots, vectors = np.linalg.eigh(correlations)
    factor = np.linalg.cholesky(vectors * np.maximum(roots - LEAST_OWN, 1e-10) @ vectors.T)
    rest = np.sqrt(np.cumsum(factor[:, ::-1] ** 2, axis=1)[:, ::-1])
    pairs = np.tri(len(factor), k=-1, dtype=bool)
    return np.arcsin(factor[pairs] / rest[pairs])


def _correlations(angles: np.ndarray, n_scales: int) -> np.ndarray:
    if n_scales == 1:
        return np.ones((*angles.shape[:-1], 1, 1))
    square = np.zeros((*angles.shape[:-1], n_scales, n_scales), dtype=angles.dtype)
    square[..., np.tri(n_scales, k=-1, dtype=bool)] = angles
    factor = np.sin(square) + np.eye(n_scales)
    factor[..., 1:] *= np.cumprod(np.cos(square[..., :-1]), axis=-1)
    return (1 - LEAST_OWN) * factor @ factor.swapaxes(-1, -2) + LEAST_OWN * np.eye(n_scales)
