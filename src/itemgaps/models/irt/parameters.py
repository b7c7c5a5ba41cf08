"""The parameters of a calibration by name, and their places in the vector that is optimised."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

FIXED = -1
"""The place of a parameter that is not estimated. In a vector with one spare entry at its end, it
indexes that entry."""


class Parameters(NamedTuple):
    """One entry for each parameter: its value, its derivative or its place.

    `items` is shaped like `Curves.values`. In each group the scales are normal, around the `means`
    (group, scale) plus the `effects` (covariate, scale) of the centred covariates, and with the
    `log_sds` and `angles` of `Normals`.
    """

    items: np.ndarray
    means: np.ndarray
    effects: np.ndarray
    log_sds: np.ndarray
    angles: np.ndarray

    def flat(self) -> np.ndarray:
        return np.concatenate(self, axis=None)

    def like(self, flat: np.ndarray) -> Parameters:
        """The inverse of `flat`. The parts are views."""
        parts, first = [], 0
        for part in self:
            parts.append(flat[first : first + part.size].reshape(part.shape))
            first += part.size
        return Parameters(*parts)

    def of_population(self, group: int) -> np.ndarray:
        """The entries of a group's means, of the effects, and of the group's spreads."""
        parts = self.means[group], self.effects, self.log_sds[group], self.angles[group]
        return np.concatenate(parts, axis=None)


@dataclass(frozen=True, eq=False)
class ParameterMap:
    """Each parameter's place in the vector of free ones. Tied parameters share a place, and one
    whose place is FIXED keeps its value in `start`."""

    start: Parameters
    places: Parameters

    @cached_property
    def _flat(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the free parameters are in `Parameters.flat`, and their places."""
        places = self.places.flat()
        free = np.flatnonzero(places != FIXED)
        return free, places[free]

    @cached_property
    def _start(self) -> np.ndarray:
        return self.start.flat()

    @cached_property
    def sharers(self) -> np.ndarray:
        """The number of parameters at each place."""
        return np.bincount(self._flat[1])

    @property
    def size(self) -> int:
        return len(self.sharers)

    @cached_property
    def free_items(self) -> np.ndarray:
        return self.places.items != FIXED

    def difficulties(self, top_scores: np.ndarray) -> np.ndarray:
        """The place of each item's last intercept, which is FIXED only in an anchor."""
        return self.places.items[np.arange(len(top_scores)), np.maximum(top_scores, 1)]

    @cached_property
    def first_at_place(self) -> np.ndarray:
        """True for one item parameter at each place, so that a shared one's prior counts once."""
        first = np.zeros(self.places.items.shape, dtype=bool)
        first.flat[np.unique(self.places.items, return_index=True)[1]] = True
        return first & self.free_items

    @cached_property
    def unshared_pairs(self) -> np.ndarray:
        """True for the pairs (item, parameter, parameter) that are free and the item's alone."""
        alone = np.append(self.sharers == 1, False)[self.places.items]
        return alone[:, :, None] & alone[:, None, :]

    def values(self, vector: np.ndarray) -> Parameters:
        """All parameters, given the free ones."""
        free, places = self._flat
        flat = self._start.copy()
        flat[free] = vector[places]
        return self.start.like(flat)

    def total(self, entries: Parameters) -> np.ndarray:
        """The sum at each place, which is the chain rule for derivatives."""
        free, places = self._flat
        return np.bincount(places, entries.flat().take(free)).astype(float, copy=False)

    def average(self, entries: Parameters) -> np.ndarray:
        """The mean at each place, which is the inverse of `values`."""
        return self.total(entries) / self.sharers


def add_blocks(matrix: np.ndarray, places: np.ndarray, blocks: np.ndarray) -> None:
    """Add square `blocks` (..., k, k) to the rows and columns `places` (..., k) of `matrix`."""
    rows, columns = places[..., :, None], places[..., None, :]
    free = (rows != FIXED) & (columns != FIXED)
    np.add.at(matrix.reshape(-1), (rows * len(matrix) + columns)[free], blocks[free])
