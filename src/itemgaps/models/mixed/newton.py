"""Guarded Newton steps on the coefficients and variances, with the modes moving along."""

from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import kernel, subroutine
from itemgaps.models.kernels.linalg import cholesky, solve_lower, solve_upper
from itemgaps.models.mixed.equations import level_sums
from itemgaps.models.mixed.laplace import (
    Expansion,
    Slope,
    Structure,
    dot,
    expand,
    information,
    predict_modes,
    slope,
    variances_of,
    weights_are_steady,
)

# Stands for a variance of zero: V^-1 stays finite and keeps eight digits of the information.
ZERO_VARIANCE = 1e-8
_MOST_STEPS = 200
_MOST_HALVINGS = 30
_TIGHT_MODES = 1e-6
_SECANTS = 3


class Point(NamedTuple):
    parameters: np.ndarray
    expansion: Expansion
    slope: Slope


class Optimum(NamedTuple):
    """The estimates, and the last expansion, which lies `last_step` before them."""

    parameters: np.ndarray
    effects: np.ndarray
    loglik: float
    converged: bool
    last_step: np.ndarray
    information: np.ndarray
    explained: np.ndarray


@subroutine
def _largest(values: np.ndarray) -> float:
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return largest


@subroutine
def _along(start: np.ndarray, length: float, direction: np.ndarray) -> np.ndarray:
    end = np.empty(len(start))
    for i in range(len(start)):
        end[i] = start[i] + length * direction[i]
    return end


@subroutine
def _near_modes(
    structure: Structure, y: np.ndarray, parameters: np.ndarray, effects: np.ndarray, reach: float
) -> Expansion:
    """Step-halving Newton on the effects, until none is further than `reach` from its mode."""
    at, length = expand(structure, y, parameters, effects), 1.0
    for _ in range(_MOST_STEPS):
        if not _largest(at.to_mode) > reach or length < 0.5**_MOST_HALVINGS:
            break
        trial = expand(structure, y, parameters, _along(at.effects, length, at.to_mode))
        if trial.penalised >= at.penalised - 1e-12 * abs(at.penalised):
            at, length = trial, 1.0
        else:
            length /= 2
    return at


@subroutine
def _uncertainty(at: Expansion) -> float:
    """A bound on the error of the log-likelihood that comes from being off the modes."""
    return at.gain * _largest(at.to_mode) + dot(at.to_mode, at.to_mode) + 1e-12 * abs(at.penalised)


@subroutine
def _start(
    structure: Structure, y: np.ndarray, size: int, intercept: int
) -> tuple[np.ndarray, np.ndarray]:
    """Parameters and effects from the levels' shrunken logits."""
    tree, parameters = structure.tree, np.zeros(size)
    scores = y.astype(np.float64)
    right = level_sums(tree, structure.random, scores)
    counts = level_sums(tree, structure.random, np.ones(len(y)))
    mean = (dot(scores, scores) + 0.5) / (len(y) + 1)
    centre, effects = np.log(mean / (1 - mean)), np.zeros(len(right))
    variances = variances_of(structure, parameters)
    for k in range(len(variances)):
        low, high = tree.first_level[k], tree.first_level[k + 1]
        variances[k] = 0.05
        if 0 < k < tree.depth:
            continue
        for j in range(low, high):
            share = (right[j] + 4 * mean) / (counts[j] + 4)
            effects[j] = np.log(share / (1 - share)) - centre
            variances[k] += effects[j] ** 2 / (high - low)
    spread = 0.0
    for variance in variances:
        spread += variance
    if intercept >= 0:
        parameters[intercept] = centre * np.sqrt(1 + 0.346 * spread)
    for k in range(len(variances)):
        # Averaging over the other factors flattens a logit (Zeger, Liang and Albert 1988).
        stretch = np.sqrt(1 + 0.346 * (spread - variances[k]))
        for j in range(tree.first_level[k], tree.first_level[k + 1]):
            effects[j] *= stretch
        variances[k] *= stretch**2
    return parameters, effects


@subroutine
def _curvature(structure: Structure, matrix: np.ndarray, here: Slope) -> np.ndarray:
    """The average information, scaled to the expected information far from the optimum.

    The scale tr(Z'PZ) / |scores|^2 tends to 1. With it one balanced factor takes one step.
    """
    first_level, curvature = structure.tree.first_level, matrix.copy()
    for k in range(len(here.traces)):
        a = len(matrix) - len(here.traces) + k
        scores = here.scores[first_level[k] : first_level[k + 1]]
        trace = max(here.traces[k], 1e-12)
        scale = np.sqrt(trace / (2 * dot(scores, scores) + 1e-12 * trace))
        for b in range(len(matrix)):
            curvature[a, b] *= scale
            curvature[b, a] *= scale
        curvature[a, a] += 1e-3 * trace**2 / len(scores)
    return curvature


@subroutine
def _learn(curvature: np.ndarray, step: np.ndarray, fall: np.ndarray) -> None:
    """Powell's damped BFGS update, so that the gradient falls by `fall` along `step`."""
    expected = np.empty(len(step))
    for a in range(len(step)):
        expected[a] = dot(curvature[a], step)
    assumed, found = dot(step, expected), dot(step, fall)
    if not assumed > 0:
        return
    trust = 1.0 if found > 0.2 * assumed else 0.8 * assumed / (assumed - found)
    seen = _along(expected, trust, _along(fall, -1.0, expected))
    found = dot(step, seen)
    for a in range(len(step)):
        for b in range(len(step)):
            curvature[a, b] += seen[a] * seen[b] / found - expected[a] * expected[b] / assumed


