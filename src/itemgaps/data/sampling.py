"""How the persons were sampled."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    """Persons sampled independently, in `clusters`, or as `replicates` describe.

    `weights` and `clusters` have a value a person, and `replicates` a row of weights. The sampling
    variance is `factor` times the sum of the squared deviations of the replicates' estimates from
    the full sample's.
    """

    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None
    replicates: np.ndarray | None = None
    factor: float = 1.0

    def __getitem__(self, persons: np.ndarray) -> SamplingDesign:
        arrays = {name: a[persons] for name, a in vars(self).items() if isinstance(a, np.ndarray)}
        return replace(self, **arrays)

    @property
    def independent(self) -> bool:
        return self.clusters is None and self.replicates is None

    def df(self, independent: np.ndarray | int) -> np.ndarray:
        """The complete-data degrees of freedom, given those of independent persons."""
        if self.replicates is not None:
            return np.minimum(independent, self.replicates.shape[1])
        if self.clusters is not None:
            return np.minimum(independent, len(np.unique(self.clusters)) - 1)
        return np.asarray(independent)


SIMPLE_RANDOM = SamplingDesign()
