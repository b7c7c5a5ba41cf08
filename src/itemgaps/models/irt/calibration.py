"""Item calibration by marginal maximum likelihood."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from annotated_types import Interval

from itemgaps.cores import Progress, alike_on_any_cores, stage
from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.data.items import PARTIAL_CREDIT, UNIT_SLOPE, ItemParameters
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt import reported
from itemgaps.models.irt.bounds import boundary_notes
from itemgaps.models.irt.diagnosis import check_related, simpler_model
from itemgaps.models.irt.grid import MOST_NODES, Grid
from itemgaps.models.irt.information import covariance
from itemgaps.models.irt.marginal import Point, Priors, Problem
from itemgaps.models.irt.optimise import maximise
from itemgaps.models.irt.parameters import FIXED
from itemgaps.models.irt.problem import set_up, tallies_of
from itemgaps.models.irt.reported import Reported
from itemgaps.models.irt.scales import scale_of_items
from itemgaps.models.irt.ties import Tie
from itemgaps.options import Calibrating, GapScoring, ItemPriors, Positive, takes

SLOPE_PRIOR = (0.5, 0.5)
GUESSING_PRIOR = (-1.4, 0.5)
# Standard errors shrink with the root of the sample size, so this fixes the absolute error.
_TOLERANCE_PER_PERSON = 1e-9


@dataclass(frozen=True, eq=False)
class ScaleFit:
    """What a calibration found on one scale.

    `eaps` and `eap_sds` are the persons' posterior means and SDs, given their answers on all
    scales, and `reliability` is the share of the scale's variance that the EAPs hold.
    """

    estimates: Reported
    errors: Reported
    fixed_variances: np.ndarray
    eaps: np.ndarray
    eap_sds: np.ndarray
    reliability: float


@dataclass(frozen=True, eq=False)
class Calibration(ScaleFit):
    """The result of `calibrate`: the fit of the first scale, with those of all in `scales`.

    `groups` and `terms` name the populations and the effects in `estimates` and `errors`. Of the
    covariates, the `aliased` were dropped and the `capped` had outliers. `status` says for each
    item whether it is "estimated" or an "anchor", or why it has no estimate. `notes` name the
    variances and correlations that are at their bounds.
    """

    items: ItemParameters
    scales: dict[str, ScaleFit]
    status: np.ndarray
    n_scores: np.ndarray
    groups: tuple[str, ...]
    terms: tuple[str, ...]
    aliased: tuple[str, ...]
    capped: tuple[str, ...]
    notes: tuple[str, ...]
    priors: Priors
    n_parameters: int
    iterations: int
    point: Point = field(repr=False)

    @property
    def data(self) -> Dataset:
        """The responses to `items`, among which an item that was freed in a group is one more."""
        return self.point.problem.data

    @property
    def membership(self) -> Factor:
        """Each person's group."""
        return self.point.problem.groups

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.items.loglik


def default_priors(model: str | Sequence[str], wanted: bool | None = None) -> Priors:
    """Unless they are asked for or refused, only a test with 3PL items has priors."""
    models = set(np.atleast_1d(model).tolist())
    if models <= set(UNIT_SLOPE) or not ("3pl" in models if wanted is None else wanted):
        return Priors()
    return Priors(SLOPE_PRIOR, GUESSING_PRIOR if "3pl" in models else None)


def calibrate(
    data: Dataset,
    model: str | Sequence[str],
    priors: Priors | bool | None = None,
    *,
    groups: Factor | None = None,
    covariates: Table | None = None,
    anchors: ItemParameters | None = None,
    ties: Sequence[Tie] = (),
    fraction: float | None = None,
    se: bool = False,
    progress: Progress | None = None,
) -> Calibration:
    """Estimate the items together with the population. What does not converge is an error.

    `model` is one for all items, or each item's own, and `data.scale` says what each measures. Each
    of the `groups` has its own means and covariance, and the `covariates` have the same effects in
    all. `anchors` keep their values, and `ties` restrict or free other parameters. Persons count by
    `data.weights`. With a `fraction`, an omitted 0/1 item counts as that share of a right answer;
    that is no likelihood, and has no standard errors.
    """
    problem = set_up(
        data,
        model,
        priors if isinstance(priors, Priors) else default_priors(model, priors),
        groups=groups,
        covariates=covariates,
        anchors=anchors,
        ties=ties,
        fraction=fraction,
    )
    with alike_on_any_cores(problem.seconds):
        return _solved(problem, se, progress)


def _solved(problem: Problem, se: bool, progress: Progress | None) -> Calibration:
    tolerance = _TOLERANCE_PER_PERSON * min(len(problem.weights), 100_000)
    point, iterations, converged = maximise(problem, tolerance, None, stage(progress, 0, 1 + se))
    if not converged:
        check_related(problem)
        raise EstimationError(
            f"The calibration did not converge in {iterations} iterations. Leave out items with "
            f"few answers, or use {simpler_model(problem)}."
        )
    estimates = reported.estimates(point)
    if se:
        errors = reported.standard_errors(point, covariance(point, stage(progress, 1, 2)))
    else:
        errors = [reported.no_errors(own) for own in estimates]
    scales = [_scale_fit(point, k, own, errors[k]) for k, own in enumerate(estimates)]
    return Calibration(
        **vars(scales[0]),
        items=_items(point, estimates[0], converged),
        scales=dict(zip(problem.scale.levels, scales, strict=True)),
        status=_status(problem),
        n_scores=_n_scores(problem),
        groups=problem.groups.levels,
        terms=problem.predictors.names[1:],
        aliased=problem.predictors.aliased,
        capped=problem.capped,
        notes=tuple(boundary_notes(point)),
        priors=problem.priors if problem.parameters.free_items.any() else Priors(),
        n_parameters=problem.parameters.size,
        iterations=iterations,
        point=point,
    )


