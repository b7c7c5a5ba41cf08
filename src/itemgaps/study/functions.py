"""Importing the functions that a study names as `module:function`."""

import sys
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

_own_folder: list[str] = []


def use_folder(folder: Path) -> None:
    """Let imports find the modules in `folder`, and forget those of the folder before.

    The folder comes last on the path, so none of its files can hide an installed module.
    Forgetting lets a running Python see edits, and another study's modules of the same names.
    """
    for earlier in _own_folder:
        if earlier in sys.path:
            sys.path.remove(earlier)
        for name, module in list(sys.modules.items()):
            if _came_from(module, Path(earlier, name.partition(".")[0])):
                del sys.modules[name]
    _own_folder.clear()
    if str(folder) not in sys.path:
        _own_folder.append(str(folder))
        sys.path.append(str(folder))
    invalidate_caches()


def _came_from(module: object, stem: Path) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__") or ""
    return file == f"{stem}.py" or file.startswith(f"{stem}/")


def resolve(reference: str) -> Any:
    """The object that `module:name` stands for."""
    module, _, name = reference.partition(":")
    # Python trusts byte code after an edit that keeps the file's size and second.
    before = sys.dont_write_bytecode
    sys.dont_write_bytecode = before or not module.startswith("itemgaps.")
    try:
        return reduce(getattr, name.split("."), import_module(module))
    finally:
        sys.dont_write_bytecode = before
