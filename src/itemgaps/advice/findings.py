"""What a study on the user's own design found about the methods, in numbers and in sentences."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from itemgaps.advice.recommendation import Recommendation
from itemgaps.advice.study import FACTOR, REFERENCE
from itemgaps.report.judge import (
    COVERAGE_LOSS,
    LEAST_VARIANCE_MARGIN,
    SD_SHARE,
    VARIANCE_SHARE,
    harms,
)
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import capital, listed
from itemgaps.report.verdict import Verdict, every
from itemgaps.wording import counted

WORDS = {Verdict.HOLDS: "safe", Verdict.UNDECIDED: "not yet decidable", Verdict.FAILS: "unsafe"}
CAVEAT = (
    "This assumes that the gaps are ignorable: that they have nothing to do with the answers that "
    "they hide. The data cannot tell whether they are. It also assumes that the model is right."
)
_TERMS = (
    "Each simulated copy of your file is one replication. A method's bias is how far it moves an "
    "estimate, on average, from that of the same copy without gaps. Its coverage is how often its "
    "95% intervals hold the true value. It is safe where both are shown to stay within a small "
    "margin, unsafe where one is shown not to, and otherwise not yet decidable."
)
_BY_A_MODEL = (
    "It fills each gap several times, with answers drawn from a model of the persons and the items."
)
MODEL_BASED = ("direct_likelihood", "multilevel", "item_response")
COVERAGE = "coverage"
_FEWEST_FOR_AN_INTERVAL = 2


@dataclass(frozen=True, eq=False)
class Findings:
    """The `outcome` of the simulation. The biases of parameters of one `family` share a verdict."""

    outcome: Outcome
    family: Callable[[str, str], str]

    @cached_property
    def judged(self) -> pd.DataFrame:
        """A row for each method, parameter and `quantity` (bias or coverage).

        `difference` is from complete data, with the Monte Carlo interval from `lower` to `upper`.
        """
        rows = harms(self.outcome, _FEWEST_FOR_AN_INTERVAL, method=self.methods)
        rows = rows[rows["replications"] > 0].reset_index(drop=True)
        return rows[[FACTOR, "method", "parameter", "kind"]].assign(
            quantity=rows["measure"].map({"shift": "bias", "coverage_shift": COVERAGE}),
            difference=rows["value"],
            mcse=rows["mcse"],
            lower=rows["value"] - rows["reach"],
            upper=rows["value"] + rows["reach"],
            **rows[["margin", "replications", "verdict"]],
        )

    @property
    def methods(self) -> list[str]:
        """In order of preference."""
        return [method for method in self.outcome.methods if method != REFERENCE]

    @property
    def biases(self) -> pd.DataFrame:
        return where(self.judged, quantity="bias")

    def replications(self, method: str) -> int:
        return self.outcome.methods[method].replications

    def grid(self) -> pd.DataFrame:
        """Each method's verdict on the bias of each family, and on coverage."""
        rows = self.judged
        families = pd.Series(map(self.family, rows["parameter"], rows["kind"]), rows.index)
        heading = families.mask(rows["quantity"] == COVERAGE, COVERAGE)
        verdicts = rows.groupby(["method", heading], sort=False)["verdict"].agg(every)
        columns = [*families.unique(), COVERAGE]
        grid = verdicts.unstack().reindex(index=self.methods, columns=columns)
        return grid.where(grid.notna(), Verdict.UNDECIDED).rename_axis(columns=None)

    @cached_property
    def overall(self) -> dict[str, Verdict]:
        return {str(method): every(verdicts) for method, verdicts in self.grid().iterrows()}

    def judged_as(self, verdict: Verdict) -> list[str]:
        return [method for method, own in self.overall.items() if own is verdict]

    @cached_property
    def best(self) -> str:
        """The first safe method, or else the first that is not unsafe, or the least harmful."""
        for verdict in Verdict.HOLDS, Verdict.UNDECIDED:
            analysed = [m for m in self.judged_as(verdict) if m in set(self.judged["method"])]
            if analysed:
                return analysed[0]
        rows = self.judged
        harm = rows["difference"].abs().mask(rows["quantity"] == COVERAGE, -rows["difference"])
        return str((harm / rows["margin"]).groupby(rows["method"]).max().idxmin())

    def recommendation(self, command: str, then: str | None = None) -> Recommendation:
        """The `best` method, which the `command` runs."""
        how = self.outcome.methods[self.best].step.summary.split(": ", 1)[-1]
        does = _BY_A_MODEL if self.best in MODEL_BASED[1:] else capital(how)
        return Recommendation(self.best, does, self._why(), command, then)

    def _why(self) -> str:
        copies = (
            f"in {self.replications(self.best):,} simulated copies of your file, with gaps where "
            "yours are,"
        )
        complete = "those of the same copies without gaps"
        if self.overall[self.best] is Verdict.HOLDS:
            return f"{copies} its estimates and intervals were as good as {complete}."
        if self.overall[self.best] is Verdict.UNDECIDED:
            unsafe = len(self.judged_as(Verdict.FAILS))
            rivals = f", unlike those of {counted(unsafe, 'other method')}" if unsafe else ""
            return (
                f"{copies} its estimates and intervals were not found worse than {complete}"
                f"{rivals}. To prove them as good takes a longer run."
            )
        return f"{copies} every method gave worse results than {complete}, and this one least so."

    def verdict(self, named: Callable[[str], str] = str) -> Iterator[str]:
        """Sentences on all methods, each `named` so."""
        if safe := self.judged_as(Verdict.HOLDS):
            yield f"Safe for every quantity: {listed(map(named, safe))}."
        if undecided := self.judged_as(Verdict.UNDECIDED):
            is_open = self.grid().rename(columns=self.outcome.label) == Verdict.UNDECIDED
            pending = [f"{named(m)} ({listed(is_open.columns[is_open.loc[m]])})" for m in undecided]
            yield f"Not yet decidable, for what is in brackets: {listed(pending)}."
        if unsafe := self.judged_as(Verdict.FAILS):
            yield f"Unsafe for some quantity: {listed(map(named, unsafe))}."

    @property
    def terms(self) -> list[str]:
        """What the verdicts mean."""
        of_variances = (
            f" For a variance it is {VARIANCE_SHARE:.0%} of its value, and at least "
            f"{LEAST_VARIANCE_MARGIN}."
        )
        margins = (
            f"The margin of bias is {SD_SHARE:.0%} of the estimate's standard deviation from copy "
            f"to copy.{of_variances * ('variance' in set(self.judged['kind']))} Coverage may fall "
            f"by {100 * COVERAGE_LOSS:.0f} points."
        )
        return [_TERMS, margins]
