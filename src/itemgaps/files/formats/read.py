"""A user's table, from a frame or from a file of any of the formats."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from itemgaps.data.dataset import Factor
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError, unknown
from itemgaps.files.cells import canonical, decimal_mark, distinct, small_integers, text_of
from itemgaps.files.codes import kind_of_label
from itemgaps.files.formats.delimited import HEAD_ROWS, find_header, read_delimited
from itemgaps.limits import check_shape
from itemgaps.wording import counted, some

Data: TypeAlias = pd.DataFrame | str | os.PathLike[str]

_UNSUPPORTED = {".xls", ".ods", ".dta", ".rds", ".rdata", ".sas7bdat", ".json", ".zip"}


@dataclass(frozen=True, eq=False)
class Source:
    """A table as it was given. `user_missing` has the kind of gap of SPSS's codes, by column."""

    frame: pd.DataFrame
    path: Path | None = None
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    decimal: str | None = None
    delimiter: str | None = None
    user_missing: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    spss: Any = None
    _columns: dict[str, pd.Series] = field(default_factory=dict, init=False)
    _cells: dict[str, Factor] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()

    @property
    def title(self) -> str:
        return str(self.path or "the frame")

    def column(self, name: str) -> pd.Series:
        if name not in self._columns:
            if name not in self.frame.columns:
                raise unknown(f"column of {self.title}:", name, self.names)
            self._columns[name] = self.frame[name]
        return self._columns[name]

    def cells(self, name: str) -> Factor:
        """A column's distinct texts."""
        if name not in self._cells:
            self._cells[name] = distinct(self.column(name))
        return self._cells[name]

    @cached_property
    def small(self) -> dict[str, Factor]:
        """The numeric columns that hold only small whole numbers, as items do."""
        self._columns.update(self.frame.items())
        found = {name: small_integers(column) for name, column in self._columns.items()}
        return {name: cells for name, cells in found.items() if cells is not None}

    def without(self, rows: np.ndarray, reason: str) -> Source:
        """The table less some rows, which are counted under `reason`."""
        if rows.all():
            raise InputError(f"No row of {self.title} is left: every one is {reason}.")
        left_out = {**self.left_out, reason: int(rows.sum())}
        return replace(self, frame=self.frame[~rows], left_out=left_out)


