"""Cronbach's alpha and Mokken's H, as functions of means."""

import numpy as np

from itemgaps.analyse.survey.estimator import Statistics
from itemgaps.analyse.survey.groups import Groups


def alpha(scores: np.ndarray, groups: Groups) -> Statistics:
    """Of complete `scores` (item, person)."""
    count = len(scores)

    def coefficient(means: np.ndarray) -> np.ndarray:
        own, total = _variances(means[2:], means)
        return count / (count - 1) * (1 - own / total)

    return groups.of_means([*_squares(scores), *scores], coefficient)


def scalability(scores: np.ndarray, groups: Groups) -> Statistics:
    """H: the sum of the items' covariances, over the most that their distributions allow.

    That is reached where whoever passes a step of an item passes all more popular steps.
    """
    steps = [(j, k) for j, own in enumerate(scores) for k in range(max(int(own.max()), 1))]
    starts = [place for place, (_, k) in enumerate(steps) if k == 0]

    def coefficient(means: np.ndarray) -> np.ndarray:
        passed = means[2:]
        own, total = _variances(np.add.reduceat(passed, starts), means)
        easiest_first = np.sort(passed, axis=0)[::-1]
        squared_total = np.tensordot(2 * np.arange(len(steps)) + 1, easiest_first, axes=1)
        return (total - own) / (squared_total - passed.sum(axis=0) ** 2 - own)

    passes = [(scores[j] > k).astype(np.int8) for j, k in steps]
    return groups.of_means([*_squares(scores), *passes], coefficient)


def _squares(scores: np.ndarray) -> list[np.ndarray]:
    return [np.square(scores).sum(axis=0), np.square(scores.sum(axis=0))]


def _variances(item_means: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of the items' variances, and the total's. `means` start with those of `_squares`."""
    return means[0] - (item_means**2).sum(axis=0), means[1] - item_means.sum(axis=0) ** 2
