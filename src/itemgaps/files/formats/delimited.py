"""CSV and TSV files, with every cell as text."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from itemgaps.errors import InputError
from itemgaps.limits import MOST_BYTES, check_shape, check_size

HEAD_ROWS = 60
FORMULA_START = r"'*[=+\-@\t\r][\s\S]"
"""A spreadsheet computes text that starts so, unless an apostrophe comes first."""

_DELIMITERS = "\t;,| "
_HEAD_CHARACTERS = 1 << 21
_CHUNK_BYTES = 1 << 24


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names most of the columns; a title above it fills few cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled)
    return next(
        k
        for k, (row, count) in enumerate(zip(rows, filled, strict=True))
        if 3 * count > 2 * widest or (count == widest - 1 > 0 and not row[0].strip())
    )


class Delimited(NamedTuple):
    """A file's cells under their header, with those of its first rows that hold a comma."""

    frame: pd.DataFrame
    delimiter: str
    rows_above: int
    first_cells: list[str]


def read_delimited(path: Path, encoding: str) -> Delimited:
    """Read the table, whatever its delimiter and whatever stands above its header."""
    text = _text(path, encoding)
    lines = list(islice(io.StringIO(text[:_HEAD_CHARACTERS], newline=""), HEAD_ROWS))
    if not "".join(lines).strip(_DELIMITERS + '"\r\n'):
        raise InputError(f"{path} is empty.")
    try:
        delimiter = max(_DELIMITERS, key=lambda mark: _evidence(lines, mark))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows, ends = zip(*[(row, reader.line_num) for row in reader], strict=True)
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV or TSV file: {error}.") from None
    top = find_header(rows)
    check_shape(text.count("\n"), len(rows[top]), str(path))
    names = rows[top]
    if delimiter != "," and _has_row_names(names, rows[top + 1 :]):
        names = ["", *names]
    body = text[sum(map(len, lines[: ends[top]])) :]
    frame = _cells(body, delimiter, len(names), path, ends[top])
    guarded = f"^'({FORMULA_START})"
    if "'" in text and re.search(guarded[1:], text):
        frame = frame.replace(guarded, r"\1", regex=True)
    header = [re.sub(guarded, r"\1", name) for name in names]
    first_cells = [cell for row in rows[top + 1 :] for cell in row if "," in cell]
    return Delimited(frame.set_axis(header, axis=1), delimiter, top, first_cells)


def _has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether each row starts with a name that the header skips, as from R's write.table."""
    rows = [row for row in rows if row]
    longer = all(len(row) == len(header) + 1 for row in rows)
    return longer and any(row[-1] for row in rows) and len({row[0] for row in rows}) == len(rows)


def _text(path: Path, encoding: str) -> str:
    raw = bytearray()
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            check_size(path.stat().st_size, MOST_BYTES, f"bytes in {path}", "Use Parquet.")
            while chunk := file.read(_CHUNK_BYTES):
                raw += chunk
                check_size(len(raw), MOST_BYTES, f"bytes in {path}", "Use Parquet.")
        return raw.decode(encoding).removeprefix("\ufeff")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}.") from None
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding, such as "
            "--encoding cp1252 (Windows) or --encoding utf-16 (Excel's Unicode text)."
        ) from None


def _evidence(lines: list[str], delimiter: str) -> int:
    """How many lines the delimiter splits into the same number of cells."""
    rows = csv.reader(lines, delimiter=delimiter)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) if delimiter != " " else int(widths.total() > 1)


def _cells(body: str, delimiter: str, width: int, path: Path, above: int) -> pd.DataFrame:
    names = [str(k) for k in range(width)]
    ragged: list[arrow_csv.InvalidRow] = []

    def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
        if not row.text.strip(_DELIMITERS + '"\x1a'):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader((body or "\n").encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_CHUNK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values='"' in body,
                invalid_row_handler=skip_if_blank,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"Cannot read {path}: {error}.") from None
        row = ragged[0]
        raise InputError(
            f"Row {above + row.number} of {path} has {row.actual_columns} cells, but the header "
            f"has {width}: {row.text[:60]!r}. Remove the row if it is a note, or look in it for a "
            f"stray {delimiter!r} or quotation mark."
        ) from None
    return table.to_pandas(use_threads=False)
