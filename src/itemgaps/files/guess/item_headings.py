"""The columns of a table of item parameters, under the headings that people and programs print."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, compress, groupby

import numpy as np
import pandas as pd

from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, is_number, parse_numbers
from itemgaps.files.formats.columns import Columns
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.rows import summary_rows
from itemgaps.wording import some

_SYNONYMS = {
    "a": "slope discrimination dscrmn",
    "b": "location difficulty dffclt",
    "c": "g guess guessing gussng pseudoguessing asymptote",
    "u": "upper",
    "d": "intercept",
}
_LETTERS = {word: letter for letter, words in _SYNONYMS.items() for word in words.split()}
_FILLERS = re.compile(r"par(am(eter)?s?)?|est(imates?)?|value|irt|item|lower|pseudo|[ij]")
_STEPS = {"step", "steps", "threshold", "thresholds", "category"}
_STANDARD_ERROR = re.compile(r"\b(s ?e|sem|std ?err(or)?|standard error|error|sd)\b")
_ID = re.compile(r"(\w+ )?(item|items|question|id|name|label|variable)( ?(id|name|code|label))?")
_DESCRIPTIONS = re.compile(
    r"\b(n|p|p ?val(ue)?|prop(ortion)?|percent|pct|correct|rate|share|[a-z]*fit|mnsq|zstd|rmsd|md"
    r"|r?pb(is)?|r?bis|biserial|rit|rir|rest|corr(elation)?|chi ?(sq)?|x 2|ci|time|seconds|version"
    r"|info(rmation)?|note|mean|variance|block|position)\b"
)
_LIKE_A_PARAMETER = re.compile(
    r"\b([abcdu]|alpha|beta|delta|tau|xsi|disc\w*|diff|steps?|thresh\w*)\b"
)
_SUBSCRIPT_J = re.compile(r"\b[abcd] ?j\b")
_NOT_APPLICABLE = re.compile(r"[-–—†‡*]*")
_AFTER_THE_ESTIMATE = re.compile(r"(?<=\d)[\s*†]*([(\[].*[)\]])?[\s*†]*$")
_LARGEST_PARAMETER = 10
_MOST_HEADER_ROWS = 3


@dataclass(frozen=True, eq=False)
class ItemColumn:
    """A column's cells as text. One that is `continued` stands under its neighbour's heading."""

    heading: str
    cells: list[str]
    decimal: str | None = None
    continued: bool = False

    @cached_property
    def words(self) -> str:
        return heading_words(self.heading)

    @cached_property
    def symbol(self) -> str | None:
        return None if self.continued else _symbol(self.heading)

    def numbers(self) -> np.ndarray:
        """The estimates, without the standard errors in parentheses. NaN where there is none."""
        numbers = self._parsed
        for cell in np.array(self.cells)[np.isnan(numbers)].tolist():
            if canonical(cell) and not _NOT_APPLICABLE.fullmatch(cell):
                raise InputError(f"Column {self.heading!r} must hold numbers, but has {cell!r}.")
        return numbers

    @cached_property
    def _bare(self) -> list[str]:
        return [_AFTER_THE_ESTIMATE.sub("", cell).replace("–", "-") for cell in self.cells]

    @cached_property
    def _parsed(self) -> np.ndarray:
        return parse_numbers(self._bare, self.heading, self.decimal)

    def may_be_parameter(self) -> bool:
        """Whether a column that has no symbol could belong to the model all the same.

        Parameters are small and not whole. A heading such as `tau_1` counts even with whole ones.
        """
        if not self.continued and _STANDARD_ERROR.search(self.words):
            return False
        if _DESCRIPTIONS.search(self.words):
            return False
        if not any(is_number(canonical(cell)) for cell in self._bare):
            return False
        numbers = self._parsed
        numbers = numbers[np.isfinite(numbers)]
        if not numbers.size or np.median(np.abs(numbers)) > _LARGEST_PARAMETER:
            return False
        named = _LIKE_A_PARAMETER.search(self.words) or _LETTERS.keys() & self.words.split()
        return bool(named or (numbers % 1).any())

    def is_error_of(self, estimates: "ItemColumn") -> bool:
        """Whether this is the second column under a heading, as tables print standard errors."""
        errors = self._parsed
        given = ~np.isnan(errors)
        beside = ~np.isnan(estimates._parsed)
        plausible = (errors[given] >= 0).all() and np.median(errors[given]) < 0.5
        return self.continued and bool(plausible and beside[given].all())


def heading_words(heading: str) -> str:
    """A heading as lower-case words and numbers: `Step 1 (dj1)` is `step 1 dj 1`."""
    folded = unicodedata.normalize("NFKC", heading).casefold()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", folded))


def _symbol(heading: str) -> str | None:
    """The parameter that a heading names, if all its words agree: `Step 1 (dj1)` is `d1`."""
    words = [word for word in heading_words(heading).split() if not _FILLERS.fullmatch(word)]
    numbers = {str(int(word)) for word in words if word.isdecimal()}
    names = {word for word in words if not word.isdecimal()} - _STEPS
    if "upper" in names:
        names -= {"asymptote"}
    letters = {_LETTERS.get(name, re.sub(r"^([a-d])[ij]$", r"\1", name)) for name in names}
    if len(letters) != 1 or len(numbers) > 1:
        return None
    symbol = letters.pop() + "".join(numbers)
    return symbol if re.fullmatch(r"(a|ak|b|d)\d{0,2}|c|u", symbol) else None


@dataclass(frozen=True, eq=False)
class ItemTable:
    """The items' `names`, the `parameters` by their symbols, and the `others` by their headings.

    `left_out` has the labels of the rows of means or totals.
    """

    title: str
    names: np.ndarray
    parameters: dict[str, ItemColumn]
    others: dict[str, ItemColumn]
    left_out: list[str]

    def numbers(self, symbol: str, default: float = np.nan) -> np.ndarray:
        column = self.parameters.get(symbol) or self.others.get(symbol)
        numbers = column.numbers() if column else np.full(len(self.names), np.nan)
        return np.where(np.isnan(numbers), default, numbers)

    def texts(self, words: str) -> list[str]:
        """The cells of one of the other columns, which are empty if there is none."""
        return self.others[words].cells if words in self.others else [""] * len(self.names)

    def series(self, letter: str, start: int = 1) -> np.ndarray:
        """Items by steps: the columns such as b1, b2, ..., up to the last that there is."""
        found = (re.fullmatch(rf"{letter}(\d+)", symbol) for symbol in self.parameters)
        last = max((int(match[1]) for match in found if match), default=start)
        return np.column_stack([self.numbers(f"{letter}{k}") for k in range(start, last + 1)])

    @property
    def has_timss_headings(self) -> bool:
        """Whether the symbols have the subscript j of the technical reports of TIMSS and NAEP."""
        return any(_SUBSCRIPT_J.search(column.words) for column in self.parameters.values())


def item_table(source: Source) -> ItemTable:
    """Sort the columns. One that may be a parameter and is not understood stops the reading."""
    headings, rows = _header_and_body(source.rows())
    summaries = summary_rows(Columns.of(pd.DataFrame(rows)))
    rows = [row for k, row in enumerate(rows) if k not in summaries]
    columns = _columns(headings, rows, source.decimal)
    ids = _id_column(columns)
    if ids is None or not any(_is_difficulty(column.heading) for column in columns):
        raise InputError(
            "Item parameters need the columns item and b (or b1, b2, ...), and may have a and c. "
            f"{source.title} has {some([*dict.fromkeys(c.heading for c in columns)], 15)}."
        )
    columns = _item_rows(columns, ids, source.title)
    parameters = _parameters(columns, source.title)
    _check_understood([column for k, column in enumerate(columns) if k != ids], source.title)
    others = {column.words: column for column in reversed(columns) if not column.symbol}
    names = np.array(columns[ids].cells, dtype=str)
    return ItemTable(source.title, names, parameters, others, list(summaries.values()))


def _is_difficulty(heading: str) -> bool:
    return re.fullmatch(r"[bd]\d*", _symbol(heading) or "") is not None


def _header_and_body(rows: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """The header is the first row that names a difficulty, with the rows of words around it."""
    top = next((k for k, row in enumerate(rows) if any(map(_is_difficulty, row))), None)
    if top is None:
        top = next((k for k, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
        return [rows[top]], rows[top + 1 :]
    header, body = [rows[top]], rows[top + 1 :]
    while body and len(header) < _MOST_HEADER_ROWS and _is_subheader(body[0]):
        header.append(body.pop(0))
    if top and not header[0][0] and sum(map(bool, rows[top - 1])) > 1:
        above = rows[top - 1]  # such as "Item" and "Parameters" over a, b and c
        header[0] = [own or over for own, over in zip(header[0], above, strict=True)]
    return header, [row for row in body if row not in header]  # each printed page repeats it


def _is_subheader(row: list[str]) -> bool:
    """Whether a row has headings such as `Estimate` and `SE`, and no number."""
    named = sum(
        bool(_symbol(cell) or _STANDARD_ERROR.search(heading_words(cell))) for cell in row[1:]
    )
    return named > 0 and not any(map(is_number, row))


def _columns(
    header: list[list[str]], rows: list[list[str]], decimal: str | None
) -> list[ItemColumn]:
    """The filled columns. A merged heading reaches over the empty ones to its right."""
    top, *lower = header
    spans = list(accumulate(map(bool, top)))
    columns = []
    for _, group in groupby(range(len(top)), key=spans.__getitem__):
        places = list(group)
        seen: set[str] = set()
        for k in places:
            cells = [row[k] for row in rows]
            own = " ".join(row[k] for row in lower).strip()
            heading = f"{top[places[0]]} {own}".strip()
            if any(cells) or (len(places) == 1 and heading):
                columns.append(ItemColumn(heading, cells, decimal, continued=heading in seen))
                seen.add(heading)
    return columns


def _id_column(columns: list[ItemColumn]) -> int | None:
    """The place of the items' names: under `item`, a heading like it, or R's empty one.

    Of two such columns the one without repeats wins, since the other counts within a block. Under
    one merged heading the last wins, since TIMSS prints the position before the name.
    """

    def merit(k: int) -> tuple[bool, bool, bool, bool, int]:
        column = columns[k]
        filled = [cell for cell in column.cells if cell]
        distinct = len(set(filled)) == len(filled)
        return distinct, column.words == "item", bool(column.words), column.continued, -k

    candidates = [
        k
        for k, column in enumerate(columns)
        if _ID.fullmatch(column.words) or (k == 0 and not column.words)
    ]
    return max(candidates, key=merit, default=None)


def _item_rows(columns: list[ItemColumn], ids: int, title: str) -> list[ItemColumn]:
    """The columns without the rows that name no item: subtitles, notes and standard errors."""
    named = np.array(columns[ids].cells) != ""
    for column in columns:
        unnamed = compress(column.cells, ~named) if column.symbol else ()
        if stray := [cell for cell in unnamed if is_number(canonical(cell))]:
            raise InputError(
                f"The row of {title} with {column.heading} = {stray[0]} names no item."
            )
    return [replace(column, cells=list(compress(column.cells, named))) for column in columns]


def _parameters(columns: list[ItemColumn], title: str) -> dict[str, ItemColumn]:
    parameters: dict[str, ItemColumn] = {}
    for column in columns:
        symbol = "a" if column.symbol == "a1" else column.symbol
        if symbol and parameters.setdefault(symbol, column).cells != column.cells:
            raise InputError(
                f"The columns {parameters[symbol].heading!r} and {column.heading!r} of {title} "
                f"could both be {symbol}. Remove the one that is not."
            )
    return parameters


def _check_understood(columns: list[ItemColumn], title: str) -> None:
    for before, column in zip([None, *columns], columns, strict=False):
        if column.symbol or not column.may_be_parameter():
            continue
        if before and before.symbol and column.is_error_of(before):
            continue
        where = "a second column under" if column.continued else "the column"
        raise InputError(
            f"{title} has {where} {column.heading!r}, which may be a parameter and is not "
            "understood. The logit is a (theta - b), with the thresholds b1, b2, ... and the lower "
            "asymptote c. Convert it to those if it belongs to the model, and else remove it."
        )
