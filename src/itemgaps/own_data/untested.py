"""Groups that took some of the scales only, as a country does that declines a subject.

The scores say nothing of such a group's mean on the other scales. A random booklet is no such
group: those who took it are like everyone else.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.files.answering import ANSWERING
from itemgaps.wording import some


@dataclass(frozen=True, eq=False)
class Untested:
    """The `persons` (scale, person) of such groups, and a clause that names each scale's."""

    persons: np.ndarray
    clauses: list[str]

    @classmethod
    def among(cls, data: Dataset, groupings: Table) -> Untested:
        scales = data.item_scales.levels
        persons, clauses = np.zeros((len(scales), data.n_persons), dtype=bool), []
        factors = {name: own for name, own in groupings.items() if isinstance(own, Factor)}
        for name, column in factors.items() if len(scales) > 1 else ():
            for k, levels in _levels_without(data, column):
                members = np.isin(column.codes, levels)
                if not persons[k, members].all():
                    persons[k] |= members
                    groups = some([column.levels[level] for level in levels], 10)
                    clauses.append(f"Nobody with {name} {groups} has a score on {scales[k]}")
        return cls(persons, clauses)

    def notes(self) -> Iterator[str]:
        return (f"{clause}, so their plausible values on it are empty." for clause in self.clauses)


def _levels_without(data: Dataset, column: Factor) -> Iterator[tuple[int, np.ndarray]]:
    """Each scale, and the levels that have scores on others alone."""
    scales = data.item_scales
    scored = np.zeros((len(scales.levels), len(column.levels) + 1), dtype=bool)
    codes = column.codes.clip(min=-1)
    for block in data.in_blocks():
        own = block.observed
        scored[scales.codes[block.item[own]], codes[block.person[own]]] = True
    tests = [k for k, name in enumerate(scales.levels) if name != ANSWERING]
    for k in tests:
        yield k, np.flatnonzero((scored[tests].any(axis=0) & ~scored[k])[:-1])
