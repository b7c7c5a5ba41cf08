"""Tests and intervals for a table of estimates."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from itemgaps.pool import Pooled

_CONFIDENCE = 0.95


def wald(
    estimate: np.ndarray, se: np.ndarray, df: ArrayLike | None = None
) -> dict[str, np.ndarray]:
    """Columns with the z test and 95% interval, or with `df` those of Student's t."""
    nu = np.inf if df is None else np.asarray(df, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = estimate / se
    half = special.stdtrit(nu, (1 + _CONFIDENCE) / 2) * se
    test = {"z": ratio} if df is None else {"t": ratio, "df": np.broadcast_to(nu, ratio.shape)}
    p = 2 * special.stdtr(nu, -np.abs(ratio))
    interval = {"lower": estimate - half, "upper": estimate + half}
    return {"estimate": estimate, "se": se, **test, "p": p, **interval}


def pooled_wald(pooled: Pooled) -> dict[str, np.ndarray]:
    """`wald` for pooled estimates, with the fraction of missing information."""
    return wald(pooled.estimate, pooled.se, pooled.df) | {"fmi": pooled.fraction_missing}
