"""The kinds of gap, and the codes that stand for them in a file."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from itemgaps.data.dataset import NOT_REACHED, OMITTED
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical
from itemgaps.files.formats.source import Source

NOT_ADMINISTERED = -3
EMPTY = -4
"""An empty cell or absent pair, before it is known which kind of gap it is."""

KINDS = {"omitted": OMITTED, "not_reached": NOT_REACHED, "not_administered": NOT_ADMINISTERED}

_LABELS = {
    NOT_REACHED: re.compile(r"not.?reached", re.IGNORECASE),
    NOT_ADMINISTERED: re.compile(r"not.?(admin|appl|present)|n/a|by design|valid skip", re.I),
}


def kind_of_label(label: str) -> int:
    """The kind of gap that an SPSS value label names."""
    return next((kind for kind, words in _LABELS.items() if words.search(label)), OMITTED)


def declared_gaps(source: Source, name: str) -> dict[str, int]:
    """The kind of gap of each value that the file declares missing in a column."""
    labels = source.labels.get(name, {})
    return {code: kind_of_label(labels.get(code, "")) for code in source.user_missing.get(name, ())}


@dataclass(frozen=True)
class GapCodes:
    """The kind of gap of each declared value: in `general`, and in single columns."""

    general: Mapping[str, int]
    by_column: Mapping[str, Mapping[str, int]]

    @classmethod
    def declared(cls, layout: Layout, columns: Iterable[str]) -> "GapCodes":
        general: dict[str, int] = {}
        by_column: dict[str, dict[str, int]] = {}
        for option, kind in KINDS.items():
            for entry in listed(getattr(layout, option)):
                pattern, scoped, value = entry.rpartition("=")
                names = select_columns(pattern, columns) if scoped else []
                for codes in [by_column.setdefault(name, {}) for name in names] or [general]:
                    if value and codes.setdefault(canonical(value) or value.lower(), kind) != kind:
                        raise InputError(f"The code {value} is declared as two kinds of gap.")
        return cls(general, by_column)


def kind_of(text: str, codes: Mapping[str, int]) -> int | None:
    """The kind of gap that a cell stands for, or None if it holds a value."""
    value = canonical(text)
    return codes.get(value) if value else codes.get(text.lower(), EMPTY)
