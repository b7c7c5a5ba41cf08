"""Tests and intervals for a table of estimates."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from itemgaps.inference.rubin import Pooled

_UPPER = 0.975


def wald(
    estimate: np.ndarray, se: np.ndarray, df: ArrayLike | None = None
) -> dict[str, np.ndarray]:
    """Columns with the z test and 95% interval, or with `df` those of Student's t."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = estimate / se
    if df is None:
        p = np.array([math.erfc(abs(z) / math.sqrt(2)) for z in ratio.tolist()])
        test, quantile = {"z": ratio, "p": p}, NormalDist().inv_cdf(_UPPER)
    else:
        from scipy.special import stdtr, stdtrit  # slow to import

        nu = np.broadcast_to(df, ratio.shape).astype(float)
        test = {"t": ratio, "df": nu, "p": 2 * stdtr(nu, -np.abs(ratio))}
        quantile = stdtrit(nu, _UPPER)
    interval = {"lower": estimate - quantile * se, "upper": estimate + quantile * se}
    return {"estimate": estimate, "se": se, **test, **interval}


def pooled_wald(pooled: Pooled) -> dict[str, np.ndarray]:
    """`wald` for pooled estimates, with the fraction of missing information."""
    return wald(pooled.estimate, pooled.se, pooled.df) | {"fmi": pooled.fraction_missing}
