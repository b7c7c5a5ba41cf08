"""Imputation from the posterior of the mixed model itself."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from itemgaps.cores import spread
from itemgaps.data.dataset import NOT_REACHED, Dataset, Factor, Table
from itemgaps.errors import EstimationError
from itemgaps.formula.parse import Formula
from itemgaps.formula.variables import with_expressions
from itemgaps.methods.draws import require_binary
from itemgaps.methods.linear import LinearPredictor
from itemgaps.methods.predictors import with_complete_covariates
from itemgaps.models.mixed.design import prepare
from itemgaps.models.mixed.fit import fit_mixed
from itemgaps.models.mixed.posterior.arrangement import MANY_RESPONSES
from itemgaps.models.mixed.posterior.sampler import Posterior
from itemgaps.models.model import Model
from itemgaps.options import Count, Shifting, takes

# In standard errors. The fit is only where the chains start.
_TOLERANCE = 0.01
_SECONDS_A_RESPONSE = 2e-7
_BYTES_A_CHAIN = 20  # for each response


@takes(shifting=Shifting)
def multilevel(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    sweeps: Count | None = None,
    not_reached: bool = True,
    shifting: Shifting,
) -> Iterator[Dataset]:
    """Multilevel imputation: draw the mixed model's parameters and effects, then the scores.

    Each imputation is a chain of its own, which starts at the fit of the formula and makes `sweeps`
    passes over all parameters: by default 6, and up to 30 where persons have few answers.
    Coefficients have flat priors, and each random effect's SD a half-normal one of scale 1.
    Without a formula the model has random persons and items. With `not_reached: false`, items that
    were not reached stay gaps.
    """
    require_binary(data)
    if data.observed.all():
        yield from [data] * imputations
        return
    persons_and_items = ((data.person_id,), (data.item_id,))
    formula = model.formula or Formula("", "score", terms=((),), groups=persons_and_items)
    known = _known_levels(with_expressions(data, formula), formula.fixed_variables)
    complete = with_complete_covariates(known, formula.variables)
    predictor = LinearPredictor(complete, formula, shifting)
    posterior = _posterior(predictor, data)

    def imputed(rng: np.random.Generator) -> Dataset:
        draw = posterior.draw(rng, sweeps or posterior.enough_sweeps)
        score = predictor.scores(draw.coefficients, draw.effects, rng)
        if not not_reached:
            score[data.score == NOT_REACHED] = NOT_REACHED
        return data.with_scores(score)

    if (n := len(data.score)) < MANY_RESPONSES:
        yield from map(imputed, [rng] * imputations)
    else:
        seconds = n * imputations * _SECONDS_A_RESPONSE
        yield from spread(imputed, rng.spawn(imputations), seconds, n * _BYTES_A_CHAIN)


def _posterior(predictor: LinearPredictor, data: Dataset) -> Posterior:
    seen = np.flatnonzero(data.observed).astype(np.int32)
    groups = {name: group[seen] for name, group in predictor.groups.items()}
    scores = data.score[seen]
    fit = fit_mixed(prepare(predictor.coded(seen), groups), scores, "conditional", _TOLERANCE)
    return Posterior(fit, scores, lambda rows: predictor.terms(seen[rows]), groups)


def _known_levels(data: Dataset, names: tuple[str, ...]) -> Dataset:
    """A copy in which a fixed factor is missing wherever its level has no observed score."""

    def known(table: Table) -> Table:
        columns = dict(table)
        for name in names:
            column = table.get(name)
            if isinstance(column, Factor):
                columns[name] = _answered_levels(data, name, column)
        return columns

    return replace(
        data, persons=known(data.persons), items=known(data.items), responses=known(data.responses)
    )


def _answered_levels(data: Dataset, name: str, column: Factor) -> Factor:
    by_response = data.column(name)
    assert isinstance(by_response, Factor)
    codes, size = by_response.codes.clip(min=-1) + 1, len(column.levels) + 1
    answers = np.bincount(codes, data.observed, size)
    unanswered = np.flatnonzero(((np.bincount(codes, minlength=size) > 0) & (answers == 0))[1:])
    if len(unanswered) and name in (data.person_id, data.item_id):
        raise EstimationError(
            f"{name} {column.levels[unanswered[0]]!r} has no observed score, so its fixed effect "
            f"cannot be estimated. Write (1|{name}) in the formula."
        )
    return Factor(np.where(np.isin(column.codes, unanswered), -1, column.codes), column.levels)
