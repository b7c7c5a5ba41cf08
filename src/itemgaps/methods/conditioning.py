"""Plausible values conditioned on background variables, which may have missing values.

Each method yields `imputations` data sets with a plausible value in the person column `ability`.
`variables` are the background variables: by default every person column but the id and the
booklet. Gaps in the scores are skipped, unless `omitted` or `not_reached` is `wrong`.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from itemgaps.data.dataset import ABILITY, NOT_REACHED, OMITTED, Dataset, Table, incomplete
from itemgaps.errors import EstimationError
from itemgaps.models.model import Model
from itemgaps.models.population.draws import Conditions
from itemgaps.models.population.gaps import Gaps
from itemgaps.models.population.rates import gap_rates
from itemgaps.options import Count, GapScoring, takes

Variables = list[str] | None
Draws = Callable[[Dataset, Model, np.random.Generator, Variables], Iterator[Table]]


def _conditioning_method(draws: Draws) -> Callable[..., Iterator[Dataset]]:
    """Make a method, with the options that all of these share, from its endless `draws`."""

    @takes(gaps=GapScoring)
    def method(
        data: Dataset,
        model: Model,
        rng: np.random.Generator,
        *,
        imputations: Count = 5,
        variables: Variables = None,
        gaps: GapScoring,
    ) -> Iterator[Dataset]:
        scored = data.scored_wrong(**gaps.wrong)
        for drawn in islice(draws(scored, model, rng, variables), imputations):
            yield scored.with_person_columns(drawn)

    method.__name__ = method.__qualname__ = draws.__name__
    method.__doc__ = draws.__doc__
    return method


@_conditioning_method
def full_conditioning(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Plausible values from the population model: all variables, schools, groups' own spreads, the
    main interactions and the rates of gaps. Missing background values are drawn too.

    Every person column is used. The `variables` are those whose effects are not shrunk.
    """
    gaps = (data.person[data.score == kind] for kind in (OMITTED, NOT_REACHED))
    counts = (np.bincount(persons, minlength=data.n_persons) for persons in gaps)
    background = {**data.background(), **gap_rates(data.count_scores(), *counts)}
    named = data.background(variables or []).keys()
    conditions = Conditions(background, named, not_asked=data.not_asked)
    for draw in model.plausible_values(data, conditions, rng):
        yield {**draw.completed, ABILITY: draw.abilities[0]}


@_conditioning_method
def dummy_coding(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Plausible values with a dummy for each variable's missing values, which stay missing."""
    regression = model.regress(data, variables)
    while True:
        yield {ABILITY: regression.draw(rng)}


@_conditioning_method
def joint_conditioning(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Plausible values and the missing background values, drawn together."""
    conditions = Conditions.alone(data.background(variables), not_asked=data.not_asked)
    for draw in model.plausible_values(data, conditions, rng):
        yield {**draw.completed, ABILITY: draw.abilities[0]}


@_conditioning_method
def background_deletion(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Plausible values for the persons with a complete background; the others get NaN."""
    keep = data.complete_persons(data.background(variables))
    if not keep.any():
        raise EstimationError("No person has a complete background, so deletion leaves nobody.")
    regression = model.regress(data.select_persons(keep), variables)
    while True:
        ability = np.full(data.n_persons, np.nan)
        ability[keep] = regression.draw(rng)
        yield {ABILITY: ability}


@_conditioning_method
def background_imputation(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Impute the background variables from each other, without ability, and then condition."""
    model.regress(data, variables)  # chooses the grid that the draws share
    background = data.background(variables)
    gaps = Gaps(background, data.weights, data.not_asked) if incomplete(background) else None
    while True:
        completed = gaps.draw(rng) if gaps else {}
        regression = model.regress(data.with_person_columns(completed), variables)
        yield {**completed, ABILITY: regression.draw(rng)}
