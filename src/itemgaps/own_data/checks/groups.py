"""Items on which a group departs from the others, beyond what is predicted for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from itemgaps.data.grouped import ratio
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.own_data.checks.evidence import (
    FEWEST_ANSWERS,
    Shares,
    critical_deviance,
    dispersions,
    root_mean_square,
)
from itemgaps.own_data.checks.flags import Flag

MATTERS = 0.1


@dataclass(frozen=True)
class Departure:
    """`difference` is the group's excess over its prediction less the others', in points. It is
    `uniform` if that mean matters, and not only its course over ability."""

    item: int
    group: int
    difference: float
    uniform: bool


def group_flags(
    names: np.ndarray, levels: Sequence[str], cells: Moments, tops: np.ndarray
) -> Iterator[Flag]:
    """From the moments (group, item, band of ability) of predicted and observed scores."""
    for found in departures(cells, tops):
        group, others = levels[found.group], others_than(found.group, levels)
        size = abs(found.difference)
        if found.uniform:
            way = "higher" if found.difference > 0 else "lower"
            start = f"At equal ability, the group {group} scores {way} than {others} on "
            figure = f"by {size:.2f} points"
        else:
            start, figure = f"The curve differs between the group {group} and {others} on ", ""
        yield Flag(str(names[found.item]), "group", (start, "."), figure, group, size)


def others_than(group: int, levels: Sequence[str]) -> str:
    return f"the group {levels[1 - group]}" if len(levels) == 2 else "the others"


def departures(cells: Moments, tops: np.ndarray) -> list[Departure]:
    """By group and item. An item's most evident departure is set aside before the next is sought,
    so that one odd group does not make all look odd. Of two groups, the second is named."""
    n_groups, spread = len(cells.count), dispersions(cells.pooled(0).pooled(1), tops)
    tests = 2 * int(cells.count.any(axis=2).sum()) // (1 + (n_groups == 2))
    later_first = 1 + 1e-6 * np.arange(n_groups)[:, None]
    found: list[Departure] = []
    items = np.arange(len(tops))
    for _ in range((n_groups + 1) // 2):
        evidence, difference, uniform = _against_others(cells, tops[items], spread[items], tests)
        columns = np.flatnonzero(evidence.any(axis=0))
        if not len(columns):
            break
        rows, items = np.argmax(evidence * later_first, axis=0)[columns], items[columns]
        sizes = difference[rows, columns] * tops[items]
        found += map(Departure, items.tolist(), rows, sizes, uniform[rows, columns])
        cells = cells[:, columns]
        cells.sums[rows, np.arange(len(rows))] = 0.0
    return sorted(found, key=lambda each: (each.group, each.difference > 0, each.item))


def _against_others(
    cells: Moments, tops: np.ndarray, spread: np.ndarray, tests: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By group and item: the deviance over its limit where there is a departure, and else 0; the
    mean difference; and whether that is the departure."""
    whole, least = cells.pooled(2), MATTERS * np.sqrt(spread)
    enough = np.minimum(whole.count, whole.count.sum(axis=0) - whole.count) >= FEWEST_ANSWERS
    whole_first = Moments(np.concatenate([whole.sums[:, :, None], cells.sums], axis=2))
    contrasts = _contrast(whole_first, tops[:, None], spread[:, None])
    difference, _, deviance = (part[:, :, 0] for part in contrasts)
    differences, noise, deviances = (part[:, :, 1:] for part in contrasts)
    level = deviance / critical_deviance(1, tests) * (np.abs(difference) >= least)
    size = root_mean_square(differences, noise, cells.weight)
    course = deviances.sum(axis=2) / critical_deviance(deviances.shape[2], tests) * (size >= least)
    evidence = np.maximum(level, course)
    uniform = (level > 1) | (2 * difference**2 > size**2)
    return evidence * ((evidence > 1) & enough), difference, uniform


def _contrast(
    cells: Moments, tops: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's excess less the others', its variance, and the deviance of one common excess."""
    own, others = (Shares.of(part, tops, spread) for part in (cells, cells.pooled(0) - cells))
    both = (cells.count > 0) & (cells.count < cells.count.sum(axis=0))
    difference = (own.excess - others.excess) * both
    common = own.excess - difference * ratio(others.size, own.size + others.size, 0.0)
    deviance = own.deviance(common) + others.deviance(common)
    return difference, (own.noise + others.noise) * both, deviance * both
