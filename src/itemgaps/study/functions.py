"""Importing the functions that a study names as `module:function`."""

import sys
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

_added: list[str] = []


def use_folder(folder: Path) -> None:
    """Let imports find the modules in `folder`, and forget its own and the last folder's.

    The folder comes last on the path, so none of its files can hide an installed module.
    Forgetting lets a running Python see edits, and another study's modules of the same names.
    """
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        if top != "itemgaps" and any(_came_from(module, f"{f}/{top}") for f in (*_added, folder)):
            del sys.modules[name]
    sys.path[:] = [entry for entry in sys.path if entry not in _added]
    _added[:] = {str(folder)} - set(sys.path)
    sys.path += _added
    invalidate_caches()


def _came_from(module: object, stem: str) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__") or ""
    return file == f"{stem}.py" or file.startswith(f"{stem}/")


def is_own(reference: str) -> bool:
    """Whether `module:name` is a user's function, and not one of itemgaps."""
    return not reference.startswith("itemgaps.")


def resolve(reference: str) -> Any:
    """The object that `module:name` stands for."""
    # Python trusts byte code after an edit that keeps the file's size and second.
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = before or is_own(reference)
    try:
        return resolve_name(reference)
    finally:
        sys.dont_write_bytecode = before
