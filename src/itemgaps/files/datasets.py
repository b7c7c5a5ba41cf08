"""Between a Dataset and the tables that the commands read."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from itemgaps.data.dataset import BOOKLET, Column, Dataset, Factor, numbered, take
from itemgaps.data.layout import Layout
from itemgaps.data.wide import frame_of, is_wide, to_wide, written_scores
from itemgaps.files.load import load
from itemgaps.options import Sampling, fields_of, takes

T = TypeVar("T")

_OMITTED, _NOT_REACHED = -99, -98
_DESIGN_OPTIONS = {entry.name for entry in fields_of([Sampling])} - {"weights"}


@takes(layout=Layout)
def read_dataset(frame: pd.DataFrame, *, layout: Layout) -> Dataset:
    """The frame as the commands read it, with all its columns."""
    loaded = load(frame, layout, partial_credit=True)
    loaded.refuse_doubts()
    return loaded.with_columns(loaded.other_columns()).with_gaps()


def taking_datasets(command: Callable[..., T]) -> Callable[..., T]:
    """Let a command's `data` be a Dataset. What that knows of itself becomes the options."""
    accepted = inspect.signature(command).parameters

    @functools.wraps(command)
    def called(data: Any, *arguments: Any, **given: Any) -> T:
        if not isinstance(data, Dataset):
            return command(data, *arguments, **given)
        unsaid = accepted.keys() - given.keys()
        if not _DESIGN_OPTIONS.isdisjoint(given):
            unsaid -= _DESIGN_OPTIONS
        sampled, design = _with_design_columns(data, unsaid)
        frame, layout = _table(sampled, wide="items" in given)
        return command(frame, *arguments, **(layout | design | given))

    return called


def _table(data: Dataset, wide: bool) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A wide frame, or a long one where the responses need it, and the options that say so."""
    names = data.item_names
    layout = {"person": [data.person_id], "omitted": _OMITTED, "not_reached": _NOT_REACHED}
    layout |= {"empty": "not-administered", "scores": _scores(data)}
    items = {**data.items, data.item_id: names}
    if BOOKLET in data.persons:
        layout["booklet"] = BOOKLET
    if data.scale is not None:
        scales = enumerate(data.scale.levels)
        layout["scales"] = {scale: names[data.scale.codes == k].tolist() for k, scale in scales}
    if wide or (is_wide(data) and not data.responses and len(items) == 1 and "item" in items):
        return to_wide(data, _OMITTED, _NOT_REACHED), layout | {"items": names.tolist()}
    columns = {name: take(column, data.person) for name, column in data.persons.items()}
    columns |= {name: take(column, data.item) for name, column in items.items()}
    columns |= {**data.responses, "score": written_scores(data, _OMITTED, _NOT_REACHED)}
    layout |= {"item": data.item_id, "score": "score", "duplicates": "keep"}
    return frame_of(columns), layout


def _scores(data: Dataset) -> list[str] | None:
    """Scores are declared, so that an unused 0 does not make them ratings that start at 1."""
    if data.lowest is not None:
        return None
    return [f"{score}={score}" for score in range(data.top_scores.max() + 1)]


def _with_design_columns(data: Dataset, wanted: Collection[str]) -> tuple[Dataset, dict[str, Any]]:
    """The sampling design as person columns, with the `wanted` options that name them."""
    design, columns = data.sampling, dict(data.persons)
    options: dict[str, Any] = {}

    def named(stem: str, values: Column) -> str:
        name = stem
        while name in columns:
            name = f"sampling_{name}"
        columns[name] = values
        return name

    if design.weights is not None and "weights" in wanted:
        options["weights"] = named("weight", design.weights)
    if design.replicates is not None and "replicates" in wanted:
        replicates = enumerate(design.replicates.T, 1)
        options["replicates"] = [named(f"replicate_{k}", weights) for k, weights in replicates]
        options["replicate_factor"] = design.factor
    for option, units in (("cluster", design.clusters), ("strata", design.strata)):
        if units is not None:
            ids, codes = np.unique(units, return_inverse=True)
            name = named(option, Factor(codes, numbered(len(ids)).levels))
            if option in wanted and "replicates" not in options:
                options[option] = name
    return data.with_person_columns(columns), options