@subroutine
def _bounded_step(curvature: np.ndarray, gradient: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The Newton step, with each variance that it would take below zero held at zero."""
    size, first = len(gradient), len(gradient) - len(variances)
    held, step = np.zeros(size, dtype=np.bool_), np.zeros(size)
    for k in range(len(variances)):
        held[first + k] = variances[k] <= ZERO_VARIANCE and gradient[first + k] <= 0
    for _ in range(len(variances) + 1):
        matrix, step = curvature.copy(), gradient.copy()
        for a in range(first, size):
            if held[a]:
                change = ZERO_VARIANCE - variances[a - first]
                for b in range(size):
                    step[b] -= matrix[a, b] * change
                    matrix[a, b] = matrix[b, a] = 0.0
                matrix[a, a], step[a] = 1.0, change
        if not cholesky(matrix):
            step[:] = np.nan
            break
        solve_lower(matrix, step)
        solve_upper(matrix, step)
        worst, soonest = -1, 1.0
        for a in range(first, size):
            room = variances[a - first] - ZERO_VARIANCE
            if not held[a] and room < -step[a] * soonest:
                worst, soonest = a, room / -step[a]
        if worst < 0:
            break
        held[worst] = True
    return step


@subroutine
def _advance(structure: Structure, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
    moved = _along(parameters, 1.0, step)
    variances = variances_of(structure, moved)
    for k in range(len(variances)):
        if variances[k] < 2 * ZERO_VARIANCE:
            variances[k] = ZERO_VARIANCE
    return moved


@subroutine
def _step_along(
    structure: Structure, y: np.ndarray, start: Point, step: np.ndarray, reach: float
) -> tuple[Point, bool]:
    """Halve `step` until the likelihood does not fall. No variance grows past 4 v + 2."""
    parameters, at, here = start
    length, growth = 1.0, variances_of(structure, step)
    for k, variance in enumerate(variances_of(structure, parameters)):
        length = min(length, (3 * variance + 2) / max(growth[k], 1e-9))
    for _ in range(_MOST_HALVINGS):
        tried = _along(step, length - 1, step)
        moved = _advance(structure, parameters, tried)
        there = _near_modes(structure, y, moved, predict_modes(structure, at, here, tried), reach)
        ahead = slope(structure, y, moved, there)
        if ahead.loglik >= here.loglik - _uncertainty(at) - _uncertainty(there):
            return Point(moved, there, ahead), True
        reach, length = _TIGHT_MODES, length / 2
    return start, False


@kernel
def maximise(
    structure: Structure, y: np.ndarray, size: int, intercept: int, tolerance: float, wild: bool
) -> Optimum:
    """Step until what remains is under `tolerance` standard errors, and take that step too.

    `wild` says that a term has outliers, which make that measure untrustworthy by itself.
    """
    parameters, effects = _start(structure, y, size, intercept)
    reach, steps = 1.0, 0
    step, remaining = np.zeros(size), np.inf
    at = _near_modes(structure, y, parameters, effects, reach)
    here = slope(structure, y, parameters, at)
    taken, falls = np.zeros((_SECANTS, size)), np.zeros((_SECANTS, size))
    first_secant = 1  # a long step, such as the first, says little about the curvature after it
    while True:
        matrix = information(structure, parameters, at, here.scores)
        curvature = _curvature(structure, matrix, here)
        for past in range(max(steps - _SECANTS, first_secant), steps):
            _learn(curvature, taken[past % _SECANTS], falls[past % _SECANTS])
        proposed = _bounded_step(curvature, here.gradient, variances_of(structure, parameters))
        converged = False
        if not np.isfinite(dot(proposed, proposed)):
            break
        step, remaining = proposed, 0.0
        for a in range(size):
            remaining += step[a] * dot(curvature[a], step)
        converged = remaining < tolerance**2 and _largest(at.to_mode) < tolerance
        if wild and not weights_are_steady(structure, at, step):
            converged, first_secant = False, steps + 1
        if converged or steps == _MOST_STEPS:
            break
        reach = max(0.3 * reach, _TIGHT_MODES)
        ahead, rose = _step_along(structure, y, Point(parameters, at, here), step, reach)
        if not rose:
            break
        for a in range(size):
            taken[steps % _SECANTS, a] = ahead.parameters[a] - parameters[a]
            falls[steps % _SECANTS, a] = here.gradient[a] - ahead.slope.gradient[a]
        parameters, at, here = ahead
        steps += 1

    final = _advance(structure, parameters, step)
    effects = predict_modes(structure, at, here, step)
    loglik = here.loglik + dot(here.gradient, step) - remaining / 2
    return Optimum(final, effects, loglik, converged, step, matrix, here.explained)


@kernel
def gradient_changes(
    structure: Structure,
    y: np.ndarray,
    parameters: np.ndarray,
    effects: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """How the analytic gradient changes over each of the small `steps`."""
    at = expand(structure, y, parameters, effects)
    here, changes = slope(structure, y, parameters, at), np.empty_like(steps)
    for s in range(len(steps)):
        # Both ends lie equally far off the modes, so that this error cancels.
        modes = _along(predict_modes(structure, at, here, steps[s]), -1.0, at.to_mode)
        moved = _along(parameters, 1.0, steps[s])
        ahead = slope(structure, y, moved, expand(structure, y, moved, modes))
        for a in range(len(parameters)):
            changes[s, a] = ahead.gradient[a] - here.gradient[a]
    return changes
