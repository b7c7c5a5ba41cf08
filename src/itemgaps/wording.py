"""Users' names, counts and options in messages."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, SupportsInt

Interface = Literal["python", "command line", "study file"]

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_INTERFACE: ContextVar[Interface] = ContextVar("interface", default="python")


def printable(text: str) -> str:
    """Text in which no character can steer a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def some(names: Sequence[object], most: int = 8) -> str:
    """The names, or the first few and the last."""
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return ", ".join(map(str, shown))


def counted(count: SupportsInt, noun: str) -> str:
    """Such as "1 row" and "1,200 rows"."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def speaking(interface: Interface) -> Iterator[None]:
    """Let the messages made in this block spell options as that interface takes them."""
    token = _INTERFACE.set(interface)
    try:
        yield
    finally:
        _INTERFACE.reset(token)


def option(name: str, value: str | float | bool | None = None) -> str:
    """An option as the user would type it: as a flag, a keyword or a key of a study file.

    Call it when the message is made, not when its module is imported.
    """
    interface = _INTERFACE.get()
    if interface == "command line":
        return _flag(name.replace("_", "-"), value)
    if value is None:
        return f"`{name}`"
    if interface == "python":
        return f"{name}={value!r}"
    return f"`{name}: {str(value).lower() if isinstance(value, bool) else value}`"


def command(name: str, data: object, options: Mapping[str, Any]) -> str:
    """A whole data command as the user would type it. A list stands for a repeated flag."""
    if _INTERFACE.get() == "python":
        keywords = [f"{key}={_literal(value, key)}" for key, value in options.items()]
        return f"itemgaps.{name}({', '.join([_literal(data, 'data'), *keywords])})"
    flags = [
        option(key, entry)
        for key, value in options.items()
        for entry in (value if isinstance(value, list) else [value])
    ]
    return " ".join(["itemgaps", name, shlex.quote(str(data)), *flags])


def _literal(value: object, variable: str) -> str:
    """The value in Python. One that cannot be typed, such as a frame, is left to a variable."""
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    return repr(value) if isinstance(value, str | int | float | list | tuple | dict) else variable


def _flag(name: str, value: str | float | bool | None) -> str:
    if value is None or value is True:
        return f"--{name}"
    return f"--no-{name}" if value is False else f"--{name} {shlex.quote(str(value))}"
