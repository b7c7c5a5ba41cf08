"""How the persons were sampled."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from itemgaps.data.grouped import blocks

_CLEAR_CHANGE = 0.25  # of a person's largest; smaller ones are adjustments for non-response


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    """Persons sampled independently or in `clusters`, within any `strata`, or as `replicates` say.

    `weights`, `clusters` and `strata` have a value a person, and `replicates` a row of weights. The
    sampling variance is `factor` times the sum of the squared deviations of the replicates'
    estimates from the full sample's. Beside replicates, `clusters` only serve to count the degrees
    of freedom.
    """

    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None
    replicates: np.ndarray | None = None
    factor: float = 1.0
    strata: np.ndarray | None = None

    def __getitem__(self, persons: np.ndarray) -> SamplingDesign:
        if persons.dtype == bool and persons.all():
            return self
        arrays = {name: a[persons] for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        return replace(self, **arrays)

    @property
    def independent(self) -> bool:
        return self.clusters is None and self.replicates is None and self.strata is None


SIMPLE_RANDOM = SamplingDesign()


def replicate_units(replicates: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A number from 0 for the persons whose weights the same replicates raise, and lower."""
    parts = []
    for block in blocks(*replicates.shape):
        change = replicates[block] - (1 if weights is None else weights[block, None])
        least = _CLEAR_CHANGE * np.abs(change).max(axis=1, keepdims=True)
        parts.append(np.packbits(np.hstack([change > least, change < -least]), axis=1))
    signs = np.ascontiguousarray(np.vstack(parts))
    patterns = signs.view(f"V{signs.shape[1]}")[:, 0]
    new = np.append(True, patterns[1:] != patterns[:-1])  # a school's persons are sorted only once
    return np.unique(patterns[new], return_inverse=True)[1][new.cumsum() - 1]
