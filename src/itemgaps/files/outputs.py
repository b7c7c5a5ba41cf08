"""A command's output files: checked before the work, and written as one set after it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from itemgaps.atomic import replacing_together
from itemgaps.errors import InputError
from itemgaps.files.formats.delimited_writer import has_header
from itemgaps.files.formats.lazy import LazyTable, Versions
from itemgaps.files.formats.read import read_table
from itemgaps.files.formats.source import Source
from itemgaps.files.formats.write import (
    check_cells,
    check_suffix,
    suffix_like,
    suffix_of,
    write_cells,
    write_versions,
)
from itemgaps.wording import option, some

Name: TypeAlias = str | os.PathLike[str]
Content: TypeAlias = pd.DataFrame | LazyTable | Callable[[Path], object] | None
"""A table, or a function that writes to the path that it is given."""

_PLOT_FORMATS = (".png", ".svg", ".pdf")


class Outputs:
    """Files that are replaced together or not at all. Making the set checks every path.

    `tables` get their format from their names, and `others` are pages and figures. None stands for
    a file that was not asked for. No output may be one of the `inputs`, among which anything but a
    path is passed over. Where the command chose the names, `is_earlier_result` says from its
    column names whether an existing table may be replaced.

    >>> outputs = Outputs([out, person_scores], [*loaded.inputs, anchors])
    >>> outputs.write([item_frame, person_frame])
    """

    def __init__(
        self,
        tables: Iterable[Name | None],
        inputs: Iterable[object] = (),
        *,
        others: Iterable[Name | None] = (),
        is_earlier_result: Callable[[list[str]], bool] | None = None,
    ) -> None:
        tables = list(tables)
        self._places = [Path(name).expanduser() if name else None for name in [*tables, *others]]
        self.paths = tuple(filter(None, self._places))
        read = [Path(name).expanduser() for name in inputs if isinstance(name, str | os.PathLike)]
        _check_distinct(self.paths)
        for path in self.paths:
            _check_place(path, read)
        for path in filter(None, self._places[: len(tables)]):
            check_suffix(path)
            if is_earlier_result and path.exists():
                _check_earlier(path, is_earlier_result)

    @classmethod
    def numbered(cls, out: Name, count: int, like: Source, inputs: Iterable[object]) -> Outputs:
        """`count` versions of the table `like`, in the folder `out` or after a name: done_1.csv."""
        out = Path(out).expanduser()
        if suffix := suffix_of(out):
            folder, stem = out.parent, out.name[: -len(suffix)]
        elif out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Name a folder for the completed files.")
        else:
            folder, stem, suffix = out, "imputed", suffix_like(like)
        paths = [folder / f"{stem}_{number + 1}{suffix}" for number in range(count)]
        outputs = cls(paths, inputs)
        check_cells(paths[0], like.n_rows * len(like.names))
        for path in filter(Path.exists, paths):
            if not has_header(path, like.names, like.delimiter or ","):  # spares reading it all
                _check_earlier(path, lambda names: names == like.names)
        _check_leftovers(folder, stem, paths)
        return outputs

    def write(self, contents: Iterable[Content], like: Source | None = None) -> None:
        """Write a content for each of the tables and then the others, one at a time.

        Tables keep the delimiter or the labels of `like`.
        """
        with replacing_together(self.paths) as scratches:
            scratch = dict(zip(self.paths, scratches, strict=True))
            for path, content in zip(self._places, contents, strict=True):
                if path and isinstance(content, pd.DataFrame | LazyTable):
                    write_cells(content, scratch[path], like)
                elif path and callable(content):
                    content(scratch[path])

    def write_versions(self, versions: Versions, like: Source) -> None:
        """Write one to each of the `numbered` tables."""
        with replacing_together(self.paths) as scratches:
            write_versions(versions, scratches, like)


def check_plot_name(plot: Name | None) -> None:
    if plot and Path(plot).suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"The name {plot} must end in one of {', '.join(_PLOT_FORMATS)}.")


def _check_distinct(paths: Sequence[Path]) -> None:
    places = [path.resolve() for path in paths]
    if twice := [path for path in paths if places.count(path.resolve()) > 1]:
        raise InputError(f"Both tables would be written to {twice[0]}. Give each its own file.")


def _check_place(path: Path, inputs: Sequence[Path]) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and any(path.samefile(other) for other in inputs if other.exists()):
        raise InputError(f"{path} is an input, and would be overwritten. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}, as {folder} is a file. Choose another folder.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}, as {folder} is read-only. Choose another folder.")


def _check_earlier(path: Path, is_earlier_result: Callable[[list[str]], bool]) -> None:
    with suppress(InputError):
        if is_earlier_result(read_table(path).names):
            return
    raise InputError(
        f"{path} holds other data, and would be overwritten. Choose another {option('out')}."
    )


def _check_leftovers(folder: Path, stem: str, paths: Sequence[Path]) -> None:
    """Refuse to write beside an earlier run's files, which would be pooled with the new ones."""
    numbered = re.compile(rf"{re.escape(stem)}_\d+\..*")
    found = {path for path in folder.glob("*") if numbered.fullmatch(path.name)}
    if stale := sorted(path.name for path in found.difference(paths)):
        raise InputError(
            f"{folder} holds {some(stale)} of an earlier run, which could be mistaken for this "
            f"one's. Remove them, or choose another {option('out')}."
        )
