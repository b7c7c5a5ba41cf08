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
from itemgaps.files.cells import level_counts, narrowed, small_integers, text_of
from itemgaps.files.formats.columns import Columns
from itemgaps.wording import some

Span: TypeAlias = tuple[Any, Any]
"""The lowest and the highest of a range of values."""

_MOST_BYTES_KEPT = 150_000_000  # of the codes that may be asked for again


@dataclass(frozen=True, eq=False)
class Source:
    """A table as it was given, with what its file says about the columns.

    `titles` has each column's variable label, `labels` the label of each of its values, and
    `user_missing` the values that are declared to be missing. Values are spelled as by
    `cells.canonical`, and a tagged missing value of Stata or SAS is the text `.a`. `missing_ranges`
    keeps SPSS's form of the declaration, for writing. `above` has the rows over the header, and
    `repeated` the heading of each column that shares it with another.
    """

    columns: Columns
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
    _cells: dict[str, Factor] = field(default_factory=dict, init=False)
    _quick: dict[str, Factor] = field(default_factory=dict, init=False)
    _counts: dict[str, dict[str, int]] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        return self.columns.names

    @property
    def n_rows(self) -> int:
        return len(self.columns)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """All the cells at once, for a table that is known to be small."""
        return self.columns.frame()

    @property
    def title(self) -> str:
        return str(self.path or "the frame")

    def with_columns(self, columns: Columns | pd.DataFrame) -> Source:
        """Other cells, with what the file says about them."""
        own = columns if isinstance(columns, Columns) else Columns.of(columns)
        return replace(self, columns=own)

    def _place(self, name: str) -> int:
        if name not in self.columns.place:
            raise unknown(f"column of {self.title}:", name, self.names)
        return self.columns.place[name]

    def column(self, name: str) -> pd.Series:
        return self.columns.series(self._place(name))

    def dtype(self, name: str) -> Any:
        return self.columns.dtype(self._place(name))

    def first(self, name: str) -> Any:
        return self.columns.first(self._place(name))

    def head(self, name: str, count: int) -> pd.Series:
        """A column's first cells."""
        return self.columns.series(self._place(name), slice(count))

    def spaced(self, name: str, count: int) -> pd.Series:
        """Up to `count` cells from all over a column."""
        return self.columns.series(self._place(name), slice(0, None, -(-self.n_rows // count)))

    def numbers(self, name: str) -> np.ndarray | None:
        """A column as floats, if every cell is empty or a plain number."""
        return self.columns.numbers(self._place(name), self.decimal)

    def cells(self, name: str) -> Factor:
        """A column's distinct texts."""
        if name in self._cells:
            return self._cells[name]
        return self._kept(self._cells, name, self.columns.distinct(self._place(name)))

    def quick_cells(self, name: str) -> Factor:
        """`cells` for a column that may be an item, in bytes. Some of its levels may not occur."""
        if name in self._quick:
            return self._quick[name]
        place = self._place(name)
        known = self._cells.get(name)
        if known is None and not self.columns.is_coded(place):
            known = small_integers(self.column(name))
        return self._kept(self._quick, name, narrowed(known or self.columns.distinct(place)))

    def _kept(self, cache: dict[str, Factor], name: str, cells: Factor) -> Factor:
        if (len(cache) + 1) * cells.codes.nbytes <= _MOST_BYTES_KEPT:
            cache[name] = cells
        return cells

    def counts(self, name: str) -> dict[str, int]:
        """How often each text occurs in a column that may be an item."""
        if name not in self._counts:
            self._counts[name] = level_counts(self.quick_cells(name))
        return self._counts[name]

    def forget_items(self) -> None:
        """Free the codes of the items, once their scores are known."""
        self._quick.clear()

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
        return replace(self, columns=self.columns.take(np.flatnonzero(~rows)), left_out=left_out)


def text_rows(frame: pd.DataFrame) -> list[list[str]]:
    """The cells as they would be typed."""
    cells = frame.to_numpy(dtype=object)
    return [list(map(text_of, row)) for row in np.where(pd.isna(cells), "", cells).tolist()]
