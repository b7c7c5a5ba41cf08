"""Data sets and their generating values as records of a stage file."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from itemgaps.data.dataset import ABILITY, HIGHEST_SCORE, NOT_REACHED, Column, Dataset, Factor
from itemgaps.data.sampling import SamplingDesign
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.study.records import Record

_TABLES = ("persons", "items", "responses")
_TRUE = "true."


def data_record(data: Dataset, truth: Truth | None = None) -> Record:
    """A data set, checked because users' functions make them and kernels trust them."""
    if not isinstance(data, Dataset):
        raise TypeError(f"Expected a Dataset, got a {type(data).__name__}.")
    about: dict[str, Any] = {"ids": {"person_id": data.person_id, "item_id": data.item_id}}
    arrays = _responses(data)
    for table, rows in zip(_TABLES, (data.n_persons, data.n_items, len(data.score)), strict=True):
        about[table] = []
        for name, column in getattr(data, table).items():
            arrays[f"{table}.{name}"] = _numbers(column, name, rows)
            levels = tuple(column.levels) if isinstance(column, Factor) else None
            about[table].append((name, levels))
    if optional := _sampling(data) | _item_facts(data):
        about["optional"] = list(optional)
        about["factor"] = float(data.sampling.factor)
        about["scale"] = None if data.scale is None else tuple(data.scale.levels)
    if truth is not None:
        about["truth"] = list(truth.values)
        arrays["truth"] = np.array(list(truth.values.values()), dtype=float)
        if truth.ability is not None:
            arrays[ABILITY] = np.asarray(truth.ability, dtype=float)
        for name, values in truth.persons.items():
            arrays[_TRUE + name] = _numbers(values, name, data.n_persons)
    return Record(about, arrays | optional)


def _responses(data: Dataset) -> dict[str, np.ndarray]:
    person = _whole_numbers(data.person, "person", 0, data.n_persons - 1)
    item = _whole_numbers(data.item, "item", 0, data.n_items - 1)
    score = _whole_numbers(data.score, "score", NOT_REACHED, HIGHEST_SCORE)
    if not len(person) == len(item) == len(score):
        raise InputError("A Dataset's person, item and score must be equally long.")
    if (person[1:] < person[:-1]).any():
        raise InputError("A Dataset's responses must be sorted by person.")
    return {"person": person, "item": item, "score": score.astype(np.int8)}


def _sampling(data: Dataset) -> dict[str, np.ndarray]:
    design, arrays = data.sampling, {}
    for name, dimensions in (("weights", 1), ("replicates", 2)):
        if getattr(design, name) is not None:
            weights = arrays[name] = np.asarray(getattr(design, name), dtype=float)
            if weights.ndim != dimensions or len(weights) != data.n_persons:
                raise InputError(f"sampling.{name} must have a row for each person.")
            if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
                raise InputError(f"sampling.{name} must be finite, 0 or more, and not all 0.")
    for name in ("clusters", "strata"):
        if getattr(design, name) is not None:
            ids = _numbers(getattr(design, name), f"sampling.{name}", data.n_persons)
            arrays[name] = np.unique(ids, return_inverse=True)[1]
    return arrays


def _item_facts(data: Dataset) -> dict[str, np.ndarray]:
    arrays = {}
    if data.scale is not None:
        if not isinstance(data.scale, Factor):
            raise InputError("A Dataset's scale must be a Factor(codes, levels).")
        arrays["scale"] = _numbers(data.scale, "scale", data.n_items)
    if data.categories is not None:
        counts = _whole_numbers(data.categories, "categories", 1, HIGHEST_SCORE + 1)
        if len(counts) != data.n_items or (data.score >= counts[data.item]).any():
            raise InputError(
                "categories must have a number for each item, above its highest score."
            )
        arrays["categories"] = counts
    return arrays


def _whole_numbers(values: np.ndarray, name: str, least: int, most: int) -> np.ndarray:
    array = np.asarray(values)
    whole = array.ndim == 1 and array.dtype.kind in "biu"
    if not whole or (array.size and not least <= array.min() <= array.max() <= most):
        raise InputError(
            f"{name} must be a vector of whole numbers from {max(least, 0)} to {most}."
        )
    return array.astype(np.int32, copy=False)


def _numbers(column: Column, name: str, rows: int) -> np.ndarray:
    if len(column) != rows:
        raise InputError(f"The column {name!r} has {len(column)} values for {rows} rows.")
    if isinstance(column, Factor):
        return _whole_numbers(column.codes, name, -128, len(column.levels) - 1)
    try:
        return np.asarray(column, dtype=float)
    except ValueError:
        raise InputError(
            f"The column {name!r} holds text: make it a Factor(codes, levels)."
        ) from None


def to_dataset(record: Record) -> Dataset:
    """The data set of a `data_record`. Older records do not name the ids."""
    about, arrays = record

    def column(values: np.ndarray, levels: list[str] | None) -> Column:
        return values if levels is None else Factor(values, tuple(levels))

    tables = [
        {name: column(arrays[f"{table}.{name}"], levels) for name, levels in about[table]}
        for table in _TABLES
    ]
    responses = arrays["person"], arrays["item"], arrays["score"]
    data = Dataset(*responses, *tables, **about.get("ids", {}))
    if "optional" not in about:
        return data
    given = {name: arrays[name] for name in about["optional"]}.get
    sampling = SamplingDesign(
        given("weights"), given("clusters"), given("replicates"), about["factor"], given("strata")
    )
    scale = Factor(arrays["scale"], tuple(about["scale"])) if about["scale"] else None
    return replace(data, sampling=sampling, categories=given("categories"), scale=scale)


def to_truth(record: Record) -> Truth:
    """The generating values of a `data_record`."""
    values = dict(zip(record.about["truth"], record.arrays["truth"].tolist(), strict=True))
    return Truth(values, record.arrays.get(ABILITY), persons=true_persons(record))


def true_persons(record: Record) -> dict[str, np.ndarray]:
    """The estimands that have a value for each person."""
    return {name.removeprefix(_TRUE): values for name, values in true_arrays(record).items()}


def true_arrays(record: Record) -> dict[str, np.ndarray]:
    """The same, under their names in the record."""
    return {name: a for name, a in record.arrays.items() if name.startswith((_TRUE, ABILITY))}


def copied(record: Record) -> Record:
    """A record with arrays of its own."""
    return Record(record.about, {name: array.copy() for name, array in record.arrays.items()})


def contents(data: Dataset) -> list[object]:
    """All that a function could change in place, in a form that is quick to compare."""
    design = (part for part in vars(data.sampling).values() if isinstance(part, np.ndarray))
    parts: list[Any] = [data.person, data.item, data.score, data.categories, data.scale, *design]
    for table in _TABLES:
        parts += chain.from_iterable(getattr(data, table).items())
    arrays = (part.codes if isinstance(part, Factor) else part for part in parts)
    return [part.tobytes() if isinstance(part, np.ndarray) else part for part in arrays]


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
            arrays |= {f"mask:{name}": changed, f"values:{name}": new.compress(changed.ravel())}
    return Record(record.about, arrays)


def patched(base: Record, change: Record) -> Record:
    """The inverse of `difference`. It overwrites the arrays of `base`."""
    arrays = dict(base.arrays)
    for key, array in change.arrays.items():
        kind, _, name = key.partition(":")
        if kind == "whole":
            arrays[name] = array
        elif kind == "mask":
            arrays[name][array.nonzero()] = change.arrays[f"values:{name}"]
    return Record(change.about, arrays)
