"""Where the search starts: usually a tenth of a standard error from the optimum.

The tree and each crossed factor are fitted as if the other effects were known. That needs no
matrix, so a sweep costs a fifth of a step of the search.
"""

import math

import numpy as np

from itemgaps.models.kernels.jit import inline, kernel, subroutine
from itemgaps.models.mixed.responses import bernoulli, to_tilts, unsigned
from itemgaps.models.mixed.structure import (
    ZERO_VARIANCE,
    Structure,
    level_variances,
    logits,
    shifted,
    spread,
    sums,
)

# Averaging over a normal effect of variance v flattens a logit by sqrt(1 + 0.346 v)
# (Zeger, Liang and Albert 1988).
_FLATTENING = 0.346
_SWEEPS, _ROUNDS = 2, 2
_LONGEST_SWEEP = 3.0  # logits


@subroutine
def start(
    structure: Structure, y: np.ndarray, counts: np.ndarray, intercept: int
) -> tuple[np.ndarray, np.ndarray]:
    """Parameters and effects. `counts` has each level's number of responses."""
    levels, p = structure.levels, structure.n_coefficients
    parameters, effects = np.zeros(p + len(levels.first) - 1), sums(levels, y.astype(np.float64))
    centre = _from_shares(
        levels.first, len(levels.tree.first_node) - 1, counts, effects, parameters[p:]
    )
    if intercept < 0:  # then several factors may take up the mean, which is left to the search
        return parameters, effects
    parameters[intercept] = centre
    for _ in range(_SWEEPS):
        swept = parameters.copy()
        modes = _sweep(structure, y, intercept, swept, effects)
        if not _trusted(shifted(structure, parameters, effects), shifted(structure, swept, modes)):
            break
        parameters, effects = swept, modes
    return parameters, effects


@kernel
def _trusted(before: np.ndarray, after: np.ndarray) -> bool:
    """A sweep is a Newton step without a line search, and a long one may have overshot."""
    far = 0
    for j in range(len(before)):
        far += not abs(after[j] - before[j]) < _LONGEST_SWEEP
    return far == 0


@kernel
def _from_shares(
    first: np.ndarray, depth: int, counts: np.ndarray, effects: np.ndarray, variances: np.ndarray
) -> float:
    """Turn the levels' right answers into `effects`, by shrunken logits. Returns the intercept."""
    right, count, total = 0.5, 1.0, 0.0
    for j in range(first[1]):
        right, count = right + effects[j], count + counts[j]
    mean, centre = right / count, math.log(right / (count - right))
    for k in range(len(variances)):
        variances[k] = 0.05
        for j in range(first[k], first[k + 1]):
            odds = (effects[j] + 4 * mean) / (counts[j] - effects[j] + 4 * (1 - mean))
            effects[j] = 0.0 if 0 < k < depth else math.log(odds) - centre
            variances[k] += effects[j] * effects[j] / (first[k + 1] - first[k])
        total += variances[k]
    for k in range(len(variances)):
        stretch = 1 + _FLATTENING * (total - variances[k])
        variances[k] *= stretch
        for j in range(first[k], first[k + 1]):
            effects[j] *= math.sqrt(stretch)
    return centre * math.sqrt(1 + _FLATTENING * total)


@subroutine
def _sweep(
    structure: Structure, y: np.ndarray, intercept: int, parameters: np.ndarray, effects: np.ndarray
) -> np.ndarray:
    """Update the parameters in the linear model of the working scores, and return its modes."""
    levels, p = structure.levels, structure.n_coefficients
    first, parent, depth = levels.first, levels.tree.parent, len(levels.tree.first_node) - 1
    residuals, weights = logits(structure, parameters, effects), np.empty(len(y))
    bernoulli(y, residuals, weights)
    weight, total = sums(levels, weights), sums(levels, residuals)
    own = np.empty(len(effects))
    _own_variances(first, depth, level_variances(structure, parameters), weight, own)
    tilts = spread(levels, own)
    to_tilts(y, weights, residuals, tilts)
    tilt = sums(levels, tilts)
    _working_totals(first, parent, depth, effects, weight, tilt, total)
    coefficients, at = parameters[structure.n_free :], intercept - structure.n_free
    for _ in range(_ROUNDS):
        scores, precision, traces = _shrunk(structure, parameters, weight, total)
        _regress(
            first, depth, structure.carried, at, weight, precision, total, scores, coefficients
        )
        _score_variances(first, scores, traces, parameters[p:])
    scores, _, _ = _shrunk(structure, parameters, weight, total + tilt)
    return scores * level_variances(structure, parameters)


@kernel
def _own_variances(
    first: np.ndarray, depth: int, variance: np.ndarray, weight: np.ndarray, own: np.ndarray
) -> None:
    """What each level adds to a response's leverage. The rows' ancestors lose their weight."""
    for j in range(len(own)):
        own[j] = variance[j] / (1 + variance[j] * weight[j])
    for j in range(first[1], first[depth]):
        own[j] = weight[j] = 0.0


