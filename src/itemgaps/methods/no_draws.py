"""Methods that draw nothing."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError
from itemgaps.models.model import Model


def direct_likelihood(data: Dataset, model: Model, rng: np.random.Generator) -> Iterator[Dataset]:
    """Direct likelihood: analyse the observed scores as they are."""
    yield data


def complete_cases(data: Dataset, model: Model, rng: np.random.Generator) -> Iterator[Dataset]:
    """Complete cases: keep only the persons who answered every item that they were given."""
    has_gap = np.bincount(data.person[data.gaps], minlength=data.n_persons) > 0
    keep = ~has_gap[data.person]
    if not keep.any():
        raise EstimationError(
            "No person answered every item, so there are no complete cases. Use another method."
        )
    yield data.select(keep)


def score_wrong(
    data: Dataset, model: Model, rng: np.random.Generator, *, not_reached: bool = True
) -> Iterator[Dataset]:
    """Score every gap as wrong.

    With `not_reached: false`, items that were not reached stay gaps.
    """
    yield data.scored_wrong(not_reached=not_reached)
