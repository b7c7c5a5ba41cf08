"""CSV and TSV files, with every cell as text."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import decimal_mark
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.compressed import CHUNK_BYTES, unpacked
from itemgaps.files.formats.packed import block_rows, packed
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.rows import HEAD_ROWS, find_header, has_row_names, other_layout
from itemgaps.limits import MOST_TEXT_BYTES, check_shape
from itemgaps.wording import option

FORMULA_START = r"'*[=+\-@\t\r][\s\S]"
"""A spreadsheet computes text that starts so, unless an apostrophe comes first."""
_GUARDED = f"^'({FORMULA_START})"

_DELIMITERS = "\t;,| "
_FEW_WIDTHS = 4
_HEAD_CHARACTERS = 1 << 21
_HEAD_CHUNKS = 2
_MOST_READ = 4 * _HEAD_CHUNKS * CHUNK_BYTES  # a byte of the file may take 4 in UTF-8


def read_delimited(path: Path, layout: Layout) -> Source:
    """Read the table, whatever its delimiter and whatever stands above its header."""
    chunks = _text(path, layout.encoding)
    text = "".join(islice(chunks, _HEAD_CHUNKS)).removeprefix("\ufeff")
    head = text[: text.find("\n", _HEAD_CHARACTERS) + 1 or None]
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS))
    if not "".join(lines).strip(_DELIMITERS + '"\r\n'):
        raise InputError(f"{path} is empty.")
    if layout_name := other_layout(lines):
        raise InputError(f"{path} looks like {layout_name}")
    delimiter = max(_DELIMITERS, key=lambda mark: _evidence(lines, mark))
    try:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows, ends = zip(*[(row, reader.line_num) for row in reader], strict=True)
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV or TSV file: {error}.") from None
    top = find_header(rows)
    check_shape(0, len(rows[top]), str(path))
    names = rows[top]
    if delimiter != "," and has_row_names(names, rows[top + 1 :]):
        names = ["", *names]
    _check_widths(rows, path)
    body = _Body(chain([text[sum(map(len, lines[: ends[top]])) :] or "\n"], chunks))
    header = [re.sub(_GUARDED, r"\1", name) for name in names]
    columns = _columns(_batches(body, delimiter, len(names), path, ends[top]), header, path)
    first_cells = [cell for row in rows[top + 1 :] for cell in row if "," in cell]
    decimal = decimal_mark(first_cells, semicolons=delimiter == ";")
    return Source(columns, path, decimal=decimal, delimiter=delimiter, above=rows[:top])


def _check_widths(rows: Sequence[Sequence[str]], path: Path) -> None:
    """Refuse a file in which the rows have no usual length, so that none of them is a stray one."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    if len(widths) > _FEW_WIDTHS and 2 * max(widths.values()) < widths.total():
        raise InputError(
            f"The rows of {path} differ in length throughout, from {min(widths)} to {max(widths)} "
            "cells. A table needs a header, and either one row a person with a cell for every "
            "item, or one row a response."
        )


def _text(path: Path, encoding: str) -> Iterator[str]:
    try:
        "".encode(encoding)  # refuses the codecs that are not of text
        yield from codecs.iterdecode(unpacked(path, MOST_TEXT_BYTES), encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, such as "
            f"{option('encoding', 'cp1252')} (Windows) or {option('encoding', 'utf-16')} "
            "(Excel's Unicode text)."
        ) from None


def _evidence(lines: list[str], delimiter: str) -> int:
    """How many lines the delimiter splits into the same number of cells."""
    rows = csv.reader(lines, delimiter=delimiter)
    try:
        widths = Counter(len(row) for row in rows if len(row) > 1)
    except csv.Error:  # the wrong delimiter makes one overlong cell of a wide row
        return 0
    return max(widths.values(), default=0) if delimiter != " " else int(widths.total() > 1)


class _Body:
    """The text under the header as a file of UTF-8, which is read a chunk at a time."""

    closed = False

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self.has_apostrophes = chunks, False

    def read(self, size: int) -> bytes:
        text = next(self._chunks, "")
        self.has_apostrophes |= "'" in text
        return text.encode()


def _batches(
    body: _Body, delimiter: str, width: int, path: Path, above: int
) -> Iterator[pa.RecordBatch]:
    names = [str(k) for k in range(width)]
    ragged: list[arrow_csv.InvalidRow] = []

    def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(_DELIMITERS + '"\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        with arrow_csv.open_csv(
            body,
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_MOST_READ),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ) as reader:
            rows = 0
            for batch in reader:
                rows += len(batch)
                check_shape(rows, width, str(path))
                yield _unguarded(batch) if body.has_apostrophes else batch
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"Cannot read {path}: {error}.") from None
        row = ragged[0]
        raise InputError(
            f"Row {above + row.number} of {path} has {row.actual_columns} cells, but the header "
            f"has {width}: {row.text[:60]!r}. Remove the row if it is a note, or look in it for a "
            f"stray {delimiter!r} or quotation mark."
        ) from None


def _unguarded(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Undo `_guard`."""
    columns = [
        compute.replace_substring_regex(cells, _GUARDED, r"\1")
        if compute.starts_with(cells, "'").true_count
        else cells
        for cells in batch.columns
    ]
    return pa.record_batch(columns, schema=batch.schema)


def _columns(batches: Iterator[pa.RecordBatch], header: list[str], path: Path) -> Columns:
    """The batches as one table, which is packed if they fill a block."""
    size = block_rows(len(header))

    def block() -> pa.Table | None:
        taken, rows = [], 0
        while rows < size and (batch := next(batches, None)) is not None:
            taken.append(batch)
            rows += len(batch)
        return pa.Table.from_batches(taken) if rows else None

    if (first := block()) is None:
        return Columns.of(pd.DataFrame(columns=header))
    if len(first) < size:
        return Columns.of(first.to_pandas(use_threads=False).set_axis(header, axis=1))
    waiting = [first]
    del first
    blocks = iter(lambda: waiting.pop() if waiting else block(), None)
    return Columns.of_packed(packed(blocks, str(path)), header)
