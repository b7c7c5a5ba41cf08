"""The Laplace log-likelihood, its gradient and its average information.

With modes u, variances V and A = Z'WZ + V^-1 (Bates et al. 2015; Raudenbush et al. 2000, eq. 9),

    l = log p(y | u) - u'V^-1 u / 2 - log |V A| / 2.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import kernel, subroutine
from itemgaps.models.kernels.loops import largest_size
from itemgaps.models.mixed.equations import (
    Equations,
    factorise,
    free_information,
    leverages,
    solve,
    solve_one,
)
from itemgaps.models.mixed.responses import bernoulli, to_tilts, unsigned
from itemgaps.models.mixed.schur import probed_determinant
from itemgaps.models.mixed.structure import (
    FreeTerms,
    Levels,
    Structure,
    level_variances,
    logits,
    shifted,
    spread,
    sums,
)

if TYPE_CHECKING:
    from itemgaps.models.mixed.probes import Probing

_STEADY = 0.1  # logits
_CERTAIN = 2e-18  # a smaller weight is that of a score which is certain


class Likelihood(NamedTuple):
    structure: Structure
    y: np.ndarray
    probing: Probing | None


class Expansion(NamedTuple):
    """The quadratic expansion of the penalised log-likelihood at some random effects."""

    effects: np.ndarray
    penalised: float
    residuals: np.ndarray
    equations: Equations
    to_mode: np.ndarray  # the Newton step of the effects
    gain: float  # what that step adds to `penalised`
    distance: float  # its largest entry


class Slope(NamedTuple):
    """The log-likelihood and its gradient, corrected to first order for the way to the modes."""

    loglik: float
    error: float  # the standard error that probes leave in it
    gradient: np.ndarray
    modes: np.ndarray
    explained: np.ndarray  # v - diag(A^-1)
    traces: np.ndarray  # tr(Z_k' P Z_k), with P = W - W Z A^-1 Z' W
    squares: np.ndarray  # of each factor's scores V^-1 u


@subroutine
def expand(likelihood: Likelihood, parameters: np.ndarray, effects: np.ndarray) -> Expansion:
    """Factorise the equations at `effects` and find the Newton step towards the modes."""
    structure, y, probing = likelihood
    residuals, weights = logits(structure, parameters, effects), np.empty(len(y))
    loglik = bernoulli(y, residuals, weights)
    variance = level_variances(structure, parameters)
    equations = factorise(structure.levels, weights, variance, probing)
    pull = sums(structure.levels, residuals)
    penalised = loglik - _penalise(effects, variance, pull)
    if equations.log_determinant == np.inf:
        penalised = -np.inf
    to_mode = solve_one(structure.levels, equations, pull)
    gain = np.dot(pull, to_mode) / 2
    return Expansion(effects, penalised, residuals, equations, to_mode, gain, _largest(to_mode))


@kernel
def _penalise(effects: np.ndarray, variance: np.ndarray, pull: np.ndarray) -> float:
    """u'V^-1 u / 2. Its gradient is taken from `pull`."""
    penalty = 0.0
    for j in range(len(effects)):
        score = effects[j] / variance[j]
        pull[j] -= score
        penalty += score * effects[j] / 2
    return penalty


_largest = kernel(largest_size)


@subroutine
def slope(likelihood: Likelihood, at: Expansion) -> Slope:
    """The log-likelihood and its analytic gradient.

    log |A| / 2 depends on each logit through its weight, with the derivative t, the tilt. One
    solve, A^-1 Z't, carries that through the movement of the modes.
    """
    structure, equations = likelihood.structure, at.equations
    levels, factors = structure.levels, len(structure.levels.first) - 1
    tilt, explained = leverages(levels, equations)
    to_tilts(likelihood.y, equations.weights, at.residuals, tilt)
    level_tilt = sums(levels, tilt)
    drift = solve_one(levels, equations, level_tilt)
    probed, error = probed_determinant(equations.inverse.probed)
    at_modes = at.penalised + at.gain - np.dot(level_tilt, at.to_mode)
    loglik = at_modes - (equations.log_determinant + probed) / 2

    modes, gradient = at.effects + at.to_mode, np.zeros(structure.n_coefficients + factors)
    traces, squares = np.zeros(factors), np.zeros(factors)
    by_level = equations.variance, modes, drift, explained
    _level_gradient(
        levels.first, structure.carried, *by_level, gradient[structure.n_free :], traces, squares
    )
    _free_gradient(structure.free, levels, at, tilt, drift, gradient)
    return Slope(loglik, error / 2, gradient, modes, explained, traces, squares)


@kernel
def _level_gradient(
    first: np.ndarray,
    carried: np.ndarray,
    variance: np.ndarray,
    modes: np.ndarray,
    drift: np.ndarray,
    explained: np.ndarray,
    gradient: np.ndarray,
    traces: np.ndarray,
    squares: np.ndarray,
) -> None:
    """With scores s = V^-1 u and n = s - V^-1 drift: F'n, and n's - s's / 2 - trace / 2."""
    for k in range(len(traces)):
        low, high = unsigned(first[k]), unsigned(first[k + 1])
        precision = 1 / variance[low]
        square, along, trace = 0.0, 0.0, 0.0
        for j in range(low, high):
            square += modes[j] * modes[j]
            along += modes[j] * drift[j]
            trace += explained[j]
        traces[k], squares[k] = trace * precision**2, square * precision**2
        gradient[len(carried) + k] = (squares[k] - traces[k]) / 2 - along * precision**2
        for c in range(len(carried)):
            total = 0.0
            for j in range(low, high):
                total += carried[c, j] * (modes[j] - drift[j])
            gradient[c] += total * precision


