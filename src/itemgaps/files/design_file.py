"""A user's design as a Parquet file: covariates and gaps, without ids or scores.

A row is an administered response. `person` and `item` are positions, `gap` is 0 or the kind of
gap, and the other columns are named `persons:NAME`, `items:NAME` or `responses:NAME`.
Where the items have them, `scale` and `lowest` hold each one's scale and lowest value.
"""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from itemgaps.atomic import replacing
from itemgaps.data.dataset import Column, Dataset, Factor, numbered, take
from itemgaps.errors import InputError
from itemgaps.files.formats.parquet import read_frame

_TABLES = {"persons": "person", "items": "item", "responses": None}


def write_design(path: Path, data: Dataset, used: Collection[str], named: Collection[str]) -> None:
    """Write the ids and the `used` columns. Only the `named` ones keep their levels' names."""
    columns = {"person": data.person, "item": data.item, "gap": np.minimum(data.score, 0)}
    ids = next(iter(data.persons)), next(iter(data.items))
    for table in _TABLES:
        for name in (name for name in getattr(data, table) if name in used or name in ids):
            column = data.column(name)
            if isinstance(column, Factor):
                levels = column.levels if name in named else numbered(len(column.levels)).levels
                column = pd.Categorical.from_codes(column.codes.clip(min=-1), levels)
            columns[f"{table}:{name}"] = column
    if data.scale is not None:
        columns["scale"] = pd.Categorical.from_codes(data.scale.codes[data.item], data.scale.levels)
    if data.lowest is not None:
        columns["lowest"] = data.lowest[data.item]
    with replacing(path) as scratch:
        pd.DataFrame(columns).to_parquet(scratch, index=False)


def read_design(path: Path) -> Dataset:
    """The design, with 0 for each score that was observed."""
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _read(path: Path, version: int) -> Dataset:
    try:
        frame = read_frame(path.read_bytes())
        positions = {name: frame[name].to_numpy() for name in ("person", "item", "gap")}
    except (KeyError, ValueError):
        raise InputError(f"{path} is not a design that `itemgaps advise` wrote.") from None
    tables, indices = [], []
    for table, index in _TABLES.items():
        rows = np.arange(len(frame))
        if index:
            _, rows, renumbered = np.unique(positions[index], True, True)
            indices.append(renumbered.astype(np.int32))
        own = [name for name in frame if name.startswith(f"{table}:")]
        tables.append({name.partition(":")[2]: take(_column(frame[name]), rows) for name in own})
    of_items = frame.iloc[np.unique(indices[1], return_index=True)[1]]
    scale = _factor(of_items["scale"]) if "scale" in frame else None
    lowest = of_items["lowest"].to_numpy() if "lowest" in frame else None
    return Dataset(indices[0], indices[1], positions["gap"], *tables, scale=scale, lowest=lowest)


def _column(values: pd.Series) -> Column:
    is_factor = isinstance(values.dtype, pd.CategoricalDtype)
    return _factor(values) if is_factor else values.to_numpy(float)


def _factor(values: pd.Series) -> Factor:
    return Factor(values.cat.codes.to_numpy(np.int32), tuple(values.cat.categories))
