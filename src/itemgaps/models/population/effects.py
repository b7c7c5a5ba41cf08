"""The effects of many terms, each shrunk by a variance that is learnt from the data.

A term's effects are normal with a variance from a grid that includes zero. How often each order
of magnitude occurs is learnt from all terms of a kind (as in Erbe et al. 2012), so that hundreds of
irrelevant variables cost a relevant one nothing.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from itemgaps.models.kernels.jit import inline, kernel
from itemgaps.models.population.terms import Kind, Term, kish_factors

# In units of the variance of ability: zero, and then five classes of six values each.
_VARIANCES = np.append(0.0, np.geomspace(2e-4, 4.0, 30))
_CLASS = np.append(0, np.repeat(np.arange(1, 6), 6))
_CLASS_PRIOR = np.array([1.0, 0.5, 0.5, 0.5, 0.5, 0.1])
_FEW_LEVELS = 3
_DOUBT = 200  # adds to the prior of no effect where there are many variables and few persons
_NAMED_PRIOR = np.where(np.arange(31) == np.abs(_VARIANCES - 1).argmin(), 0.0, -1e30)


class Batch:
    """Terms as flat arrays. Row 0 of `codes` is all zeros and row 0 of `values` all ones.

    The levels of a term form blocks, each with a variance of its own: one block, or one for each
    of the `strata` in which the term is nested. `levels` and `blocks` hold the bounds.
    """

    def __init__(self, terms: Sequence[Term], weights: np.ndarray, strata: np.ndarray) -> None:
        self.terms = terms
        codes, values = [np.zeros(len(weights), np.int32)], [np.ones(len(weights), np.float32)]
        self.rows = np.zeros((len(terms), 2), dtype=np.int64)
        self.places: list[np.ndarray] = []
        """For each term, where its levels' effects stand."""
        sizes: list[np.ndarray] = []
        first = 0
        for k, term in enumerate(terms):
            outer = term.outer_levels(strata)
            block = np.zeros(term.n_levels, dtype=int) if outer is None else outer
            rank = np.argsort(np.argsort(block, kind="stable")).astype(np.int32)
            self.places.append(first + rank)
            sizes.append(np.bincount(block))
            first += term.n_levels
            if term.codes is not None:
                self.rows[k, 0] = len(codes)
                codes.append(term.codes if outer is None else rank[term.codes])
            if term.values is not None:
                self.rows[k, 1] = len(values)
                values.append(term.values)
        self.codes, self.values = np.array(codes, np.uint32), np.array(values, np.float32)
        self.blocks = np.cumsum([0, *map(len, sizes)])
        self.levels = np.cumsum(np.concatenate([[0], *sizes]))
        self.kinds = np.repeat(np.array([t.kind for t in terms], int), np.diff(self.blocks))
        self.kish = np.empty(first)
        for term, places in zip(terms, self.places, strict=True):
            self.kish[places] = kish_factors(term, weights)


