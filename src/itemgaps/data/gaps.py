"""Which empty cells and absent pairs were omitted, and which were never administered."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.data.codes import EMPTY, KINDS, NOT_ADMINISTERED
from itemgaps.data.covariates import padded
from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset
from itemgaps.data.limits import MOST_PAIRS, check_size

_SAMPLE_PERSONS = 2000
_SAMPLE_ITEMS = 600
_FEWEST_PERSONS = 5  # on each side of a block of gaps
_BLOCK_CORRELATION = 0.7
_MOST_FORM_LENGTHS = 3


@dataclass(frozen=True, eq=False)
class Gaps:
    """The file's cells, of which `recorded.score` may also be EMPTY or NOT_ADMINISTERED.

    `booklet` is each person's, and `offered` (booklets x items) says where an empty cell or an
    absent pair is omitted. With `absent_omitted` off, only recorded cells are. `pairs` marks the
    first cell of each person and item, if some have several.
    """

    recorded: Dataset
    booklet: np.ndarray
    offered: np.ndarray
    absent_omitted: bool
    pairs: np.ndarray | None = None

    @cached_property
    def _offered(self) -> np.ndarray:
        """For each recorded cell, whether its booklet holds its item."""
        if len(self.offered) == 1:
            return self.offered[0][self.recorded.item]
        return self.offered[self.booklet[self.recorded.person], self.recorded.item]

    @cached_property
    def score(self) -> np.ndarray:
        """The recorded scores, with a kind for each empty cell."""
        score = self.recorded.score.copy()
        empty = score == EMPTY
        if empty.any():
            score[empty] = np.where(self._offered[empty], OMITTED, NOT_ADMINISTERED)
        return score

    def counts(self, by: str) -> dict[str, np.ndarray]:
        """The scores, the gaps of each kind, and the `empty` among the omitted, by person or item."""
        data = self.recorded
        index, size = (data.person, data.n_persons) if by == "person" else (data.item, data.n_items)

        def count(cells: np.ndarray) -> np.ndarray:
            return np.bincount(index[cells], minlength=size)

        first = np.ones(len(index), dtype=bool) if self.pairs is None else self.pairs
        if by == "person":
            offered, whole = self.offered.sum(axis=1)[self.booklet], data.n_items
        else:
            offered, whole = np.bincount(self.booklet) @ self.offered, data.n_persons
        absent = (offered - count(first & self._offered)) * self.absent_omitted
        counts = {"observed": count(self.score >= 0)}
        counts |= {name: count(self.score == kind) for name, kind in KINDS.items()}
        counts["omitted"] += absent
        counts["not_administered"] += whole - count(first) - absent
        return counts | {"empty": absent + count((data.score == EMPTY) & self._offered)}

    def administered(self) -> tuple[Dataset, np.ndarray]:
        """Every administered response, and its place in `recorded` (-1 for an absent pair)."""
        data = self.recorded
        places = np.flatnonzero(self.score != NOT_ADMINISTERED)
        person, item = data.person[places], data.item[places]
        if self.absent_omitted:
            fix = "If absent pairs were never presented, say --empty not-administered."
            check_size(data.n_persons * data.n_items, MOST_PAIRS, "person-item pairs", fix)
            absent = self.offered[self.booklet]
            absent[data.person, data.item] = False
            more = np.flatnonzero(absent)
            if len(more):
                keys = np.concatenate([person.astype(np.int64) * data.n_items + item, more])
                order = np.argsort(keys, kind="stable")
                person, item = np.divmod(keys[order].astype(np.int32), np.int32(data.n_items))
                places = np.append(places, np.full(len(more), -1))[order]
        score = np.append(self.score, np.int8(OMITTED))[places]
        responses = {name: padded(column, places) for name, column in data.responses.items()}
        return replace(data, person=person, item=item, score=score, responses=responses), places

    def follow_a_design(self) -> bool:
        """Whether many of the empty cells come in blocks of items that are empty together."""
        empty, filled = self._sample()
        n, rate = len(empty), empty.mean(axis=0)
        varied = np.minimum(rate, 1 - rate) * n >= _FEWEST_PERSONS
        if varied.sum() < 2:
            return False
        correlation = np.corrcoef(empty[:, varied], rowvar=False, dtype=np.float32)
        np.fill_diagonal(correlation, 0)
        chance = np.tanh(5 / np.sqrt(n))
        blocked = correlation.max(axis=1) >= max(_BLOCK_CORRELATION, chance)
        if rate[varied][blocked].sum() < rate.sum() / 3 or _are_tails(empty, filled):
            return False
        # Persons who skipped the whole test make all items empty together.
        return bool(empty[filled.any(axis=1)].sum() > empty.sum() / 2)

    def _sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Where cells are empty and where they are filled, for evenly spaced persons."""
        data = self.recorded
        step = -(-data.n_persons // _SAMPLE_PERSONS)
        shape = (-(-data.n_persons // step), min(data.n_items, _SAMPLE_ITEMS))
        cells = np.flatnonzero((data.item < _SAMPLE_ITEMS) & (data.person % step == 0))
        grid = np.full(shape, EMPTY, dtype=np.int8)
        grid[data.person[cells] // step, data.item[cells]] = data.score[cells]
        return grid == EMPTY, grid >= NOT_REACHED


def _are_tails(empty: np.ndarray, filled: np.ndarray) -> bool:
    """Whether persons stopped at many different items, as when time runs out."""
    lengths = filled.shape[1] - filled[:, ::-1].argmax(axis=1)
    tails = empty & (np.arange(filled.shape[1]) >= lengths[:, None])
    stops = np.sort(np.bincount(lengths[tails.any(axis=1)], minlength=1))
    at_few_items = stops[-_MOST_FORM_LENGTHS:].sum() >= 0.8 * stops.sum()
    return bool(tails.sum() >= 0.6 * empty.sum() and not at_few_items)


def with_tails_not_reached(data: Dataset) -> np.ndarray:
    """The scores, with the gaps after each person's last answer as not reached."""
    last = np.full(data.n_persons, -1)
    last[data.person[data.observed]] = np.flatnonzero(data.observed)
    trailing = np.arange(len(data.score)) > last[data.person]
    return np.where(trailing, np.int8(NOT_REACHED), data.score)
