"""A user's file once read: its data, its gaps of each kind, and how it was understood."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, Dataset
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.assemble import FileRows, Tables
from itemgaps.files.cells import EMPTY, crossed, first_rows
from itemgaps.files.covariates import Covariate, Tally
from itemgaps.files.formats.columns import Columns
from itemgaps.files.gaps import Gaps, with_tails_not_reached
from itemgaps.files.guess.groups import never_groups
from itemgaps.files.read_as import Reading, reading_of
from itemgaps.files.roles import Roles
from itemgaps.files.side_tables import Joined, item_cells
from itemgaps.files.undeclared import design_question, person_groupings
from itemgaps.files.zeros import all_zero


class Read(NamedTuple):
    """A column, and whether it is of the "person", the "item" or the "response"."""

    name: str
    level: str
    covariate: Covariate


@dataclass(frozen=True, eq=False, kw_only=True)
class Loaded:
    """A user's data once read.

    `inputs` are the files read, and `notes` go into `reading`. The `keyed` items were scored by a
    key, and the labels of the `credited` declare partial credit. If the item table's scales are of
    no use, `scale_doubt` is the error for a command that needs them. The rest is as in `Scores`.
    """

    roles: Roles
    layout: Layout
    gaps: Gaps
    file_rows: FileRows
    booklets: list[str]
    covariates: Mapping[str, Covariate]
    joined: Mapping[str, Joined]
    tables: Tables
    from_answers: bool
    inputs: tuple[Path, ...]
    notes: tuple[str, ...]
    stray: str
    keyed: Collection[str]
    credited: Sequence[str]
    scale_doubt: str
    counted: Mapping[str, Tally] = field(default_factory=dict)

    @cached_property
    def rows(self) -> np.ndarray:
        """The table's row for each of `gaps.recorded`."""
        return self.file_rows.of_cells()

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
        return self._administered[0]

    @property
    def administered(self) -> tuple[Dataset, np.ndarray]:
        """`with_gaps()`, and the place of each response in `gaps.recorded` (-1 if absent)."""
        data, places = self._administered
        return data, np.arange(len(data.score), dtype=np.int32) if places is None else places

    @cached_property
    def _administered(self) -> tuple[Dataset, np.ndarray | None]:
        if self.undeclared_design:
            raise InputError(self.design_question)
        data, places = self.gaps.administered()
        if self.layout.trailing_not_reached:
            data = data.with_scores(with_tails_not_reached(data))
        return data, places

    @cached_property
    def as_recorded(self) -> Loaded:
        """The reading in which a long file's absent pairs are no gaps, unless the user says so."""
        said = self.layout.empty or self.layout.trailing_not_reached
        if said or self.roles.wide or not self.gaps.absent_omitted:
            return self
        if np.any(self.gaps.recorded.score == EMPTY) and self.undeclared_design:
            return self
        return replace(self, gaps=replace(self.gaps, absent_omitted=False))

    @cached_property
    def all_zero(self) -> list[str]:
        """The persons who have nothing but zeros. Those who chose wrong options were present."""
        rows = [] if self.keyed else all_zero(self.gaps.recorded).tolist()
        return [self.roles.person.levels[row] for row in rows]

    def refuse_doubts(self) -> None:
        """For a command that cannot go on with a value that may be a slip, or without scales."""
        if doubt := self.stray or self.scale_doubt:
            raise InputError(doubt)

    def of_items(self, heading: str) -> dict[str, str]:
        """By item, the filled cells of the item table's column, if there is one."""
        table = self.joined.get("item")
        return item_cells(table.source, self.roles.item_id, heading) if table else {}

    def other_columns(self, skipped: Collection[str] = ()) -> Iterator[Read]:
        """The columns that were not asked for, one at a time, as there may be thousands."""
        for name in self.tables.readable(self.tables.available):
            if name not in self.tables.covariates and name not in skipped:
                yield Read(name, *self.tables.known_or_read(name))

    def with_columns(self, columns: Iterable[Read]) -> Loaded:
        """The file with more columns in its data."""
        data, covariates = self.gaps.recorded, dict(self.covariates)
        tables = {
            "person": {**data.persons},
            "item": {**data.items},
            "response": {**data.responses},
        }
        for name, level, covariate in columns:
            covariates[name], values = covariate, covariate.values
            tables[level][name] = values[self.rows] if level == "response" else values
        persons, items, responses = tables.values()
        data = replace(data, persons=persons, items=items, responses=responses)
        return replace(self, gaps=replace(self.gaps, recorded=data), covariates=covariates)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """Those of the covariates, and of the columns that were only counted."""
        own = {name: c.tally() for name, c in self.covariates.items() if name not in self.counted}
        return own | dict(self.counted)

    def person_covariates(self) -> Iterator[tuple[str, Covariate]]:
        """The person columns by which a test could be handed out, also those not read so far."""
        roles, tables = self.roles, self.tables
        skipped = never_groups(roles.source, roles.item_columns) - self.covariates.keys()
        for name in tables.readable(tables.available):
            if name not in skipped:
                level, covariate = tables.known_or_read(name)
                if level == "person":
                    yield name, covariate

    def person_columns(self) -> Columns:
        """A row for each person, with the file's own id and background columns."""
        roles = self.roles
        own = {*roles.person_columns, *roles.constant_within(roles.person.codes)}
        columns = roles.source.columns.only(name for name in roles.source.names if name in own)
        if len(roles.person.levels) < len(columns):
            columns = columns.take(first_rows(roles.person.codes))
        columns = columns.renumbered()
        if not roles.person_columns:
            columns = columns.assign({roles.person_id: roles.person.levels}, first=True)
        if table := self.joined.get("person"):
            more = table.source.columns.only(n for n in table.names if n not in columns.place)
            columns = columns.beside(more.padded(table.rows))
        return columns

    @property
    def has_design(self) -> bool:
        """Whether some items were given to some of the persons only."""
        by_item = self._by_item
        partly = (by_item["not_administered"] > 0) & (by_item["observed"] > 0)
        return bool(partly.any()) or self.undeclared_design

    @property
    def undeclared_design(self) -> bool:
        """Whether the empty cells follow a design that the user has not declared in full."""
        return bool(self.design_question)

    @cached_property
    def design_question(self) -> str:
        """What to ask of the user in that case."""
        if self.layout.empty or not self.gaps.absent_omitted or not self.has_empty_gaps:
            return ""
        groups = person_groupings(self.roles, self.joined.get("person"), self.booklets)
        found = self.gaps.design_columns(groups)
        if found is None:
            return ""
        booklet = reduce(crossed, [groups[name]() for name in found], self.gaps.booklet)
        return design_question(found, self.booklets, booklet)

    @property
    def has_empty_gaps(self) -> bool:
        """Whether some empty cells or absent pairs count as omitted."""
        return bool(self._by_item["empty"].any())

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
        return reading_of(self)
