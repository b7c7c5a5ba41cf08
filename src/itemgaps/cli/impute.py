"""`itemgaps impute`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from itemgaps.cli.method_options import Imputations, Method, MethodOptions, parse_options
from itemgaps.cli.shared import AsJson, DataFile, Seed, layout_options, progress_bar, show


@layout_options()
def impute(
    file: DataFile,
    out: Annotated[
        Path,
        Option(metavar="DIR", help="A folder for imputed_1, ..., or a name such as done.csv."),
    ],
    formula: Annotated[
        str | None,
        Option("--formula", "-f", metavar="FORMULA", help="The imputation model, as in `fit`."),
    ] = None,
    method: Method = "multilevel",
    imputations: Imputations = 5,
    options: MethodOptions = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    **layout: Any,
) -> None:
    """Fill the gaps in item scores, and write the completed files.

    They have the input's shape, ids and columns. Put every variable of the later analysis in the
    formula; without one, the model takes the file's background variables. For example:

        itemgaps impute example.csv --omitted 9 --not-reached 6 --out imputed \\
            --formula 'score ~ female + (1|student) + (1|item)'
    """
    from itemgaps.api import impute as api

    with progress_bar("Imputing") as progress:
        result = api.impute(
            file,
            formula,
            method=method,
            imputations=imputations,
            options=parse_options(options),
            seed=seed,
            out=out,
            progress=progress,
            **layout,
        )
    show(result, as_json)
