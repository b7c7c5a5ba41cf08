"""How far missing background values would shift the means of subgroups, and in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemgaps.advice.background_shift import BothMethods, with_errors
from itemgaps.advice.options import Request
from itemgaps.advice.treatments import SMALL_GROUPS
from itemgaps.advice.wording import first_few, wrapped
from itemgaps.data.dataset import Table, incomplete, is_missing
from itemgaps.files.answering import ANSWERING
from itemgaps.limits import SMALLEST_SHOWN
from itemgaps.own_data.ability import Measurement
from itemgaps.report.text import percent
from itemgaps.result import Block
from itemgaps.wording import counted, some

EXPLANATION = (
    "Testing programmes give persons with a missing value a category of their own: dummy coding. "
    "Unless those persons are like the rest, that shifts the means of the other categories. Joint "
    "conditioning draws the missing values together with ability instead."
)
SHIFTED = "shifted"
_REPLICATIONS = (25, 100)
_WORK = 2e7  # persons times columns times replications
_HEADINGS = {
    "title": "variable",
    "level": "subgroup",
    "dummy": "dummy coding",
    "joint": "joint conditioning",
    "shift": "shift",
    "se": "SE",
    "detected": "shifted?",
    "n": "known members",
}


@dataclass(frozen=True, eq=False)
class Shift:
    """The `table` has a row a subgroup and scale. `n` persons are known to belong to it, and
    `missing_rate` is the estimated share of its members whose value is missing. `shift` is `dummy`
    less `joint`. The 95% intervals hold for all rows at once; `detected` says that one excludes 0.

    `ability_sd` is that of the first scale, and `replications` the bootstrap samples.
    """

    table: pd.DataFrame
    ability_sd: float
    replications: int
    missing: list[str]
    notes: list[str]

    def titled(self) -> pd.DataFrame:
        """The table with a `title` for each variable and scale."""
        variable, scale = self.table["variable"], self.table["scale"]
        return self.table.assign(
            title=variable + " on " + scale if scale.nunique() > 1 else variable
        )

    @property
    def shown(self) -> pd.DataFrame:
        """The subgroups that are large enough, and in words whether a shift was detected."""
        rows = self.titled()[self.table["n"] >= SMALLEST_SHOWN]
        return rows.assign(detected=rows["detected"].map({True: SHIFTED, False: "not detected"}))

    @property
    def verdict(self) -> dict[str, str]:
        """A few sentences for each variable."""
        return {
            str(name): " ".join(_verdict(part) for _, part in rows.groupby("scale", sort=False))
            for name, rows in self.titled().groupby("variable", sort=False)
        }

    @property
    def legend(self) -> str:
        return (
            "The shift is the mean under dummy coding less that under joint conditioning, on the "
            f"items' own scale, whose standard deviation is {self.ability_sd:.2f}. Its standard "
            f"error (SE) is from {self.replications} bootstrap samples, that is, resamples of the "
            "persons. It is detected where its interval excludes 0; the 95% intervals hold for all "
            "rows at once. Known members are those whose value is not missing. " + SMALL_GROUPS
        )

    def blocks(self) -> Iterator[Block]:
        yield wrapped([*self.missing, EXPLANATION, *self.verdict.values()])
        yield self.shown[list(_HEADINGS)].round(3).rename(columns=_HEADINGS)
        yield wrapped([self.legend, *self.notes])


def background_shift(measurement: Measurement, by: list[str], request: Request) -> Shift | None:
    """Compare dummy coding with joint conditioning on the named variables, if any has gaps.

    A shift's standard error comes from bootstrap samples of the persons, with the items held fixed.
    """
    data, named = measurement.data, measurement.regressors
    if not incomplete(background := data.background(named)):
        return None
    models = dict(zip(measurement.items.scales, measurement.model.scales, strict=True))
    comparisons = {
        scale: BothMethods(model.regress(data, named), background, data.weights, by)
        for scale, model in models.items()
        if scale != ANSWERING
    }
    first = next(iter(comparisons.values()))
    work = len(comparisons) * data.n_persons * (3 + len(first.regression.predictors.names))
    replications = request.replicating.replications or int(np.clip(_WORK / work, *_REPLICATIONS))
    rng, tables, done = np.random.default_rng(request.replicating.seed), [], replications
    for scale, whole in comparisons.items():
        means = whole.table(rng)
        shifts = whole.bootstrap(rng.spawn(replications), request.progress)
        tables.append(with_errors(means, shifts).assign(scale=scale))
        done = min(done, len(shifts))
    notes = [_caveat(named)]
    if failed := replications - done:
        notes.append(f"In {counted(failed, 'bootstrap sample')} the regression had no estimate.")
    table = pd.concat(tables, ignore_index=True)
    return Shift(table, first.ability_sd, done, list(missing_values(background)), notes)


def missing_values(background: Table) -> Iterator[str]:
    """A sentence on how many values are missing, if any are."""
    gaps = {name: is_missing(background[name]) for name in incomplete(background)}
    counts = [
        f"{name} for {own.sum():,} of {len(own):,} persons ({percent(own.mean(), 1)})"
        for name, own in gaps.items()
    ]
    if counts:
        yield f"Missing background values: {first_few(counts)}."


def _verdict(rows: pd.DataFrame) -> str:
    title, found = rows["title"].iloc[0], rows[rows["detected"]]
    if found.empty:
        bound = rows[["lower", "upper"]].abs().to_numpy().max()
        shifts = f"no shift detected; the intervals rule out one beyond {bound:.3f}."
    else:
        worst = found.loc[found["shift"].abs().idxmax()]
        shifts = (
            f"dummy coding shifts the means of {len(found)} of {len(rows)} subgroups, most that of "
            f"“{worst['level']}”, by {worst['shift']:+.3f} (standard error {worst['se']:.3f}). "
            "Use joint conditioning, as itemgaps pv does by default."
        )
    return f"{title}: {shifts}{_gap(rows[rows['n'] >= SMALLEST_SHOWN])}"


def _gap(rows: pd.DataFrame) -> str:
    if len(rows) < 2:
        return ""
    high, low = rows.loc[rows["joint"].idxmax()], rows.loc[rows["joint"].idxmin()]
    return (
        f" The gap between the highest subgroup ({high['level']}) and the lowest ({low['level']}) "
        f"is {high['joint'] - low['joint']:.3f} under joint conditioning, and "
        f"{high['dummy'] - low['dummy']:.3f} under dummy coding."
    )


def _caveat(named: list[str]) -> str:
    return (
        f"In this comparison, ability was conditioned on (predicted from) {some(named, 15)} alone; "
        "itemgaps pv adds the file's other usable columns. Joint conditioning assumes that "
        "whether a value is missing does not depend on that value, once the other variables and "
        "the answers are known. The data cannot tell whether that is so."
    )
