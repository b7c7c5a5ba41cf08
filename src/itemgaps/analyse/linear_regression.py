"""A regression of a drawn ability, or of any other outcome of the persons."""

import numpy as np

from itemgaps.analyse.survey import Statistics, regression
from itemgaps.data.dataset import Dataset
from itemgaps.data.estimates import Estimates, kinds_of
from itemgaps.data.sampled import sampled
from itemgaps.errors import InputError
from itemgaps.formula.expressions import evaluate_numbers
from itemgaps.formula.matrix import ModelMatrix, model_matrix
from itemgaps.formula.parse import Formula, parse_formula
from itemgaps.models.model import Model
from itemgaps.options import Sampling, takes
from itemgaps.wording import option


@takes(sampling=Sampling)
def linear_regression(
    data: Dataset, model: Model, *, formula: str, sampling: Sampling
) -> Estimates:
    """Least squares on the person columns, as in `ability ~ bv1 + bv2`, with a survey's variances.

    Persons who lack one of the formula's variables are left out.
    """
    data = sampled(data.without_responses(), sampling)
    coded, fitted = least_squares(data, linear_formula(formula))
    kinds = kinds_of({"coefficient": len(coded.names)})
    return Estimates(coded.names, fitted.estimates, fitted.variances, kinds=kinds, df=fitted.df)


def linear_formula(text: str) -> Formula:
    """A formula with fixed terms alone."""
    formula = parse_formula(text)
    if formula.groups:
        raise InputError(
            f"A linear regression has no random intercepts. Use {option('cluster')}, or "
            "`itemgaps fit`."
        )
    if not formula.terms:
        raise InputError(f"The formula {text!r} has no term to estimate.")
    return formula


def least_squares(data: Dataset, formula: Formula) -> tuple[ModelMatrix, Statistics]:
    """The design matrix, with the persons that it holds, and its coefficients."""
    outcome = evaluate_numbers(formula.tree(formula.response, data.persons), data.person_column)
    coded = model_matrix(formula, data.persons, ~np.isnan(outcome) & (data.weights > 0))
    return coded, regression(outcome[coded.used], coded.matrix, data.sampling[coded.used])
