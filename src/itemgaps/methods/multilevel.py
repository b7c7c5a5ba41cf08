"""Imputation from the posterior of the mixed model itself."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset, Factor, Table
from itemgaps.errors import EstimationError
from itemgaps.methods.draws import drawn, require_binary
from itemgaps.methods.predictors import id_names, patterns, with_complete_covariates
from itemgaps.models.formula import Formula
from itemgaps.models.mixed.design import prepare
from itemgaps.models.mixed.fit import fit_mixed
from itemgaps.models.model import Model
from itemgaps.models.posterior.sampler import Posterior
from itemgaps.models.terms import fixed_terms, group_factor
from itemgaps.options import Count

# In standard errors. The fit is only where the chains start.
_TOLERANCE = 0.01


def multilevel(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    sweeps: Count = 6,
) -> Iterator[Dataset]:
    """Multilevel imputation: draw the mixed model's parameters and effects, then the scores.

    Each imputation is a chain of its own, which starts at the fit of the formula and makes `sweeps`
    passes over all parameters. Coefficients have flat priors, and each random effect's SD a
    half-normal one of scale 2. Without a formula the model has random persons and items.
    """
    require_binary(data)
    gaps = data.gaps
    if len(gaps) == 0:
        yield from [data] * imputations
        return
    person, item = id_names(data)
    formula = model.formula or Formula("", "score", ((),), ((person,), (item,)))
    in_terms = list(dict.fromkeys(name for term in formula.terms for name in term))
    complete = with_complete_covariates(_known_levels(data, in_terms), formula.variables)
    # Coded on all responses, so that a person or item with only gaps gets an effect too.
    groups = {":".join(group): group_factor(group, complete.column) for group in formula.groups}
    rows = patterns(complete, in_terms)
    terms = fixed_terms(formula.terms, rows.column, len(rows))

    seen = np.flatnonzero(data.observed)
    seen_row, scores = rows.of_response[seen], data.score[seen]
    design = prepare(
        replace(terms, column=terms.column.take(seen_row, 1), value=terms.value.take(seen_row, 1)),
        {name: group[seen] for name, group in groups.items()},
    )
    posterior = Posterior(fit_mixed(design, scores, "conditional", _TOLERANCE), scores)
    gap_row = rows.of_response[gaps]
    gap_level = {name: group.codes[gaps] for name, group in groups.items()}
    for _ in range(imputations):
        draw = posterior.draw(rng, sweeps)
        logit = terms.predict(draw.coefficients).take(gap_row)
        for name, level in gap_level.items():
            logit += draw.effects[name].take(level)
        yield data.fill(drawn(logit, rng))


def _known_levels(data: Dataset, names: list[str]) -> Dataset:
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
    codes = by_response.codes
    unanswered = np.setdiff1d(codes[codes >= 0], codes[data.observed])
    if len(unanswered) and name in id_names(data):
        raise EstimationError(
            f"{name} {column.levels[unanswered[0]]!r} has no observed score, so its fixed effect "
            f"cannot be estimated. Write (1|{name}) in the formula."
        )
    return Factor(np.where(np.isin(column.codes, unanswered), -1, column.codes), column.levels)
