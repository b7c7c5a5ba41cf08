"""Guarded Newton steps on the coefficients and variances, with the modes moving along."""

import math
from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import subroutine
from itemgaps.models.mixed.curvature import newton_step
from itemgaps.models.mixed.laplace import (
    Expansion,
    Likelihood,
    Slope,
    expand,
    information,
    mode_shift,
    slope,
    weights_are_steady,
)
from itemgaps.models.mixed.structure import ZERO_VARIANCE

_MOST_STEPS = 200
_MOST_HALVINGS = 30
_TIGHT_MODES = 1e-6
SECANTS = 3
_FEW = 1_000_000  # numbers


class Optimum(NamedTuple):
    """The estimates. The information and `explained` are those of `last_step` before them."""

    parameters: np.ndarray
    effects: np.ndarray
    loglik: float
    loglik_error: float
    converged: bool
    last_step: np.ndarray
    information: np.ndarray
    explained: np.ndarray
    secants: np.ndarray


class _Past(NamedTuple):
    """The point that a step came from. Only where it `teaches` does the step become a secant."""

    parameters: np.ndarray
    gradient: np.ndarray
    secants: np.ndarray
    teaches: bool


class _Point(NamedTuple):
    """A point and the step from it. It keeps nothing as long as the responses."""

    parameters: np.ndarray
    slope: Slope
    distance: float  # of the effects from the modes
    uncertainty: float  # a bound on the error of the log-likelihood
    information: np.ndarray
    secants: np.ndarray
    step: np.ndarray
    shift: np.ndarray  # of the modes, with the step
    remaining: float  # the squared standard errors to the optimum
    steady: bool


@subroutine
def maximise(
    likelihood: Likelihood,
    parameters: np.ndarray,
    effects: np.ndarray,
    secants: np.ndarray,
    tolerance: float,
    wild: bool,
) -> Optimum:
    """Step until what remains is under `tolerance` standard errors, and take that step too.

    `secants` are those of an earlier search, or zeros. `wild` says that a term has outliers, which
    make that measure untrustworthy by itself.
    """
    none, reach, converged = np.zeros(secants.shape), 1.0, False
    past = _Past(parameters, parameters, secants, False)
    here = _visit(likelihood, parameters, effects, reach, wild, past)
    for steps in range(_MOST_STEPS):
        converged = here.steady and here.remaining < tolerance**2 and here.distance < tolerance
        if converged or not math.isfinite(here.remaining):
            break
        # A long first step says little about the curvature after it.
        teaches = here.steady and (steps > 0 or here.remaining < 1)
        past = _Past(
            here.parameters, here.slope.gradient, here.secants if here.steady else none, teaches
        )
        reach = max(0.3 * reach, _TIGHT_MODES)
        here, rose = _advance(likelihood, here, reach, wild, past)
        if not rose:
            break
    top = here.slope
    step = here.step if math.isfinite(here.remaining) else none[0]
    loglik = top.loglik + np.dot(top.gradient, step) - here.remaining / 2
    final = _moved(likelihood.structure.n_coefficients, here.parameters, step, 1.0)
    modes = top.modes + here.shift
    return Optimum(
        final,
        modes,
        loglik,
        top.error,
        converged,
        step,
        here.information,
        top.explained,
        here.secants,
    )


@subroutine
def _advance(
    likelihood: Likelihood, start: _Point, reach: float, wild: bool, past: _Past
) -> tuple[_Point, bool]:
    """Halve the step until the likelihood does not fall."""
    length = 1.0
    for _ in range(_MOST_HALVINGS):
        moved = _moved(likelihood.structure.n_coefficients, start.parameters, start.step, length)
        ahead = _visit(
            likelihood, moved, start.slope.modes + length * start.shift, reach, wild, past
        )
        if ahead.slope.loglik >= start.slope.loglik - start.uncertainty - ahead.uncertainty:
            return ahead, True
        reach, length = _TIGHT_MODES, length / 2
    return start, False


