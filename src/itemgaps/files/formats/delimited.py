"""CSV and TSV files, with every cell as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import decimal_mark, is_number
from itemgaps.files.formats.compressed import CHUNK_BYTES, unpacked
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.rows import HEAD_ROWS, find_header, has_row_names, other_layout
from itemgaps.limits import check_shape
from itemgaps.wording import option

_FORMULA_START = r"'*[=+\-@\t\r][\s\S]"
"""A spreadsheet computes text that starts so, unless an apostrophe comes first."""

_DELIMITERS = "\t;,| "
_FEW_WIDTHS = 4
_HEAD_CHARACTERS = 1 << 21


def read_delimited(path: Path, layout: Layout) -> Source:
    """Read the table, whatever its delimiter and whatever stands above its header."""
    text = _text(path, layout.encoding)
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
    check_shape(text.count("\n"), len(rows[top]), str(path))
    names = rows[top]
    if delimiter != "," and has_row_names(names, rows[top + 1 :]):
        names = ["", *names]
    _check_widths(rows, path)
    body = text[sum(map(len, lines[: ends[top]])) :]
    frame = _cells(body, delimiter, len(names), path, ends[top])
    guarded = f"^'({_FORMULA_START})"
    if "'" in text and re.search(guarded[1:], text):
        frame = frame.replace(guarded, r"\1", regex=True)
    header = [re.sub(guarded, r"\1", name) for name in names]
    first_cells = [cell for row in rows[top + 1 :] for cell in row if "," in cell]
    decimal = decimal_mark(first_cells, semicolons=delimiter == ";")
    frame = frame.set_axis(header, axis=1)
    return Source(frame, path, decimal=decimal, delimiter=delimiter, above=rows[:top])


def _check_widths(rows: Sequence[Sequence[str]], path: Path) -> None:
    """Refuse a file in which the rows have no usual length, so that none of them is a stray one."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    if len(widths) > _FEW_WIDTHS and 2 * max(widths.values()) < widths.total():
        raise InputError(
            f"The rows of {path} differ in length throughout, from {min(widths)} to {max(widths)} "
            "cells. A table needs a header, and either one row a person with a cell for every "
            "item, or one row a response."
        )


def _text(path: Path, encoding: str) -> str:
    try:
        return unpacked(path).decode(encoding).removeprefix("\ufeff")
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
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=CHUNK_BYTES),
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


def _guard(cell: object) -> object:
    """Text with an apostrophe before it if a spreadsheet would compute it. Reading undoes this."""
    risky = isinstance(cell, str) and re.match(_FORMULA_START, cell) and not is_number(cell)
    return f"'{cell}" if risky else cell


def write_delimited(frame: pd.DataFrame, path: Path, like: Source) -> None:
    write_delimited_parts([frame], path, ";" if like.delimiter == ";" else ",")


def write_delimited_parts(parts: Iterable[pd.DataFrame], path: Path, delimiter: str = ",") -> None:
    """Write frames with the same columns, one under the other. A TSV file has tabs."""
    is_tsv = path.name.lower().removesuffix(".gz").endswith(".tsv")
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as file:
        for earlier, frame in enumerate(parts):
            _write_rows(frame, file, "\t" if is_tsv else delimiter, with_header=not earlier)


def _write_rows(
    frame: pd.DataFrame, file: pa.NativeFile, delimiter: str, with_header: bool
) -> None:
    from pyarrow import compute

    columns = {}
    quoted = False
    for name, column in frame.items():
        if column.dtype.kind in "iuf":
            cells = pa.array(column)
        else:
            cells = pa.array(column.astype("str"))
            values = compute.unique(cells)
            risky = values.filter(compute.match_substring_regex(values, f"^{_FORMULA_START}"))
            if not all(map(is_number, risky.to_pylist())):
                cells = pa.array(column.astype("str").map(_guard), pa.string(), from_pandas=True)
            special = compute.match_substring_regex(values, f'["\r\n{delimiter}]')
            quoted = quoted or bool(compute.any(special).as_py())
        columns[str(_guard(str(name)))] = cells
    header = pd.DataFrame(columns=list(columns)).to_csv(index=False, sep=delimiter)
    options = arrow_csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
    )
    if with_header:
        file.write(header.encode())
    arrow_csv.write_csv(pa.table(columns), file, options)
