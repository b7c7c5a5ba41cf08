"""Which method is safe for what, by its paired differences from complete data."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemgaps.report.outcome import where
from itemgaps.study.results import StudyResults

REFERENCE = "complete_data"
FACTOR, IGNORABLE = "odds_ratio", "1"
SAFE, UNDECIDED, UNSAFE = "safe", "not yet decidable", "unsafe"

SE_MARGIN, COVERAGE_MARGIN, VARIANCE_MARGIN, LEAST_VARIANCE_MARGIN = 0.25, 0.03, 0.15, 0.03
# Replications in which a method failed are not like the others, so few may be missing.
_LEAST_SHARE_ANALYSED = 0.9


def judge(results: StudyResults, replications: int) -> pd.DataFrame:
    """A row for each odds ratio, method, parameter and `quantity` (bias or coverage).

    `difference` is from complete data, with the Monte Carlo interval from `lower` to `upper`.
    """
    rows = where(results.performance, measure=["shift", "coverage_shift"])
    rows = rows[rows["method"] != REFERENCE].merge(_margins(results), on=[FACTOR, "parameter"])
    coverage, count = rows["measure"] == "coverage_shift", rows["replications"]
    # Half a replication in each cell (Agresti and Min 2005): no discordant pair is not certainty.
    mcse = np.hypot(rows["mcse"], coverage / count)
    half_width = stdtrit(count - 1, 0.975) * mcse
    margin, size = rows["margin"].mask(coverage, COVERAGE_MARGIN), rows["value"].abs()
    enough = count >= _LEAST_SHARE_ANALYSED * replications
    outcomes = [size - half_width > margin, enough & (size + half_width < margin)]
    return rows[[FACTOR, "method", "parameter", "kind"]].assign(
        quantity=np.where(coverage, "coverage", "bias"),
        difference=rows["value"],
        mcse=mcse,
        lower=rows["value"] - half_width,
        upper=rows["value"] + half_width,
        margin=margin,
        replications=count,
        verdict=np.select(outcomes, [UNSAFE, SAFE], UNDECIDED),
    )


def _margins(results: StudyResults) -> pd.DataFrame:
    """Each parameter's margin for bias. A parameter without a standard error is a variance."""
    complete = where(results.performance, method=REFERENCE, measure=["truth", "mean_se"])
    table = complete.pivot(index=[FACTOR, "parameter"], columns="measure", values="value")
    table = table.reindex(columns=["truth", "mean_se"]).dropna(subset="truth")
    of_variance = (VARIANCE_MARGIN * table["truth"]).clip(lower=LEAST_VARIANCE_MARGIN)
    margins = {
        "margin": (SE_MARGIN * table["mean_se"]).fillna(of_variance),
        "kind": np.where(table["mean_se"].isna(), "variance", "coefficient"),
    }
    return pd.DataFrame(margins).reset_index()


def worst(verdicts: Iterable[str]) -> str:
    """The verdict on several quantities at once."""
    seen = set(verdicts)
    return UNSAFE if UNSAFE in seen else SAFE if seen == {SAFE} else UNDECIDED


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
    for k in np.flatnonzero(left <= 0)[:1]:
        return float(np.exp(np.interp(0, left[[k, max(k - 1, 0)]], strength[[k, max(k - 1, 0)]])))
    return np.inf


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
        coefficient = rows["kind"].iloc[0] == "coefficient"
        biased_from = crossing(rows[FACTOR], rows["margin"] - rows["shift"].abs())
        points.append(
            {
                "parameter": parameter,
                "biased_from": biased_from if worst(rows["verdict"]) == UNSAFE else np.inf,
                "conclusion": conclusion if coefficient else "",
                "changes_from": crossing(rows[FACTOR], room) if coefficient else np.nan,
            }
        )
    return pd.DataFrame(points)
