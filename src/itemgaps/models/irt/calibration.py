"""Item calibration by marginal maximum likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval

from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.wording import some
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.curves import SLOPE, Curves
from itemgaps.models.irt.grid import MOST_NODES, ROUGH, Grid
from itemgaps.models.irt.items import (
    PARTIAL_CREDIT,
    UNIT_SLOPE,
    ItemModel,
    ItemParameters,
    item_names,
)
from itemgaps.models.irt.marginal import Point, Priors, Problem
from itemgaps.models.irt.optimise import maximise
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.irt.predictors import UNDETERMINED_SE, Predictors, two_valued, unit_weights
from itemgaps.options import Positive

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
    if not (model == "3pl" if wanted is None else wanted):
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
    names = item_names(data)
    weights = unit_weights(weights, data.n_persons)
    fixed = anchors.for_names(names) if anchors else None
    top = max(int(data.score.max(initial=1)), fixed.b.shape[1] if fixed else 1)
    patterns = Patterns.of(data, top + 1)
    tally = patterns.tally(weights)
    start, free_items = _start(tally, model, names, fixed)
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


def _start(
    tally: np.ndarray, model: str, names: np.ndarray, anchors: ItemParameters | None
) -> tuple[Curves, np.ndarray]:
    """Starting values from the counts of each score, and which of them are free."""
    seen = tally > 0
    top_scores = np.max(seen * np.arange(seen.shape[1]), axis=1)
    fixed = anchors.top_scores > 0 if anchors else np.zeros(len(names), dtype=bool)
    estimated = (seen.sum(axis=1) > 1) & ~fixed
    _check_scores(seen, top_scores, estimated, model, names)
    values = _from_proportions(tally, model == "3pl")
    free = np.tile(estimated[:, None], values.shape[1])
    free[:, SLOPE] &= model not in UNIT_SLOPE
    free[:, 1 : seen.shape[1]] &= seen[:, 1:]
    if anchors:
        if not np.any(fixed & seen.any(axis=1)):
            raise InputError(
                f"No anchor item has responses here. The items are {some(names.tolist())}."
            )
        check_within(anchors, top_scores)
        if model != "3pl" and np.any(anchors.c > 0):
            raise InputError(f"The anchors have lower asymptotes, which {model} lacks. Use 3pl.")
        values[free[:, SLOPE], SLOPE] /= np.sqrt(anchors.variance)
        steps = np.arange(1, seen.shape[1])
        values[:, steps] -= anchors.mean * np.outer(values[:, SLOPE], steps)
        padded = np.full((len(names), seen.shape[1] - 1), np.nan)
        padded[:, : anchors.b.shape[1]] = anchors.b
        values[fixed] = Curves.of(replace(anchors, model=model, b=padded)).values[fixed]
        top_scores = np.where(fixed, anchors.top_scores, top_scores)
    elif estimated.sum() < (fewest := 2 if model in UNIT_SLOPE else 3):
        raise EstimationError(
            f"The {model} model needs at least {fewest} items on which scores differ, and these "
            f"data have {estimated.sum()}."
        )
    return Curves(values, top_scores * (estimated | fixed), model == "3pl"), free


def _from_proportions(tally: np.ndarray, guessing: bool) -> np.ndarray:
    """Curves that roughly give the observed share of each score in a standard normal population."""
    counts = tally + 0.5
    if not guessing:
        return np.column_stack([np.ones(len(tally)), 1.2 * np.log(counts[:, 1:] / counts[:, :1])])
    knows = np.clip((counts[:, 1] / counts.sum(axis=1) - 0.17) / 0.83, 0.05, None)
    values = np.tile([1.6, 0.0, -1.6], (len(tally), 1))
    values[:, 1] = 1.4 * np.log(knows / (1 - knows))
    return values


def _check_scores(
    seen: np.ndarray, top_scores: np.ndarray, estimated: np.ndarray, model: str, names: np.ndarray
) -> None:
    if model not in PARTIAL_CREDIT and seen.shape[1] > 2:
        raise InputError(
            f"The {model} model is for scores 0 and 1, but there are higher scores or thresholds "
            f"({some(names[top_scores > 1].tolist()) or 'among the anchors'}). "
            "Use the pcm or gpcm model."
        )
    for item in np.flatnonzero(estimated & (seen.sum(axis=1) <= top_scores)):
        raise EstimationError(
            f"Item {names[item]} has scores up to {top_scores[item]}, but nobody scored "
            f"{np.argmin(seen[item])}, so a threshold has no estimate. Recode its scores as "
            "0, 1, 2, ... without a hole."
        )


def _check_separation(point: Point) -> None:
    """Refuse a group's coefficient on which the scores set no bound."""
    predictors, weights = point.problem.predictors, point.problem.weights
    if len(predictors.names) == 1:
        return
    measured = np.maximum(1 - point.variances / point.sd**2, 1e-6)
    vague = np.diag(np.linalg.inv(predictors.gram(weights * measured))) > UNDETERMINED_SE**2
    if names := np.array(predictors.names)[vague & two_valued(predictors.matrix)].tolist():
        raise EstimationError(
            f"The effect of {some(names)} has no estimate: in one of its groups everyone has all "
            "answers right, or all wrong, or none at all. Merge that group with another, or leave "
            "the covariate out."
        )


def check_within(items: ItemParameters, top_scores: np.ndarray) -> None:
    """Refuse scores for which the given items have no threshold."""
    beyond = (items.top_scores > 0) & (top_scores > items.top_scores)
    if beyond.any():
        raise InputError(
            f"The scores of {some(items.names[beyond].tolist())} go higher than their parameters "
            "allow. Check that the parameters belong to this test, and the codes for gaps."
        )
