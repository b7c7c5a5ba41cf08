"""A user's table, from a frame or from a file of any of the formats."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import distinct, text_of
from itemgaps.files.formats.delimited import read_delimited
from itemgaps.files.formats.labelled import read_sas, read_sas_transport, read_spss, read_stata
from itemgaps.files.formats.parquet import read_parquet
from itemgaps.files.formats.r_data import read_r
from itemgaps.files.formats.source import Source
from itemgaps.files.formats.workbook import read_workbook
from itemgaps.limits import check_shape
from itemgaps.wording import some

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
    """Read a table. Text files give text, so that ids keep their leading zeros."""
    layout = layout or Layout()
    if isinstance(data, Source):
        return data
    if isinstance(data, pd.DataFrame):
        source = Source(_with_index(data))
    elif isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        source = _without_empty_rows(_read_file(path, layout))
    else:
        raise InputError(f"The data must be a pandas frame or a path, not {type(data).__name__}.")
    if not len(source.frame):
        raise InputError(f"There are no rows of data in {source.title}.")
    check_shape(len(source.frame), len(source.names), source.title)
    source = _named(source)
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
        source = read(path, layout)
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"Cannot read {path} as {kind}: {error}") from None
    return replace(source, frame=_with_index(source.frame))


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
