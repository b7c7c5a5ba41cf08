"""Plausible values from a latent regression, for background variables with missing values.

Each method yields `draws` data sets with a plausible value in the person column `ability`.
`variables` are the background variables: by default every person column but the id and
`booklet`. Gaps in the scores are skipped, or with `omitted: wrong` scored 0.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from itemgaps.data.dataset import Dataset, Table
from itemgaps.errors import InputError
from itemgaps.models.irt.predictors import Predictors
from itemgaps.models.irt.regression import Regression, regress
from itemgaps.models.model import Model

Omitted = Literal["missing", "wrong"]
ABILITY = "ability"


def dummy_coding(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    draws: int = 5,
    variables: list[str] | None = None,
    omitted: Omitted = "missing",
) -> Iterator[Dataset]:
    """Condition on a dummy for each variable's missing values, which stay missing."""
    regression = _regress(data, model, _background(data, variables), omitted)
    for _ in range(draws):
        yield data.with_person_columns({ABILITY: regression.draw(rng)})


def _background(data: Dataset, variables: list[str] | None) -> Table:
    if variables is None:
        variables = [name for name in list(data.persons)[1:] if name not in ("booklet", ABILITY)]
    return {name: data.person_column(name) for name in variables}


def _regress(data: Dataset, model: Model, background: Table, omitted: Omitted) -> Regression:
    if model.items is None:
        raise InputError("Conditioning needs calibrated items: add model.calibration to the study.")
    weights = np.ones(data.n_persons)
    scored = data.fill(0) if omitted == "wrong" else data
    return regress(scored, model.items, Predictors.of(background, weights), weights)
