"""A user's table, from a frame or from a file of any of the formats."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import text_of
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.delimited import read_delimited
from itemgaps.files.formats.parquet import read_parquet
from itemgaps.files.formats.r_data import read_r
from itemgaps.files.formats.source import Source
from itemgaps.files.formats.spss_stata_sas import (
    read_sas,
    read_sas_transport,
    read_spss,
    read_stata,
)
from itemgaps.files.formats.workbook import read_workbook
from itemgaps.files.guess.rows import header_copies, quiz_headings, summary_rows, survey_header_rows
from itemgaps.limits import check_shape
from itemgaps.wording import counted, some

Data: TypeAlias = pd.DataFrame | str | os.PathLike[str]

READERS: dict[str, tuple[str, Callable[[Path, Layout], Source]]] = {
    ".xlsx": ("a workbook", read_workbook),
    ".xlsm": ("a workbook", read_workbook),
    ".parquet": ("Parquet", read_parquet),
    ".pq": ("Parquet", read_parquet),
    ".sav": ("an SPSS file", read_spss),
    ".zsav": ("an SPSS file", read_spss),
    ".dta": ("a Stata file", read_stata),
    ".sas7bdat": ("a SAS file", read_sas),
    ".xpt": ("a SAS transport file", read_sas_transport),
    ".rds": ("an R file", read_r),
    ".rda": ("an R file", read_r),
    ".rdata": ("an R file", read_r),
}
"""What a file with each ending is, and its reader. Any other file is delimited text."""

_UNSUPPORTED = {".xls", ".ods", ".json", ".zip"}


def read_table(data: Data | Source, layout: Layout | None = None) -> Source:
    """Read a table, with a name for each column and without the rows that are no data."""
    if isinstance(data, Source):
        return data
    source = _without_other_rows(read_cells(data, layout))
    if source.above:
        note = f"Skipped {counted(len(source.above), 'row')} above the header."
        source = replace(source, notes=(*source.notes, note))
    return _named(source)


def read_cells(data: Data, layout: Layout | None = None) -> Source:
    """Read a table as it stands. Text files give text, so that ids keep their leading zeros."""
    layout = layout or Layout()
    if isinstance(data, pd.DataFrame):
        source = Source(Columns.of_indexed(data))
    elif isinstance(data, str | os.PathLike):
        source = _without_empty_rows(_read_file(Path(data).expanduser(), layout))
    else:
        raise InputError(f"The data must be a pandas frame or a path, not {type(data).__name__}.")
    if not (source.n_rows and source.names):
        raise InputError(f"There are no rows of data in {source.title}.")
    check_shape(source.n_rows, len(source.names), source.title)
    return replace(source, decimal=layout.decimal) if layout.decimal else source


def _read_file(path: Path, layout: Layout) -> Source:
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(f"Cannot read {path}. Save it as CSV, TSV, xlsx, SPSS .sav or Parquet.")
    if suffix not in READERS:
        return read_delimited(path, layout)
    kind, read = READERS[suffix]
    path.open("rb").close()  # a file that is absent or forbidden is not a damaged one
    try:
        return read(path, layout)
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"Cannot read {path} as {kind}: {error}") from None


def _named(source: Source) -> Source:
    """The table with distinct, trimmed text as its column names. A second `x` is `x (2)`."""
    headings = quiz_headings([text_of(name) for name in source.names])
    if headings == source.names and all(headings) and len(set(headings)) == len(headings):
        return source
    counts = Counter(headings)
    names: dict[str, int] = {}
    for k, heading in enumerate(headings):
        if heading or source.columns.distinct(k).levels:
            name = heading or f"unnamed_{k + 1}"
            copies = (f"{name} ({number})" for number in count(2))
            if name in names:
                name = next(copy for copy in copies if copy not in names and copy not in counts)
            names[name] = k
    repeated = {n: headings[k] for n, k in names.items() if headings[k] and counts[headings[k]] > 1}
    columns = replace(source.columns.at(list(names.values())), names=list(names))
    return replace(source, columns=columns, repeated=repeated)


def _without_other_rows(source: Source) -> Source:
    """The table without further rows of the header, and without rows of averages or totals."""
    if top := survey_header_rows(source.columns):
        source = _without(source, range(top), "part of the header (a survey's questions or codes)")
    if copies := header_copies(source.columns):
        source = _without(source, copies, "the header again")
    if summaries := summary_rows(source.columns):
        labels = some([repr(label) for label in summaries.values()])
        source = _without(source, summaries, f"not a person ({labels})")
    return source


def _without(source: Source, places: Iterable[int], reason: str) -> Source:
    rest = source.without(np.isin(np.arange(source.n_rows), list(places)), reason)
    return rest.with_columns(rest.columns.with_types_inferred())


def _without_empty_rows(source: Source) -> Source:
    empty = np.ones(source.n_rows, dtype=bool)
    for place in range(len(source.names)):
        empty &= source.columns.series(place).isna().to_numpy()
        if not empty.any():
            return source
    return source.without(empty, "empty") if len(empty) else source