def read_table(data: Data | Source, layout: Layout | None = None) -> Source:
    """Read a table. Text files give text, so that ids keep their leading zeros."""
    layout = layout or Layout()
    if isinstance(data, Source):
        return data
    if isinstance(data, pd.DataFrame):
        source = Source(_with_index(data))
    elif isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        source = _without_empty_rows(_READERS.get(path.suffix.lower(), _text)(path, layout))
    else:
        raise InputError(f"The data must be a pandas frame or a path, not {type(data).__name__}.")
    if not len(source.frame):
        raise InputError(f"There are no rows of data in {source.title}.")
    check_shape(len(source.frame), len(source.names), source.title)
    source = _named(source)
    return replace(source, decimal=layout.decimal) if layout.decimal else source


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A shallow copy in which a named index, such as an id, is a column."""
    indexed = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(indexed) if indexed else frame.copy(deep=False)


def _named(source: Source) -> Source:
    """The table with distinct, trimmed text as its column names."""
    names = [text_of(name) for name in source.names]
    if names == source.names and all(names) and len(set(names)) == len(names):
        return source
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(
            f"The header of {source.title} has {some(twice)} more than once. The first row of the "
            "table must give each column a name of its own."
        )
    kept = [k for k, name in enumerate(names) if name or distinct(source.frame.iloc[:, k]).levels]
    names = [names[k] or f"unnamed_{k + 1}" for k in kept]
    return replace(source, frame=source.frame.iloc[:, kept].set_axis(names, axis=1))


def _without_empty_rows(source: Source) -> Source:
    empty = np.ones(len(source.frame), dtype=bool)
    for _, column in source.frame.items():
        empty &= column.isna().to_numpy()
        if not empty.any():
            return source
    return source.without(empty, "empty") if len(empty) else source


def _title_note(rows: int) -> tuple[str, ...]:
    return (f"Skipped {counted(rows, 'row')} above the header.",) if rows else ()


def _text(path: Path, layout: Layout) -> Source:
    if path.suffix.lower() in _UNSUPPORTED:
        raise InputError(f"Cannot read {path}. Save it as CSV, TSV, xlsx, SPSS .sav or Parquet.")
    frame, delimiter, above, first_cells = read_delimited(path, layout.encoding)
    decimal = decimal_mark(first_cells, semicolons=delimiter == ";")
    return Source(frame, path, _title_note(above), decimal=decimal, delimiter=delimiter)


def _opened(path: Path, kind: str, read: Callable[[], Any]) -> Any:
    """What a library reads. Each has its own errors for a damaged file."""
    path.open("rb").close()
    try:
        return read()
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {path} as {kind}: {error}") from None


def _workbook(path: Path, layout: Layout) -> Source:
    with _opened(path, "a workbook", lambda: pd.ExcelFile(path, engine="openpyxl")) as book:
        sheets = book.sheet_names
        if layout.sheet not in (None, *sheets):
            raise unknown("sheet", layout.sheet, sheets)
        options = {"header": None, "dtype": object, "keep_default_na": False, "na_values": [""]}
        for sheet in [layout.sheet] if layout.sheet else sheets:
            cells = _opened(path, "a workbook", partial(book.parse, sheet, **options))
            if np.count_nonzero(cells.count(axis=1) > 1) > 1:  # more than a cover
                break
    others = f"The sheets are {some(sheets)}; choose with --sheet."
    if cells.empty:
        raise InputError(f"The sheet {sheet!r} of {path} is empty. {others}")
    head = cells.head(HEAD_ROWS).fillna("").map(text_of).to_numpy().tolist()
    top = find_header(head)
    notes = [f"Read the sheet {sheet!r}. {others}"] if len(sheets) > 1 else []
    frame = cells[top + 1 :].infer_objects().set_axis(head[top], axis=1)
    decimal = decimal_mark(cell for row in head for cell in row)
    return Source(frame, path, (*notes, *_title_note(top)), decimal=decimal)


def _spss(path: Path, layout: Layout) -> Source:
    import pyreadstat

    def read() -> Any:
        _, size = pyreadstat.read_sav(path, metadataonly=True)
        check_shape(size.number_rows or 0, size.number_columns or 0, str(path))
        return pyreadstat.read_sav(path, user_missing=True)

    frame, about = _opened(path, "an SPSS file", read)
    codes = {
        name: {
            canonical(text_of(value)): kind_of_label(
                about.variable_value_labels.get(name, {}).get(value, "")
            )
            for value in frame[name].dropna().unique().tolist()
            if any(span["lo"] <= value <= span["hi"] for span in spans)
        }
        for name, spans in about.missing_ranges.items()
    }
    note = "SPSS's user-missing codes are gaps: omitted, unless their labels name another kind."
    return Source(frame, path, (note,) if codes else (), user_missing=codes, spss=about)


def _parquet(path: Path, layout: Layout) -> Source:
    from pyarrow import parquet

    def read() -> pd.DataFrame:
        size = parquet.read_metadata(path)
        check_shape(size.num_rows, size.num_columns, str(path))
        table = parquet.read_table(path, use_threads=False)
        gappy = any(pa.types.is_integer(c.type) and c.null_count for c in table.columns)
        exact = {pa.int64(): pd.Int64Dtype()} if gappy else {}  # floats would round long ids
        return table.to_pandas(types_mapper=exact.get, use_threads=False)

    frame = _opened(path, "Parquet", read)
    return Source(_with_index(frame), path)


_READERS = {
    ".xlsx": _workbook,
    ".xlsm": _workbook,
    ".sav": _spss,
    ".zsav": _spss,
    ".parquet": _parquet,
    ".pq": _parquet,
}
