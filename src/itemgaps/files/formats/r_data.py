"""R's .rds, .rda and .rdata files: a data frame or a matrix, with haven's labels.

rdata parses the file. Only the chosen table is converted, so that a workspace may hold anything.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError, unknown
from itemgaps.files.cells import text_of
from itemgaps.files.formats.compressed import unpacked
from itemgaps.files.formats.labelled import Variable, labelled_table, with_tags
from itemgaps.files.formats.source import Source
from itemgaps.limits import MOST_R_BYTES, check_shape
from itemgaps.wording import option, some

_SECONDS = {"Date": 86_400, "POSIXct": 1}
_NA_INTEGER64 = np.iinfo(np.int64).min


def read_r(path: Path, layout: Layout) -> Source:
    parsed = _parse(b"".join(unpacked(path, MOST_R_BYTES)))
    given = layout.encoding != Layout().encoding
    top = _Object(parsed.object, (not given and parsed.extra.encoding) or layout.encoding)
    objects = top.pairs() if top.kind == "LIST" else {path.stem: top}
    name, table = _chosen(dict(_tables(objects)), path, layout.sheet)
    variables = list(_matrix_columns(table, "") if table.is_matrix else _frame_columns(table))
    check_shape(len(variables[0].cells) if variables else 0, len(variables), str(path))
    notes = [f"Read the object {name!r}."] if len(objects) > 1 or name not in objects else []
    return labelled_table([*_row_names(table), *variables], path, notes)


def _parse(content: bytes) -> Any:
    """rdata's parse, with our own reading of two of R's compact vectors.

    rdata cuts a falling sequence such as 5:1 short, and cannot spell the NAs of `as.character(x)`.
    That is read as the numbers x.
    """
    from rdata.parser import DEFAULT_ALTREP_MAP as READERS
    from rdata.parser import parse_data

    compact = {
        **READERS,
        b"compact_intseq": READERS[b"compact_realseq"],
        b"deferred_string": READERS[b"wrap_real"],
    }
    extension = ".rda" if content.startswith(b"RD") else ".rds"
    return parse_data(content, altrep_constructor_dict=compact, extension=extension)


class _Object:
    """A parsed R object. `encoding` is that of the strings that do not name their own."""

    def __init__(self, parsed: Any, encoding: str) -> None:
        self.parsed = parsed.referenced_object or parsed
        self.encoding = encoding
        self.kind: str = self.parsed.info.type.name
        attributes = self.parsed.attributes
        self.attributes = _Object(attributes, encoding).pairs() if attributes else {}

    def pairs(self) -> dict[str, "_Object"]:
        """The entries of a pairlist, by name."""
        found, link = {}, self.parsed
        while link.info.type.name == "LIST":
            symbol = link.tag.referenced_object or link.tag
            found[str(self._text(symbol.value))] = _Object(link.value[0], self.encoding)
            link = link.value[1]
        return found

    def parts(self) -> list["_Object"]:
        return [_Object(part, self.encoding) for part in self.parsed.value]

    def attribute(self, name: str) -> list[Any]:
        return self.attributes[name].values().tolist() if name in self.attributes else []

    @property
    def is_frame(self) -> bool:
        return self.kind == "VEC" and "data.frame" in self.attribute("class")

    @property
    def is_matrix(self) -> bool:
        return self.kind in ("LGL", "INT", "REAL", "STR") and len(self.attribute("dim")) == 2

    def values(self) -> pd.Series:
        """A vector's entries. Tagged NAs are texts such as `.a`, as in Stata."""
        entries = self.parsed.value
        if self.kind == "STR":
            return pd.Series(list(map(self._text, entries)), dtype="str")
        if self.kind == "REAL":
            return with_tags(np.asarray(entries, dtype=float))
        if self.kind in ("INT", "LGL"):
            cells, absent = pd.Series(np.ma.getdata(entries)), np.ma.getmaskarray(entries)
            return cells.mask(absent) if absent.any() else cells
        return pd.Series([], dtype=float)

    def _text(self, characters: Any) -> str | None:
        from rdata.conversion import convert_char

        text = convert_char(characters, default_encoding=self.encoding)
        if isinstance(text, bytes):
            raise InputError(
                f"The R file's text {text[:40]!r} is not {self.encoding}. Name its encoding, such "
                f"as {option('encoding', 'cp1252')}."
            )
        return text


