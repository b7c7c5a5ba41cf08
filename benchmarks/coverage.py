"""How often the 95% intervals of `summarise` cover the truth, for groups in few schools.

python -m benchmarks.coverage [SAMPLES]
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.linalg import hadamard

from itemgaps.analyse.survey.groups import Groups
from itemgaps.analyse.survey.regression import linear
from itemgaps.data.sampling import SamplingDesign
from itemgaps.inference.wald import pooled_wald

SCHOOLS = (3, 5, 10, 22)
ESTIMATES = (
    *(f"mean, {count} schools" for count in SCHOOLS[:3]),
    *("3 schools less 22", "5 less 3", "10 less 22", "gender gap in 3", "gender gap in 5"),
    *(f"coefficient of {count} schools" for count in SCHOOLS[:3]),
    "slope's change in 3 schools",
)
_FLAT = 1e-4  # the precision of a prior that says nothing
_COUNT, _DRAWS, _ERROR, _SAMPLES_A_LAYOUT = sum(SCHOOLS), 5, 0.25, 10


def designs(school: np.ndarray, weights: np.ndarray) -> dict[str, SamplingDesign]:
    """Neighbouring schools form a zone."""
    zone, side = school // 2, 2 * (school % 2)[:, None] - 1
    one_half = side * (zone[:, None] == np.arange(_COUNT // 2))
    balanced = side * hadamard(32)[1:][zone]

    def replicated(change: np.ndarray, factor: float) -> SamplingDesign:
        return SamplingDesign(weights, None, weights[:, None] * (1 + change), factor)

    return {
        "clusters": SamplingDesign(weights, school),
        "with strata": SamplingDesign(weights, school, strata=school // 4),
        "jackknife, one half": replicated(one_half, 1),
        "both halves": replicated(np.hstack([one_half, -one_half]), 1 / 2),
        "Fay's BRR": replicated(balanced / 2, 4 / 32),
    }


def _abilities(school: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Their mean is 0 in every group. Of their variance of 1, 65% to 95% lies within schools."""
    within = rng.uniform(0.65, 0.95)
    return rng.normal(rng.normal(0, np.sqrt(1 - within), _COUNT)[school], np.sqrt(within)), within


def known_values(
    school: np.ndarray, fixed: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    yield _abilities(school, rng)[0]


def plausible_values(
    school: np.ndarray, fixed: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Exact draws given a score with a reliability of 0.8, the schools and the `fixed` columns."""
    ability, within = _abilities(school, rng)
    score, spread = rng.normal(ability, np.sqrt(_ERROR)), within + _ERROR
    columns = np.column_stack([np.eye(_COUNT)[school], fixed])
    prior = np.append(np.full(_COUNT, 1 / (1 - within)), np.full(fixed.shape[1], _FLAT))
    covariance = np.linalg.inv(columns.T @ columns / spread + np.diag(prior))
    mean, kept = covariance @ (score @ columns) / spread, within / spread
    for effects in rng.multivariate_normal(mean, covariance, _DRAWS, method="cholesky"):
        yield rng.normal(kept * score + (1 - kept) * (columns @ effects), np.sqrt(kept * _ERROR))


def covered(
    name: str, outcome: Callable[..., Iterator[np.ndarray]], samples: int, rng: np.random.Generator
) -> np.ndarray:
    """The coverage of each of `ESTIMATES`, in schools of 5 to 40 with unequal weights."""
    hits = []
    for _ in range(samples // _SAMPLES_A_LAYOUT):
        school = np.repeat(np.arange(_COUNT), rng.integers(5, 41, _COUNT))
        weights = rng.lognormal(0, 0.5, _COUNT)[school] * rng.uniform(0.8, 1.25, len(school))
        design = designs(school, weights)[name]
        group = rng.permutation(np.repeat(np.arange(4), SCHOOLS))[school]
        groups = Groups(group, 4, design)
        crossed = Groups(2 * group + rng.integers(2, size=len(school)), 8, design)
        x, dummies = rng.normal(size=len(school)), group == np.arange(3)[:, None]
        predictors = np.column_stack([*dummies, x * dummies[0], x, np.ones(len(x))])
        fixed = np.column_stack([np.eye(8)[crossed.group], x, x * dummies[0]])
        for _ in range(_SAMPLES_A_LAYOUT):
            draws = [
                _estimates(y, groups, crossed, predictors) for y in outcome(school, fixed, rng)
            ]
            estimates, variances, df = np.swapaxes(draws, 0, 1)
            pooled = pooled_wald(estimates, variances, df[0])
            hits.append((pooled["lower"] < 0) & (pooled["upper"] > 0))
    return np.mean(hits, axis=0)


def _estimates(y: np.ndarray, groups: Groups, crossed: Groups, x: np.ndarray) -> np.ndarray:
    means = groups.means(y)
    differences = groups.differences(y, np.array([[0, 1, 2], [3, 0, 3]]), means)
    gaps = crossed.differences(y, np.array([[1, 3], [0, 2]]))
    coefficients = np.array(linear(y, x, groups.design))[:, :4]
    return np.hstack([np.array(means)[:, :3], differences, gaps, coefficients])


def main() -> None:
    samples, rng = int(sys.argv[1]) if sys.argv[1:] else 2000, np.random.default_rng(0)
    names = list(designs(np.arange(_COUNT), np.ones(_COUNT)))
    for outcome in known_values, plausible_values:
        found = [100 * covered(name, outcome, samples, rng) for name in names]
        table = pd.DataFrame(np.transpose(found), ESTIMATES, names)
        print(outcome.__name__, table.round(1).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
