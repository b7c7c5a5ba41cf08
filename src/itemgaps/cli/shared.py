"""From a command's declaration to a call of the Python function of its name."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

import itemgaps
from itemgaps.options import fields_of

if TYPE_CHECKING:
    from itemgaps.cores import Progress
    from itemgaps.result import Result

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Command = Callable[..., None]

_QUIET_SECONDS = 2
_TYPED = (bool, bool | None, int, float, float | None)


def data_command(*groups: type, progress: str = "") -> Callable[[Command], Command]:
    """Make a command of a function without a body, with the options of `groups` after its own.

    It prints what `itemgaps.NAME` returns for the options that were given, and shows a bar with
    the label `progress` meanwhile.
    """

    def command_of(declaration: Command) -> Command:
        own = inspect.signature(declaration).parameters.values()
        shared = [_parameter(entry) for entry in fields_of(groups)]
        parameters = [*own, _keyword("as_json", False, AsJson), *shared]
        defaults = {parameter.name: parameter.default for parameter in parameters}

        @functools.wraps(declaration)
        def command(as_json: bool, **options: Any) -> None:
            given = {name: value for name, value in options.items() if value != defaults[name]}
            function = getattr(itemgaps, declaration.__name__)
            with progress_bar(progress) as report:
                result = function(**given, **({"progress": report} if progress else {}))
            show(result, as_json)

        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return command_of


def _parameter(entry: dataclasses.Field) -> inspect.Parameter:
    """A group's field as an option of the command line."""
    about, name = entry.metadata, entry.name.replace("_", "-")
    flags = [f"--{name}/--no-{name}" if entry.type == bool | None else f"--{name}"]
    if also := about["also"]:
        flags.append(f"-{also}" if len(also) == 1 else f"--{also}")
    kind: Any = entry.type
    if kind not in _TYPED:
        kind = (list[str] if about["several"] else str) | None
    declared = typer.Option(*flags, metavar=about["metavar"] or None, help=about["help"])
    return _keyword(entry.name, entry.default, Annotated[kind, declared])


def _keyword(name: str, default: Any, annotation: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def show(result: Result, as_json: bool) -> None:
    """Print a result. Nothing else goes to standard output."""
    with progress_bar("Finishing"):  # comparisons and checks are computed when first shown
        text = result.to_json() if as_json else str(result)
    print(text)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A callback that draws a bar on standard error, where that is a terminal and the wait long."""
    if not (label and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich import console, progress

    bar = progress.Progress(
        console=console.Console(stderr=True), transient=True, redirect_stdout=False
    )
    task, timer = bar.add_task(label, total=None), threading.Timer(_QUIET_SECONDS, bar.start)
    timer.start()
    try:
        yield lambda done, total: bar.update(task, completed=done, total=total)
    finally:
        timer.cancel()
        timer.join()
        bar.live.stop()
