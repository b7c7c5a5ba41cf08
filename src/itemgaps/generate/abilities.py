"""Normal abilities on several scales, in groups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Factor, numbered
from itemgaps.errors import InputError

_NODES = 41


@dataclass(frozen=True, eq=False)
class Abilities:
    """Each group has its `shares` of the persons, and the same `means` and `sds` on all scales.

    Within a group any two scales have the `correlation`. Over all groups, each has mean 0 and SD 1.
    """

    groups: Factor
    shares: np.ndarray
    means: np.ndarray
    sds: np.ndarray
    scales: int
    correlation: float

    @classmethod
    def of(
        cls,
        persons: int,
        means: tuple[float, ...],
        sds: float | tuple[float, ...],
        scales: int,
        correlation: float,
    ) -> Abilities:
        """The persons join the groups in turn. The `means` and `sds` are on any metric."""
        if not 1 <= len(means) <= persons or np.size(sds) not in (1, len(means)):
            raise InputError("Each group needs a person, a mean, and an SD unless all share one.")
        groups = Factor(np.arange(persons) % len(means), numbered(len(means)).levels)
        shares = np.bincount(groups.codes) / persons
        centred, spreads = means - shares @ means, np.broadcast_to(sds, len(means))
        unit = np.sqrt(shares @ (centred**2 + spreads**2))
        return cls(groups, shares, centred / unit, spreads / unit, scales, correlation)

    @property
    def overall_correlation(self) -> float:
        return float(self.shares @ (self.means**2 + self.correlation * self.sds**2))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """The abilities (scale, person)."""
        group = self.groups.codes
        common, own = rng.normal(size=len(group)), rng.normal(size=(self.scales, len(group)))
        return self._ability(group, common, own)

    def quadrature(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Abilities (shared node, own node), with the weights along each axis.

        Given a shared node, which is a group and a value of the scales' common factor, the scales
        are independent.
        """
        nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
        weights /= weights.sum()
        group, common = np.divmod(np.arange(len(self.means) * _NODES), _NODES)
        abilities = self._ability(group[:, None], nodes[common, None], nodes)
        return abilities, self.shares[group] * weights[common], weights

    def _ability(self, group: np.ndarray, common: np.ndarray, own: np.ndarray) -> np.ndarray:
        shared = self.correlation * (self.scales > 1)
        standard = np.sqrt(shared) * common + np.sqrt(1 - shared) * own
        return self.means[group] + self.sds[group] * standard
