"""A fitted graded response model on the user's own design, as a population."""

from pathlib import Path

import numpy as np

from itemgaps.data.dataset import Dataset, numbered
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.generate.item_bank import ItemBank


def own_scales(
    rng: np.random.Generator,
    study_rng: np.random.Generator,
    *,
    design: Path,
    traits: list[int],
    slopes: list[float],
    thresholds: list[list[float]],
    correlations: list[list[float]],
    values: dict[str, float],
) -> tuple[Dataset, Truth]:
    """The persons, items and scales of a file, with new traits and graded scores.

    `itemgaps advise` writes the `design`. Each of its items measures one of the `traits`, which are
    numbered from 1, standard normal, and have these `correlations`. The logit of reaching a score
    is its slope times the trait less that score's threshold. `values` are the true estimands.
    """
    from itemgaps.files.design_file import read_design  # brings pandas

    data = read_design(design)
    if not len(traits) == len(slopes) == len(thresholds) == data.n_items:
        raise InputError(f"traits, slopes and thresholds need {data.n_items} entries, one an item.")
    if not 1 <= min(traits) <= max(traits) <= len(correlations):
        raise InputError(f"traits are numbered from 1 to {len(correlations)}, as in correlations.")
    abilities = rng.normal(size=(data.n_persons, len(correlations))) @ _root(correlations).T
    bank = _graded_items(np.array(traits) - 1, np.array(slopes), thresholds)
    scores = bank.scores(rng, abilities[data.person, bank.block[data.item]], data.item)
    return data.with_scores(scores), Truth(values)


def _graded_items(trait: np.ndarray, slopes: np.ndarray, thresholds: list[list[float]]) -> ItemBank:
    count = len(slopes)
    b = np.full((count, max(1, *map(len, thresholds))), np.nan)
    for row, own in zip(b, thresholds, strict=True):
        row[: len(own)] = own
    return ItemBank(numbered(count), trait, slopes, b, np.zeros(count), np.ones(count, dtype=bool))


def _root(correlations: list[list[float]]) -> np.ndarray:
    try:
        return np.linalg.cholesky(correlations)
    except ValueError:
        raise InputError("correlations must be a square, positive definite matrix.") from None
