"""The explanatory IRT model as the analysis of a study."""

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.estimates import Estimates
from itemgaps.models.mixed.fit import MixedFit, StandardErrors
from itemgaps.models.model import Model
from itemgaps.models.terms import INTERCEPT

# The last step is under this many standard errors, and leaves an error of about a tenth of it.
_TOLERANCE = 0.01


def mixed_model(data: Dataset, model: Model, *, se: StandardErrors = "hessian") -> Estimates:
    """Logistic mixed model of the study's formula, by Laplace maximum likelihood."""
    return as_estimates(model.fit(data, se, _TOLERANCE))


def as_estimates(fit: MixedFit) -> Estimates:
    """The coefficients (`intercept`, then R's names) and the variances (`var_GROUP`)."""
    names = ["intercept" if name == INTERCEPT else name for name in fit.names]
    return Estimates(
        (*names, *(f"var_{group}" for group in fit.variances)),
        np.array([*fit.coefficients.tolist(), *fit.variances.values()]),
        np.array([*fit.covariance.diagonal().tolist(), *[np.nan] * len(fit.variances)]),
        fit.converged,
        fit.boundary,
    )
