"""Imputation from one logistic regression on the long data."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.formula.parse import Formula
from itemgaps.formula.variables import with_expressions
from itemgaps.limits import check_memory
from itemgaps.methods.draws import require_binary
from itemgaps.methods.linear import LinearPredictor
from itemgaps.methods.predictors import background_formula, with_complete_covariates
from itemgaps.models.logistic.sparse import fit_ridge
from itemgaps.models.model import Model
from itemgaps.options import Count, Positive, Shifting, takes

_BYTES_AN_ENTRY = 30


@takes(shifting=Shifting)
def regression(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    rounded: bool = False,
    interactions: tuple[str, ...] = (),
    ridge: Positive = 0.05,
    shifting: Shifting,
) -> Iterator[Dataset]:
    """Regression imputation: one logistic regression on covariates, item and school indicators.

    The predictors are the formula's fixed terms, indicators of its groups other than the person,
    and `interactions` such as "gender:type". Without a formula they are the item indicators and
    the background variables. Each imputation draws the coefficients from their normal
    approximation, then the scores. The rounded form takes the likelier score at the estimates.
    """
    require_binary(data)
    formula = _imputation_formula(data, model.formula or background_formula(data), interactions)
    computed = with_expressions(data, formula)
    complete = with_complete_covariates(computed, formula.variables, standardise=True)
    predictor, seen = LinearPredictor(complete, formula, shifting), np.flatnonzero(data.observed)
    examples, pattern = predictor.patterns(seen)
    entries = len(examples) * (len(formula.terms) + len(formula.groups))
    what = f"The regression on {len(seen):,} scores"
    check_memory(entries * _BYTES_AN_ENTRY, what, "Use fewer terms, or the multilevel method.")
    fit = fit_ridge(
        predictor.terms(examples),
        [group[examples] for group in predictor.groups.values()],
        np.bincount(pattern, data.score.take(seen)),
        np.bincount(pattern),
        ridge,
    )
    if rounded:
        yield data.with_scores(predictor.scores(*fit.mode(), None))
        return
    for _ in range(imputations):
        yield data.with_scores(predictor.scores(*fit.draw(rng), rng))


def _imputation_formula(data: Dataset, formula: Formula, interactions: tuple[str, ...]) -> Formula:
    extra = [tuple(name.strip() for name in text.split(":")) for text in interactions]
    terms = {frozenset(term): term for term in ((), *formula.terms, *extra)}
    groups = tuple(group for group in formula.groups if data.person_id not in group)
    return formula._replace(terms=tuple(terms.values()), groups=groups)
