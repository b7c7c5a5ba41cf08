"""A slow, plain Laplace likelihood and random small designs, to check the engine against."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from itemgaps.data.dataset import Dataset, Factor, numbered
from itemgaps.formula.matrix import fixed_terms, grouping_factors
from itemgaps.formula.parse import parse_formula
from itemgaps.models.mixed.design import prepare
from itemgaps.models.model import Model

FIXED = ["1", "age", "age + kind", "time", "kind * time", "0 + kind + age", "0 + time", "0"]
RANDOM = [
    "(1|person)",
    "(1|person) + (1|item)",
    "(1|person) + (1|item) + (1|school)",
    "(1|school) + (1|room) + (1|person)",
    "(1|person) + (1|item) + (1|chapter) + (1|school)",
    "(1|person) + (1|rater) + (1|item)",
    "(1|item) + (1|chapter)",
    "(1|school:item) + (1|person)",
]


def _factor(codes):
    return Factor(codes, numbered(int(codes.max()) + 1).levels)


def random_data(rng, persons=None, items=None, share=None):
    """An unbalanced data set with every kind of column, and some variances that are zero."""
    persons, items = persons or int(rng.integers(12, 45)), items or int(rng.integers(5, 25))
    given = rng.random((persons, items)) < (share or rng.uniform(0.3, 1.2))
    person, item = (index.astype(np.int32) for index in given.nonzero())
    room, chapter, kind = np.arange(persons) // 2, np.arange(items) // 2, np.arange(items) % 3
    age, time = rng.normal(size=persons), rng.normal(size=len(person))
    rater = rng.integers(4, size=len(person))
    logit = rng.normal() + 0.5 * age[person] + 0.3 * time + 0.3 * kind[item]
    for codes in person, item, room[person], room[person] // 3, chapter[item], rater:
        logit += rng.normal(0, rng.choice([0, 0, 0.3, 0.8, 1.5]), codes.max() + 1)[codes]
    return Dataset(
        person,
        item,
        (rng.random(len(logit)) < expit(logit)).astype(np.int8),
        {
            "person": numbered(persons),
            "room": _factor(room),
            "school": _factor(room // 3),
            "age": age,
        },
        {"item": numbered(items), "chapter": _factor(chapter), "kind": _factor(kind)},
        {"time": time, "rater": _factor(rater)},
    )


def random_formula(rng):
    return f"score ~ {rng.choice(FIXED)} + {rng.choice(RANDOM)}"


def fit(formula, data, se="hessian", many=False):
    return Model(parse_formula(formula)).fit(data, se, many=many)


def design_of(formula, data):
    parsed = parse_formula(formula)
    terms = fixed_terms(parsed.terms, data.column, len(data.score))
    return prepare(terms, grouping_factors(parsed.groups, data.column))


def dense_matrix(terms):
    return np.reshape(
        [terms.predict(unit) for unit in np.eye(len(terms.names))], (-1, terms.value.shape[1])
    ).T


class SlowModel:
    """The likelihood from dense matrices, with spherical effects as in lme4."""

    def __init__(self, formula, data):
        parsed = parse_formula(formula)
        self.y = data.score
        self.x = dense_matrix(fixed_terms(parsed.terms, data.column, len(self.y)))
        groups = list(grouping_factors(parsed.groups, data.column).values())
        self.z = np.hstack([np.eye(len(group.levels))[group.codes] for group in groups])
        self.sizes = [len(group.levels) for group in groups]

    def at(self, coefficients, variances):
        """The log-likelihood, the modes and their conditional variances."""
        scale = np.sqrt(np.repeat(variances, self.sizes))
        z, offset, sign = self.z * scale, self.x @ coefficients, 2.0 * self.y - 1

        def penalised(b):
            return log_expit(sign * (offset + z @ b)).sum() - b @ b / 2

        b = np.zeros(len(scale))
        for _ in range(100):
            mu = expit(offset + z @ b)
            hessian = np.eye(len(b)) + (z.T * (mu * (1 - mu))) @ z
            step = np.linalg.solve(hessian, z.T @ (self.y - mu) - b)
            if np.abs(step).max() < 1e-11:
                break
            while penalised(b + step) < penalised(b) - 1e-10:
                step /= 2
            b += step
        loglik = penalised(b) - np.linalg.slogdet(hessian)[1] / 2
        return loglik, scale * b, scale**2 * np.linalg.inv(hessian).diagonal()

    def loglik(self, parameters):
        return self.at(*np.split(parameters, [self.x.shape[1]]))[0]

    def maximum(self):
        start = np.r_[np.zeros(self.x.shape[1]), np.full(len(self.sizes), 0.5)]
        bounds = [(None, None)] * self.x.shape[1] + [(0, None)] * len(self.sizes)
        return -minimize(lambda p: -self.loglik(p), start, method="L-BFGS-B", bounds=bounds).fun
