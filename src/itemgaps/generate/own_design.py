"""A fitted model on the user's own design, as a population."""

from pathlib import Path

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError, unknown
from itemgaps.formula.matrix import fixed_terms, grouping_factors, parameter_names
from itemgaps.formula.parse import parse_formula
from itemgaps.formula.variables import with_expressions


def own_design(
    rng: np.random.Generator,
    study_rng: np.random.Generator,
    *,
    design: Path,
    formula: str,
    values: dict[str, float],
) -> tuple[Dataset, Truth]:
    """The persons, items and covariates of a file, with new random effects and scores.

    `itemgaps advise` writes the `design`. `values` holds the coefficients, of which those left
    out are 0, and a variance `var_GROUP` for each random intercept.
    """
    from itemgaps.files.design_file import read_design  # brings pandas

    model = parse_formula(formula)
    given = read_design(design)
    data = with_expressions(given, model)
    groups = grouping_factors(model.groups, data.column)
    terms = fixed_terms(model.terms, data.column, len(data.score))
    names = parameter_names(terms.names, groups)
    for name in values.keys() - names:
        raise unknown("parameter in `values`", name, names)
    coefficients, variances = np.split([values.get(n, 0.0) for n in names], [len(terms.names)])
    if (variances < 0).any():
        raise InputError("A variance in `values` is negative.")
    logit = terms.predict(coefficients)
    for group, variance in zip(groups.values(), variances, strict=True):
        logit += rng.normal(0, np.sqrt(variance), len(group.levels))[group.codes]
    return given.with_scores(rng.logistic(size=len(logit)) < logit), Truth(values)
