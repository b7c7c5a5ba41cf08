"""Finding and importing the modules that a study names, as in `module:function`."""

import sys
from importlib import invalidate_caches
from importlib.util import find_spec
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


def import_uncached(reference: str) -> Any:
    """The object that `module:name` stands for, without writing byte code for its module.

    Python trusts byte code after an edit that keeps the file's size and second.
    """
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return resolve_name(reference)
    finally:
        sys.dont_write_bytecode = before


def source_file(module: str) -> Path | None:
    """Where a module's source lies. Nothing is imported to find out."""
    top, *rest = module.split(".")
    try:
        spec = find_spec(top)
    except ValueError:  # `__main__`, or a module made at run time
        return None
    if spec is None:
        return None
    if not rest:
        return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None
    stems = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    files = (file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py")))
    return next((file for file in files if file.is_file()), None)
