"""Booklet designs: which blocks of items each booklet holds, in order."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError

DesignOption = Literal["seven_booklets", "timss2007"] | dict[str, list[str]] | Path

_ROW_NAMES = ("booklet", "form", "block")
_REMARKS = re.compile(r"(remark|note|comment)s?", re.IGNORECASE)
_MARKS = {"": "0", "-": "0", "false": "0", "x": "1", "true": "1"}


@dataclass(frozen=True)
class Design:
    """Named booklets, each a sequence of positions in `blocks`."""

    booklets: tuple[str, ...]
    blocks: tuple[str, ...]
    contents: tuple[tuple[int, ...], ...]


def _seven_booklets() -> dict[str, list[str]]:
    """Seven blocks, of which each pair meets once (Rutkowski 2011, table 2)."""
    return {f"booklet{k + 1}": ["ABCDEFG"[(k + s) % 7] for s in (0, 1, 3)] for k in range(7)}


def _timss2007() -> dict[str, list[str]]:
    """Two mathematics and two science blocks, in alternating order (Rutkowski 2011, table 1)."""
    return {
        f"booklet{k + 1}": [
            f"{subject}{(k + step) % 14 + 1:02}"
            for subject in ("SM" if k % 2 else "MS")
            for step in (0, 1)
        ]
        for k in range(14)
    }


_BUILT_IN = {"seven_booklets": _seven_booklets, "timss2007": _timss2007}


def booklet_design(option: DesignOption) -> Design:
    """The design with this name, of this table, or in this file. Blocks are sorted by name."""
    if isinstance(option, dict):
        table = option
    elif isinstance(option, str) and option in _BUILT_IN:
        table = _BUILT_IN[option]()
    else:
        table = _read_design(Path(option), modified(Path(option)))
    if not table:
        raise InputError("The booklet design has no booklets. List each with its blocks.")
    for booklet, held in table.items():
        if not held or len(set(held)) < len(held):
            raise InputError(
                f"Booklet {booklet!r} holds the blocks {held}. "
                "Give it at least one block, and each block once."
            )
    blocks = sorted({block for held in table.values() for block in held}, key=lambda b: (len(b), b))
    contents = tuple(tuple(blocks.index(block) for block in held) for held in table.values())
    return Design(tuple(table), tuple(blocks), contents)


def modified(path: Path) -> int:
    """When a file last changed: the key under which all replications share one reading of it."""
    try:
        return path.stat().st_mtime_ns
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=4)
def _read_design(path: Path, version: int) -> dict[str, list[str]]:
    """A row a booklet, with its name and then its blocks; or booklets and blocks with marks."""
    from itemgaps.files.formats.read import read_table  # brings pandas

    source = read_table(path)
    headings = [name for name in source.names if not _REMARKS.fullmatch(name)]
    key, *header = sorted(headings, key=lambda name: name.casefold() != "booklet")
    columns = [source.cells(name) for name in (key, *header)]
    cells = np.array([np.array([*column.levels, ""])[column.codes] for column in columns]).T
    names, body = cells[:, 0].tolist(), cells[:, 1:]
    if len(set(names) - {""}) < len(names):
        raise InputError(f"The column {key!r} of {path} must give each row a name of its own.")
    by_block = key.casefold() == "block"
    if len(header) > 1 and (places := _places(body.T if by_block else body)) is not None:
        source.check_used(header)
        names, blocks = (header, names) if by_block else (names, header)
        held = [[blocks[k] for k in row.argsort(kind="stable") if row[k]] for row in places]
        return dict(zip(names, held, strict=True))
    marks = np.array([_mark(cell) in ("0", "1") for cell in body[body != ""]])
    if "0" in body and marks.mean() > 0.5 and not marks.all():
        odd = str(body[body != ""][~marks][0])
        raise InputError(f"{path} marks the blocks with 0 and 1, but also has {odd!r}.")
    if key.casefold() not in _ROW_NAMES and set(header) <= set(body.flat):
        raise InputError(f"{path} starts with a booklet. Put a header above it: booklet,1,2,...")
    if len(header) == 1 and any(re.search(r"[\s,;+]", cell) for cell in body.flat):
        raise InputError(f"{path} has a booklet's blocks in one cell. Give each block its own.")
    return {name: row[row != ""].tolist() for name, row in zip(names, body, strict=True)}


def _mark(cell: str) -> str:
    return re.sub(r"\.0+$", "", _MARKS.get(cell.casefold(), cell))


def _places(body: np.ndarray) -> np.ndarray | None:
    """Booklets by blocks, 0 for absent, if the cells are marks or positions rather than names."""
    texts = list(map(_mark, body.flat))
    if not all(text.isdecimal() for text in texts):
        return None
    places = np.array([float(text) for text in texts]).reshape(body.shape)
    counted_up = all(sorted(row[row > 0]) == list(range(1, (row > 0).sum() + 1)) for row in places)
    has_holes = ((places[:, :-1] == 0) & (places[:, 1:] > 0)).any()
    return places if places.max() <= 1 or (counted_up and has_holes) else None


def booklet_items(design: Design, block_of_item: np.ndarray) -> list[np.ndarray]:
    """Each booklet's items, in the order of administration."""
    members = [np.flatnonzero(block_of_item == block) for block in range(len(design.blocks))]
    return [np.concatenate([members[block] for block in held]) for held in design.contents]


@lru_cache(maxsize=4)
def rotation(
    design: Design, block_of_item: tuple[int, ...], persons: int
) -> tuple[Factor, np.ndarray, np.ndarray]:
    """Hand out the booklets in turn: each person's booklet, and each response's person and item."""
    held = booklet_items(design, np.array(block_of_item))
    booklet = np.arange(persons, dtype=np.int32) % len(held)
    lengths = np.array([len(items) for items in held])[booklet]
    person = np.repeat(np.arange(persons, dtype=np.int32), lengths)
    item = np.resize(np.concatenate(held).astype(np.int32), len(person))
    return Factor(booklet, design.booklets), person, item
