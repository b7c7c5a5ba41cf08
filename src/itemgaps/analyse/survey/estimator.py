"""The one estimator: any statistic's sampling variance, under any design."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from itemgaps.analyse.survey.support import Support
from itemgaps.analyse.survey.units import units_of
from itemgaps.data.sampling import SamplingDesign


class Statistics(NamedTuple):
    """Estimates with their sampling variances and complete-data degrees of freedom."""

    estimates: np.ndarray
    variances: np.ndarray
    df: np.ndarray


class Statistic(NamedTuple):
    """Some estimates, and how they depend on the sample.

    `influence` gives each person's part in their errors (person, estimate). Where there is an
    estimate for each `group`, it gives only the part in that of the person's own. `reweighted`
    takes replicate weights (person, replicate) to estimates (replicate, estimate). Without it,
    these follow from the influence.
    """

    estimates: np.ndarray
    influence: Callable[[], np.ndarray]
    reweighted: Callable[[np.ndarray], np.ndarray] | None = None
    group: np.ndarray | None = None


def over_design(
    statistic: Statistic,
    design: SamplingDesign,
    support: Support,
    pairs: np.ndarray | None = None,
) -> Statistics:
    """The statistic, or the differences of `pairs` of its groups (first or second, difference).

    Groups of independent persons are independent, so that their differences need no `pairs`.
    """
    estimates = statistic.estimates
    if design.independent:
        variances = _independent(statistic)
    else:
        deviations = _deviations(statistic, design)
        if pairs is not None:
            deviations = deviations[:, pairs[0]] - deviations[:, pairs[1]]
        variances = units_of(design).variances(deviations)
    if pairs is not None:
        estimates = estimates[pairs[0]] - estimates[pairs[1]]
    variances = np.where(np.isnan(estimates), np.nan, support.scale * variances)
    return Statistics(estimates, variances, support.df)


def _independent(statistic: Statistic) -> np.ndarray:
    squares = statistic.influence() ** 2
    if statistic.group is None:
        return squares.sum(axis=0)
    return np.bincount(statistic.group, squares, len(statistic.estimates))


def _deviations(statistic: Statistic, design: SamplingDesign) -> Any:
    """A row for each replicate, or else for each unit. A replicate without data shows none."""
    if design.replicates is not None and statistic.reweighted:
        shifts = statistic.reweighted(design.replicates) - statistic.estimates
        return np.where(np.isfinite(shifts), shifts, 0)
    units = units_of(design)
    totals = units.totals(statistic.influence(), statistic.group, len(statistic.estimates))
    return totals if units.factors is None else (units.factors - 1).T @ totals
