"""The options that `fit` and `impute` share."""

from typing import Annotated

from typer import Option

from itemgaps.errors import InputError

Method = Annotated[
    str, Option(metavar="NAME", help="How gaps are handled; `itemgaps list` shows the methods.")
]
Imputations = Annotated[int, Option("--imputations", "-m", help="The number of imputations.")]
MethodOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="NAME=VALUE", help="An option of the method, such as rounded=true."),
]


def parse_options(entries: list[str] | None) -> dict[str, str]:
    for entry in entries or ():
        if "=" not in entry:
            raise InputError(f"Write --option {entry} as NAME=VALUE.")
    return dict(entry.split("=", 1) for entry in entries or ())
