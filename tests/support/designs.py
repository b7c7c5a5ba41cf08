"""Simulated tests in which not everyone has the same items. `theta` is not in the frames."""

import numpy as np
import pandas as pd
from scipy.special import expit


def answers(rng, theta, b, a=1.0):
    """0/1 scores of the 2PL, as floats."""
    chances = expit(a * (theta[:, None] - b))
    return (rng.random(chances.shape) < chances).astype(float)


def frame_of(scores, prefix="Q", **columns):
    items = {f"{prefix}{j + 1:02}": column for j, column in enumerate(scores.T)}
    return pd.DataFrame({"id": np.arange(len(scores)) + 1, **columns, **items})


def school_years(rng, persons=2000, gap=1.5, own=8, shared=3, sd=1.0, slopes=0.0):
    """Two years that differ by `gap`, each with its own items beside the shared ones."""
    upper = rng.random(persons) < 0.5
    theta = rng.normal(size=persons) * np.where(upper, sd, 1) + gap * (upper - 0.5)
    b = np.linspace(-1, 1, 2 * own + shared) * (0.5 + gap / 2)
    scores = answers(rng, theta, b, np.exp(slopes * rng.normal(size=len(b))))
    scores[upper, :own] = scores[~upper, own + shared :] = np.nan
    return scores, np.where(upper, 5, 3), theta, b


def multistage(rng, persons=3000, first=8, routes=2, astray=0.0, slopes=0.0):
    """A first stage whose total sets the second, but for a share who are routed at random."""
    theta = rng.normal(size=persons)
    second = [np.linspace(-0.5, 0.5, 8) + centre for centre in np.linspace(-1, 1, routes)]
    b = np.concatenate([np.linspace(-1, 1, first), *second])
    scores = answers(rng, theta, b, np.exp(slopes * rng.normal(size=len(b))))
    totals = scores[:, :first].sum(axis=1)
    route = np.searchsorted(np.quantile(totals, np.arange(1, routes) / routes), totals)
    route = np.where(rng.random(persons) < astray, rng.integers(routes, size=persons), route)
    scores[:, first:][route[:, None] != np.repeat(np.arange(routes), 8)] = np.nan
    return scores, route, theta, b
