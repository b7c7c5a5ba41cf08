"""Columns with titles, value labels and declared missing values, from any statistics package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.files.cells import canonical, text_of
from itemgaps.files.formats.columns import Columns, Stored
from itemgaps.files.formats.packed import PackedColumn
from itemgaps.files.formats.source import Source, Span

_MISSING_NOTE = "User-missing codes are gaps: omitted, unless their labels name another kind."
_TAG_SHIFT = 32  # haven keeps the letter of a tagged NA in the fifth byte of the double


@dataclass(frozen=True, eq=False)
class Variable:
    """A column with its description. `tags` are the tagged missing values in it, such as `.a`."""

    name: str
    cells: Stored
    title: str | None = None
    labels: Mapping[Any, str] = field(default_factory=dict)
    missing: Sequence[Span] = ()
    tags: Sequence[str] = ()

    def missing_values(self) -> frozenset[str]:
        """The values that are declared missing. Of a range, those that occur or have a label."""
        values = [*self.tags, *(low for low, high in self.missing if low == high)]
        for low, high in self.missing:
            if low != high:
                cells = self.cells.series() if isinstance(self.cells, PackedColumn) else self.cells
                known = [*cells.dropna().unique().tolist(), *self.labels]
                comparable = [v for v in known if isinstance(v, str) == isinstance(low, str)]
                values += [value for value in comparable if low <= value <= high]
        return frozenset(filter(None, map(spelled, values)))


def spelled(value: Any) -> str:
    """The text under which a value's label is kept."""
    return canonical(text_of(value))


def tagged(letter: str) -> float:
    """A tagged missing value as a number: a NaN that holds its letter."""
    return (np.float64(np.nan).view(np.uint64) | np.uint64(ord(letter) << _TAG_SHIFT)).view(float)


def with_tags(numbers: np.ndarray) -> pd.Series:
    """Numbers among which the `tagged` are texts such as `.a`."""
    absent = np.isnan(numbers)
    letters = (numbers.view(np.uint64) >> _TAG_SHIFT).astype(np.uint8)
    cells = pd.Series(np.where(absent, np.nan, numbers), copy=False)
    if (has_tag := absent & (letters > 0)).any():
        cells = cells.astype(object)
        cells[has_tag] = [f".{chr(letter)}" for letter in letters[has_tag]]
    return cells


def labelled_table(variables: Sequence[Variable], path: Path, notes: Sequence[str] = ()) -> Source:
    stored = [variable.cells for variable in variables]
    index = pd.RangeIndex(max(map(len, stored), default=0))
    stored = [own if isinstance(own, PackedColumn) else own.reindex(index) for own in stored]
    named = {variable.name.strip(): variable for variable in variables}
    if any(variable.missing or variable.tags for variable in variables):
        notes = [*notes, _MISSING_NOTE]
    return Source(
        Columns([variable.name for variable in variables], stored, index),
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
