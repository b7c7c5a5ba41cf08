"""Tests whose person covariates lack a third of their values, more among the weak."""

import numpy as np
import pandas as pd
from scipy.special import expit

RANDOM = "(1|student) + (1|item)"
# For each case: the formula's fixed part and any further groups, and the true coefficients.
CASES = {
    "linear": ("x + z", {"x": 0.57, "z": 0.3}),
    "schools": ("x + (1|school)", {"x": 0.57}),
    "factor": ("books + z", {"booksb": 0.5, "booksc": 1.0}),
    "interaction": ("x * z", {"x": 0.4, "x:z": 0.4}),
    "square": ("x + I(x^2)", {"x": 0.5, "I(x^2)": -0.25}),
    "log": ("log(income)", {"log(income)": 0.57}),
    "school level": ("size + (1|school)", {"size": 0.5}),
    "item interaction": ("x * essay", {"x": 0.3, "x:essay": 0.5}),
    "log of attempts": ("x + attempt", {"x": 0.57, "attempt": 0.04}),
}


def simulated(case, seed, persons=1000, items=12, by_ability=False):
    """The whole long table, the one with gaps, and the formula."""
    rng = np.random.default_rng(seed)
    school, z = np.arange(persons) // 10, rng.normal(size=persons)
    size, of_school = rng.normal(size=(2, persons // 10))[:, school]
    x = 0.3 * z + 0.4 * of_school * (case == "schools") + rng.normal(0, 0.9, persons)
    books = np.digitize(x, [-0.5, 0.5])
    ability = rng.normal(0, 0.8, persons) + {
        "linear": 0.57 * x + 0.3 * z,
        "schools": 0.57 * x + rng.normal(0, 0.5, persons // 10)[school],
        "factor": 0.5 * books + 0.3 * z - 0.5,
        "interaction": 0.4 * x + 0.2 * z + 0.4 * x * z,
        "square": 0.5 * x - 0.25 * x**2,
        "school level": 0.5 * size + 0.4 * of_school,
        "item interaction": 0.3 * x,
    }.get(case, 0.57 * x)
    person, attempt = np.divmod(np.arange(persons * items), items)
    item = rng.integers(300, size=len(person)) if case == "log of attempts" else attempt
    logit = ability[person] + rng.normal(size=300)[item]
    logit += 0.5 * x[person] * (item % 2) * (case == "item interaction")
    logit += 0.04 * attempt * (case == "log of attempts")
    score = (rng.random(len(person)) < expit(logit)).astype(int)
    standing = ability if by_ability else np.bincount(person, score)
    if case == "school level":
        standing = np.bincount(school, standing)[school]
    chance = rng.random(persons // 10)[school] if case == "school level" else rng.random(persons)
    lacking = chance < expit(-0.95 - 1.3 * (standing - standing.mean()) / standing.std())
    variables = {"x": x, "income": np.exp(x), "books": np.array([*"abc"])[books], "size": size}
    table = pd.DataFrame({"student": range(persons), "school": school, "z": z, **variables})
    responses = {"item": item, "essay": item % 2, "attempt": attempt, "score": score}
    gappy = table.assign(**{name: table[name].mask(lacking) for name in variables})
    whole, gappy = (
        t.iloc[person].reset_index(drop=True).assign(**responses) for t in (table, gappy)
    )
    return whole, gappy, f"score ~ {CASES[case][0]} + {RANDOM}"
