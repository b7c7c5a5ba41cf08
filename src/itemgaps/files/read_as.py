"""The record of how a file was read, which every output starts with."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from itemgaps.files.zeros import zeros_note
from itemgaps.wording import counted, option, some

if TYPE_CHECKING:
    from itemgaps.files.loaded import Loaded

_WIDTH = 100
_MOST_DOUBTS_SHOWN = 3
_MOST_COLUMNS = 8  # whose gaps get a line each


def _spelled(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {kind.replace('_', ' ')}" for kind, n in counts.items() if n)


@dataclass(frozen=True)
class Reading:
    """Which columns were taken as what, what the gaps were taken for, and what was left out."""

    shape: str
    n_persons: int
    n_items: int
    person: list[str]
    item: str | None
    score: str | None
    items: list[str]
    other_columns: list[str]
    responses: Mapping[str, int]
    empty_cells: str
    undeclared_design: bool
    covariate_gaps: Mapping[str, Mapping[str, int]]
    rows_left_out: Mapping[str, int]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _gap_lines(self) -> list[str]:
        names = list(self.covariate_gaps)
        if len(names) > _MOST_COLUMNS:
            return [f"Gaps in {len(names):,} other columns: {some(names)}."]
        return [f"Gaps in {name}: {_spelled(self.covariate_gaps[name])}." for name in names]

    def __str__(self) -> str:
        person = f"person {'/'.join(self.person) or 'by row'}"
        if self.shape == "wide":
            roles = f"{person}; items {some(self.items)}"
            roles += f"; not items: {some(self.other_columns, 14)}" if self.other_columns else ""
        else:
            roles = f"{person}; item {self.item or 'by row'}; score {self.score}"
        size = f"{counted(self.n_persons, 'person')}, {counted(self.n_items, 'item')}"
        lines = [
            f"Read as {self.shape}: {size} ({roles}).",
            f"Responses: {_spelled(self.responses)}. {self.empty_cells}",
            *self._gap_lines(),
            *(f"Left out {counted(n, 'row')}: {why}." for why, n in self.rows_left_out.items()),
            *self.notes,
        ]
        options: dict[str, Any] = {"subsequent_indent": "  ", "break_on_hyphens": False}
        return "\n".join(textwrap.fill(line, _WIDTH, **options) for line in lines)


def reading_of(loaded: Loaded) -> Reading:
    roles = loaded.roles
    return Reading(
        shape="wide" if roles.wide else "long",
        n_persons=len(roles.person.levels),
        n_items=len(roles.item_names),
        person=roles.person_columns,
        item=roles.item_column,
        score=roles.score_column,
        items=list(roles.item_names),
        other_columns=roles.other_columns,
        responses={kind: int(n.sum()) for kind, n in loaded.counts("item").items()},
        empty_cells=_empty_cells(loaded),
        undeclared_design=loaded.undeclared_design,
        covariate_gaps={n: t.gaps for n, t in loaded.tallies.items() if any(t.gaps.values())},
        rows_left_out=roles.source.left_out,
        notes=list(_notes(loaded)),
    )


def _empty_cells(loaded: Loaded) -> str:
    cells = "Empty cells" if loaded.roles.wide else "Empty scores and absent pairs"
    if loaded.undeclared_design:
        return loaded.design_question
    if loaded.layout.empty == "not-administered":
        return f"{cells} were taken as not administered."
    if loaded.roles.item_column and loaded.roles.person_columns and not loaded.gaps.absent_omitted:
        instead = option("empty", "omitted")
        return f"Absent pairs were not taken as omitted; if they were, say {instead}."
    if loaded.booklets:
        return f"{cells} were taken as omitted if the person's booklet has the item."
    if loaded.has_empty_gaps:
        instead = option("empty", "not-administered")
        return f"{cells} were taken as omitted; if not, say {instead}."
    return ""


def _notes(loaded: Loaded) -> Iterator[str]:
    roles, data = loaded.roles, loaded.gaps.recorded
    yield from (*roles.source.notes, *loaded.notes)
    for reason, names in roles.set_aside.items():
        yield f"Not items, as {reason}: {counted(len(names), 'column')} ({some(names, 4)})."
    if data.scale:
        sizes = [counted(n, "item") for n in np.bincount(data.scale.codes)]
        yield f"Scales: {', '.join(map('{} ({})'.format, data.scale.levels, sizes))}."
    if loaded.scale_doubt:
        yield f"The item table's scales were not used. {loaded.scale_doubt}"
    yield from (note for table in loaded.joined.values() for note in table.notes)
    doubtful = {name: c.doubt for name, c in loaded.tallies.items() if c.doubt}
    yield from list(doubtful.values())[:_MOST_DOUBTS_SHOWN]
    if more := list(doubtful)[_MOST_DOUBTS_SHOWN:]:
        yield f"Codes may also be in {some(more)}."
    if loaded.layout.trailing_not_reached:
        yield "Gaps after a person's last answer, in the file's order, are not reached."
    if roles.duplicates:
        yield f"Kept {counted(roles.duplicates, 'duplicate row')}."
    for noun, ids, counts in (
        ("person", roles.person.levels, data.count_scores()),
        ("item", roles.item_names, loaded.counts("item")["observed"]),
    ):
        if silent := [ids[k] for k in np.flatnonzero(counts == 0).tolist()]:
            yield f"No answers: {counted(len(silent), noun)} ({some(silent, 5)})."
    if zeros := loaded.all_zero:
        yield zeros_note(len(zeros), zeros)
