"""Imputation from random donors."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import InputError
from itemgaps.methods.draws import require_answers
from itemgaps.models.model import Model
from itemgaps.options import Count


def simple_random(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    by: Literal["item", "person"] = "item",
    imputations: Count = 5,
) -> Iterator[Dataset]:
    """Simple random imputation: copy a random observed score of the same item, or person.

    An item or person without any observed score takes its donors from all of them.
    """
    require_answers(data)
    group, count = (data.item, data.n_items) if by == "item" else (data.person, data.n_persons)
    if by == "person":
        _require_one_range(data)
    seen, categories = data.observed, int(data.score.max()) + 1
    cell = data.score[seen].astype(np.intp) * count + group[seen]
    donors = np.bincount(cell, minlength=categories * count).reshape(categories, count)
    donors[:, donors.sum(axis=0) == 0] = donors.sum(axis=1, keepdims=True)
    at_most = donors.cumsum(axis=0)[:-1] / donors.sum(axis=0)
    gap_group = group[data.gaps]
    for _ in range(imputations):
        uniform = rng.random(len(gap_group))
        score = np.zeros(len(gap_group), dtype=np.int8)
        for share in at_most:
            score += uniform >= share[gap_group]
        yield data.fill(score)


def _require_one_range(data: Dataset) -> None:
    """A person's other scores are donors only if all items have the same highest score."""
    top = data.top_scores
    if (highest := top.max()) > top.min():
        raise InputError(
            f"Only some items have the score {highest}, so donors from a person's other items "
            "could give an item a score that it does not have. Take donors by item."
        )
