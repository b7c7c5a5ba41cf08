"""The Dataset of a table's cells, from its roles, its scores and its other columns."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import EMPTY, first_rows
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import Covariate, checked, read_column
from itemgaps.files.roles import Roles
from itemgaps.files.scores import Scores
from itemgaps.files.side_tables import Joined

OWN_IDS = ("person", "item")
"""The names of the ids in a formula, where the file has no such column."""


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

    def read(self, names: Sequence[str], labels: Collection[str], strict: bool) -> None:
        """Add columns, as `covariates.read_column` reads them."""
        roles = self.roles
        done = {*roles.item_columns, roles.score_column, roles.person_id, roles.item_id}
        for name in dict.fromkeys(names):
            if name in done or name in self.covariates:
                continue
            if name in OWN_IDS and name not in self.available:
                self.columns[name][name] = self.ids[name]
                continue
            level, column = self.covariate(name, label=name in labels, strict=strict)
            self.covariates[name], self.columns[level][name] = column, column.values

    def covariate(self, name: str, *, label: bool, strict: bool) -> tuple[str, Covariate]:
        """A column of any table, and whether it is of the person, the item or the response."""
        own = name in self.roles.source.frame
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
            if np.array_equal(values[first][owner], values):
                return level, covariate[first]
        return "response", covariate


def _ids(names: Sequence[str]) -> Factor:
    return Factor(np.arange(len(names), dtype=np.int32), tuple(names))


def recorded_cells(roles: Roles, scores: Scores, tables: Tables) -> tuple[Dataset, np.ndarray]:
    """The file's cells in order of person, and the row of each."""
    person = roles.person.codes.astype(np.int32)
    small = len(roles.person.levels) <= 2**16  # then numpy sorts by radix
    rows = np.argsort(person.astype(np.uint16) if small else person, kind="stable")
    if roles.wide:
        sizes, item, score = _filled_cells(scores.cells[rows])
        person, rows = np.repeat(person[rows], sizes), np.repeat(rows.astype(np.int32), sizes)
    else:
        item = roles.item.codes[rows].astype(np.int32)
        person, score = person[rows], scores.cells[rows]
    if score.max(initial=-1) < 0:
        raise InputError(f"There is no score in {roles.source.title}: every response is a gap.")
    data = Dataset(
        person,
        item,
        score,
        tables.columns["person"],
        tables.columns["item"],
        {name: column[rows] for name, column in tables.columns["response"].items()},
        person_id=roles.person_id,
        item_id=roles.item_id,
        categories=scores.categories,
        lowest=scores.lowest,
    )
    return data, rows


def _filled_cells(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number of cells in each row that are not empty, and their columns and values."""
    filled = grid != EMPTY
    columns = np.tile(np.arange(grid.shape[1], dtype=np.int32), len(grid))
    if filled.all():
        return np.full(len(grid), grid.shape[1]), columns, grid.ravel()
    kept = np.flatnonzero(filled)
    ends = np.searchsorted(kept, np.arange(len(grid) + 1) * grid.shape[1])
    return np.diff(ends), columns.take(kept), grid.take(kept)
