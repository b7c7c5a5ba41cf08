"""What `advise` found on item scores, in numbers and in sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.advice import judgement
from itemgaps.advice.judgement import FACTOR, IGNORABLE, SAFE, UNDECIDED, UNSAFE, worst
from itemgaps.report.outcome import where
from itemgaps.report.text import fixed, listed, percent
from itemgaps.wording import counted

DIRECT = "direct_likelihood"
CAVEAT = (
    "The data cannot tell whether the gaps are ignorable: that takes knowledge of why the answers "
    "are missing. All of this advice also assumes that the fitted model is right."
)
_MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class Findings:
    """`judged` is from `judgement.judge`. `estimates` has the real file's method, parameter,
    estimate, se, lower and upper. `unusable` gives the reason why a method has none."""

    formula: str
    persons: int
    items: int
    responses: int
    gaps: int
    left_out: int
    seed: int
    replications: int
    judged: pd.DataFrame
    estimates: pd.DataFrame
    unusable: Mapping[str, str]

    @property
    def methods(self) -> list[str]:
        return list(self.estimates["method"].unique())

    @property
    def odds_ratios(self) -> list[str]:
        return list(self.judged[FACTOR].unique())

    @cached_property
    def ignorable(self) -> pd.DataFrame:
        return where(self.judged, **{FACTOR: IGNORABLE})

    @cached_property
    def corrected(self) -> pd.DataFrame:
        return judgement.corrected(self.judged, self.estimates, DIRECT)

    @cached_property
    def tipping_points(self) -> pd.DataFrame:
        return judgement.tipping_points(self.corrected)

    def grid(self, odds_ratio: str = IGNORABLE) -> pd.DataFrame:
        """Each method's verdict on the coefficients' bias and coverage, and on each variance."""
        rows = where(self.judged, **{FACTOR: odds_ratio})
        heading = rows["quantity"].mask(rows["kind"] == "variance", rows["parameter"])
        grid = (
            rows.groupby(["method", heading], sort=False)["verdict"].agg(worst).unstack(sort=False)
        )
        return grid.reindex(self.methods).fillna(UNDECIDED).rename_axis(columns=None)

    def data_sentence(self) -> str:
        text = (
            f"{counted(self.persons, 'person')} and {counted(self.items, 'item')}: "
            f"{self.gaps:,} of {self.responses:,} administered responses are missing "
            f"({percent(self.gaps / self.responses, 1)})."
        )
        lacking = f" {self.left_out:,} more lack a covariate and were left out."
        return text + lacking * bool(self.left_out)

    def verdict(self) -> list[str]:
        return [*self._if_ignorable(), *self._if_not_ignorable()]

    def _if_ignorable(self) -> Iterator[str]:
        grid = self.grid()
        overall = grid.agg(worst, axis=1)
        safe, open_, unsafe = (overall.index[overall == v] for v in (SAFE, UNDECIDED, UNSAFE))
        sentences = []
        if len(safe):
            sentences.append(f"these methods are safe for every quantity: {listed(safe)}.")
        if len(open_):
            pending = [f"{m} ({listed(grid.columns[grid.loc[m] == UNDECIDED])})" for m in open_]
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
    named = [
        f"{name} (from {'an odds ratio of ' * (k == 0)}about {fixed(ratio, 1)})"
        for k, (name, ratio) in enumerate(tipping[["parameter", column]].to_numpy()[:_MOST_NAMED])
    ]
    rest = [f"{len(tipping) - _MOST_NAMED} more"] * (len(tipping) > _MOST_NAMED)
    return listed(named + rest) if named else ""
