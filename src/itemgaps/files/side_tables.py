"""The tables that come beside the responses: persons, items and the key."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, combine, text_of
from itemgaps.files.formats.read import Data, Source, read_table
from itemgaps.files.guess.names import ITEM, KEY, named
from itemgaps.wording import counted, option, some


@dataclass(frozen=True, eq=False)
class Joined:
    """A side table, with its row for each person or item (-1 where it has none)."""

    source: Source
    names: list[str]
    rows: np.ndarray
    notes: list[str]


def read_side_table(data: Data | None, layout: Layout) -> Source | None:
    return None if data is None else read_table(data, replace(layout, sheet=None))


def join(table: Source, id_columns: Sequence[str], ids: Sequence[str], noun: str) -> Joined:
    """Match a table to the persons or items by their ids."""
    if noun == "item":
        id_columns = [_item_id(table, id_columns[0])]
    if not id_columns:
        raise InputError(f"A person table needs an id in both tables. Give {option('person')}.")
    table.check_used(id_columns)
    own = combine([table.cells(name) for name in id_columns])
    filled = np.flatnonzero(own.codes >= 0)
    if len(filled) > len(own.levels):
        twice = own.levels[np.bincount(own.codes[filled]).argmax()]
        raise InputError(f"The {noun} {twice!r} has more than one row in {table.title}.")
    rows = np.append(filled, -1)[pd.Index(own.levels).get_indexer(pd.Index(ids))]
    lacking = [ids[k] for k in np.flatnonzero(rows < 0).tolist()]
    if len(lacking) == len(ids):
        raise InputError(
            f"No id in {table.title} ({some(own.levels, 4)}) is that of a {noun} in the responses "
            f"({some(ids, 4)}). Ids are compared as text."
        )
    notes = [f"Not in the {noun} table: {counted(len(lacking), noun)} ({some(lacking, 5)})."]
    notes = notes if lacking else []
    if spare := len(own) - len(ids) + len(lacking):
        notes.append(f"Left out {counted(spare, 'row')} of the {noun} table: no responses.")
    return Joined(table, [name for name in table.names if name not in id_columns], rows, notes)


def _item_id(table: Source, preferred: str) -> str:
    return preferred if preferred in table.names else (named(ITEM, table.names) or table.names)[0]


def item_cells(table: Source, item_id: str, heading: str) -> dict[str, str]:
    """By item, the filled cells of an item table's column, if it has one of that name."""
    item_id = _item_id(table, item_id)
    found = [n for n in table.names if n.casefold() == heading.casefold() and n != item_id]
    if not found:
        return {}
    ids, cells = table.cells(item_id), table.cells(heading if heading in found else found[0])
    rows = np.flatnonzero((ids.codes >= 0) & (cells.codes >= 0)).tolist()
    texts = {ids.levels[ids.codes[row]]: cells.levels[cells.codes[row]] for row in rows}
    return {item: text for item, text in texts.items() if canonical(text)}


def read_key(layout: Layout) -> tuple[Mapping[str, str], Source | None]:
    """Each item's right answer: from a mapping, a table with a row an item, or a single row."""
    if isinstance(layout.key, Mapping | pd.Series):
        return _filled((text_of(item), text_of(right)) for item, right in layout.key.items()), None
    table = read_side_table(layout.key, layout)
    if table is None:
        return {}, None
    table.check_used(table.names)
    cells = table.frame.astype(object).fillna("").map(text_of)
    items = named(ITEM, table.names)
    answers = named(KEY, table.names)
    if len(cells) == 1 and not items:
        pairs = list(cells.iloc[0].items())
    elif answers or len(table.names) == 2:
        item = (items or table.names)[0]
        answer = (answers or [name for name in table.names if name != item])[0]
        pairs = list(zip(cells[item], cells[answer], strict=True))
    else:
        raise InputError(f"The key in {table.title} needs the columns item and key.")
    if len(dict(pairs)) < len(pairs):
        raise InputError("The key names an item twice. Write two right answers as A|B.")
    if not _filled(pairs):
        raise InputError(f"The key in {table.title} has no answers.")
    return _filled(pairs), table


def _filled(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """An item whose answer is left empty holds scores."""
    return {item: answer for item, answer in pairs if answer.upper() not in ("", "NA", "NAN")}
