"""Simulate the example files in src/itemgaps/example_data/."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

FOLDER = Path(__file__).parents[1] / "src" / "itemgaps" / "example_data"
SCHOOLS, PUPILS, ITEMS = 30, 20, 24
OMITTED, NOT_REACHED = 9, 6


def simulate(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rasch responses. Weaker students omit more, and more often leave `books` empty."""
    n = SCHOOLS * PUPILS
    school = np.repeat(np.arange(SCHOOLS), PUPILS)
    female, ses = rng.integers(2, size=n), rng.normal(size=n).round(2)
    many_books = rng.random(n) < expit(ses)
    ability = 0.2 * female + 0.3 * ses + 0.5 * many_books
    ability += rng.normal(0, 0.4, SCHOOLS)[school] + rng.normal(0, 0.8, n)
    constructed = np.arange(ITEMS) % 3 == 2
    difficulty = rng.normal(0, 0.6, ITEMS) + 0.7 * constructed
    scores = (rng.random((n, ITEMS)) < expit(ability[:, None] - difficulty)).astype(int)
    scores[rng.random((n, ITEMS)) < expit(-2.8 + 1.5 * constructed - 0.5 * ability[:, None])] = (
        OMITTED
    )
    reached = np.where(rng.random(n) < 0.2, rng.integers(ITEMS - 8, ITEMS, n), ITEMS)
    scores[np.arange(ITEMS) >= reached[:, None]] = NOT_REACHED
    books = np.where(many_books, "many", "few")
    names = [f"Q{k + 1:02}" for k in range(ITEMS)]
    persons = {
        "student": [f"{k + 1:04}" for k in range(n)],
        "school": [f"S{k + 1:02}" for k in school],
        "weight": rng.uniform(10, 30, SCHOOLS).round(1)[school],
        "female": female,
        "books": np.where(rng.random(n) < expit(-1.4 - 0.6 * ability), "", books),
        "ses": ses,
    }
    items = {"item": names, "format": np.where(constructed, "constructed", "choice")}
    return pd.DataFrame(persons | dict(zip(names, scores.T, strict=True))), pd.DataFrame(items)


if __name__ == "__main__":
    responses, items = simulate(np.random.default_rng(1))
    FOLDER.mkdir(exist_ok=True)
    responses.to_csv(FOLDER / "example.csv", index=False)
    items.to_csv(FOLDER / "example_items.csv", index=False)
