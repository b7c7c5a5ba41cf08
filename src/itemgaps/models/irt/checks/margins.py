"""A calibration's posteriors on each scale's grid, from which items are checked."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from itemgaps.cores import spread
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.checks.left_out import LeftOut
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.models.irt.likelihood import add_counts


class Margin(NamedTuple):
    """Of some persons on one scale: `density` (node) is the weighted sum of their posteriors, and
    `counts` (item, score, node) that of those with each score."""

    density: np.ndarray
    counts: np.ndarray


def pooled(margins: Sequence[Margin], more: Sequence[Margin]) -> list[Margin]:
    """Each scale's sum of the two, of which the first may be empty."""
    if not margins:
        return list(more)
    pairs = zip(margins, more, strict=True)
    return [Margin(a.density + b.density, a.counts + b.counts) for a, b in pairs]


def group_margins(fit: Calibration, left_out: LeftOut) -> Iterator[list[Margin]]:
    """Each group's margin on each scale, given the answers on all. They also fill `left_out`."""
    problem = fit.point.problem
    pieces = list(chain(*problem.parts))
    results = zip(
        pieces, spread(partial(_sums, fit, left_out), pieces, problem.seconds), strict=True
    )
    for group, own in groupby(results, key=lambda result: result[0][0]):
        margins: list[Margin] = []
        for _, (more, cells) in own:
            left_out.gather(group, cells)
            margins = pooled(margins, more)
        yield margins


def _sums(
    fit: Calibration, left_out: LeftOut, piece: tuple[int, np.ndarray]
) -> tuple[list[Margin], Moments]:
    """Of some persons of one group: each scale's margin, and the cells of `LeftOut`."""
    problem, integrand, cells = fit.point.problem, fit.point.integrand, left_out.empty_cells()
    patterns = [scale.patterns for scale in problem.scales]
    tables = [np.zeros(table.shape) for table in integrand.tables]
    densities = [np.zeros(len(grid.nodes)) for grid in integrand.grids]
    for _, persons, masses, *_ in integrand.batches([piece]):
        weights = problem.weights[persons]
        for k, (own, mass) in enumerate(zip(patterns, masses, strict=True)):
            mass.clip(min=0, out=mass)  # the correction for skewness leaves traces below 0
            densities[k] += (
                add_counts(mass, own.starts, own.given, persons, weights, tables[k]) @ mass
            )
            left_out.take(k, persons, mass, cells)
    return [Margin(densities[k], own.collect(tables[k])) for k, own in enumerate(patterns)], cells
