"""How far dummy coding shifts the subgroup means of a user's file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.advice.background_shift import Comparison, with_errors
from itemgaps.advice.options import Replicating
from itemgaps.data.dataset import Table, incomplete
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files.formats.read import Data
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.formula.coding import as_factor
from itemgaps.options import Calibrating, Conditioning, Names, entries
from itemgaps.own_data.ability import Measurement
from itemgaps.report.files import write_file
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import counted, option, some

PAGE = "background_advice.html"
MOST_SUBGROUPS = 50
_REPLICATIONS = (25, 100)
# Persons times columns times replications that take about a minute.
_WORK = 3e7


def advise_background(
    data: Data,
    by: Names,
    out: Path | None,
    layout: Layout,
    calibrating: Calibrating,
    conditioning: Conditioning,
    replicating: Replicating,
    progress: Progress | None,
) -> BackgroundAdvice:
    """Compare the means of the subgroups `by` under dummy coding and under joint conditioning.

    A shift's standard error comes from bootstrap samples of the persons, with the items held fixed.
    """
    conditioning = replace(conditioning, categorical=entries(by, conditioning.categorical))
    measurement = Measurement.read(data, layout, calibrating, conditioning)
    sample, page = measurement.sample, out and out / PAGE
    Outputs([], [*sample.loaded.inputs, conditioning.parameters], others=[page])
    names = select_columns(by, sample.background)
    _check(sample.background, names)
    whole = Comparison(measurement.regression, sample.background, sample.data.weights, names)
    work = len(whole.weights) * (3 + len(whole.regression.predictors.names))
    replications = replicating.replications or int(np.clip(_WORK / work, *_REPLICATIONS))
    rng = np.random.default_rng(replicating.seed)
    means = whole.table(rng)
    shifts = whole.bootstrap(rng.spawn(replications), progress)
    table, done = with_errors(means, shifts), len(shifts)
    notes = [*measurement.notes(), _caveat(sample.background)]
    if failed := replications - done:
        notes.append(f"In {counted(failed, 'bootstrap sample')} the regression had no estimate.")
    reading = sample.loaded.reading
    advice = BackgroundAdvice(table, whole.ability_sd, done, tuple(notes), reading, page)
    if page:
        from itemgaps.advice.background_page import background_page  # brings matplotlib

        write_file(page, background_page(table, advice.verdict, advice.ability_sd, done))
    return advice


@dataclass(frozen=True, eq=False, repr=False)
class BackgroundAdvice(Result):
    """Each subgroup's mean under both methods. `ability_sd` is the SD of the scale they are on."""

    table: pd.DataFrame
    ability_sd: float
    replications: int
    notes: tuple[str, ...]
    reading: Reading
    page: Path | None

    def tidy(self) -> pd.DataFrame:
        """A row a subgroup. `n` persons are known to belong to it, and `missing_rate` is the
        estimated share of its members whose value is missing. `shift` is `dummy` less `joint`.
        The 95% intervals hold for all rows at once, and `detected` says that one excludes 0."""
        return self.table.copy()

    @property
    def verdict(self) -> list[str]:
        """A sentence or two for each variable."""
        by_variable = self.table.groupby("variable", sort=False)
        return [_verdict(str(name), rows) for name, rows in by_variable]

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "subgroups": self.table,
            "ability_sd": self.ability_sd,
            "replications": self.replications,
            "notes": self.notes,
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        yield "\n".join(self.verdict)
        yield self.table
        yield (
            f"shift = dummy - joint, on a scale whose SD is {self.ability_sd:.2f}. Its SE is from "
            f"{counted(self.replications, 'bootstrap sample')}, and the 95% intervals hold for all "
            "rows at once. missing_rate estimates the share of a subgroup whose value is missing."
        )
        yield str(self.reading)
        yield "\n".join(self.notes)
        yield f"Page: {self.page}" if self.page else ""


def _verdict(name: str, rows: pd.DataFrame) -> str:
    found = rows[rows["detected"]]
    if found.empty:
        bound = rows[["lower", "upper"]].abs().to_numpy().max()
        return f"{name}: no shift detected; the intervals rule out one beyond {bound:.3f}."
    worst = found.loc[found["shift"].abs().idxmax()]
    return (
        f"{name}: dummy coding shifts the means of {len(found)} of {len(rows)} subgroups, most "
        f"that of {name} = {worst['level']}, by {worst['shift']:+.3f} (SE {worst['se']:.3f}). "
        "Use joint conditioning, the default of `itemgaps pv`."
    )


def _check(background: Table, names: list[str]) -> None:
    if not names:
        raise InputError(f"Name the variable that forms the subgroups with {option('by')}.")
    for name in names:
        if (count := len(as_factor(background[name]).levels)) > MOST_SUBGROUPS:
            raise InputError(
                f"{name!r} has {count:,} values, and {option('by')} takes up to {MOST_SUBGROUPS}. "
                f"Group them, or name it in {option('background')}."
            )
    if not incomplete(background):
        raise InputError(
            f"No value of {some(list(background))} is missing, so the methods agree and `itemgaps "
            "pv` will do. If a code such as 9 marks a missing value, declare it with "
            f"{option('omitted', f'{names[0]}=9')}."
        )


def _caveat(background: Table) -> str:
    return (
        f"Joint conditioning is the yardstick. It assumes that, given {some(list(background))} as "
        "far as they are known, and the scores, values are missing at random. The data cannot "
        "tell whether they are."
    )
