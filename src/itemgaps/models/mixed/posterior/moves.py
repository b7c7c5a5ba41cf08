"""The moves of the Markov chain. Each leaves the mixed model's posterior as it is."""

from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import inline, kernel, subroutine
from itemgaps.models.kernels.loops import dot

SD_PRIOR = 1.0
"""The scale of the half-normal prior on each random effect's SD. Coefficients have a flat prior."""

_WARM_UP_SWEEPS = 2
_COLLAPSED_STEPS = 4
_LARGE = 1e100
_ONE = np.uint64(1)  # an unsigned index needs no check for a negative one


SKIPPED, LEVELS, WITH_SD = range(3)
"""What of a group moves by its responses. The rest moves against other effects alone."""


class Columns(NamedTuple):
    """The design [X Z] of the observed responses: column k is `start[k]` to `start[k + 1]`.

    Group g owns the columns from `first_level[g]` to `first_level[g + 1]`; the coefficients
    come before them. `successes` is each column's product with the scores, and `visits` says
    for each group what moves by these. A coefficient does unless its column is empty.

    The chain keeps each response's `odds`, which spares it most exponentials. With `in_logs` that
    array holds their logarithms: the same moves, slower, but safe from overflow.
    """

    start: np.ndarray
    row: np.ndarray
    value: np.ndarray
    successes: np.ndarray
    first_level: np.ndarray
    visits: np.ndarray
    in_logs: bool


class Nesting(NamedTuple):
    """The terms that are constant within the levels of a group, as gender is within a person.

    Pair p has the entries from `start[p]` to `start[p + 1]`, one for each level of the group
    `inner[p]`: the term's `column` and `value` at that level. The term owns the columns from
    `first[p]` to `last[p]`, and is the group `outer[p]`, or a fixed term where that is -1.
    """

    start: np.ndarray
    column: np.ndarray
    value: np.ndarray
    inner: np.ndarray
    outer: np.ndarray
    first: np.ndarray
    last: np.ndarray


@kernel
def run_sweeps(
    columns: Columns,
    nesting: Nesting,
    effects: np.ndarray,
    sds: np.ndarray,
    odds: np.ndarray,
    sweeps: int,
    rng: np.random.Generator,
) -> None:
    """Update `effects` (coefficients, then levels), `sds` and the responses' `odds` in place.

    The warm-up takes unadjusted steps, which bring the levels from their modes to where they
    belong under the starting coefficients. Each sweep then interweaves the centred and the
    non-centred parametrisation (Yu and Meng 2011), so it mixes with many responses a level or few.
    """
    first_level, scratch = columns.first_level, np.empty(len(odds))
    for sweep in range(-_WARM_UP_SWEEPS, sweeps):
        for group in range(len(sds)):
            if columns.visits[group] == SKIPPED:
                continue
            for k in range(first_level[group], first_level[group + 1]):
                _move_column(columns, k, sds[group] ** -2, effects, odds, sweep >= 0, rng)
        if sweep < -1:
            continue
        for pair in range(len(nesting.inner)):
            _move_nested(nesting, pair, first_level, effects, sds, rng)
        if sweep < 0:
            continue
        for k in range(first_level[0]):
            _move_column(columns, k, 0.0, effects, odds, True, rng)
        for group in range(len(sds)):
            levels = effects[first_level[group] : first_level[group + 1]]
            sds[group] = _centred_sd(levels, sds[group], rng)
            if columns.visits[group] == WITH_SD:
                sds[group] = _rescale(columns, group, levels, sds[group], odds, scratch, rng)


@kernel
def _move_column(
    columns: Columns,
    k: int,
    precision: float,
    effects: np.ndarray,
    odds: np.ndarray,
    adjusted: bool,
    rng: np.random.Generator,
) -> None:
    start, end = columns.start[k], columns.start[k + 1]
    if end > start or precision > 0:
        row, value = columns.row[start:end], columns.value[start:end]
        successes = columns.successes[k]
        effects[k] += _newton_move(
            row, value, successes, effects[k], precision, odds, columns.in_logs, adjusted, rng
        )


@kernel
def _newton_move(
    row: np.ndarray,
    value: np.ndarray,
    successes: float,
    current: float,
    precision: float,
    odds: np.ndarray,
    in_logs: bool,
    adjusted: bool,
    rng: np.random.Generator,
) -> float:
    """Move one coefficient, whose prior is N(0, 1 / precision), and return by how much.

    Metropolis-Hastings with the normal approximation after one Newton step as its proposal
    (Gamerman 1997).
    """
    expected, weight, cost = _sums(row, value, odds, in_logs, 0.0)
    curvature = weight + precision
    newton = (successes - expected - precision * current) / curvature
    noise = rng.standard_normal()
    step = (newton if adjusted else min(max(newton, -1.0), 1.0)) + noise / np.sqrt(curvature)
    if adjusted:
        expected, weight, new_cost = _sums(row, value, odds, in_logs, step)
        new_curvature = weight + precision
        back = step + (successes - expected - precision * (current + step)) / new_curvature
        gain = step * successes - (new_cost - cost) - precision * step * (current + step / 2)
        gain += (np.log(new_curvature / curvature) - new_curvature * back**2 + noise**2) / 2
        if not gain > -rng.standard_exponential():
            return 0.0
    _shift(row, value, odds, in_logs, step)
    return step


@inline
def _shift(
    row: np.ndarray, value: np.ndarray, odds: np.ndarray, in_logs: bool, step: float
) -> None:
    """Bring the responses' odds up to date with a `step` of the column's coefficient."""
    if in_logs:
        for k in range(len(row)):
            odds[row[k]] += step * value[k]
        return
    i, n = np.uint64(0), np.uint64(len(row))
    while i < n:
        x = value[i]
        factor = np.exp(step * x)
        while True:
            odds[row[i]] *= factor
            i += _ONE
            if i == n or value[i] != x:
                break


