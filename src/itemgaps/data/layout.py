"""How a user's file is laid out: the options of every data command, declared once."""

# ruff: noqa: RUF009 (`declared` is `dataclasses.field`)

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from itemgaps.errors import InputError, unknown
from itemgaps.limits import MOST_SCALES, check_size
from itemgaps.options import Names, declared, entries
from itemgaps.wording import option

Codes = str | float | Sequence[str | float] | Mapping[str, Any] | None
"""Values. `COLUMN=VALUE`, or a mapping, says it of those columns alone."""

_CHOICES = {
    "empty": ("omitted", "not-administered"),
    "duplicates": ("keep", "first", "last"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class Layout:
    """What the user says of a file. What is left unsaid is inferred, and reported."""

    person: Names = declared(
        "COLUMNS", "The person id. Where ids restart in each school: school,student.", several=True
    )
    items: Names = declared(
        "COLUMNS", "Wide file: the item columns, such as Q1,Q2 or Q1:Q20 or 'M0*'.", several=True
    )
    scales: Mapping[str, Names] | Names = declared(
        "NAME=COLUMNS",
        "The items of one scale, such as math='M*'. Repeat it for each.",
        several=True,
        also="scale",
    )
    item: str | None = declared("COLUMN", "Long file: the item id.")
    score: str | None = declared("COLUMN", "Long file: the score or answer.")
    booklet: Names = declared(
        "COLUMNS",
        "The booklet, or booklet,country. An item that is empty throughout one was not given.",
        several=True,
    )
    omitted: Codes = declared(
        "CODES", "Codes for omitted in the items, such as 9, or ses=99 for a column.", several=True
    )
    not_reached: Codes = declared("CODES", "Codes for not reached.", several=True)
    not_administered: Codes = declared("CODES", "Codes for not administered.", several=True)
    empty: str | None = declared(
        "KIND", "What an empty cell or an absent pair is: omitted or not-administered."
    )
    trailing_not_reached: bool = declared(
        "", "Take the gaps after a person's last answer as not reached.", default=False
    )
    scores: Codes = declared(
        "VALUES", "The scores' values from lowest to highest (1,2), or VALUE=SCORE.", several=True
    )
    full_credit: bool = declared(
        "", "Count each item's highest score as right, and all others as wrong.", default=False
    )
    key: Any = declared("FILE", "Score raw answers by this table of item and correct answer.")
    duplicates: str | None = declared(
        "RULE", "Repeated person-item pairs: keep them all, or only the first or last."
    )
    person_table: Any = declared("FILE", "More columns for each person, matched by id.")
    item_table: Any = declared("FILE", "More columns for each item, matched by id.")
    leave_out: Names = declared(
        "COLUMNS", "Columns to keep out of the background that draws are made with.", several=True
    )
    use: Names = declared("COLUMNS", "Columns to put in it, whatever they look like.", several=True)
    sheet: str | None = declared("NAME", "The sheet of a workbook, or the table of an R file.")
    decimal: str | None = declared("MARK", "The decimal mark, where 1,234 could be read two ways.")
    encoding: str = declared("NAME", "The encoding of a text file.", default="utf-8")

    def __post_init__(self) -> None:
        if self.empty:
            object.__setattr__(self, "empty", self.empty.replace("_", "-").replace(" ", "-"))
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise unknown(f"value of {option(name)}", getattr(self, name), choices)
        if self.items is not None and self.item:
            raise InputError(
                f"Give either {option('items')} for a wide file or {option('item')} for a long one."
            )
        fix = "Merge some, or analyse them in turn."
        check_size(len(self.scale_columns), MOST_SCALES, "scales", fix)

    @property
    def scale_heading(self) -> str | None:
        """The item table's column of scales, if `scales` is just its name."""
        given = [] if isinstance(self.scales, Mapping) else entries(self.scales)
        return given[0] if len(given) == 1 and "=" not in given[0] else None

    @property
    def scale_columns(self) -> dict[str, list[str]]:
        """The names, patterns and ranges of each scale's items."""
        if isinstance(self.scales, Mapping):
            pairs = [(str(name), entries(own)) for name, own in self.scales.items()]
        else:
            given = [] if self.scale_heading else entries(self.scales)
            pairs = [(name, [own]) for name, _, own in (text.partition("=") for text in given)]
        scales: dict[str, list[str]] = {}
        for name, columns in pairs:
            if not (name.strip() and listed(columns)):
                raise InputError(f"Each of {option('scales')} needs both parts: NAME=COLUMNS.")
            scales.setdefault(name.strip(), []).extend(columns)
        return scales


def listed(value: Any) -> list[str]:
    """The parts of an option that is one value, comma-separated text, or a list of either."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{name}={part}" for name, parts in value.items() for part in listed(parts) or [""]]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [part for entry in value for part in listed(entry)]
    return [part.strip() for part in str(value).split(",") if part.strip()]


def mean_and_sd(value: Any) -> tuple[float, float] | None:
    """An option such as "500,100", or None unless it is a finite mean and a positive SD."""
    try:
        mean, sd = map(float, listed(value))
    except ValueError:
        return None
    return (mean, sd) if math.isfinite(mean) and 0 < sd < math.inf else None


def select_columns(patterns: Names, columns: Iterable[str]) -> list[str]:
    """The columns that the names, patterns and ranges stand for, in the order asked."""
    position = {name: k for k, name in enumerate(columns)}
    entries = [patterns] if isinstance(patterns, str) else [] if patterns is None else patterns
    parts = [part for e in entries for part in ([e] if e in position else listed(e))]
    return list(dict.fromkeys(name for part in parts for name in _matches(part, position)))


def _matches(pattern: str, position: dict[str, int]) -> list[str]:
    if pattern in position:
        return [pattern]
    first, colon, last = pattern.partition(":")
    if colon:
        for end in (first, last):
            if end not in position:
                raise unknown("column", end, position)
        start, stop = sorted((position[first], position[last]))
        return list(position)[start : stop + 1]
    found = [name for name in position if fnmatchcase(name, pattern)]
    if not found:
        raise unknown("column", pattern, position)
    return found
