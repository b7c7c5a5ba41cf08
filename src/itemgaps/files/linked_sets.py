"""The sets of items whose difficulties can be compared, because persons or anchors connect them."""

from __future__ import annotations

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
        scale = data.item_scales.codes
        person, item = _informative(data, known > 0)
        anchors, count = np.flatnonzero(known).astype(np.int32), int(scale.max()) + 1
        holders, held = np.append(person, data.n_persons + known[anchors]), np.append(item, anchors)
        sets = _components(holders * count + scale[held], held, data.n_items)
        persons = []
        for k in range(count):
            if len(np.unique(sets[(scale == k) & (sets >= 0)])) > 1:
                own = scale[item] == k
                persons.append(np.full(data.n_persons, -1))
                persons[-1][person[own]] = sets[item[own]]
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
            both = (sets >= 0) & (groups.codes >= 0)
            joined = _components(sets[both], groups.codes[both], len(groups.levels))
            if joined.max() > 0:
                levels = np.array(groups.levels)
                return [levels[joined == k].tolist() for k in range(joined.max() + 1)]
        return []


def _informative(data: Dataset, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The person and item of each score on an item that is `known`, or has different scores."""
    observed = data.observed
    person, item, score = data.person[observed], data.item[observed], data.score[observed]
    one, used = np.zeros(data.n_items, dtype=score.dtype), known.copy()
    one[item] = score
    used[item[score != one[item]]] = True
    return (person, item) if used.all() else (person[used[item]], item[used[item]])


def _components(holders: np.ndarray, held: np.ndarray, count: int) -> np.ndarray:
    """Number the `count` things so that those with a common holder agree; -1 if nobody holds it."""
    one_held = np.zeros(holders.max(initial=0) + 1, dtype=held.dtype)
    one_held[holders] = held
    one, other = np.divmod(pd.unique(held * np.int64(count) + one_held[holders]), count)
    labels = np.arange(count)
    while np.any(labels[one] != labels[other]):  # each set's label sinks to that of its first
        np.minimum.at(labels, labels[one], labels[other])
        np.minimum.at(labels, labels[other], labels[one])
        labels = labels[labels]
    used = np.bincount(one, minlength=count) > 0
    return np.where(used, np.searchsorted(np.unique(labels[used]), labels), -1)
