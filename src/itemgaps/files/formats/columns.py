"""A table's cells, column by column, of which those of a large table stay packed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from itemgaps.data.dataset import Factor
from itemgaps.files.cells import distinct, plain_numbers
from itemgaps.files.formats.packed import Packed, PackedColumn

Stored: TypeAlias = pd.Series | PackedColumn
Rows: TypeAlias = slice | np.ndarray
"""A run of rows, or their positions."""

ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Columns:
    """Like a frame, whose length is the number of rows. Only `series` and `frame` unpack cells."""

    names: list[Any]
    stored: list[Stored]
    index: pd.Index

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Columns:
        return cls(frame.columns.tolist(), [column for _, column in frame.items()], frame.index)

    @classmethod
    def of_indexed(cls, frame: pd.DataFrame) -> Columns:
        """The columns, and first a named index, such as an id."""
        indexed = [name for name in frame.index.names if name is not None and name not in frame]
        return cls.of(frame.reset_index(indexed) if indexed else frame)

    @classmethod
    def of_texts(cls, table: pa.Table, names: list[str]) -> Columns:
        index, text = pd.RangeIndex(len(table)), pd.StringDtype(na_value=np.nan)
        stored: list[Stored] = [
            pd.Series(pd.arrays.ArrowStringArray(cells, dtype=text), index, name=name, copy=False)
            for name, cells in zip(names, table.columns, strict=True)
        ]
        return cls(names, stored, index)

    @classmethod
    def of_packed(cls, table: Packed, names: list[str]) -> Columns:
        rows = range(table.n_rows)
        stored: list[Stored] = [PackedColumn(table, n, rows) for n in table.file.schema_arrow.names]
        return cls(names, stored, pd.RangeIndex(table.n_rows))

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def place(self) -> dict[Any, int]:
        return {name: k for k, name in enumerate(self.names)}

    def series(self, place: int, rows: Rows = ALL) -> pd.Series:
        column, name = self.stored[place], self.names[place]
        if isinstance(column, PackedColumn):
            return column[rows].series().set_axis(self.index[rows]).rename(name)
        column = column if rows is ALL else column.iloc[rows]
        return column if column.name == name else column.rename(name)

    def first(self, place: int) -> Any:
        """A column's first cell."""
        column = self.stored[place]
        return (column[:1].series() if isinstance(column, PackedColumn) else column).array[0]

    def dtype(self, place: int) -> Any:
        """A column's type. That of a packed one is the type of its first cell."""
        column = self.stored[place]
        if self.is_coded(place):
            return pd.StringDtype(na_value=np.nan)
        return (column[:1].series() if isinstance(column, PackedColumn) else column).dtype

    def is_coded(self, place: int) -> bool:
        """Whether a packed column's distinct texts are at hand."""
        column = self.stored[place]
        return isinstance(column, PackedColumn) and column.name in column.table.coded

    def numbers(self, place: int, decimal: str | None) -> np.ndarray | None:
        """`plain_numbers`, for which a coded column's few texts are read only once."""
        if not self.is_coded(place):
            return plain_numbers(self.series(place), decimal)
        cells = self.distinct(place)
        numbers = plain_numbers(pd.Series(cells.levels, dtype="str"), decimal)
        return None if numbers is None else np.append(numbers, np.nan).take(cells.codes)

    def distinct(self, place: int) -> Factor:
        column = self.stored[place]
        return column.distinct() if isinstance(column, PackedColumn) else distinct(column)

    def frame(self, names: Iterable[str] | None = None, rows: Rows = ALL) -> pd.DataFrame:
        """The cells as they were given. A large table is written as a `LazyTable`."""
        chosen = self if names is None else self.only(names)
        columns = {k: chosen.series(k, rows) for k in range(len(chosen.names))}
        return pd.DataFrame(columns, self.index[rows], copy=False).set_axis(chosen.names, axis=1)

    @property
    def starts(self) -> Sequence[int]:
        """The rows at which a run of packed cells starts, and can be unpacked without waste."""
        packed = (own for own in self.stored if isinstance(own, PackedColumn))
        whole = (own.table.starts.tolist() for own in packed if len(own) == own.table.n_rows)
        return next(whole, [])

    def at(self, places: Sequence[int]) -> Columns:
        names, stored = [self.names[k] for k in places], [self.stored[k] for k in places]
        return Columns(names, stored, self.index)

    def only(self, names: Iterable[str]) -> Columns:
        return self.at([self.place[name] for name in names])

    def drop(self, names: Iterable[str]) -> Columns:
        gone = set(names)
        return self.only(name for name in self.names if name not in gone)

    def take(self, rows: Rows) -> Columns:
        index = self.index[rows]

        def taken(column: Stored) -> Stored:
            if isinstance(column, PackedColumn):
                return column[rows]
            if isinstance(rows, slice):
                return column.iloc[rows]
            cells = column.array.take(rows)  # `iloc` would give each column an index of its own
            return pd.Series(cells, index, column.dtype, column.name, copy=False)

        return Columns(self.names, list(map(taken, self.stored)), index)

    def padded(self, rows: np.ndarray) -> Columns:
        """These rows, renumbered. One that is -1 is empty."""
        if (rows >= 0).all():
            return self.take(rows).renumbered()
        return Columns.of(self.renumbered().frame().reindex(rows)).renumbered()

    def beside(self, other: Columns) -> Columns:
        return Columns([*self.names, *other.names], [*self.stored, *other.stored], self.index)

    def renumbered(self) -> Columns:
        """The table with the row labels 0, 1, ...."""
        index = pd.RangeIndex(len(self))
        stored = [c if isinstance(c, PackedColumn) else c.set_axis(index) for c in self.stored]
        return Columns(self.names, stored, index)

    def assign(self, columns: Mapping[str, Any], first: bool = False) -> Columns:
        """The table with columns replaced, or added at its end or else `first`."""
        new = {name: pd.Series(values, self.index, copy=False) for name, values in columns.items()}
        old = dict(zip(self.names, self.stored, strict=True))
        both = (new if first else {}) | old | new
        return Columns(list(both), list(both.values()), self.index)

    def with_types_inferred(self) -> Columns:
        """Without a row of text, a column of objects may be one of numbers."""
        stored = [c if isinstance(c, PackedColumn) else c.infer_objects() for c in self.stored]
        return replace(self, stored=stored)
