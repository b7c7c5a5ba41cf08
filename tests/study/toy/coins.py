"""A study's own functions, with answers known in closed form."""

import numpy as np

from itemgaps import Dataset, Estimates, Truth
from itemgaps.data.dataset import numbered


def tosses(rng, study_rng, *, chance: float = 0.5, persons: int = 20):
    person, item = np.divmod(np.arange(persons * 5), 5)
    score = rng.random(len(person)) < chance
    table = {"person": numbered(persons), "odd": np.arange(persons) % 2.0}
    data = Dataset(person, item, score, table, {"item": numbered(5)})
    return data, Truth({"p": chance}, checks={"heads": score.sum(), "once": study_rng.random()})


def lose(data, truth, rng, *, rate: float):
    """Only the odd persons lose scores."""
    return data.omit(rng.random(len(data.score)) < 2 * rate * data.column("odd"))


def as_given(data, model, rng):
    yield data


def proportion(data, model):
    scores = data.score[data.observed]
    p = scores.mean()
    return Estimates(("p", "n"), [p, len(scores)], [p * (1 - p) / len(scores), np.nan])
