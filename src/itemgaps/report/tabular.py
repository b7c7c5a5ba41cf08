"""A table as LaTeX's tabulars, each of which fits a page of the default article."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

from itemgaps.report.escaping import escape
from itemgaps.report.fitting import ARTICLE, fitted, lines_of, parts, text_of, width_of
from itemgaps.report.table import Cell, Heading, Label, Number, Row, Symbol, Table

_LINES_ON_A_PAGE = 52  # of 9.5 pt, with room left for the rules
_CAPTION_SCALE = 1.3
_MISSED = "* Outside the tolerance of the published value."


def floats(table: Table) -> Iterator["Tabular"]:
    """One for most tables. A wider or longer one is continued in others."""
    for part in parts(table):
        yield from Tabular(part).pages()


def _breakable(text: Label | Cell, width: float) -> str:
    """Escaped text in which a word may break anywhere if it is wider than its column."""
    if isinstance(text, Symbol):
        return escape(text)
    words = unicodedata.normalize("NFC", text_of(text)).split(" ")
    return " ".join(
        r"\allowbreak{}".join(map(escape, word)) if width_of(word) > width else escape(word)
        for word in words
    )


def _paragraph(kind: str, width: float, alignment: str = "raggedright") -> str:
    return rf">{{\{alignment}\arraybackslash}}{kind}{{{width:.1f}pt}}"


class Tabular:
    """Monte Carlo errors stand in a column of their own or, for want of room, in a line."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.columns, self.widths, self.gap = fitted(table)
        self.counts = [1 + column.beside for column in self.columns]
        self.room = ARTICLE - self.gap

    @property
    def note(self) -> str:
        missed = any(printed.missed for printed in self.table.printed())
        return " ".join(filter(None, [self.table.source, self.table.note, _MISSED * missed]))

    def running(self, text: str) -> str:
        """A caption or a note."""
        return _breakable(text, ARTICLE / _CAPTION_SCALE)

    def pages(self) -> Iterator["Tabular"]:
        """The table in runs of rows. A group that fits on a page is not split."""
        room, used = self._lines_for_rows(), 0.0
        rows: list[Row] = []
        for group, members in self.table.groups():
            heading = 0.5 + lines_of(group, self.room) * bool(group)
            sizes = [self._lines(row) for row in members]
            whole = heading + sum(sizes)
            for k, (row, size) in enumerate(zip(members, sizes, strict=True)):
                needed = size if k else whole if whole <= room else heading + size
                if rows and used + needed > room:
                    yield self._with_rows(rows)
                    rows, used = [], 0.0
                used += size + heading * (not k or not rows)
                rows.append(row)
        yield self._with_rows(rows)

    def _with_rows(self, rows: Sequence[Row]) -> "Tabular":
        page = copy(self)
        page.table = replace(self.table, rows=rows)
        return page

    def _lines_for_rows(self) -> float:
        caption = f"Table 00: {self.table.caption} (continued)"
        around = _CAPTION_SCALE * lines_of(caption, ARTICLE / _CAPTION_SCALE)
        around += lines_of(self.note, ARTICLE)
        for line in self._headings():
            around += 0.5 + max(lines_of(heading.label, self._span(heading)) for heading in line)
        return _LINES_ON_A_PAGE - around

    def _lines(self, row: Row) -> float:
        texts = zip((*row.labels, *row.cells), self.widths, strict=True)
        return max(lines_of(text, width) for text, width in texts) + 1.25 * any(self._beneath(row))

    def specification(self) -> str:
        return " ".join(map(self._specification, range(len(self.columns))))

    def _specification(self, index: int) -> str:
        column, width = self.columns[index], self.widths[index]
        if not column.numbers:
            return "l" if column.full <= width else _paragraph("p", width)
        signed, whole = column.form
        return f"S[table-format={'-' * signed}{whole}.{column.digits}]" + r"@{\,}l" * column.beside

    def _headings(self) -> list[list[Heading]]:
        """The table's head, with the stub's columns counted in."""
        stub, lines = self.table.stub, self.table.headings()
        return [
            [Heading(text if line is lines[-1] else "", k, 1) for k, text in enumerate(stub)]
            + [replace(heading, start=heading.start + len(stub)) for heading in line]
            for line in lines
        ]

    def _span(self, heading: Heading) -> float:
        widths = self.widths[heading.start : heading.start + heading.span]
        return sum(widths) + self.gap * (heading.span - 1)

    def _ends(self, heading: Heading) -> tuple[int, int]:
        return sum(self.counts[: heading.start]) + 1, sum(
            self.counts[: heading.start + heading.span]
        )

    def head(self) -> Iterator[str]:
        *spanners, last = self._headings()
        for line in spanners:
            yield " & ".join(self._heading(heading, centred=True) for heading in line) + r" \\"
            ends = [self._ends(heading) for heading in line if heading.label]
            yield " ".join(rf"\cmidrule(lr){{{first}-{end}}}" for first, end in ends)
        yield (
            " & ".join(self._heading(h, bool(self.columns[h.start].numbers)) for h in last) + r" \\"
        )

    def _heading(self, heading: Heading, centred: bool) -> str:
        (first, end), width = self._ends(heading), self._span(heading)
        form = "c" if centred else "l"
        if width_of(heading.label) > width:
            form = _paragraph("b", width, "centering" if centred else "raggedright")
        return rf"\multicolumn{{{end - first + 1}}}{{{form}}}{{{_breakable(heading.label, width)}}}"

    def group(self, name: str) -> str:
        form = "l" if width_of(name) * 1.1 < self.room else _paragraph("p", self.room)
        text = _breakable(name, self.room / 1.1)
        return rf"\multicolumn{{{sum(self.counts)}}}{{{form}}}{{\textit{{{text}}}}} \\"

    def lines(self, row: Row) -> Iterator[str]:
        cells = enumerate((*row.labels, *row.cells))
        yield " & ".join(self._cell(cell, index) for index, cell in cells) + r" \\"
        if any(errors := self._beneath(row)):
            yield " & ".join(error and f"{{{error}}}" for error in errors) + r" \\[2pt]"

    def _beneath(self, row: Row) -> list[str]:
        cells = zip((*row.labels, *row.cells), self.columns, strict=True)
        return [
            cell.error if isinstance(cell, Number) and column.error and not column.beside else ""
            for cell, column in cells
        ]

    def _cell(self, cell: Label | Cell, index: int) -> str:
        column = self.columns[index]
        if isinstance(cell, Number):
            text, error = _digits(cell), cell.error
        else:
            text, error = _breakable(cell, self.widths[index]), ""
        if column.numbers and not (isinstance(cell, Number) and column.aligns(cell)):
            text = f"{{{text}}}"
        return f"{text} & {error}" if column.beside else text


def _digits(number: Number) -> str:
    if not math.isfinite(number.value):
        return "--"
    mark = r"{\rlap{$^{*}$}}" if number.printed and number.printed.missed else ""
    return text_of(number).replace("−", "-") + mark
