"""The rows under a text file's header, parsed a chunk at a time.

Arrow's own streaming reader would call Python from its threads, which can abort Python's exit.
"""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from itemgaps.cores import spread
from itemgaps.errors import InputError
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.packed import block_rows, packed
from itemgaps.limits import check_shape, check_size

DELIMITERS = "\t;,| "

FORMULA_START = r"'*[=+\-@\t\r][\s\S]"
"""A spreadsheet computes text that starts so, unless an apostrophe comes first."""
GUARDED = f"^'({FORMULA_START})"

_LONGEST_ROW = 30_000_000  # characters
_SECONDS_A_BYTE = 1e-8


def read_rows(
    chunks: Iterable[str], delimiter: str, header: list[str], path: Path, above: int
) -> Columns:
    """The rows as text, packed if they fill a block. `above` lines come before them."""
    parse = partial(_parsed, delimiter=delimiter, width=len(header), path=path)
    seconds = _SECONDS_A_BYTE * path.stat().st_size
    parts = spread(parse, _whole_rows(chunks, delimiter, path), seconds)
    tables, size = _checked(parts, delimiter, path, above), block_rows(len(header))

    def block() -> pa.Table | None:
        taken, rows = [], 0
        while rows < size and (table := next(tables, None)) is not None:
            taken.append(table)
            rows += len(table)
        return pa.concat_tables(taken) if rows else None

    waiting = [block()]  # in a list, so that it can be let go
    if waiting[0] is None:
        return Columns.of(pd.DataFrame(columns=header))
    if len(waiting[0]) < size:
        return Columns.of_texts(waiting[0], header)
    blocks = iter(lambda: waiting.pop() if waiting else block(), None)
    return Columns.of_packed(packed(blocks, str(path)), header)


def _whole_rows(chunks: Iterable[str], delimiter: str, path: Path) -> Iterator[str]:
    """The same text, cut only at line ends that are not within quotation marks."""
    # A quotation mark opens a cell only at its start. The match ends at one that is not closed.
    closed = re.compile(rf'(?:[^"]++|(?<=[^{delimiter}\r\n])"|"(?:[^"]++|"")*+")*+')
    text = ""
    for chunk in chunks:
        if end := _last_row_end(text, closed):
            yield text[:end]
        what = f"characters in a row of {path}"
        check_size(len(text) - end, _LONGEST_ROW, what, "Look for a stray quotation mark.")
        text = text[end:] + chunk
    yield text or "\n"


def _last_row_end(text: str, closed: re.Pattern[str]) -> int:
    end = len(text)
    while end := (text.rfind("\n", 0, end) + 1 or text.rfind("\r", 0, end) + 1):
        match = closed.match(text, 0, end) if '"' in text else None
        if match is None or match.end() == end:
            break
        end = match.end()
    return end


class _Part(NamedTuple):
    """Some rows and the number of `blank` ones among them, or else the first `ragged` one."""

    table: pa.Table
    blank: int = 0
    ragged: arrow_csv.InvalidRow | None = None


def _parsed(text: str, delimiter: str, width: int, path: Path) -> _Part:
    names, content = [str(k) for k in range(width)], text.encode()
    blank: list[arrow_csv.InvalidRow] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
        (ragged if row.text.strip(DELIMITERS + '"\x1a') else blank).append(row)
        return "error" if ragged else "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values='"' in text,
                invalid_row_handler=skip_if_blank,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"Cannot read {path}: {error}.") from None
        return _Part(pa.table({}), ragged=ragged[0])
    return _Part(_unguarded(table) if "'" in text else table, len(blank))


def _unguarded(table: pa.Table) -> pa.Table:
    """Without the apostrophes that keep a spreadsheet from computing a text."""
    columns = [
        compute.replace_substring_regex(cells, GUARDED, r"\1")
        if compute.any(compute.starts_with(cells, "'")).as_py()
        else cells
        for cells in table.columns
    ]
    return pa.table(columns, schema=table.schema)


def _checked(parts: Iterable[_Part], delimiter: str, path: Path, above: int) -> Iterator[pa.Table]:
    rows = 0
    for table, blank, row in parts:
        if row:
            raise InputError(
                f"Row {above + rows + row.number} of {path} has {row.actual_columns} cells, but "
                f"the header has {row.expected_columns}: {row.text[:60]!r}. Remove the row if it "
                f"is a note, or look in it for a stray {delimiter!r} or quotation mark."
            )
        rows += len(table) + blank
        check_shape(rows, table.num_columns, str(path))
        yield table
