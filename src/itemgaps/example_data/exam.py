"""A multiple-choice exam in raw answers, with one mistake in its key."""

import numpy as np
import pandas as pd
from scipy.special import expit

_STUDENTS, _ITEMS = 800, 20
_OPTIONS = np.array(list("ABCD"))
_MISKEYED, _WORDY = 6, 13


def tables(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """2PL answers, a few left empty. Q07's key is wrong, and Q14 is harder in a second language."""
    second_language = rng.random(_STUDENTS) < 0.4
    ability = rng.normal(-0.3 * second_language)
    difficulty = np.tile(rng.normal(-0.4, 0.7, _ITEMS), (_STUDENTS, 1))
    difficulty[:, _WORDY] += 1.1 * second_language
    chance = expit(rng.uniform(0.9, 1.8, _ITEMS) * (ability[:, None] - difficulty))
    key = rng.integers(len(_OPTIONS), size=_ITEMS)
    slips = rng.integers(1, len(_OPTIONS), chance.shape) * (rng.random(chance.shape) > chance)
    answers = _OPTIONS[(key + slips) % len(_OPTIONS)]
    answers[rng.random(chance.shape) < 0.02] = ""
    key[_MISKEYED] = (key[_MISKEYED] + 1) % len(_OPTIONS)
    names = [f"Q{k + 1:02}" for k in range(_ITEMS)]
    persons = {
        "student": [f"S{k + 1:03}" for k in range(_STUDENTS)],
        "language": np.where(second_language, "second", "first"),
    }
    return {
        "exam.csv": pd.DataFrame(persons | dict(zip(names, answers.T, strict=True))),
        "exam_key.csv": pd.DataFrame({"item": names, "key": _OPTIONS[key]}),
    }
