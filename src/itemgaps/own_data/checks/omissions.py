"""Omission that differs between groups: on the whole test, and on single items."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset, Factor
from itemgaps.files.answering import GapCounts
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.own_data.checks.evidence import FEWEST_ANSWERS, critical_z
from itemgaps.own_data.checks.flags import Flag
from itemgaps.own_data.checks.groups import MATTERS, departures, others_than

_MATTERS_OVERALL = 0.03
# Added to each rate, so that 1% against none is no great difference in odds.
_FLOOR = 0.02


def omission_notes(counts: GapCounts, groups: Factor, weights: np.ndarray) -> Iterator[str]:
    """The groups with the highest and lowest rates, if they differ. Persons are the units."""
    rates, persons = counts.omitted_rate, np.arange(len(weights), dtype=np.int32)
    reached = np.where(np.isnan(rates), -1, 0).astype(np.int8)
    moments = Moments.empty((len(groups.levels),)).add(
        groups.codes, rates, reached, persons, weights
    )
    judged = np.flatnonzero(moments.count >= FEWEST_ANSWERS)
    if len(judged) < 2:
        return
    low, high = ends = judged[np.argsort(moments.mean_x[judged])[[0, -1]]]
    variances = np.maximum(moments.variance_x[ends], moments.pooled(0).variance_x)
    chance = critical_z(len(judged) ** 2) * np.sqrt(np.sum(variances / moments.size[ends]))
    if np.ptp(moments.mean_x[ends]) > max(chance, _MATTERS_OVERALL):
        yield (
            f"Omission differs between the groups: {groups.levels[high]} omits "
            f"{moments.mean_x[high]:.0%} of its answers and {groups.levels[low]} "
            f"{moments.mean_x[low]:.0%}, so their comparison depends on how gaps are treated."
        )


def omission_flags(data: Dataset, groups: Factor) -> Iterator[Flag]:
    """Items that a group omits more or less often than its habit on the other items predicts."""
    seen, weights = Moments.empty((len(groups.levels), data.n_items)), data.weights
    firsts = groups.codes.astype(np.int32) * np.int32(data.n_items)
    for block in data.in_blocks():
        cells = firsts.take(block.person) + block.item
        omitted = (block.score == OMITTED).astype(np.int8) - (block.score == NOT_REACHED)
        seen.add(cells, np.zeros(len(cells)), omitted, block.person, weights)
    beside_habit = seen.with_x(np.nan_to_num(_by_habit(seen)))[:, :, None]
    rates, others = seen.mean_y, (seen.pooled(0) - seen).mean_y
    for found in departures(beside_habit, np.ones(data.n_items)):
        own, other = rates[found.group, found.item], others[found.group, found.item]
        if (own - other) * np.sign(found.difference) >= MATTERS:
            group, way = groups.levels[found.group], "more" if own > other else "less"
            than = others_than(found.group, groups.levels)
            words = f"Omitted {way} often by the group {group} than by {than}: ", "."
            figure = f"{own:.0%} against {other:.0%}"
            yield Flag(str(data.item_names[found.item]), "omission", words, figure, group)


def _by_habit(seen: Moments) -> np.ndarray:
    """The rates (group, item) if each group had its median odds ratio on every item."""
    width = 1 + 2 * _FLOOR
    own, overall = (logit((part.mean_y + _FLOOR) / width) for part in (seen, seen.pooled(0)))
    given = seen.count > 0
    odds = (row[seen_in] for row, seen_in in zip(own - overall, given, strict=True))
    habits = np.array([np.median(row) if len(row) else 0.0 for row in odds])
    return (width * expit(overall + habits[:, None]) - _FLOOR).clip(0, 1)
