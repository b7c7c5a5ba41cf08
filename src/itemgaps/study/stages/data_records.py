"""Data sets and their generating values as records of a stage file."""

from typing import Any

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, Column, Dataset, Factor
from itemgaps.data.truth import Truth
from itemgaps.study.records import Record

_TABLES = ("persons", "items", "responses")


def data_record(data: Dataset, truth: Truth | None = None) -> Record:
    """A data set, checked because users' functions make them and kernels trust them."""
    if not isinstance(data, Dataset):
        raise TypeError(f"Expected a Dataset, got a {type(data).__name__}.")
    arrays = {
        "person": _positions(data.person, "person", 0, data.n_persons),
        "item": _positions(data.item, "item", 0, data.n_items),
        "score": _positions(data.score, "score", NOT_REACHED, 128).astype(np.int8),
    }
    if not len(data.person) == len(data.item) == len(data.score):
        raise ValueError("A Dataset's person, item and score must be equally long.")
    if (arrays["person"][1:] < arrays["person"][:-1]).any():
        raise ValueError("A Dataset's responses must be sorted by person.")
    about: dict[str, Any] = {}
    for table, rows in zip(_TABLES, (data.n_persons, data.n_items, len(data.score)), strict=True):
        about[table] = []
        for name, column in getattr(data, table).items():
            arrays[f"{table}.{name}"] = _numbers(column, name, rows)
            levels = tuple(column.levels) if isinstance(column, Factor) else None
            about[table].append((name, levels))
    if truth is not None:
        about["truth"] = list(truth.values)
        arrays["truth"] = np.array(list(truth.values.values()), dtype=float)
        if truth.ability is not None:
            arrays["ability"] = np.asarray(truth.ability, dtype=float)
    return Record(about, arrays)


def _positions(values: np.ndarray, name: str, least: int, beyond: int) -> np.ndarray:
    array = np.asarray(values)
    whole = array.ndim == 1 and array.dtype.kind in "biu"
    if not whole or (array.size and not least <= array.min() <= array.max() < beyond):
        raise ValueError(f"{name} must be a vector of whole numbers from {least} to {beyond - 1}.")
    return array.astype(np.int32, copy=False)


def _numbers(column: Column, name: str, rows: int) -> np.ndarray:
    if len(column) != rows:
        raise ValueError(f"The column {name!r} has {len(column)} values for {rows} rows.")
    if isinstance(column, Factor):
        return _positions(column.codes, name, -128, len(column.levels))
    try:
        return np.asarray(column, dtype=float)
    except ValueError:
        raise ValueError(
            f"The column {name!r} holds text: make it a Factor(codes, levels)."
        ) from None


def to_dataset(record: Record) -> Dataset:
    """The data set of a `data_record`."""
    about, arrays = record

    def column(values: np.ndarray, levels: list[str] | None) -> Column:
        return values if levels is None else Factor(values, tuple(levels))

    tables = [
        {name: column(arrays[f"{table}.{name}"], levels) for name, levels in about[table]}
        for table in _TABLES
    ]
    return Dataset(arrays["person"], arrays["item"], arrays["score"], *tables)


def to_truth(record: Record) -> Truth:
    """The generating values of a `data_record`."""
    values = dict(zip(record.about["truth"], record.arrays["truth"].tolist(), strict=True))
    return Truth(values, record.arrays.get("ability"))


def copied(record: Record) -> Record:
    """A record with arrays of its own."""
    return Record(record.about, {name: array.copy() for name, array in record.arrays.items()})


def difference(record: Record, base: Record) -> Record:
    """What turns `base` into `record`: of a changed array, a mask and the values under it."""
    arrays = {}
    for name, new in record.arrays.items():
        old = base.arrays.get(name)
        if old is None or old.shape != new.shape or old.dtype != new.dtype:
            arrays[f"whole:{name}"] = new
            continue
        changed = new != old
        if new.dtype.kind == "f":
            changed &= ~(np.isnan(new) & np.isnan(old))
        if changed.any():
            arrays |= {f"mask:{name}": changed, f"values:{name}": new.compress(changed)}
    return Record(record.about, arrays)


def patched(base: Record, change: Record) -> Record:
    """The inverse of `difference`. It overwrites the arrays of `base`."""
    arrays = dict(base.arrays)
    for key, array in change.arrays.items():
        kind, _, name = key.partition(":")
        if kind == "whole":
            arrays[name] = array
        elif kind == "mask":
            arrays[name][array.nonzero()[0]] = change.arrays[f"values:{name}"]
    return Record(change.about, arrays)
