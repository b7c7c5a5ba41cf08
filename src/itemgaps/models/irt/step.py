"""The step of parameter-expanded EM (Liu, Rubin and Wu 1998), as a linear map of the gradient.

Plain EM crawls along the origin and unit of a scale, the more so the longer the test. So a fixed
mean or SD takes its step like a free one, and all the other parameters move to make up for it.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from itemgaps.models.irt.curves import SLOPE
from itemgaps.models.irt.marginal import Point, Problem
from itemgaps.models.irt.normals import inverses
from itemgaps.models.irt.parameters import FIXED


class EmStep:
    """The vector of free parameters is followed by each scale's origin, then by each one's unit,
    and by a spare entry for what is fixed."""

    def __init__(self, problem: Problem) -> None:
        places, n_scales = problem.parameters.places, len(problem.scales)
        origins = problem.parameters.size + np.arange(n_scales)
        movable = ~problem.anchored
        means = np.where((places.means == FIXED) & movable, origins, places.means)
        log_sds = np.where((places.log_sds == FIXED) & movable, origins + n_scales, places.log_sds)
        self.problem = problem
        self.means = _GroupParameters(means, problem.sizes)
        self.spreads = _GroupParameters(np.hstack([log_sds, places.angles]), problem.sizes)

    def __call__(self, point: Point, gradient: np.ndarray) -> np.ndarray:
        places, directions = self.problem.parameters.places, _origins_and_units(point)
        gradient = np.concatenate([gradient, directions @ gradient, [0.0]])
        step = np.zeros(len(gradient))
        step[places.items] = _item_step(point, gradient[places.items])
        on_means, on_spreads = _information(point)
        self.means.add(step, self.means.solve(on_means, gradient))
        self.spreads.add(step, self.spreads.solve(on_spreads, gradient))
        if len(places.effects):
            self._add_effects(step, gradient, on_means)
        size = len(point.vector)
        return step[:size] + step[size:FIXED] @ directions

    @cached_property
    def _within_groups(self) -> tuple[np.ndarray, np.ndarray]:
        """The covariates' means (group, effect), and the inverse of X'WX around them."""
        problem, predictors = self.problem, self.problem.predictors
        sums = [problem.weights[own] @ problem.covariates_of(own) for own in problem.members]
        centres = np.array(sums)[:, 1:] / problem.sizes[:, None]
        within = predictors.products[1:, 1:] - centres.T * problem.sizes @ centres
        return centres, np.linalg.inv(within)

    def _add_effects(self, step: np.ndarray, gradient: np.ndarray, on_means: np.ndarray) -> None:
        """The regression within the groups, whose means make up for their covariates."""
        places, sizes = self.problem.parameters.places.effects, self.problem.sizes
        centres, inverse = self._within_groups
        covariance = (inverses(on_means).T @ sizes) / len(self.problem.weights)
        step[places] = (
            inverse @ (gradient[places] - centres.T @ self.means.of(gradient)) @ covariance
        )
        self.means.add(step, -centres @ step[places])


class _GroupParameters:
    """The `places` (group, parameter) of some parameters. Groups that share one take their own
    steps, which are averaged by their sizes."""

    def __init__(self, places: np.ndarray, sizes: np.ndarray) -> None:
        free = places != FIXED
        weights = np.broadcast_to(sizes[:, None], places.shape)
        pooled = np.bincount(places.ravel() - FIXED, weights.ravel())[places - FIXED]
        self.places, self.shares = places, free * weights / pooled
        self._free_sizes = sizes[:, None, None] * (free[:, :, None] & free[:, None, :])
        self._fixed = ~free[:, :, None] * np.eye(places.shape[1])

    def of(self, gradient: np.ndarray) -> np.ndarray:
        return self.shares * gradient[self.places]

    def solve(self, information: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Each group's step, given the information of one of its persons."""
        blocks = information * self._free_sizes + self._fixed
        return (inverses(blocks) @ self.of(gradient)[:, :, None])[:, :, 0]

    def add(self, step: np.ndarray, steps: np.ndarray) -> None:
        np.add.at(step, self.places, self.shares * steps)


def _information(point: Point) -> tuple[np.ndarray, np.ndarray]:
    """What one person tells of each group's means, and of its spreads.

    EM takes ability as observed. It would crawl along the difference of two scales that correlate
    highly, which is measured poorly. So the scales are taken as observed with the test's error, and
    the information is scaled up until the combination that is measured best has that of EM.
    """
    normals, problem = point.normals, point.problem
    if len(problem.scales) == 1:
        return normals.precisions, np.array(2.0)
    errors = np.diag(len(problem.weights) / point.test_information)
    precisions = np.linalg.inv(normals.covariances + errors)
    reliability = np.linalg.eigvals(precisions @ normals.covariances).real.max(axis=1)
    precisions /= reliability[:, None, None]
    halves = precisions[:, None] @ normals.by_spreads
    flat = (*halves.shape[:2], -1)
    on_spreads = halves.reshape(flat) @ halves.swapaxes(2, 3).reshape(flat).swapaxes(1, 2) / 2
    # At a correlation of one an angle has no slope, and its curvature is that of chance.
    angles = np.arange(len(problem.scales), on_spreads.shape[1])
    on_spreads[:, angles, angles] += problem.sizes[:, None] ** -0.5
    return precisions, on_spreads


def _item_step(point: Point, gradient: np.ndarray) -> np.ndarray:
    """A Newton step for each item. A parameter that items share is taken as uncorrelated with
    the others, and has the information of all those items."""
    parameters, k = point.problem.parameters, np.arange(gradient.shape[1])
    bins = parameters.places.items - FIXED
    pooled = np.bincount(bins.ravel(), point.item_information[:, k, k].ravel())
    blocks = point.item_information * parameters.unshared_pairs
    blocks[:, k, k] = pooled[bins]
    return np.linalg.solve(blocks, gradient[:, :, None])[:, :, 0]


def _origins_and_units(point: Point) -> np.ndarray:
    """How the free parameters move when the populations with a fixed mean on a scale are shifted,
    and when those with a fixed variance are stretched."""
    problem, values, places = point.problem, point.values, point.problem.parameters.places
    own, each = problem.scale.codes, np.arange(len(problem.scales))
    origins, units = both = np.zeros((2, len(each), len(point.vector) + 1))
    origins[own[:, None], places.items[:, 1 : point.curves.n_scores]] = point.curves.shifts
    origins[each, places.means] = -1.0
    units[own, places.items[:, SLOPE]] = values.items[:, SLOPE]
    units[each, places.means] = -values.means
    units[each, places.effects] = -values.effects
    units[each, places.log_sds] = -1.0
    return both.reshape(2 * len(each), -1)[:, :FIXED]
