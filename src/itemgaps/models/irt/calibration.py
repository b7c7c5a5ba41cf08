"""Item calibration by marginal maximum likelihood."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval

from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.items import UNIT_SLOPE, ItemParameters
from itemgaps.errors import EstimationError
from itemgaps.models.irt.grid import MOST_NODES, ROUGH, Grid
from itemgaps.models.irt.marginal import Point, Priors, Problem
from itemgaps.models.irt.optimise import maximise
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.irt.start import starting_curves
from itemgaps.models.predictors import UNDETERMINED_SE, Predictors, two_valued, unit_weights
from itemgaps.options import ItemModel, Positive
from itemgaps.wording import some

SLOPE_PRIOR = (0.5, 0.5)
GUESSING_PRIOR = (-1.4, 0.5)
# Standard errors shrink with the root of the sample size, so this fixes the absolute error.
_TOLERANCE_PER_PERSON = 1e-9


@dataclass(frozen=True, eq=False)
class Calibration:
    """The items, and the maximum that they come from.

    Without anchors the regression has no intercept, as in TAM: ability is 0 where all covariates
    are 0. The likelihood is maximised with ability centred, and `origin` is added afterwards.
    """

    items: ItemParameters
    point: Point
    origin: float
    iterations: int


def calibrate_items(
    data: Dataset,
    *,
    model: ItemModel,
    nodes: Annotated[int, Interval(ge=2, le=MOST_NODES)] | None = None,
    limit: Positive = 6.0,
    slope_prior: tuple[float, Positive] | None = None,
    guessing_prior: tuple[float, Positive] | None = None,
    omitted: Literal["missing", "wrong"] = "missing",
    tolerance: Positive = 1e-5,
) -> ItemParameters:
    """Calibrate the items of a study, without its background variables.

    `nodes` asks for that many on [-`limit`, `limit`] in place of a grid that adapts. The priors
    are the mean and SD of log a and of logit c; the 3PL has (0.5, 0.5) and (-1.4, 0.5) unless
    others are given. The estimates are within about sqrt(`tolerance`) standard errors of the
    maximum.
    """
    usual = default_priors(model)
    priors = Priors(
        slope_prior or usual.slope, usual.guessing and (guessing_prior or usual.guessing)
    )
    grid = None if nodes is None else Grid.between(-limit, limit, nodes)
    scored = data.fill(0) if omitted == "wrong" else data
    return calibrate(scored, model, priors, grid=grid, tolerance=tolerance).items


def default_priors(model: str, wanted: bool | None = None) -> Priors:
    """The priors of a model. Unless they are asked for or refused, only the 3PL has any."""
    if model in UNIT_SLOPE or not (model == "3pl" if wanted is None else wanted):
        return Priors()
    return Priors(SLOPE_PRIOR, GUESSING_PRIOR if model == "3pl" else None)


def calibrate(
    data: Dataset,
    model: str,
    priors: Priors,
    *,
    weights: np.ndarray | None = None,
    anchors: ItemParameters | None = None,
    covariates: Table | None = None,
    grid: Grid | None = None,
    tolerance: float | None = None,
) -> Calibration:
    """Estimate the items together with the regression of ability on `covariates`.

    An item on which everyone has the same score gets no estimate. With `anchors`, which keep
    their values, the mean and variance of ability are estimated.
    """
    names = data.item_names
    weights = unit_weights(weights, data.n_persons)
    fixed = anchors.for_names(names) if anchors else None
    top = max(int(data.score.max(initial=1)), fixed.b.shape[1] if fixed else 1)
    patterns = Patterns.of(data, top + 1)
    tally = patterns.tally(weights)
    start, free_items = starting_curves(tally, model, names, fixed)
    predictors = Predictors.of(covariates or {}, weights)
    anchored = fixed is not None
    slopes = np.ones(len(predictors.names) - 1, dtype=bool)
    free = np.r_[free_items.ravel(), anchored, slopes, anchored or model in UNIT_SLOPE]
    problem = Problem(patterns, weights, predictors, start, free, priors, anchored)
    mean, sd = (fixed.mean, np.sqrt(fixed.variance)) if fixed else (0.0, 1.0)
    vector = np.r_[start.values.ravel(), mean, np.zeros(len(slopes)), np.log(sd)]
    information = 0.2 * tally.sum() / data.n_persons / sd**2
    first = problem.evaluate(vector, ROUGH.guess(mean, sd, information).grid())
    tolerance = tolerance or _TOLERANCE_PER_PERSON * min(data.n_persons, 100_000)
    point, iterations, converged = maximise(first, names, tolerance, grid)
    _check_separation(point)
    coefficients = problem.split(point.vector)[1]
    origin = 0.0 if anchored else -float(predictors.to_original[0] @ coefficients)
    explained = weights @ (point.prior_means - coefficients[0]) ** 2 / len(weights)
    a, b, c = point.curves.traditional()
    population = float(coefficients[0] + origin), float(point.sd**2 + explained)
    items = ItemParameters(model, names, a, b + origin, c, *population, point.loglik, converged)
    return Calibration(items, point, origin, iterations)


def _check_separation(point: Point) -> None:
    """Refuse a group's coefficient on which the scores set no bound."""
    predictors, weights = point.problem.predictors, point.problem.weights
    measured = np.maximum(1 - point.variances / point.sd**2, 1e-6)
    vague = np.diag(np.linalg.inv(predictors.gram(weights * measured))) > UNDETERMINED_SE**2
    if names := np.array(predictors.names)[vague & two_valued(predictors.matrix)].tolist():
        raise EstimationError(
            f"The effect of {some(names)} has no estimate: in one of its groups everyone has all "
            "answers right, or all wrong, or none at all. Merge that group with another, or leave "
            "the covariate out."
        )
