"""The performance for sets of items and for the persons, each as one parameter of the tables."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from itemgaps.data.estimates import item_parameter
from itemgaps.data.layout import select_columns
from itemgaps.inference import recovery
from itemgaps.inference.measures import Measure, Replications
from itemgaps.study.records import Record
from itemgaps.study.stages.persons import SEPARATOR

ALL_ITEMS = "all items"

Summary = tuple[str, dict[str, Measure]]
"""A parameter's name and its measures."""

ByName = Mapping[str, Replications]


@dataclass(frozen=True)
class Items:
    """The items' `parameters` in one condition, each with its family and item, and the `sets`.

    All methods and replications share them, so that `b[all items]` has one meaning.
    """

    parameters: Mapping[str, tuple[str, str]]
    sets: Mapping[str, set[str]]

    @classmethod
    def among(cls, pools: Collection[Record], sets: Mapping[str, Sequence[str]]) -> Self:
        """Unless said otherwise, `b[ID]` is a parameter of an item where every item has one."""
        ids = list(dict.fromkeys(item for pool in pools for item in pool.about["items"]))
        kinds = [pair for pool in pools for pair in pool.about["kinds"].items()]
        parts = {name: item_parameter(name) for name, kind in kinds if kind in ("item", "other")}
        members: dict[str, set[str]] = {}
        for family, item in parts.values():
            members.setdefault(family, set()).add(item)
        every, declared = {*ids}, {name for name, kind in kinds if kind == "item"}
        whole = {family for family, items in members.items() if items == every}
        found = {name: part for name, part in parts.items() if name in declared or part[0] in whole}
        chosen = {label: {*select_columns(own, ids)} for label, own in sets.items() if ids}
        return cls(found, {ALL_ITEMS: {item for _, item in found.values()}, **chosen})

    def summaries(
        self, found: ByName, truths: Mapping[str, np.ndarray], references: ByName
    ) -> Iterator[Summary]:
        """For `a[1]`, `a[2]` and so on: `a[all items]`, and the same for each other set."""
        for label, members in self.sets.items():
            families: dict[str, list[str]] = {}
            for name, (family, item) in self.parameters.items():
                if item in members:
                    families.setdefault(family, []).append(name)
            for family, names in families.items():
                if own := _side_by_side(found, names):
                    truth = np.column_stack([truths[name] for name in names])
                    paired = _side_by_side(references, names)
                    yield f"{family}[{label}]", recovery.of_items(own, truth, paired)


def _side_by_side(found: ByName, names: Sequence[str]) -> Replications | None:
    """With NaN for a name that was not `found`; None if none was."""
    known = [found[name] for name in names if name in found]
    if not known:
        return None
    absent = np.full_like(known[0], np.nan)
    return Replications(*np.stack([found.get(name, absent) for name in names], axis=-1))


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