class Effects:
    """The current effects of a batch on one scale, whose variance is about `variance`."""

    def __init__(self, batch: Batch, variance: float) -> None:
        self.batch, self.variances = batch, variance * _VARIANCES
        self.values = np.zeros(len(batch.kish))
        self.counts = np.zeros((len(Kind), len(_CLASS_PRIOR)))
        self.prior = np.tile(_CLASS_PRIOR, (len(Kind), 1))
        terms_a_person = np.bincount(batch.kinds, minlength=len(Kind)) / batch.codes.shape[1]
        self.prior[:, 0] += _DOUBT * terms_a_person**2

    def of_term(self, k: int) -> np.ndarray:
        return self.values[self.batch.places[k]]

    def part(self, k: int) -> np.ndarray:
        """What the term `k` adds to each person's ability."""
        term, effects = self.batch.terms[k], self.of_term(k)
        by_person = effects if term.codes is None else effects[term.codes]
        return by_person if term.values is None else by_person * term.values

    def redraw(self, residuals: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> None:
        """One Gibbs pass. `weights` include the precisions, and `residuals` is kept up."""
        batch, n_blocks = self.batch, len(self.batch.kinds)
        if not n_blocks:
            return
        shares = np.maximum(rng.gamma(self.prior + self.counts), 1e-300)
        log_priors = np.log(shares / np.bincount(_CLASS))[:, _CLASS]
        log_priors[Kind.NAMED] = _NAMED_PRIOR
        chosen = np.empty(n_blocks, dtype=np.int64)
        _redraw(
            (batch.codes, batch.values, batch.rows, batch.blocks, batch.levels, batch.kish),
            (self.variances, log_priors, batch.kinds),
            (rng.random(n_blocks), rng.standard_normal(n_blocks)),
            rng.standard_normal(len(self.values)),
            weights,
            residuals,
            self.values,
            chosen,
        )
        cells = batch.kinds * len(_CLASS_PRIOR) + _CLASS[chosen]
        self.counts.flat[:] = np.bincount(cells, minlength=self.counts.size)


@kernel
def _redraw(
    batch: tuple[np.ndarray, ...],
    prior: tuple[np.ndarray, ...],
    block_noise: tuple[np.ndarray, np.ndarray],
    level_noise: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    effects: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Draw each term's variance with its effects integrated out, and then the effects.

    The levels of a block vary around a mean with a flat prior, which is drawn with them.
    """
    codes, values, rows, blocks, levels, kish = batch
    variances, log_priors, kinds = prior
    precisions, pulls = np.zeros(len(effects)), np.zeros(len(effects))
    changes, chances = np.empty(len(effects)), np.empty(len(variances))
    for t in range(len(rows)):
        code, value, is_factor = codes[rows[t, 0]], values[rows[t, 1]], rows[t, 0] > 0
        term = slice(levels[blocks[t]], levels[blocks[t + 1]])
        _add_up(code, value, weights, residuals, precisions[term], pulls[term])
        for b in range(blocks[t], blocks[t + 1]):
            own = slice(levels[b], levels[b + 1])
            for k in range(levels[b], levels[b + 1]):
                precisions[k] *= kish[k]
                pulls[k] = kish[k] * pulls[k] + precisions[k] * effects[k]
            for g in range(len(variances)):
                evidence = _evidence(precisions[own], pulls[own], variances[g], is_factor)[0]
                chances[g] = log_priors[kinds[b], g] + evidence
            chosen[b] = _choose(chances, block_noise[0][b])
            variance = variances[chosen[b]]
            _, precision, pull = _evidence(precisions[own], pulls[own], variance, is_factor)
            mean = pull / precision + block_noise[1][b] / np.sqrt(precision) if is_factor else 0.0
            for k in range(levels[b], levels[b + 1]):
                spread = variance / (1 + variance * precisions[k])
                effect = mean + spread * (pulls[k] - precisions[k] * mean)
                changes[k] = effect + np.sqrt(spread) * level_noise[k] - effects[k]
                effects[k] += changes[k]
        _subtract(code, value, changes[term], residuals)


@inline
def _add_up(
    code: np.ndarray,
    value: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    precisions: np.ndarray,
    pulls: np.ndarray,
) -> None:
    """Each level's sums of w x^2 and of w x r. A few levels take a pass each, which uses SIMD."""
    if len(pulls) > _FEW_LEVELS:
        for i in range(len(code)):
            precisions[code[i]] += weights[i] * value[i] * value[i]
            pulls[code[i]] += weights[i] * value[i] * residuals[i]
        return
    for level in range(len(pulls)):
        precision = pull = 0.0
        for i in range(len(code)):
            weighted = weights[i] * value[i] * (code[i] == np.uint32(level))
            precision += weighted * value[i]
            pull += weighted * residuals[i]
        precisions[level], pulls[level] = precision, pull


@inline
def _subtract(
    code: np.ndarray, value: np.ndarray, changes: np.ndarray, residuals: np.ndarray
) -> None:
    if len(changes) > 2:
        for i in range(len(code)):
            residuals[i] -= changes[code[i]] * value[i]
    elif changes[0] != 0 or changes[-1] != 0:
        first, last = changes[0], changes[-1]
        for i in range(len(code)):
            residuals[i] -= (last if code[i] else first) * value[i]


@inline
def _evidence(
    precisions: np.ndarray, pulls: np.ndarray, variance: float, has_mean: bool
) -> tuple[float, float, float]:
    """The log marginal likelihood of a variance (Gelman et al. 2013, equation 5.21), up to a
    constant, and the precision of the levels' mean with that precision times its estimate."""
    twice, product, precision, pull = 0.0, 1.0, 1e-12, 0.0
    for k in range(len(pulls)):
        share = 1 / (1 + variance * precisions[k])
        twice += variance * share * pulls[k] ** 2
        precision += share * precisions[k]
        pull += share * pulls[k]
        product *= share
        if product < 1e-200:
            twice, product = twice + np.log(product), 1.0
    if has_mean:
        twice, product = twice + pull**2 / precision, product / precision
    return (twice + np.log(product)) / 2, precision, pull


@inline
def _choose(logs: np.ndarray, uniform: float) -> int:
    """A position, with chances in proportion to exp(`logs`), which are overwritten."""
    peak, total = logs[0], 0.0
    for log in logs:
        peak = max(peak, log)
    for g in range(len(logs)):
        total += np.exp(logs[g] - peak)
        logs[g] = total
    chosen = 0
    while logs[chosen] < uniform * total:
        chosen += 1
    return chosen
