"""Choosing a file's background, and `fit` with covariates to draw."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import itemgaps
from benchmarks.timing import Case, Timing, cpu_time
from itemgaps.data.layout import Layout
from itemgaps.files.guess.background import default_background
from itemgaps.files.load import load

_FORMULA = "score ~ x0 + x1 + x2 + (1|student) + (1|school) + (1|item)"


def _frame(persons: int, variables: int, missing: float) -> pd.DataFrame:
    """40 items, and variables that are in turn numbers and questions with four answers."""
    rng = np.random.default_rng(1)
    school = np.arange(persons) // 25
    ability = rng.normal(0, 0.5, persons)[school] + rng.normal(size=persons)
    right = rng.random((40, persons)) < expit(ability - np.linspace(-2, 2, 40)[:, None])
    values = 0.4 * ability + rng.normal(size=(variables, persons))
    values[1::2] = np.digitize(values[1::2], [-1, 0, 1])
    values[rng.random(values.shape) < missing] = np.nan
    columns = {f"x{k}": column for k, column in enumerate(values)}
    columns |= {f"Q{j}": 1 * column for j, column in enumerate(right)}
    return pd.DataFrame({"student": range(persons), "school": school, **columns})


def _choosing(persons: int, variables: int) -> Timing:
    loaded = load(_frame(persons, variables, 0.1), Layout(items="Q*"))
    return Timing(cpu_time(partial(default_background, loaded))[0])


def _fitting(persons: int, missing: float) -> Timing:
    fit = partial(itemgaps.fit, formula=_FORMULA, items="Q*")
    fit(_frame(500, 3, 0.1))
    return Timing(cpu_time(partial(fit, _frame(persons, 3, missing)))[0])


def cases() -> Iterator[Case]:
    for persons, variables in (5000, 300), (5000, 1200), (20_000, 300):
        name = f"default background, {persons:,} x {variables:,}"
        yield Case(name, partial(_choosing, persons, variables))
    for missing in 0.0, 0.05, 0.33:
        name = f"fit, 5,000 x 40, three covariates {missing:.0%} missing"
        yield Case(name, partial(_fitting, 5000, missing))
