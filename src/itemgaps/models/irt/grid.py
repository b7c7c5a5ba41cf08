"""The equally spaced grid on which ability is integrated out.

The trapezoid rule's error for a normal density is about 2 exp(-2 pi^2 sd^2 / spacing^2), so a
grid is as good as exact once its spacing is near the narrowest posterior's SD.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.irt.likelihood import BLOCK

MOST_NODES = 4096
_FEWEST_NODES = 32
_NO_WEIGHT = -1e4
# Over the slope: the SD of a normal density that is as hard to integrate as a logistic curve.
_CURVE_WIDTH = 1.3


class Posteriors(Protocol):
    """Each person's prior mean and posterior moments, and the priors' SD in each group."""

    @property
    def prior_means(self) -> np.ndarray: ...
    @property
    def sd(self) -> np.ndarray | float: ...
    @property
    def means(self) -> np.ndarray: ...
    @property
    def variances(self) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Grid:
    """Nodes with the logs of their weights. Weightless nodes fill up the last SIMD block."""

    nodes: np.ndarray
    log_weights: np.ndarray
    spacing: float

    @classmethod
    def between(cls, lower: float, upper: float, count: int) -> Grid:
        spacing = (upper - lower) / (count - 1)
        steps = np.arange(_whole_blocks(count))
        log_weights = np.where(steps < count, math.log(spacing), _NO_WEIGHT)
        return cls(lower + spacing * steps, log_weights, spacing)

    def resolves(self, sd: float) -> bool:
        """Whether a normal density with this SD is integrated to within 3e-4."""
        return sd >= self.spacing / 1.5


@dataclass(frozen=True)
class Needs:
    """The range that a grid must cover, and its widest spacing."""

    lower: float
    upper: float
    spacing: float

    def met_by(self, grid: Grid) -> bool:
        covered = grid.nodes[0] <= self.lower and grid.nodes[-1] >= self.upper
        return bool(covered and grid.spacing <= self.spacing)

    @property
    def _count(self) -> int:
        """With some room to spare, so that a grid lasts while the estimates move."""
        steps = math.ceil(1.08 * (self.upper - self.lower) / self.spacing)
        return _whole_blocks(max(steps + 1, _FEWEST_NODES))

    @property
    def affordable(self) -> bool:
        return self._count <= MOST_NODES

    def widened(self) -> Needs:
        """Twice the range."""
        half = (self.upper - self.lower) / 2
        return Needs(self.lower - half, self.upper + half, self.spacing)

    def grid(self) -> Grid:
        width, count = self.upper - self.lower, self._count
        if not self.affordable:
            raise EstimationError(
                f"Ability would need a grid of more than {MOST_NODES} nodes: the items or the "
                "background variables determine it almost exactly. Look for repeated items, and "
                "for a background variable that was computed from the scores."
            )
        spare = ((count - 1) * self.spacing / width) ** 0.4 - 1
        return Grid.between(self.lower - spare * width / 2, self.upper + spare * width / 2, count)


@dataclass(frozen=True)
class Accuracy:
    """The SDs that a grid covers on either side, and its spacing in SDs."""

    reach: float
    ratio: float

    def guess(self, mean: float, sd: float, information: float) -> Needs:
        """The needs by the population and the test's information, before any posterior is known."""
        spacing = self.ratio / math.sqrt(information + sd**-2)
        return Needs(mean - self.reach * sd, mean + self.reach * sd, spacing)

    def needs(self, grid: Grid, posteriors: Posteriors, steepest: float) -> Needs:
        """What the posteriors, computed on `grid`, call for."""
        means, sds = posteriors.means, np.sqrt(posteriors.variances)
        reaches = self.reach * sds
        prior_means = posteriors.prior_means
        prior_reach = self.reach * np.max(posteriors.sd)
        lower = min(prior_means.min() - prior_reach, (means - reaches).min())
        upper = max(prior_means.max() + prior_reach, (means + reaches).max())
        # A posterior that sits on one node seems narrower than it is, so refine by steps.
        # The prior's SD gets room to shrink, for the draws and refits on this grid.
        narrowest = max(min(sds.min(), np.min(posteriors.sd) / 3), grid.spacing / 3)
        return Needs(lower, upper, self.ratio * min(narrowest, _CURVE_WIDTH / max(steepest, 1e-9)))


ROUGH = Accuracy(3.5, 1.9)
"""For the early iterations of a calibration."""

DRAWS = Accuracy(4.6, 1.35)
"""Each person's likelihood is right to about 1e-4."""

EXACT = Accuracy(5.7, 1.2)
"""The log-likelihood of a whole sample is right to about 1e-4."""


def _whole_blocks(count: int) -> int:
    return -(-count // BLOCK) * BLOCK
