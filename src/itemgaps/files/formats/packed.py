"""Large tables, held as Parquet in memory at about a byte a cell and unpacked a column at a time.

Text stays text, so that a table is written back with the digits that it came with.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import distinct, distinct_texts
from itemgaps.limits import check_memory

BLOCK_CELLS = 16_000_000
"""The cells that are unpacked together. A table with no more is not packed."""

_FIRST_ROWS = 2000  # Guesses look at these, so they are a block of their own.
_FEW_VALUES = 200  # among those rows
_MOST_WASTE = 8  # rows that are unpacked for each one needed


def block_rows(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1)


class Packed:
    """The bytes of a Parquet file. Its `coded` columns hold a few texts that are stored once."""

    def __init__(self, content: bytes, title: str, coded: Iterable[str] = ()) -> None:
        from pyarrow import parquet

        self._content, self._title, self._lock = content, title, Lock()
        self.coded = frozenset(coded)
        self.file = parquet.ParquetFile(pa.BufferReader(content), read_dictionary=list(self.coded))
        about = self.file.metadata
        self.starts = np.cumsum(
            [0, *(about.row_group(k).num_rows for k in range(about.num_row_groups))]
        )
        self.n_rows: int = about.num_rows
        self._recut: dict[str, Packed] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self._content, self._title, self.coded)

    def read(self, name: str, rows: range | np.ndarray) -> pa.ChunkedArray:
        """Some rows of a column. Only the blocks from the first to the last of them are read."""
        run = isinstance(rows, range) and rows.step == 1
        places = np.array([*rows[:1], *rows[-1:]]) if run else np.asarray(rows)
        ends = [places.min(), places.max()] if len(places) else [0, 0]
        first, last = np.searchsorted(self.starts, ends, side="right") - 1
        start, span = self.starts[first], int(ends[1] - ends[0]) + 1
        if ends[0] and _FIRST_ROWS < span < (self.starts[last + 1] - start) / _MOST_WASTE:
            return self._in_runs(name, span).read(name, rows)
        cells = self._blocks(name, range(first, last + 1)).column(name)
        return cells.slice(ends[0] - start, len(rows)) if run else cells.take(places - start)

    def _blocks(self, name: str, blocks: range) -> pa.Table:
        try:
            with self._lock:
                return self.file.read_row_groups(blocks, [name], use_threads=False)
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"Cannot read {self._title} as Parquet: {error}") from None

    def _in_runs(self, name: str, rows: int) -> Packed:
        """A column in blocks of so many rows. A user's file is often one block, which would be
        unpacked whole for each run that is written."""
        from pyarrow import parquet

        if name not in self._recut:
            column, file = self._blocks(name, range(len(self.starts) - 1)), io.BytesIO()
            parquet.write_table(column, file, row_group_size=rows, write_statistics=False)
            self._recut[name] = Packed(file.getvalue(), self._title, self.coded & {name})
        return self._recut[name]


def packed(blocks: Iterator[pa.Table], title: str) -> Packed:
    """Tables with the same columns, one under the other."""
    from pyarrow import parquet

    block, file = next(blocks), io.BytesIO()
    head, block = block[:_FIRST_ROWS], block[_FIRST_ROWS:]
    few = {name for name in head.column_names if len(head[name].unique()) <= _FEW_VALUES}
    texts = {entry.name for entry in head.schema if entry.type == pa.string()}
    with parquet.ParquetWriter(
        file,
        head.schema,
        compression="zstd",
        use_dictionary=list(few),
        column_encoding=dict.fromkeys(texts - few, "DELTA_LENGTH_BYTE_ARRAY"),
        write_statistics=False,
    ) as writer:
        writer.write_table(head)
        del head
        while block is not None:
            if len(block):
                writer.write_table(block, row_group_size=-(-len(block) // 2))
            check_memory(2 * file.tell(), f"Reading {title}", "Keep only the columns needed.")
            del block  # before the next is read
            block = next(blocks, None)
    pa.default_memory_pool().release_unused()
    return Packed(file.getvalue(), title, few & texts)


def _with_gaps(kind: pa.DataType) -> Any:
    """The pandas type that can hold gaps, so that rows with and without them have the same."""
    if pa.types.is_integer(kind):
        return pd.api.types.pandas_dtype(str(kind).replace("uint", "UInt").replace("int", "Int"))
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return pd.StringDtype(na_value=np.nan)
    return pd.BooleanDtype() if pa.types.is_boolean(kind) else None


def _as_series(cells: pa.ChunkedArray) -> pd.Series:
    return cells.to_pandas(types_mapper=_with_gaps, use_threads=False)


@dataclass(frozen=True, eq=False)
class PackedColumn:
    """Some `rows` of a column, which `unpack` makes a Series of."""

    table: Packed
    name: str
    rows: range | np.ndarray
    unpack: Callable[[pa.ChunkedArray], pd.Series] = _as_series

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | np.ndarray) -> PackedColumn:
        own = self.rows
        if isinstance(rows, slice):
            return replace(self, rows=own[rows])
        if not isinstance(own, range):
            return replace(self, rows=own[rows])
        whole = (own.start, own.step) == (0, 1)  # then all columns share one array
        return replace(self, rows=rows if whole else own.start + own.step * rows)

    def series(self) -> pd.Series:
        cells = self.table.read(self.name, self.rows)
        return self.unpack(cells.cast(pa.string()) if self.name in self.table.coded else cells)

    def distinct(self) -> Factor:
        whole = isinstance(self.rows, range) and self.rows == range(self.table.n_rows)
        if whole and self.name in self.table.coded:
            return distinct_texts(self.table.read(self.name, self.rows))
        return distinct(self.series())
