"""Test data in long form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from itemgaps.data.grouped import blocks, totals
from itemgaps.data.sampling import SIMPLE_RANDOM, SamplingDesign
from itemgaps.errors import unknown
from itemgaps.wording import counted, some

if TYPE_CHECKING:
    import pandas as pd

OMITTED = -1
NOT_REACHED = -2
HIGHEST_SCORE = 127

ABILITY, BOOKLET = "ability", "booklet"
"""The person columns of a study that hold a plausible value and the booklet."""

WIDE_READER = "itemgaps.files.datasets:read_dataset"
"""Found by name, as the commands are: the reader of files is built on this module."""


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

AnyColumn = TypeVar("AnyColumn", bound=Column)
Table = Mapping[str, Column]


@lru_cache(maxsize=16)
def numbered(count: int) -> Factor:
    """The ids "1" to `count`."""
    return Factor(np.arange(count, dtype=np.int32), tuple(str(k + 1) for k in range(count)))


def one_scale(n_items: int) -> Factor:
    """The scale of items that all measure `ability`."""
    return Factor(np.zeros(n_items, dtype=np.intp), (ABILITY,))


def take(column: Column, rows: np.ndarray) -> Column:
    """The values at these positions; twice as quick as indexing."""
    if isinstance(column, Factor):
        return Factor(column.codes.take(rows), column.levels)
    return column.take(rows)


def is_missing(column: Column) -> np.ndarray:
    """True where the column has no value."""
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)


def incomplete(table: Table) -> list[str]:
    """The names of the columns with missing values."""
    return [name for name, column in table.items() if is_missing(column).any()]


def varies(column: Column) -> bool:
    """Whether it has two different values."""
    values = plain(column)[~is_missing(column)]
    return bool((values != values[:1]).any())


def in_use(column: AnyColumn) -> AnyColumn:
    """A factor without the levels that do not occur. Numbers stay as they are."""
    if not isinstance(column, Factor):
        return column
    used = np.unique(column.codes[column.codes >= 0])
    codes = np.where(column.codes < 0, column.codes, np.searchsorted(used, column.codes))
    levels = tuple(column.levels[k] for k in used.tolist())
    return cast(AnyColumn, Factor(codes.astype(np.int32), levels))


def plain(column: Column) -> np.ndarray:
    """A factor's codes, or the numbers."""
    return column.codes if isinstance(column, Factor) else column


def filled(column: Column, rows: np.ndarray, drawn: np.ndarray) -> Column:
    """A copy of the column with these numbers or codes in `rows`."""
    values = plain(column).copy()
    values[rows] = drawn
    return Factor(values, column.levels) if isinstance(column, Factor) else values


def _whole(values: np.ndarray | int) -> np.ndarray:
    """A plain cast would turn every probability, and NaN, into a wrong answer."""
    given = np.asarray(values)
    if given.dtype.kind not in "biu" and (broken := given[given != given.round()]).size:
        raise ValueError(
            f"Scores are whole numbers, and {broken[0]} is not. To draw scores from "
            "probabilities p, write rng.random(len(p)) < p."
        )
    return given


