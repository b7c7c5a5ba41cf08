"""The arguments, printing and progress bar that commands share."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from itemgaps.data.layout import Layout

if TYPE_CHECKING:
    from itemgaps.result import Progress, Result

DataFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV (or .gz), xlsx, SPSS .sav or Parquet.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of the random draws.")]


def _parameter(option: dataclasses.Field) -> inspect.Parameter:
    about = option.metadata
    flag = "--" + option.name.replace("_", "-")
    kind: Any = bool if option.type is bool else (list[str] if about["several"] else str) | None
    declared = typer.Option(flag, metavar=about["metavar"] or None, help=about["help"])
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=option.default,
        annotation=Annotated[kind, declared],
    )


def layout_options(*only: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `Layout`, all or only some, in its `**layout`."""

    def add(command: Any) -> Callable[..., None]:
        signature = inspect.signature(command, eval_str=True)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [_parameter(o) for o in dataclasses.fields(Layout) if not only or o.name in only]
        command.__signature__ = signature.replace(parameters=[*own, *shared])
        command.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
        return command

    return add


def show(result: Result, as_json: bool) -> None:
    """Print a result. Nothing else goes to standard output."""
    print(result.to_json() if as_json else result)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A callback that draws a bar on standard error, where that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
