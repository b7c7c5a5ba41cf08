"""Background variables with their gaps drawn."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from itemgaps.data.dataset import Column, Table, filled, is_missing, plain


class Completed(Mapping[str, Column]):
    """Some of the `given` variables, of which only what is `drawn` for the gaps is held.

    A column is made when it is asked for, so five draws of a questionnaire take little room.
    """

    def __init__(self, given: Table, drawn: Mapping[str, np.ndarray]) -> None:
        self.given, self.drawn = given, drawn

    @classmethod
    def of(cls, given: Table, columns: Table) -> Completed:
        """From the whole `columns`."""
        return cls(given, {n: plain(own)[is_missing(given[n])] for n, own in columns.items()})

    @classmethod
    def joined(
        cls, given: Table, parts: Sequence[Mapping[str, np.ndarray]], rows: Sequence[np.ndarray]
    ) -> Completed:
        """From what was drawn in `parts` of the persons, who are those in `rows`."""
        drawn = {}
        for name in filter({name for part in parts for name in part}.__contains__, given):
            values, gaps = plain(given[name]).copy(), is_missing(given[name])
            for part, own in zip(parts, rows, strict=True):
                if name in part:
                    values[own[gaps[own]]] = part[name]
            drawn[name] = values[gaps]
        return cls(given, drawn)

    def __getitem__(self, name: str) -> Column:
        return filled(self.given[name], is_missing(self.given[name]), self.drawn[name])

    def __contains__(self, name: object) -> bool:
        return name in self.drawn

    def __iter__(self) -> Iterator[str]:
        return iter(self.drawn)

    def __len__(self) -> int:
        return len(self.drawn)
