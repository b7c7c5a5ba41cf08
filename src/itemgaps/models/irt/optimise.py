"""Maximisation of the marginal likelihood: L-BFGS on top of EM steps, on a grid that adapts."""

from collections import deque

import numpy as np

from itemgaps.models.irt.diagnosis import check_bounded, check_identified, check_separation
from itemgaps.models.irt.grid import EXACT, ROUGH, Grid
from itemgaps.models.irt.marginal import Point, Problem

_MOST_ITERATIONS = 1000
_MEMORY = 30
_LONGEST_STEP = 1.0
_ROUGH_UNTIL = 0.01

History = deque[tuple[np.ndarray, np.ndarray, float]]


def maximise(
    problem: Problem, tolerance: float, final_grid: Grid | None = None
) -> tuple[Point, int, bool]:
    """The maximum, the iterations taken, and whether they converged.

    They stop when the squared distance to the maximum, in standard errors, is estimated to be
    below `tolerance`. Early ones use a rough grid; the last use `final_grid` or else one that
    the posteriors show to be wide and fine enough.
    """
    check_identified(problem)
    start = problem.parameters.start
    mean, sd = start.means.mean(), np.exp(start.log_sds).max()
    information = 0.2 * problem.tally.sum() / len(problem.weights) / sd**2
    grid = ROUGH.guess(mean, sd, information).grid()
    first = problem.evaluate(problem.parameters.average(start), grid)
    point, iterations, converged = _climb(first, tolerance, final_grid)
    check_separation(point)
    return point, iterations, converged


def _climb(point: Point, tolerance: float, final_grid: Grid | None) -> tuple[Point, int, bool]:
    history: History = deque(maxlen=_MEMORY)
    rough = True
    for iteration in range(_MOST_ITERATIONS):
        check_bounded(point)
        direction = _direction(point, history)
        distance = point.gradient @ direction
        nearly_there = rough and distance < max(_ROUGH_UNTIL, tolerance)
        rough &= not nearly_there
        grid = final_grid if final_grid and not rough else _adequate_grid(point, rough)
        if grid is not point.grid:
            ahead = point.vector + direction * nearly_there
            vector = ahead if point.problem.allows(ahead) else point.vector
            point = point.problem.evaluate(vector, grid)
        elif distance < tolerance:
            return point, iteration, True
        elif better := _line_search(point, direction):
            _remember(history, point, better)
            point = better
        elif history:
            history.clear()
        else:
            break
    return point, iteration, False


def _adequate_grid(point: Point, rough: bool) -> Grid:
    needs = (ROUGH if rough else EXACT).needs(point.grid, point, point.curves.steepness.max())
    return point.grid if needs.met_by(point.grid) else needs.grid()


def _direction(point: Point, history: History) -> np.ndarray:
    """The two-loop recursion (Nocedal and Wright 2006, algorithm 7.4)."""
    direction, shares = point.gradient.copy(), []
    for step, change, curvature in reversed(history):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * change
    direction = point.em_step(direction)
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
    """The first of ever shorter steps that does not lower the objective beyond its rounding."""
    problem = point.problem
    longest = np.max(np.abs(direction) / np.maximum(1.0, np.abs(point.vector) / 2))
    length = min(1.0, _LONGEST_STEP / longest)
    for _ in range(15):
        vector = point.vector + length * direction
        if problem.allows(vector):
            trial = problem.evaluate(vector, point.grid)
            if trial.objective >= point.objective - 1e-13 * abs(point.objective):
                return trial
        length /= 3
    return None
