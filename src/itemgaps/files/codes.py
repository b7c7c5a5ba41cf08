"""The codes that stand for gaps: as the user declares them, and as a file's labels do."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from itemgaps.data.dataset import NOT_REACHED, OMITTED
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import InputError
from itemgaps.files.cells import EMPTY, NOT_ADMINISTERED, canonical
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.codes import is_code_anywhere
from itemgaps.files.guess.labels import gap_of_label, ratings_of_applying

KINDS = {"omitted": OMITTED, "not_reached": NOT_REACHED, "not_administered": NOT_ADMINISTERED}
OPTION_OF_KIND = {kind: name for name, kind in KINDS.items()}


@dataclass(frozen=True)
class GapCodes:
    """The kind of gap of each declared value: in `general`, and in single columns.

    The `settled` columns were declared to have no further codes, with `COLUMN=`.
    """

    general: Mapping[str, int]
    by_column: Mapping[str, Mapping[str, int]]
    settled: frozenset[str] = frozenset()

    @classmethod
    def declared(cls, layout: Layout, columns: Iterable[str]) -> GapCodes:
        general: dict[str, int] = {}
        by_column: dict[str, dict[str, int]] = {}
        settled: set[str] = set()
        for option, kind in KINDS.items():
            for entry in listed(getattr(layout, option)):
                pattern, scoped, value = entry.rpartition("=")
                names = select_columns(pattern, columns) if scoped else []
                settled.update(() if value else names)
                for codes in [by_column.setdefault(name, {}) for name in names] or [general]:
                    if value and codes.setdefault(canonical(value) or value.lower(), kind) != kind:
                        raise InputError(f"The code {value} is declared as two kinds of gap.")
        return cls(general, by_column, frozenset(settled))

    def is_settled(self, name: str) -> bool:
        return name in self.settled or self.by_column.get(name) == {}

    def of_item(self, source: Source, name: str) -> dict[str, int]:
        return {**self._in_file(source, name), **self.general, **self.by_column.get(name, {})}

    def of_covariate(self, source: Source, name: str) -> dict[str, int]:
        general = {} if self.is_settled(name) else self.general
        general = {code: kind for code, kind in general.items() if is_code_anywhere(code)}
        return {**general, **self._in_file(source, name), **self.by_column.get(name, {})}

    def _in_file(self, source: Source, name: str) -> dict[str, int]:
        """The values that the file declares missing, or whose labels name a kind of gap."""
        missing = source.user_missing.get(name, ())
        kinds = dict.fromkeys(missing, OMITTED)
        labels = source.labels.get(name, {})
        values = labels.keys() if self.is_settled(name) else ratings_of_applying(labels)
        for value, label in labels.items():
            if (value in missing or value not in values) and (kind := gap_of_label(label)):
                kinds[value] = kind
        return kinds


def kind_of(text: str, codes: Mapping[str, int]) -> int | None:
    """The kind of gap that a cell stands for, or None if it holds a value."""
    value = canonical(text)
    return codes.get(value) if value else codes.get(text.lower(), EMPTY)
