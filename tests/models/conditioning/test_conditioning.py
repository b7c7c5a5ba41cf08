from itertools import islice

import numpy as np
import pytest
from irt_data import NODES, dataset, log_joint, random_items, simulate
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from scipy.stats import kstest

from itemgaps.data.dataset import Factor, is_missing, numbered
from itemgaps.errors import EstimationError, InputError
from itemgaps.methods import conditioning
from itemgaps.models.conditioning.regression import regress
from itemgaps.models.model import Model
from itemgaps.models.population.draws import Conditions, population_draws
from itemgaps.models.predictors import Predictors


def two_levels(high):
    return Factor(high.astype(np.int32), ("low", "high"))


def fit(data, items, background, weights=None):
    weights = np.ones(data.n_persons) if weights is None else weights
    return regress(data, items, background, weights)


@pytest.fixture(scope="module")
def masked():
    """Rutkowski's worst case: 40% of bv2 is missing where bv1 is low."""
    rng = np.random.default_rng(1)
    bv1, bv2 = rng.random((2, 20_000)) < 0.5
    ability = rng.normal(1.1 * bv1 + 0.6 * bv2 - 0.85, 0.78)
    items = random_items(rng, "3pl", 30)
    full = dataset(simulate(rng, items, ability), bv1=two_levels(bv1), bv2=two_levels(bv2))
    return full, full.hide("bv2", ~bv1 & (rng.random(20_000) < 0.4)), Model(items=items)


def subgroup_means(method, data, model):
    sets = method(data, model, np.random.default_rng(2), imputations=10)
    tables = [(one.persons["ability"], one.persons["bv2"].codes) for one in sets]
    return np.mean([[np.nanmean(y[codes == k]) for k in (0, 1)] for y, codes in tables], axis=0)


@pytest.mark.parametrize(
    ("method", "shifts"),
    [
        # The composition shift is q / (2 - q) times half of bv1's gap.
        (conditioning.dummy_coding, [0.1375, 0.1375]),
        (conditioning.background_deletion, [0.1375, 0.1375]),
        # A fifth of the persons get a random level, which takes a fifth off the gap of 0.6.
        (conditioning.background_imputation, [0.06, -0.06]),
        (conditioning.joint_conditioning, [0, 0]),
    ],
)
def test_each_method_shifts_the_subgroup_means_as_theory_says(masked, method, shifts):
    full, data, model = masked
    baseline = subgroup_means(conditioning.dummy_coding, full, model)
    # A shift's sampling error is about 0.006 here.
    assert_allclose(subgroup_means(method, data, model) - baseline, shifts, atol=0.018)


def test_joint_conditioning_fills_the_gaps_and_keeps_what_was_observed(masked):
    _, data, model = masked
    drawn = next(conditioning.joint_conditioning(data, model, np.random.default_rng(0)))
    known = ~is_missing(data.persons["bv2"])
    assert not is_missing(drawn.persons["bv2"]).any()
    assert_array_equal(drawn.persons["bv2"].codes[known], data.persons["bv2"].codes[known])


def test_deletion_gives_no_ability_to_the_deleted(masked):
    _, data, model = masked
    drawn = next(conditioning.background_deletion(data, model, np.random.default_rng(0)))
    assert_array_equal(np.isnan(drawn.persons["ability"]), is_missing(data.persons["bv2"]))


def test_joint_conditioning_recovers_a_regression_on_incomplete_variables_of_every_kind():
    rng = np.random.default_rng(3)
    n = 12_000
    common, own = rng.normal(size=n), rng.normal(size=(4, n))
    girl = (common + own[0] > 0).astype(float)
    books = np.digitize(common + own[1], [-0.8, 0.8]).astype(np.int32)
    ses, income = 0.6 * common + own[2], 5e4 + 1e4 * (0.6 * common + own[3])

    def moments(girl, books, ses, income, ability):
        x = np.column_stack([np.ones(n), girl, books == 1, books == 2, ses, income / 1e4 - 5])
        related = np.corrcoef([girl, books, ses, income])[np.triu_indices(4, 1)]
        return np.r_[np.linalg.lstsq(x, ability)[0], x.mean(axis=0), related, ability.std()]

    ability = rng.normal(0.3 * girl + 0.4 * books + 0.3 * ses + 2e-5 * income - 1.5, 0.7)
    items = random_items(rng, "2pl", 20)
    scores = simulate(rng, items, ability)
    columns = {"girl": girl, "books": Factor(books, ("few", "some", "many"))}
    data = dataset(scores, ses=ses, income=income, **columns)
    for name in ("girl", "books", "ses", "income"):
        data = data.hide(name, rng.random(n) < expit(1 - scores.sum(axis=1) / 5))
    sets = conditioning.joint_conditioning(data, Model(items=items), rng, imputations=10)
    tables = [one.persons for one in sets]
    drawn = [
        moments(t["girl"], t["books"].codes, t["ses"], t["income"], t["ability"]) for t in tables
    ]
    assert set(tables[0]["girl"]) == {0, 1}
    assert_allclose(np.mean(drawn, axis=0), moments(girl, books, ses, income, ability), atol=0.04)


