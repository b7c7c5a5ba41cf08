"""A calibration's posteriors on each scale's grid, from which items are checked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.integral import Posteriors
from itemgaps.models.irt.likelihood import add_counts
from itemgaps.models.irt.reported import origins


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


def scale_nodes(fit: Calibration) -> list[np.ndarray]:
    """Each scale's nodes, as abilities are reported."""
    return [grid.nodes + at for grid, at in zip(fit.point.grids, origins(fit.point), strict=True)]


def margins(
    fit: Calibration, visit: Callable[[int, int, np.ndarray, np.ndarray], None]
) -> list[Margin]:
    """The posteriors' sums on each scale, given the answers on all.

    On the way, `visit` is shown a scale's number, a group's, some of its persons, and their
    posterior mass (person, node) up to a factor.
    """
    point, problem, n_groups = fit.point, fit.point.problem, len(fit.groups)
    tables = [np.zeros((n_groups, *table.shape)) for table in point.integrand.tables]
    densities = [np.zeros((n_groups, len(grid.nodes))) for grid in point.grids]
    for group, persons, masses, *_ in _batches(fit):
        weights = problem.weights[persons]
        for k, (scale, mass) in enumerate(zip(problem.scales, masses, strict=True)):
            responses = (scale.patterns.starts, scale.patterns.given, persons)
            densities[k][group] += add_counts(mass, *responses, weights, tables[k][group]) @ mass
            visit(k, group, persons, mass)
    return [
        Margin(
            name=scale.name,
            items=scale.items,
            nodes=scale_nodes(fit)[k],
            density=densities[k],
            counts=np.array([scale.patterns.collect(table) for table in tables[k]]),
        )
        for k, scale in enumerate(problem.scales)
    ]


def _batches(fit: Calibration) -> Iterator[Posteriors]:
    """Without the traces of negative mass that the correction for skewness leaves."""
    for batch in fit.point.integrand.batches():
        yield batch._replace(masses=[mass.clip(min=0, out=mass) for mass in batch.masses])
