"""The sampled units of a design, such as schools, and how their totals give a variance."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import RLock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from itemgaps.data.grouped import blocks
from itemgaps.data.sampling import SamplingDesign, replicate_units

_FEW_COLUMNS = 4  # are added up sooner than a sparse matrix is made
_MOST_PARTS = 4

T = TypeVar("T")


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
            self.factors = replicate_sums(self.label, self.count, design.replicates)[0]
            self.factors /= totals[:, None]
        self._known: dict[bytes, Any] = {}
        self._lock = RLock()

    def remembered(self, compute: Callable[[], T], *inputs: np.ndarray) -> T:
        """What is computed once for all the draws that have the same `inputs`."""
        digest = hashlib.sha1(usedforsecurity=False)
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        with self._lock:
            if (key := digest.digest()) not in self._known:
                self._known[key] = compute()
            return self._known[key]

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
_PARTS: WeakKeyDictionary[SamplingDesign, dict[bytes, SamplingDesign]] = WeakKeyDictionary()
_LOCK = RLock()


def units_of(design: SamplingDesign) -> Units:
    """The design's units. The draws of one file share them."""
    with _LOCK:
        if design not in _OF_DESIGN:
            _OF_DESIGN[design] = Units(design)
        return _OF_DESIGN[design]


class _Rows:
    """Some rows of the replicate weights, of which a copy would be as large as all else."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray) -> None:
        self._matrix, self._rows, self.shape = matrix, rows, (len(rows), matrix.shape[1])

    def __getitem__(self, place: Any) -> np.ndarray:
        rows, *columns = place if isinstance(place, tuple) else [place]
        return self._matrix[self._rows[rows], *columns]


def among(design: SamplingDesign, persons: np.ndarray) -> SamplingDesign:
    """The design of the persons under a mask. The draws that have the same ones share it.

    Its replicate weights can only be indexed, as `replicate_sums` does.
    """
    if design.independent or persons.all():
        return design[persons]
    with _LOCK:
        parts = _PARTS.setdefault(design, {})
        if (key := np.packbits(persons).tobytes()) not in parts:
            if len(parts) == _MOST_PARTS:
                del parts[next(iter(parts))]
            matrix = design.replicates
            rows: Any = None if matrix is None else _Rows(matrix, np.flatnonzero(persons))
            parts[key] = replace(replace(design, replicates=None)[persons], replicates=rows)
        return parts[key]


def _labels(design: SamplingDesign) -> np.ndarray:
    if design.clusters is not None:
        return np.unique(design.clusters, return_inverse=True)[1]
    if design.replicates is not None:
        return replicate_units(design.replicates, design.weights)
    return np.arange(0 if design.strata is None else len(design.strata))


def replicate_sums(
    label: np.ndarray, count: int, replicates: np.ndarray, terms: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """The sums (term, label, replicate) of the weights times each term, or of the weights alone.

    The weights are passed over once, in blocks that stay in the cache.
    """
    found = np.zeros((len(terms) or 1, count, replicates.shape[1]))
    for block in blocks(*replicates.shape):
        first, weights = int(label[block].min()), replicates[block]
        own = label[block] - first
        rows = np.array([term[block] for term in terms] or [np.ones(len(own))], dtype=float)
        width = int(own.max()) + 1
        part = found[:, first : first + width]
        if width <= _FEW_COLUMNS:
            spread = rows[:, None] * (own == np.arange(width)[:, None])
            part += (spread.reshape(-1, len(own)) @ weights).reshape(part.shape)
            continue
        labels: Any = slice(None)
        if width > len(own) // 4:  # then most of them may not occur in the block
            labels, own = np.unique(own, return_inverse=True)
        for sum_, row in zip(part, rows, strict=True):
            sum_[labels] += _summing(own, row) @ weights
    return found


def _summing(label: np.ndarray, values: np.ndarray) -> Any:
    """The sparse matrix that adds up the rows of each label, each row times its value."""
    from scipy import sparse  # slow to import, and independent persons do without

    shape = (label.max() + 1, len(label))
    return sparse.csc_array((values, label, np.arange(len(label) + 1)), shape)


def sums(label: np.ndarray, rows: Any) -> Any:
    """The sum of the `rows` with each label 0, 1, ...."""
    if isinstance(rows, np.ndarray) and rows.shape[1] <= _FEW_COLUMNS:
        return np.stack([np.bincount(label, column) for column in rows.T], axis=1)
    return _summing(label, np.ones(len(label))) @ rows
