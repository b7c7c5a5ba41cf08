"""The aggregate stage: from pooled replications to a study's tables, one condition at a time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.inference import measures
from itemgaps.inference.measures import Measure, Replications
from itemgaps.study.records import Record
from itemgaps.study.results import StudyResults
from itemgaps.study.stages.batch import Batch
from itemgaps.study.stages.data_summary import read_summary
from itemgaps.study.stages.summaries import Items, person_summaries

_COUNTS = ("replications", "failed", "unconverged", "boundary", "fits", "boundary_fits")
_MEASURED = {"value": float, "mcse": float}
_CELL = {"method": str, "parameter": str}
_COLUMNS: dict[str, dict[str, type]] = {
    "performance": {**_CELL, "measure": str, **_MEASURED, "replications": int},
    "draws": {**_CELL, "draw": int, "measure": str, **_MEASURED},
    "design": {"quantity": str, **_MEASURED},
    "failures": {"method": str, **dict.fromkeys(_COUNTS, int), "error": str, "first_failed": int},
    "intervals": {**_CELL, **dict.fromkeys(("estimate", "se", "lower", "upper", "truth"), float)},
}
_INTERVALS_SHOWN = 200
_MOST_INTERVALS = 500_000

Row = tuple[str, tuple[Any, ...]]
"""The name of a table, and one of its rows without the factors."""


def aggregate(batch: Batch, **arguments: Any) -> None:
    """Write the tables of a study."""
    tabulate(batch, **arguments).write(Path(batch.job.output))


def tabulate(batch: Batch, conditions: Sequence[Mapping[str, Any]], intervals: str) -> StudyResults:
    """The tables of a study. A condition names its inputs as `plan` describes."""
    budget = _MOST_INTERVALS // sum(len(condition["methods"]) for condition in conditions)
    tables: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    kinds: dict[str, str] = {}
    for condition in conditions:
        pooled = {label: _pool_of(batch, key) for label, key in condition["methods"].items()}
        items = Items.among(pooled.values(), condition["item_sets"])
        for record in pooled.values():
            kinds |= {name: k for name, k in record.about["kinds"].items() if k != "person"}
        kinds |= dict.fromkeys(items.parameters, "item")
        rows: dict[str, list[tuple]] = {name: [] for name in _COLUMNS}
        of_methods = _method_rows(batch, condition, pooled, items, intervals == "t", budget)
        for name, row in chain(_design_rows(batch, condition), of_methods):
            if name == "parameters":
                kinds[row[0]] = row[1]
            else:
                rows[name].append((*condition["levels"].values(), *row))
        for name, columns in _COLUMNS.items():
            types = dict.fromkeys(condition["levels"], str) | columns
            tables[name].append(pd.DataFrame(rows[name], columns=list(types)).astype(types))
    whole = {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}
    parameters = pd.DataFrame(list(kinds.items()), columns=["parameter", "kind"], dtype=str)
    return StudyResults(**whole, parameters=parameters)


def _pool_of(batch: Batch, key: str) -> Record:
    [record] = batch.records(key)
    return record


def _design_rows(batch: Batch, condition: Mapping[str, Any]) -> Iterator[Row]:
    checks = read_summary(batch, condition["generate"], "checks")
    rates = read_summary(batch, condition["rates"], "rates")
    for quantity, values in (checks | rates).items():
        value, mcse, _ = measures.mean(values)
        yield "design", (quantity, value, mcse)


def _method_rows(
    batch: Batch,
    condition: Mapping[str, Any],
    pooled: dict[str, Record],
    items: Items,
    use_t: bool,
    budget: int,
) -> Iterator[Row]:
    truths = read_summary(batch, condition["generate"], "truth")
    complete = pooled.get(condition["reference"])
    for label, record in pooled.items():
        count, kinds = len(record.arrays["fits"]), record.about["kinds"]
        references = {} if complete is None else _by_parameter(complete, count, use_t)
        found = _by_parameter(record, count, use_t)
        names = [*found, *items.parameters]
        true = {name: _first(truths.get(name, np.empty(0)), count) for name in names}
        persons = {name: found.pop(name) for name in kinds if kinds[name] == "person"}
        shown = min(_INTERVALS_SHOWN, budget // max(len(found.keys() - items.parameters), 1))
        yield "failures", (label, *_failures(record))
        yield from (("draws", (label, *row)) for row in _draws(record, items))
        summaries = {
            "items": items.summaries(found, true, references),
            "persons": person_summaries(persons, references),
        }
        for kind, named in summaries.items():
            for name, results in named:
                yield "parameters", (name, kind)
                yield from _performance_rows(label, name, results)
        for name, own in found.items():
            results = measures.performance(own, true[name], references.get(name))
            yield from _performance_rows(label, name, results)
            for row in _intervals(own, true[name], 0 if name in items.parameters else shown):
                yield "intervals", (label, name, *row)


def _performance_rows(label: str, name: str, results: Mapping[str, Measure]) -> Iterator[Row]:
    return (("performance", (label, name, measure, *result)) for measure, result in results.items())


def _first(values: np.ndarray, count: int) -> np.ndarray:
    """The first `count` values, padded with NaN."""
    return np.concatenate([values[:count], np.full(max(count - len(values), 0), np.nan)])


def _by_parameter(record: Record, count: int, use_t: bool) -> dict[str, Replications]:
    estimate, se, df = (record.arrays[name] for name in Replications._fields)
    parts = (estimate, se, df if use_t else np.full_like(df, np.inf))
    return {
        name: Replications(*(_first(part[:, k], count) for part in parts))
        for k, name in enumerate(record.about["names"])
    }


def _failures(record: Record) -> tuple[Any, ...]:
    fits, unconverged, boundary = (record.arrays[n] for n in ("fits", "unconverged", "boundary"))
    failed = np.flatnonzero(fits == 0)
    troubled = (len(failed), np.count_nonzero(unconverged), np.count_nonzero(boundary))
    first_failed = failed[0] + 1 if len(failed) else 0
    return len(fits), *troubled, fits.sum(), boundary.sum(), record.about["error"], first_failed


def _draws(record: Record, items: Items) -> Iterator[tuple[Any, ...]]:
    for k, name in enumerate(record.about["names"]):
        if name in items.parameters or record.about["kinds"][name] == "person":
            continue
        for measure in ("mean", "mean_se"):
            for draw, (value, mcse) in enumerate(record.arrays[f"draw_{measure}"][:, :, k], 1):
                if np.isfinite(value):
                    yield name, draw, measure, value, mcse


def _intervals(found: Replications, truth: np.ndarray, shown: int) -> list[list[float]]:
    kept = np.flatnonzero(np.isfinite(found.estimate + found.se))[:shown]
    estimate, se, df = (part[kept] for part in found)
    half = measures.critical_value(df) * se
    return np.column_stack([estimate, se, estimate - half, estimate + half, truth[kept]]).tolist()
