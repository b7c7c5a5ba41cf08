"""Simulated tests, and a slow marginal likelihood that shares no code with the library."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logsumexp, softmax
from scipy.stats import norm

from itemgaps.data.dataset import Dataset, Factor, numbered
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
    prior = norm.logpdf(NODES, np.reshape(means, (-1, 1)), np.sqrt(variance)) + np.log(0.02)
    used = np.flatnonzero(items.top_scores)
    logs = [np.log(chances(items, item, NODES).T + 1e-300) for item in used]
    given = [scores[:, [item]] == np.arange(len(own)) for item, own in zip(used, logs, strict=True)]
    return np.hstack(given).astype(float) @ np.vstack(logs) + prior


def slow_loglik(scores, items):
    whole = 0.0
    for first in range(0, len(scores), 1000):
        logs = log_joint(scores[first : first + 1000], items, items.mean, items.variance)
        peaks = logs.max(axis=1)
        whole += np.sum(peaks + np.log(np.exp((logs - peaks[:, None]).clip(-700)).sum(axis=1)))
    return whole


def scaled_test(rng, model, covariance, persons=600, items=6, means=0.0, missing=0.1):
    """Scores on `items` items of each scale, in turn; the true items; and the abilities."""
    n_scales = len(covariance)
    scale = Factor(np.arange(items * n_scales) % n_scales, tuple("ABCDEFGHIJKL"[:n_scales]))
    truth = random_items(rng, model, len(scale))
    ability = rng.multivariate_normal(np.zeros(n_scales), covariance, persons, method="eigh")
    truth = truth.with_scales(scale, np.zeros(n_scales), np.asarray(covariance))
    return simulate_scales(rng, truth, ability + means, missing), truth, ability + means


def simulate_scales(rng, items, ability, missing=0.0):
    """Scores from the abilities (person, scale)."""
    scores = np.empty((len(ability), len(items.names)))
    for k, name in enumerate(items.scales):
        own = items.scale == name
        scores[:, own] = simulate(rng, items.for_names(items.names[own]), ability[:, k], missing)
    return scores


def scaled_dataset(scores, items, weights=None):
    return replace(dataset(scores, weights), scale=items.named_scales.scale)


def equicorrelated(n_scales, correlation):
    return np.where(np.eye(n_scales), 1.0, correlation)


def slow_joint(scores, items, means, covariance, count):
    """Each person's log-likelihood, and posterior means and SDs (person, scale), by a sum over all
    combinations of `count` standard normal nodes for each scale."""
    axes = np.meshgrid(*[np.linspace(-6, 6, count)] * len(covariance))
    z = np.column_stack([axis.ravel() for axis in axes])
    log_prior = norm.logpdf(z).sum(axis=1) + len(covariance) * np.log(12 / (count - 1))
    means = np.broadcast_to(means, (len(scores), len(covariance)))
    logliks, eaps, sds = np.empty(len(scores)), *np.empty((2, *means.shape))
    for mean in np.unique(means, axis=0):
        rows, ability = np.all(means == mean, axis=1), mean + z @ np.linalg.cholesky(covariance).T
        total = log_prior
        for item, name in enumerate(items.scale):
            logs = np.log(chances(items, item, ability[:, items.scales.index(name)]).T + 1e-300)
            total = total + (scores[rows, item, None] == np.arange(len(logs))) @ logs
        logliks[rows], posterior = logsumexp(total, axis=1), softmax(total, axis=1)
        eaps[rows] = posterior @ ability
        sds[rows] = np.sqrt(posterior @ ability**2 - eaps[rows] ** 2)
    return logliks, eaps, sds
