"""A table of cells, whatever it was read from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError, unknown
from itemgaps.files.cells import distinct, small_integers, text_of
from itemgaps.wording import some

Span: TypeAlias = tuple[Any, Any]
"""The lowest and the highest of a range of values."""


@dataclass(frozen=True, eq=False)
class Source:
    """A table as it was given, with what its file says about the columns.

    `titles` has each column's variable label, `labels` the label of each of its values, and
    `user_missing` the values that are declared to be missing. Values are spelled as by
    `cells.canonical`, and a tagged missing value of Stata or SAS is the text `.a`. `missing_ranges`
    keeps SPSS's form of the declaration, for writing. `above` has the rows over the header, and
    `repeated` the heading of each column that shares it with another.
    """

    frame: pd.DataFrame
    path: Path | None = None
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    decimal: str | None = None
    delimiter: str | None = None
    above: Sequence[Sequence[str]] = ()
    repeated: Mapping[str, str] = field(default_factory=dict)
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

    def quick_cells(self, name: str) -> Factor:
        """`cells` for a column that may be an item. Some of its levels may not occur."""
        return self.small.get(name) or self.cells(name)

    @cached_property
    def small(self) -> dict[str, Factor]:
        """The numeric columns that hold only small whole numbers, as items do."""
        self._columns.update(self.frame.items())
        found = {name: small_integers(column) for name, column in self._columns.items()}
        return {name: cells for name, cells in found.items() if cells is not None}

    def rows(self) -> list[list[str]]:
        """All rows of a small table as text, with the header and what stands above it."""
        width = len(self.names)
        top = [[*map(text_of, row), *[""] * width][:width] for row in (*self.above, self.names)]
        return [*top, *text_rows(self.frame)]

    def check_used(self, names: Iterable[str | None]) -> None:
        """Refuse to use a column whose heading another has too."""
        if twice := [self.repeated[name] for name in filter(None, names) if name in self.repeated]:
            raise InputError(
                f"The header of {self.title} has {some([*dict.fromkeys(twice)])} more than once. "
                "Give each column that is used a name of its own."
            )

    def without(self, rows: np.ndarray, reason: str) -> Source:
        """The table less some rows, which are counted under `reason`."""
        if rows.all():
            raise InputError(f"No row of {self.title} is left: every one is {reason}.")
        left_out = {**self.left_out, reason: int(rows.sum())}
        return replace(self, frame=self.frame[~rows], left_out=left_out)


def text_rows(frame: pd.DataFrame) -> list[list[str]]:
    """The cells as they would be typed."""
    cells = frame.to_numpy(dtype=object)
    return [list(map(text_of, row)) for row in np.where(pd.isna(cells), "", cells).tolist()]
