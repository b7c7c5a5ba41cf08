"""What an item file records beside the parameters: the scales, and how gaps were treated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.data.items import ItemParameters
from itemgaps.errors import InputError
from itemgaps.files.guess.item_headings import ItemTable, heading_words

VERSION = 2
"""Of the item file. The first had no column `format_version`, and none of these records."""


class Treatment(NamedTuple):
    """How gaps are treated, by the options of these names."""

    wrong: str = "none"
    propensity: bool = False


_SPELLED = {
    Treatment(): ("skipped", "skipped"),
    Treatment("omitted"): ("wrong", "skipped"),
    Treatment("all"): ("wrong", "wrong"),
    Treatment(propensity=True): ("modelled", "modelled"),
}


@dataclass(frozen=True)
class Record:
    """`linked_sets` numbers the items, if they fall in sets whose difficulties do not compare.

    `lowest` has what the file wrote for each item's score 0, if it held ratings or partial credit.
    `groups` are those that a file has a variance for.
    """

    treatment: Treatment
    linked_sets: Mapping[str, int] = field(default_factory=dict)
    lowest: Mapping[str, int] = field(default_factory=dict)
    groups: tuple[str, ...] = ()

    def columns(self, items: ItemParameters) -> dict[str, Any]:
        """The columns that follow the parameters. Each row has the population of its scale."""
        own, variances = items.scale_codes, np.diag(items.covariance)
        columns: dict[str, Any] = {"mean": items.means[own], "variance": variances[own]}
        if len(items.scales) > 1:
            for name, values in zip(items.scales, items.correlations, strict=True):
                columns[f"correlation_{name}"] = values[own]
        for heading, values in ("linked_set", self.linked_sets), ("lowest", self.lowest):
            if values:
                columns[heading] = [values.get(name, 0) for name in items.names.tolist()]
        omitted, not_reached = _SPELLED[self.treatment]
        return columns | {"omitted": omitted, "not_reached": not_reached, "format_version": VERSION}

    @classmethod
    def of(cls, table: ItemTable) -> Record | None:
        """None for a table without a version, whose columns of these names may mean anything."""
        version = np.fmax.reduce(table.numbers("format version", 1.0))
        if version > VERSION:
            raise InputError(
                f"{table.title} is an item file of version {version:g}, and this itemgaps reads "
                f"them up to {VERSION}. Upgrade itemgaps."
            )
        if version < VERSION:
            return None
        headings = (column.heading.partition("variance_") for column in table.others.values())
        groups = tuple(group for before, _, group in headings if group and not before)
        by_item = _by_item(table, "linked set"), _by_item(table, "lowest")
        return cls(_treatment(table), *by_item, groups)


def _by_item(table: ItemTable, words: str) -> dict[str, int]:
    numbers = zip(table.names.tolist(), table.numbers(words).tolist(), strict=True)
    return {name: int(number) for name, number in numbers if np.isfinite(number)}


def _treatment(table: ItemTable) -> Treatment:
    pairs = set(zip(table.texts("omitted"), table.texts("not reached"), strict=True)) - {("", "")}
    for treatment, spelled in _SPELLED.items():
        if pairs <= {spelled}:
            return treatment
    raise InputError(
        f"In {table.title}, the columns omitted and not_reached must say the same in all rows: "
        f"{'; '.join(map(' and '.join, _SPELLED.values()))}."
    )


def with_recorded_scales(items: ItemParameters, table: ItemTable) -> ItemParameters:
    """The items on the scales of the table's column `scale`, if it has one."""
    cells = table.texts("scale")
    if not any(cells):
        return items
    if not all(cells):
        raise InputError(f"In {table.title}, {table.names[cells.index('')]} has no scale.")
    headings = {name: heading_words(f"correlation_{name}") for name in cells}
    place = {words: k for k, words in enumerate(table.others)}  # from the last column to the first
    levels = sorted(headings, key=lambda name: -place.get(headings[name], -1))
    first = [cells.index(name) for name in levels]
    correlations = np.eye(len(levels))
    for k, name in enumerate(levels):
        if column := table.others.get(headings[name]):
            correlations[k] = np.nan_to_num(column.numbers()[first])
    means = table.numbers("mean", items.mean)[first]
    sds = np.sqrt(table.numbers("variance", items.variance)[first].clip(min=0))
    covariance = (correlations + correlations.T) / 2 * np.outer(sds, sds)
    finite = np.isfinite(means).all() and np.isfinite(covariance).all()
    if not (finite and sds.all() and np.linalg.eigvalsh(covariance)[0] > -1e-9):
        raise InputError(
            f"In {table.title}, no population has these means, variances and correlations."
        )
    scale = Factor(np.array([levels.index(cell) for cell in cells]), tuple(levels))
    return items.with_scales(scale, means, covariance)
