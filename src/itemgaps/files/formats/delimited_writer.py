"""Writing CSV and TSV files, a block of rows at a time."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from itemgaps.cores import spread
from itemgaps.files.cells import is_number
from itemgaps.files.formats.delimited_rows import FORMULA_START
from itemgaps.files.formats.lazy import Edit, Versions

_SECONDS_A_CELL, _BYTES_A_CELL = 3e-8, 25
_MOST_OPEN_FILES = 100
_MOST_CORES = 4  # more would only wait for the disk
_EXPONENT_FROM = 1e10  # Arrow writes larger floats as 1.2e+10
_HOLE = 0xFF  # a byte that no text holds


class _Text(NamedTuple):
    """Rows as `pieces` of text. After each comes one of the `cells`, which is `chosen` for each
    version (version, piece)."""

    pieces: pa.Array
    cells: pa.Array
    chosen: np.ndarray

    def of_version(self, version: int) -> pa.Buffer:
        nothing = pa.scalar(b"", pa.large_binary())
        cells = self.cells.take(self.chosen[version])
        return _content(compute.binary_join_element_wise(self.pieces, cells, nothing))


def write_delimited(frames: Iterable[pd.DataFrame], path: Path, delimiter: str = ",") -> None:
    """Write frames with the same columns, one under the other. A TSV file has tabs."""
    delimiter = _delimiter_of(path, delimiter)
    with _opened(path) as file:
        for earlier, frame in enumerate(frames):
            file.write(b"" if earlier else _header(frame.columns, delimiter))
            file.write(_rows(frame.items(), delimiter, {}))


def write_text_versions(versions: Versions, paths: Sequence[Path], delimiter: str) -> None:
    """The rows are spelled once for all files, with holes where they differ.

    The columns that are edited must hold text.
    """
    base, delimiter = versions.base, _delimiter_of(paths[0], delimiter)
    blocks, text = base.blocks(), partial(_with_holes, versions, delimiter)
    seconds, each = base.n_cells * _SECONDS_A_CELL, base.n_cells // len(blocks) * _BYTES_A_CELL
    for first in range(0, len(paths), _MOST_OPEN_FILES):
        with ExitStack() as stack:
            files = [stack.enter_context(_opened(p)) for p in paths[first:][:_MOST_OPEN_FILES]]
            for file in files:
                file.write(_header(base.columns, delimiter))
            for block in spread(text, blocks, seconds, each, _MOST_CORES):
                for version, file in enumerate(files, first):
                    file.write(block.of_version(version) if isinstance(block, _Text) else block)


def _with_holes(versions: Versions, delimiter: str, block: slice) -> _Text | pa.Buffer:
    columns = versions.base.columns
    edits = {name: versions.edits[name].within(block) for name in columns if name in versions.edits}
    content = _rows(((name, own(block)) for name, own in columns.items()), delimiter, edits)
    if not edits:
        return content
    text = np.frombuffer(content, np.uint8)
    is_text = text != _HOLE
    holes = np.flatnonzero(~is_text)
    ends = np.concatenate(([0], holes - np.arange(len(holes)), [len(text) - len(holes)]))
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(text[is_text])]
    pieces = pa.Array.from_buffers(pa.large_binary(), len(holes) + 1, buffers)
    cells = [str(_guard(c)).replace('"', '""').encode() for e in edits.values() for c in e.cells]
    firsts = np.cumsum([1, *(len(edit.cells) for edit in edits.values())], dtype=np.int32)
    chosen = np.hstack([e.chosen + first for e, first in zip(edits.values(), firsts, strict=False)])
    order = np.argsort(np.concatenate([edit.rows for edit in edits.values()]), kind="stable")
    chosen = np.pad(chosen[:, order], ((0, 0), (0, 1)))
    return _Text(pieces, pa.array([b"", *cells], pa.large_binary()), chosen)


def _rows(
    table: Iterable[tuple[Any, pd.Series]], delimiter: str, edits: Mapping[Any, Edit]
) -> pa.Buffer:
    """The text of the rows, with a hole for each cell of the `edits`."""
    columns, special = [], f'"\r\n{delimiter}'
    quoted = any(mark in str(c) for e in edits.values() for c in e.cells for mark in special)
    for name, column in table:
        if column.dtype.kind in "iuf":
            columns.append(_without_exponents(pa.array(column)))
            continue
        cells, needs_quotes = _guarded(column.astype("str"), special)
        quoted = quoted or needs_quotes
        if name in edits:
            mask = np.zeros(len(cells), dtype=bool)
            mask[edits[name].rows] = True
            hole = pa.scalar(bytes([_HOLE]), pa.large_binary())
            cells = compute.if_else(mask, hole, cells.view(hole.type)).view(cells.type)
        columns.append(cells)
    options = arrow_csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
    )
    text = pa.BufferOutputStream()
    arrow_csv.write_csv(pa.table(columns, list(map(str, range(len(columns))))), text, options)
    return text.getvalue()


def _without_exponents(numbers: pa.Array) -> pa.Array:
    """Long whole numbers, such as the ids of an SPSS file, as integers."""
    if numbers.type == pa.float64() and (compute.max(numbers).as_py() or 0) >= _EXPONENT_FROM:
        with suppress(pa.ArrowInvalid):  # some are not whole, or too large
            return numbers.cast(pa.int64())
    return numbers


def _guarded(column: pd.Series, special: str) -> tuple[pa.Array, bool]:
    """The texts with `_guard`, and whether one has a `special` character."""
    cells = _in_one_piece(column)
    content = _content(cells).to_pybytes()
    if any(mark in content for mark in b"=+-@\t\r"):
        risky = cells.filter(compute.match_substring_regex(cells, f"^{FORMULA_START}"))
        risky = risky.filter(compute.invert(compute.match_substring_regex(risky, r"^-\d+\.?\d*$")))
        if not all(map(is_number, compute.unique(risky).to_pylist())):
            cells = _in_one_piece(column.map(_guard))
    return cells, any(mark in content for mark in special.encode())


def _in_one_piece(column: pd.Series) -> pa.Array:
    cells = pa.array(column, pa.large_string(), from_pandas=True)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _content(cells: pa.Array) -> pa.Buffer:
    """The bytes of all the cells in a row."""
    _, offsets, data = cells.buffers()
    if not len(cells) or data is None:
        return pa.py_buffer(b"")
    start, end = np.frombuffer(offsets, np.int64)[[cells.offset, cells.offset + len(cells)]]
    return data.slice(start, end - start)


def _guard(cell: object) -> object:
    """Text with an apostrophe before it if a spreadsheet would compute it. Reading undoes this."""
    risky = isinstance(cell, str) and re.match(FORMULA_START, cell) and not is_number(cell)
    return f"'{cell}" if risky else cell


def _header(names: Iterable[object], delimiter: str) -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(
        map(_guard, map(str, names))
    )
    return line.getvalue().encode()


def has_header(path: Path, names: Sequence[str], delimiter: str) -> bool:
    """Whether the file starts as one that was written with these columns."""
    header = _header(names, _delimiter_of(path, delimiter))
    with suppress(OSError), pa.input_stream(path, _compression(path)) as file:
        return bool(file.read(len(header)) == header)
    return False


def _delimiter_of(path: Path, delimiter: str) -> str:
    if path.name.lower().removesuffix(".gz").endswith(".tsv"):
        return "\t"
    return ";" if delimiter == ";" else ","


def _compression(path: Path) -> str | None:
    return "gzip" if path.suffix.lower() == ".gz" else None


def _opened(path: Path) -> pa.NativeFile:
    return pa.output_stream(path, _compression(path))
