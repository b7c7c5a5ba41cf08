"""`itemgaps example`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def example(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write.")] = Path(),
) -> None:
    """Write a simulated example file and its item table.

    It is a wide file of 600 students and 24 items, with 9 for omitted and 6 for not reached.

        itemgaps example
        itemgaps describe example.csv --omitted 9 --not-reached 6
    """
    from itemgaps.api import example as api

    api.example(folder)
    print(f"Wrote {folder / 'example.csv'} and {folder / 'example_items.csv'}.")
