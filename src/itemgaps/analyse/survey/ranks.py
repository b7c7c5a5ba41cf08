"""The quantiles of groups under many sets of weights, without a running sum of every set."""

import numpy as np

from itemgaps.analyse.survey.units import replicate_sums
from itemgaps.data.grouped import blocks

_TIE = 1 - 1e-12  # lets a sum of weights that is exactly a percentile's share count as such


class Ranked:
    """The persons by group and value, in bins. A quantile's bin is found first, then its person.

    Every group has as many bins, of which those of a small group are partly empty.
    """

    def __init__(self, values: np.ndarray, group: np.ndarray, count: int) -> None:
        by_value = np.argsort(values)
        keys = group[by_value].astype(np.min_scalar_type(count))  # short keys are sorted by radix
        self._values, self._order = values, by_value[np.argsort(keys, kind="stable")]
        self._sizes = np.bincount(group, minlength=count)
        self._starts = self._sizes.cumsum() - self._sizes
        self._bins = int(np.sqrt(len(values) / count)) + 1
        self._widths = np.maximum(-(-self._sizes // self._bins), 1)
        own = np.repeat(np.arange(count), self._sizes)
        self._bin = np.empty(len(values), dtype=np.intp)
        rank = np.arange(len(values)) - self._starts[own]
        self._bin[self._order] = own * self._bins + rank // self._widths[own]

    def quantiles(self, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The quantiles (share, column of `weights`, group) at `shares` (share, group)."""
        count, columns = len(self._sizes), weights.shape[1]
        sums = replicate_sums(self._bin, count * self._bins, weights)
        running = sums.reshape(count, self._bins, columns).cumsum(axis=1)
        found = np.full((len(shares), columns, count), np.nan)
        for group in np.flatnonzero(self._sizes).tolist():
            for some in blocks(len(shares), columns * max(self._bins, self._widths[group])):
                own = self._of_group(group, running[group], weights, shares[some, group])
                found[some, :, group] = own
        return found

    def _of_group(
        self, group: int, running: np.ndarray, weights: np.ndarray, shares: np.ndarray
    ) -> np.ndarray:
        start, size, width = self._starts[group], self._sizes[group], self._widths[group]
        columns = np.arange(running.shape[1])
        wanted = np.outer(shares, running[-1] * _TIE)[..., None]
        bins = (wanted > running.T).sum(axis=-1)
        before = np.where(bins > 0, running[bins - 1, columns], 0)[..., None]
        ranks = np.minimum(bins[..., None] * width + np.arange(width), size - 1)
        sums = before + weights[self._order[start + ranks], columns[:, None]].cumsum(axis=-1)
        places = np.minimum((sums < wanted).sum(axis=-1), width - 1)
        persons = self._order[start + np.minimum(bins * width + places, size - 1)]
        return np.where(running[-1] > 0, self._values[persons], np.nan)
