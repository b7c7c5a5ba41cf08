"""The scales of a test. Each item is on one, so a person's likelihood has a factor for each."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.errors import InputError
from itemgaps.models.irt.patterns import FractionalPatterns, Patterns
from itemgaps.wording import some

MOST_SCALES = 11
"""Ten, and the propensity to answer."""


@dataclass(frozen=True, eq=False)
class Scale:
    """`items` are rows of the whole test. `patterns` numbers them from 0."""

    name: str
    items: np.ndarray
    patterns: Patterns

    @cached_property
    def rows(self) -> np.ndarray | slice:
        """The `items` as a slice, which is quicker, where they are neighbours."""
        first, last = int(self.items[0]), int(self.items[-1])
        return slice(first, last + 1) if last - first < len(self.items) else self.items

    @cached_property
    def answered(self) -> np.ndarray:
        """True for each person with a score."""
        return np.diff(self.patterns.starts) > 0


def scale_of_items(data: Dataset) -> Factor:
    """Each item's scale, among those that have items."""
    if data.scale is None:
        return data.item_scales
    if stray := data.item_names[data.scale.codes < 0].tolist():
        raise InputError(f"Every item must be on one of the scales, and {some(stray)} is on none.")
    used, codes = np.unique(data.scale.codes, return_inverse=True)
    if len(used) > MOST_SCALES:
        raise InputError(
            f"The items are on {len(used)} scales, and a calibration takes ten beside the "
            "propensity to answer. Merge some, or calibrate them in several sets."
        )
    return Factor(codes, tuple(data.scale.levels[k] for k in used))


def split(
    data: Dataset, scale: Factor, n_scores: int, fraction: float | None = None
) -> tuple[Scale, ...]:
    """The responses of each scale. Omissions are skipped, or count as a `fraction` right."""
    scales = []
    for k, name in enumerate(scale.levels):
        items = np.flatnonzero(scale.codes == k)
        if fraction is None:
            patterns = Patterns.of(data, n_scores, items)
        else:
            patterns = FractionalPatterns.with_credit(data, fraction, items)
        scales.append(Scale(name, items, patterns))
    return tuple(scales)
