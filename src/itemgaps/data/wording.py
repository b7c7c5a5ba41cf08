"""Users' names and counts in messages."""

import re
from collections.abc import Sequence
from typing import SupportsInt

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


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
