"""The parts of a large file that get a model each: its countries, or a few small ones together.

Every effect and spread may then differ between countries, memory is that of the largest, and the
parts are shared among the cores.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Factor, Table
from itemgaps.data.grouped import rows_by_group, shared_values
from itemgaps.models.population.terms import MOST_CATEGORIES, compact

_LARGE_FILE, _FEWEST_PERSONS, _USUAL_COUNTRY = 20_000, 2000, 500


@dataclass(frozen=True, eq=False)
class Countries:
    """The `column` of this `name`, and each person's country. Having none counts as one."""

    name: str
    column: Factor
    codes: np.ndarray

    @classmethod
    def of(cls, background: Table) -> Countries | None:
        """The finest factor of many large levels that holds whole schools, if the file is large."""
        factors = [
            cls(name, column, compact(column.codes.clip(min=-1) + 1))
            for name, column in background.items()
            if isinstance(column, Factor)
            and len(column.levels) > MOST_CATEGORIES
            and len(column) >= _LARGE_FILE
        ]
        found = (
            own
            for own in factors
            if MOST_CATEGORIES < own.count <= len(own.codes) // _USUAL_COUNTRY
            and any(map(own._holds, factors))
        )
        return max(found, key=lambda countries: countries.count, default=None)

    def _holds(self, schools: Countries) -> bool:
        known = schools.column.codes >= 0
        finer = schools.count >= 2 * self.count
        return finer and shared_values(schools.codes[known], self.codes[known]) is not None

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def parts(self, have: np.ndarray, need: np.ndarray) -> list[np.ndarray]:
        """The persons of each part. Neighbours join until together they `have` all that any of them
        `need`s. Both are (country, thing): the persons with scores on each scale, say."""
        have = np.column_stack([have, np.bincount(self.codes)])
        need = np.column_stack([need, np.full(self.count, _FEWEST_PERSONS)])

        def suffice(countries: slice) -> bool:
            return bool(np.all(have[countries].sum(axis=0) >= need[countries].max(axis=0)))

        firsts = [0]
        for end in range(1, self.count):
            if suffice(slice(firsts[-1], end)):
                firsts.append(end)
        while len(firsts) > 1 and not suffice(slice(firsts[-1], None)):
            firsts.pop()
        part = np.searchsorted(firsts, np.arange(self.count), side="right") - 1
        return rows_by_group(part[self.codes])
