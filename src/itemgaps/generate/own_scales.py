"""A fitted graded response model on the user's own design, as a population."""

from pathlib import Path

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError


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
    bars = np.full((max(map(len, thresholds)), data.n_items), np.inf)
    for item, (slope, own) in enumerate(zip(slopes, thresholds, strict=True)):
        bars[: len(own), item] = slope * np.array(own)
    ability = abilities[data.person, np.array(traits)[data.item] - 1]
    reach = np.array(slopes)[data.item] * ability + rng.logistic(size=len(ability))
    return data.with_scores((reach > bars[:, data.item]).sum(axis=0)), Truth(values)


def _root(correlations: list[list[float]]) -> np.ndarray:
    try:
        return np.linalg.cholesky(correlations)
    except ValueError:
        raise InputError("correlations must be a square, positive definite matrix.") from None
