"""`itemgaps summarise`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from itemgaps.cli.shared import AsJson, layout_options, progress_bar, show


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


def _columns(text: str) -> Any:
    return Option(metavar="COLUMNS", help=text)


@layout_options()
def summarise(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...", help="A file of plausible values, or imputed files or their folder."
        ),
    ],
    values: Annotated[
        list[str] | None,
        _columns("The outcome: plausible values ('ASMMAT0*'), a column, score or total."),
    ] = None,
    by: Annotated[list[str] | None, _columns("Give means for the groups of each.")] = None,
    formula: Annotated[
        str | None,
        Option("--formula", "-f", metavar="FORMULA", help="A regression, such as 'PV ~ ses'."),
    ] = None,
    weights: Annotated[str | None, _column("The sampling weight.")] = None,
    cluster: Annotated[str | None, _column("Sampled clusters, such as schools.")] = None,
    jk_zone: Annotated[str | None, _column("The jackknife zone (TIMSS: JKZONE).")] = None,
    jk_rep: Annotated[str | None, _column("The half of the zone, 0 or 1 (TIMSS: JKREP).")] = None,
    jk_both: Annotated[
        bool, Option("--jk-both", help="Two replicates a zone, as in TIMSS since 2015.")
    ] = False,
    replicates: Annotated[list[str] | None, _columns("Replicate weights ('W_FSTURWT*').")] = None,
    fay: Annotated[float | None, Option(help="Their Fay factor: 0.5 in PISA.")] = None,
    replicate_factor: Annotated[
        float | None, Option(help="Or what their sum of squared deviations is multiplied by.")
    ] = None,
    first_only: Annotated[
        bool, Option("--first-only", help="Take the sampling variance from the first draw alone.")
    ] = False,
    as_json: AsJson = False,
    **layout: Any,
) -> None:
    """Pool means and regressions over plausible values or imputations.

    The outcome is PV1, PV2, ... in a file from `pv`, and each person's mean score in the files
    from `impute`. For example:

        itemgaps summarise pv.csv --by female,books --weights weight --cluster school
        itemgaps summarise timss.sav --values 'ASMMAT0*' --by ITSEX --weights TOTWGT \\
            --jk-zone JKZONE --jk-rep JKREP
    """
    from itemgaps.api import summarise as api

    with progress_bar("Summarising") as progress:
        result = api.summarise(
            files,
            values,
            by=by,
            formula=formula,
            weights=weights,
            cluster=cluster,
            jk_zone=jk_zone,
            jk_rep=jk_rep,
            jk_both=jk_both,
            replicates=replicates,
            fay=fay,
            replicate_factor=replicate_factor,
            first_only=first_only,
            progress=progress,
            **layout,
        )
    show(result, as_json)
