"""Pieces of the advice's sentences."""

from collections.abc import Iterable, Sequence
from textwrap import fill

from itemgaps.report.text import listed

_MOST_NAMED = 6


def wrapped(paragraphs: Iterable[str]) -> str:
    """Paragraphs for a terminal. No option is broken at its hyphen."""
    lines = (fill(text, 100, subsequent_indent="  ", break_on_hyphens=False) for text in paragraphs)
    return "\n".join(lines)


def first_few(names: Sequence[str]) -> str:
    """Names in a sentence. Past the first few, they are only counted."""
    if rest := names[_MOST_NAMED:]:
        return listed([*names[:_MOST_NAMED], f"{len(rest)} more"])
    return listed(names)
