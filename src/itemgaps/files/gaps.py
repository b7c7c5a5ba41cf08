"""Which empty cells and absent pairs were omitted, and which were never administered."""

from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset
from itemgaps.files.booklets import follows_a_design
from itemgaps.files.codes import EMPTY, KINDS, NOT_ADMINISTERED
from itemgaps.files.covariates import padded
from itemgaps.limits import MOST_PAIRS, check_size

_SAMPLE_PERSONS = 2000
_SAMPLE_ITEMS = 600
_FEWEST_EXPECTED = 10  # answers, for their absence to be no chance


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
        """By person or item: the scores, each kind of gap, and the `empty` among the omitted."""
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
            if absent.any():
                more_person, more_item = (index.astype(np.int32) for index in absent.nonzero())
                person, item = np.append(person, more_person), np.append(item, more_item)
                rank = 0 if self._rank is None else self._rank[item]
                order = np.argsort(person.astype(np.int64) * data.n_items + rank, kind="stable")
                places = np.append(places, np.full(len(more_item), -1))[order]
                person, item = person[order], item[order]
        score = np.append(self.score, np.int8(OMITTED))[places]
        responses = {name: padded(column, places) for name, column in data.responses.items()}
        return replace(data, person=person, item=item, score=score, responses=responses), places

    @cached_property
    def _rank(self) -> np.ndarray | None:
        """Each item's place in the order that all persons share, if there is one."""
        data, n = self.recorded, self.recorded.n_items
        same_person = data.person[1:] == data.person[:-1]
        before, after = data.item[:-1][same_person], data.item[1:][same_person]
        if (before <= after).all():
            return np.arange(n)
        steps = pd.unique(before.astype(np.int64) * n + after)
        if len(steps) > n * (n - 1) / 2:
            return None
        sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(n), ()))
        for step in steps.tolist():
            sorter.add(step % n, step // n)
        try:
            return np.argsort(list(sorter.static_order()))
        except CycleError:
            return None

    def follow_a_design(self) -> bool:
        """Whether the empty cells of evenly spaced persons look like booklets."""
        data = self.recorded
        step = -(-data.n_persons // _SAMPLE_PERSONS)
        shape = (-(-data.n_persons // step), min(data.n_items, _SAMPLE_ITEMS))
        place = data.item if self._rank is None else self._rank[data.item]
        cells = np.flatnonzero((place < _SAMPLE_ITEMS) & (data.person % step == 0))
        grid = np.full(shape, EMPTY, dtype=np.int8)
        grid[data.person[cells] // step, place[cells]] = data.score[cells]
        return follows_a_design(grid == EMPTY, grid >= NOT_REACHED)

    def follow_booklets(self, booklet: np.ndarray) -> bool:
        """Whether an item is empty throughout one of the persons' booklets, and not by chance."""
        data, n = self.recorded, self.recorded.n_items
        sizes = np.bincount(booklet)
        if len(sizes) * n > MOST_PAIRS:
            return False
        cells = (booklet[data.person].astype(np.int64) * n + data.item)[data.score != EMPTY]
        filled = np.bincount(cells, minlength=len(sizes) * n).reshape(-1, n)
        rate = filled.sum(axis=0) / (sizes @ (filled > 0)).clip(1)
        return bool(((filled == 0) & (np.outer(sizes, rate) >= _FEWEST_EXPECTED)).any())


def with_tails_not_reached(data: Dataset) -> np.ndarray:
    """The scores, with the gaps after each person's last answer as not reached."""
    last = np.full(data.n_persons, -1)
    last[data.person[data.observed]] = np.flatnonzero(data.observed)
    trailing = np.arange(len(data.score)) > last[data.person]
    return np.where(trailing, np.int8(NOT_REACHED), data.score)
