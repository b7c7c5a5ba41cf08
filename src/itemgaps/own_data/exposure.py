"""How a column of the persons goes with the items that they were given."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor
from itemgaps.data.grouped import within_groups
from itemgaps.files.cells import crossed
from itemgaps.files.guess.categories import are_whole
from itemgaps.files.guess.names import MOST_VALUES
from itemgaps.formula.coding import as_factor
from itemgaps.models.irt.association import items_given

MOST_LEVELS = 100
FEWEST_PERSONS = 20
_BINS = 5
_FEWEST_IN_A_CLASS = 5
_MOST_CELLS = 20_000_000  # of groups by items
_RARER = 5
"""A level decides an item that it is given this many times as seldom, or as often, as the rest."""
_LEAST_SHARE = 0.1
_NEARLY_ALL = 0.7  # as empty cells may also be omissions
_FIRST_STAGES = 30  # whose totals are tried


def categories_of(column: Column) -> Factor | None:
    """The column's groups, unless it is a measurement."""
    if isinstance(column, Factor):
        return column
    values = column[np.isfinite(column)]
    most = min(MOST_LEVELS, len(values) // FEWEST_PERSONS) if are_whole(values) else 0
    return as_factor(column) if len(np.unique(values)) <= max(most, MOST_VALUES) else None


def levels_of(column: Column) -> np.ndarray:
    """Each person's group, or fifth of a measurement; -1 where it is missing."""
    if (factor := categories_of(column)) is not None:
        return np.maximum(factor.codes, -1)
    values = np.asarray(column)
    cuts = np.quantile(values[np.isfinite(values)], np.arange(1, _BINS) / _BINS)
    return np.where(np.isfinite(values), np.searchsorted(cuts, values), -1)


def _present(data: Dataset, levels: np.ndarray) -> np.ndarray:
    """The levels, with -1 for the persons without any response: they say nothing of booklets."""
    return np.where(np.diff(data.starts) > 0, levels, -1)


def merged_by_items(data: Dataset, groups: Factor) -> Factor | None:
    """Many small groups, such as classes, merged where they were given the same items.

    None unless nearly all groups had one booklet each. Rare booklets are missing.
    """
    levels, count = _present(data, np.maximum(groups.codes, -1)), len(groups.levels)
    sizes = np.bincount(levels + 1, minlength=count + 1)[1:]
    if sizes.sum() < _FEWEST_IN_A_CLASS * count or count * data.n_items > _MOST_CELLS:
        return None
    given = items_given(data, levels, count)
    uniform = given.sum(axis=1) >= _NEARLY_ALL * sizes * np.count_nonzero(given, axis=1)
    booklet = np.unique(np.packbits(given > 0, axis=1), axis=0, return_inverse=True)[1]
    common = (np.bincount(booklet, sizes) >= FEWEST_PERSONS)[booklet] & uniform & (sizes > 0)
    if sizes[common].sum() < _NEARLY_ALL * sizes.sum():
        return None
    _, firsts, merged = np.unique(booklet[common], return_index=True, return_inverse=True)
    codes = np.full(count + 1, -1)
    codes[1:][common] = merged
    names = [f"{groups.levels[k]} and others" for k in np.flatnonzero(common)[firsts]]
    return Factor(codes[np.maximum(groups.codes, -1) + 1], tuple(names))


def completed_by_items(data: Dataset, groups: Factor) -> Factor:
    """Groups that decide the booklet, where a person without one joins the likeliest for their
    items. So do those of a group without responses, as it could have no mean."""
    levels = _present(data, np.maximum(groups.codes, -1))
    if (levels >= 0).all():
        return groups
    used = np.unique(levels[levels >= 0])
    codes = np.where(levels < 0, -1, np.searchsorted(used, levels))
    given = items_given(data, codes, len(used))
    shares = np.log((given + 0.5) / (given + 0.5).sum(axis=1, keepdims=True))
    lacking = data.select_persons(codes < 0)
    fits = [np.bincount(lacking.person, own[lacking.item], lacking.n_persons) for own in shares]
    own = np.isin(groups.codes, used)
    codes[codes < 0] = np.argmax(fits, axis=0)
    codes[own] = np.searchsorted(used, groups.codes[own])
    return Factor(codes, tuple(groups.levels[k] for k in used))


@dataclass(frozen=True, eq=False)
class Exposure:
    """`given` (level, item) counts the responses in `data`, whose persons have these `levels`.

    Those of the level -1 take no part.
    """

    data: Dataset
    levels: np.ndarray
    given: np.ndarray

    @classmethod
    def of(cls, data: Dataset, levels: np.ndarray) -> Exposure | None:
        """Of the levels that are large enough, if there are two. Level -1 is none."""
        levels = _present(data, levels)
        large = np.bincount(levels + 1) >= FEWEST_PERSONS
        large[0] = False
        if not 2 <= (count := large.sum()) <= MOST_LEVELS:
            return None
        levels = np.where(large, np.cumsum(large) - 1, -1)[levels + 1]
        return cls(data, levels, items_given(data, levels, count))

    def of_members(self) -> Exposure:
        """The same without the persons who take no part."""
        kept = self.levels >= 0
        return Exposure(self.data.select_persons(kept), self.levels[kept], self.given)

    def _rates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How often each level is given each item, how often the others are, and if it decides."""
        sizes = np.bincount(self.levels + 1)[1:, None]
        own = self.given / sizes
        rest = (self.given.sum(axis=0) - self.given) / (sizes.sum() - sizes)
        high, low = np.maximum(own, rest), np.minimum(own, rest)
        smaller = np.minimum(sizes, sizes.sum() - sizes)
        return own, rest, (_RARER * low < high) & (high * smaller >= FEWEST_PERSONS)

    @property
    def is_decided(self) -> bool:
        """Whether a good part of some level's test is its own, or is the others' alone."""
        own, rest, decided = self._rates()
        apart = np.sum(np.abs(own - rest) * decided, axis=1)
        return bool(np.any(apart > _LEAST_SHARE * np.sum(own + rest, axis=1)))

    def with_shared_items(self) -> tuple[Exposure, np.ndarray]:
        """The members of all levels, and the items that none decides. Where there are no such
        items, the same for the two levels that share the most."""
        own, _, decided = self._rates()
        shared = np.all(~decided & (own != 0), axis=0)
        if shared.any() or len(own) == 2:
            return self.of_members(), shared
        overlap = np.triu(np.sqrt(own) @ np.sqrt(own).T, 1)
        pair = np.unravel_index(overlap.argmax(), overlap.shape)
        two = Exposure.of(self.data, np.where(np.isin(self.levels, pair), self.levels, -1))
        return two.with_shared_items() if two else (self.of_members(), shared)

    def told_by_scores(self, shared: np.ndarray) -> float:
        """The most that a total on the `shared` items adds to the log-likelihood of the persons'
        levels, less one for each parameter that this takes.

        A routing stage is most often the first. It is among the items that all were given, or
        where there are none, among those that all levels get equally often.
        """
        own, rest, _ = self._rates()
        errors = np.sqrt(np.maximum(own, rest) / np.bincount(self.levels)[:, None])
        even = np.all(np.abs(own - rest) <= 4 * errors, axis=0)
        universal = own.min(axis=0) >= _NEARLY_ALL
        items = np.flatnonzero(shared & (universal if universal.any() else even))
        ends = np.unique(np.linspace(len(items), 0, _FIRST_STAGES, endpoint=False).astype(int))
        return max(self._told_by_total(items[:end]) for end in ends)

    def _told_by_total(self, items: np.ndarray) -> float:
        data = self.data.select(np.isin(self.data.item, items))
        score, size = data.score.clip(min=0), data.n_persons
        totals = np.floor(np.bincount(data.person, within_groups(data.item, score), size) + 1e-6)
        lengths = np.bincount(data.person, minlength=size)
        both = crossed(lengths, (totals - totals.min()).astype(int))
        return _fit(self.levels, both) - _fit(self.levels, lengths)


def _fit(levels: np.ndarray, predictor: np.ndarray) -> float:
    """The levels' log-likelihood with shares for each value of the predictor, less those shares."""
    rows, width = np.unique(predictor, return_inverse=True)[1], levels.max() + 1
    counts = np.bincount(rows * width + levels, minlength=(rows.max() + 1) * width)
    shares = counts / np.repeat(np.bincount(rows), width)
    seen = counts > 0
    return float(counts[seen] @ np.log(shares[seen]) - seen.sum() + rows.max() + 1)