@subroutine
def _free_gradient(
    free: FreeTerms | None,
    levels: Levels,
    at: Expansion,
    tilt: np.ndarray,
    drift: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """X'(residuals - tilt - W Z (to_mode - drift))."""
    if free is not None:
        tilt += at.equations.weights * spread(levels, at.to_mode - drift)
        gradient[: free.border.width] = free.sums(np.subtract(at.residuals, tilt, out=tilt))


@subroutine
def information(structure: Structure, equations: Equations, here: Slope) -> np.ndarray:
    """D'PD, where D holds the fixed columns and each variance's working variate Z_k V^-1 u_k.

    The coefficients' block is their information given the variances, and the variances' block is
    twice the average information (Gilmour, Thompson and Cullis 1995, eq. 8). For D = Z F it is
    F'V^-1 (F - A^-1 V^-1 F).
    """
    levels, variance = structure.levels, equations.variance
    pulled = np.zeros((len(here.gradient) - structure.n_free, len(variance)))
    _pull_columns(levels.first, structure.carried, variance, here.modes, pulled)
    solved = solve(levels, equations, pulled)
    matrix = np.empty((len(pulled), len(pulled)))
    _unexplained_products(variance, pulled, solved, matrix)
    return _with_free(structure.free, levels, equations, pulled, solved, matrix)


@kernel
def _pull_columns(
    first: np.ndarray,
    carried: np.ndarray,
    variance: np.ndarray,
    modes: np.ndarray,
    pulled: np.ndarray,
) -> None:
    """V^-1 F, for the carried coefficients and then the variances."""
    for k in range(len(first) - 1):
        low, high = unsigned(first[k]), unsigned(first[k + 1])
        precision = 1 / variance[low]
        for c in range(len(carried)):
            for j in range(low, high):
                pulled[c, j] = carried[c, j] * precision
        for j in range(low, high):
            pulled[len(carried) + k, j] = modes[j] * precision**2


@kernel
def _unexplained_products(
    variance: np.ndarray, pulled: np.ndarray, solved: np.ndarray, matrix: np.ndarray
) -> None:
    for a in range(len(pulled)):
        for b in range(a + 1):
            total = 0.0
            for j in range(len(variance)):
                total += pulled[a, j] * (pulled[b, j] * variance[j] - solved[b, j])
            matrix[a, b] = matrix[b, a] = total


@subroutine
def _with_free(
    free: FreeTerms | None,
    levels: Levels,
    equations: Equations,
    pulled: np.ndarray,
    solved: np.ndarray,
    matrix: np.ndarray,
) -> np.ndarray:
    if free is not None:
        square, cross = free_information(levels, equations, free, pulled, solved)
        return np.vstack((np.hstack((square, cross.T)), np.hstack((cross, matrix))))
    return matrix


@subroutine
def mode_shift(
    structure: Structure, equations: Equations, here: Slope, step: np.ndarray
) -> np.ndarray:
    """How the modes move with a `step` of the parameters, to first order."""
    levels, changes = structure.levels, step[structure.n_coefficients :]
    shift = shifted(structure, step, np.zeros(len(here.modes)))
    pull = shift.copy()
    _pull_of_step(levels.first, equations.variance, here.modes, here.traces, changes, pull)
    _free_pull(structure.free, levels, equations.weights, step, pull)
    return solve_one(levels, equations, pull) - shift


@kernel
def _pull_of_step(
    first: np.ndarray,
    variance: np.ndarray,
    modes: np.ndarray,
    traces: np.ndarray,
    changes: np.ndarray,
    shift: np.ndarray,
) -> None:
    """Turn the coefficients' `shift` into V^-1 (shift + change V^-1 u).

    A variance's change is damped by 1 + change * mean diag(Z'PZ), which is exact for one balanced
    factor and keeps long steps from overshooting.
    """
    for k in range(len(changes)):
        damped = changes[k] / max(1 + changes[k] * traces[k] / (first[k + 1] - first[k]), 1e-3)
        for j in range(unsigned(first[k]), unsigned(first[k + 1])):
            shift[j] = (shift[j] + damped * modes[j] / variance[j]) / variance[j]


@subroutine
def _free_pull(
    free: FreeTerms | None, levels: Levels, weights: np.ndarray, step: np.ndarray, pull: np.ndarray
) -> None:
    if free is not None:
        pull -= sums(levels, free.spread(step) * weights)


@subroutine
def weights_are_steady(free: FreeTerms | None, weights: np.ndarray, step: np.ndarray) -> bool:
    """Whether `step` hardly moves the logits from which each free term has its information.

    An outlier that heads for certainty makes the standard error look tiny while its weight lasts,
    so a step can be short in standard errors and yet far from the optimum.
    """
    if free is not None:
        moves = np.minimum(np.abs(free.spread(step)), 1.0)
        for value in free.value:
            shares = weights * (weights > _CERTAIN) * value**2
            if np.dot(shares, moves) > _STEADY * shares.sum():
                return False
    return True
