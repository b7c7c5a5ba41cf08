"""Imputation from one logistic regression on the long data."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.methods.draws import drawn, require_binary
from itemgaps.methods.predictors import (
    background_formula,
    id_names,
    patterns,
    with_complete_covariates,
)
from itemgaps.models.formula import Formula
from itemgaps.models.logistic.sparse import fit_ridge
from itemgaps.models.model import Model
from itemgaps.models.terms import fixed_terms, group_factor
from itemgaps.options import Count, Positive


def regression(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    rounded: bool = False,
    interactions: tuple[str, ...] = (),
    ridge: Positive = 0.05,
) -> Iterator[Dataset]:
    """Regression imputation: one logistic regression on covariates, item and school indicators.

    The predictors are the formula's fixed terms, indicators of its groups other than the person,
    and `interactions` such as "gender:type". Without a formula they are the item indicators and
    the background variables. Each imputation draws the coefficients from their normal
    approximation, then the scores. The rounded form takes the likelier score at the estimates.
    """
    require_binary(data)
    formula = _imputation_formula(data, model.formula or background_formula(data), interactions)
    names = formula.variables
    rows = patterns(with_complete_covariates(data, names, standardise=True), names)
    lookup = {name: rows.column(name) for name in names}.__getitem__
    fit = fit_ridge(
        fixed_terms(formula.terms, lookup, len(rows)),
        [group_factor(group, lookup) for group in formula.groups],
        np.bincount(rows.of_response, data.score == 1, len(rows)),
        np.bincount(rows.of_response, data.observed, len(rows)),
        ridge,
    )
    gap_row = rows.of_response[data.gaps]
    if rounded:
        yield data.fill(fit.logits()[gap_row] >= 0)
        return
    for _ in range(imputations):
        yield data.fill(drawn(fit.draw_logits(rng)[gap_row], rng))


def _imputation_formula(data: Dataset, formula: Formula, interactions: tuple[str, ...]) -> Formula:
    extra = [tuple(name.strip() for name in text.split(":")) for text in interactions]
    terms = {frozenset(term): term for term in ((), *formula.terms, *extra)}
    groups = tuple(group for group in formula.groups if id_names(data)[0] not in group)
    return formula._replace(terms=tuple(terms.values()), groups=groups)
