"""The performance for sets of items and for the persons, each as one parameter of the tables."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from itemgaps.data.estimates import item_parameter
from itemgaps.data.layout import select_columns
from itemgaps.inference import recovery
from itemgaps.inference.measures import Measure, Replications
from itemgaps.study.stages.persons import SEPARATOR

ALL_ITEMS = "all items"

Summary = tuple[str, dict[str, Measure]]
"""A parameter's name and its measures."""

ByName = Mapping[str, Replications]


def item_summaries(
    found: ByName,
    truths: Mapping[str, np.ndarray],
    references: ByName,
    sets: Mapping[str, Sequence[str]],
) -> Iterator[Summary]:
    """For `a[1]`, `a[2]` and so on: `a[all items]`, and the same for each of the named `sets`."""
    parts = {name: item_parameter(name) for name in found}
    items = list(dict.fromkeys(item for _, item in parts.values()))
    chosen = {label: {*select_columns(own, items)} for label, own in sets.items() if items}
    for label, members in {ALL_ITEMS: {*items}, **chosen}.items():
        families: dict[str, list[str]] = {}
        for name, (family, item) in parts.items():
            if item in members:
                families.setdefault(family, []).append(name)
        for family, names in families.items():
            truth = np.column_stack([truths[name] for name in names])
            paired = _side_by_side(references, names) if references.keys() >= {*names} else None
            measures = recovery.of_items(_side_by_side(found, names), truth, paired)
            yield f"{family}[{label}]", measures


def _side_by_side(found: ByName, names: Sequence[str]) -> Replications:
    return Replications(*np.stack([found[name] for name in names], axis=-1))


def person_summaries(found: ByName, references: ByName) -> Iterator[Summary]:
    """For `ability:bias`, `ability:rmse` and so on: `ability`."""
    complete = _by_quantity(references)
    for quantity, statistics in _by_quantity(found).items():
        yield quantity, recovery.of_persons(statistics, complete.get(quantity, {}))


def _by_quantity(found: ByName) -> dict[str, dict[str, np.ndarray]]:
    quantities: dict[str, dict[str, np.ndarray]] = {}
    for name, replications in found.items():
        quantity, _, statistic = name.rpartition(SEPARATOR)
        quantities.setdefault(quantity, {})[statistic] = replications.estimate
    return quantities
