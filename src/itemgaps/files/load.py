"""From a user's frame or file to a Dataset."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from itemgaps.data.dataset import NOT_REACHED, Column, Dataset, Factor, is_missing
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files import guess
from itemgaps.files.cells import first_rows
from itemgaps.files.codes import EMPTY, GapCodes, declared_gaps
from itemgaps.files.covariates import Covariate, read_covariate
from itemgaps.files.formats.read import Data, Source, read_table
from itemgaps.files.gaps import Gaps, with_tails_not_reached
from itemgaps.files.read_as import Reading
from itemgaps.files.roles import Needs, Roles, find_roles
from itemgaps.files.scores import Scoring
from itemgaps.files.side_tables import Joined, join, read_key, read_side_table
from itemgaps.limits import MOST_PAIRS, check_size
from itemgaps.options import Names
from itemgaps.wording import counted, some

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
    roles = find_roles(source, layout, needs, key)
    for table in tables:
        table.check_used([*used, *booklet, *roles.person_columns, *roles.item_names])
        table.check_used([roles.item_column, roles.score_column])
    codes = GapCodes.declared(layout, available)
    declared = {name: declared_gaps(source, name) for name in source.user_missing}
    scores = roles.scores(Scoring(codes, declared, layout, key, partial_credit))

    joined = {}
    if persons:
        joined["person"] = join(persons, roles.person_columns, roles.person.levels, "person")
    if items:
        joined["item"] = join(items, [roles.item_column or "item"], roles.item_names, "item")
    wanted = [*used, *booklet, *(available if every_column else ())]
    ids: dict[str, dict[str, int]] = {name: {} for name in (*needs.grouping, *booklet)}
    codes = replace(codes, by_column={**ids, **codes.by_column})  # school 9 is no gap
    reader = _Columns(roles, joined, codes, {*labels, *booklet}, used)
    reader.read(list(dict.fromkeys(wanted)))
    recorded, rows = _recorded(roles, scores, reader)
    inputs = tuple(t.path for t in (*tables, key_table) if t is not None and t.path)
    gaps = _gaps(recorded, roles, rows, layout)
    return Loaded(roles, layout, gaps, rows, reader.covariates, joined, inputs)


class _Columns:
    """Reads covariates, and sorts them into those of persons, items and responses."""

    def __init__(
        self,
        roles: Roles,
        joined: dict[str, Joined],
        codes: GapCodes,
        labels: Collection[str],
        used: Collection[str],
    ) -> None:
        self.roles, self.joined, self.codes = roles, joined, codes
        self.labels, self.used = labels, used
        self.covariates: dict[str, Covariate] = {}
        self.tables: dict[str, dict[str, Column]] = {
            "person": {_person_name(roles): _ids(roles.person.levels)},
            "item": {roles.item_column or "item": _ids(roles.item_names)},
            "response": {},
        }
        self.owners = {"person": roles.person.codes, "item": roles.item}
        self.first = {k: first_rows(rows) for k, rows in self.owners.items() if rows is not None}

    def read(self, names: list[str]) -> None:
        roles = self.roles
        scores = set(roles.item_names) if roles.wide else {roles.score_column}
        for name in names:
            if name in scores or name in self.tables["person"] or name in self.tables["item"]:
                continue
            side = next((k for k, table in self.joined.items() if name in table.names), None)
            if name in roles.source.names:
                level, covariate = self._placed(self._covariate(roles.source, name))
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
        if len(self.first["person"]) == len(self.roles.person):
            return "person", covariate
        column = covariate.values
        values = column.codes if isinstance(column, Factor) else column.view(np.int64)
        for level, first in self.first.items():
            if np.array_equal(values[first][self.owners[level]], values):
                return level, covariate[first]
        return "response", covariate


def _person_name(roles: Roles) -> str:
    """Of an id in several columns, the student's own column comes to stand for the whole."""
    names = roles.person_columns
    if roles.nested:
        return "/".join(names)
    fallback = "row" if "person" in roles.source.names else "person"
    return (guess.named(guess.PERSON, names) or names or [fallback])[-1]


