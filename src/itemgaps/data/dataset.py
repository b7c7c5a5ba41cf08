"""Test data in long form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from itemgaps.errors import unknown

OMITTED = -1
NOT_REACHED = -2


@dataclass(frozen=True, eq=False)
class Factor:
    """A categorical column. `codes` index `levels`; a negative code is a missing value."""

    codes: np.ndarray
    levels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> Factor:
        return Factor(self.codes[rows], self.levels)


Column = np.ndarray | Factor
"""Numbers (floats, NaN where missing) or categories."""

Table = Mapping[str, Column]


@lru_cache(maxsize=16)
def numbered(count: int) -> Factor:
    """The ids "1" to `count`."""
    return Factor(np.arange(count, dtype=np.int32), tuple(str(k + 1) for k in range(count)))


def take(column: Column, rows: np.ndarray) -> Column:
    """The values at these positions; twice as quick as indexing."""
    if isinstance(column, Factor):
        return Factor(column.codes.take(rows), column.levels)
    return column.take(rows)


def is_missing(column: Column) -> np.ndarray:
    """True where the column has no value."""
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)


def _as_scores(values: np.ndarray | int) -> np.ndarray:
    """A plain cast would turn every probability, and NaN, into a wrong answer."""
    given = np.asarray(values)
    if given.dtype.kind not in "biu" and (broken := given[given != given.round()]).size:
        raise ValueError(
            f"Scores are whole numbers, and {broken[0]} is not. To draw scores from "
            "probabilities p, write rng.random(len(p)) < p."
        )
    return given.astype(np.int8, copy=False)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The administered responses, with a person table and an item table.

    `person` and `item` (int32) give each response's row in those tables, whose first column is
    the id. Responses are sorted by person, and within a person in the order of administration.
    `score` (int8) is 0, 1, ..., or OMITTED or NOT_REACHED; a response that was not administered
    is absent. `responses` holds covariates that belong to neither a person nor an item.

    Nothing is changed in place: a copy shares every array but the one that it replaces.
    """

    person: np.ndarray
    item: np.ndarray
    score: np.ndarray
    persons: Table
    items: Table
    responses: Table = field(default_factory=dict)

    @property
    def n_persons(self) -> int:
        return len(next(iter(self.persons.values())))

    @property
    def n_items(self) -> int:
        return len(next(iter(self.items.values())))

    @property
    def observed(self) -> np.ndarray:
        """True for each response that has a score."""
        return self.score >= 0

    @property
    def gaps(self) -> np.ndarray:
        """The positions of the omitted and not-reached responses."""
        return np.flatnonzero(self.score < 0)

    def column(self, name: str, rows: np.ndarray | None = None) -> Column:
        """A person, item or response column, with a value for each response or those at `rows`."""
        column, index = self._find(name)
        if rows is not None:
            index = rows if index is None else index.take(rows)
        return column if index is None else take(column, index)

    def complete(self, names: Iterable[str]) -> np.ndarray:
        """True for each response that has a value in all these columns."""
        complete = np.ones(len(self.score), dtype=bool)
        for column, index in map(self._find, names):
            if (missing := is_missing(column)).any():
                complete &= ~(missing if index is None else missing[index])
        return complete

    def _find(self, name: str) -> tuple[Column, np.ndarray | None]:
        tables = (self.persons, self.person), (self.items, self.item), (self.responses, None)
        for table, index in tables:
            if name in table:
                return table[name], index
        raise unknown("column", name, [*self.persons, *self.items, *self.responses])

    def person_column(self, name: str) -> Column:
        """A column of the person table."""
        if name not in self.persons:
            raise unknown("person column", name, self.persons)
        return self.persons[name]

    def with_scores(self, score: np.ndarray) -> Dataset:
        """A copy with other scores."""
        score = _as_scores(score)
        if score.shape != self.score.shape:
            raise ValueError(f"There are {score.size} scores for {len(self.score)} responses.")
        return Dataset(self.person, self.item, score, self.persons, self.items, self.responses)

    def fill(self, scores: np.ndarray | int) -> Dataset:
        """A copy with `scores` in the gaps, in the order of `gaps`."""
        score = self.score.copy()
        score[self.gaps] = _as_scores(scores)
        return self.with_scores(score)

    def omit(self, mask: np.ndarray, kind: int = OMITTED) -> Dataset:
        """A copy in which the scores under `mask` are gaps. Existing gaps keep their kind."""
        return self.with_scores(np.where(mask & self.observed, np.int8(kind), self.score))

    def with_person_columns(self, columns: Table) -> Dataset:
        """A copy with person columns added or replaced."""
        return replace(self, persons={**self.persons, **columns})

    def hide(self, name: str, mask: np.ndarray) -> Dataset:
        """A copy in which a background variable is missing for the persons under `mask`."""
        column = self.person_column(name)
        if isinstance(column, Factor):
            codes = np.where(mask, OMITTED, column.codes)
            return self.with_person_columns({name: Factor(codes, column.levels)})
        return self.with_person_columns({name: np.where(mask, np.nan, column)})

    def select(self, keep: np.ndarray) -> Dataset:
        """A copy with only the responses under `keep`. Both tables stay whole."""
        rows = np.flatnonzero(keep) if keep.dtype == bool else keep
        responses = {name: take(column, rows) for name, column in self.responses.items()}
        person, item, score = (part.take(rows) for part in (self.person, self.item, self.score))
        return Dataset(person, item, score, self.persons, self.items, responses)
