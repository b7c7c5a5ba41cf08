"""The sets of items whose difficulties can be compared, because persons or anchors connect them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.files.cells import crossed


@dataclass(frozen=True, eq=False)
class LinkedSets:
    """`items` numbers each item's set, or is -1 for one that says nothing of ability.

    `persons` has an array for each scale that falls apart: each person's set on it, or -1.
    """

    items: np.ndarray
    persons: list[np.ndarray]

    @classmethod
    def of(cls, data: Dataset, known: np.ndarray) -> LinkedSets:
        """Items with the same number above 0 in `known` are linked by their given parameters."""
        scale, used = data.item_scales.codes, _informative(data, known > 0)
        anchors, count = np.flatnonzero(known), int(scale.max()) + 1
        pairs = [_pairs(known[anchors] * count + scale[anchors], anchors, data.n_items)]
        for person, item in _scored(data, used):
            pairs.append(_pairs(person * count + scale[item], item, data.n_items))
        sets = _components(np.concatenate(pairs), data.n_items)
        persons = []
        for k in range(count):
            if len(np.unique(sets[(scale == k) & (sets >= 0)])) > 1:
                persons.append(np.full(data.n_persons, -1))
                for person, item in _scored(data, used & (scale == k)):
                    persons[-1][person] = sets[item]
        return cls(sets, [own for own in persons if len(np.unique(own[own >= 0])) > 1])

    @property
    def are_one(self) -> bool:
        """Whether each scale is one set with all its items, which more persons cannot change."""
        return not self.persons and self.items.min() >= 0

    def cells(self, within: np.ndarray) -> np.ndarray:
        """The persons' cells `within`, divided by their sets."""
        return reduce(crossed, self.persons, within)

    def apart(self, groups: Factor) -> list[list[str]]:
        """The groups in sets between which no item links, or nothing if all are linked."""
        for sets in self.persons:
            both, count = (sets >= 0) & (groups.codes >= 0), len(groups.levels)
            joined = _components(_pairs(sets[both], groups.codes[both], count), count)
            if joined.max() > 0:
                levels = np.array(groups.levels)
                return [levels[joined == k].tolist() for k in range(joined.max() + 1)]
        return []


def _informative(data: Dataset, known: np.ndarray) -> np.ndarray:
    """True for each item that is `known`, or has different scores."""
    one, used = np.full(data.n_items, -1, dtype=data.score.dtype), known.copy()
    for block in data.in_blocks():
        item, score = block.item[block.observed], block.score[block.observed]
        before = one.copy()
        one[item] = score
        used |= (before >= 0) & (before != one)
        used[item[score != one[item]]] = True
    return used


def _scored(data: Dataset, items: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The person and item of each score on these `items` (a mask), in blocks."""
    for block in data.in_blocks():
        own = block.observed & items[block.item]
        yield block.person[own], block.item[own]


def _pairs(holders: np.ndarray, held: np.ndarray, count: int) -> np.ndarray:
    """Pairs of the `count` things, as numbers, that connect those with a common holder."""
    one_held = np.zeros(holders.max(initial=0) + 1, dtype=held.dtype)
    one_held[holders] = held
    return pd.unique(held * np.int64(count) + one_held[holders])


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    """Number the `count` things so that those of a pair agree; -1 for one that is in none."""
    one, other = np.divmod(pairs, count)
    labels = np.arange(count)
    while np.any(labels[one] != labels[other]):  # each set's label sinks to that of its first
        np.minimum.at(labels, labels[one], labels[other])
        np.minimum.at(labels, labels[other], labels[one])
        labels = labels[labels]
    used = np.bincount(one, minlength=count) > 0
    return np.where(used, np.searchsorted(np.unique(labels[used]), labels), -1)
