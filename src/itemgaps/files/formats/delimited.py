"""CSV and TSV files, with every cell as text."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import decimal_mark
from itemgaps.files.formats.compressed import unpacked
from itemgaps.files.formats.delimited_rows import DELIMITERS, GUARDED, read_rows
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.rows import HEAD_ROWS, find_header, has_row_names, other_layout
from itemgaps.limits import MOST_TEXT_BYTES, check_shape
from itemgaps.wording import option

_FEW_WIDTHS = 4
_HEAD_CHARACTERS = 1 << 21
_HEAD_CHUNKS = 2


def read_delimited(path: Path, layout: Layout) -> Source:
    """Read the table, whatever its delimiter and whatever stands above its header."""
    chunks = _text(path, layout.encoding)
    text = "".join(islice(chunks, _HEAD_CHUNKS)).removeprefix("\ufeff")
    head = text[: text.find("\n", _HEAD_CHARACTERS) + 1 or None]
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS))
    if not "".join(lines).strip(DELIMITERS + '"\r\n'):
        raise InputError(f"{path} is empty.")
    if layout_name := other_layout(lines):
        raise InputError(f"{path} looks like {layout_name}")
    delimiter = max(DELIMITERS, key=lambda mark: _evidence(lines, mark))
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
    body = chain([text[sum(map(len, lines[: ends[top]])) :]], chunks)
    header = [re.sub(GUARDED, r"\1", name) for name in names]
    columns = read_rows(body, delimiter, header, path, ends[top])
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
            "(Excel's Unicode text; utf-16-le if it has no byte order mark)."
        ) from None


def _evidence(lines: list[str], delimiter: str) -> int:
    """How many lines the delimiter splits into the same number of cells."""
    rows = csv.reader(lines, delimiter=delimiter)
    try:
        widths = Counter(len(row) for row in rows if len(row) > 1)
    except csv.Error:  # the wrong delimiter makes one overlong cell of a wide row
        return 0
    return max(widths.values(), default=0) if delimiter != " " else int(widths.total() > 1)
