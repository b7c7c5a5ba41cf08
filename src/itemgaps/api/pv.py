"""Plausible values for a user's file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from itemgaps.data.layout import Layout
from itemgaps.errors import InputError, unknown
from itemgaps.files.formats.read import Data
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.options import MOST_DRAWS, Calibrating, Conditioning, Names, takes
from itemgaps.own_data.ability import Measurement
from itemgaps.own_data.plausible_values import METHODS, draw_plausible_values
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import counted, option, some


@takes(conditioning=Conditioning, calibrating=Calibrating, layout=Layout)
def pv(
    data: Data,
    background: Names = None,
    *,
    method: str = "joint",
    draws: int = 5,
    prefix: str = "PV",
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
    conditioning: Conditioning,
    calibrating: Calibrating,
    layout: Layout,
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
    if short_name not in METHODS:
        raise unknown("method", method, METHODS)
    if not 1 <= draws <= MOST_DRAWS:
        raise InputError(f"Ask for 1 to {MOST_DRAWS:,} plausible values, not {draws}.")
    choose = background is None and conditioning.categorical is None
    measurement = Measurement.read(data, layout, calibrating, conditioning, choose)
    loaded = measurement.sample.loaded
    outputs = Outputs([out], [*loaded.inputs, conditioning.parameters])
    drawn = draw_plausible_values(measurement, short_name, draws, seed, progress)
    result = PlausibleValues(
        frame=drawn.frame(prefix),
        method=short_name,
        names=[f"{prefix}{m + 1}" for m in range(draws)],
        regression=drawn.regression(),
        missing=drawn.missing(),
        notes=list(drawn.notes(prefix, choose)),
        reading=loaded.reading,
        path=out,
    )
    outputs.write([result.frame])
    return result


@dataclass(frozen=True, eq=False, repr=False)
class PlausibleValues(Result):
    """`frame` has the file's persons with `PV1`, ..., and for each incomplete variable X that
    was drawn, `X_PV1`, .... `tidy()` is the latent regression."""

    frame: pd.DataFrame
    method: str
    names: list[str]
    regression: pd.DataFrame
    missing: pd.DataFrame
    notes: list[str]
    reading: Reading
    path: str | Path | None

    def tidy(self) -> pd.DataFrame:
        """The coefficients, and last the residual variance."""
        return self.regression.copy()

    def to_dict(self) -> dict[str, Any]:
        coefficients, variance = self.regression.iloc[:-1], self.regression.iloc[-1]
        return {
            "method": self.method,
            "coefficients": coefficients.set_index("term").to_dict("index"),
            "variance": variance["estimate"],
            "variance_se": variance["se"],
            "converged": True,
            "n_persons": len(self.frame),
            "plausible_values": self.names,
            "missing": self.missing,
            "file": self.path and str(self.path),
            "notes": self.notes,
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        where = f"in .frame; {option('out', 'pv.csv')} writes them"
        if self.path:
            where = f"written to {self.path}"
        yield (
            f"{counted(len(self.names), 'plausible value')} ({some(self.names, 5)}) for "
            f"{counted(len(self.frame), 'person')}, {where}."
        )
        yield str(self.reading)
        yield self.regression
        yield self.missing
        yield "\n".join(self.notes)
