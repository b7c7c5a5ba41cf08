"""From a user's frame or file to a Dataset."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, Column, Dataset, Factor, is_missing
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files import roles
from itemgaps.files.cells import first_rows
from itemgaps.files.codes import EMPTY, GapCodes
from itemgaps.files.covariates import Covariate, read_covariate
from itemgaps.files.formats.read import Data, Source, read_table
from itemgaps.files.gaps import Gaps
from itemgaps.files.loaded import Loaded
from itemgaps.files.scores import Scoring
from itemgaps.files.shapes import Needs, Shape, find_shape
from itemgaps.files.side_tables import Joined, join, read_key, read_side_table
from itemgaps.limits import MOST_PAIRS, check_size
from itemgaps.options import Names

_OWN_IDS = ("person", "item")
"""The names of the ids in a formula, where the file has no such column."""


def load(
    data: Data | Source,
    layout: Layout,
    *,
    columns: Names = (),
    partial_credit: bool = False,
    every_column: bool = False,
    labels: Collection[str] = (),
    response: str | None = None,
    groups: Sequence[Sequence[str]] = (),
) -> Loaded:
    """Read and check the responses, with the `columns` that a command uses.

    `labels` are read as categories. `response` and `groups` come from a formula, and help to
    tell the roles of the columns. With `every_column`, the unused ones are read too.
    """
    source = read_table(data, layout)
    key, key_table = read_key(layout)
    persons = read_side_table(layout.person_table, layout)
    items = read_side_table(layout.item_table, layout)
    tables = [table for table in (source, persons, items) if table]
    available = dict.fromkeys(name for table in tables for name in table.names)
    used = select_columns(columns, [*available, *(_OWN_IDS if response else ())])
    booklet = select_columns(layout.booklet, available)[:1]
    needs = Needs(used, response, groups)
    shape = find_shape(source, layout, needs, key)
    codes = GapCodes.declared(layout, available)
    scores = shape.scores(Scoring(codes, source.user_missing, layout, key, partial_credit))

    joined = {}
    if persons:
        joined["person"] = join(persons, shape.person_columns, shape.person.levels, "person")
    if items:
        joined["item"] = join(items, [shape.item_column or "item"], shape.item_names, "item")
    wanted = [*used, *booklet, *(available if every_column else ())]
    ids: dict[str, dict[str, int]] = {name: {} for name in (*needs.grouping, *booklet)}
    codes = replace(codes, by_column={**ids, **codes.by_column})  # school 9 is no gap
    reader = _Columns(shape, joined, codes, {*labels, *booklet}, used)
    reader.read(list(dict.fromkeys(wanted)))
    recorded, rows = _recorded(shape, scores, reader)
    inputs = tuple(t.path for t in (*tables, key_table) if t is not None and t.path)
    gaps = _gaps(recorded, shape, rows, layout)
    return Loaded(shape, layout, gaps, rows, reader.covariates, joined, inputs)


class _Columns:
    """Reads covariates, and sorts them into those of persons, items and responses."""

    def __init__(
        self,
        shape: Shape,
        joined: dict[str, Joined],
        codes: GapCodes,
        labels: Collection[str],
        used: Collection[str],
    ) -> None:
        self.shape, self.joined, self.codes = shape, joined, codes
        self.labels, self.used = labels, used
        self.covariates: dict[str, Covariate] = {}
        self.tables: dict[str, dict[str, Column]] = {
            "person": {_person_name(shape): _ids(shape.person.levels)},
            "item": {shape.item_column or "item": _ids(shape.item_names)},
            "response": {},
        }
        self.owners = {"person": shape.person.codes, "item": shape.item}
        self.first = {k: first_rows(rows) for k, rows in self.owners.items() if rows is not None}

    def read(self, names: list[str]) -> None:
        shape = self.shape
        scores = set(shape.item_names) if shape.wide else {shape.score_column}
        for name in names:
            if name in scores or name in self.tables["person"] or name in self.tables["item"]:
                continue
            side = next((k for k, table in self.joined.items() if name in table.names), None)
            if name in shape.source.names:
                level, covariate = self._placed(self._covariate(shape.source, name))
            elif side:
                table = self.joined[side]
                level, covariate = side, self._covariate(table.source, name).padded(table.rows)
            else:
                if name in _OWN_IDS:
                    self.tables[name][name] = next(iter(self.tables[name].values()))
                continue
            self.covariates[name] = covariate
            self.tables[level][name] = covariate.values

    def _covariate(self, source: Source, name: str) -> Covariate:
        label, used = name in self.labels, name in self.used
        covariate = read_covariate(source, name, self.codes, label=label, strict=used)
        return covariate if used or covariate.gaps.any() else replace(covariate, notes=())

    def _placed(self, covariate: Covariate) -> tuple[str, Covariate]:
        """A column belongs to the persons or the items if each of them has one value."""
        if len(self.first["person"]) == len(self.shape.person):
            return "person", covariate
        column = covariate.values
        values = column.codes if isinstance(column, Factor) else column.view(np.int64)
        for level, first in self.first.items():
            if np.array_equal(values[first][self.owners[level]], values):
                return level, covariate[first]
        return "response", covariate


def _person_name(shape: Shape) -> str:
    """Of an id in several columns, the student's own column comes to stand for the whole."""
    names = shape.person_columns
    if shape.nested:
        return "/".join(names)
    fallback = "row" if "person" in shape.source.names else "person"
    return (roles.named(roles.PERSON, names) or names or [fallback])[-1]


