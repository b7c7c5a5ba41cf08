"""The files whose names stand in a function's code or among its options."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

_WRITTEN_NOT_READ = (".log", ".out", ".err", ".prof", ".png", ".pdf", ".svg", ".html")


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from texts_in(entry)


def files_named(texts: set[str], folders: Iterable[Path]) -> list[Path]:
    """A name may follow that of a folder, as in `here / "data" / "items.csv"`."""
    places = {Path(folder, text) for folder in folders for text in (".", *texts)}
    names = [text for text in texts if Path(text).suffix.lower() not in ("", *_WRITTEN_NOT_READ)]
    # Unlike Path's methods, these take any text, however long.
    files = {place / name for place in filter(os.path.isdir, places) for name in names}
    return sorted(filter(os.path.isfile, files))
