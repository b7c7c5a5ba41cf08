"""The Laplace log-likelihood, its gradient and its average information.

With modes u, variances V and A = Z'WZ + V^-1 (Bates et al. 2015; Raudenbush et al. 2000, eq. 9),

    l = log p(y | u) - u'V^-1 u / 2 - log |V A| / 2.

Parameters are ordered: free coefficients, carried coefficients, variances. A fixed term is
*carried* where it is constant within the levels of a random factor: it then only shifts those
levels' effects, X = Z F, and costs no pass over the responses.
"""

from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import inline, subroutine
from itemgaps.models.kernels.linalg import cholesky, invert_cholesky
from itemgaps.models.mixed.equations import (
    Reduced,
    accumulate_down,
    eliminate,
    forward,
    level_sums,
    selected_inverse,
    solve,
    spread_rows,
)
from itemgaps.models.mixed.pattern import Border, Tree

# With odds within this of 1, a product of _RUN probabilities cannot underflow.
_MOST_ODDS = 1e18
_RUN = 16
_STEADY = 0.1  # logits


class Structure(NamedTuple):
    """All that a fit needs but the scores."""

    tree: Tree
    random: Border  # the factors outside the tree
    joint: Border  # those and then the free terms
    carried: np.ndarray  # F', [coefficient, level]


class Expansion(NamedTuple):
    """The quadratic expansion of the penalised log-likelihood at some random effects."""

    effects: np.ndarray
    penalised: float
    weights: np.ndarray
    residuals: np.ndarray
    precision: np.ndarray  # 1/v for each level
    reduced: Reduced
    inverse: np.ndarray
    log_determinant: float
    to_mode: np.ndarray  # the Newton step of the effects
    gain: float  # what that step adds to `penalised`


class Slope(NamedTuple):
    """The log-likelihood and its gradient, corrected to first order for the way to the modes."""

    loglik: float
    gradient: np.ndarray
    scores: np.ndarray  # V^-1 times the modes
    explained: np.ndarray  # v - diag(A^-1)
    traces: np.ndarray  # tr(Z_k' P Z_k), with P = W - W Z A^-1 Z' W


@subroutine
def n_free(structure: Structure) -> int:
    return structure.joint.width - structure.random.width


@subroutine
def variances_of(structure: Structure, parameters: np.ndarray) -> np.ndarray:
    return parameters[n_free(structure) + len(structure.carried) :]


@subroutine
def _free_predictor(structure: Structure, parameters: np.ndarray) -> np.ndarray:
    """The free terms' part of the linear predictor."""
    joint, skipped = structure.joint, structure.random.width
    predictor = np.zeros(structure.tree.row_start[-1])
    for t in range(len(joint.value)):
        column, value = joint.column[len(structure.random.column) + t], joint.value[t]
        for i in range(len(predictor)):
            predictor[i] += value[i] * parameters[np.uint32(column[i] - skipped)]
    return predictor


@subroutine
def weights_are_steady(structure: Structure, at: Expansion, step: np.ndarray) -> bool:
    """Whether `step` hardly moves the logits from which each free term has its information.

    An outlier that heads for certainty makes the standard error look tiny while its weight lasts,
    so a step can be short in standard errors and yet far from the optimum.
    """
    moves = _free_predictor(structure, step)
    for value in structure.joint.value:
        total, moved = 0.0, 0.0
        for i in range(len(value)):
            if at.weights[i] > 2 / _MOST_ODDS:
                share = at.weights[i] * value[i] ** 2
                total += share
                moved += share * min(abs(moves[i]), 1.0)
        if moved > _STEADY * total:
            return False
    return True


