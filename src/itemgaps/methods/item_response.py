"""Imputation of ordered scores from an item response model."""

from collections.abc import Iterator

import numpy as np

from itemgaps.cores import stop_if_abandoned
from itemgaps.data.dataset import Dataset
from itemgaps.methods.draws import require_answers, shifted_scores
from itemgaps.methods.predictors import person_covariates
from itemgaps.models.factors.sampler import FactorSampler
from itemgaps.models.model import Model
from itemgaps.options import Count, Shifting, takes

_WARM_UP = 4  # in distances between two imputations
_BLOCK = 1 << 16  # gaps whose chances are held at once


@takes(shifting=Shifting)
def item_response(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    sweeps: Count | None = None,
    shifting: Shifting,
) -> Iterator[Dataset]:
    """Item response imputation: draw a graded model's items and abilities, then the scores.

    It takes ratings, partial credit and 0/1 items of several scales, named or not, and reversed
    items as they are. The abilities are regressed on the formula's person columns or, without one,
    on the background variables. One chain gives an imputation every `sweeps` sweeps: by default
    20, and down to 10 with many factors.
    """
    require_answers(data)
    if data.observed.all():
        yield from [data] * imputations
        return
    background = person_covariates(data, model.formula)
    sampler = FactorSampler(data, background, background if model.formula else (), rng)
    for wait in [_WARM_UP, *[1] * (imputations - 1)]:
        for _ in range(wait * (sweeps or sampler.usual_sweeps)):
            stop_if_abandoned()
            sampler.sweep()
        yield data.with_scores(_drawn_scores(data, sampler, shifting, rng))


def _drawn_scores(
    data: Dataset, sampler: FactorSampler, shifting: Shifting, rng: np.random.Generator
) -> np.ndarray:
    score, gaps = data.score.copy(), data.gaps
    stand_in = _stand_ins(sampler.counts.sum(axis=1) > 0, rng)
    for block in np.array_split(gaps, len(gaps) // _BLOCK + 1):
        item = data.item[block]
        chances = sampler.chances(data.person[block], stand_in[item])
        drawn = shifted_scores(chances, score[block], shifting, rng.random(len(block)))
        score[block] = drawn.clip(max=sampler.top[item])
    return score


def _stand_ins(answered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each item itself, or a random other one for an item that nobody answered."""
    others = rng.choice(np.flatnonzero(answered), len(answered))
    return np.where(answered, np.arange(len(answered)), others)
