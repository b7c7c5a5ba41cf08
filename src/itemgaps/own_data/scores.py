"""The mixed model on a user's scores, and the model that imputes them where none is named."""

import numpy as np

from itemgaps.data.dataset import OMITTED, Column, Dataset, Factor, Table, is_missing
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.for_formula import for_model
from itemgaps.files.guess.categories import is_cluster
from itemgaps.files.load import Loaded
from itemgaps.formula.parse import Formula, Term
from itemgaps.models.mixed.fit import MixedFit, StandardErrors
from itemgaps.models.model import Model
from itemgaps.wording import option

# Past both of these, gaps are not scored wrong unasked: that fit would dwarf the one asked for.
_FEW_GAPS, _GAPS_PER_SCORE = 200_000, 2
_FEWEST_ANSWERS = 20
_MOST_VARIABLES, _PERSONS_A_VARIABLE, _MOST_CLUSTERS = 50, 20, 4
_WORTH_A_CLUSTER = 0.005  # the R squared below which its many levels only cost time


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


def strongest(data: Dataset, background: Table) -> Table:
    """As many of the variables as a mixed model bears: those most related to the scores."""
    mean = data.sum_scores() / np.where(counts := data.count_scores(), counts, np.nan)
    strength = {name: _explained(column, mean) for name, column in background.items()}
    ranked = sorted(background, key=lambda name: -strength[name])
    clusters = [n for n in ranked if is_cluster(background[n])]
    others = [name for name in ranked if name not in clusters]
    chosen = [n for n in clusters if strength[n] >= _WORTH_A_CLUSTER][:_MOST_CLUSTERS]
    chosen += others[: min(_MOST_VARIABLES, data.n_persons // _PERSONS_A_VARIABLE)]
    return {name: column for name, column in background.items() if name in chosen}


def _explained(column: Column, outcome: np.ndarray) -> float:
    """The adjusted R squared of the outcome on the column, where both are known."""
    known = ~(is_missing(column) | np.isnan(outcome))
    column, outcome, n = column[known], outcome[known], np.count_nonzero(known)
    if n < 2 or not np.ptp(outcome):
        return 0.0
    if isinstance(column, Factor):
        codes = np.unique(column.codes, return_inverse=True)[1]
        fitted, terms = (np.bincount(codes, outcome) / np.bincount(codes))[codes], codes.max()
        share = fitted.var() / outcome.var()
    else:
        share, terms = np.corrcoef(column, outcome)[0, 1] ** 2 if np.ptp(column) else 0.0, 1
    return float(1 - (1 - share) * (n - 1) / max(n - 1 - terms, 1))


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
