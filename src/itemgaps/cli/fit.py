"""`itemgaps fit`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from itemgaps.cli.method_options import Imputations, Method, MethodOptions, parse_options
from itemgaps.cli.shared import AsJson, DataFile, Seed, layout_options, progress_bar, show


@layout_options()
def fit(
    file: DataFile,
    formula: Annotated[
        str,
        Option("--formula", "-f", metavar="FORMULA", help="As in lme4, with intercepts (1|id)."),
    ],
    se: Annotated[
        Literal["hessian", "conditional"],
        Option(help="From the full Hessian, or given the variances."),
    ] = "hessian",
    method: Method = "direct_likelihood",
    imputations: Imputations = 5,
    options: MethodOptions = None,
    seed: Seed = 0,
    effects: Annotated[
        Path | None, Option(metavar="FILE", help="Write the person and item effects, with SEs.")
    ] = None,
    as_json: AsJson = False,
    **layout: Any,
) -> None:
    """Fit an explanatory IRT model (a logistic mixed model).

    Gaps are skipped, unless --method imputes them; the fits are then pooled. For a wide file,
    write `score` and `item` in the formula. For example:

        itemgaps fit example.csv --omitted 9 --not-reached 6 \\
            --formula 'score ~ female + ses + (1|student) + (1|school) + (1|item)'
    """
    from itemgaps.api import fit as api

    with progress_bar("Fitting") as progress:
        result = api.fit(
            file,
            formula,
            se=se,
            method=method,
            imputations=imputations,
            options=parse_options(options),
            seed=seed,
            effects=effects,
            progress=progress,
            **layout,
        )
    show(result, as_json)