@kernel
def _working_totals(
    first: np.ndarray,
    parent: np.ndarray,
    depth: int,
    effects: np.ndarray,
    weight: np.ndarray,
    tilt: np.ndarray,
    total: np.ndarray,
) -> None:
    """Turn the summed residuals into weight x the effect that they ask for, less the tilt.

    The mean residual is left to the tree, and the crossed factors share the rest.
    """
    for j in range(len(parent) - 1, -1, -1):
        effects[j] += effects[parent[j]]
    pull, mass, share = 0.0, 0.0, 1 / max(len(first) - 1 - depth, 1)
    for j in range(first[1]):
        pull, mass = pull + total[j] - tilt[j], mass + weight[j]
        total[j] += weight[j] * effects[j] - tilt[j]
    for j in range(first[1], first[depth]):
        total[j] = tilt[j] = 0.0
    for j in range(first[depth], first[-1]):
        total[j] = weight[j] * effects[j] + share * (total[j] - tilt[j] - weight[j] * pull / mass)


@subroutine
def _shrunk(
    structure: Structure, parameters: np.ndarray, weight: np.ndarray, total: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each level's score u / v, its weight after shrinkage, and that less its ancestors' part."""
    scores, precision, traces = total.copy(), weight.copy(), np.empty(len(total))
    variance, effect = level_variances(structure, parameters), np.empty(len(total))
    tree = structure.levels.tree
    tops = structure.levels.first[len(tree.first_node) - 2 :]
    _shrink(tree.parent, tops, variance, effect, scores, precision, traces)
    return scores, precision, traces


@kernel
def _shrink(
    parent: np.ndarray,
    tops: np.ndarray,
    variance: np.ndarray,
    effect: np.ndarray,
    scores: np.ndarray,
    precision: np.ndarray,
    traces: np.ndarray,
) -> None:
    """Going down, `effect` and `variance` become the mean and variance of each sum of effects.

    `tops` has the first levels of the factors without a parent. To each of those, the means of the
    others are as uncertain as a parent would be.
    """
    for j in range(len(scores)):
        share = 1 / (1 + variance[j] * precision[j])
        scores[j], precision[j] = share * scores[j], share * precision[j]
        if j < len(parent):
            scores[parent[j]] += scores[j]
            precision[parent[j]] += precision[j]
    of_means = 0.0
    for k in range(len(tops) - 1):
        of_means += 1 / _total(precision, tops[k], tops[k + 1])
    for k in range(len(tops) - 1):
        own = 1 / _total(precision, tops[k], tops[k + 1])
        for j in range(tops[k], tops[k + 1]):
            _descend(
                j, 0.0, own * (1 - own / of_means), variance, effect, scores, precision, traces
            )
    for j in range(len(parent) - 1, -1, -1):
        _descend(
            j, effect[parent[j]], variance[parent[j]], variance, effect, scores, precision, traces
        )


@inline
def _total(values: np.ndarray, low: int, high: int) -> float:
    total = 0.0
    for j in range(unsigned(low), unsigned(high)):
        total += values[j]
    return total


@inline
def _descend(
    j: int,
    above: float,
    unsure: float,
    variance: np.ndarray,
    effect: np.ndarray,
    scores: np.ndarray,
    precision: np.ndarray,
    traces: np.ndarray,
) -> None:
    share = 1 - variance[j] * precision[j]
    scores[j] -= precision[j] * above
    traces[j] = precision[j] * (1 - precision[j] * unsure)
    effect[j] = above + variance[j] * scores[j]
    variance[j] = share * (variance[j] + share * unsure)


@kernel
def _regress(
    first: np.ndarray,
    depth: int,
    carried: np.ndarray,
    intercept: int,
    weight: np.ndarray,
    precision: np.ndarray,
    total: np.ndarray,
    scores: np.ndarray,
    coefficients: np.ndarray,
) -> None:
    """Move into the coefficients what each factor's mean and carried columns explain, in turn."""
    for k in range(len(first) - 1):
        if 0 < k < depth:
            continue
        low, high = unsigned(first[k]), unsigned(first[k + 1])
        for c in range(len(carried)):
            # For the intercept the column is 1 in every factor. The others are centred.
            mass, along, own = 0.0, 0.0, 0.0 if c == intercept else 1.0
            for j in range(low, high):
                mass, along = mass + precision[j], along + precision[j] * carried[c, j]
            centre, pull, square = along / mass if own else -1.0, 0.0, 0.0
            for j in range(low, high):
                value = own * carried[c, j] - centre
                pull, square = pull + scores[j] * value, square + precision[j] * value * value
            if not square > 0:
                continue
            coefficients[c] += own * pull / square
            coefficients[intercept] -= centre * pull / square
            for j in range(low, high):
                explained = (own * carried[c, j] - centre) * pull / square
                total[j] -= weight[j] * explained
                scores[j] -= precision[j] * explained


@kernel
def _score_variances(
    first: np.ndarray, scores: np.ndarray, traces: np.ndarray, variances: np.ndarray
) -> None:
    """A step of Fisher scoring for each variance by itself, to at most 2 v + 0.2."""
    for k in range(len(variances)):
        gradient, curvature = 0.0, 1e-12
        for j in range(unsigned(first[k]), unsigned(first[k + 1])):
            gradient += scores[j] * scores[j] - traces[j]
            curvature += traces[j] * traces[j]
        change = min(gradient / curvature, variances[k] + 0.2)
        variances[k] = max(variances[k] + change, ZERO_VARIANCE)
