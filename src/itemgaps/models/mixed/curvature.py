"""The curvature that the search assumes, and the step that follows from it."""

import math

import numpy as np

from itemgaps.models.kernels.jit import kernel, subroutine
from itemgaps.models.kernels.linalg import cholesky, solve_lower, solve_upper
from itemgaps.models.kernels.loops import dot
from itemgaps.models.mixed.structure import ZERO_VARIANCE


@kernel
def newton_step(
    first_level: np.ndarray,
    information: np.ndarray,
    traces: np.ndarray,
    squares: np.ndarray,
    secants: np.ndarray,
    gradient: np.ndarray,
    variances: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The step, and its squared length in standard errors. That is NaN where there is none.

    The rows of `secants` are in turn a step, and by how much the gradient fell along it.
    """
    curvature = _scaled(first_level, information, traces, squares)
    for past in range(0, len(secants), 2):
        _learn(curvature, secants[past], secants[past + 1])
    step, remaining = _bounded_step(curvature, gradient, variances), 0.0
    for a in range(len(step)):
        remaining += step[a] * dot(curvature[a], step)
    return step, remaining


@subroutine
def _scaled(
    first_level: np.ndarray, information: np.ndarray, traces: np.ndarray, squares: np.ndarray
) -> np.ndarray:
    """The average information, scaled to the expected information far from the optimum.

    The scale tr(Z'PZ) / |scores|^2 tends to 1. With it one balanced factor takes one step.
    """
    curvature = information.copy()
    for k in range(len(traces)):
        a, trace = len(curvature) - len(traces) + k, max(traces[k], 1e-12)
        scale = math.sqrt(trace / (2 * squares[k] + 1e-12 * trace))
        for b in range(len(curvature)):
            curvature[a, b] *= scale
            curvature[b, a] *= scale
        curvature[a, a] += 1e-3 * trace**2 / (first_level[k + 1] - first_level[k])
    return curvature


@subroutine
def _learn(curvature: np.ndarray, step: np.ndarray, fall: np.ndarray) -> None:
    """Powell's damped BFGS update, so that the gradient falls by `fall` along `step`."""
    expected, seen = step.copy(), step.copy()
    for a in range(len(step)):
        expected[a] = dot(curvature[a], step)
    assumed, found = dot(step, expected), dot(step, fall)
    if not assumed > 0:
        return
    trust = 1.0 if found > 0.2 * assumed else 0.8 * assumed / (assumed - found)
    for a in range(len(step)):
        seen[a] = expected[a] + trust * (fall[a] - expected[a])
    found = dot(step, seen)
    for a in range(len(step)):
        for b in range(len(step)):
            curvature[a, b] += seen[a] * seen[b] / found - expected[a] * expected[b] / assumed


@subroutine
def _bounded_step(curvature: np.ndarray, gradient: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The Newton step, with each variance that it would take below zero held at zero."""
    first, held = len(gradient) - len(variances), variances.copy()
    for k in range(len(variances)):
        held[k] = variances[k] <= ZERO_VARIANCE and gradient[first + k] <= 0
    while True:
        step = _step_holding(curvature, gradient, variances, held)
        worst, soonest = -1, 1.0
        for k in range(len(variances)):
            room, fall = variances[k] - ZERO_VARIANCE, -step[first + k]
            if not held[k] and room < fall * soonest:
                worst, soonest = k, room / fall
        if worst < 0:
            return step
        held[worst] = True


@subroutine
def _step_holding(
    curvature: np.ndarray, gradient: np.ndarray, variances: np.ndarray, held: np.ndarray
) -> np.ndarray:
    matrix, step = curvature.copy(), gradient.copy()
    for k in range(len(variances)):
        if held[k]:
            a, change = len(step) - len(variances) + k, ZERO_VARIANCE - variances[k]
            for b in range(len(step)):
                step[b] -= matrix[a, b] * change
                matrix[a, b] = matrix[b, a] = 0.0
            matrix[a, a], step[a] = 1.0, change
    if not cholesky(matrix):
        step[0] = math.nan
    solve_lower(matrix, step)
    solve_upper(matrix, step)
    return step
