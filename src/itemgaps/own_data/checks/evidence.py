"""Whether scores differ from their predictions by more than chance.

A flag needs both evidence and size: the first protects a class from chance, and the second a
national sample from trifles.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri, rel_entr

from itemgaps.data.grouped import ratio
from itemgaps.models.irt.checks.moments import Moments

FEWEST_ANSWERS = 10
"""An item, or an item in a group, with fewer answers is never flagged."""

_FALSE_ALARMS = 0.02
_NEVER_CERTAIN = 0.002


def critical_z(tests: int) -> float:
    """What the largest of this many normal deviates hardly ever exceeds (Bonferroni)."""
    return float(-ndtri(_FALSE_ALARMS / max(tests, 1)))


def critical_deviance(df: int, tests: int) -> float:
    """The same for chi-squares."""
    return float(chdtri(df, _FALSE_ALARMS / max(tests, 1)))


@dataclass(frozen=True, eq=False)
class Shares:
    """Mean scores as shares of the top score. `size` is the number of coin tosses with the chance
    `expected` that would give `observed` its sampling variance. An empty cell has size 0."""

    observed: np.ndarray
    expected: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, cells: Moments, tops: np.ndarray, dispersions: np.ndarray) -> Shares:
        """From the moments of predicted and observed scores."""
        observed, expected = (np.fmax(mean / tops, 0) for mean in (cells.mean_y, cells.mean_x))
        binomial = expected * (1 - expected)
        variance = dispersions * (binomial - cells.variance_x / tops**2)
        size = np.where(variance > 0, ratio(cells.size * binomial, variance), cells.size)
        return cls(observed, expected, size)

    @property
    def excess(self) -> np.ndarray:
        return self.observed - self.expected

    def deviance(self, shift: np.ndarray | float = 0.0) -> np.ndarray:
        """The binomial deviance. Unlike a squared z, it is not swayed by one rare answer."""
        expected = np.clip(self.expected + shift, _NEVER_CERTAIN, 1 - _NEVER_CERTAIN)
        observed = self.observed.clip(_NEVER_CERTAIN, 1 - _NEVER_CERTAIN)
        divergence = rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected)
        return 2 * self.size * divergence.clip(min=0)

    @property
    def noise(self) -> np.ndarray:
        """The sampling variance of `observed`."""
        return ratio(self.expected * (1 - self.expected), self.size, 0.0)


def dispersions(items: Moments, tops: np.ndarray) -> np.ndarray:
    """Each item's residual variance over that of an item that is only ever 0 or its top score."""
    extreme = items.mean_x * (tops - items.mean_x) - items.variance_x
    return np.where(tops > 1, ratio(items.squared_error, extreme, 1.0), 1.0)


def root_mean_square(differences: np.ndarray, noise: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the last axis, without what sampling alone would add."""
    squares = np.sum(weights * (differences**2 - noise), axis=-1)
    return np.sqrt(ratio(squares, weights.sum(axis=-1), 0.0).clip(min=0))
