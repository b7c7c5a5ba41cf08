"""The sampler's steps that visit every observed score.

A score is k where its latent response, the item's `predicted` value plus a standard normal
residual, lies between the item's cuts k and k + 1 (Albert and Chib 1993).
"""

from typing import NamedTuple

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address
from scipy import special

from itemgaps.models.kernels.jit import inline, kernel

_REACH, _STEPS = 12, 256  # of the table, in SDs and in steps an SD
_BELOW = special.ndtr(np.linspace(-_REACH, _REACH, 2 * _REACH * _STEPS + 1))
_TINY = 1e-40

# Bound by symbol, as in `kernels/linalg.py`. Its second argument is Cython's, and is not used.
llvmlite.binding.add_symbol(
    "itemgaps_ndtri", get_cython_function_address("scipy.special.cython_special", "ndtri")
)
_quantile = types.ExternalFunction("itemgaps_ndtri", types.float64(types.float64, types.intc))


class Scores(NamedTuple):
    """The observed scores, each with its person and item."""

    person: np.ndarray
    item: np.ndarray
    score: np.ndarray


class Cuts(NamedTuple):
    """Each item's cuts from -inf to inf. A person's `spread` stretches them around its `centre`."""

    values: np.ndarray
    centre: np.ndarray
    spread: np.ndarray


@inline
def _bounds(scores: Scores, cuts: Cuts, i: int, predicted: float) -> tuple[float, float]:
    """Between which residuals score i comes about."""
    item, score = scores.item[i], scores.score[i]
    spread = cuts.spread[scores.person[i]]
    offset = (1 - spread) * cuts.centre[item] - predicted
    low, high = cuts.values[item, score], cuts.values[item, score + 1]
    return spread * low + offset, spread * high + offset


@inline
def _below(value: float) -> float:
    """The normal distribution function, from a table: several times quicker than erfc."""
    place = (min(max(value, -_REACH), _REACH - 1e-9) + _REACH) * _STEPS
    whole = np.uint32(place)
    return _BELOW[whole] + (place - whole) * (_BELOW[whole + 1] - _BELOW[whole])


@inline
def _between(low: float, high: float) -> float:
    """P(low < Z < high), taken in the lower tail, where it keeps its digits."""
    return _below(min(high, -low)) - _below(min(low, -high)) + _TINY


@kernel
def gains(
    scores: Scores, predicted: np.ndarray, old: Cuts, new: Cuts, group: np.ndarray, count: int
) -> np.ndarray:
    """What the `new` cuts add to the log-likelihood, in each of `count` groups of scores."""
    logs, ratios = np.zeros(count), np.ones(count)
    for i, own in enumerate(group):
        low, high = _bounds(scores, old, i, predicted[i])
        new_low, new_high = _bounds(scores, new, i, predicted[i])
        ratios[own] *= _between(new_low, new_high) / _between(low, high)
        if not 1e-200 < ratios[own] < 1e200:  # products spare a logarithm for each score
            logs[own] += np.log(ratios[own])
            ratios[own] = 1.0
    for own in range(count):
        logs[own] += np.log(ratios[own])
    return logs


@kernel
def draw_residuals(scores: Scores, predicted: np.ndarray, cuts: Cuts, drawn: np.ndarray) -> None:
    """Turn the uniform numbers in `drawn` into normal residuals that give the observed scores."""
    for i in range(len(drawn)):
        low, high = _bounds(scores, cuts, i, predicted[i])
        first, last = min(low, -high), min(high, -low)
        start = _below(first)
        value = _quantile(start + drawn[i] * (_below(last) - start), 0)
        drawn[i] = min(max(value, first), last) * (1.0 if low < -high else -1.0)


@kernel
def redraw_side(
    own: np.ndarray,
    other: np.ndarray,
    values: np.ndarray,
    partners: np.ndarray,
    residuals: np.ndarray,
    prior: np.ndarray,
    noise: np.ndarray,
) -> None:
    """Redraw one factor's abilities given its loadings, or its loadings given its abilities.

    Score i has the term `values[own[i]] * partners[other[i]]`, and the `residuals` follow the
    change. `prior` has each value's mean and precision, and is overwritten.
    """
    change, precision = prior[0], prior[1]
    for k in range(len(values)):
        change[k] = (change[k] - values[k]) * precision[k]
    for i in range(len(own)):
        partner = partners[other[i]]
        change[own[i]] += partner * residuals[i]
        precision[own[i]] += partner * partner
    for k in range(len(values)):
        change[k] = change[k] / precision[k] + noise[k] / np.sqrt(precision[k])
        values[k] += change[k]
    for i in range(len(own)):
        residuals[i] -= change[own[i]] * partners[other[i]]
