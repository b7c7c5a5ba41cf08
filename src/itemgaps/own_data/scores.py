"""The mixed model on a user's scores, and the model that imputes them where none is named."""

import numpy as np

from itemgaps.data.dataset import OMITTED, Dataset, Factor, Table
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.for_formula import for_model
from itemgaps.files.guess.background import is_cluster
from itemgaps.files.load import Loaded
from itemgaps.formula.parse import Formula, Term
from itemgaps.models.mixed.fit import MixedFit, StandardErrors
from itemgaps.models.model import Model
from itemgaps.wording import option

# Past both of these, gaps are not scored wrong unasked: that fit would dwarf the one asked for.
_FEW_GAPS, _GAPS_PER_SCORE = 200_000, 2
_FEWEST_ANSWERS = 20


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


def imputation_model(data: Dataset, background: Table) -> tuple[Dataset, Model]:
    """Random persons and items, and the background. Small groups are random too."""
    if not background:
        return data, Model()
    terms: list[Term] = [()]
    groups: list[Term] = [(data.person_id,), (data.item_id,)]
    for name, column in background.items():
        if isinstance(column, Factor) and (is_cluster(column) or _has_thin_level(data, column)):
            groups.append((name,))
        else:
            terms.append((name,))
    formula = Formula("", "score", tuple(terms), tuple(groups))
    return data.with_person_columns(background), Model(formula)


def _has_thin_level(data: Dataset, column: Factor) -> bool:
    """Whether a level has too few right or wrong answers for a fixed effect."""
    level = column.codes[data.person]
    known = data.observed & (level >= 0)
    cells = 2 * level[known] + (data.score[known] > 0)
    return bool(np.bincount(cells, minlength=2 * len(column.levels)).min() < _FEWEST_ANSWERS)