@subroutine
def _odds(structure: Structure, parameters: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """exp(eta), as a product with one exponential a level."""
    tree, carried = structure.tree, structure.carried
    by_level, first = effects.copy(), n_free(structure)
    for c in range(len(carried)):
        for j in range(len(by_level)):
            by_level[j] += carried[c, j] * parameters[first + c]
    accumulate_down(tree, by_level)
    for j in range(len(by_level)):
        by_level[j] = np.exp(by_level[j])
    odds, crossed = spread_rows(tree, by_level), by_level[len(tree.parent) :]
    for t in range(len(structure.random.column)):
        column = structure.random.column[t]
        for i in range(len(odds)):
            odds[i] *= crossed[column[i]]
    if first > 0:
        predictor = _free_predictor(structure, parameters)
        for i in range(len(odds)):
            odds[i] *= np.exp(predictor[i])
    return odds


@subroutine
def _bernoulli(y: np.ndarray, odds: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log-likelihood, the weights and the residuals."""
    n = len(y)
    weights = np.empty(n)
    residuals = np.empty(n)
    fitted = np.empty(n + _RUN)
    for i in range(n):
        bounded = odds[i] if odds[i] < _MOST_ODDS else _MOST_ODDS
        bounded = bounded if bounded > 1 / _MOST_ODDS else 1 / _MOST_ODDS
        wrong = 1 / (1 + bounded)
        right = bounded * wrong
        weights[i] = right * wrong
        residuals[i] = wrong if y[i] else -right
        fitted[i] = right if y[i] else wrong
    fitted[n:] = 1.0
    runs = (n + _RUN - 1) // _RUN
    products = np.ones(runs)
    for r in range(_RUN):
        part = fitted[r * runs : (r + 1) * runs]
        for i in range(runs):
            products[i] *= part[i]
    loglik = 0.0
    for product in products:
        loglik += np.log(product)
    return loglik, weights, residuals


@subroutine
def expand(
    structure: Structure, y: np.ndarray, parameters: np.ndarray, effects: np.ndarray
) -> Expansion:
    """Factorise the equations at `effects` and find the Newton step towards the modes."""
    tree = structure.tree
    border = structure.random
    variances = variances_of(structure, parameters)
    penalised, weights, residuals = _bernoulli(y, _odds(structure, parameters, effects))
    reduced = eliminate(tree, border, weights, variances)
    pull, precision = level_sums(tree, border, residuals), np.empty(len(effects))
    inverse = reduced.schur.copy()
    n_nodes = len(tree.parent)
    log_determinant = 0.0
    for k in range(len(variances)):
        for j in range(tree.first_level[k], tree.first_level[k + 1]):
            precision[j] = 1 / variances[k]
            pull[j] -= effects[j] * precision[j]
            penalised -= effects[j] ** 2 * precision[j] / 2
            if j < n_nodes:
                log_determinant += np.log(1 + variances[k] * reduced.weight[j])
            else:
                inverse[j - n_nodes, j - n_nodes] += precision[j]
    if not cholesky(inverse):
        penalised = -np.inf
    for c in range(border.width):
        log_determinant += np.log(inverse[c, c] ** 2 / precision[n_nodes + c])
    invert_cholesky(inverse)
    to_mode = solve(tree, border, reduced, inverse, pull)
    gain = dot(pull, to_mode) / 2
    return Expansion(
        effects,
        penalised,
        weights,
        residuals,
        precision,
        reduced,
        inverse,
        log_determinant,
        to_mode,
        gain,
    )


@inline
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@subroutine
def slope(structure: Structure, y: np.ndarray, parameters: np.ndarray, at: Expansion) -> Slope:
    """The log-likelihood and its analytic gradient.

    log |A| / 2 depends on each eta through its weight, with the derivative t = h w (1 - 2 mu) / 2
    at leverage h. One solve, A^-1 Z't, carries that through the movement of the modes.
    """
    tree = structure.tree
    border = structure.random
    variances = variances_of(structure, parameters)
    tilt, explained = selected_inverse(tree, border, at.reduced, at.inverse, variances)
    weights, residuals = at.weights, at.residuals
    for i in range(len(tilt)):
        tilt[i] *= weights[i] * (0.5 - y[i] + residuals[i])
    level_tilt = level_sums(tree, border, tilt)
    drift = solve(tree, border, at.reduced, at.inverse, level_tilt)
    loglik = at.penalised + at.gain - at.log_determinant / 2 - dot(level_tilt, at.to_mode)

    gradient, traces = np.zeros(len(parameters)), np.zeros(len(variances))
    scores, net = np.empty(len(drift)), np.empty(len(drift))
    first_variance = len(parameters) - len(variances)
    for k in range(len(variances)):
        for j in range(tree.first_level[k], tree.first_level[k + 1]):
            scores[j] = (at.effects[j] + at.to_mode[j]) * at.precision[j]
            net[j] = scores[j] - drift[j] * at.precision[j]
            traces[k] += explained[j] * at.precision[j] ** 2
            gradient[first_variance + k] += scores[j] * (net[j] - scores[j] / 2)
        gradient[first_variance + k] -= traces[k] / 2
    for c in range(len(structure.carried)):
        gradient[n_free(structure) + c] = dot(structure.carried[c], net)
    if n_free(structure) > 0:
        _free_gradient(structure, at, tilt, at.to_mode - drift, gradient)
    return Slope(loglik, gradient, scores, explained, traces)


@subroutine
def _free_gradient(
    structure: Structure, at: Expansion, tilt: np.ndarray, move: np.ndarray, gradient: np.ndarray
) -> None:
    """X'(residuals - tilt - W Z move) for the free terms."""
    tree, border, joint = structure.tree, structure.random, structure.joint
    accumulate_down(tree, move)
    working, crossed = spread_rows(tree, move), move[len(tree.parent) :]
    for t in range(len(border.column)):
        column = border.column[t]
        for i in range(len(working)):
            working[i] += crossed[column[i]]
    for i in range(len(working)):
        working[i] = at.residuals[i] - tilt[i] - at.weights[i] * working[i]
    for t in range(len(joint.value)):
        column, value = joint.column[len(border.column) + t], joint.value[t]
        for i in range(len(working)):
            gradient[np.uint32(column[i] - border.width)] += value[i] * working[i]


@subroutine
def information(
    structure: Structure, parameters: np.ndarray, at: Expansion, scores: np.ndarray
) -> np.ndarray:
    """D'PD, where D holds the fixed columns and each variance's working variate Z_k scores_k.

    The coefficients' block is their information given the variances, and the variances' block is
    twice the average information (Gilmour, Thompson and Cullis 1995, eq. 8). For D = Z F it is
    F'V^-1 F - F'V^-1 A^-1 V^-1 F, which needs only the forward half of a solve.
    """
    tree, variances = structure.tree, variances_of(structure, parameters)
    size = len(parameters)
    free = n_free(structure)
    width = structure.random.width
    reduced = eliminate(tree, structure.joint, at.weights, variances) if free else at.reduced
    matrix, coupling = np.zeros((size, size)), np.zeros((size, width))
    for a in range(free):
        for c in range(width):
            coupling[a, c] = reduced.schur[width + a, c]
        for b in range(a + 1):
            matrix[a, b] = reduced.schur[width + a, width + b]

    columns = _level_columns(structure, scores)
    nodes = np.empty((len(columns), len(tree.parent)))
    for a in range(len(columns)):
        pulled = columns[a] * at.precision
        own, crossed = forward(tree, structure.joint, reduced, pulled)
        for j in range(len(own)):
            nodes[a, j] = own[j]
        for c in range(width):
            coupling[free + a, c] = -crossed[c]
        for b in range(free):
            matrix[free + a, b] = -crossed[width + b]
        for b in range(a + 1):
            matrix[free + a, free + b] = dot(pulled, columns[b]) - dot(own, nodes[b])

    solved = np.dot(coupling, at.inverse) if width else coupling
    for a in range(size):
        for b in range(a + 1):
            matrix[a, b] -= dot(solved[a], coupling[b])
            matrix[b, a] = matrix[a, b]
    return matrix


@subroutine
def _level_columns(structure: Structure, scores: np.ndarray) -> np.ndarray:
    """F' for the carried coefficients and then the variances."""
    carried, first_level = structure.carried, structure.tree.first_level
    columns = np.zeros((len(carried) + len(first_level) - 1, len(scores)))
    for c in range(len(carried)):
        for j in range(len(scores)):
            columns[c, j] = carried[c, j]
    for k in range(len(first_level) - 1):
        for j in range(first_level[k], first_level[k + 1]):
            columns[len(carried) + k, j] = scores[j]
    return columns


@subroutine
def predict_modes(structure: Structure, at: Expansion, here: Slope, step: np.ndarray) -> np.ndarray:
    """The modes after a `step` of the parameters, to first order.

    A variance's step is damped by 1 + step * mean diag(Z'PZ), which is exact for one balanced
    factor and keeps long steps from overshooting.
    """
    tree = structure.tree
    carried = structure.carried
    free = n_free(structure)
    shift, pull = np.zeros(len(at.effects)), np.empty(len(at.effects))
    for c in range(len(carried)):
        for j in range(len(shift)):
            shift[j] += carried[c, j] * step[free + c]
    for k, change in enumerate(variances_of(structure, step)):
        low, high = tree.first_level[k], tree.first_level[k + 1]
        damped = change / max(1 + change * here.traces[k] / (high - low), 1e-3)
        for j in range(low, high):
            pull[j] = (shift[j] + damped * here.scores[j]) * at.precision[j]
    if free > 0:
        pushed = level_sums(tree, structure.random, _free_predictor(structure, step) * at.weights)
        for j in range(len(pull)):
            pull[j] -= pushed[j]
    modes = solve(tree, structure.random, at.reduced, at.inverse, pull)
    for j in range(len(modes)):
        modes[j] += at.effects[j] + at.to_mode[j] - shift[j]
    return modes
