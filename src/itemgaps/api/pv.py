"""Plausible values for a user's file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from itemgaps.api.pv_result import PlausibleValues, result_of
from itemgaps.cores import Progress
from itemgaps.data.dataset import incomplete
from itemgaps.data.layout import Layout, mean_and_sd
from itemgaps.errors import InputError, unknown
from itemgaps.files.datasets import taking_datasets
from itemgaps.files.formats.read import Data
from itemgaps.files.formats.write import check_cells
from itemgaps.files.outputs import Outputs
from itemgaps.options import MOST_DRAWS, Calibrating, Conditioning, Names, Shifting, takes
from itemgaps.own_data.ability import Measurement
from itemgaps.own_data.plausible_values import METHODS, draw_plausible_values
from itemgaps.wording import option


@taking_datasets
@takes(conditioning=Conditioning, shifting=Shifting, calibrating=Calibrating, layout=Layout)
def pv(
    data: Data,
    background: Names = None,
    *,
    method: str = "joint",
    draws: int = 5,
    prefix: str = "PV",
    metric: str | Sequence[float] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
    conditioning: Conditioning,
    shifting: Shifting,
    calibrating: Calibrating,
    layout: Layout,
) -> PlausibleValues:
    """Draw plausible values, conditioned on everything usable in the file.

    The regression on the `background` variables is printed; numbers that stand for groups go in
    `categorical`. With `only` the draws rest on those alone, and `background=[]` asks for none.
    The items are the `parameters` (a table, or the result of `calibrate`), or else are calibrated
    here with `model`. With the `method` joint, missing background values are drawn too; dummy
    leaves them missing. `metric=(500, 100)` sets the values' mean and SD. The other options are as
    in `calibrate`.

    >>> itemgaps.pv(itemgaps.example(), "female,books", items="Q*", omitted=9, not_reached=6).frame
    """
    short_name = method.replace("-", "_").removesuffix("_conditioning").removesuffix("_coding")
    if short_name not in METHODS:
        raise unknown("method", method, METHODS)
    if not 1 <= draws <= MOST_DRAWS:
        raise InputError(f"Ask for 1 to {MOST_DRAWS:,} plausible values, not {draws}.")
    wanted = mean_and_sd(metric)
    if metric is not None and wanted is None:
        raise InputError(f"Give a mean and a positive SD, as in {option('metric', '500,100')}.")
    measurement = Measurement.read(data, layout, calibrating, conditioning)
    outputs = Outputs([out], [*measurement.sample.loaded.inputs, conditioning.parameters])
    for path in outputs.paths:
        persons = measurement.sample.loaded.person_columns()
        added = draws * (1 + len(incomplete(measurement.background)))
        check_cells(path, len(persons) * (len(persons.names) + added))
    drawn = draw_plausible_values(measurement, short_name, draws, seed, progress, shifting)
    result = result_of(drawn, short_name, prefix, wanted, shifting, out)
    outputs.write([result.table])
    return result
