"""The Dataset of a table's cells, from its roles, its scores and its other columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor
from itemgaps.data.grouped import blocks
from itemgaps.errors import InputError
from itemgaps.files.cells import EMPTY, first_rows
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import Covariate, checked, read_column
from itemgaps.files.roles import Roles
from itemgaps.files.scores import Scores
from itemgaps.files.side_tables import Joined
from itemgaps.limits import check_memory

OWN_IDS = ("person", "item")
"""The names of the ids in a formula, where the file has no such column."""

_BYTES_A_RESPONSE = 16  # 9 in the Dataset, and the rest while it is counted


class Tables:
    """The columns of the persons, the items and the responses, as they are read."""

    def __init__(self, roles: Roles, joined: Mapping[str, Joined], codes: GapCodes) -> None:
        self.roles, self.joined, self.codes = roles, joined, codes
        joined_names = [name for table in joined.values() for name in table.names]
        self.available = list(dict.fromkeys([*roles.source.names, *joined_names]))
        self.covariates: dict[str, Covariate] = {}
        self.ids = {"person": _ids(roles.person.levels), "item": _ids(roles.item_names)}
        self.columns: dict[str, dict[str, Column]] = {
            "person": {roles.person_id: self.ids["person"]},
            "item": {roles.item_id: self.ids["item"]},
            "response": {},
        }
        owners = {"person": roles.person.codes} | ({} if roles.wide else {"item": roles.item.codes})
        self._owners = {level: (rows, first_rows(rows)) for level, rows in owners.items()}

    def readable(self, names: Iterable[str]) -> list[str]:
        """Those that are neither an id nor scores."""
        roles = self.roles
        done = {*roles.item_columns, roles.score_column, roles.person_id, roles.item_id}
        return [name for name in dict.fromkeys(names) if name not in done]

    def read(self, names: Sequence[str], labels: Collection[str]) -> None:
        """Add the columns that the user has named, as `covariates.read_column` reads them."""
        for name in self.readable(names):
            if name in OWN_IDS and name not in self.available:
                self.columns[name][name] = self.ids[name]
                continue
            level, column = self.covariate(name, label=name in labels, strict=True)
            self.covariates[name], self.columns[level][name] = column, column.values

    def known_or_read(self, name: str) -> tuple[str, Covariate]:
        """A column as it was read, or else as one that the user has not named."""
        if name not in self.covariates:
            return self.covariate(name, label=False, strict=False)
        return next(k for k, own in self.columns.items() if name in own), self.covariates[name]

    def covariate(self, name: str, *, label: bool, strict: bool) -> tuple[str, Covariate]:
        """A column of any table, and whether it is of the person, the item or the response."""
        own = name in self.roles.source.columns.place
        level = "" if own else next(k for k, table in self.joined.items() if name in table.names)
        source = self.roles.source if own else self.joined[level].source
        column = read_column(source, name, self.codes, label=label, strict=strict)
        if own:
            level, column = self._placed(column)
        else:
            column = column.padded(self.joined[level].rows)
        return level, checked(column, name, self.codes, strict=strict)

    def _placed(self, covariate: Covariate) -> tuple[str, Covariate]:
        """A column belongs to the persons or the items if each of them has one value."""
        if len(self.roles.person.levels) == len(self.roles.person):
            return "person", covariate
        column = covariate.values
        values = column.codes if isinstance(column, Factor) else column.view(np.int64)
        for level, (owner, first) in self._owners.items():
            own = values[first]
            if all(np.array_equal(own[owner[rows]], values[rows]) for rows in blocks(len(owner))):
                return level, covariate[first]
        return "response", covariate


def _ids(names: Sequence[str]) -> Factor:
    return Factor(np.arange(len(names), dtype=np.int32), tuple(names))


class FileRows(NamedTuple):
    """The table's rows in order of person, and if it is wide how many cells each has filled."""

    order: np.ndarray | range
    sizes: np.ndarray | None

    def of_cells(self) -> np.ndarray:
        order = self.order
        rows = np.arange(len(order), dtype=np.int32) if isinstance(order, range) else order
        return rows if self.sizes is None else np.repeat(rows, self.sizes)


def _by_person(person: Factor) -> np.ndarray | range:
    codes = person.codes
    if (codes[1:] >= codes[:-1]).all():
        return range(len(codes))
    small = len(person.levels) <= 2**16  # then numpy sorts by radix
    return np.argsort(codes.astype(np.uint16) if small else codes, kind="stable").astype(np.int32)


def recorded_cells(roles: Roles, scores: Scores, tables: Tables) -> tuple[Dataset, FileRows]:
    """The file's cells in order of person, and the row of each."""
    order, sizes = _by_person(roles.person), None
    rows = slice(None) if isinstance(order, range) else order
    person = roles.person.codes[rows].astype(np.int32)
    if roles.wide:
        sizes, item, score = _filled_cells(scores.cells[rows])
        person = np.repeat(person, sizes)
    else:
        item, score = roles.item.codes[rows].astype(np.int32), scores.cells[rows]
    if score.max(initial=-1) < 0:
        raise InputError(f"There is no score in {roles.source.title}: every response is a gap.")
    file_rows, columns = FileRows(order, sizes), tables.columns["response"]
    data = Dataset(
        person,
        item,
        score,
        tables.columns["person"],
        tables.columns["item"],
        {name: column[file_rows.of_cells()] for name, column in columns.items()},
        person_id=roles.person_id,
        item_id=roles.item_id,
        categories=scores.categories,
        lowest=scores.lowest,
    )
    return data, file_rows


def _filled_cells(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number of cells in each row that are not empty, and their columns and values."""
    width = grid.shape[1]
    total = sum(int(np.count_nonzero(column != EMPTY)) for column in grid.T)
    check_memory(_BYTES_A_RESPONSE * total, f"Holding {total:,} responses", "Use fewer items.")
    sizes = np.empty(len(grid), dtype=np.int32)
    item, score, end = np.empty(total, dtype=np.int32), np.empty(total, dtype=np.int8), 0
    for block in blocks(len(grid), width):
        cells = np.ascontiguousarray(grid[block])
        kept = np.flatnonzero(cells != EMPTY)
        start, end = end, end + len(kept)
        sizes[block] = np.diff(np.searchsorted(kept, np.arange(len(cells) + 1) * width))
        item[start:end] = np.tile(np.arange(width, dtype=np.int32), len(cells)).take(kept)
        score[start:end] = cells.take(kept)
    return sizes, item, score
