"""Rubin's rules."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_FEW_DF = 20


@dataclass(frozen=True, eq=False)
class Pooled:
    """A pooled estimate, with the parts of its variance."""

    estimate: np.ndarray
    within: np.ndarray
    between: np.ndarray
    total: np.ndarray
    relative_increase: np.ndarray
    df: np.ndarray
    fraction_missing: np.ndarray

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(self.total)


def rubin(estimates: ArrayLike, variances: ArrayLike, df_complete: ArrayLike = np.inf) -> Pooled:
    """Pool the M draws along the first axis (Rubin 1987, eqs. 3.1.2 to 3.1.10).

    The degrees of freedom are Barnard and Rubin's (1999, eqs. 3 to 5), summed as reciprocals so
    that they hold at zero between-variance and at infinite `df_complete`. One draw has no
    between-variance.
    """
    draws = np.asarray(estimates, dtype=float)
    m = len(draws)
    within = np.mean(np.asarray(variances, dtype=float), axis=0)
    between = (draws - draws[0]).var(axis=0, ddof=min(1, m - 1))
    added = (1 + 1 / m) * between
    total = within + added
    nu = np.asarray(df_complete, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.where(added > 0, added / total, 0.0)
        df_observed = np.where(np.isinf(nu), np.inf, (1 - 2 / (nu + 3)) * nu * (1 - share))
        df = 1 / (share**2 / max(m - 1, 1) + 1 / df_observed)
        increase = share / (1 - share)
    fraction = share + (1 - share) * 2 / (df + 3)
    return Pooled(draws.mean(axis=0), within, between, total, increase, df, fraction)


def interval_df(pooled: Pooled, draws: int, df_complete: ArrayLike) -> np.ndarray:
    """The degrees of freedom of an interval around a pooled estimate.

    Barnard and Rubin's are far too few where the complete data have few: 2 become 1.2 even if all
    draws are equal, and a 95% interval covers 99%. There they are Satterthwaite's for the sum of
    the two variances, and at most the complete data's.
    """
    nu = np.asarray(df_complete, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.where(pooled.total > 0, 1 - pooled.within / pooled.total, 0)
        summed = 1 / (share**2 / max(draws - 1, 1) + (1 - share) ** 2 / nu)
    return np.where(nu < _FEW_DF, np.minimum(nu, summed), pooled.df)
