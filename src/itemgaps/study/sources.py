"""The source files that a function can run, found by following import statements."""

import ast
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

import itemgaps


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
        if (
            top in followed
            or (folder / f"{top}.py").is_file()
            or (folder / top).is_dir()
            or also(top)
        ):
            waiting.append(name.rpartition(".")[0])
            if file := source_file(name):
                found.add(name)
                package = name if file.stem == "__init__" else name.rpartition(".")[0]
                waiting += _imported(file.read_bytes(), package)
    return found


@lru_cache(maxsize=1024)
def _imported(source: bytes, package: str) -> tuple[str, ...]:
    """The names in a module that may be modules which it imports."""
    names, attributes = [], set()
    for node in _running(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
            attributes |= {"import itemgaps" for a in node.names if a.name.startswith("itemgaps")}
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Attribute):
            attributes.add(node.attr)
    # The package's own names are imported on first use, which no import statement shows.
    for name, home in itemgaps._HOME.items():
        used = {"import itemgaps", name} <= attributes
        if used or f"itemgaps.{name}" in names or "itemgaps.*" in names:
            names.append(f"itemgaps.{home}")
    return tuple(names)


def _running(tree: ast.AST) -> Iterator[ast.AST]:
    """Every node but those under `if TYPE_CHECKING:`."""
    waiting = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                waiting += node.orelse
            case _:
                yield node
                waiting += ast.iter_child_nodes(node)
