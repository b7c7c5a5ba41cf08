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
        gaps = {name: data.score == kind for name, kind in _KINDS.items() if kind in data.score}

        def profiles(values: np.ndarray, bands: np.ndarray) -> dict[str, Moments]:
            shape = data.n_items, int(bands.max()) + 1
            cells, persons = data.item * shape[1] + bands, (data.person, data.weights)
            return {
                name: Moments.of(shape, cells, values, gap.view(np.int8), *persons)
                for name, gap in gaps.items()
            }

        eaps = np.array([scale.eaps for scale in fit.scales.values()])
        bands = np.array([np.searchsorted(*each) for each in zip(edges, eaps, strict=True)])
        own = fit.items.scale_codes[data.item], data.person
        before = np.arange(len(data.person)) - data.starts.take(data.person)
        width = math.ceil((before.max() + 1) / _MOST_POSITIONS)
        return cls(profiles(eaps[own], bands[own]), profiles(before + 1.0, before // width))
