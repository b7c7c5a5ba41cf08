"""Weighted means and regressions, with the sampling variance of a survey's design."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from itemgaps.data.sampling import SamplingDesign
from itemgaps.errors import EstimationError


class Statistics(NamedTuple):
    """Estimates with their sampling variances and complete-data degrees of freedom."""

    estimates: np.ndarray
    variances: np.ndarray
    df: np.ndarray


def weighted_means(
    values: np.ndarray, group: np.ndarray, count: int, weights: np.ndarray | None
) -> np.ndarray:
    """The mean of `values` in each of `count` groups; NaN for one without members."""
    totals = np.bincount(group, values if weights is None else weights * values, count)
    sizes = np.bincount(group, weights, count)
    return totals / np.where(sizes > 0, sizes, np.nan)


@dataclass(frozen=True, eq=False)
class GroupMeans:
    """Each group's size, SD and mean.

    `deviations` (replicate or cluster, group) have the sampling covariances as their cross
    products. Independent persons need none, since their groups' means are independent.
    """

    n: np.ndarray
    sd: np.ndarray
    means: Statistics
    deviations: np.ndarray | None
    design: SamplingDesign

    def differences(self, reference: int) -> Statistics:
        """Each group's mean less that of one of them."""
        estimates, variances, _ = self.means
        if self.deviations is None:
            variances = variances + variances[reference]
        else:
            variances = np.square(self.deviations - self.deviations[:, [reference]]).sum(axis=0)
        df = self.design.df(self.n + self.n[reference] - 2)
        return Statistics(estimates - estimates[reference], variances, df)


@np.errstate(divide="ignore", invalid="ignore")
def group_means(
    values: np.ndarray, group: np.ndarray, count: int, design: SamplingDesign
) -> GroupMeans:
    """Without replicates the variance is that of the linearised ratio (Lumley 2010, sec. 2.1)."""
    n, weights = np.bincount(group, minlength=count), design.weights
    means = weighted_means(values, group, count, weights)
    residuals = values - means[group]
    sd = np.sqrt(weighted_means(residuals**2, group, count, weights) * n / (n - 1))
    deviations = None
    if not design.independent:
        deviations = _deviations(residuals, group, count, design)
        # A group that lies in one cluster shows no variation between clusters.
        deviations[:, ~np.any(np.abs(deviations) > 1e-10 * sd, axis=0) & (sd != 0)] = np.nan
        variances = np.square(deviations).sum(axis=0)
    elif weights is None:
        variances = sd**2 / n
    else:
        influence = _influence(residuals, group, count, weights)
        variances = np.where(n > 1, np.bincount(group, influence**2, count) * n / (n - 1), np.nan)
    return GroupMeans(n, sd, Statistics(means, variances, design.df(n - 1)), deviations, design)


def _influence(
    residuals: np.ndarray, group: np.ndarray, count: int, weights: np.ndarray | None
) -> np.ndarray:
    """Each person's part in the error of their group's mean."""
    weighted = residuals if weights is None else weights * residuals
    return weighted / np.bincount(group, weights, count)[group]


def _deviations(
    residuals: np.ndarray, group: np.ndarray, count: int, design: SamplingDesign
) -> np.ndarray:
    from scipy import sparse  # slow to import, and independent persons do without

    def by_group(values: np.ndarray) -> sparse.csc_array:
        return sparse.csc_array((values, (group, np.arange(len(group)))), (count, len(group)))

    if design.replicates is None:
        influence = by_group(_influence(residuals, group, count, design.weights))
        return _cluster_totals(influence.T, design).toarray()
    totals = by_group(np.ones(len(group))) @ design.replicates
    return (by_group(residuals) @ design.replicates / totals).T * np.sqrt(design.factor)


def _cluster_totals(influence: Any, design: SamplingDesign) -> Any:
    """The sums of the rows of each of G clusters, times the root of G / (G - 1)."""
    from scipy import sparse

    found, cluster = np.unique(np.asarray(design.clusters), return_inverse=True)
    correction = np.full(len(cluster), np.sqrt(len(found) / np.float64(len(found) - 1)))
    return sparse.csr_array((correction, (cluster, np.arange(len(cluster))))) @ influence


def regression(values: np.ndarray, predictors: np.ndarray, design: SamplingDesign) -> Statistics:
    """Least squares on predictors of full rank.

    With weights the variances are the HC1 sandwich, and with clusters the cluster sandwich with
    Stata's correction (Cameron and Miller 2015, eqs. 11 and 12).
    """
    n, width = predictors.shape
    if n <= width:
        raise EstimationError("The regression has as many coefficients as persons. Take fewer.")
    root = np.ones(n) if design.weights is None else np.sqrt(design.weights)
    basis, triangle = np.linalg.qr(predictors * root[:, None])
    to_coefficients = np.linalg.inv(triangle).T
    projection = basis.T @ (root * values)
    residuals = root * values - basis @ projection
    if design.replicates is not None:
        shifts = [_shift(basis, residuals, weights / root**2) for weights in design.replicates.T]
        deviations = np.sqrt(design.factor) * np.array(shifts)
    elif design.clusters is not None:
        deviations = _cluster_totals(basis * residuals[:, None], design)
        deviations *= np.sqrt((n - 1) / (n - width))
    elif design.weights is not None:
        deviations = basis * residuals[:, None] * np.sqrt(n / (n - width))
    else:
        deviations = np.eye(width) * np.sqrt(residuals @ residuals / (n - width))
    variances = np.square(deviations @ to_coefficients).sum(axis=0)
    return Statistics(projection @ to_coefficients, variances, np.full(width, design.df(n - width)))


def _shift(basis: np.ndarray, residuals: np.ndarray, reweighting: np.ndarray) -> np.ndarray:
    """How far other weights move the coefficients of an orthonormal basis."""
    weighted = basis.T * reweighting
    shift, _, rank, _ = np.linalg.lstsq(weighted @ basis, weighted @ residuals, rcond=1e-12)
    if rank < len(shift):
        raise EstimationError(
            "A replicate leaves a coefficient without data, as when a category lies in one school. "
            "Merge that category with another."
        )
    return shift