def study_priors(calibrating: Calibrating, own: ItemPriors) -> Priors:
    """The model's usual priors, but for those that a study file gives."""
    usual = default_priors(calibrating.item_model, calibrating.priors)
    return Priors(own.slope_prior or usual.slope, own.guessing_prior or usual.guessing)


@takes(calibrating=Calibrating, gaps=GapScoring, own=ItemPriors)
def calibrate_items(
    data: Dataset,
    *,
    calibrating: Calibrating,
    gaps: GapScoring,
    nodes: Annotated[int, Interval(ge=2, le=MOST_NODES)] | None = None,
    limit: Positive = 6.0,
    own: ItemPriors,
    tolerance: Positive = 1e-5,
    known: bool = False,
) -> ItemParameters:
    """Calibrate the items of a study, without its background variables.

    `nodes` asks for that many on [-`limit`, `limit`] in place of a grid that adapts. The priors
    are the mean and SD of log a and of logit c; the 3PL has (0.5, 0.5) and (-1.4, 0.5) unless
    others are given. The estimates are within about sqrt(`tolerance`) standard errors of the
    maximum, or else are marked as not converged. With `known`, the items are those of the item
    table's columns `a`, `b` and any `c`, as where an assessment has published them.
    """
    if known:
        return _of_item_table(data)
    priors, scored = study_priors(calibrating, own), data.scored_wrong(**gaps.wrong)
    grid = None if nodes is None else Grid.between(-limit, limit, nodes)
    point, _, converged = maximise(set_up(scored, calibrating.item_model, priors), tolerance, grid)
    return _items(point, reported.estimates(point)[0], converged)


def _of_item_table(data: Dataset) -> ItemParameters:
    if not {"a", "b"} <= data.items.keys():
        raise InputError(
            "Known items need the columns a and b in the population's item table. A built-in "
            "population of 0/1 items has them with `known_items: true`."
        )
    a, b = (np.asarray(data.items[name]) for name in "ab")
    c = np.asarray(data.items.get("c", np.zeros(len(a))))
    items = ItemParameters("3pl" if c.any() else "2pl", data.item_names, a, b[:, None], c)
    scale = scale_of_items(data)
    return items.with_scales(scale, np.zeros(len(scale.levels)), np.eye(len(scale.levels)))


def _scale_fit(point: Point, scale: int, estimates: Reported, errors: Reported) -> ScaleFit:
    weights, abilities = point.problem.weights, point.abilities(scale)
    mean = weights @ abilities.means / len(weights)
    explained = weights @ (abilities.means - mean) ** 2
    return ScaleFit(
        estimates=estimates,
        errors=errors,
        fixed_variances=point.problem.parameters.places.log_sds[:, scale] == FIXED,
        eaps=abilities.means + reported.origins(point)[scale],
        eap_sds=np.sqrt(abilities.variances),
        reliability=float(explained / (explained + weights @ abilities.variances)),
    )


def _items(point: Point, estimates: Reported, converged: bool) -> ItemParameters:
    """The items, with the scales' means and covariance over all groups and covariates."""
    problem, prior_means = point.problem, point.integrand.prior_means
    means = prior_means @ problem.weights / len(problem.weights)
    centred = prior_means - means[:, None]
    between = centred * problem.weights @ centred.T / len(problem.weights)
    within = estimates.covariances.T @ problem.sizes / len(problem.weights)
    one_model = np.all(problem.models == problem.models[0])
    items = ItemParameters(
        model=str(problem.models[0]) if one_model else problem.models,
        names=problem.data.item_names,
        a=estimates.a,
        b=estimates.b,
        c=estimates.c,
        loglik=point.integral.loglik,
        converged=converged,
    )
    return items.with_scales(problem.scale, means + reported.origins(point), within + between)


def _n_scores(problem: Problem) -> np.ndarray:
    """Each item's number of scores, without the weights."""
    tallies = problem.tallies
    if np.any(problem.weights != 1):
        tallies = tallies_of(problem.scales, np.ones(len(problem.weights)), problem.groups)
    return tallies.sum(axis=(1, 2)).astype(int)


def _status(problem: Problem) -> np.ndarray:
    seen = problem.tallies.sum(axis=2) > 0
    states = {
        "estimated": problem.parameters.free_items.any(axis=1),
        "anchor": problem.start.top_scores > 0,
        "no scores": ~seen.any(axis=1),
        "all wrong": seen[:, 0],
        "all equal": np.isin(problem.models, PARTIAL_CREDIT),
    }
    return np.select(list(states.values()), list(states), "all right")
