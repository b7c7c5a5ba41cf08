"""`itemgaps advise`."""

import sys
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
)
from itemgaps.cli.shared import AsJson, DataFile, Seed, layout_options, progress_bar, show


@layout_options()
def advise(
    file: DataFile,
    formula: Annotated[
        str | None,
        Option("--formula", "-f", metavar="FORMULA", help="For gaps in item scores: the model."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="For gaps in background values: the subgroups."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the page and the study file.")
    ] = None,
    replications: Annotated[
        int | None, Option(help="By default, as many as take a minute or two.")
    ] = None,
    methods: Annotated[
        str | None, Option(metavar="NAMES", help="The methods to judge, with commas.")
    ] = None,
    cores: Annotated[int | None, Option(min=1, help="By default, all.")] = None,
    background: Background = None,
    categorical: Categorical = None,
    parameters: Parameters = None,
    model: ModelToCalibrate = None,
    priors: Priors = None,
    weights: Weights = None,
    wrong: Annotated[str | None, Option(metavar="GAPS", help="As in `pv`.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    **layout: Any,
) -> None:
    """Find out which way of handling the gaps is safe for your data.

    With --formula it simulates your own design from the fitted model, and judges each method for
    item scores. With --by it measures how far missing background values shift subgroup means.
    For example:

        itemgaps advise example.csv --omitted 9 --not-reached 6 --out advice \\
            --formula 'score ~ female + ses + (1|student) + (1|school) + (1|item)'
        itemgaps advise example.csv --items 'Q*' --omitted 9 --not-reached 6 \\
            --by books --background female,ses
    """
    from itemgaps.api import advise as api

    options = {
        "methods": methods, "cores": cores, "background": background, "categorical": categorical,
        "parameters": parameters, "model": model, "priors": priors, "weights": weights,
        "wrong": wrong,
    }  # fmt: skip
    given = {name: value for name, value in options.items() if value is not None}
    with progress_bar("Replications") as progress:
        result = api.advise(
            file, formula, by=by, out=out, replications=replications, seed=seed,
            progress=progress, **given, **layout,
        )  # fmt: skip
    show(result, as_json)
    if by and out:
        print(f"Page: {out / api.BACKGROUND_PAGE}", file=sys.stderr)
