"""Options and tasks as JSON, for jobs to read without pydantic and for keys to digest."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any

from itemgaps.study.importing import import_uncached

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any, path: Callable[[Path], str] = str) -> Any:
    """`value` as JSON from which `decode` rebuilds it. `path` gives the text for a path."""
    kind = type(value)
    if isinstance(value, Enum):
        return {"class": _reference(kind), "fields": {"value": value.value}}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Path):
        return {"path": path(value)}
    if fields := _field_names(value):
        encoded = {name: encode(getattr(value, name), path) for name in fields}
        return {"class": _reference(kind), "fields": encoded}
    if isinstance(value, Mapping):
        return {"dict": [[encode(k, path), encode(v, path)] for k, v in value.items()]}
    if isinstance(value, list):
        return [encode(entry, path) for entry in value]
    if kind in _COLLECTIONS.values():
        entries = value if kind is tuple else sorted(value, key=repr)
        return {kind.__name__: [encode(entry, path) for entry in entries]}
    raise TypeError(f"a {kind.__name__} cannot be passed to a job")


def decode(encoded: Any) -> Any:
    """The inverse of `encode`."""
    match encoded:
        case list():
            return [decode(entry) for entry in encoded]
        case {"class": reference, "fields": fields}:
            given = {name: decode(entry) for name, entry in fields.items()}
            return import_uncached(reference)(**given)
        case {"path": text}:
            return Path(text)
        case {"dict": pairs}:
            return {decode(key): decode(entry) for key, entry in pairs}
        case dict():
            [(kind, entries)] = encoded.items()
            return _COLLECTIONS[kind](decode(entries))
    return encoded


def _field_names(value: Any) -> tuple[str, ...]:
    if dataclasses.is_dataclass(value):
        return tuple(field.name for field in dataclasses.fields(value) if field.init)
    return getattr(value, "_fields", ())


def _reference(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def digest(*parts: Any) -> str:
    """64 bits of the SHA-256 of JSON values, in hexadecimal."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def content_digest(*paths: Path) -> str:
    """A digest of what these files and folders hold, wherever they lie."""
    parts = []
    for path in paths:
        if not path.is_dir():
            parts.append((".", _sha256(path)))
            continue
        for file in sorted(path.rglob("*")):
            if "__pycache__" not in file.parts and not file.is_dir():
                parts.append((file.relative_to(path).as_posix(), _sha256(file)))
    return digest(parts)


def _sha256(file: Path) -> str:
    with file.open("rb", buffering=0) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
