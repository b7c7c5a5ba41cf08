"""The tables of all draws, pooled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from itemgaps.analyse.tables import TABLES, Rows, Tables
from itemgaps.errors import InputError
from itemgaps.inference.wald import pooled_wald
from itemgaps.wording import counted

_TESTED = ("differences", "correlations", "regression")
_RANGES = {
    "sd": (0, np.inf),
    "variance": (0, np.inf),
    "icc": (0, 1),
    "benchmark": (0, 1),
    "correlations": (-1, 1),
    "alpha": (-np.inf, 1),
    "H": (-np.inf, 1),
}


class Pooled(NamedTuple):
    """A frame for each of `TABLES`, which is empty if it was not asked for."""

    tables: dict[str, pd.DataFrame]
    notes: list[str]


def pooled(draws: Sequence[Tables], first_only: bool = False) -> Pooled:
    """Rubin's rules on every row. `first_only` takes the first draw's sampling variances."""
    tables, notes = {name: pd.DataFrame() for name in TABLES}, list(draws[0].notes)
    for name in TABLES:
        every = [draw.rows.get(name, {}) for draw in draws]
        shared, dropped = _shared_rows(every)
        if dropped and name == "regression":
            raise InputError("The draws differ in their terms. Merge the rarest categories.")
        if dropped and name == "means":
            notes.append(f"Left out {counted(dropped, 'group')} that some draws have nobody in.")
        if len(shared[0].get("estimate", ())):
            tables[name] = _within_range(_pooled(shared, first_only, name in _TESTED), name)
    if tables["means"]["se"].isna().any():
        notes.append("A group with one person, or in one cluster or replicate, has no SE.")
    return Pooled(tables, notes)


def _labels(rows: Rows) -> Rows:
    return {name: values for name, values in rows.items() if values.dtype == object}


def _shared_rows(draws: Sequence[Rows]) -> tuple[list[Rows], int]:
    """The rows that every draw has, and the number of the others."""
    keys = [list(zip(*_labels(rows).values(), strict=True)) for rows in draws]
    if all(own == keys[0] for own in keys):
        return list(draws), 0
    places = [{key: place for place, key in enumerate(own)} for own in keys]
    common = [key for key in keys[0] if all(key in own for own in places)]
    shared = [
        {name: values[[own[key] for key in common]] for name, values in rows.items()}
        for rows, own in zip(draws, places, strict=True)
    ]
    return shared, len(set().union(*keys)) - len(common)


def _pooled(draws: Sequence[Rows], first_only: bool, tested: bool) -> pd.DataFrame:
    """Tables with the same rows as one. Their other numbers, such as sizes, are averaged."""
    labels = _labels(draws[0])
    numbers = {n: np.array([draw[n] for draw in draws]) for n in draws[0] if n not in labels}
    estimates, variances, df = (numbers.pop(name) for name in ("estimate", "variance", "df"))
    tests = pooled_wald(estimates, variances[:1] if first_only else variances, df.mean(axis=0))
    if not tested:
        del tests["t"], tests["p"]
    others = {name: _averaged(values) for name, values in numbers.items()}
    return pd.DataFrame({**labels, **tests, **others})


def _within_range(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The intervals cut off where a statistic's possible values end, which loses no coverage."""
    statistics = table["statistic"] if "statistic" in table else [name] * len(table)
    ranges = [_RANGES.get(each.partition("_")[0], (-np.inf, np.inf)) for each in statistics]
    low, high = np.transpose(ranges)
    return table.assign(lower=table["lower"].clip(low, high), upper=table["upper"].clip(low, high))


def _averaged(values: np.ndarray) -> np.ndarray:
    """The mean over the draws, in which counts that they share stay whole numbers."""
    return values[0] if (values == values[0]).all() else values.mean(axis=0)
