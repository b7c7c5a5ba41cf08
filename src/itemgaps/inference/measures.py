"""Performance measures with their Monte Carlo errors (Morris, White and Crowther 2019, table 6).

Arrays have one value a replication. A measure uses the replications in which all that it needs is
finite, and says how many those are.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

Z = 1.959963984540054
"""The .975 quantile of the normal distribution."""


class Measure(NamedTuple):
    value: float
    mcse: float
    replications: int


class Replications(NamedTuple):
    """One method's pooled results for one parameter. `df` is infinite for normal intervals."""

    estimate: np.ndarray
    se: np.ndarray
    df: np.ndarray


def performance(
    found: Replications, truth: np.ndarray, reference: Replications | None = None
) -> dict[str, Measure]:
    """Every measure that applies. `reference` holds the results on the same complete data."""
    with np.errstate(invalid="ignore", over="ignore"):
        return those_that_apply(dict(_measures(found, truth, reference)))


def those_that_apply(measures: dict[str, Measure]) -> dict[str, Measure]:
    """Without the measures that rest on no replication."""
    return {name: measure for name, measure in measures.items() if measure.replications}


def _measures(
    found: Replications, truth: np.ndarray, reference: Replications | None
) -> Iterator[tuple[str, Measure]]:
    error = found.estimate - truth
    hits = covered(found, truth)
    yield "truth", mean(np.where(np.isfinite(error), truth, np.nan))
    yield "mean", mean(found.estimate)
    yield "median", median(found.estimate)
    yield "bias", mean(error)
    yield "median_bias", median(error)
    yield "mse", mean(error**2)
    yield "mse_model", model_mse(error, found.se)
    yield "mse_median", median_mse(error)
    yield "mean_se", mean(found.se)
    # Where the true value is drawn anew in each replication, an SE describes the errors.
    yield "sd", sd(error if np.isfinite(truth).any() else found.estimate)
    yield "coverage", share(hits)
    if reference is not None:
        yield "shift", mean(found.estimate - reference.estimate)
        yield "coverage_shift", mean(hits - covered(reference, truth))


_NOTHING = Measure(math.nan, math.nan, 0)


def _finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _variance(values: np.ndarray) -> float:
    if len(values) < 2:
        return math.nan
    shifted = values - values[0]  # so that a constant has none at all
    return float(np.square(shifted - shifted.sum() / len(values)).sum()) / (len(values) - 1)


def _smooth(value: float, influence: np.ndarray) -> Measure:
    """A statistic whose error follows from each replication's influence (the delta method)."""
    return Measure(float(value), math.sqrt(_variance(influence) / len(influence)), len(influence))


def mean(values: np.ndarray) -> Measure:
    kept = _finite(values)
    return _smooth(kept[0] + (kept - kept[0]).mean(), kept) if len(kept) else _NOTHING


def column_means(values: np.ndarray) -> np.ndarray:
    """The `mean` of each column in one row, and its Monte Carlo error in a second."""
    return np.array([mean(column)[:2] for column in values.T]).reshape(-1, 2).T


def share(hits: np.ndarray) -> Measure:
    """The mean of zeros and ones, with the binomial error."""
    rate, _, count = mean(hits)
    return Measure(rate, math.sqrt(abs(rate * (1 - rate)) / count), count) if count else _NOTHING


def median(values: np.ndarray) -> Measure:
    """The error is the width of the distribution-free 95% interval over 2 x 1.96."""
    ordered = np.sort(_finite(values))
    count = len(ordered)
    if not count:
        return _NOTHING
    reach = min(Z / (2 * math.sqrt(count)), 0.5)
    ranks = (count - 1) * (0.5 + np.array([-reach, 0, reach]))
    lower, middle, upper = np.interp(ranks, np.arange(count), ordered)
    error = (upper - lower) / (4 * reach * math.sqrt(count)) if count > 1 else math.nan
    return Measure(float(middle), float(error), count)


def sd(values: np.ndarray) -> Measure:
    """The error does not assume normal estimates, which those of variances are not."""
    kept = _finite(values)
    if len(kept) < 2:
        return _NOTHING
    spread = math.sqrt(_variance(kept))
    return _smooth(spread, np.square(kept - kept.mean()) / (2 * spread or math.inf))


def root_mean_square(values: np.ndarray) -> Measure:
    squared, error, count = mean(values**2)
    root = math.sqrt(squared)
    return Measure(root, error / (2 * root or math.inf), count)


def model_mse(error: np.ndarray, se: np.ndarray) -> Measure:
    """Squared bias plus squared mean standard error."""
    kept = np.isfinite(error + se)
    if not kept.any():
        return _NOTHING
    error, se = error[kept], se[kept]
    bias, mean_se = error.mean(), se.mean()
    return _smooth(bias**2 + mean_se**2, 2 * (bias * error + mean_se * se))


def median_mse(error: np.ndarray) -> Measure:
    """Squared median bias plus the variance of the estimates."""
    kept = _finite(error)
    if len(kept) < 2:
        return _NOTHING
    bias, bias_mcse, count = median(kept)
    pull = np.sign(kept - bias) * bias_mcse * math.sqrt(count)
    return _smooth(bias**2 + _variance(kept), 2 * bias * pull + np.square(kept - kept.mean()))


def critical_value(df: np.ndarray) -> np.ndarray:
    """The half-width of a 95% interval in standard errors."""
    critical = np.full(len(df), Z)
    if (finite := np.isfinite(df)).any():
        from scipy.special import stdtrit  # slow to import, and only t intervals need it

        critical[finite] = stdtrit(df[finite], 0.975)
    return critical


def covered(found: Replications, truth: np.ndarray) -> np.ndarray:
    """1 where the 95% interval holds the true value, 0 where not, NaN without an interval."""
    distance = np.abs(found.estimate - truth)
    # A t quantile is costly, and matters only where the normal interval misses.
    df = np.where(distance > Z * found.se, found.df, np.inf)
    hits = distance <= critical_value(df) * found.se
    return np.where(np.isfinite(distance + found.se), hits, np.nan)
