"""Fits a table to a printed page at 8 pt: the widths of its columns, and where it must be split.

All lengths are in points, for Computer Modern.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import groupby

from itemgaps.report.escaping import is_coded
from itemgaps.report.table import Cell, Label, Number, Symbol, Table
from itemgaps.report.text import fixed
from itemgaps.report.verdict import Badge

ARTICLE = 344.0
"""Just under the width of the text in LaTeX's default article."""

_PAPER = 400.0  # A browser's page is wider than this, and so are its letters.
_LEAST_GAP, _FAIR_GAP, _MOST_GAP = 2.6, 6.0, 10.0
_LONGEST_WORD, _ALL_WORDS, _LONGEST_UNWRAPPED = 80.0, 190.0, 110.0
_WIDTHS = {
    "il.,:;!'’‘[]|": 2.4,  # noqa: RUF001
    " fj": 2.9,
    "-()rstI": 3.4,
    "cez": 3.8,
    "0123456789agoy/*$“”–": 4.26,
    'bdhknpquvxSJ"\\{}_^~`?': 4.8,
    "wABCDEFGHKLNOPQRTUVXYZ&+=<>−±": 6.7,
    "m%#": 7.1,
}
_WIDTH_OF = {letter: width for letters, width in _WIDTHS.items() for letter in letters}
_WIDEST_LETTER, _CODE_OF_LETTER = 8.8, 48.0


def letter_width(letter: str) -> float:
    return _WIDTH_OF.get(letter) or (_CODE_OF_LETTER if is_coded(letter) else _WIDEST_LETTER)


def width_of(text: Label | Cell) -> float:
    if isinstance(text, Symbol):
        return 1 + width_of(text.letter) + max(width_of(text.sub), width_of(text.sup))
    return _width(text_of(text))


@lru_cache(maxsize=2**16)
def _width(text: str) -> float:
    return sum(map(letter_width, text))


def text_of(cell: Label | Cell) -> str:
    if isinstance(cell, Number):
        return fixed(cell.value, cell.digits)
    return cell.word if isinstance(cell, Badge) else str(cell or "")


def _longest_word(text: Label | Cell) -> float:
    words = [text] if isinstance(text, Symbol) else text_of(text).split()
    return max(map(width_of, words), default=0.0)


def lines_of(text: Label | Cell, width: float) -> int:
    """How many lines a text takes in a column."""
    if width_of(text) <= width:
        return 1
    lines, used, space = 1, 0.0, letter_width(" ")
    for word in map(width_of, text_of(text).split()):
        if used and used + word > width:
            lines, used = lines + 1, 0.0
        lines += max(math.ceil(word / width) - 1, 0)
        used += word % width + space
    return lines


class Column:
    """A column's `least` width, with its texts wrapped, and its `full` width.

    `words` is the width beyond which a word is broken. Errors stand `beside` their values, or else
    beneath; a dense table has none.
    """

    def __init__(self, table: Table, index: int, words: float, beside: bool) -> None:
        self.cells: list[Label | Cell] = [(*row.labels, *row.cells)[index] for row in table.rows]
        self.numbers = [cell for cell in self.cells if isinstance(cell, Number)]
        self.digits = max((number.digits for number in self.numbers), default=0)
        errors = (width_of(number.error) for number in self.numbers if not table.dense)
        self.error = max(errors, default=0.0)
        self.beside = beside and self.error > 0
        headings = _headings_over(table, index)
        self.least = max(min(_longest_word(text), words) / span for text, span in headings)
        if self.numbers:
            own = max(self._aligned_width(), *map(width_of, self.cells))
            self.least = max(self.least, own + 2 + self.error if beside else own, self.error)
            self.full = max(self.least, min(width_of(headings[-1][0]), _LONGEST_UNWRAPPED))
        else:
            longest = max(map(_longest_word, self.cells), default=0.0)
            self.least = max(self.least, min(longest, words), _WIDEST_LETTER)
            self.full = max(self.least, *map(width_of, [headings[-1][0], *self.cells]))

    def aligns(self, number: Number) -> bool:
        """Whether it is set by its decimal point. A count among decimals is centred."""
        plain = math.isfinite(number.value) and "e" not in text_of(number)
        return plain and (number.digits > 0 or self.digits == 0)

    @cached_property
    def form(self) -> tuple[bool, int]:
        """Whether there is a sign, and how many digits stand before the point."""
        texts = [text_of(number) for number in self.numbers if self.aligns(number)]
        whole = max((len(text.lstrip("−").partition(".")[0]) for text in texts), default=1)
        return any(text.startswith("−") for text in texts), whole

    def _aligned_width(self) -> float:
        signed, whole = self.form
        return width_of("−" * signed + "0" * (whole + self.digits) + "." * bool(self.digits))


