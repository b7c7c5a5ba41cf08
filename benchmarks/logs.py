"""`itemgaps fit` on two million answers from a learning platform, to ever more items."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import Case, Timing, whole_command

_ANSWERS, _PERSONS = 2_000_000, 60_000
_FORMULA = "score ~ age + (1|student) + (1|item)"


def log(answers: int, persons: int, items: int, in_courses: bool) -> pd.DataFrame:
    """Items at random, or else unequal activity within a stretch of the bank."""
    rng = np.random.default_rng([items, in_courses])
    activity = rng.lognormal(0, in_courses, persons)
    counts = np.maximum(activity * answers / activity.sum(), 1).round().astype(int)
    person = np.arange(persons).repeat(counts)
    stretch = np.minimum(5 * counts + 200, items)[person] if in_courses else items
    item = (
        rng.integers(items, size=persons)[person] + rng.integers(stretch, size=len(person))
    ) % items
    age = rng.normal(size=persons).round(3)
    ability = 0.5 + 0.3 * age + rng.normal(0, 0.9, persons)
    right = rng.logistic(size=len(person)) < ability[person] + rng.normal(0, 1.1, items)[item]
    columns = {"student": person, "item": item, "age": age[person], "score": right.astype(int)}
    return pd.DataFrame(columns).drop_duplicates(["student", "item"]).sample(frac=1, random_state=1)


def _fit(items: int, in_courses: bool) -> Timing:
    with TemporaryDirectory() as folder:
        small, path = Path(folder, "small.csv"), Path(folder, "log.csv")
        log(20_000, 2_000, 1_500, in_courses).to_csv(small, index=False)
        log(_ANSWERS, _PERSONS, items, in_courses).to_csv(path, index=False)
        whole_command(["fit", small, "--formula", _FORMULA])  # compiles
        return whole_command(["fit", path, "--formula", _FORMULA], compare=items <= 5_000)


def cases() -> Iterator[Case]:
    for items in 5_000, 14_000, 50_000:
        for in_courses in False, True:
            name = f"log: {items:,} items {'in courses' if in_courses else 'at random'}"
            yield Case(name, partial(_fit, items, in_courses), target=3, large=True)
