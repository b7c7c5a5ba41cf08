"""Methods that add up a person's scores, applied to one scale at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Dataset

_COMMON = 10  # so many persons with an item's highest score are no thinning tail


def scale_by_scale(
    data: Dataset, method: Callable[[Dataset], Iterator[Dataset]]
) -> Iterator[Dataset]:
    """Run `method` on each named scale. Reversed ratings are turned round for it."""
    ordered = data.score.max(initial=0) > 1
    if data.scale is None and not ordered:
        yield from method(data)
        return
    tops = full_ranges(data)
    mirrors = (tops * _reversed(data) if ordered else 0 * tops)[data.item]

    def turned(score: np.ndarray) -> np.ndarray:
        return np.where((mirrors > 0) & (score >= 0), mirrors - score, score)

    aligned = replace(data, score=turned(data.score), categories=tops + 1)
    scale = data.item_scales.codes[data.item]
    rows = [np.flatnonzero(scale == code) for code in np.unique(scale)]
    for parts in zip(*(method(aligned.select(own)) for own in rows), strict=True):
        score = np.empty_like(data.score)
        for own, part in zip(rows, parts, strict=True):
            score[own] = part.score
        yield data.with_scores(turned(score).clip(max=data.top_scores[data.item]))


def _reversed(data: Dataset) -> np.ndarray:
    from itemgaps.data.structure import reversed_items  # brings scipy

    return reversed_items(data)


def full_ranges(data: Dataset) -> np.ndarray:
    """Each item's top score. A rating whose own is rare takes that of the ratings beside it."""
    tops, lowest = data.top_scores.astype(np.int8), data.lowest_values
    at_top = np.bincount(data.item[data.score == tops[data.item]], minlength=data.n_items)
    may_go_on = (at_top < _COMMON) & ((tops > 2) | (lowest != 0))
    kinds = lowest + 1j * data.item_scales.codes
    for kind in np.unique(kinds[may_go_on]):
        tops[may_go_on & (kinds == kind)] = tops[kinds == kind].max()
    return tops
