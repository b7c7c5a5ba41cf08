"""The model that imputes a user's scores where no formula names one.

A regression bears a limited number of coefficients. The variables that do not fit into it, and the
interactions, enter together: as what the population model predicts from them.
"""

from collections.abc import Mapping
from dataclasses import replace
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, Table, is_missing, varies
from itemgaps.data.grouped import group_means, within_groups
from itemgaps.data.residuals import mean_residuals
from itemgaps.files.guess.categories import is_cluster
from itemgaps.formula.coding import Dummies, n_columns
from itemgaps.formula.parse import Formula, Term
from itemgaps.methods.predictors import with_complete_covariates
from itemgaps.models.chi_squared import as_normal
from itemgaps.models.model import Model
from itemgaps.models.population.model import SCREENED, Population

T = TypeVar("T")

_MOST_COEFFICIENTS, _PERSONS_A_COEFFICIENT, _MOST_GROUPS = 50, 10, 4
_FEWEST_ANSWERS = 20  # right, and wrong, for a level's fixed effect
_BY_CHANCE = 0.05
_NEGLIGIBLE = 0.002  # a share of the variance of the persons' scores
_SCALE, _OTHERS = "(scale)", "(other variables)"


def imputation_model(
    data: Dataset, background: Table, method: str, seed: int
) -> tuple[Dataset, Model]:
    """The data with the person columns that `method` is to use, and the model that names them."""
    background, not_asked = _unreserved(background), _unreserved(data.not_asked)
    data = replace(
        data, persons={data.person_id: data.persons[data.person_id]}, not_asked=not_asked
    )
    if method == "item_response":
        return data.with_person_columns(background), Model()
    takes_groups = method != "chained_equations"
    n_scales = len(data.scale.levels) if data.scale and takes_groups else 1
    if not background and n_scales == 1:
        return data, Model()
    scores = _person_scores(data)
    fixed, random = _chosen(data, background, scores, n_scales)
    random = random if takes_groups else {}
    data = data.with_person_columns({**fixed, **random})
    if (others := _from_the_others(data, background, scores, seed)) is not None:
        data, fixed = data.with_person_columns({_OTHERS: others}), {**fixed, _OTHERS: others}
    terms: list[Term] = [(), *((name,) for name in fixed)]
    groups: list[Term] = [(data.person_id,), (data.item_id,), *((name,) for name in random)]
    if data.scale and n_scales > 1:
        data = replace(data, items={**data.items, _SCALE: data.scale})
        terms += [(*term, _SCALE) for term in terms]
        groups += [(*group, _SCALE) for group in groups if group != (data.item_id,)]
    return data, Model(Formula("", "score", tuple(terms), tuple(groups)))


def _unreserved(columns: Mapping[str, T]) -> dict[str, T]:
    """The columns under names that mean nothing to a method, as `ability` does in a study."""
    return {repr(name): column for name, column in columns.items()}


def _person_scores(data: Dataset) -> np.ndarray:
    """Each person's rough ability, in SDs."""
    scores = mean_residuals(data)
    return (scores - scores.mean()) / (scores.std() or 1.0)


def _chosen(
    data: Dataset, background: Table, scores: np.ndarray, n_scales: int
) -> tuple[Table, Table]:
    """The fixed and the random effects: all variables, or else the clearest that have room."""
    room = min(_MOST_COEFFICIENTS, data.n_persons // _PERSONS_A_COEFFICIENT) // n_scales
    evidence = {name: _evidence(column, scores) for name, column in background.items()}
    right = np.bincount(data.person, data.score > 0, data.n_persons)
    answers = right, data.count_scores() - right
    thin = {name for name, column in background.items() if _needs_shrinking(column, answers)}
    widths = {name: n_columns(column) for name, column in background.items() if name not in thin}
    crowded = sum(widths.values()) > room or len(thin) > _MOST_GROUPS
    fixed: dict[str, Column] = {}
    random: dict[str, Column] = {}
    for name in sorted(background, key=evidence.__getitem__, reverse=True):
        if crowded and NormalDist().cdf(-evidence[name]) * len(background) > _BY_CHANCE:
            break
        if name in thin and len(random) < _MOST_GROUPS:
            random[name] = background[name]
        elif name not in thin and widths[name] <= room:
            fixed[name], room = background[name], room - widths[name]
    return fixed, random


def _needs_shrinking(column: Column, answers: tuple[np.ndarray, np.ndarray]) -> bool:
    """Whether a factor has too many levels, or a level too few right or wrong `answers`."""
    if not isinstance(column, Factor):
        return False
    _, level = np.unique(column.codes.clip(min=-1), return_inverse=True)
    fewest = min(np.bincount(level, counts).min() for counts in answers)
    return is_cluster(column) or fewest < _FEWEST_ANSWERS


def _evidence(column: Column, scores: np.ndarray) -> float:
    """That the scores depend on the column where it is known, as a normal deviate: the likelihood
    ratio, with Bartlett's correction."""
    known = ~is_missing(column)
    column, scores = column[known], scores[known]
    if len(scores) < 3 or not np.ptp(scores) or not varies(column):
        return -np.inf
    if isinstance(column, Factor):
        codes = np.unique(column.codes, return_inverse=True)[1]
        explained, df = group_means(codes, scores)[codes].var() / scores.var(), int(codes.max())
    else:
        explained, df = np.corrcoef(column, scores)[0, 1] ** 2, 1
    if len(scores) == df + 1:
        return -np.inf
    return as_normal(-(len(scores) - 2 - df / 2) * np.log(max(1 - explained, 1e-300)), df)


def _from_the_others(
    data: Dataset, background: Table, scores: np.ndarray, seed: int
) -> np.ndarray | None:
    """What the whole background predicts beyond the columns of `data`, unless that is nothing.

    It is a draw from the posterior, since the best fit would hold too much of a person's own score.
    """
    if not background:
        return None
    ones, rng = np.ones(data.n_persons), np.random.default_rng([seed, 1])
    population = Population(background, ones, 1, rng, not_asked=data.not_asked)
    for _ in range(2 * SCREENED):
        population.update(scores[None])
    rest = population.prior(0, scores[None])[0]
    columns = with_complete_covariates(data, data.background_names, standardise=True).background()
    design = np.vstack([ones, *(_dense(c) for c in columns.values() if not is_cluster(c))]).T
    clusters = [c.codes for c in columns.values() if isinstance(c, Factor) and is_cluster(c)]
    for codes in clusters:
        rest = within_groups(codes, rest)
        design = np.column_stack([within_groups(codes, column) for column in design.T])
    rest = rest - design @ np.linalg.lstsq(design, rest)[0]
    return rest if rest.var() > _NEGLIGIBLE else None


def _dense(column: Column) -> np.ndarray:
    return Dummies.of(column).dense(column.codes) if isinstance(column, Factor) else column
