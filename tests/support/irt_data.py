"""Simulated tests, and a slow marginal likelihood that shares no code with the library."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logsumexp, softmax
from scipy.stats import norm

from itemgaps.data.dataset import Dataset, numbered
from itemgaps.data.items import ItemParameters
from itemgaps.data.sampling import SamplingDesign

NODES = np.linspace(-20, 20, 2001)


def dataset(scores, weights=None, **columns):
    """A Dataset from a matrix in which NaN was not administered."""
    person, item = np.nonzero(~np.isnan(scores))
    return Dataset(
        person.astype(np.int32),
        item.astype(np.int32),
        scores[person, item].astype(np.int8),
        {"id": numbered(len(scores)), **columns},
        {"item": numbered(scores.shape[1])},
        sampling=SamplingDesign(weights),
    )


def random_items(rng, model, count):
    """Items of one model, or with "mixed" of the 3PL, 2PL and GPCM in turn."""
    if model == "mixed":
        items, models = random_items(rng, "gpcm", count), np.resize(["3pl", "gpcm", "2pl"], count)
        items.b[models != "gpcm", 1:] = np.nan
        return replace(items, model=models, c=0.15 * (models == "3pl"))
    if model == "graded":
        items = random_items(rng, "gpcm", count)
        return replace(items, model=model, b=np.sort(items.b, axis=1) + 0.4 * np.arange(-1, 2))
    a = np.ones(count) if model in ("rasch", "pcm") else rng.uniform(0.8, 2, count)
    b = rng.normal(0, 0.7, (count, 3 if "pcm" in model else 1))
    b[::2, 1:] = np.nan
    c = np.full(count, 0.15 * (model == "3pl"))
    return ItemParameters(model, np.array(numbered(count).levels), a, b, c)


def chances(items, item, ability):
    """The probability of each score (ability, score)."""
    steps = items.b[item][~np.isnan(items.b[item])]
    if items.models[item] == "graded":
        at_least = expit(items.a[item] * (ability[:, None] - steps))
        return -np.diff(at_least, axis=1, prepend=1.0, append=0.0)
    logits = np.cumsum(items.a[item] * (ability[:, None] - steps), axis=1)
    known = softmax(np.column_stack([np.zeros(len(ability)), logits]), axis=1)
    return (1 - items.c[item]) * known + items.c[item] * (np.arange(len(steps) + 1) == 1)


def simulate(rng, items, ability, missing=0.0):
    uniform = rng.random((len(items.a), len(ability), 1))
    columns = [
        np.sum(chances(items, item, ability).cumsum(axis=1) < u, axis=1)
        for item, u in enumerate(uniform)
    ]
    scores = np.column_stack(columns)
    return np.where(rng.random(scores.shape) < missing, np.nan, scores)


def log_joint(scores, items, means, variance):
    """The log of likelihood times prior mass (person, node)."""
    total = norm.logpdf(NODES, np.reshape(means, (-1, 1)), np.sqrt(variance)) + np.log(0.02)
    total = total + np.zeros((len(scores), 1))
    for item in np.flatnonzero(items.top_scores):
        seen = ~np.isnan(scores[:, item])
        logs = np.log(chances(items, item, NODES).T + 1e-300)
        total[seen] += logs[scores[seen, item].astype(int)]
    return total


def slow_loglik(scores, items):
    return logsumexp(log_joint(scores, items, items.mean, items.variance), axis=1).sum()
