"""What the imputation methods share: checks, and the step from probabilities to scores."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError, InputError


def require_answers(data: Dataset) -> None:
    """Refuse data from which nothing can be learned."""
    if data.score.max(initial=-1) < 0:
        raise EstimationError("No score is observed, so there is nothing to impute from.")


def require_binary(data: Dataset) -> None:
    """Refuse data without answers, or with partial credit."""
    require_answers(data)
    highest = data.score.argmax()
    if data.score[highest] > 1:
        name = data.item_names[data.item[highest]]
        raise InputError(
            f"This method imputes scores of 0 and 1, but item {name} has the score "
            f"{data.score[highest]}. Use simple_random, which handles partial credit, or recode "
            "the scores."
        )


def completed(
    data: Dataset, chance: np.ndarray, rng: np.random.Generator, imputations: int, rounded: bool
) -> Iterator[Dataset]:
    """Fill each gap by Bernoulli draws from its `chance`, or once by rounding it (half up).

    A chance outside [0, 1] acts as the nearer end.
    """
    if rounded:
        yield data.fill(chance >= 0.5 - 1e-12)
    else:
        for _ in range(imputations):
            yield data.fill(rng.random(len(chance)) < chance)
