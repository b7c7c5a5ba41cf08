"""A table of cells, whatever it was read from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError, unknown
from itemgaps.files.cells import distinct, small_integers
from itemgaps.wording import counted

Span: TypeAlias = tuple[Any, Any]
"""The lowest and the highest of a range of values."""


@dataclass(frozen=True, eq=False)
class Source:
    """A table as it was given, with what its file says about the columns.

    `titles` has each column's variable label, `labels` the label of each of its values, and
    `user_missing` the values that are declared to be missing. Values are spelled as by
    `cells.canonical`, and a tagged missing value of Stata or SAS is the text `.a`. `missing_ranges`
    keeps SPSS's form of the declaration, for writing.
    """

    frame: pd.DataFrame
    path: Path | None = None
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    decimal: str | None = None
    delimiter: str | None = None
    titles: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    user_missing: Mapping[str, frozenset[str]] = field(default_factory=dict)
    missing_ranges: Mapping[str, Sequence[Span]] = field(default_factory=dict)
    _columns: dict[str, pd.Series] = field(default_factory=dict, init=False)
    _cells: dict[str, Factor] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()

    @property
    def title(self) -> str:
        return str(self.path or "the frame")

    def column(self, name: str) -> pd.Series:
        if name not in self._columns:
            if name not in self.frame.columns:
                raise unknown(f"column of {self.title}:", name, self.names)
            self._columns[name] = self.frame[name]
        return self._columns[name]

    def cells(self, name: str) -> Factor:
        """A column's distinct texts."""
        if name not in self._cells:
            self._cells[name] = distinct(self.column(name))
        return self._cells[name]

    @cached_property
    def small(self) -> dict[str, Factor]:
        """The numeric columns that hold only small whole numbers, as items do."""
        self._columns.update(self.frame.items())
        found = {name: small_integers(column) for name, column in self._columns.items()}
        return {name: cells for name, cells in found.items() if cells is not None}

    def without(self, rows: np.ndarray, reason: str) -> Source:
        """The table less some rows, which are counted under `reason`."""
        if rows.all():
            raise InputError(f"No row of {self.title} is left: every one is {reason}.")
        left_out = {**self.left_out, reason: int(rows.sum())}
        return replace(self, frame=self.frame[~rows], left_out=left_out)


def title_note(rows: int) -> tuple[str, ...]:
    return (f"Skipped {counted(rows, 'row')} above the header.",) if rows else ()
