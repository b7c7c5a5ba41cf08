"""The record of how a file was read, which every output starts with."""

import textwrap
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from itemgaps.wording import counted, some

_WIDTH = 100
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
