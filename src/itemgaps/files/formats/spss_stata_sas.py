"""SPSS, Stata and SAS files, through pyreadstat."""

import errno
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import is_number, text_of
from itemgaps.files.formats.columns import Stored
from itemgaps.files.formats.labelled import Variable, labelled_table, spelled, tagged, with_tags
from itemgaps.files.formats.packed import PackedColumn, block_rows, packed
from itemgaps.files.formats.source import Source
from itemgaps.limits import check_shape

_TAG = re.compile(r"\.[a-z_]")
_MOST_PASSES = 100


def read_spss(path: Path, layout: Layout) -> Source:
    from pyreadstat import read_sav

    return _read(read_sav, path, layout, user_missing=True)


def read_stata(path: Path, layout: Layout) -> Source:
    from pyreadstat import read_dta

    return _read(read_dta, path, layout, user_missing=True)


def read_sas(path: Path, layout: Layout) -> Source:
    """SAS keeps its value labels in a catalog, which is read if it has the data file's name."""
    from pyreadstat import read_sas7bcat, read_sas7bdat

    catalog = path.with_suffix(".sas7bcat")
    formats = read_sas7bcat(catalog)[1].value_labels if catalog.exists() else {}
    return _read(read_sas7bdat, path, layout, formats, user_missing=True)


def read_sas_transport(path: Path, layout: Layout) -> Source:
    from pyreadstat import read_xport

    return _read(read_xport, path, layout)


def _read(
    read: Callable[..., Any],
    path: Path,
    layout: Layout,
    formats: Mapping[str, Mapping[Any, str]] | None = None,
    **options: Any,
) -> Source:
    encoding = None if layout.encoding == Layout().encoding else layout.encoding
    _, size = read(path, metadataonly=True, encoding=encoding)
    check_shape(size.number_rows or 0, size.number_columns or 0, str(path))
    whole = partial(read, path, encoding=encoding, **options)
    step = _rows_a_pass(size.number_rows or 0, size.number_columns or 0)
    columns, about = _in_passes(whole, step, str(path))
    variables = []
    for name, cells in columns.items():
        in_catalog = (formats or {}).get(about.variable_to_label.get(name), {})
        labels = about.variable_value_labels.get(name, in_catalog)
        tags = [f".{letter}" for letter in about.missing_user_values.get(name, [])]
        if about.readstat_variable_types[name] != "string":
            labels = {f".{v}" if isinstance(v, str) else v: label for v, label in labels.items()}
        missing = [(span["lo"], span["hi"]) for span in about.missing_ranges.get(name, [])]
        title = about.column_names_to_labels.get(name)
        variables.append(Variable(name, cells, title, labels, missing, tags))
    return labelled_table(variables, path)


