"""Covariate values so far out that a linear effect on ability cannot hold there.

A value of 500 among standard normal ones would predict an ability hundreds of SDs from the mean
or, if that person's answers are ordinary, flatten the slope for everyone.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from itemgaps.data.dataset import Factor, Table
from itemgaps.wording import some

_MOST_OUTLYING = 0.05
_FEWEST_VALUES = 10
# Of the range of the values that remain. Normal data have no such gap below about 17 SDs.
_WIDEST_GAP = 3.0


def capped(covariates: Table) -> Table:
    """The numbers that have outliers, with each outlier moved to the nearest other value."""
    found = {}
    for name, column in covariates.items():
        if isinstance(column, Factor) or _plainly_compact(column):
            continue
        ordered = np.sort(column)
        ordered = ordered[: np.searchsorted(ordered, np.nan)]
        if len(ordered) < _FEWEST_VALUES:
            continue
        lowest, highest = -_highest_usual(-ordered[::-1]), _highest_usual(ordered)
        if lowest > ordered[0] or highest < ordered[-1]:
            found[name] = np.clip(column, lowest, highest)
    return found


def _plainly_compact(values: np.ndarray) -> bool:
    """True where a few values show that no gap can be wide enough, which spares sorting all."""
    few = np.sort(values[:: len(values) // 64 + 1])
    few = few[: np.searchsorted(few, np.nan)]
    if len(few) < 32:
        return False
    lower, upper = few[len(few) // 4], few[3 * len(few) // 4]
    beyond = max(np.fmax.reduce(values) - upper, lower - np.fmin.reduce(values))
    return bool(beyond <= _WIDEST_GAP * (upper - lower))


def _highest_usual(ordered: np.ndarray) -> float:
    """The value before the first wide gap in the upper tail, or else the highest."""
    count = max(int(_MOST_OUTLYING * len(ordered)), 1)
    tail = ordered[-count - 1 :]
    ranges = tail[:-1] - ordered[count]
    wide = (np.diff(tail) > _WIDEST_GAP * ranges) & (ranges > 0)
    return float(tail[wide.argmax()] if wide.any() else tail[-1])


def outlier_notes(names: Sequence[str]) -> Iterator[str]:
    """What a reader is told of the capped variables."""
    if names:
        yield (
            f"Values of {some(names)} that lie far from all others were taken as the nearest of "
            "the others in the regression. Check them: they may be errors, or codes for gaps."
        )
