"""Plausible values from a latent regression, for background variables with missing values.

Each method yields `imputations` data sets with a plausible value in the person column `ability`.
`variables` are the background variables: by default every person column but the id and the
booklet. Gaps in the scores are skipped, or with `omitted: wrong` scored 0.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import numpy as np

from itemgaps.data.dataset import ABILITY, Dataset, Table
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.conditioning.joint import background_draws, joint_draws
from itemgaps.models.conditioning.regression import Regression, refit, regress
from itemgaps.models.model import Model
from itemgaps.models.predictors import Predictors
from itemgaps.options import Count

Omitted = Literal["missing", "wrong"]


def dummy_coding(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    variables: list[str] | None = None,
    omitted: Omitted = "missing",
) -> Iterator[Dataset]:
    """Plausible values with a dummy for each variable's missing values, which stay missing."""
    regression = _regress(data, model, _background(data, variables), omitted)
    for _ in range(imputations):
        yield data.with_person_columns({ABILITY: regression.draw(rng)})


def joint_conditioning(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    variables: list[str] | None = None,
    omitted: Omitted = "missing",
) -> Iterator[Dataset]:
    """Plausible values and the missing background values, drawn together."""
    background = _background(data, variables)
    start = _regress(data, model, background, omitted)
    draws = joint_draws(background, start, np.ones(data.n_persons), rng)
    for completed, ability in islice(draws, imputations):
        yield data.with_person_columns({**completed, ABILITY: ability})


def background_deletion(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    variables: list[str] | None = None,
    omitted: Omitted = "missing",
) -> Iterator[Dataset]:
    """Plausible values for the persons with a complete background; the others get NaN."""
    background = _background(data, variables)
    keep = data.complete_persons(background)
    if not keep.any():
        raise EstimationError("No person has a complete background, so deletion leaves nobody.")
    kept = data.select_persons(keep)
    regression = _regress(kept, model, _background(kept, variables), omitted)
    for _ in range(imputations):
        ability = np.full(data.n_persons, np.nan)
        ability[keep] = regression.draw(rng)
        yield data.with_person_columns({ABILITY: ability})


def background_imputation(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    variables: list[str] | None = None,
    omitted: Omitted = "missing",
) -> Iterator[Dataset]:
    """Impute the background variables from each other, without ability, and then condition."""
    background, weights = _background(data, variables), np.ones(data.n_persons)
    likelihood = _regress(data, model, background, omitted).likelihood
    for completed in islice(background_draws(background, weights, rng), imputations):
        regression = refit(likelihood, Predictors.of({**background, **completed}, weights), weights)
        yield data.with_person_columns({**completed, ABILITY: regression.draw(rng)})


def _background(data: Dataset, variables: list[str] | None) -> Table:
    names = data.background_names if variables is None else variables
    return {name: data.person_column(name) for name in names}


def _regress(data: Dataset, model: Model, background: Table, omitted: Omitted) -> Regression:
    if model.items is None:
        raise InputError("Conditioning needs calibrated items: add model.calibration to the study.")
    weights = np.ones(data.n_persons)
    scored = data.fill(0) if omitted == "wrong" else data
    return regress(scored, model.items, Predictors.of(background, weights), weights)
