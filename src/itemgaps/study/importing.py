"""Finding and importing the modules that a study names, as in `module:function`."""

import sys
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

_added: list[str] = []


class _StudyFirst:
    """Prefers a study's module to one of its name in the working folder or on PYTHONPATH."""

    folder = ""
    names: ClassVar[set[str]] = set()

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None or name == "itemgaps" or name in sys.stdlib_module_names:
            return None
        own = PathFinder.find_spec(name, [cls.folder])
        if own is None or own.origin is None:
            return None
        installed = [entry for entry in sys.path if entry != cls.folder and is_installed(entry)]
        return None if PathFinder.find_spec(name, installed) else own


def study_folder() -> Path:
    """The folder that is in use."""
    return Path(_StudyFirst.folder)


def is_installed(path: str | Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def use_folder(folder: Path) -> None:
    """Let imports find the modules in `folder`, and forget its own and the last folder's.

    None of its files can hide an installed module. Forgetting lets a running Python see edits, and
    another study's modules of the same names.
    """
    if _added:
        forget_folder()
    _StudyFirst.folder = str(folder)
    _StudyFirst.names = {path.stem for path in folder.iterdir()} - {"__main__", "itemgaps"}
    if _StudyFirst not in sys.meta_path:
        sys.meta_path.insert(0, _StudyFirst)
    invalidate_caches()
    forget_folder()
    _forget(set(filter(_StudyFirst.find_spec, _StudyFirst.names & sys.modules.keys())))
    sys.path[:] = [entry for entry in sys.path if entry not in _added]
    _added[:] = {str(folder)} - set(sys.path)
    sys.path += _added


def forget_folder() -> None:
    """Forget the modules of the folder that is in use, with all that they have come to hold."""
    _forget({name for name in _StudyFirst.names & sys.modules.keys() if _came_from_folder(name)})


def _came_from_folder(name: str) -> bool:
    stem, about = f"{_StudyFirst.folder}/{name}", getattr(sys.modules[name], "__dict__", {})
    return about.get("__file__") == f"{stem}.py" or stem in about.get("__path__", ())


def _forget(tops: set[str]) -> None:
    if tops:
        for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
            del sys.modules[name]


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
