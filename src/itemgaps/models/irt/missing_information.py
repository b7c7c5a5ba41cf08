"""The persons' part in the observed information: what is missing because their ability is."""

from __future__ import annotations

from functools import partial

import numpy as np

from itemgaps.cores import Progress
from itemgaps.data.grouped import blocks
from itemgaps.models.irt.coupling import add_coupling
from itemgaps.models.irt.expansion import MOST_DEGREES, Scores, Workspace, add_products
from itemgaps.models.irt.integral import Posteriors
from itemgaps.models.irt.marginal import Point, Problem
from itemgaps.models.irt.parameters import FIXED
from itemgaps.models.irt.parts import Part, divided, summed
from itemgaps.models.kernels.jit import kernel

_SHORT_TEST = 19.999  # scores a person
_MOST_BYTES_A_PART = 100_000_000


def missing_information(
    point: Point, progress: Progress | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The posterior covariance of the complete-data scores and, if the weights are unequal, the
    products of the persons' weighted scores."""
    problem = point.problem
    expansions = [_Expansion(point, k) for k in range(len(point.grids))]
    weighted = bool(np.ptp(problem.weights))
    work = partial(_halves, point, expansions, weighted)
    size = 8 * (1 + weighted) * len(point.vector) ** 2
    members = _by_booklet(problem)
    parts = divided(members) if size < _MOST_BYTES_A_PART else [list(enumerate(members))]
    halves = summed(work, parts, problem.seconds, 2 * size, progress)
    for half in halves:
        _add_transpose(half)
    return halves[0], halves[1] if weighted else None


def _add_transpose(half: np.ndarray) -> None:
    """In place, and without a copy of the whole."""
    for rows in blocks(len(half), len(half)):
        whole = half[rows, : rows.stop] + half[: rows.stop, rows].T
        half[rows, : rows.stop], half[: rows.stop, rows] = whole, whole.T


def _halves(
    point: Point, expansions: list[_Expansion], weighted: bool, part: Part
) -> list[np.ndarray]:
    """Of some persons: the matrices that, with their transposes, add up to the two sums."""
    size = len(point.vector)
    halves = [np.zeros((size, size)) for _ in range(1 + weighted)]
    spaces = [own.workspace() for own in expansions]
    for batch in point.integrand.batches(part):
        for own, space in zip(expansions, spaces, strict=True):
            own.add(batch, own.covariances, space, halves[0])
        if len(expansions) > 1:
            add_coupling(point, batch, [own.derivatives for own in expansions], *halves)
        elif weighted:
            expansions[0].add(batch, expansions[0].means, spaces[0], halves[1])
    return halves


def _degrees(point: Point, k: int) -> np.ndarray:
    """The terms that each person needs for standard errors within about 0.3%: more where the
    curves bend within the posterior, in a short test, where most information is missing, and for
    the variances of several groups or scales."""
    curves, scale = point.curves, point.problem.scales[k]
    steepness = curves.steepness[scale.items][curves.top_scores[scale.items] > 0]
    bend = np.sqrt(point.integral.variances[k] * np.mean(steepness**2))
    length = point.problem.tallies[scale.items].sum() / len(point.problem.weights)
    least = 5.0 if length < _SHORT_TEST else 1.6
    least += point.normals.sds.size > 1
    degrees = least + (5 if curves.guessed[scale.items].any() else 3) * bend
    return np.clip(degrees, 2, MOST_DEGREES).astype(np.int64)


class _Expansion:
    """The complete-data scores of one scale's items. Those of the population are among them where
    there is no other scale.

    `covariances` and `means` choose the terms whose products are those.
    """

    def __init__(self, point: Point, k: int) -> None:
        problem, self.data = point.problem, point.problem.data
        self.k, self.nodes, self.abilities = k, point.grids[k].nodes, point.abilities(k)
        places = problem.parameters.places
        self.derivatives = point.curves.at(self.nodes)[2]
        on_scale = (problem.scale.codes == k)[:, None]
        self.scores = Scores.of(self.derivatives, np.where(on_scale, places.items, FIXED))
        self.predictors = np.ascontiguousarray(problem.predictors.matrix), problem.predictors.row
        groups, alone = range(len(problem.members)), len(problem.scales) == 1
        self.places = [places.of_population(g) if alone else np.array([FIXED]) for g in groups]
        degrees = _degrees(point, k)
        self.covariances = problem.alike.weights, 1, degrees
        self.means = problem.alike.squares, 0, np.ones_like(degrees)

    def workspace(self) -> Workspace:
        return Workspace.of(self.scores, np.diff(self.data.starts).max(), len(self.places[0]))

    def add(self, batch: Posteriors, terms: tuple, space: Workspace, half: np.ndarray) -> None:
        data, mass = self.data, batch.masses[self.k]
        prior = self.nodes, self.abilities.prior_means, self.abilities.sd[batch.group]
        responses = data.starts, data.item, data.score
        population = *self.predictors, self.places[batch.group]
        add_products(
            batch.persons, mass, prior, responses, self.scores, population, terms, space, half
        )


def _by_booklet(problem: Problem) -> list[np.ndarray]:
    """Those who stand for each group, sorted so that neighbours tend to have had the same items."""
    keys = _booklet_keys(problem.data.starts, problem.data.item)
    return [own[np.argsort(keys[own], kind="stable")] for own in problem.alike.members]


@kernel
def _booklet_keys(bounds: np.ndarray, item: np.ndarray) -> np.ndarray:
    """For each person, a number made of their lowest item, their highest, and the sum of all."""
    keys = np.empty(len(bounds) - 1, dtype=np.int64)
    for i in range(len(keys)):
        lowest, highest, whole = 2**17, 0, 0
        for r in range(np.uint64(bounds[i]), np.uint64(bounds[i + 1])):
            lowest, highest, whole = min(lowest, item[r]), max(highest, item[r]), whole + item[r]
        keys[i] = (lowest << 37) + (highest << 20) + whole % 2**20
    return keys
