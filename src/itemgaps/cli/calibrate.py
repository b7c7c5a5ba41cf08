"""`itemgaps calibrate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from itemgaps.cli.irt_options import Categorical, Priors, Weights, Wrong
from itemgaps.cli.shared import AsJson, DataFile, layout_options, show


@layout_options()
def calibrate(
    file: DataFile,
    model: Annotated[
        str, Option("--model", metavar="MODEL", help="rasch, 2pl, 3pl, pcm or gpcm.")
    ] = "2pl",
    weights: Weights = None,
    covariates: Annotated[
        list[str] | None,
        Option(metavar="COLUMNS", help="Regress ability on these, jointly with the items."),
    ] = None,
    categorical: Categorical = None,
    anchors: Annotated[
        Path | None, Option(metavar="FILE", help="Items to hold fixed: columns item, a, b, c.")
    ] = None,
    priors: Priors = None,
    wrong: Wrong = "none",
    se: Annotated[bool, Option("--se/--no-se", help="Compute standard errors.")] = True,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the item parameters.")] = None,
    person_scores: Annotated[
        Path | None, Option(metavar="FILE", help="Write each person's EAP score and its SE.")
    ] = None,
    as_json: AsJson = False,
    **layout: Any,
) -> None:
    """Estimate item parameters and person scores.

    The items are calibrated by marginal maximum likelihood, in any booklet design. The logit is
    a (theta - b), with no factor 1.7. For example:

        itemgaps calibrate example.csv --items 'Q*' --omitted 9 --not-reached 6 \\
            --model 2pl --weights weight --out items.csv
    """
    from itemgaps.api import calibrate as api

    result = api.calibrate(
        file,
        model,
        weights=weights,
        covariates=covariates,
        categorical=categorical,
        anchors=anchors,
        priors=priors,
        wrong=wrong,
        se=se,
        out=out,
        person_scores=person_scores,
        **layout,
    )
    show(result, as_json)