def _tables(objects: dict[str, _Object]) -> Iterator[tuple[str, _Object]]:
    """The data frames and matrices, also those in a plain list, under names such as `test$data`."""
    for name, entry in objects.items():
        if entry.is_frame or entry.is_matrix:
            yield name, entry
        elif entry.kind == "VEC" and not entry.attribute("class"):
            inner = zip(entry.attribute("names"), entry.parts(), strict=False)
            yield from _tables({f"{name}${key}": part for key, part in inner})


def _chosen(tables: dict[str, _Object], path: Path, name: str | None) -> tuple[str, _Object]:
    if not tables:
        raise InputError(
            f"{path} holds no data frame or matrix. In R: saveRDS(my_data, 'data.rds')"
        )
    if name is None and len(tables) > 1:
        raise InputError(
            f"{path} holds the tables {some(list(tables))}. Name the one to read, such as "
            f"{option('sheet', next(iter(tables)))}, or save it in a file of its own."
        )
    name = name or next(iter(tables))
    if name not in tables:
        raise unknown(f"table of {path}:", name, tables)
    return name, tables[name]


def _dimension_names(matrix: _Object, axis: int) -> list[Any]:
    names = matrix.attributes.get("dimnames")
    return names.parts()[axis].values().tolist() if names else []


def _row_names(table: _Object) -> list[Variable]:
    """Row names that are text, as a column without a heading, as R's write.csv has them."""
    names = _dimension_names(table, 0) if table.is_matrix else table.attribute("row.names")
    return (
        [Variable("", pd.Series(names, dtype="str"))] if names and isinstance(names[0], str) else []
    )


def _matrix_columns(matrix: _Object, name: str) -> Iterator[Variable]:
    """The columns of a matrix, which may itself be the column `name` of a data frame."""
    rows, width = map(int, matrix.attribute("dim"))
    cells = matrix.values()
    headings = [*map(text_of, _dimension_names(matrix, 1))] or [
        f"{'' if name else 'V'}{k + 1}" for k in range(width)
    ]
    for k, heading in enumerate(headings):
        full = f"{name}.{heading}" if name else heading
        column = cells[k * rows : (k + 1) * rows].reset_index(drop=True)
        yield Variable(name if name and width == 1 else full, column)


def _frame_columns(frame: _Object, prefix: str = "") -> Iterator[Variable]:
    for heading, column in zip(frame.attribute("names"), frame.parts(), strict=True):
        name = prefix + text_of(heading)
        if column.is_frame:
            yield from _frame_columns(column, f"{name}.")
        elif column.is_matrix:
            yield from _matrix_columns(column, name)
        elif column.kind in ("LGL", "INT", "REAL", "STR"):
            yield _variable(name, column)
        else:
            raise InputError(f"The column {name!r} is an R list, not a vector. Remove it in R.")


def _variable(name: str, column: _Object) -> Variable:
    cells = _cells(column)
    labels = {}
    if labelled := column.attributes.get("labels"):
        labels = dict(
            zip(labelled.values(), map(text_of, labelled.attribute("names")), strict=False)
        )
    missing = [(value, value) for value in column.attribute("na_values")]
    if span := column.attribute("na_range"):
        missing.append((span[0], span[1]))
    tags = (
        [cell for cell in cells.unique() if isinstance(cell, str)] if cells.dtype == object else []
    )
    title = next(iter(column.attribute("label")), None)
    return Variable(name, cells, title if isinstance(title, str) else None, labels, missing, tags)


def _cells(column: _Object) -> pd.Series:
    """A column's values as R prints them: a factor's levels, and dates as dates."""
    classes = column.attribute("class")
    if "integer64" in classes:  # bit64 keeps long ids in the bytes of doubles
        whole = np.asarray(column.parsed.value, dtype=float).view(np.int64)
        return pd.Series(whole, dtype="Int64").mask(whole == _NA_INTEGER64)
    cells = column.values()
    if "factor" in classes:
        levels = column.attributes["levels"].values().map(text_of, na_action="ignore")
        chosen = levels.array.take(cells.fillna(0).to_numpy(int) - 1, allow_fill=True)
        return pd.Series(pd.Categorical(chosen, levels.dropna().unique()))
    for kind, seconds in _SECONDS.items():
        if kind in classes:
            return pd.to_datetime((cells * seconds).round(), unit="s", errors="coerce")
    return cells
