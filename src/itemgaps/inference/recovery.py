"""How well many items, or many persons, are recovered at once.

The units of one replication share its data, so their errors are not independent. Each statistic
is therefore taken over the units first, and its Monte Carlo error over the replications.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from itemgaps.inference import measures
from itemgaps.inference.measures import Measure, Replications

Statistics = Mapping[str, np.ndarray]
"""Each statistic's value in each replication."""

_FEWEST_CORRELATED = 3


def over_units(found: Replications, truth: np.ndarray) -> dict[str, np.ndarray]:
    """From arrays (replication, unit). `scored` is the share of the units that have an estimate."""
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        error = found.estimate - truth
        hits = measures.covered(Replications(*map(np.ravel, found)), truth.ravel())
        scored = np.isfinite(error).sum(axis=1) / np.isfinite(truth).sum(axis=1)
        return {
            "bias": _row_means(error),
            "rmse": np.sqrt(_row_means(error**2)),
            "correlation": _correlations(found.estimate, truth),
            "mean_se": _row_means(found.se),
            "coverage": _row_means(hits.reshape(truth.shape)),
            "scored": np.where(scored > 0, scored, np.nan),
        }


def of_persons(own: Statistics, reference: Statistics) -> dict[str, Measure]:
    """The measures from `over_units`. The `reference` has those of the complete data, if any."""
    found = {name: measures.mean(values) for name, values in own.items()}
    found["rmse"] = measures.root_mean_square(own["rmse"])
    if reference:
        found["shift"] = measures.mean(own["bias"] - reference["bias"])
    return measures.those_that_apply(found)


def of_items(
    found: Replications, truth: np.ndarray, reference: Replications | None
) -> dict[str, Measure]:
    """The measures of persons, and those that follow each item through the replications."""
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        followed = dict(_followed(found, truth, reference))
    return measures.those_that_apply(followed) | of_persons(over_units(found, truth), {})


def _followed(
    found: Replications, truth: np.ndarray, reference: Replications | None
) -> Iterator[tuple[str, Measure]]:
    error = found.estimate - truth
    yield "truth", measures.mean(_row_means(np.where(np.isfinite(error), truth, np.nan)))
    yield "mean", measures.mean(_row_means(found.estimate))
    if reference is not None:
        yield "shift", measures.mean(_row_means(found.estimate - reference.estimate))
    biases, counts = _row_means(error.T), np.isfinite(error).sum(axis=0)
    variances = _row_means((error - biases) ** 2 * counts / (counts - 1))
    yield "sd", measures.root_mean_square(np.sqrt(variances))
    # An item that is drawn anew has no bias of its own: its errors in both directions would cancel.
    if not (np.abs(np.diff(truth, axis=0)) > 0).any():
        yield "abs_bias", measures.mean(_row_means(np.sign(biases) * error))


def _row_means(values: np.ndarray) -> np.ndarray:
    """Of the finite values; NaN for a row without any."""
    known = np.isfinite(values)
    return np.where(known, values, 0).sum(axis=1) / known.sum(axis=1)


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each row; NaN where one side is constant."""
    both = np.isfinite(first + second)
    x, y = (np.where(both, part, np.nan) for part in (first, second))
    x, y = (part - _row_means(part)[:, None] for part in (x, y))
    spreads = np.sqrt([_row_means(x**2), _row_means(y**2)])
    defined = (both.sum(axis=1) >= _FEWEST_CORRELATED) & (spreads > 1e-12).all(axis=0)
    return np.where(defined, _row_means(x * y) / spreads.prod(axis=0), np.nan)