def test_joint_conditioning_follows_the_sampling_weights():
    rng = np.random.default_rng(4)
    high, heavy = rng.random((2, 8000)) < 0.5
    # The gap is 1 among the heavy and -1 among the others, so 0.8 in the weighted population.
    ability = rng.normal(np.where(heavy, 1, -1) * (high - 0.5), 0.8)
    items, weights = random_items(rng, "2pl", 12), np.where(heavy, 1.8, 0.2)
    data = dataset(simulate(rng, items, ability), x=two_levels(high)).hide(
        "x", rng.random(8000) < 0.4
    )
    background = {"x": data.persons["x"]}
    draws = population_draws(
        [[fit(data, items, background, weights)]] * 10, Conditions.alone(background), weights, rng
    )
    gaps = [np.polyfit(t["x"].codes, y[0], 1, w=np.sqrt(weights))[0] for y, t in islice(draws, 10)]
    assert np.mean(gaps) == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("length", [5, 1500])
def test_plausible_values_follow_the_exact_posterior(length):
    rng = np.random.default_rng(5)
    items = random_items(rng, "3pl", length)
    scores = simulate(rng, items, rng.normal(size=200))
    likelihood = fit(dataset(scores), items, {}).likelihood
    draws = np.array([likelihood.draw(np.zeros(200), 1.0, np.arange(200), rng) for _ in range(50)])
    below = np.cumsum(softmax(log_joint(scores, items, 0.0, 1.0), axis=1), axis=1)
    ranks = [np.interp(own, NODES + 0.01, cdf) for own, cdf in zip(draws.T, below, strict=True)]
    assert kstest(np.ravel(ranks), "uniform").pvalue > 0.01


def test_plausible_values_carry_the_regressions_uncertainty():
    rng = np.random.default_rng(6)
    items = random_items(rng, "rasch", 3)
    regression = fit(dataset(simulate(rng, items, rng.normal(size=2000))), items, {})
    between = np.var([regression.draw(rng).mean() for _ in range(1000)])
    # Rubin's total variance of the mean is the ML estimate's. Fixed parameters give 3/4 of it.
    assert regression.sd**2 / 2000 + between == pytest.approx(regression.covariance[0, 0], rel=0.1)


@pytest.mark.parametrize("answer", [1.0, 0.0, np.nan])
@pytest.mark.parametrize("method", [conditioning.dummy_coding, conditioning.joint_conditioning])
def test_a_group_that_the_scores_do_not_place_gets_sane_values(method, answer):
    rng = np.random.default_rng(7)
    items = random_items(rng, "3pl", 10)
    scores = simulate(rng, items, rng.normal(size=500))
    scores[:3] = answer
    data = dataset(scores, group=two_levels(np.arange(500) < 3), x=rng.normal(size=500))
    sets = method(data.hide("x", np.arange(500) % 5 == 4), Model(items=items), rng, imputations=20)
    assert max(np.abs(one.persons["ability"]).max() for one in sets) < 8


def test_a_variable_computed_from_the_scores_is_diagnosed():
    rng = np.random.default_rng(8)
    items = random_items(rng, "rasch", 20)
    scores = simulate(rng, items, rng.normal(size=500))
    with pytest.raises(EstimationError, match="computed from the scores"):
        fit(dataset(scores), items, {"total": scores.sum(axis=1)})


def test_one_person_is_too_few_for_a_population():
    items = random_items(np.random.default_rng(0), "rasch", 4)
    with pytest.raises(EstimationError, match="cannot be estimated from 1 person"):
        fit(dataset(np.array([[1.0, 1, 0, 1]])), items, {})
    with pytest.raises(EstimationError, match="cannot be estimated from 3 persons"):
        fit(dataset(np.tile([1.0, 1, 0, 1], (3, 1))), items, {})


def test_conditioning_without_items_says_what_to_add(masked):
    with pytest.raises(InputError, match=r"model\.calibration"):
        next(conditioning.dummy_coding(masked[1], Model(), np.random.default_rng(0)))


def test_a_variable_with_one_observed_level_takes_that_level():
    rng = np.random.default_rng(9)
    items = random_items(rng, "2pl", 10)
    data = dataset(simulate(rng, items, rng.normal(size=200)), x=two_levels(np.ones(200)))
    gappy = data.hide("x", np.arange(200) < 20)
    drawn = next(conditioning.joint_conditioning(gappy, Model(items=items), rng))
    assert_array_equal(drawn.persons["x"].codes, 1)


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="'pupil' alone makes 2,499"):
        Predictors.of({"pupil": numbered(2500)}, np.ones(2500))
