"""The inverse of a border too wide to factorise, by conjugate gradients and random probes.

Scaled to a unit diagonal, the border's equations are I - N. For a probe z of random signs and
x = (I - N)^-1 z, the mean of I + (x - z) z' is the inverse (Hutchinson 1989). The iterations also
give z' log(I - N) z, whose mean is the log determinant (Ubaru, Chen and Saad 2017). Only what lies
off the diagonal is left to chance. The signs are fixed, so a fit always gives the same numbers.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.sparse import coo_array

from itemgaps.cores import stop_if_abandoned
from itemgaps.errors import EstimationError
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.block import Block

_BATCH = 8
_RESIDUAL = 1e-8  # relative to the right-hand side
_MOST_ITERATIONS = 2000


class _Batch(NamedTuple):
    """Probes in columns, and what they found."""

    signs: np.ndarray  # z
    rest: np.ndarray  # x - z
    diagonal: np.ndarray  # the sum of (N z)(N x), as the inverse is I + N + N (I - N)^-1 N
    logs: np.ndarray  # z' (log(I - N) + N) z


class Probed:
    """What `schur.py` needs of the inverse, from `count` probes: a multiple of 8."""

    def __init__(
        self,
        block: Block,
        diagonal: np.ndarray,
        crossed: np.ndarray,
        weights: np.ndarray,
        *,
        count: int,
    ) -> None:
        self._block, self._count = block, count
        self._own = diagonal[:, np.newaxis]
        self._sparse = block.sparse()
        self._parts = [part for part in (self._sparse, block.dense) if part.shape[0]]
        taken = sum((part * part).sum(axis=0) for part in self._parts)
        self._scale = (diagonal - taken)[:, np.newaxis] ** -0.5
        shape = len(diagonal), len(diagonal)
        below = [coo_array((weights, pair), shape).tocsr() for pair in combinations(crossed, 2)]
        self._others = [part + part.T for part in below]

    @cached_property
    def _batches(self) -> list[_Batch]:
        return [self._probe(seed) for seed in range(self._count // _BATCH)]

    def log_determinant(self) -> tuple[float, float]:
        """And its standard error."""
        logs = np.concatenate([batch.logs for batch in self._batches])
        return logs.mean() - 2 * np.log(self._scale).sum(), logs.std(ddof=1) / len(logs) ** 0.5

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        scaled = np.multiply(vectors.T, self._scale, order="C")
        return np.multiply(self._iterate(scaled)[0].T, self._scale.T, order="C")

    def selected(self) -> tuple[np.ndarray, np.ndarray]:
        block, unit = self._block, self._scale[:, 0] ** 2
        column, sizes = block.column, np.diff(block.start)
        node = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)
        product = np.empty(len(block.entries))
        product[: len(column)] = block.entries[: len(column)] * unit.take(column)
        dense = np.multiply(
            block.dense, unit, out=product[len(column) :].reshape(block.dense.shape)
        )
        for batch in self._batches:
            left, right = self._factors(batch)
            _add_dots(self._sparse @ left, right, node, column, product)
            dense += block.dense @ left @ right.T
        return unit * (1 + sum(batch.diagonal for batch in self._batches) / self._count), product

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """They lie off the diagonal."""
        entries = np.zeros(len(rows))
        for batch in self._batches:
            _add_dots(*self._factors(batch), rows, columns, entries)
        return entries

    def _factors(self, batch: _Batch) -> tuple[np.ndarray, np.ndarray]:
        """L and R, where L R' is the batch's share of the inverse, made symmetric."""
        left = np.hstack((batch.rest, batch.signs)) * self._scale
        return left, np.roll(left, _BATCH, axis=1) / (2 * self._count)

    def _probe(self, seed: int) -> _Batch:
        shape = len(self._scale), _BATCH
        signs = np.random.default_rng(seed).integers(0, 2, shape) * 2.0 - 1
        solution, lengths, ratios = self._iterate(signs)
        first = signs - self._times(signs)
        rest = solution - signs
        logs = [len(signs) * _mean_log(*each) for each in zip(lengths.T, ratios.T, strict=True)]
        return _Batch(signs, rest, (first * rest).sum(axis=1), logs + _dots(signs, first))

    def _times(self, vectors: np.ndarray) -> np.ndarray:
        """(I - N) times each column."""
        vectors = vectors * self._scale
        product = self._own * vectors
        for matrix in self._others:
            product += matrix @ vectors
        for part in self._parts:
            product -= part.T @ (part @ vectors)
        return product * self._scale

    def _iterate(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Conjugate gradients: the solutions, and the steps' lengths and ratios by iteration."""
        solution, residual, direction = np.zeros(vectors.shape), vectors.copy(), vectors.copy()
        squares = _dots(residual, residual)
        enough = _RESIDUAL**2 * squares
        lengths: list[np.ndarray] = []
        ratios: list[np.ndarray] = []
        for _ in range(_MOST_ITERATIONS):
            if not (going := squares > enough).any():
                return solution, np.array(lengths), np.array(ratios)
            stop_if_abandoned()
            pushed = self._times(direction)
            lengths.append(_ratio(squares, _dots(direction, pushed), going))
            solution += lengths[-1] * direction
            residual -= lengths[-1] * pushed
            squares, before = _dots(residual, residual), squares
            ratios.append(_ratio(squares, before, going))
            direction = residual + ratios[-1] * direction
        raise EstimationError(
            "The equations of the random effects could not be solved. Try fewer random intercepts."
        )


Probing = Callable[[Block, np.ndarray, np.ndarray, np.ndarray], Probed]


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ck,ck->k", left, right)


def _ratio(top: np.ndarray, bottom: np.ndarray, going: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=going)


def _mean_log(lengths: np.ndarray, ratios: np.ndarray) -> float:
    """z' log(I - N) z / z'z, from the Lanczos matrix of the iterations (Saad 2003, eq. 6.103)."""
    lengths = lengths[lengths != 0]
    ratios = ratios[: len(lengths) - 1]
    diagonal = 1 / lengths + np.r_[0, ratios / lengths[:-1]]
    values, vectors = eigh_tridiagonal(diagonal, np.sqrt(ratios) / lengths[:-1])
    return vectors[0] ** 2 @ np.log(values)


@kernel
def _add_dots(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray, sums: np.ndarray
) -> None:
    """sums += (left right')[rows, columns], where both have two batches' columns."""
    for e in range(len(rows)):
        total = 0.0
        for k in range(2 * _BATCH):
            total += left[rows[e], k] * right[columns[e], k]
        sums[e] += total
