"""Weighted means and regressions, with the sampling variance of a survey's design."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from itemgaps.errors import EstimationError


@dataclass(frozen=True, eq=False)
class Design:
    """How persons were sampled: independently, in `clusters`, or as `replicates` describe.

    `replicates` is persons x replicate weights, and the sampling variance is `factor` times the
    sum of the squared deviations of their estimates from the full sample's.
    """

    weights: np.ndarray
    weighted: bool = False
    clusters: np.ndarray | None = None
    replicates: np.ndarray | None = None
    factor: float = 1.0

    def __getitem__(self, rows: np.ndarray) -> "Design":
        if rows.all():
            return self
        clusters = None if self.clusters is None else self.clusters[rows]
        replicates = None if self.replicates is None else self.replicates[rows]
        return Design(self.weights[rows], self.weighted, clusters, replicates, self.factor)

    def df(self, independent: np.ndarray | int) -> np.ndarray:
        """The complete-data degrees of freedom, given those of independent persons."""
        if self.replicates is not None:
            return np.minimum(independent, self.replicates.shape[1])
        if self.clusters is not None:
            return np.minimum(independent, len(np.unique(self.clusters)) - 1)
        return np.asarray(independent)


@dataclass(frozen=True, eq=False)
class Statistics:
    """Estimates with their sampling variances and complete-data degrees of freedom."""

    estimates: np.ndarray
    variances: np.ndarray
    df: np.ndarray


def jackknife_weights(
    weights: np.ndarray, zones: np.ndarray, halves: np.ndarray, both: bool
) -> np.ndarray:
    """TIMSS's paired jackknife: in one zone at a time, half 1 counts twice and half 0 not at all.

    With `both`, each zone has a second replicate with the halves exchanged.
    """
    count, rows = zones.max() + 1, np.arange(len(weights))
    replicates = np.repeat(weights[:, np.newaxis], count * (1 + both), axis=1)
    replicates[rows, zones] *= 2 * halves
    if both:
        replicates[rows, count + zones] *= 2 * (1 - halves)
    return replicates


def group_means(
    values: np.ndarray, groups: np.ndarray, count: int, design: Design
) -> tuple[Statistics, Statistics, np.ndarray, np.ndarray]:
    """Each group's mean, its difference from the first group's, its size and its SD.

    Without replicates the variance is that of the linearised ratio (Lumley 2010, section 2.1).
    """
    n = np.bincount(groups, minlength=count)
    weights = design.weights
    with np.errstate(divide="ignore", invalid="ignore"):
        total = np.bincount(groups, weights, count)
        means = np.bincount(groups, weights * values, count) / total
        residuals = values - means[groups]
        sd = np.sqrt(np.bincount(groups, weights * residuals**2, count) / total * n / (n - 1))
        influence = weights * residuals / total[groups]
        if design.replicates is None and design.clusters is None:
            variances = np.bincount(groups, influence**2, count) * n / (n - 1)
            of_differences = variances + variances[0]
        else:
            deviations = _deviations(residuals, influence, groups, count, design)
            # A group that lies in one cluster shows no variation between clusters.
            deviations[:, ~np.any(np.abs(deviations) > 1e-10 * sd, axis=0) & (sd != 0)] = np.nan
            variances = np.sum(deviations**2, axis=0)
            of_differences = np.sum((deviations - deviations[:, :1]) ** 2, axis=0)
    differences = Statistics(means - means[0], of_differences, design.df(n + n[0] - 2))
    return Statistics(means, variances, design.df(n - 1)), differences, n, sd


def _deviations(
    residuals: np.ndarray, influence: np.ndarray, groups: np.ndarray, count: int, design: Design
) -> np.ndarray:
    """Replicates (or clusters) x groups, whose sums of squares are the sampling variances."""
    if design.replicates is None:
        assert design.clusters is not None
        found, clusters = np.unique(design.clusters, return_inverse=True)
        sums = sparse.coo_array((influence, (clusters, groups)), (len(found), count)).toarray()
        return sums * np.sqrt(len(found) / np.float64(len(found) - 1))
    place, shape = (groups, np.arange(len(groups))), (count, len(groups))
    totals = sparse.csc_array((np.ones(len(groups)), place), shape) @ design.replicates
    shifts = sparse.csc_array((residuals, place), shape) @ design.replicates / totals
    return shifts.T * np.sqrt(design.factor)


def regression(values: np.ndarray, predictors: np.ndarray, design: Design) -> Statistics:
    """Least squares on predictors of full rank. With weights or clusters, sandwich variances."""
    from statsmodels.regression.linear_model import WLS

    if len(values) <= predictors.shape[1]:
        raise EstimationError("The regression has as many coefficients as persons. Take fewer.")
    scale = np.abs(predictors).max(axis=0)
    scaled, model = predictors / scale, WLS(values, predictors / scale, design.weights)
    if design.clusters is not None:
        fitted = model.fit(cov_type="cluster", cov_kwds={"groups": design.clusters})
    else:
        fitted = model.fit(cov_type="HC1" if design.weighted else "nonrobust")
    variances = fitted.bse**2
    if design.replicates is not None:
        shifts = [_shift(scaled, fitted.resid, weights) for weights in design.replicates.T]
        variances = design.factor * np.sum(np.square(shifts), axis=0)
    df = np.full(len(scale), design.df(int(fitted.df_resid)))
    return Statistics(fitted.params / scale, variances / scale**2, df)


def _shift(predictors: np.ndarray, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far other weights move the coefficients."""
    weighted = predictors.T * weights
    shift, _, rank, _ = np.linalg.lstsq(weighted @ predictors, weighted @ residuals, rcond=1e-14)
    if rank < len(shift):
        raise EstimationError(
            "A replicate leaves a coefficient without data, as when a category lies in one school. "
            "Merge that category with another."
        )
    return shift
