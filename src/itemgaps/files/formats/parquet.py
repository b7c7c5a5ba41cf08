"""Parquet files."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa

from itemgaps.data.layout import Layout
from itemgaps.files.formats.columns import Columns, Stored
from itemgaps.files.formats.packed import Packed, PackedColumn, block_rows
from itemgaps.files.formats.source import Source
from itemgaps.limits import check_memory, check_shape


def read_parquet(path: Path, layout: Layout) -> Source:
    from pyarrow import parquet

    size = parquet.read_metadata(path)
    check_shape(size.num_rows, size.num_columns, str(path))
    if size.num_rows >= block_rows(size.num_columns):
        return Source(_packed_columns(path), path)
    table = parquet.read_table(path, use_threads=False)
    gappy = any(pa.types.is_integer(c.type) and c.null_count for c in table.columns)
    exact = {pa.int64(): pd.Int64Dtype()} if gappy else {}  # floats would round long ids
    frame = table.to_pandas(types_mapper=exact.get, use_threads=False)
    return Source(Columns.of_indexed(frame), path)


def _packed_columns(path: Path) -> Columns:
    """The file's own bytes serve."""
    check_memory(2 * path.stat().st_size, f"Reading {path}", "Keep only the columns needed.")
    table = Packed(path.read_bytes(), str(path))
    schema, rows = table.file.schema_arrow, range(table.n_rows)
    empty = Columns.of_indexed(schema.empty_table().to_pandas(use_threads=False))
    held = set(schema.names)
    names = [name for name in map(str, empty.names) if name in held]
    stored: list[Stored] = [PackedColumn(table, name, rows) for name in names]
    columns = Columns(names, stored, pd.RangeIndex(table.n_rows))
    return columns.assign(_counting_ids(schema, table.n_rows), first=True)


def _counting_ids(schema: pa.Schema, n_rows: int) -> dict[str, range]:
    """A named index of evenly spaced numbers, of which pandas stores only the ends."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    named = [own for own in indexes if isinstance(own, dict) and own["name"] is not None]
    ids = {str(own["name"]): range(own["start"], own["stop"], own["step"]) for own in named}
    return {n: own for n, own in ids.items() if len(own) == n_rows and n not in schema.names}


def read_frame(content: bytes) -> pd.DataFrame:
    """One of our own files. Arrow's threads are not used, as they can abort Python's exit."""
    from pyarrow import parquet

    table = parquet.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    return table.to_pandas(use_threads=False)


def write_parquet(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """Write frames with the same columns, one under the other."""
    from pyarrow import parquet

    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in parts)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
