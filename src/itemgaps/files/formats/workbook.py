"""Excel workbooks."""

from pathlib import Path

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError, unknown
from itemgaps.files.cells import decimal_mark
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.source import Source, text_rows
from itemgaps.files.guess.rows import HEAD_ROWS, find_header
from itemgaps.limits import check_size
from itemgaps.wording import option, some

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384


def read_workbook(path: Path, layout: Layout) -> Source:
    """The sheet that was asked for, or else the first that is more than a cover."""
    with pd.ExcelFile(path, engine="openpyxl") as book:
        sheets = book.sheet_names
        if layout.sheet not in (None, *sheets):
            raise unknown("sheet", layout.sheet, sheets)
        for sheet in [layout.sheet] if layout.sheet else sheets:
            cells = pd.read_excel(
                book, sheet, header=None, dtype=object, keep_default_na=False, na_values=[""]
            )
            if np.count_nonzero(cells.count(axis=1) > 1) > 1:
                break
    others = f"The sheets are {some(sheets)}; choose with {option('sheet')}."
    if cells.empty:
        raise InputError(f"The sheet {sheet!r} of {path} is empty. {others}")
    head = text_rows(cells.head(HEAD_ROWS))
    top = find_header(head)
    notes = [f"Read the sheet {sheet!r}. {others}"] if len(sheets) > 1 else []
    frame = cells[top + 1 :].infer_objects().set_axis(head[top], axis=1)
    decimal = decimal_mark(cell for row in head for cell in row)
    return Source(Columns.of(frame), path, tuple(notes), decimal=decimal, above=head[:top])


def write_workbook(frame: pd.DataFrame, path: Path, like: Source) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    check_size(len(frame), _SHEET_ROWS, "rows for a sheet", "Write CSV or Parquet.")
    check_size(frame.shape[1], _SHEET_COLUMNS, "columns for a sheet", "Write CSV or Parquet.")
    rows = [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]
    for text in (cell for row in rows for cell in row if isinstance(cell, str)):
        if ILLEGAL_CHARACTERS_RE.search(text):
            raise InputError(f"A workbook cannot hold the text {text!r}. Write CSV or Parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")

    def as_cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        return cell

    for row in rows:
        sheet.append([as_cell(value) for value in row])
    book.save(path)