@subroutine
def _visit(
    likelihood: Likelihood,
    parameters: np.ndarray,
    effects: np.ndarray,
    reach: float,
    wild: bool,
    past: _Past,
) -> _Point:
    structure, p = likelihood.structure, likelihood.structure.n_coefficients
    at = _near_modes(likelihood, parameters, effects, reach)
    here = slope(likelihood, at)
    matrix = information(structure, at.equations, here)
    secants = _secants(past, parameters, here.gradient) if past.teaches else past.secants
    step, remaining = newton_step(
        structure.levels.first,
        matrix,
        here.traces,
        here.squares,
        secants,
        here.gradient,
        parameters[p:],
    )
    steady = not wild or weights_are_steady(structure.free, at.equations.weights, step)
    step = _restrained(p, parameters, step)
    shift = mode_shift(structure, at.equations, here, step)
    off_modes = at.gain * at.distance + np.dot(at.to_mode, at.to_mode)
    uncertainty = off_modes + 1e-12 * abs(at.penalised) + here.error
    return _Point(
        parameters, here, at.distance, uncertainty, matrix, secants, step, shift, remaining, steady
    )


@subroutine
def _near_modes(
    likelihood: Likelihood, parameters: np.ndarray, effects: np.ndarray, reach: float
) -> Expansion:
    """Step-halving Newton on the effects, until none is further than `reach` from its mode."""
    at, length = expand(likelihood, parameters, effects), 1.0
    for _ in range(_MOST_STEPS):
        if not at.distance > reach or length < 0.5**_MOST_HALVINGS:
            break
        trial = expand(likelihood, parameters, at.effects + length * at.to_mode)
        if trial.penalised >= at.penalised - 1e-12 * abs(at.penalised):
            at, length = trial, 1.0
        else:
            length /= 2
    return at


@subroutine
def _secants(past: _Past, parameters: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The past's, with the step from there in place of the oldest."""
    secants = np.empty(past.secants.shape)
    for a in range(len(parameters)):
        for row in range(len(secants) - 2):
            secants[row, a] = past.secants[row + 2, a]
        secants[-2, a] = parameters[a] - past.parameters[a]
        secants[-1, a] = past.gradient[a] - gradient[a]
    return secants


@subroutine
def _restrained(first_variance: int, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The step, shortened so that no variance grows past 4 v + 2."""
    length = 1.0
    for a in range(first_variance, len(step)):
        length = min(length, (3 * parameters[a] + 2) / max(step[a], 1e-9))
    return length * step


@subroutine
def _moved(
    first_variance: int, parameters: np.ndarray, step: np.ndarray, length: float
) -> np.ndarray:
    moved = parameters + length * step
    for a in range(first_variance, len(moved)):
        if moved[a] < 2 * ZERO_VARIANCE:
            moved[a] = ZERO_VARIANCE
    return moved


@subroutine
def gradient_changes(
    likelihood: Likelihood, parameters: np.ndarray, effects: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """How the analytic gradient changes over each of the small `steps`."""
    changes = np.empty(steps.shape)
    at_once = max(len(likelihood.y), _FEW) // len(effects) + 1
    for low in range(0, len(steps), at_once):
        gradient, modes = _modes_after(likelihood, parameters, effects, steps[low : low + at_once])
        for s, moved in enumerate(modes, low):
            ahead = slope(likelihood, expand(likelihood, parameters + steps[s], moved)).gradient
            for a in range(len(parameters)):
                changes[s, a] = ahead[a] - gradient[a]
    return changes


@subroutine
def _modes_after(
    likelihood: Likelihood, parameters: np.ndarray, effects: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient here and the effects after each step, so that the equations can be freed.

    Both ends of a step lie equally far off the modes, so that this error cancels.
    """
    at = expand(likelihood, parameters, effects)
    here, modes = slope(likelihood, at), np.empty((len(steps), len(effects)))
    for s in range(len(steps)):
        shift = mode_shift(likelihood.structure, at.equations, here, steps[s])
        np.add(effects, shift, modes[s])
    return here.gradient, modes
