"""What `advise` found on item scores, in numbers and in sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.advice import sensitivity
from itemgaps.advice.study import DIRECT, FACTOR, IGNORABLE
from itemgaps.report.judge import half_width, harms
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import fixed, listed
from itemgaps.report.verdict import Verdict, every

WORDS = {Verdict.HOLDS: "safe", Verdict.UNDECIDED: "not yet decidable", Verdict.FAILS: "unsafe"}
CAVEAT = (
    "The data cannot tell whether the gaps are ignorable: that takes knowledge of why the answers "
    "are missing. All of this advice also assumes that the fitted model is right."
)
_FEWEST_FOR_AN_INTERVAL = 2
_MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class Findings:
    """The `outcome` of the simulation, and the real file's `estimates`: method, parameter,
    estimate, se, lower and upper. `unusable` gives the reason why a method has none."""

    outcome: Outcome
    estimates: pd.DataFrame
    unusable: Mapping[str, str]

    @cached_property
    def judged(self) -> pd.DataFrame:
        """A row for each odds ratio, method, parameter and `quantity` (bias or coverage).

        `difference` is from complete data, with the Monte Carlo interval from `lower` to `upper`.
        """
        rows = harms(self.outcome, _FEWEST_FOR_AN_INTERVAL, method=self.methods)
        rows = rows.reset_index(drop=True)
        return rows[[FACTOR, "method", "parameter", "kind"]].assign(
            quantity=rows["measure"].map({"shift": "bias", "coverage_shift": "coverage"}),
            difference=rows["value"],
            mcse=rows["mcse"],
            lower=rows["value"] - half_width(rows),
            upper=rows["value"] + half_width(rows),
            **rows[["margin", "replications", "verdict"]],
        )

    @property
    def methods(self) -> list[str]:
        return list(self.estimates["method"].unique())

    @property
    def odds_ratios(self) -> list[str]:
        return list(self.judged[FACTOR].unique())

    def at(self, odds_ratio: str = IGNORABLE) -> pd.DataFrame:
        return where(self.judged, **{FACTOR: odds_ratio})

    @cached_property
    def corrected(self) -> pd.DataFrame:
        return sensitivity.corrected(self.judged, self.estimates, DIRECT)

    @cached_property
    def tipping_points(self) -> pd.DataFrame:
        return sensitivity.tipping_points(self.corrected)

    def grid(self, odds_ratio: str = IGNORABLE) -> pd.DataFrame:
        """Each method's verdict on the coefficients' bias and coverage, and on each variance."""
        rows = self.at(odds_ratio)
        heading = rows["quantity"].mask(rows["kind"] == "variance", rows["parameter"])
        verdicts = rows.groupby(["method", heading], sort=False)["verdict"].agg(every)
        grid = verdicts.unstack(sort=False).reindex(self.methods)
        return grid.where(grid.notna(), Verdict.UNDECIDED).rename_axis(columns=None)

    def verdict(self) -> list[str]:
        return [*self._if_ignorable(), *self._if_not_ignorable()]

    def _if_ignorable(self) -> Iterator[str]:
        grid = self.grid()
        overall = grid.agg(every, axis=1)
        safe, open_, unsafe = (overall.index[overall == verdict] for verdict in WORDS)
        sentences = []
        if len(safe):
            sentences.append(f"these methods are safe for every quantity: {listed(safe)}.")
        if len(open_):
            undecided = grid == Verdict.UNDECIDED
            pending = [f"{m} ({listed(grid.columns[undecided.loc[m]])})" for m in open_]
            sentences.append(
                "these methods are safe but for what is in brackets, which is not yet decidable: "
                f"{listed(pending)}."
            )
        if len(unsafe):
            sentences.append(f"these methods are unsafe for some quantity: {listed(unsafe)}.")
        yield f"If the gaps are ignorable, {sentences[0]}"
        yield from (text[0].upper() + text[1:] for text in sentences[1:])

    def _if_not_ignorable(self) -> Iterator[str]:
        points, strongest = self.tipping_points, self.odds_ratios[-1]
        lead = "If answers that would be wrong are omitted more often,"
        if biased := _from(points, "biased_from"):
            yield f"{lead} {DIRECT} is biased beyond its margin for {biased}."
        else:
            yield f"{lead} no bias of {DIRECT} was shown up to an odds ratio of {strongest}."
        if changing := _from(points, "changes_from"):
            yield f"Whether the 95% interval holds zero then changes for {changing}."
        else:
            yield f"No coefficient's conclusion changes up to an odds ratio of {strongest}."


def _from(points: pd.DataFrame, column: str) -> str:
    """The parameters that tip, the most fragile first."""
    tipping = points[np.isfinite(points[column])].sort_values(column, kind="stable")
    named: list[str] = []
    for name, ratio in tipping[["parameter", column]].to_numpy()[:_MOST_NAMED]:
        what = "about" if named else "an odds ratio of about"
        named.append(f"{name} (from {what} {fixed(ratio, 1)})")
    if len(tipping) > _MOST_NAMED:
        named.append(f"{len(tipping) - _MOST_NAMED} more")
    return listed(named) if named else ""