def as_scores(values: np.ndarray | int) -> np.ndarray:
    """Scores as int8. A negative one would be taken for a gap, and is refused."""
    given = _whole(values)
    if given.dtype != bool and (stray := given[(given < 0) | (given > HIGHEST_SCORE)]).size:
        raise ValueError(
            f"Scores run from 0 to {HIGHEST_SCORE}, and {stray[0]:g} does not. Shift a scale so "
            "that it starts at 0. Gaps are made by a mechanism, with data.omit(mask)."
        )
    return given.astype(np.int8, copy=False)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The administered responses, with a person table and an item table.

    `person` and `item` (int32) give each response's row in those tables. Responses are sorted by
    person, and within a person in the order of administration. `score` (int8) is 0, 1, ..., or
    OMITTED or NOT_REACHED; a response that was not administered is absent. `responses` holds
    covariates that belong to neither a person nor an item.

    `person_id` and `item_id` name the tables' ids, by default their first columns. `categories`
    has each item's number of scores where that is known, `lowest` what the file writes for each
    item's score 0 where there are ratings such as 1 to 6, and `scale` what each item measures where
    there is more than one ability. `not_asked` marks, for a person column, the persons to whom it
    does not apply or was not put: their values are missing, and are never drawn.

    Nothing is changed in place: a copy shares every array but the one that it replaces.
    """

    person: np.ndarray
    item: np.ndarray
    score: np.ndarray
    persons: Table
    items: Table
    responses: Table = field(default_factory=dict)
    _: KW_ONLY
    person_id: str = ""
    item_id: str = ""
    sampling: SamplingDesign = SIMPLE_RANDOM
    categories: np.ndarray | None = None
    lowest: np.ndarray | None = None
    scale: Factor | None = None
    not_asked: Mapping[str, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, table in (("person_id", self.persons), ("item_id", self.items)):
            if getattr(self, name) not in table:
                object.__setattr__(self, name, next(iter(table)))

    @classmethod
    def of_persons(
        cls, count: int, columns: Table, sampling: SamplingDesign = SIMPLE_RANDOM
    ) -> Dataset:
        """Persons without responses, for an analysis of their plausible values or totals."""
        none = np.zeros(0, dtype=np.int32)
        persons = {"": np.arange(count, dtype=float), **columns}
        return cls(none, none, none.astype(np.int8), persons, {"": numbered(0)}, sampling=sampling)

    @staticmethod
    def from_wide(frame: pd.DataFrame, **layout: Any) -> Dataset:
        """Read a frame as the commands do, with their options such as `items` and `omitted`."""
        return resolve_name(WIDE_READER)(frame, **layout)

    def to_wide(self, omitted: float = np.nan, not_reached: float = np.nan) -> pd.DataFrame:
        """The person columns and a column for each item. A cell that was not administered is NaN,
        and so are the gaps unless they are given codes."""
        from itemgaps.data.wide import to_wide

        return to_wide(self, omitted, not_reached)

    def with_wide(self, frame: pd.DataFrame) -> Dataset:
        """A copy with the scores, persons and person columns of a frame like that of `to_wide`."""
        from itemgaps.data.wide import with_wide

        return with_wide(self, frame)

    def __repr__(self) -> str:
        gaps = {"omitted": OMITTED, "not reached": NOT_REACHED}
        counts = [f"{np.count_nonzero(self.score == code):,} {kind}" for kind, code in gaps.items()]
        columns = {"person": self.persons, "item": self.items, "response": self.responses}
        design = [name for name, part in vars(self.sampling).items() if np.ndim(part)]
        lists = {f"{table} columns": list(names) for table, names in columns.items()}
        lists |= {"scales": list(self.scale.levels) if self.scale else [], "sampling": design}
        sizes = f"{counted(self.n_persons, 'person')} and {counted(self.n_items, 'item')}"
        lines = [f"{heading}: {some(names)}" for heading, names in lists.items() if names]
        responses = f"{counted(len(self.score), 'response')} ({', '.join(counts)})"
        return "\n  ".join([f"Dataset of {sizes}, with {responses}", *lines])

    @property
    def n_persons(self) -> int:
        return len(self.persons[self.person_id])

    @property
    def n_items(self) -> int:
        return len(self.items[self.item_id])

    @property
    def item_names(self) -> np.ndarray:
        """The items' ids, as text."""
        ids = self.items[self.item_id]
        if isinstance(ids, Factor):
            return np.array(ids.levels)[ids.codes]
        whole = ids.dtype.kind == "f" and np.all(ids % 1 == 0)  # stage files hold numbers as floats
        return (ids.astype(np.int64) if whole else ids).astype(str)

    @property
    def item_scales(self) -> Factor:
        """`scale`, or where none is named, `ability` for all items."""
        return self.scale or one_scale(self.n_items)

    @property
    def background_names(self) -> list[str]:
        """The person columns other than the id, the booklet and a drawn ability."""
        drawn = [f"{ABILITY}_{scale}" for scale in self.scale.levels] if self.scale else []
        others = (self.person_id, BOOKLET, ABILITY, *drawn)
        return [name for name in self.persons if name not in others]

    @property
    def weights(self) -> np.ndarray:
        """The persons' sampling weights, with a mean of 1."""
        given = self.sampling.weights
        return np.ones(self.n_persons) if given is None else given / given.mean()

    @property
    def top_scores(self) -> np.ndarray:
        """Each item's highest possible score: as known, or else its highest here, or else 1."""
        if self.categories is not None:
            return self.categories - 1
        top = np.ones(self.n_items, dtype=np.int8)
        above = np.flatnonzero(self.score > 1)
        np.maximum.at(top, self.item[above], self.score[above])
        return top

    @property
    def lowest_values(self) -> np.ndarray:
        """What turns each item's scores into the file's own values, when added to them."""
        return np.zeros(self.n_items, dtype=np.int8) if self.lowest is None else self.lowest

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each person's responses start, and then where the last one's end."""
        lasts = np.flatnonzero(self.person[1:] != self.person[:-1])
        ends = np.zeros(self.n_persons + 1, dtype=np.int64)
        ends[self.person[lasts] + 1], ends[self.person[-1:] + 1] = lasts + 1, len(self.person)
        return np.maximum.accumulate(ends)

    def responses_of(self, persons: np.ndarray) -> np.ndarray:
        """The positions of the responses of the persons in these rows."""
        ends = self.starts[persons + 1]
        counts = ends - self.starts[persons]
        return np.repeat(ends - np.cumsum(counts), counts) + np.arange(counts.sum())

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
            if np.count_nonzero(missing := is_missing(column)):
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

    def background(self, names: Iterable[str] | None = None) -> Table:
        """These person columns, by default all background variables."""
        chosen = self.background_names if names is None else names
        return {name: self.person_column(name) for name in chosen}

    def with_scores(self, score: np.ndarray) -> Dataset:
        """A copy with other scores. OMITTED and NOT_REACHED among them are gaps."""
        score = _whole(score)
        if score.shape != self.score.shape:
            raise ValueError(f"There are {score.size} scores for {len(self.score)} responses.")
        too_high = score.dtype != np.int8 and score.max(initial=0) > HIGHEST_SCORE
        if too_high or score.min(initial=0) < NOT_REACHED:
            as_scores(score[(score != OMITTED) & (score != NOT_REACHED)])
        return self._with(score=score.astype(np.int8, copy=False))

    def _with(self, **arrays: np.ndarray | Table) -> Dataset:
        """A quicker `replace`, for changes that leave the ids as they are."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **arrays)
        if "person" in arrays:
            vars(copy).pop("starts", None)
        return copy

    def fill(self, scores: np.ndarray | int) -> Dataset:
        """A copy with `scores` in the gaps, in the order of `gaps`."""
        score = self.score.copy()
        score[self.gaps] = as_scores(scores)
        return self._with(score=score)

    def scored_wrong(self, *, omitted: bool = True, not_reached: bool) -> Dataset:
        """A copy in which the gaps of these kinds have the score 0."""
        kinds = [OMITTED] * omitted + [NOT_REACHED] * not_reached
        if not kinds:
            return self
        return self._with(score=np.where(np.isin(self.score, kinds), np.int8(0), self.score))

    def omit(self, mask: np.ndarray, kind: int = OMITTED) -> Dataset:
        """A copy in which the scores under `mask` are gaps. Existing gaps keep their kind."""
        score = self.score.astype(np.int8)
        score[np.flatnonzero(mask & self.observed)] = kind
        return self._with(score=score)

    def with_person_columns(self, columns: Table) -> Dataset:
        """A copy with person columns added or replaced."""
        return self._with(persons={**self.persons, **columns})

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
        return self._with(person=person, item=item, score=score, responses=responses)

    def select_persons(self, keep: np.ndarray) -> Dataset:
        """A copy with only the persons under `keep`, in the responses and in the person table."""
        if keep.all():
            return self
        kept = self.select(keep[self.person])
        rows = np.cumsum(keep, dtype=np.int32) - 1
        persons = {name: column[keep] for name, column in self.persons.items()}
        return replace(
            kept,
            person=rows[kept.person],
            persons=persons,
            sampling=self.sampling[keep],
            not_asked={name: mask[keep] for name, mask in self.not_asked.items()},
        )

    def in_blocks(self) -> list[Dataset]:
        """The responses of some persons at a time, so that what is computed for each response stays
        small. Both tables stay whole."""
        if len(cuts := [block.start for block in blocks(len(self.person))]) < 2:
            return [self]
        firsts = np.unique(np.searchsorted(self.person, self.person[cuts]))
        return [self._slice(slice(*ends)) for ends in pairwise([*firsts, len(self.person)])]

    def _slice(self, rows: slice) -> Dataset:
        responses = {name: column[rows] for name, column in self.responses.items()}
        person, item, score = self.person[rows], self.item[rows], self.score[rows]
        return self._with(person=person, item=item, score=score, responses=responses)

    def without_responses(self) -> Dataset:
        """A copy with the tables alone, from which persons are selected at little cost."""
        return self.select(np.zeros(0, dtype=np.intp))

    def count_scores(self) -> np.ndarray:
        """Each person's number of scores."""
        given = np.diff(self.starts)
        return given - np.bincount(self.person[self.gaps], minlength=self.n_persons)

    def sum_scores(self) -> np.ndarray:
        """Each person's total, to which a gap adds nothing."""
        return totals(self.person, self.n_persons, self.score.clip(min=0))

    def complete_persons(self, names: Iterable[str]) -> np.ndarray:
        """True for each person who has a value in all these columns."""
        complete = np.ones(self.n_persons, dtype=bool)
        for name in names:
            complete &= ~is_missing(self.person_column(name))
        return complete
