"""Writing users' tables: whole or not at all, never over an input, and with text kept as text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from itemgaps.atomic import replacing
from itemgaps.errors import InputError
from itemgaps.files.cells import is_number, plain_numbers, text_of
from itemgaps.files.formats.delimited import FORMULA_START
from itemgaps.files.formats.read import Source
from itemgaps.files.guess import PERSON
from itemgaps.limits import check_size

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".sav", ".parquet")

_FORMULA = re.compile(FORMULA_START)
_NOT_A_QUANTITY = r"[+-]?0\d.*|\+.*|-?\d{16,}|\d+[eE]\d+"  # ids that a number would change
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384


def suffix_of(path: Path) -> str | None:
    """The ending that names the file's format."""
    return next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), None)


def protect_inputs(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and any(path.samefile(other) for other in inputs if Path(other).exists()):
        raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")


def check_output(path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse a table's path that is an input or has no known format."""
    protect_inputs(Path(path).expanduser(), inputs)
    if suffix_of(Path(path)) is None:
        raise InputError(f"The name {path} must end in one of {', '.join(SUFFIXES)}.")


def write_table(
    frame: pd.DataFrame,
    path: str | os.PathLike[str],
    inputs: Iterable[Path] = (),
    like: Source | None = None,
) -> None:
    """Write in the format that the name ends in, with the delimiter or SPSS labels of `like`."""
    check_output(path, inputs)
    suffix = suffix_of(Path(path))
    with replacing(Path(path).expanduser()) as scratch:
        if suffix == ".parquet":
            _typed(frame, like).to_parquet(scratch, index=False)
        elif suffix == ".xlsx":
            _workbook(_typed(frame, like), scratch)
        elif suffix == ".sav":
            _spss(_typed(frame, like), scratch, like)
        else:
            usual = ";" if like and like.delimiter == ";" else ","
            _delimited(frame, scratch, "\t" if ".tsv" in str(suffix) else usual)


def _guard(cell: object) -> object:
    """Text with an apostrophe before it if a spreadsheet would compute it. Reading undoes this."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell)
    return f"'{cell}" if risky else cell


def _delimited(frame: pd.DataFrame, path: Path, delimiter: str) -> None:
    from pyarrow import compute, csv

    columns = {}
    quoted = False
    for name, column in frame.items():
        if column.dtype.kind in "iuf":
            cells = pa.array(column)
        else:
            cells = pa.array(column.astype("str"))
            values = compute.unique(cells)
            risky = values.filter(compute.match_substring_regex(values, f"^{_FORMULA.pattern}"))
            if not all(map(is_number, risky.to_pylist())):
                cells = pa.array(column.astype("str").map(_guard), pa.string(), from_pandas=True)
            special = compute.match_substring_regex(values, f'["\r\n{delimiter}]')
            quoted = quoted or bool(compute.any(special).as_py())
        columns[str(_guard(str(name)))] = cells
    header = pd.DataFrame(columns=list(columns)).to_csv(index=False, sep=delimiter)
    options = csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
    )
    with pa.output_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as file:
        file.write(header.encode())
        csv.write_csv(pa.table(columns), file, options)


def _typed(frame: pd.DataFrame, like: Source | None) -> pd.DataFrame:
    """For the formats that have types: the numbers that a text file or a mixed column spelled."""
    from_text = like is None or like.delimiter is not None
    columns = {}
    for name, column in frame.items():
        mixed = column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed")
        if mixed:
            column = column.map(text_of, na_action="ignore").astype("str")
        spelled = (mixed or from_text) and isinstance(column.dtype, pd.StringDtype)
        is_id = PERSON.fullmatch(str(name)) or name == "level"
        columns[str(name)] = _as_numbers(column) if spelled and not is_id else column
    return pd.DataFrame(columns)


def _as_numbers(column: pd.Series) -> pd.Series:
    """The column as numbers, unless that would change or merge what may be ids."""
    numbers = plain_numbers(column)
    if numbers is None or column.str.fullmatch(_NOT_A_QUANTITY).any():
        return column
    typed = pd.Series(numbers, column.index)
    return typed.convert_dtypes() if typed.nunique() == column.nunique() else column


def _workbook(frame: pd.DataFrame, path: Path) -> None:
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


def _spss(frame: pd.DataFrame, path: Path, like: Source | None) -> None:
    import pyreadstat

    about = like.spss if like else None
    labels: dict[str, Any] = {
        option: {name: entry for name, entry in getattr(about, field).items() if name in frame}
        for option, field in (
            ("column_labels", "column_names_to_labels"),
            ("variable_value_labels", "variable_value_labels"),
            ("missing_ranges", "missing_ranges"),
        )
        if about
    }
    numeric = {name: float for name, column in frame.items() if column.dtype.kind in "iuf"}
    try:
        pyreadstat.write_sav(frame.astype(numeric), path, **labels)
    except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError) as error:
        raise InputError(f"SPSS cannot hold this table: {error}. Write CSV or Parquet.") from None
