"""Maximisation of the marginal likelihood: L-BFGS on top of EM steps, on a grid that adapts."""

from collections import deque

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.irt.curves import SLOPE
from itemgaps.models.irt.grid import EXACT, ROUGH, Grid
from itemgaps.models.irt.marginal import Point
from itemgaps.wording import some

LEAST_SD = 0.03
_STEEPEST_SLOPE = 20.0
_MOST_ITERATIONS = 1000
_MEMORY = 30
_LONGEST_STEP = 1.0
_ROUGH_UNTIL = 0.01

History = deque[tuple[np.ndarray, np.ndarray, float]]


def maximise(
    point: Point, names: np.ndarray, tolerance: float, final_grid: Grid | None
) -> tuple[Point, int, bool]:
    """The maximum, the iterations taken, and whether they converged.

    They stop when the squared distance to the maximum, in standard errors, is estimated to be
    below `tolerance`. Early ones use a rough grid; the last use `final_grid` or else one that
    the posteriors show to be wide and fine enough.
    """
    history: History = deque(maxlen=_MEMORY)
    rough = True
    for iteration in range(_MOST_ITERATIONS):
        _check_bounded(point, names)
        direction = _direction(point, history)
        distance = point.gradient @ direction
        nearly_there = rough and distance < max(_ROUGH_UNTIL, tolerance)
        rough &= not nearly_there
        grid = final_grid if final_grid and not rough else _adequate_grid(point, rough)
        if grid is not point.grid:
            ahead = point.vector + direction * nearly_there
            point = point.problem.evaluate(
                ahead if point.problem.allows(ahead) else point.vector, grid
            )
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
    needs = (ROUGH if rough else EXACT).needs(point.grid, point, point.curves.steepest)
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


def _check_bounded(point: Point, names: np.ndarray) -> None:
    """Say why there is no estimate, once a parameter is plainly on its way to a limit."""
    slopes = np.abs(point.curves.values[:, SLOPE]) * point.sd
    steep = (slopes > _STEEPEST_SLOPE) & point.problem.free_items[:, SLOPE]
    if steep.any():
        raise EstimationError(
            f"The slope of {some(names[steep].tolist())} grows without limit: the other items "
            "predict the scores almost perfectly. Look for a repeated item. In a small sample, put "
            "a prior on the slopes (--priors) or use the rasch or pcm model."
        )
    if slopes[point.curves.top_scores > 0].max() < LEAST_SD:
        raise EstimationError(
            "The variance of ability is estimated as zero: beyond what any covariates explain, "
            "persons differ no more than chance would make them. Check the scoring key, and "
            "that the items measure one thing."
        )
    if point.problem.free[-1] and slopes.min() > _STEEPEST_SLOPE:
        raise EstimationError(
            "The variance of ability grows without limit: the scores put persons and items in "
            "an almost perfect order. More persons or more varied items are needed."
        )
