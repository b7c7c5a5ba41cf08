"""What a user's function reads without declaring it, as far as its text gives that away."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from itemgaps.study.sources import closure, source_file

_DATA_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".gz", ".xlsx", ".sav", ".parquet", ".rds"),
    *(".json", ".yaml", ".yml", ".toml", ".npy", ".npz", ".pkl", ".r"),
)


def watched_files(module: str, options: Any, folder: Path) -> list[Path]:
    """The user's modules wherever they lie, and the data files that they or `options` name."""
    names = sorted(closure(module, folder, also=_not_installed))
    own = (name for name in names if name.partition(".")[0] != "itemgaps")
    sources = list(filter(None, map(source_file, own)))
    texts = {*_texts(options), *(text for source in sources for text in _literals(source))}
    return sources + _files_named(texts, {folder, *(source.parent for source in sources)})


def _not_installed(top: str) -> bool:
    """True for a module from PYTHONPATH, an editable install or a folder added to `sys.path`."""
    file = None if top in sys.stdlib_module_names else source_file(top)
    return file is not None and not {"site-packages", "dist-packages"} & set(file.parts)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _texts(entry)


def _literals(source: Path) -> Iterator[str]:
    nodes = ast.walk(ast.parse(source.read_bytes()))
    return _texts([node.value for node in nodes if isinstance(node, ast.Constant)])


def _files_named(texts: set[str], folders: Iterable[Path]) -> list[Path]:
    """A name may follow that of a folder, as in `here / "data" / "items.csv"`."""
    places = {Path(folder, text) for folder in folders for text in (".", *texts)}
    names = [text for text in texts if text.lower().endswith(_DATA_SUFFIXES)]
    # Unlike Path's methods, these take any text, however long.
    files = {place / name for place in filter(os.path.isdir, places) for name in names}
    return sorted(filter(os.path.isfile, files))
