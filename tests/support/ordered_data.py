"""Ordered scores from models that no imputer assumes, and the statistics of their scales."""

import numpy as np
from scipy.special import expit, softmax

from itemgaps.data.dataset import Dataset, Factor, numbered

ABSENT = -3


def correlated(rng, persons, scales, correlation):
    """Standard normal abilities, as persons by scales."""
    common = rng.normal(size=(persons, 1))
    own = rng.normal(size=(persons, scales))
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own


def ratings(rng, abilities, each=5, categories=5):
    """Logistic graded scores of `each` items a scale. The scales take turns, item by item."""
    items = np.arange(abilities.shape[1] * each)
    logits = (1.7 + 0.5 * np.sin(items)) * abilities[:, items % abilities.shape[1]] + np.cos(items)
    cuts = np.linspace(-2.2, 2.2, categories - 1) if categories > 2 else np.zeros(1)
    return (rng.logistic(logits)[:, :, None] > cuts).sum(axis=2)


def partial_credit(rng, ability, items):
    """Generalised partial credit scores. Every third item has two points, and the others one."""
    number, points = np.arange(items), np.arange(3)
    logits = (1.2 + 0.4 * np.sin(number)) * (ability[:, None] - np.cos(2 * number))
    weights = logits[:, :, None] * points - np.where(
        number[:, None] % 3, [0, 0, np.inf], [0, 0.3, 0]
    )
    return (rng.random((*logits.shape, 1)) > softmax(weights, axis=2).cumsum(axis=2)).sum(axis=2)


def with_gaps(rng, scores, cause=0.0, rate=0.3):
    """-1 for about `rate` of the scores, and more often where the person's `cause` is high."""
    chance = expit(np.log(rate / (1 - rate)) + np.reshape(cause, (-1, 1)))
    return np.where(rng.random(scores.shape) < chance, -1, scores)


def dataset(scores, scales=0, **background):
    """Of persons by items. With a number of `scales`, those of `ratings` are named."""
    person, item = (index.astype(np.int32) for index in np.nonzero(scores != ABSENT))
    persons, items = {"person": numbered(len(scores)), **background}, numbered(scores.shape[1])
    scale = Factor(items.codes % scales, numbered(scales).levels) if scales else None
    return Dataset(
        person, item, scores[person, item].astype(np.int8), persons, {"item": items}, scale=scale
    )


def table(data):
    scores = np.full((data.n_persons, data.n_items), ABSENT)
    scores[data.person, data.item] = data.score
    return scores


def alphas_and_correlations(scales):
    """Of a list with each scale's persons by items."""
    totals = np.array([own.sum(axis=1) for own in scales])
    sizes = np.array([own.shape[1] for own in scales])
    within = np.array([own.var(axis=0).sum() for own in scales])
    alphas = sizes / (sizes - 1) * (1 - within / totals.var(axis=1))
    return alphas, np.atleast_2d(np.corrcoef(totals))[np.triu_indices(len(scales), 1)]


def intraclass(values, size):
    """By the analysis of variance, for consecutive groups of equal `size`."""
    groups = values.reshape(-1, size)
    within = groups.var(axis=1, ddof=1).mean()
    between = groups.mean(axis=1).var(ddof=1) - within / size
    return between / (between + within)
