"""Answers that follow each item model, for the tests of the item checks."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

MODELS = ["rasch", "2pl", "3pl", "pcm", "gpcm", "graded"]
KEY = {f"Q{j + 1}": "ABCD"[j % 4] for j in range(20)}


def logits(rng, ability, model, items=20):
    """Persons by items. The first item has a middling slope and difficulty."""
    slopes = np.full(items, 1.3) if model in ("rasch", "pcm") else rng.uniform(0.8, 2, items)
    slopes[0], difficulties = 1.3, np.append(0, rng.uniform(-1.5, 1.5, items - 1))
    return slopes * (ability[:, None] - difficulties)


def answers(rng, logits, model):
    """A frame of Q1, Q2, ...: 0/1 scores, 0 to 2 points, or ratings from 1 to 5."""
    if model == "graded":
        scores = 1 + np.searchsorted([-2, -0.6, 0.6, 2], rng.logistic(logits))
    elif model in ("pcm", "gpcm"):
        chances = softmax(logits[:, :, None] * np.arange(3) + [0, 0.5, 0], axis=2)
        scores = (rng.random((*logits.shape, 1)) > chances.cumsum(axis=2)).sum(axis=2)
    else:
        guessing = 0.2 * (model == "3pl")
        scores = 1 * (rng.random(logits.shape) < guessing + (1 - guessing) * expit(logits))
    return pd.DataFrame(scores, columns=[f"Q{j + 1}" for j in range(scores.shape[1])])


def exam(rng, model, persons=600, items=20):
    return answers(rng, logits(rng, rng.normal(size=persons), model, items), model)


def as_options(rng, scores):
    """Raw answers to a multiple-choice exam, whose right ones are those of `KEY`."""
    slips = rng.integers(1, 4, scores.shape) * (1 - scores)
    return ((np.arange(scores.shape[1]) + slips) % 4).map("ABCD".__getitem__)
