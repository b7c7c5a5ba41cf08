"""Imputation from each item's scores among persons with a similar rest score."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.grouped import rows_by_group
from itemgaps.methods.draws import require_answers, shifted_scores
from itemgaps.methods.scales import scale_by_scale
from itemgaps.models.model import Model
from itemgaps.options import Count, Shifting


def response_function(
    data: Dataset,
    model: Model,
    rng: np.random.Generator,
    *,
    imputations: Count = 5,
    smallest_group: Count = 10,
) -> Iterator[Dataset]:
    """Response-function imputation: draw from the item's scores at the person's rest score.

    Sijtsma and van der Ark (2003). The rest score is the total on the other items, prorated for
    gaps. Neighbouring rest scores are joined until they hold `smallest_group` answers, and the
    scores' shares are interpolated between these groups.
    """

    def of_one_scale(part: Dataset) -> Iterator[Dataset]:
        require_answers(part)
        gaps = part.gaps
        chances = _chances(part, smallest_group)[:, gaps]
        for _ in range(imputations):
            uniform = rng.random(len(gaps))
            yield part.fill(shifted_scores(chances, part.score[gaps], Shifting(), uniform))

    return scale_by_scale(data, of_one_scale)


def _chances(data: Dataset, smallest_group: int) -> np.ndarray:
    """Scores by responses. An item without answers takes those of all items."""
    rest, seen, tops = _rest_scores(data), data.observed, data.top_scores
    chances = np.zeros((tops.max() + 1, len(rest)))
    for rows in rows_by_group(data.item, data.n_items):
        answers, gaps = rows[seen[rows]], rows[~seen[rows]]
        if len(gaps):
            answers = answers if len(answers) else np.flatnonzero(seen)
            group = _groups(rest[answers], smallest_group)
            sizes = np.bincount(group)
            places = np.bincount(group, rest[answers]) / sizes
            for score, chance in enumerate(chances):
                shares = np.bincount(group, data.score[answers] == score) / sizes
                chance[gaps] = np.interp(rest[gaps], places, shares)
    return chances


def _rest_scores(data: Dataset) -> np.ndarray:
    """For each response. A person without other answers has the overall share of the points."""
    tops = data.top_scores[data.item].astype(float)
    points, possible = data.score.clip(min=0), tops * data.observed
    own, most = (np.bincount(data.person, part)[data.person] - part for part in (points, possible))
    share = np.where(most > 0, own / most.clip(min=1), points.sum() / possible.sum())
    return share * (data.top_scores[np.unique(data.item)].sum() - tops)


def _groups(rest: np.ndarray, smallest: int) -> np.ndarray:
    """The group of each rest score. Those left over at the top join the last full group."""
    _, place, counts = np.unique(rest.round(), return_inverse=True, return_counts=True)
    groups, full, size = [], 0, 0
    for count in counts.tolist():
        groups.append(full)
        size += count
        if size >= smallest:
            full, size = full + 1, 0
    return np.minimum(groups, max(full - 1, 0))[place]