def _headings_over(table: Table, index: int) -> list[tuple[Label, int]]:
    """From the top down, each with the number of columns that share it."""
    if index < len(table.stub):
        return [(table.stub[index], 1)]
    place = index - len(table.stub)
    headings = (heading for line in table.headings() for heading in line)
    return [(h.label, h.span) for h in headings if h.start <= place < h.start + h.span]


def _columns(table: Table, beside: bool) -> list[Column]:
    words = min(_LONGEST_WORD, _ALL_WORDS / (len(table.stub) + 1))
    return [Column(table, k, words, beside) for k in range(len(table.stub) + len(table.columns))]


def _total(widths: Sequence[float], gap: float) -> float:
    return sum(widths) + gap * len(widths)


def _fair(column: Column) -> float:
    """A width at which running text is still easy to read."""
    return column.least if column.numbers else max(column.least, min(column.full, _LONGEST_WORD))


def fitted(table: Table) -> tuple[list[Column], list[float], float]:
    """The columns of one of the `parts` of a table, their widths, and the gap between them."""
    columns = _columns(table, beside=True)
    if _total(list(map(_fair, columns)), _FAIR_GAP) > ARTICLE:
        columns = _columns(table, beside=False)
    widths = [column.least for column in columns]
    spare = max(ARTICLE - _total(widths, _FAIR_GAP), 0)
    by_need = sorted(range(len(columns)), key=lambda k: columns[k].full - columns[k].least)
    for numeric in (False, True):  # Texts are served before the headings of numbers.
        wanting = [k for k in by_need if bool(columns[k].numbers) == numeric]
        for served, k in enumerate(wanting):
            more = min(columns[k].full - widths[k], spare / (len(wanting) - served))
            widths[k], spare = widths[k] + more, spare - more
    return columns, widths, min((ARTICLE - sum(widths)) / len(widths), _MOST_GAP)


def parts(table: Table, room: float = ARTICLE, gap: float = _LEAST_GAP) -> Iterator[Table]:
    """The table, or runs of its columns. Those under one heading stay together if they can."""
    widths = [_fair(column) for column in _columns(table, beside=False)]
    stub, own, paths = widths[: len(table.stub)], widths[len(table.stub) :], table.paths()

    def fit(chosen: Sequence[int]) -> bool:
        return _total([*stub, *(own[k] for k in chosen)], gap) <= room

    run: list[int] = []
    for _, members in groupby(range(len(own)), lambda k: paths[k][0]):
        group = list(members)
        for unit in [group] if fit(group) else [[k] for k in group]:
            if run and not fit([*run, *unit]):
                yield _with_columns(table, run)
                run = []
            run += unit
    yield table if len(run) == len(own) else _with_columns(table, run)


def on_paper(table: Table) -> list[Table]:
    """The parts in which a browser prints a table. It would shrink the whole page to fit one."""
    return list(parts(table, _PAPER, _FAIR_GAP / 2))


def _with_columns(table: Table, chosen: Sequence[int]) -> Table:
    def copy(cell: Cell) -> Cell:
        return replace(cell, anchor="") if isinstance(cell, Number) else cell

    rows = [replace(row, cells=[copy(row.cells[k]) for k in chosen]) for row in table.rows]
    return replace(table, columns=[table.columns[k] for k in chosen], rows=rows)
