"""`itemgaps describe`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from itemgaps.cli.shared import AsJson, DataFile, layout_options, show


@layout_options()
def describe(
    file: DataFile,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMNS", help="Groups of persons or of items.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the gaps, as .png, .svg or .pdf.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write all tables and the plot.")
    ] = None,
    as_json: AsJson = False,
    **layout: Any,
) -> None:
    """Show who and what is missing.

    Omitted, not-reached and not-administered responses are counted apart, by item, person, group
    and booklet. For example:

        itemgaps describe example.csv --omitted 9 --not-reached 6 --by female --plot gaps.png
    """
    from itemgaps.api import describe as api

    show(api.describe(file, by, plot=plot, out=out, **layout), as_json)
