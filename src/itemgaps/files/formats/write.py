"""A table, written in the format that its name ends in, with text kept as text."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from itemgaps.atomic import replacing
from itemgaps.errors import InputError
from itemgaps.files.cells import plain_numbers, text_of
from itemgaps.files.formats.columns import ALL, Columns
from itemgaps.files.formats.delimited_writer import write_delimited, write_text_versions
from itemgaps.files.formats.lazy import LazyTable, Versions
from itemgaps.files.formats.parquet import write_parquet
from itemgaps.files.formats.source import Source
from itemgaps.files.formats.spss_stata_sas import tagged_columns, write_spss, write_stata
from itemgaps.files.formats.workbook import write_workbook
from itemgaps.files.guess.names import PERSON
from itemgaps.limits import check_memory

_TEXT = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
_WHOLE: dict[str, Callable[[pd.DataFrame, Path, Source], None]] = {
    ".xlsx": write_workbook,
    ".sav": write_spss,
    ".dta": write_stata,
}
WRITERS = (*_TEXT, *_WHOLE, ".parquet")
"""The endings that can be written. Text and Parquet are written a block of rows at a time."""

_BYTES_A_CELL = 50  # of a table that is written whole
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
    writers = {**dict.fromkeys(_TEXT, _write_text_parts), ".parquet": write_parquet}
    if (suffix := suffix_of(path)) not in writers:
        raise InputError(f"The name {path} must end in one of {', '.join(writers)}.")
    return writers[suffix]


def check_cells(path: Path, cells: int) -> None:
    """Refuse a format whose library takes the whole table at once, if that would not fit."""
    if suffix_of(path) in _WHOLE:
        check_memory(cells * _BYTES_A_CELL, f"Writing {path}", "Write CSV or Parquet.")


def _write_text_parts(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """R takes pandas' True for text, and both take TRUE for a logical value."""

    def spelled(frame: pd.DataFrame) -> pd.DataFrame:
        logical = frame.select_dtypes(bool).items()
        return frame.assign(**{str(n): c.map({True: "TRUE", False: "FALSE"}) for n, c in logical})

    write_delimited(map(spelled, parts), path)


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


def write_cells(table: pd.DataFrame | LazyTable, path: Path, like: Source | None = None) -> None:
    """Write straight to the path, with the delimiter or the labels of `like`."""
    table = LazyTable.of(Columns.of(table)) if isinstance(table, pd.DataFrame) else table
    like, suffix = like or Source(Columns.of(pd.DataFrame()), delimiter=","), check_suffix(path)
    if suffix in _TEXT:
        write_text_versions(Versions(table, {}), [path], like.delimiter or ",")
    elif suffix in _WHOLE:
        check_cells(path, table.n_cells)
        _WHOLE[suffix](_typed_frame(table, like), path, like)
    else:
        write_parquet(_typed_blocks(table, like), path)


def write_versions(versions: Versions, paths: Sequence[Path], like: Source) -> None:
    """Write one to each of the paths, which have the same format."""
    edited = (versions.base.columns[name](slice(1)) for name in versions.edits)
    if check_suffix(paths[0]) in _TEXT and all(c.dtype == "str" for c in edited):
        write_text_versions(versions, paths, like.delimiter or ",")
        return
    for version, path in enumerate(paths):
        write_cells(versions[version], path, like)


def _typed_frame(table: LazyTable, like: Source) -> pd.DataFrame:
    columns = table.columns.items()
    return pd.DataFrame({str(n): _typed(n, own(ALL), like) for n, own in columns}, copy=False)


def _typed_blocks(table: LazyTable, like: Source) -> Iterator[pd.DataFrame]:
    """Each column has the type that all its cells allow. Objects are typed all at once."""
    blocks, columns = table.blocks(), table.columns.items()
    types = {n: _typed(n, own(ALL), like).dtype for n, own in columns} if len(blocks) > 1 else {}
    if not types or any(own == "object" for own in types.values()):
        yield _typed_frame(table, like)
        return
    for block in blocks:
        yield pd.DataFrame({str(n): _as_type(own(block), types[n]) for n, own in columns})


def _as_type(cells: pd.Series, dtype: Any) -> pd.Series:
    if cells.dtype == object:
        cells = cells.map(text_of, na_action="ignore").astype("str")
    if isinstance(cells.dtype, pd.StringDtype) and dtype.kind in "iuf":
        cells = pd.Series(plain_numbers(cells), cells.index)
    return cells.astype(dtype)


def _typed(name: object, column: pd.Series, like: Source) -> pd.Series:
    """For the formats that have types: the numbers that a text file or a mixed column spelled."""
    mixed = column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed")
    if mixed:
        column = column.map(text_of, na_action="ignore").astype("str")
    spelled = (mixed or like.delimiter is not None) and isinstance(column.dtype, pd.StringDtype)
    is_id = PERSON.fullmatch(str(name)) or name == "level"
    return _as_numbers(column) if spelled and not is_id else column


def _as_numbers(column: pd.Series) -> pd.Series:
    """The column as numbers, unless that would change or merge what may be ids."""
    numbers = plain_numbers(column)
    if numbers is None or column.str.fullmatch(_NOT_A_QUANTITY).any():
        return column
    typed = pd.Series(numbers, column.index)
    return typed.convert_dtypes() if typed.nunique() == column.nunique() else column
