"""What the imputation methods share: checks, and the step from probabilities to scores."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import OMITTED, Dataset
from itemgaps.errors import EstimationError, InputError
from itemgaps.options import Shifting

_LEAST_CHANCE = 1e-12  # so that a large enough odds ratio moves any answer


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
            f"{data.score[highest]}. Use item_response, or recode the scores."
        )


def log_odds_ratios(kinds: np.ndarray, shifting: Shifting) -> np.ndarray:
    """What is taken from the logit of each gap, whose kind is OMITTED or NOT_REACHED."""
    shifted = (kinds == OMITTED) | shifting.shift_not_reached
    return shifted * np.log(shifting.odds_ratio or 1.0)


def shifted_scores(
    chances: np.ndarray, kinds: np.ndarray, shifting: Shifting, uniform: np.ndarray
) -> np.ndarray:
    """A score for each gap, from its `chances` (score, gap) and a `uniform` random number.

    The odds of each further point are divided by the odds ratio. With the same random numbers, a
    larger ratio never gives a higher score.
    """
    if shifting.shifts:
        points = np.arange(len(chances))[:, None]
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(chances, _LEAST_CHANCE * (points == 0)))
        logs -= points * log_odds_ratios(kinds, shifting)
        chances = np.exp(logs - logs.max(axis=0))
    at_least = chances[::-1].cumsum(axis=0)[::-1]
    return (uniform * at_least[0] < at_least[1:]).sum(axis=0, dtype=np.int8)


def completed(
    data: Dataset, expected: np.ndarray, rng: np.random.Generator, imputations: int, rounded: bool
) -> Iterator[Dataset]:
    """Fill each gap with one of the two scores around its `expected` one, so that this is their
    mean, or once by rounding it (half up). On a 0/1 item that is a Bernoulli draw.

    A value outside the item's range acts as the nearer end.
    """
    below: np.ndarray | None = None
    if data.score.max() > 1:
        top = data.top_scores[data.item[data.gaps]]
        below = np.floor(expected).clip(0, top - 1).astype(np.int8)
        expected = expected - below
    for _ in range(1 if rounded else imputations):
        above = expected >= 0.5 - 1e-12 if rounded else rng.random(len(expected)) < expected
        yield data.fill(above if below is None else below + above)
