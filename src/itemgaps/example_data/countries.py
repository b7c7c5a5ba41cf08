"""One test in four countries, whose students differ in how readily they omit."""

import numpy as np
import pandas as pd
from scipy.special import expit

_SCHOOLS, _PUPILS, _ITEMS = 40, 20, 24
_OMITTED, _NOT_REACHED = 9, 6
# Each country's mean ability, and its log-odds of omitting.
_COUNTRIES = {
    "Alba": (0.6, -3.2),
    "Brevia": (0.1, -1.5),
    "Coria": (0.0, -3.4),
    "Doria": (-0.7, -2.6),
}


def tables(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """2PL scores of sampled schools. Weaker students omit more, and most of all in Brevia."""
    parts = [_country(rng, name, *settings) for name, settings in _COUNTRIES.items()]
    persons = pd.concat(parts, ignore_index=True)
    ability, omitting = (persons.pop(name).to_numpy()[:, None] for name in ("ability", "omitting"))
    chance = expit(rng.uniform(0.8, 1.6, _ITEMS) * (ability - rng.normal(0, 0.8, _ITEMS)))
    scores = (rng.random(chance.shape) < chance).astype(int)
    scores[rng.random(chance.shape) < expit(omitting + rng.normal(0, 0.5, _ITEMS))] = _OMITTED
    slow = rng.random(ability.shape) < 0.08
    reached = np.where(slow, rng.integers(_ITEMS - 6, _ITEMS, ability.shape), _ITEMS)
    scores[np.arange(_ITEMS) >= reached] = _NOT_REACHED
    persons.insert(0, "student", [f"{k + 1:04}" for k in range(len(persons))])
    items = pd.DataFrame(scores, columns=[f"Q{k + 1:02}" for k in range(_ITEMS)])
    return {"countries.csv": pd.concat([persons, items], axis="columns")}


def _country(rng: np.random.Generator, name: str, mean: float, omitting: float) -> pd.DataFrame:
    school = np.repeat(np.arange(_SCHOOLS), _PUPILS)
    deviation = rng.normal(0, 0.35, _SCHOOLS)[school] + rng.normal(0, 0.85, len(school))
    deviation -= deviation.mean()
    columns = {
        "country": name,
        "school": [f"{name[0]}{k + 1:02}" for k in school],
        "weight": rng.uniform(15, 25, _SCHOOLS).round(1)[school],
        "ability": mean + deviation,
        "omitting": omitting - 0.6 * deviation + rng.normal(0, 0.7, len(school)),
    }
    return pd.DataFrame(columns)
