"""How often each item is omitted or not reached, by ability and by position in the test."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, OMITTED
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.own_data.checks.item_checks import ItemChecks

_KINDS = {"omitted": OMITTED, "not reached": NOT_REACHED}
_MOST_POSITIONS = 36


@dataclass(frozen=True, eq=False)
class GapProfiles:
    """For each kind of gap that occurs, the moments (the file's item, band) of the ability or the
    position, and of whether the response is such a gap."""

    by_ability: dict[str, Moments]
    by_position: dict[str, Moments]

    @classmethod
    def of(cls, checks: ItemChecks) -> GapProfiles:
        """Ability is the EAP on the item's scale. A position counts the person's own items."""
        data, fit, edges = checks.with_gaps, checks.fit, checks.left_out.edges
        kinds = {name: kind for name, kind in _KINDS.items() if kind in data.score}
        eaps = np.array([scale.eaps for scale in fit.scales.values()])
        bands = np.array([np.searchsorted(*each) for each in zip(edges, eaps, strict=True)])
        longest, weights = int(np.diff(data.starts).max()), data.weights
        width = math.ceil(longest / _MOST_POSITIONS)
        by_ability, by_position = (
            {name: Moments.empty((data.n_items, count)) for name in kinds}
            for count in (edges.shape[1] + 1, math.ceil(longest / width))
        )

        def add(to: dict[str, Moments], values: np.ndarray, band: np.ndarray) -> None:
            for name, moments in to.items():
                cells, gap = block.item * moments.count.shape[1] + band, block.score == kinds[name]
                moments.add(cells, values, gap.view(np.int8), block.person, weights)

        for block in data.in_blocks() if kinds else ():
            own = fit.items.scale_codes.take(block.item) * data.n_persons + block.person
            add(by_ability, eaps.take(own), bands.take(own))
            first = data.starts[block.person[0]]
            before = np.arange(first, first + len(own)) - data.starts.take(block.person)
            add(by_position, before + 1.0, before // width)
        return cls(by_ability, by_position)
