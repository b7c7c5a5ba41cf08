"""Kernels over each person's posterior of ability on a grid."""

import numpy as np

from itemgaps.models.kernels.jit import inline, kernel
from itemgaps.models.kernels.simd import exp, full, largest, load, maximum, store, total

BLOCK = 16
"""A grid's length is a multiple of this."""

_LOG_ROOT_TWO_PI = 0.9189385332046727
_AT_ONCE = 16


@kernel
def weigh_nodes(
    table: np.ndarray,
    starts: np.ndarray,
    given: np.ndarray,
    persons: np.ndarray,
    nodes: np.ndarray,
    log_weights: np.ndarray,
    prior_means: np.ndarray,
    prior_sd: float,
    mass: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill a row of `mass` for each of `persons`: likelihood times prior, with a peak of 1.

    `table` holds the log-likelihood of each pattern at each node. A row of `sums` receives the
    log of the peak, the sum of the mass, and the posterior mean and variance.
    """
    size, curvature = len(nodes), 0.5 / prior_sd**2
    for k in range(len(persons)):
        i = persons[k]
        peak = full(-np.inf, BLOCK)
        for q in range(0, size, BLOCK):
            residual = load(nodes, q, BLOCK) - prior_means[i]
            log_mass = load(log_weights, q, BLOCK) - curvature * residual * residual
            for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                log_mass += load(table, given[r] * size + q, BLOCK)
            store(mass, k * size + q, log_mass)
            peak = maximum(peak, log_mass)
        sums[k, 0] = largest(peak)
    for k in range(len(persons)):
        for q in range(k * size, (k + 1) * size, BLOCK):
            store(mass, q, exp(load(mass, q, BLOCK) - sums[k, 0]))
    for k in range(len(persons)):
        whole = first = second = full(0.0, 4)
        for q in range(0, size, 4):
            here, ability = load(mass, k * size + q, 4), load(nodes, q, 4)
            whole += here
            first += here * ability
            second += here * ability * ability
        sums[k, 1] = total(whole)
        sums[k, 2] = total(first) / sums[k, 1]
        sums[k, 3] = max(total(second) / sums[k, 1] - sums[k, 2] ** 2, 0.0)


@kernel
def expectation(
    table: np.ndarray,
    starts: np.ndarray,
    given: np.ndarray,
    group: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    log_weights: np.ndarray,
    prior_means: np.ndarray,
    prior_sd: float,
    counts: np.ndarray,
    moments: np.ndarray,
) -> tuple[float, float]:
    """The E step of Bock and Aitkin (1981), for the persons listed in `group`.

    `counts` gains each pattern's expected number of persons at each node. The rows of
    `moments` receive each person's marginal log-likelihood, posterior mean and variance.
    Returns the weighted sums of the expected residuals of ability, and of their squares.
    """
    size = len(nodes)
    residuals = squares = 0.0
    mass, sums = np.empty((_AT_ONCE, size)), np.empty((_AT_ONCE, 4))
    constant = np.log(prior_sd) + _LOG_ROOT_TWO_PI
    for first in range(0, len(group), _AT_ONCE):
        persons = group[first : first + _AT_ONCE]
        weigh_nodes(
            table, starts, given, persons, nodes, log_weights, prior_means, prior_sd, mass, sums
        )
        for k in range(len(persons)):
            i = np.uint64(persons[k])
            moments[0, i] = sums[k, 0] + np.log(sums[k, 1]) - constant
            moments[1, i], moments[2, i] = sums[k, 2], sums[k, 3]
            residual = sums[k, 2] - prior_means[i]
            residuals += weights[i] * residual
            squares += weights[i] * (residual**2 + sums[k, 3])
            share = weights[i] / sums[k, 1]
            for q in range(0, size, BLOCK):
                posterior = share * load(mass, k * size + q, BLOCK)
                for r in range(np.uint64(starts[i]), np.uint64(starts[i + np.uint64(1)])):
                    position = given[r] * size + q
                    store(counts, position, load(counts, position, BLOCK) + posterior)
    return residuals, squares


@kernel
def add_counts(
    mass: np.ndarray,
    starts: np.ndarray,
    given: np.ndarray,
    persons: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Add each row of `mass`, scaled to a sum of its weight, to the counts of the patterns that its
    person gave. Returns the factors."""
    shares = np.empty(len(persons))
    for k in range(len(persons)):
        whole = 0.0
        for q in range(mass.shape[1]):
            whole += mass[k, q]
        share = shares[k] = weights[k] / whole
        for r in range(starts[persons[k]], starts[persons[k] + 1]):
            pattern = given[r]
            for q in range(mass.shape[1]):
                counts[pattern, q] += share * mass[k, q]
    return shares


@inline
def window(mass: np.ndarray, k: int, negligible: float) -> tuple[int, int]:
    """The nodes beyond which row k is `negligible` beside its peak: a multiple of 4 of them."""
    size, peak = mass.shape[1], full(0.0, 4)
    for q in range(0, size, 4):
        peak = maximum(peak, load(mass, k * size + q, 4))
    least, first, last = negligible * largest(peak), 0, size - 1
    while first < last and mass[k, first] < least:
        first += 1
    while first < last and mass[k, last] < least:
        last -= 1
    count = (last - first) // 4 * 4 + 4
    first = min(first, size - count)
    return first, first + count


@inline
def _normal_prior(nodes: np.ndarray, mean: float, sd: float, prior: np.ndarray) -> None:
    """Fill `prior` with a normal density, scaled to a peak of 1."""
    for q in range(0, len(nodes), BLOCK):
        z = (load(nodes, q, BLOCK) - mean) * (1 / sd)
        store(prior, q, exp(-0.5 * z * z))


@kernel
def residual_moments(
    likelihood: np.ndarray,
    order: np.ndarray,
    nodes: np.ndarray,
    prior_means: np.ndarray,
    prior_sd: float,
    moments: np.ndarray,
) -> None:
    """Fill `moments` (5, person) with the marginal likelihood, times `prior_sd` and a constant,
    and the posterior means of z, ..., z^4, where z is the standardised residual. Persons with the
    same prior are neighbours in `order`, and share its evaluation."""
    size, prior, mean = len(nodes), np.empty(len(nodes)), np.nan
    for i in order:
        if prior_means[i] != mean:
            mean = prior_means[i]
            _normal_prior(nodes, mean, prior_sd, prior)
        whole = first = second = third = fourth = full(0.0, 4)
        for q in range(0, size, 4):
            mass = load(likelihood, i * size + q, 4) * load(prior, q, 4)
            residual = load(nodes, q, 4) - mean
            square = residual * residual
            whole += mass
            first += mass * residual
            second += mass * square
            third += mass * residual * square
            fourth += mass * square * square
        moments[0, i] = total(whole)
        share = 1 / moments[0, i]
        moments[1, i] = total(first) * share / prior_sd
        moments[2, i] = total(second) * share / prior_sd**2
        moments[3, i] = total(third) * share / prior_sd**3
        moments[4, i] = total(fourth) * share / prior_sd**4


@kernel
def draw_abilities(
    likelihood: np.ndarray,
    order: np.ndarray,
    nodes: np.ndarray,
    prior_means: np.ndarray,
    prior_sds: np.ndarray,
    uniform: np.ndarray,
    normal: np.ndarray,
    out: np.ndarray,
) -> None:
    """Draw from each posterior: a node, smoothed by normal noise of half a spacing and shrunk so
    that the posterior's mean and variance stay exact (the smoothed bootstrap of Silverman 1986).

    The inverse CDF may take the nodes in any order, and takes every fourth one in turn: a lane's
    sum is already at hand, so only a quarter of the nodes are walked.
    """
    size, prior = len(nodes), np.empty(len(nodes))
    prior_mean = prior_sd = np.nan
    running = np.empty(size)
    noise_sd = (nodes[1] - nodes[0]) / 2
    for i in order:
        if prior_means[i] != prior_mean or prior_sds[i] != prior_sd:
            prior_mean, prior_sd = prior_means[i], prior_sds[i]
            _normal_prior(nodes, prior_mean, prior_sd, prior)
        whole = first = second = full(0.0, 4)
        for q in range(0, size, 4):
            mass = load(likelihood, i * size + q, 4) * load(prior, q, 4)
            ability = load(nodes, q, 4)
            whole += mass
            first += mass * ability
            second += mass * ability * ability
            store(running, q, whole)
        mean = total(first) / total(whole)
        variance = max(total(second) / total(whole) - mean**2, 0.0)
        left = uniform[i] * total(whole)
        lane, passed, below = 0, 0.0, 0.0
        for k in range(3):
            below += running[np.uint64(size - 4 + k)]
            lane += below < left
            passed = below if below < left else passed
        chosen = lane
        for q in range(size // 4 - 1):
            chosen += 4 * (running[np.uint64(4 * q + lane)] < left - passed)
        shrink = np.sqrt(variance / (variance + noise_sd**2))
        out[i] = mean + shrink * (nodes[chosen] - mean + noise_sd * normal[i])
