"""How the file's estimates would move if the gaps were not ignorable."""

import numpy as np
import pandas as pd

from itemgaps.advice.study import FACTOR, IGNORABLE
from itemgaps.report.judge import harmless
from itemgaps.report.outcome import where
from itemgaps.report.verdict import Verdict


def corrected(judged: pd.DataFrame, estimates: pd.DataFrame, method: str) -> pd.DataFrame:
    """The method's real estimates less its bias at each odds ratio, with the real 95% interval."""
    bias = where(judged, method=method, quantity="bias")
    rows = bias.merge(where(estimates, method=method), on="parameter", suffixes=("_bias", ""))
    shift = rows["difference"].mask(rows[FACTOR] == IGNORABLE, 0.0)
    moved = {name: rows[name] - shift for name in ("estimate", "lower", "upper")}
    return rows[["parameter", "kind", FACTOR, "margin", "verdict"]].assign(shift=shift, **moved)


def crossing(odds_ratios: pd.Series, room: pd.Series) -> float:
    """The odds ratio at which `room` first reaches zero, by interpolation; infinite if never."""
    strength, left = np.log(odds_ratios.astype(float).to_numpy()), room.to_numpy()
    if not (left <= 0).any():
        return np.inf
    first = int(np.argmax(left <= 0))
    around = [first, max(first - 1, 0)]
    return float(np.exp(np.interp(0, left[around], strength[around])))


def tipping_points(moved: pd.DataFrame) -> pd.DataFrame:
    """For each parameter of `corrected`: the odds ratio at which its bias leaves the margin, if
    that was shown, and for a coefficient its real conclusion and the ratio that changes it."""
    points = []
    for parameter, rows in moved.groupby("parameter", sort=False):
        lower, upper = rows["lower"], rows["upper"]
        if lower.iloc[0] > 0:
            conclusion, room = "positive", lower
        elif upper.iloc[0] < 0:
            conclusion, room = "negative", -upper
        else:
            conclusion, room = "no clear sign", np.minimum(upper, -lower)
        biased_from = np.inf
        if harmless(rows) is Verdict.FAILS:
            biased_from = crossing(rows[FACTOR], rows["margin"] - rows["shift"].abs())
        if rows["kind"].iloc[0] == "coefficient":
            points.append((parameter, biased_from, conclusion, crossing(rows[FACTOR], room)))
        else:
            points.append((parameter, biased_from, "", np.nan))
    return pd.DataFrame(points, columns=["parameter", "biased_from", "conclusion", "changes_from"])
