"""`itemgaps pv`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from itemgaps.cli.irt_options import (
    Background,
    Categorical,
    ModelToCalibrate,
    Parameters,
    Priors,
    Weights,
    Wrong,
)
from itemgaps.cli.shared import AsJson, DataFile, Seed, layout_options, progress_bar, show


@layout_options()
def pv(
    file: DataFile,
    background: Background = None,
    categorical: Categorical = None,
    parameters: Parameters = None,
    model: ModelToCalibrate = None,
    priors: Priors = None,
    weights: Weights = None,
    method: Annotated[
        str, Option(metavar="NAME", help="For missing background values: joint or dummy.")
    ] = "joint",
    draws: Annotated[int, Option("--draws", "-m", help="The number of plausible values.")] = 5,
    wrong: Wrong = "none",
    prefix: Annotated[str, Option(metavar="TEXT", help="The start of their names.")] = "PV",
    seed: Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the persons with their plausible values.")
    ] = None,
    as_json: AsJson = False,
    **layout: Any,
) -> None:
    """Draw plausible values from a latent regression.

    Missing background values are drawn together with ability, and written beside the plausible
    values, where `itemgaps summarise` finds them. For example:

        itemgaps pv example.csv --items 'Q*' --omitted 9 --not-reached 6 \\
            --background female,books,ses --weights weight --out pv.csv
    """
    from itemgaps.api import pv as api

    with progress_bar("Drawing") as progress:
        result = api.pv(
            file,
            background,
            categorical=categorical,
            parameters=parameters,
            model=model,
            priors=priors,
            weights=weights,
            method=method,
            draws=draws,
            wrong=wrong,
            prefix=prefix,
            seed=seed,
            out=out,
            progress=progress,
            **layout,
        )
    show(result, as_json)
