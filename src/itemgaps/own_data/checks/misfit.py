"""Items whose observed curve departs from the model's."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.grouped import ratio
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.own_data.checks.evidence import (
    FEWEST_ANSWERS,
    Shares,
    critical_deviance,
    dispersions,
    root_mean_square,
)
from itemgaps.own_data.checks.flags import Flag

_MATTERS = 0.07
STEEPER = ("Misfit: scores depend more on ability than the model expects on ", ".")
_FLATTER = ("Misfit: scores depend less on ability than the model expects on ", ".")
_HIGHER = ("Misfit: scores are higher than the parameters predict on ", ".")
_LOWER = ("Misfit: scores are lower than the parameters predict on ", ".")
_BENT = ("Misfit: the curve has another shape than the model's on ", ".")


def misfit_flags(names: np.ndarray, bands: Moments, tops: np.ndarray) -> Iterator[Flag]:
    """From the moments (item, band of ability) of predicted and observed scores.

    The deviance has a part for the curve's level, which only anchors leave, one for its slope, and
    the rest. The largest part names the misfit.
    """
    whole = bands.pooled(1)
    spread = dispersions(whole, tops)
    shares = Shares.of(bands, tops[:, None], spread[:, None])
    roots = np.sign(shares.excess) * np.sqrt(shares.deviance())
    level = _along(roots, np.sqrt(shares.size))
    slope = _along(roots, np.sqrt(shares.size) * _centred_ranks(shares.size))
    deviance, tests = np.sum(roots**2, axis=1), 2 * len(names)
    evident = deviance > critical_deviance(roots.shape[1], tests)
    evident |= np.maximum(level**2, slope**2) > critical_deviance(1, tests)
    size = root_mean_square(shares.excess, shares.noise, bands.weight)
    flagged = evident & (size >= _MATTERS * np.sqrt(spread)) & (whole.count >= FEWEST_ANSWERS)
    bend = np.sqrt((deviance - level**2 - slope**2 - roots.shape[1]).clip(min=0))
    rising = np.sum(shares.size * _centred_ranks(shares.size) * shares.expected, axis=1) >= 0
    slope *= np.where(rising, 1, -1)
    parts = {STEEPER: slope, _FLATTER: -slope, _HIGHER: level, _LOWER: -level, _BENT: bend}
    for row in np.flatnonzero(flagged):
        yield Flag(str(names[row]), "misfit", max(parts, key=lambda words: parts[words][row]))


def _centred_ranks(sizes: np.ndarray) -> np.ndarray:
    ranks = np.arange(sizes.shape[1])
    return ranks - ratio(sizes @ ranks, sizes.sum(axis=1), 0.0)[:, None]


def _along(roots: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    return ratio(np.sum(roots * contrasts, axis=1), np.linalg.norm(contrasts, axis=1), 0.0)
