"""The explanatory IRT model as the analysis of a study."""

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.estimates import Estimates, kinds_of
from itemgaps.formula.matrix import parameter_names
from itemgaps.models.mixed.covariance import StandardErrors
from itemgaps.models.mixed.fit import MixedFit
from itemgaps.models.model import Model

# The last step is under this many standard errors, and leaves an error of about a tenth of it.
_TOLERANCE = 0.01


def mixed_model(data: Dataset, model: Model, *, se: StandardErrors = "hessian") -> Estimates:
    """Logistic mixed model of the study's formula, by Laplace maximum likelihood."""
    return as_estimates(model.fit(data, se, _TOLERANCE, many=True))


def as_estimates(fit: MixedFit) -> Estimates:
    """The coefficients and then the variances, which have no standard errors."""
    return Estimates(
        parameter_names(fit.names, fit.variances),
        np.array([*fit.coefficients.tolist(), *fit.variances.values()]),
        np.array([*fit.covariance.diagonal().tolist(), *[np.nan] * len(fit.variances)]),
        fit.converged,
        fit.boundary,
        kinds=kinds_of({"coefficient": len(fit.names), "variance": len(fit.variances)}),
    )
