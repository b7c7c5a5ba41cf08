"""The files on which a function's results depend, as far as its text gives them away."""

import ast
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import itemgaps
from itemgaps.data.dataset import WIDE_READER
from itemgaps.study.code import python_tree
from itemgaps.study.importing import is_installed, source_file
from itemgaps.study.named_files import files_named, texts_in

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def closure(module: str, folder: Path, also: Callable[[str], bool] = lambda _: False) -> set[str]:
    """`module` and all that it imports from itemgaps, from its own package and from `folder`.

    `also` says which further top-level modules to follow.
    """
    followed = {"itemgaps", module.partition(".")[0]}
    found: set[str] = set()
    seen: set[str] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in seen or not name:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        in_folder = (folder / f"{top}.py").is_file() or (folder / top).is_dir()
        if top in followed or in_folder or also(top):
            waiting.append(name.rpartition(".")[0])
            if file := source_file(name):
                found.add(name)
                package = name if file.stem == "__init__" else name.rpartition(".")[0]
                waiting += _imported(file.read_bytes(), package)
    return found


@lru_cache(maxsize=1024)
def _imported(source: bytes, package: str) -> tuple[str, ...]:
    """The names in a module that may be modules which it imports."""
    tree, names, has_package = python_tree(source), [], False
    for node in _running(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
            has_package |= any(alias.name.startswith("itemgaps") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    attributes = _attributes(tree) if has_package or b"from_wide" in source else set()
    # The package's own names are imported on first use, which no import statement shows.
    for name, home in itemgaps._HOME.items():
        used = has_package and name in attributes
        if used or f"itemgaps.{name}" in names or "itemgaps.*" in names:
            names.append(f"itemgaps.{home}")
    if "from_wide" in attributes:  # the reader of files is imported in the same way
        names.append(WIDE_READER.partition(":")[0])
    return tuple(names)


def _running(tree: ast.AST) -> Iterator[ast.AST]:
    """Every statement but those under `if TYPE_CHECKING:`."""
    waiting = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                waiting += node.orelse
            case _:
                yield node
                waiting += (inner for block in _BLOCKS for inner in getattr(node, block, ()))


def _attributes(tree: ast.AST) -> set[str]:
    return {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}


def watched_files(module: str, options: Any, folder: Path) -> list[Path]:
    """The user's modules wherever they lie, and the data files that they or `options` name."""
    names = sorted(closure(module, folder, also=_not_installed))
    own = (name for name in names if name.partition(".")[0] != "itemgaps")
    sources = list(filter(None, map(source_file, own)))
    texts = {*texts_in(options), *(text for source in sources for text in _literals(source))}
    return sources + files_named(texts, {folder, *(source.parent for source in sources)})


def _not_installed(top: str) -> bool:
    """True for a module from PYTHONPATH, an editable install or a folder added to `sys.path`."""
    file = None if top in sys.stdlib_module_names else source_file(top)
    return file is not None and not is_installed(file)


def _literals(source: Path) -> Iterator[str]:
    nodes = ast.walk(python_tree(source.read_bytes()))
    return texts_in([node.value for node in nodes if isinstance(node, ast.Constant)])
