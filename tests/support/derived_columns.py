"""Tests with columns that were computed from their scores, and others that were not."""

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from itemgaps.data.layout import Layout
from itemgaps.files.guess.background import default_background
from itemgaps.files.load import load

DESIGNS = {
    "ordinary": {"persons": 1000, "items": 20},
    "class of 25": {"persons": 25, "items": 20},
    "100 persons": {"persons": 100, "items": 20},
    "5 items": {"persons": 1000, "items": 5},
    "120 items": {"persons": 1000, "items": 120},
    "booklets": {"persons": 1000, "items": 60, "booklets": 6},
    "gaps scored wrong": {"persons": 1000, "items": 20, "omitted": 0.25},
}
_NODES = np.linspace(-4, 4, 41)


def chosen(frame, **layout):
    """The default background, and the file as it was read."""
    loaded = load(frame, Layout(**layout), partial_credit=True)
    return default_background(loaded)[::-1]


def simulated(seed, persons, items, booklets=0, omitted=0.0):
    """The items, the columns computed from them, and those from outside. No name tells which."""
    rng = np.random.default_rng(seed)
    school = np.arange(persons) // min(25, persons // 5)
    ability = 0.6 * rng.normal(size=persons)[school] + rng.normal(0, 0.8, persons)
    slopes, places = rng.uniform(0.7, 1.8, items), rng.normal(size=items)
    right = rng.random((persons, items)) < expit(slopes * (ability[:, None] - places))
    given = np.ones(right.shape, dtype=bool)
    if booklets:
        given = (np.arange(items) * booklets // items - np.arange(persons)[:, None]) % booklets < 2
    skipping = -0.5 * ability + rng.normal(size=persons)
    answered = given & (rng.random(right.shape) > 2 * omitted * expit(skipping)[:, None])
    scores = np.where(answered, right, np.where(given, 9, np.nan))
    frame = pd.DataFrame(scores, columns=[f"Q{j + 1}" for j in range(items)])
    logits = slopes[:, None] * (_NODES - places[:, None])
    logs = (scores == 1) @ log_expit(logits) + (scores == 0) @ log_expit(-logits) - _NODES**2 / 2
    derived = _derived(scores, np.exp(logs - logs.max(axis=1, keepdims=True)), rng)
    return frame, derived, _outside(ability, school, rng)


def _derived(scores, posterior, rng):
    total = np.sum(scores == 1, axis=1)
    share = total / np.sum(scores >= 0, axis=1)
    posterior = posterior / posterior.sum(axis=1, keepdims=True)
    nodes = np.sum(posterior.cumsum(axis=1) < rng.random((len(total), 1)), axis=1)
    return {
        "points": total,
        "share": (100 * share).round(),
        "letter": np.array([*"FDCBA"])[np.digitize(share, [0.3, 0.45, 0.6, 0.75])],
        "verdict": np.where(share >= np.quantile(share, 0.3), "yes", "no"),
        "geometry": np.sum(scores[:, ::3] == 1, axis=1),
        "estimate": 500 + 100 * posterior @ _NODES,
        "drawn": _NODES[nodes] + rng.uniform(-0.1, 0.1, len(total)),
    }


def _outside(ability, school, rng):
    def correlated(r):
        return r * ability / ability.std() + rng.normal(0, np.sqrt(1 - r**2), len(ability))

    return {
        "pretest": correlated(0.85),
        "entrance": (50 + 10 * correlated(0.9)).round(),
        "stream": np.where(correlated(0.9) > 0, "upper", "lower"),
        "rating": np.digitize(correlated(0.85), [-1.2, -0.4, 0.4, 1.2]),
        "place": np.array([f"s{k}" for k in school]),
        "noise": rng.normal(size=len(ability)),
    }
