"""A regression of a drawn ability, or of any other outcome of the persons."""

from typing import NamedTuple

import numpy as np

from itemgaps.analyse.survey import regression
from itemgaps.analyse.survey.estimator import Statistics
from itemgaps.analyse.survey.random_intercept import VARIANCES, Likelihood, random_intercept
from itemgaps.analyse.survey.units import among
from itemgaps.data.dataset import Dataset
from itemgaps.data.estimates import Estimates, kinds_of
from itemgaps.data.sampled import sampled
from itemgaps.data.sampling import SIMPLE_RANDOM
from itemgaps.errors import InputError
from itemgaps.formula.expressions import evaluate_numbers
from itemgaps.formula.matrix import ModelMatrix, grouping_factors, model_matrix
from itemgaps.formula.parse import Formula, parse_formula
from itemgaps.models.model import Model
from itemgaps.options import Sampling, takes
from itemgaps.wording import option


@takes(sampling=Sampling)
def linear_regression(
    data: Dataset, model: Model, *, formula: str, sampling: Sampling
) -> Estimates:
    """Least squares on the person columns, as in `ability ~ bv1 + bv2`, with a survey's variances.

    With a term `(1|school)` it is the random-intercept model. Persons who lack one of the formula's
    variables are left out.
    """
    fit = regress(sampled(data.without_responses(), sampling), person_formula(formula))
    parts = [fit.coefficients, *filter(None, [fit.variances])]
    estimates, variances, df = map(np.concatenate, zip(*parts, strict=True))
    more = VARIANCES if fit.variances else ()
    kinds = kinds_of({"coefficient": len(fit.coded.names), "variance": len(more)})
    return Estimates((*fit.coded.names, *more), estimates, variances, kinds=kinds, df=df)


def person_formula(text: str, logistic: bool = False) -> Formula:
    """A formula with fixed terms, and if it is linear, perhaps one random intercept."""
    formula = parse_formula(text)
    if logistic and formula.groups:
        raise InputError(
            "A logistic regression takes no random intercept. Leave it out: "
            f"{option('cluster')} allows for schools in the standard errors."
        )
    if len(formula.groups) > 1:
        raise InputError(
            "The regression takes one random intercept. Keep the smallest unit, such as "
            f"(1|school:class), and name the largest in {option('cluster')}."
        )
    if not formula.terms:
        raise InputError(f"The formula {text!r} has no term to estimate.")
    return formula


class Regression(NamedTuple):
    """The design matrix, with the persons that it holds, and its coefficients.

    A random intercept adds its `variances`, and under weights their `unweighted` estimates.
    """

    coded: ModelMatrix
    coefficients: Statistics
    variances: Statistics | None = None
    unweighted: np.ndarray | None = None


def regress(data: Dataset, formula: Formula, logistic: bool = False) -> Regression:
    """Fit a `person_formula` to the persons who have all its variables."""
    outcome = evaluate_numbers(formula.tree(formula.response, data.persons), data.person_column)
    grouped = data.complete_persons(name for term in formula.groups for name in term)
    coded = model_matrix(formula, data.persons, ~np.isnan(outcome) & (data.weights > 0) & grouped)
    values, design = outcome[coded.used], among(data.sampling, coded.used)
    if formula.groups:
        (school,) = grouping_factors(formula.groups, lambda n: data.persons[n][coded.used]).values()
        model = values, coded.matrix, school.codes
        unweighted = None if design.weights is None else Likelihood(*model, SIMPLE_RANDOM).variances
        return Regression(coded, *random_intercept(*model, design), unweighted)
    if logistic and not np.isin(values, (0, 1)).all():
        name, middle = formula.response, np.median(values)
        raise InputError(
            f"A logistic regression explains 0 or 1, and {name} has other values. Write a "
            f"comparison on the left, as in I({name} >= {middle:.3g})."
        )
    fit = regression.logistic if logistic else regression.linear
    return Regression(coded, fit(values, coded.matrix, design))
