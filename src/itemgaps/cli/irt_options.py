"""The options that `calibrate`, `pv` and `advise --by` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Weights = Annotated[
    str | None, Option("--weights", "--weight", metavar="COLUMN", help="The sampling weights.")
]
Background = Annotated[
    list[str] | None,
    Option(
        "--background",
        "--covariates",
        metavar="COLUMNS",
        help="The variables to regress ability on.",
    ),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="COLUMNS", help="Variables to regress on whose numbers stand for groups."),
]
Parameters = Annotated[
    Path | None, Option(metavar="FILE", help="Item parameters, as `calibrate --out` writes them.")
]
ModelToCalibrate = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="Without --parameters: rasch, 2pl (the default), 3pl, pcm or gpcm.",
    ),
]
Priors = Annotated[
    bool | None,
    Option("--priors/--no-priors", help="Priors on a and c. By default only 3pl has them."),
]
Wrong = Annotated[
    str, Option(metavar="GAPS", help="The gaps to score 0 and not skip: none, omitted or all.")
]
