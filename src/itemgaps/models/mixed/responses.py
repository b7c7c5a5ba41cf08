"""Kernels that pass over the responses, which are sorted by row. They allocate nothing."""

import math

import numpy as np

from itemgaps.models.kernels import simd
from itemgaps.models.kernels.jit import kernel

unsigned = np.uint64  # an index that numba need not check for wrap-around
_LANES = 8
_RUN = 1000  # a product of this many numbers up to 2 cannot overflow


@kernel
def spread_levels(
    row_start: np.ndarray,
    parent: np.ndarray,
    crossed: np.ndarray,
    n_nodes: int,
    effects: np.ndarray,
    values: np.ndarray,
) -> None:
    """values = Z effects. Each node's effect is left with those of its ancestors added."""
    for j in range(len(parent) - 1, -1, -1):
        effects[j] += effects[parent[j]]
    for j in range(len(row_start) - 1):
        effect = effects[j]
        for i in range(unsigned(row_start[j]), unsigned(row_start[j + 1])):
            values[i] = effect
    for t in range(len(crossed)):
        for i in range(len(values)):
            values[i] += effects[unsigned(n_nodes) + crossed[t, i]]


@kernel
def sum_levels(
    row_start: np.ndarray,
    parent: np.ndarray,
    crossed: np.ndarray,
    n_nodes: int,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums = Z' values, from zeros."""
    for j in range(len(row_start) - 1):
        total = 0.0
        for i in range(unsigned(row_start[j]), unsigned(row_start[j + 1])):
            total += values[i]
        sums[j] = total
    for j in range(len(parent)):
        sums[parent[j]] += sums[j]
    for t in range(len(crossed)):
        for i in range(len(values)):
            sums[unsigned(n_nodes) + crossed[t, i]] += values[i]


@kernel
def add_at(target: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    """target[places] += values, where places may repeat."""
    for i in range(len(places)):
        target[places[i]] += values[i]


@kernel
def add_pairs(
    matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> None:
    """matrix[rows, columns] += values, where places may repeat."""
    for i in range(len(values)):
        matrix[rows[i], columns[i]] += values[i]


@kernel
def bernoulli(y: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> float:
    """The log-likelihood. Fills in the weights p (1 - p), and turns the logits into y - p."""
    whole = len(y) - len(y) % _LANES
    for i in range(0, whole, _LANES):
        logit = simd.load(logits, i, _LANES)
        simd.store(weights, i, simd.exp(0.0 - simd.maximum(logit, 0.0 - logit)))
    for i in range(whole, len(y)):
        weights[i] = math.exp(-abs(logits[i]))
    loglik = 0.0
    for low in range(0, len(y), _RUN):
        product, against = 1.0, 0.0
        for i in range(unsigned(low), unsigned(min(low + _RUN, len(y)))):
            odds, sign = weights[i], 2.0 * y[i] - 1.0  # the odds of the less likely score
            likely = 1 / (1 + odds)
            surprise = -sign * logits[i]
            product *= 1 + odds
            against += 0.0 if surprise <= 0 else surprise
            weights[i] = odds * likely * likely
            logits[i] = sign * likely * (odds if surprise <= 0 else 1.0)
        loglik -= math.log(product) + against
    return loglik


@kernel
def add_leverages(
    row_start: np.ndarray,
    crossed: np.ndarray,
    slot: np.ndarray,
    row_variance: np.ndarray,
    border_variance: np.ndarray,
    loading: np.ndarray,
    leverage: np.ndarray,
) -> None:
    """Add Var(r) + Var(c) + 2 Cov(r, c) for a response's row r and each of its border levels c."""
    for j in range(len(row_start) - 1):
        variance = row_variance[j]
        for i in range(unsigned(row_start[j]), unsigned(row_start[j + 1])):
            leverage[i] += variance
    for t in range(len(crossed)):
        for i in range(len(leverage)):
            leverage[i] += border_variance[crossed[t, i]] - 2 * loading[slot[t, i]]


@kernel
def to_tilts(
    y: np.ndarray, weights: np.ndarray, residuals: np.ndarray, leverage: np.ndarray
) -> None:
    """Turn each leverage h into h w (1 - 2 p) / 2, the derivative of log |A| / 2 by its logit."""
    for i in range(len(y)):
        leverage[i] *= weights[i] * (0.5 - y[i] + residuals[i])
