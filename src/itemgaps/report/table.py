"""The one table model. `page.py` sets it as HTML, `latex.py` as LaTeX, `files.py` as CSV."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from itemgaps.report.text import Link, fixed
from itemgaps.report.verdict import Badge

ERRORS_NOTE = "Monte Carlo errors are in parentheses."
OURS = "These are our numbers, not the published ones."
ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class Symbol:
    """A letter with a subscript and a superscript, as the heading of a column or a row."""

    letter: str
    sub: str = ""
    sup: str = ""

    def __str__(self) -> str:
        return self.letter + (self.sup and f"^{self.sup}") + (self.sub and f"_{self.sub}")


@dataclass(frozen=True)
class Printed:
    """What a paper printed in a cell. `target` differs from `value` where that is an erratum.

    A `misprint` is probably wrong too, but has no correction.
    """

    value: float
    digits: int
    target: float
    tolerance: float
    missed: bool
    misprint: bool = False

    @property
    def corrected(self) -> bool:
        return self.target != self.value

    @property
    def fine_digits(self) -> int:
        """Enough decimals to tell whether a difference is within the tolerance."""
        return self.digits + 1 if self.digits else 0


@dataclass(frozen=True)
class Number:
    """A numeric cell. NaN stands for a value that could not be computed.

    A link to `#anchor` leads to it.
    """

    value: float
    digits: int = 3
    mcse: float = math.nan
    printed: Printed | None = None
    anchor: str = ""

    @property
    def error(self) -> str:
        """The Monte Carlo error in parentheses, with up to two more decimals if it is small."""
        if not ROUNDING_ERROR < self.mcse < math.inf:
            return ""
        first_digit = math.ceil(-math.log10(self.mcse))
        return f"({fixed(self.mcse, min(max(self.digits, first_digit), self.digits + 2))})"


Label = str | Symbol | Link
Cell = Number | Badge | Link | str | None


@dataclass(frozen=True)
class Row:
    """Neighbouring rows with the same `group` stand under that heading."""

    labels: Sequence[Label]
    cells: Sequence[Cell]
    group: str = ""


@dataclass(frozen=True)
class Heading:
    """A heading over `span` columns, of which the first is `start` (from 0)."""

    label: Label
    start: int
    span: int


@dataclass(frozen=True)
class Table:
    """A captioned table, in which all text is plain text.

    `name` is its file name and anchor. `stub` heads the rows' labels. Each of `columns` is a
    heading, or several from the top down, of which neighbours share those that they have in common.
    A `dense` table has no room for Monte Carlo errors beside its values: a page shows them beneath,
    and LaTeX leaves them out. `whose` says whose numbers it holds, where that could be in doubt.
    """

    name: str
    caption: str
    stub: Sequence[str]
    columns: Sequence[str | tuple[Label, ...]]
    rows: Sequence[Row]
    note: str = ""
    dense: bool = False
    whose: str = ""

    @property
    def source(self) -> str:
        """What every form of the table says of whose numbers it holds."""
        return self.whose or (OURS if self.printed() else "")

    def paths(self) -> list[tuple[Label, ...]]:
        """Each column's headings from the top down."""
        return [(column,) if isinstance(column, str) else column for column in self.columns]

    def headings(self) -> list[list[Heading]]:
        """The rows of the table's head."""
        return [list(self._spans(depth)) for depth in range(len(self.paths()[0]))]

    def _spans(self, depth: int) -> Iterator[Heading]:
        start = 0
        for path, run in groupby(self.paths(), key=lambda column: column[: depth + 1]):
            span = len(list(run))
            yield Heading(path[-1], start, span)
            start += span

    def groups(self) -> list[tuple[str, list[Row]]]:
        """The rows under each heading."""
        return [(name, list(rows)) for name, rows in groupby(self.rows, key=lambda row: row.group)]

    def numbers(self, column: int) -> list[Number]:
        """The numeric cells of one column."""
        return [cell for row in self.rows if isinstance(cell := row.cells[column], Number)]

    def with_errors(self) -> list[bool]:
        """For each column, whether any of its numbers has a Monte Carlo error."""
        return [any(n.error for n in self.numbers(column)) for column in range(len(self.columns))]

    def printed(self) -> list[Printed]:
        """The published counterparts of all cells that have one."""
        cells = (cell for row in self.rows for cell in row.cells)
        return [cell.printed for cell in cells if isinstance(cell, Number) and cell.printed]
