"""Chained equations: each item's gaps drawn from a ridge regression on the other items."""

from typing import NamedTuple

import numpy as np

from itemgaps.models.jit import kernel
from itemgaps.models.linalg import add_gram, cholesky, solve_lower, solve_upper
from itemgaps.models.logistic.newton import DECREMENT, MOST_STEPS, score_and_weight, step_length

_STALE_MOVE = 0.5


class Chain(NamedTuple):
    """What stays the same while the equations run.

    Item j has the responses from `first[j]` to `first[j + 1]`, of which those from `first_gap[j]`
    are gaps. Its predictors are the `covariates`, the person's mean on all other items, and the
    items `predictors[j]`; `ridge` has a value for each.
    """

    person: np.ndarray
    first: np.ndarray
    first_gap: np.ndarray
    item_mean: np.ndarray
    covariates: np.ndarray  # persons by covariates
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
) -> bool:
    """Redraw the gaps of `score`, starting from the item means (van Buuren 2007).

    `centred` (persons by items) follows the scores less their item means, and `modes` (items by
    predictors) keeps each regression as the start of its next fit. Returns whether all converged.
    """
    total = np.zeros(len(centred))
    for person in range(len(centred)):
        total[person] = centred[person].sum()
    for iteration in range(iterations + 1):
        for item in range(len(modes)):
            start, gap, end = chain.first[item], chain.first_gap[item], chain.first[item + 1]
            if gap == end:
                continue
            chance = np.full(end - gap, chain.item_mean[item])
            if iteration > 0 and gap > start:
                rows = _design(chain, item, centred, total)
                drawn = modes[item].copy()
                if not _fit_and_draw(
                    rows[: gap - start], score[start:gap], chain.ridge, modes[item], drawn, rng
                ):
                    return False
                chance = 1 / (1 + np.exp(-(rows[gap - start :] @ drawn)))
            for i in range(gap, end):
                person, score[i] = chain.person[i], rng.random() < chance[i - gap]
                total[person] -= centred[person, item]
                centred[person, item] = score[i] - chain.item_mean[item]
                total[person] += centred[person, item]
    return True


@kernel
def _design(chain: Chain, item: int, centred: np.ndarray, total: np.ndarray) -> np.ndarray:
    persons = chain.person[chain.first[item] : chain.first[item + 1]]
    covariates, others = chain.covariates, chain.predictors[item]
    rows, rest = np.empty((len(persons), len(chain.ridge))), covariates.shape[1]
    for i, person in enumerate(persons):
        for k in range(rest):
            rows[i, k] = covariates[person, k]
        rows[i, rest] = (total[person] - centred[person, item]) * chain.rest_scale[person]
        for k in range(len(others)):
            rows[i, rest + 1 + k] = centred[person, others[k]]
    return rows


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
    logit, residual = rows @ mode, np.empty(n)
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
        step = residual @ rows - ridge * mode
        solve_lower(hessian, step)
        decrement = np.sum(step * step)
        solve_upper(hessian, step)
        move = rows @ step
        length = step_length(move, logit)
        mode += length * step
        logit += length * move
        moved += length * np.abs(move).max()
        if decrement < DECREMENT:
            for k in range(width):
                drawn[k] = rng.standard_normal()
            solve_upper(hessian, drawn)
            drawn += mode
            return True
    return False
