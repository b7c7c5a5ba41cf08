"""The inverse of the border's equations S = Z'WZ + V^-1 - B'B: one dense matrix, or else probed.

Each function takes the probed one as an argument, so that numba drops its branch where it is None.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import kernel, subroutine
from itemgaps.models.kernels.linalg import cholesky, invert_cholesky
from itemgaps.models.mixed.block import Block, subtract_gram, times_symmetric
from itemgaps.models.mixed.responses import add_pairs

if TYPE_CHECKING:
    from itemgaps.models.mixed.probes import Probed, Probing


class Inverse(NamedTuple):
    matrix: np.ndarray
    probed: Probed | None


@subroutine
def invert(
    probing: Probing | None,
    block: Block,
    diagonal: np.ndarray,
    crossed: np.ndarray,
    weights: np.ndarray,
) -> tuple[Inverse, float]:
    """S^-1 and log |S|. Off its `diagonal`, Z'WZ has the weights at each pair of `crossed`."""
    if probing is not None:
        return Inverse(np.zeros((0, 0)), probing(block, diagonal, crossed, weights)), 0.0
    matrix = np.zeros((len(diagonal), len(diagonal)))
    for t in range(len(crossed)):
        for s in range(t):
            add_pairs(matrix, crossed[t], crossed[s], weights)
    _set_diagonal(matrix, diagonal)
    subtract_gram(block, matrix)
    return Inverse(matrix, None), invert_positive(matrix)


@kernel
def _set_diagonal(matrix: np.ndarray, diagonal: np.ndarray) -> None:
    for c in range(len(diagonal)):
        matrix[c, c] = diagonal[c]


@kernel
def invert_positive(matrix: np.ndarray) -> float:
    """Make a lower triangle the whole inverse, and return the log determinant or else infinity."""
    if not cholesky(matrix):
        return math.inf
    log_determinant = 0.0
    for c in range(len(matrix)):
        log_determinant += 2 * math.log(matrix[c, c])
    invert_cholesky(matrix)
    return log_determinant


@subroutine
def probed_determinant(probed: Probed | None) -> tuple[float, float]:
    """What probes add to log |S|, and its standard error. Only then are they solved for."""
    if probed is not None:
        return probed.log_determinant()
    return 0.0, 0.0


@subroutine
def solve_border(matrix: np.ndarray, probed: Probed | None, vectors: np.ndarray) -> np.ndarray:
    """S^-1 times each row."""
    if probed is not None:
        return probed.solve(vectors)
    return np.dot(vectors, matrix)


@subroutine
def selected(
    matrix: np.ndarray, probed: Probed | None, block: Block
) -> tuple[np.ndarray, np.ndarray]:
    """The diagonal of S^-1, and B S^-1 at the entries of B."""
    if probed is not None:
        return probed.selected()
    return matrix.ravel()[:: len(matrix) + 1].copy(), times_symmetric(block, matrix)


@subroutine
def add_covariances(
    matrix: np.ndarray, probed: Probed | None, crossed: np.ndarray, leverage: np.ndarray
) -> None:
    """Add twice the entry of S^-1 for each pair of a response's border levels."""
    for t in range(len(crossed)):
        for s in range(t):
            if probed is not None:
                leverage += 2 * probed.at(crossed[t], crossed[s])
            else:
                _add_twice(matrix, crossed[t], crossed[s], leverage)


@kernel
def _add_twice(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(sums)):
        sums[i] += 2 * matrix[rows[i], columns[i]]
