"""The parts of a large file that get a model each: its countries, or a few small ones together.

Every effect and spread may then differ between countries, memory is that of the largest, and the
parts are shared among the cores.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Factor, Table
from itemgaps.data.grouped import rows_by_group, shared_values
from itemgaps.models.population.terms import MOST_CATEGORIES, compact

_LARGE_FILE, _FEWEST_PERSONS, _USUAL_COUNTRY = 20_000, 2000, 500


@dataclass(frozen=True, eq=False)
class Countries:
    """The column `name`, and from it each person's country."""

    name: str
    codes: np.ndarray

    @classmethod
    def of(cls, background: Table) -> Countries | None:
        """The finest factor of many large levels that holds whole schools, if the file is large."""
        factors = {
            name: compact(column.codes.clip(min=-1) + 1)
            for name, column in background.items()
            if isinstance(column, Factor)
            and len(column.levels) > MOST_CATEGORIES
            and len(column) >= _LARGE_FILE
        }
        found = (cls(name, factors[name]) for name in _holding_schools(factors, background))
        return max(found, key=lambda countries: countries.count, default=None)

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


def _holding_schools(factors: dict[str, np.ndarray], background: Table) -> Iterator[str]:
    for name, codes in factors.items():
        count = codes.max() + 1
        if not MOST_CATEGORIES < count <= len(codes) // _USUAL_COUNTRY:
            continue
        for other, schools in factors.items():
            known = background[other].codes >= 0  # type: ignore[union-attr]
            finer = schools.max() >= 2 * count
            if finer and shared_values(schools[known], codes[known]) is not None:
                yield name
                break