def _rows_a_pass(rows: int, width: int) -> int:
    """Each pass has to skip the rows before its own, so there are not many."""
    return max(block_rows(width) // 2, -(-rows // _MOST_PASSES))


def _in_passes(read: Callable[..., Any], step: int, title: str) -> tuple[dict[str, Stored], Any]:
    """The columns and their description. If one pass does not take all, the numbers are packed."""
    *frames, about = read(row_limit=step)  # in a list, so that it can be let go
    tags = about.missing_user_values
    if len(frames[0]) < step:
        return {n: _with_points(cells, tags.get(n, [])) for n, cells in frames[0].items()}, about
    others: dict[str, list[pd.Series]] = defaultdict(list)

    def blocks() -> Iterator[pa.Table]:
        for start in count(0, step):
            frame, own = (frames.pop(), about) if frames else read(row_offset=start, row_limit=step)
            if frame.empty:  # its columns have no types
                return
            for name, letters in own.missing_user_values.items():
                tags[name] = sorted({*tags.get(name, []), *letters})
            frame.index += start
            numbers = {}
            for name, cells in frame.items():
                text = about.readstat_variable_types[name] == "string"
                if text or (found := _as_numbers(cells, tags.get(name, []))) is None:
                    others[name].append(cells.copy())
                    found = np.full(len(cells), np.nan)
                numbers[name] = found.view(np.int64)  # as floats, all NaNs would be stored as one
            rows = len(frame)
            del frame, cells
            yield pa.table(numbers)
            if rows < step:
                return
            del numbers

    table = packed(blocks(), title)

    def stored(name: str) -> Stored:
        if name in others:
            return pd.concat(others[name])
        whole = about.readstat_variable_types[name].startswith("int")
        unpack = partial(_as_objects, whole) if tags.get(name) else _bits
        return PackedColumn(table, name, range(table.n_rows), unpack)

    return {name: stored(name) for name in about.column_names}, about


def _with_points(cells: pd.Series, letters: Sequence[str]) -> pd.Series:
    """A tagged missing value of a numeric column comes as its bare letter."""
    return cells.astype(object).replace({x: f".{x}" for x in letters}) if letters else cells


def _as_numbers(cells: pd.Series, letters: Sequence[str]) -> np.ndarray | None:
    """A column as floats, unless it holds dates or times."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    values = cells.to_numpy(object, na_value=np.nan, copy=True)
    for letter in letters:
        values[values == letter] = tagged(letter)
    try:
        return None if cells.dtype.kind in "mM" else values.astype(float)
    except TypeError:
        return None


def _bits(cells: pa.ChunkedArray) -> pd.Series:
    return with_tags(cells.to_numpy().view(float))


def _as_objects(whole: bool, cells: pa.ChunkedArray) -> pd.Series:
    """A column that has tags somewhere, so that all its blocks spell their numbers alike."""
    values, numbers = _bits(cells).to_numpy(object, copy=True), cells.to_numpy().view(float)
    if whole:
        known = ~np.isnan(numbers)
        values[known] = numbers[known].astype(np.int64)
    return pd.Series(values, dtype=object, copy=False)


def write_spss(frame: pd.DataFrame, path: Path, like: Source) -> None:
    from pyreadstat import write_sav

    ranges: dict[str, list[Any]] = {
        name: [low if low == high else {"lo": low, "hi": high} for low, high in spans]
        for name, spans in like.missing_ranges.items()
        if name in frame
    }
    for name, tags in tagged_columns(like).items():
        if name in frame and frame[name].dtype.kind not in "iuf":
            ranges[name] = tags
    labelled = like.labels.keys() & set(frame)
    labels = {name: _labels_by_value(frame[name], like.labels[name]) for name in labelled}
    _write(write_sav, frame, path, like, labels, missing_ranges=ranges)


def write_stata(frame: pd.DataFrame, path: Path, like: Source) -> None:
    from pyreadstat import write_dta

    columns, tags = dict(frame.items()), {}
    for name in tagged_columns(like).keys() & columns.keys():
        texts = columns[name].map(text_of, na_action="ignore").astype(object)
        columns[name] = texts.map(_number_or_letter, na_action="ignore")
        if letters := [cell for cell in columns[name].unique() if isinstance(cell, str)]:
            tags[name] = letters
    numeric = {name for name in frame if name in tags or columns[name].dtype.kind in "iuf"}
    labelled = numeric & like.labels.keys()
    labels = {name: _stata_labels(like.labels[name], tags.get(name, [])) for name in labelled}
    _write(write_dta, pd.DataFrame(columns), path, like, labels, missing_user_values=tags)


def _stata_labels(labels: Mapping[str, str], letters: Sequence[str]) -> dict[Any, str]:
    """The labels of the whole numbers and of the tags that occur. Stata takes no others."""
    kept: dict[Any, str] = {x: labels[f".{x}"] for x in letters if f".{x}" in labels}
    return kept | {int(text): labels[text] for text in labels if text.lstrip("-").isdecimal()}


def tagged_columns(source: Source) -> dict[str, list[str]]:
    """The tagged missing values of each column that has any."""
    tags = {
        name: sorted(filter(_TAG.fullmatch, codes)) for name, codes in source.user_missing.items()
    }
    return {name: own for name, own in tags.items() if own}


def _number_or_letter(text: str) -> float | str:
    return text[1].lower() if _TAG.fullmatch(text.lower()) else float(text)


def _write(
    write: Callable[..., None],
    frame: pd.DataFrame,
    path: Path,
    like: Source,
    labels: dict[str, dict[Any, str]],
    **missing: Any,
) -> None:
    from pyreadstat import PyreadstatError, ReadstatError

    frame = frame.astype({name: float for name in frame if frame[name].dtype.kind in "iuf"})
    for name in frame.columns[frame.dtypes == "object"]:
        # pyreadstat takes objects for text if the first hundred are None or NaN.
        frame[name] = frame[name].mask(frame[name].isna(), pd.NaT)
    titles = {name: title for name, title in like.titles.items() if name in frame}
    try:
        write(frame, path, column_labels=titles, variable_value_labels=labels, **missing)
    except (PyreadstatError, ReadstatError) as error:
        if "Unable to write" in str(error):  # all that ReadStat says of a full disk
            raise OSError(errno.ENOSPC, str(error)) from None
        raise InputError(
            f"A {path.suffix} file cannot hold this table: {error}. Write CSV or Parquet."
        ) from None


def _labels_by_value(column: pd.Series, labels: Mapping[str, str]) -> dict[Any, str]:
    """Labels under the values as the column has them."""
    if column.dtype.kind in "iuf":
        return {float(text): label for text, label in labels.items() if is_number(text)}
    values = {spelled(value): value for value in column.dropna().unique()}
    return {values.get(text, text): label for text, label in labels.items()}
