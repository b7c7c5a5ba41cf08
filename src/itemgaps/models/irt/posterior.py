"""Kernels over each person's posterior of ability on a grid."""

import numpy as np

from itemgaps.models.jit import kernel

_LOG_ROOT_TWO_PI = 0.9189385332046727
_LOG_TWO = 0.6931471805599453
_TAYLOR = tuple(1 / float(np.prod(np.arange(1, k + 1))) for k in range(11, -1, -1))


@kernel
def exp_below_peak(values: np.ndarray) -> float:
    """Overwrite `values` with exp(values - peak), and return the peak. The length is a multiple
    of 4. Unlike the C library's exp, this one compiles to SIMD."""
    a = b = c = d = values[0]
    for block in range(len(values) // 4):
        q = np.uint64(4 * block)
        a = values[q] if values[q] > a else a
        b = values[q + np.uint64(1)] if values[q + np.uint64(1)] > b else b
        c = values[q + np.uint64(2)] if values[q + np.uint64(2)] > c else c
        d = values[q + np.uint64(3)] if values[q + np.uint64(3)] > d else d
    peak = max(max(a, b), max(c, d))
    for node in range(len(values)):
        # The floor keeps products of two results clear of slow subnormal numbers.
        x = values[node] - peak
        x = x if x > -300.0 else -300.0
        power = np.rint(x / _LOG_TWO)
        rest = x - power * _LOG_TWO
        series = 0.0
        for coefficient in _TAYLOR:
            series = series * rest + coefficient
        values[node] = series * np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return peak


@kernel
def add_patterns(table: np.ndarray, given: np.ndarray, total: np.ndarray) -> None:
    """Add the rows `given` of `table` to `total`, three at a time to save loads and stores."""
    whole = len(given) - len(given) % 3
    for r in range(0, whole, 3):
        first, second, third = given[r], given[r + 1], given[r + 2]
        for q in range(len(total)):
            total[q] += table[first, q] + table[second, q] + table[third, q]
    for r in range(whole, len(given)):
        first = given[r]
        for q in range(len(total)):
            total[q] += table[first, q]


@kernel
def weigh_nodes(
    table: np.ndarray,
    given: np.ndarray,
    nodes: np.ndarray,
    log_weights: np.ndarray,
    mean: float,
    sd: float,
    mass: np.ndarray,
) -> float:
    """Fill `mass` with one person's likelihood times normal prior, and return the log of the
    factor by which it was divided."""
    curvature = 0.5 / sd**2
    for q in range(len(nodes)):
        mass[q] = log_weights[q] - curvature * (nodes[q] - mean) ** 2
    add_patterns(table, given, mass)
    return exp_below_peak(mass)


@kernel
def expectation(
    table: np.ndarray,
    starts: np.ndarray,
    given: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    log_weights: np.ndarray,
    prior_means: np.ndarray,
    prior_sd: float,
    counts: np.ndarray,
    moments: np.ndarray,
) -> None:
    """The E step of Bock and Aitkin (1981).

    `table` holds the log-likelihood of each pattern at each node, and `counts` receives its
    expected number of persons. The rows of `moments` receive each person's marginal
    log-likelihood, posterior mean and posterior variance.
    """
    mass = np.empty(len(nodes))
    constant = np.log(prior_sd) + _LOG_ROOT_TWO_PI
    for i in range(len(weights)):
        own = given[starts[i] : starts[i + 1]]
        peak = weigh_nodes(table, own, nodes, log_weights, prior_means[i], prior_sd, mass)
        total = first = second = 0.0
        for q in range(len(nodes)):
            total += mass[q]
            first += mass[q] * nodes[q]
            second += mass[q] * nodes[q] * nodes[q]
        moments[0, i] = peak + np.log(total) - constant
        moments[1, i] = first / total
        moments[2, i] = max(second / total - (first / total) ** 2, 0.0)
        share = weights[i] / total
        for pattern in own:
            for q in range(len(nodes)):
                counts[pattern, q] += share * mass[q]


@kernel
def likelihoods(table: np.ndarray, starts: np.ndarray, given: np.ndarray, out: np.ndarray) -> None:
    """Fill the zeros `out` (person, node) with each person's likelihood, scaled to a peak of 1."""
    for i in range(len(out)):
        add_patterns(table, given[starts[i] : starts[i + 1]], out[i])
        exp_below_peak(out[i])


@kernel
def _normal_prior(nodes: np.ndarray, mean: float, sd: float, prior: np.ndarray) -> float:
    """Fill `prior` with a normal density, and return the log of the factor left out of it."""
    for q in range(len(nodes)):
        prior[q] = -0.5 * ((nodes[q] - mean) / sd) ** 2
    return exp_below_peak(prior) - np.log(sd)


@kernel
def residual_moments(
    likelihood: np.ndarray,
    order: np.ndarray,
    nodes: np.ndarray,
    prior_means: np.ndarray,
    prior_sd: float,
    moments: np.ndarray,
) -> None:
    """Fill `moments` (5, person) with the marginal log-likelihood, up to a constant, and the
    posterior means of z, ..., z^4, where z is the standardised residual. Persons with the same
    prior are neighbours in `order`, and share its evaluation."""
    prior = np.empty(len(nodes))
    z = np.empty(len(nodes))
    mean, factor = np.nan, 0.0
    for i in order:
        if prior_means[i] != mean:
            mean = prior_means[i]
            factor = _normal_prior(nodes, mean, prior_sd, prior)
            for q in range(len(nodes)):
                z[q] = (nodes[q] - mean) / prior_sd
        total = first = second = third = fourth = 0.0
        for q in range(len(nodes)):
            mass = likelihood[i, q] * prior[q]
            square = z[q] * z[q]
            total += mass
            first += mass * z[q]
            second += mass * square
            third += mass * square * z[q]
            fourth += mass * square * square
        moments[0, i] = factor + np.log(total)
        moments[1, i], moments[2, i] = first / total, second / total
        moments[3, i], moments[4, i] = third / total, fourth / total


@kernel
def draw_abilities(
    likelihood: np.ndarray,
    order: np.ndarray,
    nodes: np.ndarray,
    prior_means: np.ndarray,
    prior_sd: float,
    uniform: np.ndarray,
    normal: np.ndarray,
    out: np.ndarray,
) -> None:
    """Draw from each posterior: a node by the inverse CDF, smoothed by normal noise of half a
    spacing and shrunk so that the posterior's mean and variance stay exact (the shrunk smoothed
    bootstrap of Silverman 1986)."""
    prior = np.empty(len(nodes))
    noise_sd = (nodes[1] - nodes[0]) / 2
    prior_mean = np.nan
    for i in order:
        if prior_means[i] != prior_mean:
            prior_mean = prior_means[i]
            _normal_prior(nodes, prior_mean, prior_sd, prior)
        total = first = second = 0.0
        for q in range(len(nodes)):
            mass = likelihood[i, q] * prior[q]
            total += mass
            first += mass * nodes[q]
            second += mass * nodes[q] * nodes[q]
        mean = first / total
        variance = max(second / total - mean**2, 0.0)
        left = uniform[i] * total
        chosen = 0
        for chosen in range(len(nodes)):
            left -= likelihood[i, chosen] * prior[chosen]
            if left <= 0:
                break
        shrink = np.sqrt(variance / (variance + noise_sd**2))
        out[i] = mean + shrink * (nodes[chosen] - mean + noise_sd * normal[i])
