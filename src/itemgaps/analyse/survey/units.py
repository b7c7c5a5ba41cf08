"""The sampled units of a design, such as schools, and how their totals give a variance."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from itemgaps.data.sampling import SamplingDesign, replicate_units

_FEW_COLUMNS = 4  # are added up sooner than a sparse matrix is made


class Units:
    """The clusters, or else the persons whom all replicates treat alike, or else the persons.

    `label` is each person's unit, and `stratum` each unit's. `spread` is 1 / (n - 1) for a stratum
    of n units. For one of a single unit it is 0, which compares that unit with the whole sample.
    `factors` (unit, replicate) multiply the weights, and `factor` is as in `SamplingDesign`.
    """

    def __init__(self, design: SamplingDesign) -> None:
        self.label = _labels(design)
        self.count = int(self.label.max()) + 1
        self.stratum = np.zeros(self.count, dtype=np.intp)
        if design.strata is not None:
            self.stratum[self.label] = np.unique(design.strata, return_inverse=True)[1]
        sizes = np.bincount(self.stratum)
        self.spread = (sizes > 1) / np.maximum(sizes - 1, 1)
        self.factor, self.factors = design.factor, None
        if design.replicates is not None:
            totals = np.bincount(self.label, design.weights)
            self.factors = sums(self.label, design.replicates) / totals[:, None]
        self.supports: dict[bytes, Any] = {}

    def totals(self, influence: np.ndarray, group: np.ndarray | None, width: int) -> Any:
        """Each unit's sums (unit, estimate) of the persons' `influence`, as in `Statistic`."""
        from scipy import sparse

        if group is None:
            return sums(self.label, influence)
        return sparse.csc_array((influence, (self.label, group)), (self.count, width))

    def variances(self, deviations: Any) -> np.ndarray:
        """From the replicates' deviations, or the units' totals (Lumley 2010, sec. 3.2)."""
        if self.factors is not None:
            return self.factor * np.square(deviations).sum(axis=0)
        squares = (1 + self.spread[self.stratum]) @ deviations**2
        return np.maximum(squares - self.spread @ sums(self.stratum, deviations) ** 2, 0)


_OF_DESIGN: WeakKeyDictionary[SamplingDesign, Units] = WeakKeyDictionary()


def units_of(design: SamplingDesign) -> Units:
    """The design's units. The draws of one file share them."""
    if design not in _OF_DESIGN:
        _OF_DESIGN[design] = Units(design)
    return _OF_DESIGN[design]


def _labels(design: SamplingDesign) -> np.ndarray:
    if design.clusters is not None:
        return np.unique(design.clusters, return_inverse=True)[1]
    if design.replicates is not None:
        return replicate_units(design.replicates, design.weights)
    return np.arange(0 if design.strata is None else len(design.strata))


def summing(label: np.ndarray, values: np.ndarray | None = None, count: int = 0) -> Any:
    """The sparse matrix that adds up the rows of each label, each row times its value."""
    from scipy import sparse  # slow to import, and independent persons do without

    values = np.ones(len(label)) if values is None else values
    shape = (count or label.max() + 1, len(label))
    return sparse.csc_array((values, label, np.arange(len(label) + 1)), shape)


def sums(label: np.ndarray, rows: Any) -> Any:
    """The sum of the `rows` with each label 0, 1, ...."""
    if isinstance(rows, np.ndarray) and rows.shape[1] <= _FEW_COLUMNS:
        return np.stack([np.bincount(label, column) for column in rows.T], axis=1)
    return summing(label) @ rows
