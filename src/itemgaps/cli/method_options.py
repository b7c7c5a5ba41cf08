"""The options that `fit` and `impute` share."""

import json
from contextlib import suppress
from typing import Annotated, Any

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


def parse_options(entries: list[str] | None) -> dict[str, Any]:
    """Each NAME=VALUE, with numbers and true or false as such."""
    options = {}
    for entry in entries or ():
        name, equals, text = entry.partition("=")
        if not equals:
            raise InputError(f"Write --option {entry} as NAME=VALUE.")
        options[name] = text
        with suppress(ValueError):
            options[name] = json.loads(text.lower())
    return options
