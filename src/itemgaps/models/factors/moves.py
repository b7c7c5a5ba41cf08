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
_SHARES, _TAIL = 8192, 1 / 256  # the steps of the table of quantiles, and what it leaves out
_QUANTILES = special.ndtri(np.linspace(0, 1, _SHARES + 1).clip(_TAIL, 1 - _TAIL))
_SLOPES = np.sqrt(2 * np.pi) * np.exp(_QUANTILES**2 / 2)

# Bound by symbol, as in `kernels/linalg.py`. Its second argument is Cython's, and is not used.
llvmlite.binding.add_symbol(
    "itemgaps_ndtri", get_cython_function_address("scipy.special.cython_special", "ndtri")
)
_ndtri = types.ExternalFunction("itemgaps_ndtri", types.float64(types.float64, types.intc))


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
def _quantile(share: float) -> float:
    """Within 1e-6, by three terms of Taylor's series around the nearest entry of a table."""
    if not _TAIL < share < 1 - _TAIL:
        return _ndtri(share, 0)
    nearest = np.uint32(share * _SHARES + 0.5)
    step = (share - nearest / _SHARES) * _SLOPES[nearest]
    return _QUANTILES[nearest] * (1 + step * step / 2) + step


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
        value = _quantile(start + drawn[i] * (_below(last) - start))
        drawn[i] = min(max(value, first), last) * (1.0 if low < -high else -1.0)


@kernel
def add_moments(item: np.ndarray, residuals: np.ndarray, moments: np.ndarray) -> None:
    """Add the residuals and their squares to each item's row."""
    for i in range(len(item)):
        moments[item[i], 0] += residuals[i]
        moments[item[i], 1] += residuals[i] ** 2


@kernel
def move_scales(
    item: np.ndarray,
    shift: np.ndarray,
    stretch: np.ndarray,
    predicted: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Shift and stretch each item's latent responses, which take the place of `predicted`."""
    for i in range(len(item)):
        residuals[i] = (residuals[i] + shift[item[i]]) * stretch[item[i]]
        predicted[i] = predicted[i] * stretch[item[i]] + residuals[i]


@kernel
def add_main_terms(
    scores: Scores, home: np.ndarray, main: np.ndarray, abilities: np.ndarray, total: np.ndarray
) -> None:
    """Add each score's ability on its item's `home` factor, times the item's `main` loading."""
    for i in range(len(total)):
        item = scores.item[i]
        total[i] += main[item] * abilities[np.uint64(home[item]), scores.person[i]]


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