def _ids(names: Sequence[str]) -> Factor:
    return Factor(np.arange(len(names), dtype=np.int32), tuple(names))


def _recorded(shape: Shape, scores: np.ndarray, columns: _Columns) -> tuple[Dataset, np.ndarray]:
    """The file's cells in order of person, and the row of each."""
    person = shape.person.codes.astype(np.int32)
    small = len(shape.person.levels) <= 2**16  # then numpy sorts by radix
    rows = np.argsort(person.astype(np.uint16) if small else person, kind="stable")
    if shape.item is None:
        sizes, item, score = _filled_cells(scores[rows])
        person, rows = np.repeat(person[rows], sizes), np.repeat(rows.astype(np.int32), sizes)
    else:
        person, item, score = person[rows], shape.item[rows].astype(np.int32), scores[rows]
    if score.max(initial=-1) < 0:
        raise InputError(f"There is no score in {shape.source.title}: every response is a gap.")
    tables = columns.tables
    responses = {name: column[rows] for name, column in tables["response"].items()}
    return Dataset(person, item, score, tables["person"], tables["item"], responses), rows


def _filled_cells(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number of cells in each row that are not empty, and their columns and values."""
    filled = grid != EMPTY
    columns = np.tile(np.arange(grid.shape[1], dtype=np.int32), len(grid))
    kept = slice(None) if filled.all() else np.flatnonzero(filled)
    return filled.sum(axis=1), columns[kept], grid.ravel()[kept]


def _gaps(recorded: Dataset, shape: Shape, rows: np.ndarray, layout: Layout) -> Gaps:
    omitted = layout.empty != "not-administered"
    booklet = np.zeros(recorded.n_persons, dtype=np.intp)
    offered = np.full((1, recorded.n_items), omitted)
    if layout.booklet and omitted:
        booklet = _booklets(recorded, layout.booklet)
        size = (int(booklet.max()) + 1, recorded.n_items)
        check_size(size[0] * size[1], MOST_PAIRS, "booklet-item pairs", "Use --empty instead.")
        offered = np.zeros(size, dtype=bool)
        seen = recorded.score >= NOT_REACHED
        offered[booklet[recorded.person[seen]], recorded.item[seen]] = True
    crossed = shape.wide or bool(shape.item_column and shape.person_columns)
    gaps = Gaps(recorded, booklet, offered, omitted and crossed)
    if shape.repeats is None:
        return gaps
    pairs = np.zeros(len(rows), dtype=bool)
    keys = recorded.person.astype(np.int64) * recorded.n_items + recorded.item
    pairs[np.unique(keys, return_index=True)[1]] = True
    return replace(gaps, pairs=pairs)


def _booklets(data: Dataset, name: str) -> np.ndarray:
    column = data.persons.get(name)
    if not isinstance(column, Factor):
        raise InputError(f"The booklet {name!r} must have one value for each person.")
    if lacking := np.count_nonzero(is_missing(column)):
        raise InputError(f"The booklet {name!r} is empty for {lacking:,} of the persons.")
    return np.unique(column.codes, return_inverse=True)[1]
