"""The problem that a calibration solves: which parameters it has, and where they start."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.data.items import PARTIAL_CREDIT, UNIT_SLOPE, ItemParameters, check_within
from itemgaps.errors import EstimationError, InputError, unknown
from itemgaps.models.irt.curves import GUESSING, SLOPE, Curves
from itemgaps.models.irt.marginal import Priors, Problem
from itemgaps.models.irt.outliers import capped
from itemgaps.models.irt.parameters import Parameters
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.irt.ties import Tie, Tying, split_freed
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
) -> Problem:
    """The problem for the arguments of `calibrate`."""
    if data.scale is not None and len(np.unique(data.scale.codes)) > 1:
        raise InputError(
            f"The items measure several scales ({some(data.scale.levels)}), and a calibration has "
            "one ability. Calibrate each scale's items on their own."
        )
    weights = data.weights
    groups = _checked_groups(groups, weights)
    models = _checked_models(model, data.n_items)
    data, originals = split_freed(data, groups, ties)
    models, names = models[originals], data.item_names
    top_scores = data.top_scores
    n_steps = max(int(top_scores.max()), anchors.b.shape[1] if anchors else 1)
    patterns = Patterns.of(data, n_steps + 1)
    tally = patterns.tally(weights)
    if anchors:
        anchors = _matched(anchors, names, models, tally > 0)
        models = anchors.models
        top_scores = np.where(anchors.top_scores > 0, anchors.top_scores, top_scores)
    _check_models_suit(names, top_scores, models)
    curves, free = _starting_curves(names, tally, models, anchors)
    pulled_in = capped(covariates or {})
    predictors = _predictors({**(covariates or {}), **pulled_in}, groups, weights)
    mean, variance = (anchors.mean, anchors.variance) if anchors else (0.0, 1.0)
    start = Parameters(
        items=curves.values,
        means=np.full(len(groups.levels), mean),
        effects=np.zeros(len(predictors.names) - 1),
        log_sds=np.full(len(groups.levels), np.log(np.sqrt(variance))),
    )
    tying = Tying(curves, start, free, {"item": names.tolist(), "group": groups.levels})
    if not curves.guessed.any():
        priors = replace(priors, guessing=None)
    return Problem(
        data=data,
        patterns=patterns,
        tally=tally,
        weights=weights,
        groups=groups,
        predictors=predictors,
        capped=tuple(pulled_in),
        models=models,
        start=curves,
        parameters=tying.apply(ties),
        priors=priors,
    )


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
    models = np.where((anchors.top_scores > 1) & ~np.isin(models, PARTIAL_CREDIT), "gpcm", models)
    b = np.full((len(names), seen.shape[1] - 1), np.nan)
    b[:, : anchors.b.shape[1]] = anchors.b
    return replace(anchors, model=models, b=b)


def _starting_curves(
    names: np.ndarray, tally: np.ndarray, models: np.ndarray, anchors: ItemParameters | None
) -> tuple[Curves, np.ndarray]:
    """Starting values from the counts (item, score), and which of them are free.

    An item on which everyone has the same score is left out. So is a highest category that nobody
    reached, whose threshold is infinite.
    """
    seen = tally > 0
    highest_seen = np.max(seen * np.arange(seen.shape[1]), axis=1)
    anchored = anchors.top_scores > 0 if anchors else np.zeros(len(seen), dtype=bool)
    estimated = (seen.sum(axis=1) > 1) & ~anchored
    _check_no_holes(names, seen, estimated & (seen.sum(axis=1) <= highest_seen))
    guessed, own_slope = models == "3pl", ~np.isin(models, UNIT_SLOPE)
    columns = [own_slope, seen[:, 1:], guessed] if guessed.any() else [own_slope, seen[:, 1:]]
    free = np.column_stack(columns) & estimated[:, None]
    curves = Curves(_from_proportions(tally, guessed), highest_seen * estimated, guessed)
    if anchors:
        return _on_scale_of(anchors, curves, own_slope), free
    if estimated.sum() < (fewest := 3 if own_slope.any() else 2):
        raise EstimationError(
            f"The {' + '.join(np.unique(models))} model needs at least {fewest} items on which "
            f"scores differ, and these data have {estimated.sum()}."
        )
    return curves, free


def _from_proportions(tally: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """Curves that roughly give the observed share of each score in a standard normal population."""
    counts = tally + 0.5
    values = np.zeros((len(tally), tally.shape[1] + int(guessed.any())))
    values[:, SLOPE] = 1.0
    values[:, 1 : tally.shape[1]] = 1.2 * np.log(counts[:, 1:] / counts[:, :1])
    right = counts[guessed, 1] / counts[guessed, :2].sum(axis=1)
    knows = np.maximum((right - 0.17) / 0.83, 0.05)
    values[guessed, SLOPE] = 1.6
    values[guessed, 1] = 1.4 * np.log(knows / (1 - knows))
    values[guessed, GUESSING] = -1.6
    return values


def _on_scale_of(anchors: ItemParameters, curves: Curves, own_slope: np.ndarray) -> Curves:
    """The curves moved to the anchors' population, with the anchors' own in their places."""
    values, steps = curves.values.copy(), np.arange(1, curves.n_scores)
    values[own_slope, SLOPE] /= np.sqrt(anchors.variance)
    values[:, steps] -= anchors.mean * np.outer(values[:, SLOPE], steps)
    fixed = Curves.of(anchors)
    values = np.where(fixed.top_scores[:, None] > 0, fixed.values, values)
    return Curves(values, curves.top_scores + fixed.top_scores, curves.guessed)


def _check_models_suit(names: np.ndarray, top_scores: np.ndarray, models: np.ndarray) -> None:
    unsuited = (top_scores > 1) & ~np.isin(models, PARTIAL_CREDIT)
    if unsuited.any():
        raise InputError(
            f"The {models[unsuited][0]} model is for scores 0 and 1, but there are higher scores "
            f"({some(names[unsuited].tolist())}). Use the pcm or gpcm model."
        )


def _check_no_holes(names: np.ndarray, seen: np.ndarray, holed: np.ndarray) -> None:
    for item in np.flatnonzero(holed):
        raise EstimationError(
            f"Item {names[item]} has scores up to {np.flatnonzero(seen[item]).max()}, but nobody "
            f"scored {np.argmin(seen[item])}, so a threshold has no estimate. Recode its scores "
            "as 0, 1, 2, ... without a hole."
        )
