"""The equally spaced grid on which ability is integrated out.

The trapezoid rule's error for a normal density is about 2 exp(-2 pi^2 sd^2 / spacing^2), so a
grid is as good as exact once its spacing is near the narrowest posterior's SD.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.irt.posterior import BLOCK

MOST_NODES = 4096
_FEWEST_NODES = 32
_NO_WEIGHT = -1e4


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


@dataclass(frozen=True)
class Needs:
    """The range that a grid must cover, and its widest spacing."""

    lower: float
    upper: float
    spacing: float

    def met_by(self, grid: Grid) -> bool:
        covered = grid.nodes[0] <= self.lower and grid.nodes[-1] >= self.upper
        return bool(covered and grid.spacing <= self.spacing)

    def grid(self) -> Grid:
        """A grid with some room to spare, so that it lasts while the estimates move."""
        width = self.upper - self.lower
        count = _whole_blocks(max(math.ceil(1.08 * width / self.spacing) + 1, _FEWEST_NODES))
        if count > MOST_NODES:
            raise EstimationError(
                f"Ability would need a grid of more than {MOST_NODES} nodes: the items or the "
                "background variables determine it almost exactly. Look for repeated items, and "
                "for a background variable that was computed from the scores."
            )
        spare = ((count - 1) * self.spacing / width) ** 0.4 - 1
        return Grid.between(self.lower - spare * width / 2, self.upper + spare * width / 2, count)


def first_needs(mean: float, sd: float, information: float, *, rough: bool = False) -> Needs:
    """A guess from the population and the test's information, before any posterior is known."""
    reach, ratio = _standard(rough)
    return Needs(mean - reach * sd, mean + reach * sd, ratio / math.sqrt(information + sd**-2))


def needs(
    grid: Grid,
    prior_means: np.ndarray,
    prior_sd: float,
    means: np.ndarray,
    variances: np.ndarray,
    steepest: float,
    *,
    rough: bool = False,
) -> Needs:
    """What the posteriors with these `means` and `variances` on `grid` call for."""
    reach, ratio = _standard(rough)
    sds = np.sqrt(variances)
    lower = min(prior_means.min() - reach * prior_sd, np.min(means - reach * sds))
    upper = max(prior_means.max() + reach * prior_sd, np.max(means + reach * sds))
    # A posterior that sits on one node seems narrower than it is, so refine by steps.
    narrowest = max(min(sds.min(), prior_sd), grid.spacing / 3)
    return Needs(lower, upper, ratio * min(narrowest, 1.3 / max(steepest, 1e-9)))


def _standard(rough: bool) -> tuple[float, float]:
    """The SDs to cover on either side, and the spacing in SDs. Rough serves early iterations."""
    return (3.5, 1.9) if rough else (5.7, 1.2)


def _whole_blocks(count: int) -> int:
    return -(-count // BLOCK) * BLOCK
