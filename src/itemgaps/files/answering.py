"""Whether persons answer: their gaps by kind, and the scale of the propensity to answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset, Factor
from itemgaps.errors import InputError
from itemgaps.wording import option, some

if TYPE_CHECKING:
    from itemgaps.files.loaded import Loaded

ANSWERING, SUFFIX = "answering", "_answered"
_FEWEST_WITH_BOTH = 5


class GapCounts(NamedTuple):
    """Each person's number of responses of each kind."""

    observed: np.ndarray
    omitted: np.ndarray
    not_reached: np.ndarray

    @classmethod
    def of(cls, loaded: Loaded, kept: np.ndarray) -> GapCounts:
        """Of the persons `kept`, without the pairs that a long file merely lacks."""
        counts = loaded.as_recorded.counts("person")
        return cls(*(counts[kind][kept] for kind in cls._fields))

    @classmethod
    def in_data(cls, data: Dataset) -> GapCounts:
        gaps = (data.person[data.score == kind] for kind in (OMITTED, NOT_REACHED))
        return cls(data.count_scores(), *(np.bincount(p, minlength=data.n_persons) for p in gaps))

    @property
    def omitted_rate(self) -> np.ndarray:
        """Among the items that a person reached; NaN where there are none."""
        reached = self.observed + self.omitted
        return self.omitted / np.where(reached > 0, reached, np.nan)

    @property
    def absent(self) -> np.ndarray:
        """The persons who did not take the test: those who were given no item, and those without
        a score if they are too many to be the last of those who skip nearly everything."""
        silent, given = self.observed == 0, np.sum(self, axis=0) > 0
        nearly_silent = (self.observed <= 2) & (self.observed > 0) & (self.observed < self.gaps)
        return silent & (~given | (np.sum(silent & given) > nearly_silent.sum()))

    @property
    def gaps(self) -> np.ndarray:
        return self.omitted + self.not_reached

    @property
    def show_not_reached(self) -> bool:
        """Whether enough persons who did not finish both answer and omit, so that the number not
        reached has an estimable effect on ability and on answering."""
        return int(np.count_nonzero(np.min(self, axis=0))) >= _FEWEST_WITH_BOTH


def column_prefixes(scales: Sequence[str]) -> dict[str, str]:
    """What each scale's columns of person scores begin with: nothing, for a test's only scale."""
    lone = len(set(scales) - {ANSWERING}) == 1
    return {name: "" if lone and name != ANSWERING else f"{name}_" for name in scales}


def with_answering(data: Dataset) -> Dataset:
    """The data with one more item for each: 1 where it was answered, and 0 where it was omitted.

    These form the scale `answering` (Holman and Glas, 2005). An item that was not reached has no
    such response, nor has an absent person. The file's own items keep their places, at the start of
    the item table.
    """
    names = data.item_names.tolist()
    indicators = [name + SUFFIX for name in names]
    scale = data.item_scales
    _check_room(data, scale, indicators)
    person, item, score = _with_indicators(data)
    added = np.full(data.n_items, len(scale.levels))
    return replace(
        data,
        person=person,
        item=item,
        score=score,
        items={data.item_id: Factor(np.arange(2 * len(names)), (*names, *indicators))},
        responses={},
        categories=np.append(data.top_scores.astype(int) + 1, np.full(data.n_items, 2)),
        lowest=np.append(data.lowest_values, np.zeros(data.n_items, dtype=np.int8)),
        scale=Factor(np.append(scale.codes, added), (*scale.levels, ANSWERING)),
    )


def _with_indicators(data: Dataset) -> list[np.ndarray]:
    """The person, item and score of each person's responses, followed by their indicators."""
    counts = GapCounts.in_data(data)
    present = ~counts.absent
    size = len(data.score) + np.sum((counts.observed + counts.omitted)[present])
    both, end = [np.empty(size, own.dtype) for own in (data.person, data.item, data.score)], 0
    for block in data.in_blocks():
        reached = block.select((block.score != NOT_REACHED) & present[block.person])
        person = np.append(block.person, reached.person)
        item = np.append(block.item, reached.item + np.int32(data.n_items))
        score = np.append(block.score, reached.observed)
        order, start, end = np.argsort(person, kind="stable"), end, end + len(person)
        for whole, part in zip(both, (person, item, score), strict=True):
            whole[start:end] = part.take(order)
    return both


def _check_room(data: Dataset, scale: Factor, indicators: list[str]) -> None:
    propensity = option("propensity", True)
    if not np.any(data.score == OMITTED):
        raise InputError(
            f"{propensity} models the omitted responses, and there are none. Declare their code "
            f"with {option('omitted')}. If empty cells, or pairs that a long file lacks, were "
            f"omitted, say {option('empty', 'omitted')}. To do without it where given items were "
            f"calibrated with it, say {option('wrong', 'none')}."
        )
    if ANSWERING in scale.levels:
        raise InputError(f"{propensity} adds the scale {ANSWERING}. Give yours another name.")
    if taken := np.intersect1d(indicators, data.item_names).tolist():
        raise InputError(f"{propensity} adds the items {some(taken)}. Leave out those of the file.")
