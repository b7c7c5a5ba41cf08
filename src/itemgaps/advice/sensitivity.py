"""The file's estimates if omitted answers would be wrong more often than the model expects."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemgaps.advice.study import FACTOR
from itemgaps.advice.wording import first_few
from itemgaps.report.text import fixed


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """`estimates` has a row for each odds ratio, from 1 up, and parameter: kind, estimate, se,
    lower, upper, and the `shift` from the ratio 1 with its Monte Carlo error `mcse`. `margins` are
    the parameters' margins of bias, and `label` names one for a reader.
    """

    estimates: pd.DataFrame
    imputations: int
    meaning: str
    margins: Mapping[str, float]
    label: Callable[[str], str]

    @property
    def odds_ratios(self) -> list[float]:
        return self.estimates[FACTOR].unique().tolist()

    def wide(self) -> pd.DataFrame:
        """The estimates, with a row for each parameter and a column for each ratio."""
        table = self.estimates.pivot(index="parameter", columns=FACTOR, values="estimate")
        return table.reindex(self.estimates["parameter"].unique())

    @cached_property
    def tipping_points(self) -> pd.DataFrame:
        """For each parameter, the odds ratio at which its shift leaves the margin by more than the
        imputations' noise. A coefficient also has its conclusion under ignorable gaps, and the
        ratio that changes it."""
        points, doubt = [], stdtrit(self.imputations - 1, 0.975)
        for name, rows in self.estimates.groupby("parameter", sort=False):
            room = self.margins.get(str(name), np.nan) + doubt * rows["mcse"] - rows["shift"].abs()
            points.append((name, crossing(rows[FACTOR], room), *_conclusion(rows)))
        columns = ["parameter", "biased_from", "conclusion", "changes_from"]
        return pd.DataFrame(points, columns=columns)

    def verdict(self) -> Iterator[str]:
        up_to = f"up to an odds ratio of {self.odds_ratios[-1]:g}"
        conclusion = "A coefficient is significant where its 95% interval excludes zero."
        if changing := self._tipping("changes_from"):
            yield f"{conclusion} That changes for {changing}."
        else:
            yield f"{conclusion} That changes for none, {up_to}."
        if biased := self._tipping("biased_from"):
            yield f"These estimates move by more than their margin: {biased}."
        else:
            yield f"No estimate is shown to move by more than its margin, {up_to}."

    def _tipping(self, column: str) -> str:
        """The parameters that tip, the most fragile first."""
        points = self.tipping_points
        tipping = points[np.isfinite(points[column])].sort_values(column, kind="stable")
        named: list[str] = []
        for name, ratio in tipping[["parameter", column]].to_numpy():
            what = "about" if named else "an odds ratio of about"
            named.append(f"{self.label(name)} (from {what} {fixed(ratio, 1)})")
        return first_few(named) if named else ""


def _conclusion(rows: pd.DataFrame) -> tuple[str, float]:
    """The side of zero on which a coefficient's first interval lies, and where that ends."""
    lower, upper = rows["lower"], rows["upper"]
    if rows["kind"].iloc[0] != "coefficient":
        return "", np.nan
    if lower.iloc[0] > 0:
        return "positive", crossing(rows[FACTOR], lower)
    if upper.iloc[0] < 0:
        return "negative", crossing(rows[FACTOR], -upper)
    return "no clear sign", crossing(rows[FACTOR], np.minimum(upper, -lower))


def crossing(odds_ratios: pd.Series, room: pd.Series) -> float:
    """The odds ratio at which `room` first reaches zero, by interpolation; infinite if never."""
    strength, left = np.log(odds_ratios.astype(float).to_numpy()), room.to_numpy()
    if not (left <= 0).any():
        return np.inf
    first = int(np.argmax(left <= 0))
    around = [first, max(first - 1, 0)]
    return float(np.exp(np.interp(0, left[around], strength[around])))
