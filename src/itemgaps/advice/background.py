"""How far dummy coding shifts the subgroup means of a user's file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from itemgaps.advice.background_shift import Comparison, with_errors
from itemgaps.data.dataset import Table
from itemgaps.data.layout import Layout, select_columns
from itemgaps.errors import InputError
from itemgaps.files.formats.read import Data
from itemgaps.formula.matrix import as_factor
from itemgaps.models.conditioning.incomplete import incomplete
from itemgaps.options import Calibrating, Conditioning, Names, entries
from itemgaps.own_data.ability import Measurement
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import counted, some

if TYPE_CHECKING:
    from itemgaps.api.calibrate import CalibrationResult
    from itemgaps.files.read_as import Reading

MOST_SUBGROUPS = 50
_REPLICATIONS = (25, 100)
# Persons times columns times replications that take about a minute.
_WORK = 3e7


def advise_background(
    data: Data,
    by: Names,
    *,
    background: Names = None,
    categorical: Names = None,
    parameters: Data | CalibrationResult | None = None,
    model: str | None = None,
    priors: bool | None = None,
    weights: str | None = None,
    wrong: str = "none",
    replications: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **layout: Any,
) -> BackgroundAdvice:
    """Compare the means of the subgroups `by` under dummy coding and under joint conditioning.

    The standard error of a shift comes from `replications` bootstrap samples of the persons, with
    the items held fixed. The other options are those of `pv`.
    """
    if replications is not None and replications < 10:
        raise InputError(f"--replications is {replications}; a bootstrap needs at least 10.")
    options = Conditioning(weights, entries(by, categorical), wrong, 1.0, background, parameters)
    conditioning = Measurement.read(data, Layout.of(layout), Calibrating(model, priors), options)
    sample = conditioning.sample
    names = select_columns(by, sample.background)
    _check(sample.background, names)
    whole = Comparison(conditioning.regression, sample.background, sample.data.weights, names)
    work = len(sample.data.weights) * (3 + len(whole.regression.predictors.names))
    replications = replications or int(np.clip(_WORK / work, *_REPLICATIONS))
    rng = np.random.default_rng(seed)
    table = whole.table(rng)
    shifts = whole.bootstrap(rng.spawn(replications), progress)
    notes = [*conditioning.notes(), _caveat(sample.background)]
    if failed := replications - len(shifts):
        notes.append(f"In {counted(failed, 'bootstrap sample')} the regression had no estimate.")
    sd, reading = whole.ability_sd, sample.loaded.reading
    return BackgroundAdvice(with_errors(table, shifts), sd, len(shifts), tuple(notes), reading)


@dataclass(frozen=True, eq=False, repr=False)
class BackgroundAdvice(Result):
    """Each subgroup's mean under both methods. `ability_sd` is the SD of the scale they are on."""

    table: pd.DataFrame
    ability_sd: float
    replications: int
    notes: tuple[str, ...]
    reading: Reading

    def tidy(self) -> pd.DataFrame:
        """A row a subgroup. `n` persons are known to belong to it, and `missing_rate` is the
        estimated share of its members whose value is missing. `shift` is `dummy` less `joint`.
        The 95% intervals hold for all rows at once, and `detected` says that one excludes 0."""
        return self.table.copy()

    @property
    def verdict(self) -> list[str]:
        """A sentence or two for each variable."""
        return [
            self._verdict(str(n), rows) for n, rows in self.table.groupby("variable", sort=False)
        ]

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

    def _verdict(self, name: str, rows: pd.DataFrame) -> str:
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
        raise InputError("Name the variable that forms the subgroups with --by.")
    for name in names:
        if (count := len(as_factor(background[name]).levels)) > MOST_SUBGROUPS:
            raise InputError(
                f"{name!r} has {count:,} values, and --by takes up to {MOST_SUBGROUPS}. Group "
                "them, or give it as a --background variable."
            )
    if not incomplete(background):
        raise InputError(
            f"No value of {some(list(background))} is missing, so the methods agree and `itemgaps "
            "pv` will do. If a code such as 9 marks a missing value, declare it with --omitted."
        )


def _caveat(background: Table) -> str:
    return (
        f"Joint conditioning is the yardstick. It assumes that, given {some(list(background))} as "
        "far as they are known, and the scores, values are missing at random. The data cannot "
        "tell whether they are."
    )
