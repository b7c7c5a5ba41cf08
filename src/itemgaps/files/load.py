"""From a user's frame or file to a Dataset, in one pass: format, roles, codes, Dataset."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
import pandas as pd

from itemgaps.data.dataset import NOT_REACHED, Dataset, Factor
from itemgaps.data.items import PARTIAL_CREDIT
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files.assemble import OWN_IDS, Tables, recorded_cells
from itemgaps.files.cells import EMPTY, crossed, first_rows, group_codes
from itemgaps.files.codes import GapCodes
from itemgaps.files.covariates import Covariate
from itemgaps.files.formats.read import Data, read_table
from itemgaps.files.formats.source import Source
from itemgaps.files.gaps import Gaps, with_tails_not_reached
from itemgaps.files.guess.designs import are_booklets
from itemgaps.files.guess.labels import credited_by_labels, labels_mark_omissions
from itemgaps.files.guess.not_asked import not_asked
from itemgaps.files.guess.roles import NOTHING_EXPECTED, Expected, never_groups
from itemgaps.files.read_as import Reading
from itemgaps.files.roles import Needs, Roles, find_roles
from itemgaps.files.scales import named_scales, scale_factor, scale_fault, tabled_scales
from itemgaps.files.scores import read_scores
from itemgaps.files.side_tables import Joined, item_cells, join, read_key, read_side_table
from itemgaps.files.zeros import all_zero, zeros_note
from itemgaps.options import Names
from itemgaps.wording import counted, option, some

_MOST_DOUBTS_SHOWN = 3


def load(
    data: Data | Source,
    layout: Layout,
    *,
    columns: Names = (),
    partial_credit: bool = False,
    declared_credit: bool = False,
    every_column: bool = False,
    labels: Collection[str] = (),
    response: str | None = None,
    groups: Sequence[Sequence[str]] = (),
    expected: Expected = NOTHING_EXPECTED,
) -> Loaded:
    """Read and check the responses, with the `columns` that a command uses.

    `labels` are read as categories. `response` and `groups` come from a formula, and with
    `expected` help to tell the roles of the columns. With `every_column`, the unused are read too.
    With `declared_credit`, `partial_credit` also holds if the labels or the item table declare it.
    """
    source = read_table(data, layout)
    key, key_table = read_key(layout)
    persons = read_side_table(layout.person_table, layout)
    items = read_side_table(layout.item_table, layout)
    sources = [table for table in (source, persons, items) if table]
    available = list(dict.fromkeys(name for table in sources for name in table.names))

    booklets = select_columns(layout.booklet, available)
    used = select_columns(columns, [*available, *(OWN_IDS if response else ())])
    if tabled := tabled_scales(layout, items, layout.item or "item"):
        expected = expected._replace(listed=tabled)
    if declared_credit and items and _has_credit_models(items, layout):
        partial_credit, expected = True, expected._replace(partial_credit=True)
    needs = Needs([*used, *booklets], response, groups, expected)
    roles = find_roles(source, layout, needs, key)
    for table in sources:
        table.check_used([*needs.columns, *roles.person_columns, *roles.item_columns])
        table.check_used([roles.item_column, roles.score_column])
    joined = {}
    if persons:
        joined["person"] = join(persons, roles.person_columns, roles.person.levels, "person")
    if items:
        joined["item"] = join(items, [roles.item_id], roles.item_names, "item")

    codes = GapCodes.declared(layout, available)
    credited = _credited(roles, key) if declared_credit else []
    ordered = partial_credit or bool(credited)
    scores = read_scores(roles, codes, layout, key, ordered, expected.ranges)
    ids = {*needs.grouping, *booklets, *roles.person_columns}  # school 9 is no gap
    tables = Tables(roles, joined, replace(codes, settled=codes.settled | ids))
    tables.read(needs.columns, {*labels, *booklets}, strict=True)
    named = {name: c for name, c in tables.covariates.items() if name in tables.columns["person"]}
    unasked = not_asked(named, roles, joined.get("person"), booklets)
    tables.read(available if every_column else (), (), strict=False)

    recorded, rows = recorded_cells(roles, scores, tables)
    scale, scale_doubt = _scales(roles, layout, items)
    recorded = replace(recorded, scale=scale, not_asked=unasked)
    gaps, layout = _gaps(recorded, roles, layout, booklets)
    inputs = tuple(table.path for table in (*sources, key_table) if table and table.path)
    return Loaded(
        roles=roles,
        layout=layout,
        gaps=gaps,
        rows=rows,
        booklets=booklets,
        covariates=tables.covariates,
        joined=joined,
        tables=tables,
        from_answers=scores.from_answers,
        inputs=inputs,
        notes=scores.notes,
        stray=scores.stray,
        keyed=frozenset(key),
        credited=credited,
        scale_doubt=scale_doubt,
    )


def _has_credit_models(item_table: Source, layout: Layout) -> bool:
    models = item_cells(item_table, layout.item or "item", "model").values()
    return any(model.lower() in PARTIAL_CREDIT for model in models)


def _credited(roles: Roles, key: Collection[str]) -> list[str]:
    """The items with partial credit by their labels. In a long file all have the same labels."""
    found = credited_by_labels(roles.source, roles.item_columns or [str(roles.score_column)])
    items = roles.item_names if found and not roles.wide else found
    return [name for name in items if name not in key]


def _scales(roles: Roles, layout: Layout, item_table: Source | None) -> tuple[Factor | None, str]:
    """The items' scales, or else why the item table's column gives none."""
    names = roles.source.names if roles.wide else roles.item_names
    scale_of = named_scales(layout, names) or tabled_scales(layout, item_table, roles.item_id)
    fault = scale_fault(scale_of, roles.item_names)
    if fault and layout.scales:
        raise InputError(fault)
    scale = None if fault else scale_factor(scale_of, roles.item_names)
    if scale and (void := [name for name in layout.scale_columns if name not in scale.levels]):
        raise InputError(f"None of the columns of the scale {some(void)} is among the items.")
    return scale, fault


def _gaps(data: Dataset, roles: Roles, layout: Layout, booklets: list[str]) -> tuple[Gaps, Layout]:
    """The gaps, and the layout with what the file's labels say of its empty cells."""
    whole = roles.wide or bool(roles.item_column and roles.person_columns)
    table = {"whole": whole, "repeated": roles.duplicates > 0}
    gaps = Gaps.find(data, booklets, layout.empty, **table)
    if layout.empty or not labels_mark_omissions(roles.source, roles.item_columns or [""]):
        return gaps, layout
    if not booklets and gaps.design_columns({}) is None:
        return gaps, layout
    layout = replace(layout, empty="not-administered")
    return Gaps.find(data, booklets, layout.empty, **table), layout


