"""The latent regression as an analysis."""

from itemgaps.data.dataset import ABILITY, Dataset
from itemgaps.data.estimates import Estimates, kinds_of
from itemgaps.models.conditioning.regression import Regression
from itemgaps.models.model import Model

RESIDUAL_VARIANCE = "residual variance"


def latent_regression(
    data: Dataset, model: Model, *, variables: list[str] | None = None
) -> Estimates:
    """Regression of ability on background variables, from the scores with the items held fixed.

    Values that the method left missing get a dummy. Persons to whom it gave no ability are left
    out. Of several scales, it is the first's.
    """
    if ABILITY in data.persons:
        data = data.select_persons(data.complete_persons([ABILITY]))
    return as_estimates(model.scales[0].regress(data, variables))


def as_estimates(fit: Regression) -> Estimates:
    """The coefficients and then the residual variance."""
    names = fit.predictors.names
    estimates, variances = fit.reported()
    return Estimates(
        (*names, RESIDUAL_VARIANCE),
        estimates,
        variances,
        fit.converged,
        kinds=kinds_of({"coefficient": len(names), "variance": 1}),
    )
