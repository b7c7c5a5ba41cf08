"""What a study file can name."""

import inspect
import json
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from itemgaps.catalog import BUILT_IN
from itemgaps.errors import unknown
from itemgaps.result import Block, Result
from itemgaps.study.spec.steps import option_parameters


@dataclass(frozen=True, eq=False, repr=False)
class Listing(Result):
    """A row for each built-in function: kind, name, description, options."""

    entries: pd.DataFrame

    def blocks(self) -> Iterable[Block]:
        for kind, rows in self.entries.groupby("kind", sort=False):
            lines = [f"{kind}:"]
            for entry in rows.itertuples():
                lines += [f"  {entry.name}", textwrap.indent(entry.description, " " * 6)]
                lines += textwrap.wrap(entry.options, 100, **_OPTIONS_LINE)
            yield "\n".join(lines)

    def tidy(self) -> pd.DataFrame:
        return self.entries

    def to_dict(self) -> dict[str, Any]:
        kinds = self.entries.groupby("kind", sort=False)
        return {str(kind): rows.drop(columns="kind") for kind, rows in kinds}


_OPTIONS_LINE: dict[str, Any] = {"initial_indent": "      options: ", "subsequent_indent": " " * 15}


def _option(parameter: inspect.Parameter) -> str:
    if parameter.default is parameter.empty:
        return parameter.name
    return f"{parameter.name}={json.dumps(parameter.default, default=str, separators=(',', ':'))}"


def list(name: str | None = None) -> Listing:
    """The built-in functions with their options' defaults: all, one kind, or one in full."""
    rows = []
    for kind, functions in BUILT_IN.items():
        for use, reference in functions.items():
            if name in (None, kind, f"{kind}s", use):
                function = resolve_name(reference)
                text = inspect.getdoc(function) or ""
                options = ", ".join(map(_option, option_parameters(kind, function)[0].values()))
                rows.append((kind, use, text if name == use else text.partition("\n")[0], options))
    if not rows:
        names = [*BUILT_IN, *(use for functions in BUILT_IN.values() for use in functions)]
        raise unknown("kind or function", name, dict.fromkeys(names))
    return Listing(pd.DataFrame(rows, columns=["kind", "name", "description", "options"]))
