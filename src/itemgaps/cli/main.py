"""The `itemgaps` command."""

import atexit
import functools
import gc
import inspect
import io
import sys
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

import typer

from itemgaps.cli import data, studies
from itemgaps.errors import InputError
from itemgaps.study.run.fork import Fork
from itemgaps.wording import printable, speaking

_COMMANDS: dict[str, Callable[..., None]] = {
    "example": data.example,
    "describe": data.describe,
    "fit": data.fit,
    "impute": data.impute,
    "summarise": data.summarise,
    "calibrate": data.calibrate,
    "pv": data.pv,
    "reproduce": studies.reproduce,
    "init": studies.init,
    "run": studies.run,
    "list": studies.list_built_in,
    "replay": studies.replay,
    "advise": data.advise,
}
# These run numba kernels in this process.
_COMPILING = {"fit", "impute", "calibrate", "pv", "advise", "replay"}

app = typer.Typer(
    help="Missing data in educational tests: analyse your own file, or run a simulation study.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"itemgaps {version('itemgaps')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Options that come before the command."""


@functools.cache
def _announce_compiling() -> None:
    """Say so, once, if a kernel turns out not to be in numba's cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, event: object) -> None:
            if not self.said:
                print("Compiling for this machine; later runs start at once.", file=sys.stderr)
            self.said = True

        def on_end(self, event: object) -> None:
            pass

    event.register("numba:compile", Announcer())


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    raise typer.Exit(1)


def _guarded(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """`command`, with a message in place of a traceback for what the user can mend."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        if name in _COMPILING:
            _announce_compiling()
        try:
            with speaking("command line"):
                command(**arguments)
        except InputError as error:
            _fail(str(error))
        except BrokenPipeError:
            raise
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except MemoryError:
            _fail("This machine has too little memory for these data.")

    return guarded


def _help(command: Callable[..., None]) -> str:
    """The docstring, in which paragraphs with indented lines are not wrapped."""
    paragraphs = (inspect.getdoc(command) or "").split("\n\n")
    verbatim = [text[0] != "\b" and "\n " in f"\n{text}" for text in paragraphs]
    return "\n\n".join("\b\n" * keep + t for keep, t in zip(verbatim, paragraphs, strict=True))


for _name, _command in _COMMANDS.items():
    app.command(_name, help=_help(_command))(_guarded(_name, _command))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make objects that live to the end. Searching them for garbage slows a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    Fork.allow()
    app(prog_name="itemgaps")
