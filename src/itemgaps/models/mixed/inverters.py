"""How the border's equations are inverted, by their size."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from itemgaps.models.mixed.pattern import Border

if TYPE_CHECKING:
    from itemgaps.models.mixed.probes import Probing

MOST_FACTORISED = 15_000  # levels, whose matrix takes 1.8 GB
_ALWAYS_FACTORISED = 1_000
FEW_PROBES, MANY_PROBES = 8, 128
# In multiplications by BLAS: one in an indexed loop, and what a few probes cost for each entry.
_INDEXED, _PROBED = 50, 20_000


def inverters(border: Border) -> tuple[Probing | None, Probing | None]:
    """A quick one, which finds the way and the Hessian, and the one that gives the estimates.

    None stands for the exact factorisation.
    """
    width = border.width
    if width <= _ALWAYS_FACTORISED:
        return None, None
    from itemgaps.models.mixed.probes import Probed  # brings scipy.sparse

    quick = partial(Probed, count=FEW_PROBES)
    if width > MOST_FACTORISED:
        return quick, partial(Probed, count=MANY_PROBES)
    squares = np.diff(border.start).astype(float) ** 2
    products = (
        _INDEXED * squares[: border.first_dense].sum() + 3 * squares[border.first_dense :].sum()
    )
    return (quick if width**3 + products > _PROBED * border.start[-1] else None), None
