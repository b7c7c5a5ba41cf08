"""Plausible values for a user's file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from itemgaps.api.irt_conditioning import Conditioning, read_for_conditioning
from itemgaps.api.irt_tables import with_columns
from itemgaps.data.dataset import Column, Factor, Table, is_missing
from itemgaps.errors import InputError, unknown
from itemgaps.files.formats.read import Data
from itemgaps.files.outputs import Outputs
from itemgaps.inference.rubin import rubin
from itemgaps.inference.wald import pooled_wald, wald
from itemgaps.models.conditioning.incomplete import incomplete
from itemgaps.models.conditioning.joint import joint_draws
from itemgaps.models.conditioning.regression import Regression, refit
from itemgaps.models.predictors import Predictors
from itemgaps.options import Names
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import counted, some

if TYPE_CHECKING:
    from itemgaps.api.calibrate import CalibrationResult

MOST_DRAWS = 1000
_METHODS = ("joint", "dummy")
_VARIANCE = "residual variance"


def pv(
    data: Data,
    background: Names = None,
    *,
    categorical: Names = None,
    parameters: Data | CalibrationResult | None = None,
    model: str | None = None,
    priors: bool | None = None,
    weights: str | None = None,
    method: str = "joint",
    draws: int = 5,
    wrong: str = "none",
    prefix: str = "PV",
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
    **layout: Any,
) -> PlausibleValues:
    """Regress ability on the `background` variables, and draw plausible values.

    Without any, they are chosen from the file's columns; `background=[]` asks for none.
    Numbers that stand for groups go in `categorical`. The items are the `parameters` (a table, or
    the result of `calibrate`), or else are calibrated here with `model` (2pl by default). With
    the `method` joint, missing background values are drawn together with ability; dummy gives
    them a code of their own. The other options are as in `calibrate`.

    >>> itemgaps.pv(itemgaps.example(), "female,books", items="Q*", omitted=9, not_reached=6).frame
    """
    short_name = method.replace("-", "_").removesuffix("_conditioning").removesuffix("_coding")
    if short_name not in _METHODS:
        raise unknown("method", method, _METHODS)
    if not 1 <= draws <= MOST_DRAWS:
        raise InputError(f"--draws is {draws}. Ask for 1 to {MOST_DRAWS:,} plausible values.")
    options = {"variables": [background], "categorical": [categorical], "weights": weights}
    choose = background is None and categorical is None
    sample, given = read_for_conditioning(
        data, layout, model, parameters, wrong=wrong, choose=choose, **options
    )
    outputs = Outputs([out], [*sample.loaded.inputs, parameters])
    conditioning = Conditioning.of(sample, given, model, priors)
    modelled = sample.background if short_name == "joint" else {}
    stream = joint_draws(
        modelled, conditioning.regression, sample.weights, np.random.default_rng(seed)
    )
    drawn = []
    for draw in islice(stream, draws):
        drawn.append(draw)
        if progress:
            progress(len(drawn), draws)
    frame = _with_draws(sample.loaded.person_frame(), drawn, sample.background, prefix)
    outputs.write([frame])
    completed = [table for table, _ in drawn]
    return PlausibleValues(frame, short_name, prefix, out, conditioning, completed, choose)


def _with_draws(
    persons: pd.DataFrame, drawn: list[tuple[Table, np.ndarray]], background: Table, prefix: str
) -> pd.DataFrame:
    columns: dict[str, Any] = {f"{prefix}{m}": ability for m, (_, ability) in enumerate(drawn, 1)}
    for name in drawn[0][0]:
        for m, (table, _) in enumerate(drawn, 1):
            columns[f"{name}_{prefix}{m}"] = _cells(table[name], background[name], persons[name])
    return with_columns(persons, columns, "Choose another --prefix for the plausible values.")


def _cells(completed: Column, observed: Column, cells: pd.Series) -> Any:
    """A completed variable, in which a drawn level is spelled as the file spells it."""
    if isinstance(completed, Factor) and isinstance(observed, Factor):
        levels, examples = np.unique(observed.codes, return_index=True)
        return cells.array.take(examples[np.searchsorted(levels, completed.codes)])
    values = np.asarray(completed)
    whole = np.all(values % 1 == 0) and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values


@dataclass(frozen=True, eq=False, repr=False)
class PlausibleValues(Result):
    """`frame` has the file's persons with `PV1`, ..., and for each incomplete variable X that
    was drawn, `X_PV1`, .... `tidy()` is the latent regression."""

    frame: pd.DataFrame
    method: str
    prefix: str
    path: str | Path | None
    _conditioning: Conditioning
    _completed: list[Table]
    _chosen: bool

    def tidy(self) -> pd.DataFrame:
        """The coefficients, and last the residual variance."""
        return self._regression.copy()

    def to_dict(self) -> dict[str, Any]:
        table = self._regression
        return {
            "method": self.method,
            "coefficients": table[:-1].set_index("term").to_dict("index"),
            "variance": table["estimate"].iloc[-1],
            "variance_se": table["se"].iloc[-1],
            "converged": self._conditioning.regression.converged,
            "n_persons": len(self.frame),
            "plausible_values": self._names,
            "missing": self._missing,
            "file": self.path and str(self.path),
            "notes": list(self._notes()),
            "reading": self._conditioning.sample.loaded.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        where = f"written to {self.path}" if self.path else "in .frame; --out FILE writes them"
        yield (
            f"{counted(len(self._names), 'plausible value')} ({some(self._names, 5)}) for "
            f"{counted(len(self.frame), 'person')}, {where}."
        )
        yield str(self._conditioning.sample.loaded.reading)
        yield self._regression
        yield self._missing
        yield "\n".join(self._notes())

    @property
    def _names(self) -> list[str]:
        return [f"{self.prefix}{m + 1}" for m in range(len(self._completed))]

    @cached_property
    def _fits(self) -> list[Regression]:
        """The regression on each completed background, or the one on the dummy codes."""
        sample, start = self._conditioning.sample, self._conditioning.regression
        if not self._completed[0]:
            return [start]
        designs = (
            Predictors.of({**sample.background, **t}, sample.weights) for t in self._completed
        )
        return [refit(start.likelihood, design, sample.weights) for design in designs]

    @cached_property
    def _regression(self) -> pd.DataFrame:
        parts = [
            pd.DataFrame(fit.reported(), columns=[*fit.predictors.names, _VARIANCE])
            for fit in self._fits
        ]
        shared = pd.concat(parts, join="inner") if len(parts) > 1 else parts[0]
        pooled = rubin(shared.to_numpy()[0::2], shared.to_numpy()[1::2])
        tests = pooled_wald(pooled) if len(parts) > 1 else wald(pooled.estimate, pooled.se)
        table = pd.DataFrame({"term": list(shared), **tests})
        # A variance's estimate is too skewed for a Wald test.
        table.loc[len(table) - 1, table.columns.intersection(["z", "t", "p"])] = np.nan
        return table

    @property
    def _missing(self) -> pd.DataFrame:
        background = self._conditioning.sample.background
        names = incomplete(background)
        counts = np.array([is_missing(background[name]).sum() for name in names], dtype=int)
        return pd.DataFrame(
            {"variable": names, "missing": counts, "rate": counts / len(self.frame)}
        )

    def _notes(self) -> Iterator[str]:
        background = self._conditioning.sample.background
        yield from self._conditioning.notes()
        if aliased := self._fits[0].predictors.aliased:
            yield f"Dropped, as other variables determine them: {some(aliased)}."
        if self._completed[0]:
            example = f"{next(iter(self._completed[0]))}_{self.prefix}1"
            yield (
                f"Missing background values were drawn together with ability ({example}, ...), "
                "which assumes that they are missing at random. Form subgroups from those columns."
            )
        elif incomplete(background):
            yield (
                "Missing background values were dummy coded, which can shift subgroup means. "
                "`itemgaps advise --by` shows by how much."
            )
        if not background:
            yield "Without --background variables, every group difference comes out too small."
        elif self._chosen:
            yield (
                f"Conditioned on {some(list(background), 15)}. The effects of other variables, and "
                "of schools, come out too small: --background and --categorical set the model."
            )
