"""Sets up the problem that a calibration solves, from its arguments, which are checked here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.data.items import PARTIAL_CREDIT, ItemParameters, check_within
from itemgaps.errors import InputError, unknown
from itemgaps.models.irt.marginal import Priors, Problem
from itemgaps.models.irt.parameters import Parameters
from itemgaps.models.irt.scales import Scale, scale_of_items, split
from itemgaps.models.irt.start import starting_curves
from itemgaps.models.irt.ties import Tie, Tying, split_freed
from itemgaps.models.outliers import capped
from itemgaps.models.predictors import Predictors
from itemgaps.options import ItemModel
from itemgaps.wording import some

EVERYONE = "all"
"""The only group, where none are given."""


def set_up(
    data: Dataset,
    model: str | Sequence[str],
    priors: Priors,
    *,
    groups: Factor | None = None,
    covariates: Table | None = None,
    anchors: ItemParameters | None = None,
    ties: Sequence[Tie] = (),
    fraction: float | None = None,
) -> Problem:
    """The problem for the arguments of `calibrate`."""
    weights = data.weights
    groups = _checked_groups(groups, weights)
    models = _checked_models(model, data.n_items)
    data, originals = split_freed(data, groups, ties)
    models, names = models[originals], data.item_names
    top_scores = data.top_scores
    n_steps = max(int(top_scores.max()), anchors.b.shape[1] if anchors else 1)
    scale = scale_of_items(data)
    scales = split(data, scale, n_steps + 1, fraction)
    tallies = tallies_of(scales, weights, groups)
    tally = tallies.sum(axis=2)
    if anchors:
        anchors = _matched(anchors, names, models, tally > 0)
        models = anchors.models
        top_scores = np.where(anchors.top_scores > 0, anchors.top_scores, top_scores)
    _check_models_suit(names, top_scores, models)
    means, variances = _starting_population(scales, anchors)
    curves, free = starting_curves(data, scale, tally, models, anchors, (means, variances))
    pulled_in = capped(covariates or {})
    predictors = _predictors({**(covariates or {}), **pulled_in}, groups, weights)
    n_groups, n_scales = len(groups.levels), len(scales)
    start = Parameters(
        items=curves.values,
        means=np.tile(means, (n_groups, 1)),
        effects=np.zeros((len(predictors.names) - 1, n_scales)),
        log_sds=np.tile(np.log(np.sqrt(variances)), (n_groups, 1)),
        angles=np.zeros((n_groups, n_scales * (n_scales - 1) // 2)),
    )
    tying = Tying(curves, start, free, scale, {"item": names.tolist(), "group": groups.levels})
    if not curves.guessed.any():
        priors = replace(priors, guessing=None)
    return Problem(
        data=data,
        scale=scale,
        scales=scales,
        tallies=tallies,
        weights=weights,
        groups=groups,
        predictors=predictors,
        capped=tuple(pulled_in),
        models=models,
        start=curves,
        parameters=tying.apply(ties),
        priors=priors,
    )


def tallies_of(scales: tuple[Scale, ...], weights: np.ndarray, groups: Factor) -> np.ndarray:
    """The weighted number of persons with each score (item, score, group)."""
    parts = [scale.patterns.tallies(weights, groups.codes, len(groups.levels)) for scale in scales]
    return np.concatenate(parts)[np.argsort(np.concatenate([scale.items for scale in scales]))]


def _starting_population(scales: tuple[Scale, ...], anchors: ItemParameters | None) -> np.ndarray:
    """Each scale's mean and variance: those of its anchors' scale, or else 0 and 1."""
    population = np.tile([[0.0], [1.0]], len(scales))
    for k, scale in enumerate(scales):
        if anchors and len(own := anchors.scale[scale.items][anchors.top_scores[scale.items] > 0]):
            theirs = anchors.of_scale(own[0])
            population[:, k] = theirs.mean, theirs.variance
    return population


def _checked_models(model: str | Sequence[str], n_items: int) -> np.ndarray:
    for name in set(np.ravel(model).tolist()).difference(get_args(ItemModel)):
        raise unknown("model", name, get_args(ItemModel))
    if not isinstance(model, str) and len(model) != n_items:
        raise InputError(f"There are {len(model)} models for {n_items} items.")
    return np.broadcast_to(model, n_items)


def _checked_groups(groups: Factor | None, weights: np.ndarray) -> Factor:
    if groups is None:
        return Factor(np.zeros(len(weights), dtype=np.intp), (EVERYONE,))
    if len(groups) != len(weights) or groups.codes.min() < 0:
        raise InputError("Every person must belong to one of the groups.")
    sizes = np.bincount(groups.codes, weights, len(groups.levels))
    if empty := np.array(groups.levels)[sizes == 0].tolist():
        raise InputError(f"The group {some(empty)} has no person with a weight above 0.")
    return Factor(groups.codes.astype(np.intp), groups.levels)


def _predictors(covariates: Table, groups: Factor, weights: np.ndarray) -> Predictors:
    predictors = Predictors.of(covariates, weights)
    if covariates and len(groups.levels) > 1:
        aliased = Predictors.of({"(group)": groups, **covariates}, weights).aliased
        if confounded := [name for name in aliased if name not in predictors.aliased]:
            raise InputError(
                f"The effect of {some(confounded)} cannot be told from the groups' means. Leave "
                "that covariate out."
            )
    return predictors


def _matched(
    anchors: ItemParameters, names: np.ndarray, models: np.ndarray, seen: np.ndarray
) -> ItemParameters:
    """The anchors in the shape of the data, with `models` changed where they cannot hold one."""
    anchors = anchors.for_names(names)
    check_within(anchors, seen)
    if not seen[anchors.top_scores > 0].any():
        raise InputError(f"No anchor item is among the answered items {some(names.tolist())}.")
    models = np.where(anchors.c > 0, "3pl", models)
    credit = np.where(np.isin(models, ("pcm", "gpcm")), models, "gpcm")
    stepped = np.where(anchors.models == "graded", "graded", credit)
    models = np.where(anchors.top_scores > 1, stepped, models)
    b = np.full((len(names), seen.shape[1] - 1), np.nan)
    b[:, : anchors.b.shape[1]] = anchors.b
    return replace(anchors, model=models, b=b)


def _check_models_suit(names: np.ndarray, top_scores: np.ndarray, models: np.ndarray) -> None:
    unsuited = (top_scores > 1) & ~np.isin(models, PARTIAL_CREDIT)
    if unsuited.any():
        raise InputError(
            f"The {models[unsuited][0]} model is for scores 0 and 1, but there are higher scores "
            f"({some(names[unsuited].tolist())}). Use the pcm or gpcm model, or for ratings graded."
        )