@dataclass(frozen=True, eq=False, kw_only=True)
class Loaded:
    """A user's data once read. `rows` gives the table's row for each of `gaps.recorded`.

    `inputs` are the files read, and `notes` go into `reading`. The `keyed` items were scored by a
    key, and the labels of the `credited` declare partial credit. If the item table's scales are of
    no use, `scale_doubt` is the error for a command that needs them. The rest is as in `Scores`.
    """

    roles: Roles
    layout: Layout
    gaps: Gaps
    rows: np.ndarray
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

    def of_items(self, heading: str) -> dict[str, str]:
        """By item, the filled cells of the item table's column, if there is one."""
        table = self.joined.get("item")
        return item_cells(table.source, self.roles.item_id, heading) if table else {}

    def person_covariates(self) -> Iterator[tuple[str, Covariate]]:
        """The person columns by which a test could be handed out, also those not read so far."""
        roles, tables = self.roles, self.tables
        skipped = {roles.person_id, roles.item_column, roles.score_column, *roles.item_columns}
        skipped |= never_groups(roles.source, roles.item_columns) - self.covariates.keys()
        for name in (name for name in tables.available if name not in skipped):
            if name in tables.covariates:
                if name in tables.columns["person"]:
                    yield name, tables.covariates[name]
                continue
            level, covariate = tables.covariate(name, label=False, strict=False)
            if level == "person":
                yield name, covariate

    def person_frame(self) -> pd.DataFrame:
        """A row for each person, with the file's own id and background columns."""
        roles = self.roles
        own = {*roles.person_columns, *roles.constant_within(roles.person.codes)}
        frame = roles.source.frame[[name for name in roles.source.names if name in own]]
        frame = frame.iloc[first_rows(roles.person.codes)].reset_index(drop=True)
        if not roles.person_columns:
            ids = pd.Series(roles.person.levels, name=roles.person_id)
            frame = pd.concat([ids, frame], axis=1)
        if table := self.joined.get("person"):
            more = table.source.frame[[name for name in table.names if name not in frame]]
            more = more.reset_index(drop=True).reindex(table.rows).reset_index(drop=True)
            frame = pd.concat([frame, more], axis=1)
        return frame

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
    def _groups(self) -> dict[str, np.ndarray]:
        """The columns that divide the persons into groups, with each person's group."""
        roles, person = self.roles, self.roles.person.codes
        skipped = {*never_groups(roles.source, roles.item_columns), *self.booklets}
        skipped.add(roles.person_id)
        names = [n for n in (*roles.person_columns, *roles.other_columns) if n not in skipped]
        # A column is taken for the persons' if it is the same in their first and last rows.
        ends = np.array([first_rows(person), len(person) - 1 - first_rows(person[::-1])])
        groups = {}
        for name in names:
            codes = group_codes(roles.source.column(name), ends)
            if codes is not None and np.array_equal(*codes):
                groups[name] = codes[0]
        if table := self.joined.get("person"):
            for name in table.names:
                if (codes := group_codes(table.source.column(name), table.rows)) is not None:
                    groups[name] = codes
        return groups

    def _design_question(self) -> str:
        found = self._design_columns
        where = f" by {' and '.join(found)}" if found else ""
        booklets = option("booklet", ",".join([*self.booklets, *(found or ["COLUMN"])]))
        fix = f"If an item that is empty throughout a group was not given to it, use {booklets}"
        groups = [self._groups[name] for name in found or ()]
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
            covariate_gaps={n: c.gap_counts() for n, c in self.covariates.items() if c.gaps.any()},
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
        doubtful = {name: c.doubt for name, c in self.covariates.items() if c.doubt}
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
