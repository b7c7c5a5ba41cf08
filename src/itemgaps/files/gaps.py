"""Which empty cells and absent pairs were omitted, and which were never administered."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset, Factor
from itemgaps.data.grouped import blocks, totals
from itemgaps.errors import InputError
from itemgaps.files.cells import EMPTY, NOT_ADMINISTERED, crossed
from itemgaps.files.covariates import padded
from itemgaps.files.guess.designs import (
    FEWEST_IN_A_FILE,
    Cells,
    Groupings,
    among,
    as_bits,
    design_columns,
)
from itemgaps.limits import MOST_PAIRS, check_size
from itemgaps.wording import option

_FIRST_CELLS = 10_000


@dataclass(frozen=True, eq=False)
class Gaps:
    """The file's cells, of which `recorded.score` may also be EMPTY or NOT_ADMINISTERED.

    `booklet` is each person's, and `offered` (booklets x items) says where an empty cell or an
    absent pair is omitted. With `absent_omitted` off, only recorded cells are. `repeated` says
    that some person has several cells for an item.
    """

    recorded: Dataset
    booklet: np.ndarray
    offered: np.ndarray
    absent_omitted: bool
    repeated: bool

    @classmethod
    def find(
        cls, data: Dataset, booklets: list[str], empty: str | None, *, whole: bool, repeated: bool
    ) -> Gaps:
        """The gaps under the user's `booklets` and `empty`. A `whole` table could hold any pair."""
        booklet = np.zeros(data.n_persons, dtype=np.intp)
        if empty == "not-administered":
            return cls(data, booklet, np.zeros((1, data.n_items), dtype=bool), False, repeated)
        if booklets:
            booklet = reduce(crossed, [booklet, *(_booklet(data, name) for name in booklets)])
        size = (int(booklet.max()) + 1, data.n_items)
        fix = f"Use {option('empty')} instead."
        check_size(size[0] * size[1], MOST_PAIRS, "booklet-item pairs", fix)
        offered = np.ones(size, dtype=bool)
        # An item that is empty in the whole of a large file is like one in a booklet.
        if booklets or (not empty and data.n_persons >= FEWEST_IN_A_FILE):
            offered = _answered(data, booklet, size)
        return cls(data, booklet, offered, whole, repeated)

    @cached_property
    def _unoffered(self) -> np.ndarray:
        """The places of the cells without a response whose item is not in the person's booklet."""
        data = self.recorded
        blank = np.flatnonzero(data.score < NOT_REACHED)
        return blank[~self.offered[self.booklet[data.person[blank]], data.item[blank]]]

    @cached_property
    def score(self) -> np.ndarray:
        """The recorded scores, with a kind for each empty cell."""
        if self.recorded.score.min() >= NOT_REACHED:
            return self.recorded.score
        score = self.recorded.score.copy()
        score[score == EMPTY] = OMITTED
        score[self._unoffered] = NOT_ADMINISTERED
        return score

    def counts(self, by: str) -> dict[str, np.ndarray]:
        """By person or item: the scores, each kind of gap, and the `empty` among the omitted."""
        data = self.recorded
        index, size = (data.person, data.n_persons) if by == "person" else (data.item, data.n_items)

        def count(cells: np.ndarray) -> np.ndarray:
            return totals(index[cells], size)

        pairs = np.diff(data.starts) if by == "person" else totals(index, size)
        kinds = NOT_ADMINISTERED, NOT_REACHED, OMITTED
        not_administered, not_reached, omitted = (count(self.score == kind) for kind in kinds)
        observed, unoffered = (
            pairs - not_administered - not_reached - omitted,
            count(self._unoffered),
        )
        if by == "person":
            offered, whole = self.offered.sum(axis=1)[self.booklet], data.n_items
        else:
            offered, whole = np.bincount(self.booklet) @ self.offered, data.n_persons
        if self.repeated:
            first = ~pd.Index(crossed(data.person, data.item)).duplicated()
            pairs, unoffered = count(first), count(self._unoffered[first[self._unoffered]])
        absent = (offered - pairs + unoffered) * self.absent_omitted
        return {
            "observed": observed,
            "omitted": omitted + absent,
            "not_reached": not_reached,
            "not_administered": not_administered + whole - pairs - absent,
            "empty": absent + count((data.score == EMPTY) & (self.score == OMITTED)),
        }

    def administered(self) -> tuple[Dataset, np.ndarray | None]:
        """Every administered response, and its place in `recorded` (-1 for an absent pair).

        There are no places where the responses are just the recorded ones.
        """
        data, counts = self.recorded, self.counts("person")
        total = int(sum(counts[kind].sum() for kind in ("observed", "omitted", "not_reached")))
        absent = total - int(np.count_nonzero(self.score != NOT_ADMINISTERED))
        if not absent and total == len(data.score):
            return data.with_scores(self.score), None
        fix = f"If absent pairs were never given, say {option('empty', 'not-administered')}."
        check_size(absent, MOST_PAIRS, "person-item pairs to fill in", fix)
        person, item, places = (np.empty(total, dtype=np.int32) for _ in range(3))
        starts, end = data.starts, 0
        width = data.n_items if absent else len(data.score) // data.n_persons
        for persons in blocks(data.n_persons, width):
            cells = slice(starts[persons.start], starts[persons.stop])
            own = cells.start + np.flatnonzero(self.score[cells] != NOT_ADMINISTERED)
            part = data.person[own], data.item[own], own
            part = self._with_absent(persons, cells, *part) if absent else part
            start, end = end, end + len(part[0])
            person[start:end], item[start:end], places[start:end] = part
        score = np.append(self.score, np.int8(OMITTED))[places]
        responses = {name: padded(column, places) for name, column in data.responses.items()}
        return replace(data, person=person, item=item, score=score, responses=responses), places

    def _with_absent(
        self, persons: slice, cells: slice, person: np.ndarray, item: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some persons' responses, with the pairs that their recorded `cells` lack."""
        data, absent = self.recorded, self.offered[self.booklet[persons]]
        absent[data.person[cells] - persons.start, data.item[cells]] = False
        more_person, more_item = absent.nonzero()
        person, item = np.append(person, more_person + persons.start), np.append(item, more_item)
        rank = 0 if self._rank is None else self._rank[item]
        order = np.argsort(person * data.n_items + rank, kind="stable")
        return person[order], item[order], np.append(places, np.full(len(more_item), -1))[order]

    @cached_property
    def _rank(self) -> np.ndarray | None:
        """Each item's place in the order that all persons share, if there is one."""
        data, n = self.recorded, self.recorded.n_items
        same_person = data.person[1:] == data.person[:-1]
        if not (same_person & (data.item[1:] < data.item[:-1])).any():
            return np.arange(n)
        steps = pd.unique(np.concatenate([_steps(part) for part in data.in_blocks()]))
        if len(steps) > n * (n - 1) / 2:
            return None
        try:
            _in_order(steps[: 2 * n], n)  # in a log, the first steps already go round in a circle
            return np.argsort(_in_order(steps, n))
        except CycleError:
            return None

    def design_columns(self, groups: Groupings) -> list[str] | None:
        """`guess.design_columns` for these cells; of a huge table, for evenly spaced persons."""
        data = self.recorded
        step = -(-data.n_persons * data.n_items // MOST_PAIRS)
        place = np.arange(data.n_items) if self._rank is None else self._rank
        empty, filled, starts = [], [], data.starts
        for rows in blocks(-(-data.n_persons // step), data.n_items):
            first, last = rows.start * step, min(rows.stop * step, data.n_persons)
            own = data.select(np.arange(starts[first], starts[last]))
            own = own.select(own.person % step == 0) if step > 1 else own
            grid = np.full((rows.stop - rows.start, data.n_items), EMPTY, dtype=np.int8)
            grid[own.person // step - rows.start, place[own.item]] = own.score
            empty.append(as_bits(grid == EMPTY))
            filled.append(as_bits(_filled(grid)))
        cells = Cells(np.vstack(empty), np.vstack(filled), data.n_items)
        return design_columns(cells, self.booklet[::step], among(groups, slice(None, None, step)))


def _steps(data: Dataset) -> np.ndarray:
    """The pairs of items that follow each other, each as `before * n_items + after`."""
    same_person = data.person[1:] == data.person[:-1]
    before, after = data.item[:-1][same_person], data.item[1:][same_person]
    return pd.unique(before.astype(np.int64) * data.n_items + after)


def _in_order(steps: np.ndarray, n: int) -> list[int]:
    """The items in an order that keeps the `_steps`."""
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(n), ()))
    for step in steps.tolist():
        sorter.add(step % n, step // n)
    return list(sorter.static_order())


def _filled(scores: np.ndarray) -> np.ndarray:
    return scores >= NOT_REACHED


def _answered(data: Dataset, booklet: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Booklets x items: whether anyone has a response. The first cells often settle it."""
    answered = np.zeros(size, dtype=bool)
    for cells in (slice(_FIRST_CELLS), *blocks(len(data.score))):
        places = booklet[data.person[cells]] * size[1] + data.item[cells]
        answered.ravel()[places[_filled(data.score[cells])]] = True
        if answered.all():
            break
    return answered


def _booklet(data: Dataset, name: str) -> np.ndarray:
    column = data.persons.get(name)
    if not isinstance(column, Factor):
        raise InputError(f"The booklet {name!r} must have one value for each person.")
    if lacking := np.count_nonzero(column.codes < 0):
        raise InputError(f"The booklet {name!r} is empty for {lacking:,} of the persons.")
    return column.codes


def with_tails_not_reached(data: Dataset) -> np.ndarray:
    """The scores, with the gaps after each person's last answer as not reached."""
    last = np.full(data.n_persons, -1)
    last[data.person[data.observed]] = np.flatnonzero(data.observed)
    trailing = np.arange(len(data.score)) > last[data.person]
    return np.where(trailing, np.int8(NOT_REACHED), data.score)
