"""Means, differences, SDs, percentiles and correlations in groups of persons."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from itemgaps.analyse.survey.estimator import Statistic, Statistics, over_design
from itemgaps.analyse.survey.ranks import Ranked
from itemgaps.analyse.survey.support import NO_SUPPORT, Rows, Support, support_of
from itemgaps.analyse.survey.units import replicate_sums, units_of
from itemgaps.data.dataset import Factor
from itemgaps.data.sampling import SIMPLE_RANDOM, SamplingDesign

_STEP = 1e-30  # of the complex-step derivative, which loses no digits to a difference
_WINDOW = 1.3  # times the SD of being below a percentile, over the cube root of n, to either side


class Groups:
    """Persons who each have a `group` below `count`, and a weight above 0.

    A statistic has a value for every group, which is NaN for one without members.
    """

    def __init__(self, group: np.ndarray, count: int, design: SamplingDesign = SIMPLE_RANDOM):
        self.group, self.count, self.design = group, count, design
        self.n = np.bincount(group, minlength=count)
        totals = self.n if design.weights is None else np.bincount(group, design.weights, count)
        self._totals = np.where(totals > 0, totals, np.nan)

    @classmethod
    def of(cls, factor: Factor, design: SamplingDesign) -> Groups:
        """A group for each level, and last one of the persons without a level."""
        count = len(factor.levels)
        return cls(np.where(factor.codes < 0, np.intp(count), factor.codes), count + 1, design)

    @classmethod
    def everyone(cls, persons: int, design: SamplingDesign) -> Groups:
        return cls(np.zeros(persons, dtype=np.intp), 1, design)

    def averages(self, values: np.ndarray) -> np.ndarray:
        """The weighted means, without variances."""
        return np.bincount(self.group, self._weighted(values), self.count) / self._totals

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.averages(values)[self.group]

    def means_and_sds(self, values: np.ndarray) -> tuple[Statistics, np.ndarray]:
        """The means, and beside them the samples' SDs with the divisor n - 1."""
        means = self.averages(values)
        residuals = values - means[self.group]
        sds = np.sqrt(self.averages(residuals**2) * self._bessel)
        if self.design.independent and self.design.weights is None:
            return Statistics(means, sds**2 / self._totals, self.support.df), sds
        return self._estimated(self._mean(means, residuals)), sds

    def means(self, values: np.ndarray) -> Statistics:
        return self.means_and_sds(values)[0]

    def means_of_each(self, columns: Sequence[np.ndarray]) -> list[Statistics]:
        """`means`, with one pass over any replicate weights for all the columns."""
        if self.design.replicates is None or not columns:
            return list(map(self.means, columns))
        residuals = list(map(self.centred, columns))
        shifts = self._replicated(residuals, self.design.replicates)
        means = map(self.averages, columns)
        return [
            self._estimated(self._mean(*own)) for own in zip(means, residuals, shifts, strict=True)
        ]

    def differences(
        self, values: np.ndarray, pairs: np.ndarray, means: Statistics | None = None
    ) -> Statistics:
        """The mean of each group in `pairs[0]` less that of the one in `pairs[1]`."""
        means = means or self.means(values)
        if self.design.independent:
            return _welch(means, pairs)
        mean = self._mean(means.estimates, values - means.estimates[self.group])
        lacking = np.isnan(self.support.scale)[pairs].any(axis=0)
        scale, df = self._support(pairs.T, [1, -1])
        return over_design(mean, self.design, Support(np.where(lacking, np.nan, scale), df), pairs)

    def sds(self, values: np.ndarray) -> Statistics:
        """The SDs whose divisor is the sum of the weights, as the assessments report them."""
        x = self.centred(values)
        sds = self.of_means([x, x * x], lambda m: np.sqrt(m[1] - m[0] ** 2))
        a_unit = np.maximum(self.n / (sds.df + 1).clip(1), 1)
        return sds._replace(df=self.support.of_squares(a_unit).df)

    def correlations(self, one: np.ndarray, other: np.ndarray) -> Statistics:
        def correlation(m: np.ndarray) -> np.ndarray:
            return (m[2] - m[0] * m[1]) / np.sqrt((m[3] - m[0] ** 2) * (m[4] - m[1] ** 2))

        x, y = self.centred(one), self.centred(other)
        return self.of_means([x, y, x * y, x * x, y * y], correlation)

    @np.errstate(divide="ignore", invalid="ignore")
    def of_means(
        self, columns: Sequence[np.ndarray], function: Callable[[np.ndarray], np.ndarray]
    ) -> Statistics:
        """A smooth `function` of the columns' means, which it gets along its first axis."""
        means = np.array([self.averages(column) for column in columns])

        def influence() -> np.ndarray:
            steps = 1j * _STEP * np.eye(len(means))[:, :, None]
            slopes = (function(means + step).imag / _STEP for step in steps)
            parts = zip(slopes, columns, means, strict=True)
            terms = [d[self.group] * (x - m[self.group]) for d, x, m in parts]
            return self._share(np.sum(terms, axis=0))

        def reweighted(replicates: np.ndarray) -> np.ndarray:
            return function(self._replicated(columns, replicates))

        return self._estimated(Statistic(function(means), influence, reweighted, self.group))

    def percentiles(self, values: np.ndarray, shares: Sequence[float]) -> list[Statistics]:
        """For each share, the smallest value at which the weights' sum reaches it.

        Without replicates the error is that of the share below, times the slope of the quantiles
        (Woodruff 1952). Where those do not vary, as with whole numbers, there is no variance.
        """
        quantiles = Ranked(values, self.group, self.count).quantiles
        weights = self._weighted(np.ones(len(values)))[:, None]
        wanted = np.outer(shares, np.ones(self.count))
        reach = _WINDOW * np.sqrt(wanted * (1 - wanted)) / np.cbrt(self.n.clip(1))
        low, high = (wanted - reach).clip(0), (wanted + reach).clip(max=1)
        found, below, above = np.split(quantiles(weights, np.vstack([wanted, low, high]))[:, 0], 3)
        slopes, replicates = (above - below) / (high - low), self.design.replicates
        again: Any = [None] * len(found) if replicates is None else quantiles(replicates, wanted)
        return [
            self._percentile(values, *parts) for parts in zip(found, slopes, again, strict=True)
        ]

    def _percentile(
        self, values: np.ndarray, found: np.ndarray, slope: np.ndarray, replicated: np.ndarray
    ) -> Statistics:
        def influence() -> np.ndarray:
            return self._share(self.centred(values > found[self.group])) * slope[self.group]

        fit = self._estimated(Statistic(found, influence, lambda _: replicated, self.group))
        return fit._replace(variances=np.where(fit.variances > 0, fit.variances, np.nan))

    def _estimated(self, statistic: Statistic) -> Statistics:
        return over_design(statistic, self.design, self.support)

    def _mean(
        self, means: np.ndarray, residuals: np.ndarray, shifts: np.ndarray | None = None
    ) -> Statistic:
        """The linearised ratio (Lumley 2010, sec. 2.1). The replicates' `shifts` may be known."""

        def reweighted(replicates: np.ndarray) -> np.ndarray:
            return means + (
                self._replicated([residuals], replicates)[0] if shifts is None else shifts
            )

        return Statistic(means, lambda: self._share(residuals), reweighted, self.group)

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.design.weights is None else self.design.weights * values

    def _share(self, values: np.ndarray) -> np.ndarray:
        return self._weighted(values) / self._totals[self.group]

    def _replicated(self, columns: Sequence[np.ndarray], replicates: np.ndarray) -> np.ndarray:
        """The means (column, replicate, group)."""
        summed = partial(replicate_sums, self.group, self.count, replicates)
        weights = units_of(self.design).remembered(summed, self.group, np.array(self.count))
        return (summed(columns) / np.where(weights > 0, weights, np.nan)).mT

    @cached_property
    def _bessel(self) -> np.ndarray:
        return self.n / np.where(self.n > 1, self.n - 1, np.nan)

    @cached_property
    def support(self) -> Support:
        """That of each group's mean, which serves its other statistics too."""
        if self.design.independent:
            return Support(self._bessel, self.n - 1)
        return self._support(np.arange(self.count)[:, None], [1])

    def _support(self, sets: np.ndarray, contrast: list[int]) -> Support:
        """The support of the `contrast` of the means in each of the `sets` of groups."""
        units = units_of(self.design)

        def of_set(groups: np.ndarray) -> Support:
            if not self.n[groups].all():
                return NO_SUPPORT
            cells = [self._cells[k] for k in groups]
            unit, weights, squares = map(np.concatenate, zip(*cells, strict=True))
            indicators = np.repeat(np.eye(len(cells)), [len(own[0]) for own in cells], axis=0)
            rows = Rows(unit, indicators, weights, squares)
            return support_of(rows, np.array([contrast]), units)

        inputs = self.group, sets, np.array(contrast)
        return units.remembered(lambda: Support.joined(list(map(of_set, sets))), *inputs)

    @cached_property
    def _cells(self) -> list[tuple[np.ndarray, ...]]:
        """For each group its units, with their shares of its weight and sums of squared shares."""
        units, shares = units_of(self.design), self._share(np.ones(len(self.group)))
        cells, cell = np.unique(self.group * units.count + units.label, return_inverse=True)
        group, unit = np.divmod(cells, units.count)
        columns = unit, np.bincount(cell, shares), np.bincount(cell, shares**2)
        ends = np.searchsorted(group, np.arange(1, self.count))
        return list(zip(*(np.split(column, ends) for column in columns), strict=True))


@np.errstate(divide="ignore", invalid="ignore")
def _welch(means: Statistics, pairs: np.ndarray) -> Statistics:
    estimates, variances, df = (part[pairs] for part in means)
    total = variances.sum(axis=0)
    own = np.where(total > 0, total**2 / (variances**2 / df).sum(axis=0), df.sum(axis=0))
    return Statistics(estimates[0] - estimates[1], total, own)
