"""Maximisation of the marginal likelihood: L-BFGS on top of EM steps, on grids that adapt."""

from collections import deque
from dataclasses import replace

import numpy as np

from itemgaps.cores import Progress
from itemgaps.models.irt.diagnosis import check_bounded, check_identified, check_separation
from itemgaps.models.irt.grid import EXACT, ROUGH, Grid
from itemgaps.models.irt.integral import Method
from itemgaps.models.irt.marginal import Point, Problem
from itemgaps.models.irt.step import EmStep

_MOST_ITERATIONS = 1000
_MEMORY = 30
_LONGEST_STEP = 1.0
_ROUGH_UNTIL = 0.01
# Of a person's log-likelihood, where sites were propagated only to a tolerance.
_NOISE = 1e-7

History = deque[tuple[np.ndarray, np.ndarray, float]]


def maximise(
    problem: Problem,
    tolerance: float,
    final_grid: Grid | None = None,
    progress: Progress | None = None,
) -> tuple[Point, int, bool]:
    """The maximum, the iterations taken, and whether they converged.

    They stop when the squared distance to the maximum, in standard errors, is estimated to be
    below `tolerance`. Early ones use a rough grid; the last use `final_grid` or else one that
    the posteriors show to be wide and fine enough.
    """
    check_identified(problem)
    grids = tuple(_first_grid(problem, k) for k in range(len(problem.scales)))
    start = problem.parameters.average(problem.parameters.start)
    point, iterations, converged = _climb(problem, start, grids, tolerance, final_grid, progress)
    check_separation(point)
    return point, iterations, converged


def _first_grid(problem: Problem, scale: int) -> Grid:
    start = problem.parameters.start
    mean, sd = start.means[:, scale].mean(), np.exp(start.log_sds[:, scale]).max()
    answers = problem.tallies[problem.scales[scale].items].sum()
    return ROUGH.guess(mean, sd, 0.2 * answers / len(problem.weights) / sd**2).grid()


def _climb(
    problem: Problem,
    start: np.ndarray,
    grids: tuple[Grid, ...],
    tolerance: float,
    final_grid: Grid | None,
    progress: Progress | None,
) -> tuple[Point, int, bool]:
    point = problem.evaluate(start, grids, Method.ROUGH)
    history: History = deque(maxlen=_MEMORY)
    rough, em_step, distances = True, EmStep(problem), []
    for iteration in range(_MOST_ITERATIONS):
        check_bounded(point)
        direction = _direction(point, history, em_step)
        distance = point.gradient @ direction
        if progress:
            distances.append(distance)
            progress(_percent_done(distances, tolerance), 100)
        nearly_there = rough and distance < max(_ROUGH_UNTIL, tolerance)
        rough &= not nearly_there
        fixed = None if rough else final_grid
        grids = tuple(fixed or _adequate_grid(point, k, rough) for k in range(len(point.grids)))
        if grids != point.grids or (nearly_there and len(grids) > 2):
            ahead = point.vector + direction * nearly_there
            vector = ahead if problem.allows(ahead) else point.vector
            point = problem.evaluate(vector, grids, Method.ROUGH if rough else Method.BEST)
        elif distance < tolerance:
            return point, iteration, True
        elif better := _line_search(point, direction):
            _remember(history, point, better)
            point, better = better, None  # a point holds several numbers for each person
        elif history:
            history.clear()
        else:
            break
    return point, iteration, False


def _percent_done(distances: list[float], tolerance: float) -> int:
    """The distance to the maximum shrinks by about the same factor in each iteration."""
    first, least = np.log(np.fmax([distances[0], np.fmin.reduce(distances)], tolerance) / tolerance)
    return int(100 * (1 - least / first)) if 0 < first < np.inf else 100


def _adequate_grid(point: Point, scale: int, rough: bool) -> Grid:
    accuracy, grid = ROUGH if rough else EXACT, point.grids[scale]
    steepest = point.curves.steepness[point.problem.scales[scale].rows].max()
    needs = accuracy.needs(grid, point.abilities(scale), steepest)
    if scale == 1 and len(point.grids) == 2:
        needs = replace(needs, spacing=min(needs.spacing, _spacing_across(point, rough)))
    return grid if needs.met_by(grid) else needs.grid()


def _spacing_across(point: Point, rough: bool) -> float:
    """The posterior of two scales that correlate highly is a ridge, which a grid must resolve."""
    abilities, normals = point.abilities(1), point.normals
    given_other = np.max(normals.precisions[:, 1, 1] - abilities.sd**-2)
    narrowest = max(abilities.variances.min(), (point.grids[1].spacing / 3) ** 2)
    sd = (given_other + 1 / narrowest) ** -0.5
    if rough:
        return min(ROUGH.ratio * sd, 1.3 * max(given_other, 1e-9) ** -0.5)
    return EXACT.ratio * sd


def _direction(point: Point, history: History, em_step: EmStep) -> np.ndarray:
    """The two-loop recursion (Nocedal and Wright 2006, algorithm 7.4)."""
    direction, shares = point.gradient.copy(), []
    for step, change, curvature in reversed(history):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * change
    direction = em_step(point, direction)
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - change @ direction / curvature) * step
    return direction


def _remember(history: History, old: Point, new: Point) -> None:
    step, change = new.vector - old.vector, old.gradient - new.gradient
    if step @ change > 0:
        history.append((step, change, step @ change))
    else:
        history.clear()


def _line_search(point: Point, direction: np.ndarray) -> Point | None:
    """The first of ever shorter steps that does not lower the objective."""
    problem = point.problem
    longest = np.max(np.abs(direction) / np.maximum(1.0, np.abs(point.vector) / 2))
    length = min(1.0, _LONGEST_STEP / longest)
    for _ in range(15):
        vector = point.vector + length * direction
        if problem.allows(vector):
            trial = problem.evaluate(vector, point.grids, point.integrand.method)
            if _is_no_worse(trial, point):
                return trial
        length /= 3
    return None


def _is_no_worse(trial: Point, point: Point) -> bool:
    """Where the objective's noise hides a gain, its slopes tell (Hager and Zhang 2005)."""
    gain = trial.objective - point.objective
    if gain >= -1e-13 * abs(point.objective):
        return True
    hidden = len(point.grids) > 2 and gain > -_NOISE * len(point.problem.weights)
    return hidden and (point.gradient + trial.gradient) @ (trial.vector - point.vector) > 0
