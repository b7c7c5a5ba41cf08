"""Simulated assessments, each with a question that too narrow a population model gets wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import itemgaps

STUDENTS = 8000
OMITTED = 9


class Case(NamedTuple):
    """A file, its students' abilities, and for each statistic its function and its tolerance."""

    frame: pd.DataFrame
    ability: np.ndarray
    questions: dict

    def errors(self, values):
        """Each statistic's mean over the plausible `values` (draw, student), less the truth."""
        return {
            name: np.mean([statistic(standard(v)) for v in values])
            - statistic(standard(self.ability))
            for name, (statistic, _) in self.questions.items()
        }


def standard(values):
    return (values - values.mean()) / values.std()


def intraclass(values, school):
    means = np.bincount(school, values) / np.bincount(school)
    within = np.sum((values - means[school]) ** 2) / (len(values) - len(means))
    between = means.var(ddof=1) - within * len(means) / len(values)
    return between / (between + within)


def r_squared(values, variables):
    columns = np.column_stack([np.ones(len(values)), variables])
    return 1 - np.linalg.lstsq(columns, values)[1][0] / len(values) / values.var()


def case(rng, ability, columns, questions, omitted=None):
    """The students answer 15 to 20 items of the 2PL."""
    count = int(rng.integers(15, 21)) if omitted is None else omitted.shape[1]
    a, b = rng.uniform(0.7, 1.6, count), rng.normal(0, 0.9, count)
    scores = (rng.random((len(ability), count)) < expit(a * (standard(ability)[:, None] - b))) * 1
    if omitted is not None:
        scores[omitted] = OMITTED
    items = {f"Q{k + 1:02}": scores[:, k] for k in range(count)}
    frame = pd.DataFrame({"student": np.arange(len(ability)) + 1, **columns, **items})
    return Case(frame, ability, questions)


def omissions(rng, ability):
    """30% of 20 answers, by a propensity that correlates .7 with ability."""
    propensity = 0.7 * standard(ability) + np.sqrt(0.51) * rng.normal(size=len(ability))
    return rng.random((len(ability), 20)) < expit(-1.2 - 1.5 * propensity)[:, None]


def schools(rng):
    school = np.arange(STUDENTS) // 25
    ability = rng.normal(rng.normal(0, np.sqrt(0.35), 320)[school], np.sqrt(0.65))
    questions = {"intraclass correlation": (lambda y: intraclass(y, school), 0.025)}
    return case(rng, ability, {"school": school + 1}, questions)


def many_variables(rng):
    x = rng.normal(size=(STUDENTS, 40)).round(3)
    ability = rng.normal(0.11 * x.sum(axis=1), 0.7)
    columns = {f"x{k + 1}": x[:, k] for k in range(40)}
    return case(rng, ability, columns, {"R squared": (lambda y: r_squared(y, x), 0.03)})


def two_spreads(rng):
    wide = np.arange(STUDENTS) < STUDENTS // 2
    ability = rng.normal(0, np.where(wide, 1.3, 0.65))
    questions = {"ratio of SDs": (lambda y: y[wide].std() / y[~wide].std(), 0.15)}
    return case(rng, ability, {"country": np.where(wide, 36, 158)}, questions)


def many_countries(rng):
    country = np.arange(STUDENTS) % 30
    ability = rng.normal(rng.normal(0, 0.6, 30)[country], 0.8)
    questions = {"SD of means": (lambda y: pd.Series(y).groupby(country).mean().std(), 0.025)}
    return case(rng, ability, {"country": 8 + 4 * country}, questions)


def opposite_gaps(rng):
    first, girl = rng.random((2, STUDENTS)) < 0.5
    ability = rng.normal(np.where(first, 0.9, -0.9) * (girl - 0.5), 0.9)
    columns = {"country": np.where(first, "A", "B"), "female": girl * 1}
    questions = {"gap": (lambda y: y[first & girl].mean() - y[first & ~girl].mean(), 0.06)}
    return case(rng, ability, columns, questions)


def pretest(rng):
    ability = rng.normal(size=STUDENTS)
    before = (50 + 10 * rng.normal(0.85 * ability, np.sqrt(1 - 0.85**2))).round(1)
    questions = {"correlation": (lambda y: np.corrcoef(y, before)[0, 1], 0.02)}
    return case(rng, ability, {"pretest": before}, questions)


def informative_omissions(rng):
    ability = rng.normal(size=STUDENTS)
    omitted = omissions(rng, ability)
    questions = {"omitters' mean": (lambda y: y[omitted.mean(axis=1) > 0.5].mean(), 0.07)}
    return case(rng, ability, {}, questions, omitted)


def all_at_once(rng):
    """32 countries of 10 schools, in two regions that differ in spread and in the gender gap."""
    school = np.arange(STUDENTS) // 25
    country, girl = school // 10, rng.random(STUDENTS) < 0.5
    north, x = country % 2 == 0, rng.normal(size=(STUDENTS, 40)).round(3)
    within = rng.normal(0.07 * x.sum(axis=1) + rng.normal(0, 0.4, 320)[school], 0.55)
    ability = rng.normal(0, 0.45, 32)[country] + np.where(north, 1.3, 0.65) * within
    ability += np.where(north, 0.6, -0.6) * (girl - 0.5)
    before = rng.normal(0.85 * standard(ability), np.sqrt(1 - 0.85**2)).round(2)
    omitted = omissions(rng, ability)
    columns = {"country": 8 + 4 * country, "region": np.where(north, "north", "south")}
    columns |= {"school": school + 1, "female": girl * 1, "pretest": before}
    columns |= {f"x{k + 1}": x[:, k] for k in range(40)}
    questions = {
        "intraclass correlation": (lambda y: intraclass(y, school), 0.025),
        "R squared": (lambda y: r_squared(y, x), 0.03),
        "ratio of SDs": (lambda y: y[north].std() / y[~north].std(), 0.15),
        "SD of means": (lambda y: pd.Series(y).groupby(country).mean().std(), 0.025),
        "gap": (lambda y: y[north & girl].mean() - y[north & ~girl].mean(), 0.06),
        "correlation": (lambda y: np.corrcoef(y, before)[0, 1], 0.02),
        "omitters' mean": (lambda y: y[omitted.mean(axis=1) > 0.5].mean(), 0.07),
    }
    return case(rng, ability, columns, questions, omitted)


CASES = [
    schools,
    many_variables,
    two_spreads,
    many_countries,
    opposite_gaps,
    pretest,
    informative_omissions,
    all_at_once,
]


def default_errors(make, seed, **options):
    """A case, and the errors of the plausible values that `pv` draws for it."""
    made = make(np.random.default_rng(seed))
    values = itemgaps.pv(made.frame, seed=seed, **options).frame.filter(regex=r"^PV\d")
    return made, made.errors(values.to_numpy().T)
