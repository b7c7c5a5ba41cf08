"""Columns with titles, value labels and declared missing values, from any statistics package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from itemgaps.files.cells import canonical, text_of
from itemgaps.files.formats.source import Source, Span

_MISSING_NOTE = "User-missing codes are gaps: omitted, unless their labels name another kind."


@dataclass(frozen=True, eq=False)
class Variable:
    """A column with its description. `tags` are the tagged missing values in it, such as `.a`."""

    name: str
    cells: pd.Series
    title: str | None = None
    labels: Mapping[Any, str] = field(default_factory=dict)
    missing: Sequence[Span] = ()
    tags: Sequence[str] = ()

    def missing_values(self) -> frozenset[str]:
        """The values that are declared missing. Of a range, those that occur or have a label."""
        values = [*self.tags, *(low for low, high in self.missing if low == high)]
        for low, high in self.missing:
            if low != high:
                known = [*self.cells.dropna().unique().tolist(), *self.labels]
                comparable = [v for v in known if isinstance(v, str) == isinstance(low, str)]
                values += [value for value in comparable if low <= value <= high]
        return frozenset(filter(None, map(spelled, values)))


def spelled(value: Any) -> str:
    """The text under which a value's label is kept."""
    return canonical(text_of(value))


def labelled_table(variables: Sequence[Variable], path: Path, notes: Sequence[str] = ()) -> Source:
    frame = pd.DataFrame(dict(enumerate(variable.cells for variable in variables)))
    named = {variable.name.strip(): variable for variable in variables}
    if any(variable.missing or variable.tags for variable in variables):
        notes = [*notes, _MISSING_NOTE]
    return Source(
        frame.set_axis([variable.name for variable in variables], axis=1),
        path,
        tuple(notes),
        titles={name: v.title for name, v in named.items() if v.title},
        labels={
            name: {spelled(value): label for value, label in v.labels.items()}
            for name, v in named.items()
            if v.labels
        },
        user_missing={name: v.missing_values() for name, v in named.items() if v.missing or v.tags},
        missing_ranges={name: v.missing for name, v in named.items() if v.missing},
    )
