"""A method gets the data with their gaps, and yields the data sets to analyse."""

from collections.abc import Iterator

import numpy as np

from itemgaps import Dataset, Model


def shrunken_item_mean(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,  # draw only from this, so that every run gives the same numbers
    *,
    imputations: int = 5,  # options come from study.yaml, checked against these annotations
    weight: float = 2.0,
) -> Iterator[Dataset]:
    """Draw each missing score from its item's mean, shrunken toward the overall mean."""
    item, score = data.item[data.observed], data.score[data.observed]
    correct = np.bincount(item, weights=score, minlength=data.n_items)
    answered = np.bincount(item, minlength=data.n_items)
    means = (correct + weight * score.mean()) / (answered + weight)
    chances = means[data.item[data.gaps]]
    for _ in range(imputations):
        yield data.fill(rng.random(len(chances)) < chances)
