"""From a study file's `use` and options to a checked function call."""

import inspect
import json
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from itemgaps.catalog import BUILT_IN
from itemgaps.errors import InputError, unknown
from itemgaps.options import group_of
from itemgaps.study.code import is_r
from itemgaps.study.encoding import decode, encode
from itemgaps.study.importing import import_uncached, source_file
from itemgaps.study.r.function import RFunction
from itemgaps.study.spec.schema import explain, prefixed, refuse_unknown
from itemgaps.study.spec.study import Step

CALIBRATION = "itemgaps.models.irt.calibration:calibrate_items"
ARGUMENTS = {
    "population": ("rng", "study_rng"),
    "mechanism": ("data", "truth", "rng"),
    "calibration": ("data",),
    "method": ("data", "model", "rng"),
    "analysis": ("data", "model"),
}
_REFERENCE = re.compile(r"[^\W\d][\w.]*(?<!\.py):[^\W\d][\w.]*")
_STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


def make_step(kind: str, use: str, given: Mapping[str, Any], where: str, folder: Path) -> Step:
    """Find the function and check the options against its annotations and their groups' rules."""
    with prefixed(where):
        if is_r(use.rpartition(":")[0]):
            return _r_step(kind, use, given, folder)
        reference = _reference(kind, use)
        own = reference not in (CALIBRATION, *BUILT_IN.get(kind, {}).values())
        function = _load(reference, folder) if own else resolve_name(reference)
        parameters, open_ended = option_parameters(kind, function)
    if not open_ended:
        refuse_unknown("option", given, parameters, f"{where} ({use})")
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in given:
            raise InputError(f"{where}.{name} is missing: {use} requires it.")
    # A default file is found and watched like any other.
    files = {name: str(p.default) for name, p in parameters.items() if isinstance(p.default, Path)}
    settings = {}
    for name, written in sorted({**files, **given}.items()):
        value = _checked(function, name, written, f"{where}.{name}", folder)
        if name not in parameters or not _is_default(value, parameters[name].default):
            settings[name] = value
    with prefixed(where):
        for group in getattr(function, "groups", ()):
            group_of(group, settings)
    return Step(use, reference, function, settings, own)


def _r_step(kind: str, use: str, given: Mapping[str, Any], folder: Path) -> Step:
    """Only R can check the function and its options, and it does so before the first job."""
    if kind not in ("method", "analysis"):
        raise InputError(f"A function written in R can be a method or an analysis, not a {kind}.")
    if not (folder / (file := use.rpartition(":")[0])).is_file():
        raise InputError(f"There is no {file} beside the study file.")
    settings = dict(sorted(given.items()))
    return Step(use, use, RFunction(use, settings, folder), settings, own=True)


def _reference(kind: str, use: str) -> str:
    if _REFERENCE.fullmatch(use):
        return use
    if use not in BUILT_IN[kind]:
        own = "Name your own as module:function, for instance mine:guess, or mine.R:guess."
        raise InputError(f"{unknown(kind, use, BUILT_IN[kind])} {own}")
    return BUILT_IN[kind][use]


@lru_cache(maxsize=256)
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


def _load(reference: str, folder: Path) -> Callable[..., Any]:
    module, _, name = reference.partition(":")
    own = folder / f"{module}.py"
    found = source_file(module)
    if own.is_file() and not (found and found.samefile(own)):
        raise InputError(f"{own.name} has the name of an installed module. Rename the file.")
    if found is None:
        raise InputError(f"There is no {module.replace('.', '/')}.py beside the study file.")
    try:
        function = import_uncached(reference)
    except (Exception, SystemExit) as error:
        if isinstance(error, AttributeError) and module in sys.modules:
            defined = re.findall(r"^def ([^\W_]\w*)", found.read_text("utf-8"), re.MULTILINE)
            raise unknown(f"function of {found.name}:", name, defined) from None
        last = "".join(traceback.format_exception(error, limit=-1, chain=False)[1:]).rstrip()
        raise InputError(f"{found.name} cannot be imported:\n{last}") from None
    if not callable(function):
        raise InputError(f"{reference} is not a function.")
    return function


def option_parameters(
    kind: str, function: Callable[..., Any]
) -> tuple[dict[str, inspect.Parameter], bool]:
    """The function's options by name, and whether it takes any others too."""
    signature = _signature(function)
    try:
        fixed = signature.bind_partial(*ARGUMENTS[kind]).arguments
    except TypeError:
        expected = ", ".join(ARGUMENTS[kind])
        raise InputError(f"Every {kind} takes ({expected}), and then its options.") from None
    rest = [p for p in signature.parameters.values() if p.name not in (*fixed, "rng")]
    named = {p.name: p for p in rest if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}
    return named, any(p.kind is p.VAR_KEYWORD for p in rest)


@lru_cache(maxsize=1024)
def option_adapter(function: Callable[..., Any], name: str) -> TypeAdapter:
    """The validator of one option, as a tuple of one, through which the config reaches any type."""
    parameter = _signature(function).parameters.get(name)
    if parameter is None or parameter.annotation is parameter.empty:
        return TypeAdapter(tuple[Any])
    # Only this annotation is evaluated: the others may name types that are never imported.
    holder = type("Option", (), {"__annotations__": {name: parameter.annotation}})
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    hint = get_type_hints(holder, namespace, namespace, include_extras=True)[name]
    return TypeAdapter(tuple[hint], config=_STRICT)  # type: ignore[valid-type]


def _checked(function: Callable[..., Any], name: str, value: Any, where: str, folder: Path) -> Any:
    def locate(path: Path) -> str:
        file = folder / path.expanduser()
        if not file.exists():
            [schema] = option_adapter(function, name).json_schema()["prefixItems"]
            names = [choice for kind in schema.get("anyOf", ()) for choice in kind.get("enum", ())]
            built_in = f" Built in are: {', '.join(map(str, names))}." if names else ""
            raise InputError(f"{where}: there is no file {file}.{built_in}")
        return str(file)

    try:
        [checked] = option_adapter(function, name).validate_json(json.dumps([value]))
        return decode(encode(checked, locate))
    except ValidationError as error:
        raise InputError(explain(error, where, skip=1)) from None
    except (PydanticUserError, NameError, TypeError) as error:
        raise InputError(
            f"{where} cannot be set from a study file. Annotate it with numbers, text, Path, "
            f"Literal, or lists and mappings of these. ({str(error).splitlines()[0]})"
        ) from None


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, list) and isinstance(default, tuple):
        value = tuple(value)
    if isinstance(value, Mapping) and isinstance(default, Mapping):
        return list(value.items()) == list(default.items())
    return (value == default) is True and not isinstance(value, Path)
