"""A Dataset as a table with a row for each person and a column for each item, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from itemgaps.data.dataset import (
    NOT_REACHED,
    OMITTED,
    Column,
    Dataset,
    Factor,
    Table,
    as_scores,
    plain,
)
from itemgaps.errors import InputError
from itemgaps.wording import some

if TYPE_CHECKING:
    import pandas as pd


def is_wide(data: Dataset) -> bool:
    """Whether no person has several responses to one item."""
    cells = np.sort(data.person.astype(np.int64) * data.n_items + data.item)
    return bool(np.all(cells[1:] != cells[:-1]))


def written_scores(data: Dataset, omitted: float, not_reached: float) -> np.ndarray:
    """Each response as a file would hold it: a score or rating, or the code of its gap."""
    values = data.score + data.lowest_values[data.item].astype(float)
    if np.isin(values[data.observed], [omitted, not_reached]).any():
        raise InputError("The code of a gap is also one of the scores. Choose another.")
    gaps = [data.score == OMITTED, data.score == NOT_REACHED]
    return np.select(gaps, [omitted, not_reached], values)


def frame_of(table: Table) -> pd.DataFrame:
    """A table's factors become categorical columns."""
    import pandas as pd  # slow to import, and most jobs have no use for it

    def series(column: Column) -> Any:
        if isinstance(column, Factor):
            return pd.Categorical.from_codes(column.codes.clip(min=-1), column.levels)
        return column

    return pd.DataFrame({name: series(column) for name, column in table.items()})


def to_wide(data: Dataset, omitted: float, not_reached: float) -> pd.DataFrame:
    if not is_wide(data):
        raise InputError("A person has several responses to one item, which no wide frame holds.")
    names = data.item_names.tolist()
    if both := [name for name in names if name in data.persons]:
        raise InputError(f"{some(both)} is the name of an item and of a person column.")
    cells = np.full((data.n_items, data.n_persons), np.nan)
    cells[data.item, data.person] = written_scores(data, omitted, not_reached)
    return frame_of({**data.persons, **dict(zip(names, cells, strict=True))})


def with_wide(data: Dataset, frame: pd.DataFrame) -> Dataset:
    names, frame = data.item_names.tolist(), frame.rename(columns=str)
    if absent := [name for name in names if name not in frame]:
        raise ValueError(f"The frame has no column for the items {some(absent)}.")
    rows = None
    if data.person_id in frame:
        ids = frame_of(data.persons).set_index(data.person_id).index
        rows = ids.get_indexer(frame[data.person_id])
    others = frame.drop(columns=[*names, data.person_id], errors="ignore")
    columns = {
        name: column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind in "biuf"
        else column.astype("str").to_numpy(object, na_value=None)
        for name, column in others.items()
    }
    return with_cells(data, frame[names].to_numpy(float, na_value=np.nan), columns, rows)


def with_cells(
    data: Dataset, cells: np.ndarray, columns: Mapping[str, np.ndarray], rows: np.ndarray | None
) -> Dataset:
    """A copy with the scores in `cells` (persons x items) and with these person columns.

    `rows` says which person each row is. The others are dropped. Cells that were not administered
    are passed over, and NaN is a gap.
    """
    rows = _all_rows(data, cells) if rows is None else rows
    if (rows < 0).any() or len(np.unique(rows)) < len(rows):
        raise ValueError("The table holds a person twice, or one who is not in the data.")
    order, kept = np.argsort(rows), data.select_persons(np.isin(np.arange(data.n_persons), rows))
    values = _scores(kept, cells[order])
    given = ~np.isnan(values)
    score = np.where(kept.observed, OMITTED, kept.score)
    score[given] = as_scores(values[given])
    if score.max(initial=0) > (top := data.top_scores.max()):
        raise ValueError(f"The table has the score {score.max()}, and the highest is {top}.")
    new = {name: _column(v[order], kept.persons.get(name)) for name, v in columns.items()}
    changed = {name: c for name, c in new.items() if not _same(c, kept.persons.get(name))}
    return (kept.with_person_columns(changed) if changed else kept).with_scores(score)


def _scores(data: Dataset, cells: np.ndarray) -> np.ndarray:
    return cells[data.person, data.item] - data.lowest_values[data.item]


def _all_rows(data: Dataset, cells: np.ndarray) -> np.ndarray:
    """Rows without ids are taken in order, if their scores bear that out."""
    if len(cells) == data.n_persons:
        values = _scores(data, cells)
        if not np.any(data.observed & ~np.isnan(values) & (values != data.score)):
            return np.arange(data.n_persons)
    raise ValueError(
        "The table has lost the persons' ids (in R, its row names), and its rows or their scores "
        "differ from the data's. Keep the ids, which tell who is who."
    )


def _column(values: np.ndarray, before: Column | None) -> Column:
    """Text becomes a factor, unless it spells a column that held numbers."""
    if values.dtype != object:
        return values
    if isinstance(before, np.ndarray):
        return values.astype(float)
    known = before.levels if before is not None else ()
    levels = (*known, *sorted(set(values.tolist()) - {None, *known}))
    codes = {level: code for code, level in enumerate(levels)}
    return Factor(np.array([codes.get(text, OMITTED) for text in values], np.int32), levels)


def _same(new: Column, old: Column | None) -> bool:
    if old is None or isinstance(new, Factor) != isinstance(old, Factor):
        return False
    return np.array_equal(plain(new), plain(old), equal_nan=True)
