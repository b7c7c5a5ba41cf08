"""The mixed model on a user's scores."""

from itemgaps.data.dataset import OMITTED, Dataset
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.for_formula import for_model
from itemgaps.files.load import Loaded
from itemgaps.formula.parse import Formula
from itemgaps.models.mixed.fit import MixedFit, StandardErrors
from itemgaps.models.model import Model
from itemgaps.wording import option

# Past both of these, gaps are not scored wrong unasked: that fit would dwarf the one asked for.
_FEW_GAPS, _GAPS_PER_SCORE = 200_000, 2


def converged_fit(model: Model, data: Dataset, se: StandardErrors) -> MixedFit:
    fitted = model.fit(data, se)
    if not fitted.converged:
        raise EstimationError(
            "The fit did not converge, so there are no estimates. The data may say too little "
            "about a term or a variance: try a formula with fewer terms or random intercepts."
        )
    return fitted


def fit_scored_wrong(
    loaded: Loaded, formula: Formula, se: StandardErrors
) -> tuple[MixedFit, Dataset] | str:
    """The fit with omissions scored wrong and its data, or else why there is none."""
    counts = loaded.reading.responses
    if not counts["omitted"]:
        return ""
    if counts["omitted"] > max(_FEW_GAPS, _GAPS_PER_SCORE * counts["observed"]):
        how = option("method", "score_wrong"), option("options", "not_reached=false")
        return f"Most pairs are gaps. To see omissions scored wrong, use {' with '.join(how)}."
    try:
        data = for_model(loaded.data if loaded.undeclared_design else loaded.with_gaps(), formula)
        if not ((data.score == OMITTED) & data.complete(formula.variables)).any():
            return "Omissions cannot be scored wrong for comparison: they lack covariates."
        data = data.scored_wrong(not_reached=False)
        return converged_fit(Model(formula), data, se), data
    except InputError as error:
        return f"With omissions scored wrong there is no fit. {error}"
