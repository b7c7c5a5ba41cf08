"""Each scale's item scores, with reversed items turned round, and the persons' totals."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import InputError

WHOLE_TEST = "score"
"""The name of the one scale of items that have none."""

_AT_AN_END = 30  # if so many persons chose a value, someone would have chosen the next


@dataclass(frozen=True, eq=False)
class ScaleScores:
    """`values` (item, person) are in the file's own coding, with NaN for a gap.

    A reversed item's value x was replaced by its entry in `turned` less x.
    """

    items: list[str]
    values: np.ndarray
    turned: dict[str, int]

    def __getitem__(self, persons: np.ndarray) -> "ScaleScores":
        return ScaleScores(self.items, self.values[:, persons], self.turned)

    @property
    def totals(self) -> np.ndarray:
        """NaN for a person who lacks an item."""
        return self.values.sum(axis=0, dtype=float)


def scale_scores(data: Dataset, reversed_items: Collection[str] = ()) -> dict[str, ScaleScores]:
    """A reversed item is mirrored in its range, whose ends nobody need have chosen."""
    values = np.full((data.n_items, data.n_persons), np.nan, dtype=np.float32)
    lowest, scored = data.lowest_values.astype(int), data.select(data.observed)
    values[scored.item, scored.person] = scored.score + lowest[scored.item]
    if np.count_nonzero(~np.isnan(values)) < len(scored.score):
        raise InputError("A scale takes one score for each person and item, but some have several.")
    highest, names = lowest + data.top_scores, data.item_names.tolist()
    rated = (lowest != 0) | (highest > 1)
    at_lowest, at_highest = ((values == end[:, None]).sum(axis=1) for end in (lowest, highest))
    scales = {}
    for code, name in enumerate([WHOLE_TEST] if data.scale is None else data.scale.levels):
        own, turned = data.item_scales.codes == code, {}
        for item in np.flatnonzero(own & np.isin(names, list(reversed_items))):
            alike = own & (rated == rated[item])
            top = _end(highest[item], highest[alike], at_highest[alike])
            bottom = -_end(-lowest[item], -lowest[alike], at_lowest[alike])
            turned[names[item]] = bottom + top
            values[item] = bottom + top - values[item]
        items = [names[item] for item in np.flatnonzero(own)]
        scales[name] = ScaleScores(items, values[own], turned)
    return scales


def _end(own: int, ends: np.ndarray, chosen: np.ndarray) -> int:
    """The top of an item's range: the first from its `own` that surely is one among its scale's."""
    return int(ends[(ends >= own) & (chosen >= _AT_AN_END)].min(initial=ends.max()))
