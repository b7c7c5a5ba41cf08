"""Tests and intervals for a table of estimates."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itemgaps.data.estimates import Estimates
from itemgaps.inference.rubin import interval_df, rubin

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


def pooled_wald(
    estimates: ArrayLike, variances: ArrayLike, df: ArrayLike | None = None
) -> dict[str, np.ndarray]:
    """`wald` for one draw, or for several (along the first axis) pooled by Rubin's rules.

    `df` are the complete data's. Several draws add the fraction of missing information.
    """
    draws, complete = len(np.asarray(estimates)), np.inf if df is None else df
    pooled = rubin(estimates, variances, complete)
    if draws == 1:
        return wald(pooled.estimate, pooled.se, df)
    tests = wald(pooled.estimate, pooled.se, interval_df(pooled, draws, complete))
    return tests | {"fmi": pooled.fraction_missing}


def pooled_table(draws: Sequence[Estimates]) -> pd.DataFrame:
    """A row of `pooled_wald` for each `term` that all draws have."""
    places = [{name: k for k, name in enumerate(draw.names)} for draw in draws]
    names = [name for name in draws[0].names if all(name in place for place in places)]
    rows = [[place[name] for name in names] for place in places]
    estimates = [draw.estimates[own] for draw, own in zip(draws, rows, strict=True)]
    variances = [draw.variances[own] for draw, own in zip(draws, rows, strict=True)]
    return pd.DataFrame({"term": names, **pooled_wald(estimates, variances)})
