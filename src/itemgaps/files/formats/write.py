"""A table, written in the format that its name ends in, with text kept as text."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from itemgaps.atomic import replacing
from itemgaps.errors import InputError
from itemgaps.files.cells import plain_numbers, text_of
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.delimited import write_delimited, write_delimited_parts
from itemgaps.files.formats.parquet import write_parquet, write_parquet_parts
from itemgaps.files.formats.source import Source
from itemgaps.files.formats.spss_stata_sas import tagged_columns, write_spss, write_stata
from itemgaps.files.formats.workbook import write_workbook
from itemgaps.files.guess.names import PERSON

WRITERS: dict[str, Callable[[pd.DataFrame, Path, Source], None]] = {
    ".csv": write_delimited,
    ".tsv": write_delimited,
    ".csv.gz": write_delimited,
    ".tsv.gz": write_delimited,
    ".xlsx": write_workbook,
    ".sav": write_spss,
    ".dta": write_stata,
    ".parquet": write_parquet,
}

_NOT_A_QUANTITY = r"[+-]?0\d.*|\+.*|-?\d{16,}|\d+[eE]\d+"  # ids that a number would change


def suffix_of(path: Path) -> str | None:
    """The ending that names the file's format, if that can be written."""
    return next((suffix for suffix in WRITERS if path.name.lower().endswith(suffix)), None)


def check_suffix(path: Path) -> str:
    if suffix := suffix_of(path):
        return suffix
    raise InputError(f"The name {path} must end in one of {', '.join(WRITERS)}.")


def writer_of_parts(path: Path) -> Callable[[Iterable[pd.DataFrame], Path], None]:
    """What writes a table that need not fit into memory, which only some formats allow."""
    in_parts = {write_delimited: _write_text_parts, write_parquet: write_parquet_parts}
    writers = {end: in_parts[write] for end, write in WRITERS.items() if write in in_parts}
    if (suffix := suffix_of(path)) not in writers:
        raise InputError(f"The name {path} must end in one of {', '.join(writers)}.")
    return writers[suffix]


def _write_text_parts(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """R takes pandas' True for text, and both take TRUE for a logical value."""

    def spelled(frame: pd.DataFrame) -> pd.DataFrame:
        logical = frame.select_dtypes(bool).items()
        return frame.assign(**{str(n): c.map({True: "TRUE", False: "FALSE"}) for n, c in logical})

    write_delimited_parts(map(spelled, parts), path)


def suffix_like(source: Source) -> str:
    """The source's own format, or else one that keeps its labels and its codes for gaps."""
    if source.path and (own := suffix_of(source.path)):
        return own
    labelled = ".dta" if tagged_columns(source) else ".sav"
    if (source.labels or source.user_missing) and _can_hold(labelled, source):
        return labelled
    return ".tsv" if source.delimiter == "\t" else ".csv"


def _can_hold(suffix: str, source: Source) -> bool:
    """Whether SPSS or Stata takes the names and the missing codes, of which R allows more."""
    with TemporaryDirectory() as folder:
        try:
            write_cells(source.columns.frame(rows=slice(1)), Path(folder, f"trial{suffix}"), source)
        except InputError:
            return False
    return True


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write one table, whole or not at all. A command's files go through `Outputs`."""
    check_suffix(Path(path))
    with replacing(Path(path)) as scratch:
        write_cells(frame, scratch)


def write_cells(frame: pd.DataFrame, path: Path, like: Source | None = None) -> None:
    """Write straight to the path, with the delimiter or the labels of `like`."""
    write = WRITERS[check_suffix(path)]
    like = like or Source(Columns.of(frame), delimiter=",")
    write(frame if write is write_delimited else _typed(frame, like), path, like)


def _typed(frame: pd.DataFrame, like: Source) -> pd.DataFrame:
    """For the formats that have types: the numbers that a text file or a mixed column spelled."""
    from_text = like.delimiter is not None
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
