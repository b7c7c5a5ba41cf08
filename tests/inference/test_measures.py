import numpy as np
import pytest
from scipy import stats

from itemgaps.inference.measures import Replications, covered, performance


def normal(estimate, se):
    estimate = np.asarray(estimate, dtype=float)
    return Replications(
        estimate, np.broadcast_to(se, estimate.shape), np.full(len(estimate), np.inf)
    )


def test_measures_on_numbers_worked_by_hand():
    found = normal([1, 2, 3, 6, np.nan], [1, 1, 0.25, 1.75, np.nan])
    measures = performance(found, np.full(5, 2.0), normal([2, 2, 2, 2, 2], 1.0))
    assert {name: measure.value for name, measure in measures.items()} == pytest.approx(
        {
            "truth": 2,
            "mean": 3,
            "median": 2.5,
            "bias": 1,
            "median_bias": 0.5,
            "mse": 18 / 4,
            "mse_model": 1 + 1,
            "mse_median": 0.25 + 14 / 3,
            "mean_se": 1,
            "sd": (14 / 3) ** 0.5,
            "coverage": 0.5,
            "shift": 1,
            "coverage_shift": -0.5,
        }
    )
    assert {measure.replications for measure in measures.values()} == {4}


def test_a_measure_without_its_ingredients_is_absent():
    unknown = np.full(3, np.nan)
    found = normal([1, 2, 4], np.nan)
    assert set(performance(found, unknown, found)) == {"mean", "median", "sd", "shift"}
    assert performance(normal(unknown, np.nan), np.ones(3)) == {}
    assert np.isnan(performance(normal([1], 1.0), np.ones(1))["bias"].mcse)


def test_a_constant_has_no_error():
    measures = performance(normal(np.full(7, 0.1), np.nan), np.full(7, np.nan))
    assert [m[:2] for m in measures.values()] == [(0.1, 0), (0.1, 0), (0, 0)]


def test_t_intervals_end_at_scipys_quantile():
    edge = stats.t.ppf(0.975, 4)
    found = Replications(np.array([edge - 1e-9, edge + 1e-9]), np.ones(2), np.full(2, 4.0))
    assert covered(found, np.zeros(2)).tolist() == [1, 0]


def test_monte_carlo_errors_match_the_spread_between_repeated_studies():
    """Skewed and biased estimates, as those of a variance are."""
    rng = np.random.default_rng(1)
    runs = []
    for _ in range(500):
        complete = rng.gamma(4, 0.25, 400)
        found = normal(complete + rng.normal(0.4, 0.2, 400), rng.uniform(0.3, 0.7, 400))
        runs.append(performance(found, np.ones(400), normal(complete, 0.5)))
    for name in set(runs[0]) - {"truth"}:
        values, errors, _ = np.array([run[name] for run in runs]).T
        # The SD of 500 values is itself uncertain by 3%; this allows four times that.
        assert errors.mean() == pytest.approx(values.std(), rel=0.13), name