@kernel
def _sums(
    row: np.ndarray, value: np.ndarray, odds: np.ndarray, in_logs: bool, step: float
) -> tuple[float, float, float]:
    """The sums of x p, x^2 p (1 - p) and log(1 + odds), had the column's coefficient moved.

    Equal neighbours in `value` share an exponential, and many terms share a logarithm.
    """
    if in_logs:
        return _sums_in_logs(row, value, odds, step)
    expected, weight, cost, product = 0.0, 0.0, 0.0, 1.0
    i, n = np.uint64(0), np.uint64(len(row))
    while i < n:
        x, chances, variances = value[i], 0.0, 0.0
        factor = np.exp(step * x)
        while True:
            own = odds[row[i]] * factor
            wrong = 1 / (1 + own)
            chances += own * wrong
            variances += own * wrong * wrong
            product *= 1 + own
            i += _ONE
            if i == n or value[i] != x or product > _LARGE:
                break
        expected, weight = expected + x * chances, weight + x * x * variances
        if product > _LARGE:
            cost, product = cost + np.log(product), 1.0
    return expected, weight, cost + np.log(product)


@subroutine
def _sums_in_logs(
    row: np.ndarray, value: np.ndarray, logits: np.ndarray, step: float
) -> tuple[float, float, float]:
    expected, weight, cost = 0.0, 0.0, 0.0
    for i in range(len(row)):
        logit = logits[row[i]] + step * value[i]
        against = np.exp(-abs(logit))  # the odds of the less likely score
        likelier = 1 / (1 + against)
        expected += value[i] * (likelier if logit > 0 else against * likelier)
        weight += (value[i] * likelier) ** 2 * against
        cost += max(logit, 0.0) + np.log1p(against)
    return expected, weight, cost


@kernel
def _centred_sd(levels: np.ndarray, sd: float, rng: np.random.Generator) -> float:
    """Propose the SD from its conditional under a flat prior, and accept by the prior's ratio."""
    squares = 0.0
    for k in range(len(levels)):
        squares += levels[k] ** 2
    chi_square = 2 * rng.standard_gamma((len(levels) - 1) / 2)
    variance = squares / chi_square
    accept = (sd**2 - variance) / (2 * SD_PRIOR**2) > -rng.standard_exponential()
    return np.sqrt(variance) if accept else sd


@kernel
def _rescale(
    columns: Columns,
    group: int,
    levels: np.ndarray,
    sd: float,
    odds: np.ndarray,
    value: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Move the SD as the coefficient of the standardised effects, and the effects with it."""
    first = columns.first_level[group]
    start = columns.start[first : first + len(levels) + 1]
    successes = 0.0
    for k in range(len(levels)):
        value[start[k] - start[0] : start[k + 1] - start[0]] = levels[k] / sd
        successes += columns.successes[first + k] * levels[k] / sd
    row = columns.row[start[0] : start[-1]]
    step = _newton_move(row, value, successes, sd, SD_PRIOR**-2, odds, columns.in_logs, True, rng)
    signed = sd + step
    for k in range(len(levels)):
        levels[k] *= signed / sd
    return abs(signed)


@kernel
def _move_nested(
    nesting: Nesting,
    pair: int,
    first_level: np.ndarray,
    effects: np.ndarray,
    sds: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Redraw a term's coefficients while the levels within it make up the difference.

    No logit changes, so this is a Gibbs step in a normal model (Gelfand, Sahu and Carlin 1995).
    """
    inner, outer, first = nesting.inner[pair], nesting.outer[pair], nesting.first[pair]
    column = nesting.column[nesting.start[pair] : nesting.start[pair + 1]]
    value = nesting.value[nesting.start[pair] : nesting.start[pair + 1]]
    levels = effects[first_level[inner] : first_level[inner + 1]]
    own = effects[first : nesting.last[pair]]
    precision = np.zeros(len(own))
    pull = np.zeros(len(own))
    step = np.zeros(len(own))
    for k in range(len(levels)):
        at, weight = column[k] - first, value[k] / sds[inner] ** 2
        precision[at] += weight * value[k]
        pull[at] += weight * (levels[k] + value[k] * own[at])
    if outer >= 0:
        sds[outer] = _collapsed_sd(pull, precision, sds[outer], rng)
    prior = sds[outer] ** -2 if outer >= 0 else 0.0
    for k in range(len(own)):
        total = precision[k] + prior
        if total > 0:
            step[k] = pull[k] / total + rng.standard_normal() / np.sqrt(total) - own[k]
            own[k] += step[k]
    for k in range(len(levels)):
        levels[k] -= value[k] * step[column[k] - first]


@kernel
def _collapsed_sd(
    pull: np.ndarray, precision: np.ndarray, sd: float, rng: np.random.Generator
) -> float:
    """Random-walk steps on the outer SD, with the outer effects integrated out.

    The mean `pull / precision` of an outer level is N(0, sd^2 + 1 / precision).
    """
    reach = 2 * dot(precision, precision) ** -0.25
    height = -np.inf
    for attempt in range(_COLLAPSED_STEPS + 1):
        proposal = abs(sd + reach * rng.standard_normal()) if attempt else sd
        new_height = -((proposal / SD_PRIOR) ** 2) / 2
        for k in range(len(pull)):
            inflation = 1 + proposal**2 * precision[k]
            new_height += ((proposal * pull[k]) ** 2 / inflation - np.log(inflation)) / 2
        if new_height - height > -rng.standard_exponential():
            sd, height = proposal, new_height
    return sd
