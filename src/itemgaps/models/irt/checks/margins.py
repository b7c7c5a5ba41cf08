"""A calibration's posteriors on each scale's grid, from which items are checked."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from itemgaps.cores import spread
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.checks.left_out import LeftOut, scale_nodes
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.models.irt.likelihood import add_counts
from itemgaps.models.irt.scales import Scale


@dataclass(frozen=True, eq=False)
class Margin:
    """One scale, whose `items` are rows of the calibration's. At the `nodes`, `density` (group,
    node) is the weighted sum of the persons' posteriors, and `counts` (group, item, score, node)
    that of the persons with each score."""

    name: str
    items: np.ndarray
    nodes: np.ndarray
    density: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, scale: Scale, nodes: np.ndarray, n_groups: int, n_scores: int) -> Margin:
        counts = np.zeros((n_groups, len(scale.items), n_scores, len(nodes)))
        return cls(scale.name, scale.items, nodes, np.zeros((n_groups, len(nodes))), counts)


def margins(fit: Calibration, left_out: LeftOut) -> list[Margin]:
    """The posteriors' sums on each scale, given the answers on all. They also fill `left_out`."""
    problem = fit.point.problem
    found = [
        Margin.empty(scale, nodes, len(fit.groups), fit.point.curves.n_scores)
        for scale, nodes in zip(problem.scales, scale_nodes(fit), strict=True)
    ]
    pieces = list(chain(*problem.parts))
    results = spread(partial(_sums, fit, left_out), pieces, problem.seconds)
    for (group, _), (densities, counts, cells) in zip(pieces, results, strict=True):
        left_out.gather(group, cells)
        for margin, density, own in zip(found, densities, counts, strict=True):
            margin.density[group] += density
            margin.counts[group] += own
    return found


def _sums(
    fit: Calibration, left_out: LeftOut, piece: tuple[int, np.ndarray]
) -> tuple[list[np.ndarray], list[np.ndarray], Moments]:
    """Of some persons of one group: each scale's density and counts, and the cells of `LeftOut`."""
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
    return densities, [own.collect(tables[k]) for k, own in enumerate(patterns)], cells