def _ids(names: Sequence[str]) -> Factor:
    return Factor(np.arange(len(names), dtype=np.int32), tuple(names))


def _recorded(roles: Roles, scores: np.ndarray, columns: _Columns) -> tuple[Dataset, np.ndarray]:
    """The file's cells in order of person, and the row of each."""
    person = roles.person.codes.astype(np.int32)
    small = len(roles.person.levels) <= 2**16  # then numpy sorts by radix
    rows = np.argsort(person.astype(np.uint16) if small else person, kind="stable")
    if roles.item is None:
        sizes, item, score = _filled_cells(scores[rows])
        person, rows = np.repeat(person[rows], sizes), np.repeat(rows.astype(np.int32), sizes)
    else:
        person, item, score = person[rows], roles.item[rows].astype(np.int32), scores[rows]
    if score.max(initial=-1) < 0:
        raise InputError(f"There is no score in {roles.source.title}: every response is a gap.")
    tables = columns.tables
    responses = {name: column[rows] for name, column in tables["response"].items()}
    return Dataset(person, item, score, tables["person"], tables["item"], responses), rows


def _filled_cells(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number of cells in each row that are not empty, and their columns and values."""
    filled = grid != EMPTY
    columns = np.tile(np.arange(grid.shape[1], dtype=np.int32), len(grid))
    kept = slice(None) if filled.all() else np.flatnonzero(filled)
    return filled.sum(axis=1), columns[kept], grid.ravel()[kept]


def _gaps(recorded: Dataset, roles: Roles, rows: np.ndarray, layout: Layout) -> Gaps:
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
    crossed = roles.wide or bool(roles.item_column and roles.person_columns)
    gaps = Gaps(recorded, booklet, offered, omitted and crossed)
    if roles.repeats is None:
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


@dataclass(frozen=True, eq=False)
class Loaded:
    """`rows` gives the table's row for each of `gaps.recorded`. `inputs` are the files read."""

    roles: Roles
    layout: Layout
    gaps: Gaps
    rows: np.ndarray
    covariates: Mapping[str, Covariate]
    joined: Mapping[str, Joined]
    inputs: tuple[Path, ...]

    @cached_property
    def data(self) -> Dataset:
        """The scores and the coded gaps: enough for an analysis that skips gaps."""
        if self.layout.trailing_not_reached:
            return self.with_gaps()
        recorded = self.gaps.recorded
        kept = recorded.score >= NOT_REACHED
        return recorded if kept.all() else recorded.select(kept)

    def with_gaps(self) -> Dataset:
        """Every administered response, with the empty cells and absent pairs that were omitted."""
        return self.administered[0]

    @cached_property
    def administered(self) -> tuple[Dataset, np.ndarray]:
        """`with_gaps()`, and the place of each response in `gaps.recorded` (-1 if absent)."""
        if self.undeclared_design:
            raise InputError(self._design_question())
        data, places = self.gaps.administered()
        if self.layout.trailing_not_reached:
            data = data.with_scores(with_tails_not_reached(data))
        return data, places

    @cached_property
    def undeclared_design(self) -> bool:
        """Whether the empty cells follow a design of which the user has said nothing."""
        if self.layout.booklet or self.layout.empty or not self.gaps.absent_omitted:
            return False
        if not self._by_item["empty"].any():
            return False
        names = guess.named(guess.BOOKLET, self.roles.other_columns)
        return self.gaps.follow_a_design() or any(map(self._leaves_items_out, names))

    def _leaves_items_out(self, booklet: str) -> bool:
        codes = self.roles.source.cells(booklet).codes[first_rows(self.roles.person.codes)]
        return self.gaps.follow_booklets(codes + 1)

    def _design_question(self) -> str:
        booklet = (guess.named(guess.BOOKLET, self.roles.other_columns) or ["COLUMN"])[0]
        return (
            "The gaps follow a booklet design, so none is imputed or scored wrong until you say "
            f"which they are: --booklet {booklet}, --empty not-administered or --empty omitted."
        )

    @cached_property
    def _by_item(self) -> dict[str, np.ndarray]:
        return self.gaps.counts("item")

    def counts(self, by: str) -> dict[str, np.ndarray]:
        """The scores and the gaps of each kind, by "person" or "item"."""
        counts = dict(self._by_item if by == "item" else self.gaps.counts(by))
        empty = counts.pop("empty")
        if self.layout.trailing_not_reached:
            data = self.with_gaps()
            index = getattr(data, by)[data.score == NOT_REACHED]
            tails = np.bincount(index, minlength=len(empty))
            counts["omitted"] = counts["omitted"] + counts["not_reached"] - tails
            counts["not_reached"] = tails
        elif self.undeclared_design:
            counts |= {"omitted": counts["omitted"] - empty, "undeclared": empty}
        return counts

    @cached_property
    def reading(self) -> Reading:
        roles, data = self.roles, self.gaps.recorded
        return Reading(
            shape="wide" if roles.wide else "long",
            n_persons=data.n_persons,
            n_items=data.n_items,
            person=roles.person_columns,
            item=roles.item_column,
            score=roles.score_column,
            items=list(roles.item_names),
            other_columns=roles.other_columns,
            responses={kind: int(n.sum()) for kind, n in self.counts("item").items()},
            empty_cells=self._empty_cells(),
            undeclared_design=self.undeclared_design,
            covariate_gaps={n: c.gap_counts() for n, c in self.covariates.items() if c.gaps.any()},
            rows_left_out=roles.source.left_out,
            notes=self._notes(),
        )

    def _empty_cells(self) -> str:
        cells = "Empty cells" if self.roles.wide else "Empty scores and absent pairs"
        if self.undeclared_design:
            return self._design_question()
        if self.layout.empty == "not-administered":
            return f"{cells} were taken as not administered."
        if self.layout.booklet:
            return f"{cells} were taken as omitted if the person's booklet has the item."
        if self._by_item["empty"].any():
            return f"{cells} were taken as omitted; if not, say --empty not-administered."
        return ""

    def _notes(self) -> list[str]:
        roles, data = self.roles, self.gaps.recorded
        notes = [*roles.source.notes, *(n for table in self.joined.values() for n in table.notes)]
        notes += [note for covariate in self.covariates.values() for note in covariate.notes]
        if self.layout.trailing_not_reached:
            notes.append("Gaps after a person's last answer, in the file's order, are not reached.")
        if roles.repeats is not None:
            notes.append(f"Kept {counted(int(roles.repeats.sum()), 'duplicate row')}.")
        answers = np.bincount(data.person[data.observed], minlength=data.n_persons)
        for noun, ids, counts in (
            ("person", roles.person.levels, answers),
            ("item", roles.item_names, self._by_item["observed"]),
        ):
            if silent := [ids[k] for k in np.flatnonzero(counts == 0).tolist()]:
                notes.append(f"No answers: {counted(len(silent), noun)} ({some(silent, 5)}).")
        return notes

    def person_frame(self) -> pd.DataFrame:
        """A row for each person, with the file's own id and background columns."""
        roles = self.roles
        own = {*roles.person_columns, *self.constant_within(roles.person.codes)}
        frame = roles.source.frame[[name for name in roles.source.names if name in own]]
        frame = frame.iloc[first_rows(roles.person.codes)].reset_index(drop=True)
        if not roles.person_columns:
            frame.insert(0, next(iter(self.gaps.recorded.persons)), roles.person.levels)
        if table := self.joined.get("person"):
            more = table.source.frame[[name for name in table.names if name not in frame]]
            more = more.reset_index(drop=True).reindex(table.rows).reset_index(drop=True)
            frame = pd.concat([frame, more], axis=1)
        return frame

    def constant_within(self, owner: np.ndarray) -> list[str]:
        """The table's other columns that have one value for each person, or each item."""
        first = first_rows(owner)
        if len(first) == len(owner):
            return self.roles.other_columns
        codes = {name: self.roles.source.cells(name).codes for name in self.roles.other_columns}
        return [name for name, c in codes.items() if np.array_equal(c[first][owner], c)]
