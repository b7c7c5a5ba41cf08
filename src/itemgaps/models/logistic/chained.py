"""Chained equations: each item's gaps drawn from a ridge regression on the other items.

The regression is a continuation-ratio model (Agresti 2002, section 7.4.3): a logistic one of going
beyond each score that was reached, with common slopes and an intercept for each step.
"""

from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import kernel
from itemgaps.models.kernels.linalg import add_gram, cholesky, product, solve_lower, solve_upper
from itemgaps.models.kernels.loops import add_scaled, dot, largest_size
from itemgaps.models.logistic.newton import DECREMENT, MOST_STEPS, score_and_weight, step_length

_STALE_MOVE = 0.5  # logits
_BLOCK = 512  # gaps whose predictors fit in the cache


class Chain(NamedTuple):
    """What stays the same while the equations run.

    Item j has the responses from `first[j]` to `first[j + 1]`, of which those from `first_gap[j]`
    are gaps. Its predictors are the `covariates`, the person's mean on all other items, the
    items `predictors[j]`, and the steps after the first; `ridge` has a value for each.
    """

    person: np.ndarray
    first: np.ndarray
    first_gap: np.ndarray
    item_mean: np.ndarray
    top: np.ndarray
    covariates: np.ndarray  # covariates by persons
    rest_scale: np.ndarray  # from a person's sum over the other items to a standardised mean
    predictors: np.ndarray
    ridge: np.ndarray


@kernel
def run_chain(
    chain: Chain,
    score: np.ndarray,
    centred: np.ndarray,
    modes: np.ndarray,
    iterations: int,
    rng: np.random.Generator,
    record: np.ndarray,
) -> bool:
    """Redraw the gaps of `score`, starting from the item means (van Buuren 2007).

    `centred` (items by persons) follows the scores less their item means, and `modes` (items by
    predictors) keeps each regression as the start of its next fit. If `record` has a row for each
    response, it receives a gap's last uniform number, and its chance of going beyond each score.
    Returns whether all converged.
    """
    total = np.zeros(centred.shape[1])
    for item in range(len(centred)):
        for person in range(len(total)):
            total[person] += centred[item, person]
    drawn = np.empty(len(chain.ridge))
    steps = len(chain.covariates) + chain.predictors.shape[1]  # step k has this column plus k
    for iteration in range(iterations + 1):
        for item in range(len(modes)):
            start = chain.first[item]
            gap = chain.first_gap[item]
            end = chain.first[item + 1]
            regress = iteration > 0 and start < gap < end
            if regress:
                columns = _design(chain, item, chain.person[start:gap], centred, total)
                rows, beyond = _by_step(columns, score[start:gap], chain.top[item], steps)
                if not _fit_and_draw(rows, beyond, chain.ridge, modes[item], drawn, rng):
                    return False
            for block in range(gap, end, _BLOCK):
                persons = chain.person[block : min(block + _BLOCK, end)]
                if regress:
                    logit = product(_design(chain, item, persons, centred, total), drawn, True)
                else:
                    logit = np.zeros(len(persons))
                for i, person in enumerate(persons):
                    uniform, chance, value = rng.random(), 1.0, 0
                    for k in range(chain.top[item]):
                        if regress:
                            chance /= 1 + np.exp(-logit[i] - (drawn[steps + k] if k else 0.0))
                        else:
                            chance = min(max(chain.item_mean[item] - k, 0.0), 1.0)
                        value += uniform < chance
                        if len(record):
                            record[block + i, 0], record[block + i, k + 1] = uniform, chance
                    score[block + i] = value
                    total[person] -= centred[item, person]
                    centred[item, person] = score[block + i] - chain.item_mean[item]
                    total[person] += centred[item, person]
    return True


@kernel
def _design(
    chain: Chain, item: int, persons: np.ndarray, centred: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """The item's predictors, by `persons`."""
    columns, rest = np.empty((len(chain.ridge), len(persons))), len(chain.covariates)
    for k in range(rest):
        for i, person in enumerate(persons):
            columns[k, i] = chain.covariates[k, person]
    for i, person in enumerate(persons):
        columns[rest, i] = (total[person] - centred[item, person]) * chain.rest_scale[person]
    for k, other in enumerate(chain.predictors[item]):
        source, target = centred[other], columns[rest + 1 + k]
        for i in range(len(persons)):
            target[i] = source[persons[i]]
    for k in range(rest + 1 + chain.predictors.shape[1], len(columns)):
        columns[k] = 0.0
    return columns


@kernel
def _by_step(
    columns: np.ndarray, score: np.ndarray, top: int, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each step that a person faced, and whether the score went beyond it."""
    count = 0
    for value in score:
        count += min(value + 1, top)
    rows, beyond = np.empty((count, len(columns))), np.empty(count, dtype=np.int8)
    row = 0
    for i, value in enumerate(score):
        for k in range(min(value + 1, top)):
            for column in range(len(columns)):
                rows[row, column] = columns[column, i]
            if k:
                rows[row, steps + k] = 1.0
            beyond[row] = value > k
            row += 1
    return rows, beyond


@kernel
def _fit_and_draw(
    rows: np.ndarray,
    score: np.ndarray,
    ridge: np.ndarray,
    mode: np.ndarray,
    drawn: np.ndarray,
    rng: np.random.Generator,
) -> bool:
    """Move `mode` to the penalised maximum, and fill `drawn` from N(mode, Hessian^-1).

    The Hessian is renewed only after a logit has moved far enough to change it.
    """
    n, width = rows.shape
    logit, residual = product(rows, mode, False), np.empty(n)
    weighted, hessian = np.empty((n, width)), np.empty((width, width))
    moved = np.inf
    for _ in range(MOST_STEPS):
        stale = moved > _STALE_MOVE
        for i in range(n):
            residual[i], weight = score_and_weight(logit[i], score[i], 1.0)
            if stale:
                root = np.sqrt(weight)
                for k in range(width):
                    weighted[i, k] = root * rows[i, k]
        if stale:
            hessian[:], moved = 0.0, 0.0
            for k in range(width):
                hessian[k, k] = ridge[k]
            add_gram(hessian, weighted, 1.0)
            if not cholesky(hessian):
                return False
        step = product(rows, residual, True)
        for k in range(width):
            step[k] -= ridge[k] * mode[k]
        solve_lower(hessian, step)
        decrement = dot(step, step)
        solve_upper(hessian, step)
        move = product(rows, step, False)
        length = step_length(move, logit)
        add_scaled(mode, length, step)
        add_scaled(logit, length, move)
        moved += length * largest_size(move)
        if decrement < DECREMENT:
            for k in range(width):
                drawn[k] = rng.standard_normal()
            solve_upper(hessian, drawn)
            add_scaled(drawn, 1.0, mode)
            return True
    return False
