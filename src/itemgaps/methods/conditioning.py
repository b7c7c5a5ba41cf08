"""Plausible values conditioned on background variables, which may have missing values.

Each method yields `imputations` data sets with a plausible value in the person column `ability`.
Of several scales that is the first's, and each has its own in `ability_NAME`.
`variables` are the background variables: by default every person column but the id and the
booklet. Gaps in the scores are skipped, unless `omitted` or `not_reached` is `wrong`.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from itemgaps.data.dataset import ABILITY, Dataset, Table, filled, incomplete, plain
from itemgaps.data.estimands import ability_name
from itemgaps.errors import EstimationError
from itemgaps.files.answering import GapCounts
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
    counts = GapCounts.in_data(data)
    background = {**data.background(), **gap_rates(*counts, counts.absent)}
    named = data.background(variables or []).keys()
    return _drawn(data, model, Conditions(background, named, not_asked=data.not_asked), rng)


@_conditioning_method
def dummy_coding(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Plausible values with a dummy for each variable's missing values, which stay missing."""
    return _drawn(data, model, Conditions.alone(data.background(variables), complete=False), rng)


@_conditioning_method
def joint_conditioning(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Plausible values and the missing background values, drawn together."""
    conditions = Conditions.alone(data.background(variables), not_asked=data.not_asked)
    return _drawn(data, model, conditions, rng)


@_conditioning_method
def background_deletion(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Plausible values for the persons with a complete background; the others get NaN."""
    keep = data.complete_persons(data.background(variables))
    if not keep.any():
        raise EstimationError("No person has a complete background, so deletion leaves nobody.")
    kept, nobody = data.select_persons(keep), np.full(data.n_persons, np.nan)
    for drawn in _drawn(kept, model, Conditions.alone(kept.background(variables)), rng):
        yield {name: filled(nobody, keep, plain(values)) for name, values in drawn.items()}


@_conditioning_method
def background_imputation(
    data: Dataset, model: Model, rng: np.random.Generator, variables: Variables
) -> Iterator[Table]:
    """Impute the background variables from each other, without ability, and then condition."""
    for scale in model.scales:
        scale.regress(data, variables)  # chooses the grid that the draws share
    background = data.background(variables)
    gaps = Gaps(background, data.weights, data.not_asked) if incomplete(background) else None
    while True:
        completed = gaps.draw(rng) if gaps else {}
        whole = data.with_person_columns(completed)
        conditions = Conditions.alone(whole.background(variables), complete=False)
        yield {**completed, **next(_drawn(whole, model, conditions, rng))}


def _drawn(
    data: Dataset, model: Model, conditions: Conditions, rng: np.random.Generator
) -> Iterator[Table]:
    """The person columns of each draw."""
    scales = model.items.scales if model.items else ()
    for draw in model.plausible_values(data, conditions, rng):
        named = zip(scales, draw.abilities, strict=True)
        abilities = {ability_name(scale, scales): values for scale, values in named}
        yield {**draw.completed, ABILITY: draw.abilities[0], **abilities}
