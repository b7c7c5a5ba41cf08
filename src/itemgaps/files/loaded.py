"""A user's file once read: its data, its gaps of each kind, and how it was understood."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from itemgaps.data.dataset import NOT_REACHED, Dataset
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.assemble import FileRows, Tables
from itemgaps.files.cells import EMPTY, crossed, first_rows
from itemgaps.files.covariates import Covariate, Tally
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.source import Source
from itemgaps.files.gaps import Gaps, with_tails_not_reached
from itemgaps.files.guess.designs import Groupings, are_booklets
from itemgaps.files.guess.roles import group_codes, never_groups
from itemgaps.files.read_as import Reading
from itemgaps.files.roles import Roles
from itemgaps.files.side_tables import Joined, item_cells
from itemgaps.files.zeros import all_zero, zeros_note
from itemgaps.wording import counted, option, some

_MOST_DOUBTS_SHOWN = 3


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
            raise InputError(self._design_question())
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

    def other_columns(self) -> Iterator[Read]:
        """The columns that were not asked for, one at a time, as there may be thousands."""
        for name in self.tables.readable(self.tables.available):
            if name not in self.tables.covariates:
                yield Read(name, *self.tables.covariate(name, label=False, strict=False))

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
        for name in (name for name in tables.readable(tables.available) if name not in skipped):
            if name in tables.covariates:
                if name in tables.columns["person"]:
                    yield name, tables.covariates[name]
                continue
            level, covariate = tables.covariate(name, label=False, strict=False)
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

    def person_frame(self) -> pd.DataFrame:
        """`person_columns` unpacked."""
        return self.person_columns().frame()

    @property
    def has_design(self) -> bool:
        """Whether some items were given to some of the persons only."""
        by_item = self._by_item
        partly = (by_item["not_administered"] > 0) & (by_item["observed"] > 0)
        return bool(partly.any()) or self.undeclared_design

    @property
    def undeclared_design(self) -> bool:
        """Whether the empty cells follow a design that the user has not declared in full."""
        return self._design_columns is not None

    @cached_property
    def _design_columns(self) -> list[str] | None:
        if self.layout.empty or not self.gaps.absent_omitted or not self._by_item["empty"].any():
            return None
        return self.gaps.design_columns(self._groups)

    @cached_property
    def _groups(self) -> Groupings:
        """The columns that may divide the persons into groups."""
        roles, person = self.roles, self.roles.person.codes
        skipped = {*never_groups(roles.source, roles.item_columns), *self.booklets}
        skipped.add(roles.person_id)
        names = [n for n in (*roles.person_columns, *roles.other_columns) if n not in skipped]
        # A column is taken for the persons' if it is the same in their first and last rows.
        ends = [first_rows(person)]
        if len(ends[0]) < len(person):
            ends.append(len(person) - 1 - first_rows(person[::-1]))
        groups = {name: partial(_person_groups, roles.source, name, ends) for name in names}
        if table := self.joined.get("person"):
            groups |= {
                n: partial(_person_groups, table.source, n, [table.rows]) for n in table.names
            }
        return groups

    def _design_question(self) -> str:
        found = self._design_columns
        where = f" by {' and '.join(found)}" if found else ""
        booklets = option("booklet", ",".join([*self.booklets, *(found or ["COLUMN"])]))
        fix = f"If an item that is empty throughout a group was not given to it, use {booklets}"
        groups = [self._groups[name]() for name in found or ()]
        if not are_booklets(reduce(crossed, groups, self.gaps.booklet)):
            fix = f"Give the cells that were not presented a code for {option('not_administered')}"
        return (
            f"The gaps follow a booklet design{where}, so none is imputed or scored wrong until "
            f"you say which they are. {fix}; if no empty cell was given, "
            f"{option('empty', 'not-administered')}; if all were, {option('empty', 'omitted')}."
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
        roles = self.roles
        return Reading(
            shape="wide" if roles.wide else "long",
            n_persons=len(roles.person.levels),
            n_items=len(roles.item_names),
            person=roles.person_columns,
            item=roles.item_column,
            score=roles.score_column,
            items=list(roles.item_names),
            other_columns=roles.other_columns,
            responses={kind: int(n.sum()) for kind, n in self.counts("item").items()},
            empty_cells=self._empty_cells(),
            undeclared_design=self.undeclared_design,
            covariate_gaps={n: t.gaps for n, t in self.tallies.items() if any(t.gaps.values())},
            rows_left_out=roles.source.left_out,
            notes=list(self._notes()),
        )

    def _empty_cells(self) -> str:
        cells = "Empty cells" if self.roles.wide else "Empty scores and absent pairs"
        if self.undeclared_design:
            return self._design_question()
        if self.layout.empty == "not-administered":
            return f"{cells} were taken as not administered."
        if self.roles.item_column and self.roles.person_columns and not self.gaps.absent_omitted:
            instead = option("empty", "omitted")
            return f"Absent pairs were not taken as omitted; if they were, say {instead}."
        if self.booklets:
            return f"{cells} were taken as omitted if the person's booklet has the item."
        if self._by_item["empty"].any():
            instead = option("empty", "not-administered")
            return f"{cells} were taken as omitted; if not, say {instead}."
        return ""

    def _notes(self) -> Iterator[str]:
        roles, data = self.roles, self.gaps.recorded
        yield from (*roles.source.notes, *self.notes)
        for reason, names in roles.set_aside.items():
            yield f"Not items, as {reason}: {counted(len(names), 'column')} ({some(names, 4)})."
        if data.scale:
            sizes = [counted(n, "item") for n in np.bincount(data.scale.codes)]
            yield f"Scales: {', '.join(map('{} ({})'.format, data.scale.levels, sizes))}."
        if self.scale_doubt:
            yield f"The item table's scales were not used. {self.scale_doubt}"
        yield from (note for table in self.joined.values() for note in table.notes)
        doubtful = {name: c.doubt for name, c in self.tallies.items() if c.doubt}
        yield from list(doubtful.values())[:_MOST_DOUBTS_SHOWN]
        if more := list(doubtful)[_MOST_DOUBTS_SHOWN:]:
            yield f"Codes may also be in {some(more)}."
        if self.layout.trailing_not_reached:
            yield "Gaps after a person's last answer, in the file's order, are not reached."
        if roles.duplicates:
            yield f"Kept {counted(roles.duplicates, 'duplicate row')}."
        for noun, ids, counts in (
            ("person", roles.person.levels, data.count_scores()),
            ("item", roles.item_names, self._by_item["observed"]),
        ):
            if silent := [ids[k] for k in np.flatnonzero(counts == 0).tolist()]:
                yield f"No answers: {counted(len(silent), noun)} ({some(silent, 5)})."
        if zeros := self.all_zero:
            yield zeros_note(len(zeros), zeros)


def _person_groups(source: Source, name: str, rows: list[np.ndarray]) -> np.ndarray:
    """Each person's group, on which all the `rows` of the person must agree; or else 0 for all."""
    codes = group_codes(source, name, np.array(rows))
    if codes is None or not np.array_equal(codes[0], codes[-1]):
        return np.zeros(len(rows[0]), dtype=np.int32)
    return codes[0]
