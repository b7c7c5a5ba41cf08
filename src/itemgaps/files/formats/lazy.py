"""Tables to be written, whose cells are made a block of rows at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from itemgaps.files.formats.columns import ALL, Columns
from itemgaps.files.formats.packed import block_rows

LazyColumn: TypeAlias = Callable[[slice], pd.Series]
"""Gives the cells of a run of rows."""


@dataclass(frozen=True, eq=False)
class LazyTable:
    """A block is quickest to make if it begins at one of the `starts`."""

    columns: Mapping[Any, LazyColumn]
    n_rows: int
    starts: Sequence[int] = ()

    @classmethod
    def of(cls, table: Columns) -> LazyTable:
        columns = {name: partial(table.series, k) for name, k in table.place.items()}
        return cls(columns, len(table), table.starts)

    @property
    def n_cells(self) -> int:
        return self.n_rows * len(self.columns)

    def assign(self, columns: Mapping[Any, LazyColumn]) -> LazyTable:
        return replace(self, columns={**self.columns, **columns})

    def blocks(self) -> list[slice]:
        size, cuts = block_rows(len(self.columns)) // 2 + 1, [0]
        while cuts[-1] < max(self.n_rows, 1):
            near = [row for row in self.starts if size / 4 < row - cuts[-1] < size * 3 / 2]
            cuts.append(near[0] if near else cuts[-1] + size)
        return [slice(*ends) for ends in pairwise(cuts)]

    def frame(self, rows: slice = ALL) -> pd.DataFrame:
        return pd.DataFrame({name: own(rows) for name, own in self.columns.items()}, copy=False)


class Edit(NamedTuple):
    """New cells for some `rows` of a column, in order. `chosen` (version, row) indexes them."""

    rows: np.ndarray
    cells: Sequence[object]
    chosen: np.ndarray

    def within(self, block: slice) -> Edit:
        """The part in a run of rows, which are then counted from its start."""
        start, stop, _ = block.indices(np.iinfo(np.int32).max)
        own = slice(*np.searchsorted(self.rows, [start, stop]))
        return Edit(self.rows[own] - start, self.cells, self.chosen[:, own])

    def applied(self, version: int, column: LazyColumn, block: slice) -> pd.Series:
        old, (rows, cells, chosen) = column(block), self.within(block)
        if isinstance(old.dtype, np.dtype) and old.dtype.kind in "iuf":
            numbers = old.to_numpy(copy=True)  # several times quicker than the general way
            numbers[rows] = np.array(cells)[chosen[version]]
            return pd.Series(numbers, old.index, copy=False)
        both = pd.concat([old, pd.Series(cells, dtype=old.dtype)], ignore_index=True)
        origin = np.arange(len(old))
        origin[rows] = len(old) + chosen[version].astype(np.intp)
        return both.take(origin).set_axis(old.index)


@dataclass(frozen=True, eq=False)
class Versions:
    """Tables that differ from the `base` in the same few cells, as imputations do."""

    base: LazyTable
    edits: Mapping[Any, Edit]

    def __getitem__(self, version: int) -> LazyTable:
        columns, edits = self.base.columns, self.edits.items()
        return self.base.assign({n: partial(e.applied, version, columns[n]) for n, e in edits})
