from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from irt_data import dataset, random_items, simulate, slow_loglik
from numpy.testing import assert_allclose

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.calibration import calibrate, calibrate_items, default_priors
from itemgaps.models.irt.information import covariance
from itemgaps.models.irt.uncertainty import standard_errors
from itemgaps.models.kernels import simd
from itemgaps.models.kernels.jit import kernel

MODELS = ["rasch", "2pl", "3pl", "pcm", "gpcm"]
seeds = st.integers(0, 2**32 - 1)


def sample(seed, model, persons=500, items=8, missing=0.2, sd=1.0):
    rng = np.random.default_rng(seed)
    truth = random_items(rng, model, items)
    return simulate(rng, truth, rng.normal(0, sd, persons), missing), truth


def fit(scores, model, **options):
    return calibrate(dataset(scores), model, default_priors(model), **options)


def central_differences(point, quantity):
    """The derivative of an attribute of the point along each free parameter."""
    problem = point.problem

    def at(step):
        return getattr(problem.evaluate(point.vector + step, point.grid), quantity)

    steps = 1e-5 * np.eye(len(point.vector))[problem.free]
    return np.array([(at(step) - at(-step)) / 2e-5 for step in steps])


def test_the_vector_exponential_equals_numpys():
    @kernel
    def exponentiate(values):
        for q in range(0, len(values), 16):
            simd.store(values, q, simd.exp(simd.load(values, q, 16)))

    values = -np.geomspace(1e-9, 299, 1600)
    expected = np.exp(values)
    exponentiate(values)
    assert_allclose(values, expected, rtol=1e-13)


@given(seeds, st.sampled_from(MODELS))
def test_the_gradient_equals_the_numerical_one(seed, model):
    rng = np.random.default_rng(seed)
    options = {"weights": rng.uniform(0.5, 2, 500), "covariates": {"x": rng.normal(size=500)}}
    best = fit(sample(seed, model)[0], model, **options).point
    free = best.problem.free
    point = best.problem.evaluate(best.vector + free * rng.uniform(0, 0.2, len(free)), best.grid)
    assert_allclose(point.gradient[free], central_differences(point, "objective"), atol=1e-5)


@pytest.mark.parametrize("items", [8, 30])
@pytest.mark.parametrize("model", MODELS)
def test_standard_errors_equal_those_of_the_numerical_hessian(model, items):
    scores, _ = sample(1, model, items=items)
    point = fit(scores, model, covariates={"x": np.arange(500.0) % 3}).point
    hessian = central_differences(point, "gradient")[:, point.problem.free]
    ours = np.sqrt(np.diag(covariance(point, dataset(scores))))
    assert_allclose(ours, np.sqrt(np.diag(np.linalg.inv(-hessian))), rtol=5e-3)


def test_weighted_standard_errors_describe_the_spread_of_the_estimates():
    rng = np.random.default_rng(2)
    truth, weights = random_items(rng, "rasch", 6), rng.lognormal(0, 0.9, 600)
    estimates, errors = [], []
    for _ in range(150):
        scores = simulate(rng, truth, rng.normal(size=600))
        result = fit(scores, "rasch", weights=weights)
        estimates.append(result.items.b)
        errors.append(standard_errors(result, dataset(scores)).b)
    # Ignoring the weights would make the ratio about 1.5.
    assert np.std(estimates, axis=0).mean() / np.mean(errors) == pytest.approx(1, abs=0.1)


@given(seeds, st.sampled_from(MODELS))
def test_reordering_persons_and_items_changes_nothing(seed, model):
    scores, _ = sample(seed, model)
    rng = np.random.default_rng(seed)
    persons, items = rng.permutation(500), rng.permutation(8)
    first, second = fit(scores, model).items, fit(scores[persons][:, items], model).items
    assert second.loglik == pytest.approx(first.loglik, abs=1e-3)
    assert_allclose(second.b, first.b[items], atol=2e-3)


@given(seeds, st.sampled_from(["rasch", "2pl"]))
def test_flipping_the_scores_flips_the_difficulties(seed, model):
    scores, _ = sample(seed, model)
    first, second = fit(scores, model).items, fit(1 - scores, model).items
    assert_allclose(second.b, -first.b, atol=2e-3)
    assert_allclose(second.a, first.a, atol=2e-3)


@pytest.mark.parametrize("seed", range(60))
def test_a_small_random_design_gives_a_maximum_or_a_diagnosis(seed):
    rng = np.random.default_rng(seed)
    model = ["rasch", "2pl", "pcm", "gpcm"][seed % 4]
    size = rng.integers(5, 150), rng.integers(2, 12), rng.uniform(0, 0.6), rng.uniform(0.2, 3)
    scores, truth = sample(seed, model, *size)
    try:
        items = fit(scores, model).items
    except EstimationError:
        return
    assert items.converged
    assert items.loglik == pytest.approx(slow_loglik(scores, items), abs=1e-3)
    assert items.loglik >= slow_loglik(scores, replace(truth, variance=size[3] ** 2))


@pytest.mark.parametrize(("items", "sd"), [(1500, 1.0), (20, 4.0)], ids=["long", "spread out"])
def test_the_default_grid_is_fine_and_wide_enough(items, sd):
    scores, _ = sample(3, "rasch", persons=120, items=items, missing=0, sd=sd)
    result = fit(scores, "rasch").items
    assert result.converged
    assert result.loglik == pytest.approx(slow_loglik(scores, result), abs=1e-3)
    assert np.sqrt(result.variance) == pytest.approx(sd, rel=0.2)


def test_whole_weights_equal_repeated_persons():
    scores, _ = sample(4, "gpcm")
    weights = np.arange(500) % 4
    weighted = fit(scores, "gpcm", weights=weights.astype(float)).items
    assert_allclose(weighted.b, fit(scores.repeat(weights, axis=0), "gpcm").items.b, atol=1e-3)


def test_items_without_variation_have_no_estimate_and_change_no_other():
    scores, _ = sample(5, "2pl")
    padded = np.column_stack([scores, np.ones(500), np.zeros(500), np.full(500, np.nan)])
    items = fit(padded, "2pl").items
    assert np.isnan(items.b[8:]).all()
    assert_allclose(items.b[:8], fit(scores, "2pl").items.b, atol=1e-3)


def test_omitted_responses_are_skipped_or_scored_wrong():
    scores, _ = sample(6, "rasch")
    data = dataset(np.nan_to_num(scores, nan=-1))
    assert_allclose(calibrate_items(data, model="rasch").b, fit(scores, "rasch").items.b, atol=1e-3)
    wrong = calibrate_items(data, model="rasch", omitted="wrong")
    assert_allclose(wrong.b, fit(np.nan_to_num(scores), "rasch").items.b, atol=1e-3)


def test_a_repeated_item_is_named():
    scores, _ = sample(7, "2pl", missing=0)
    with pytest.raises(EstimationError, match="slope of 1, 9 grows without limit"):
        fit(np.column_stack([scores, scores[:, 0]]), "2pl")


def test_a_variance_at_zero_is_diagnosed():
    scores = np.tile(np.eye(4), (50, 1))
    with pytest.raises(EstimationError, match="variance of ability is estimated as zero"):
        fit(scores, "rasch")


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
def test_a_group_with_perfect_scores_is_diagnosed(model):
    scores, _ = sample(8, model)
    scores[:10] = 1
    group = Factor((np.arange(500) < 10).astype(np.int32), ("rest", "top"))
    with pytest.raises(EstimationError, match=r"effect of group\[top\] has no estimate"):
        fit(scores, model, covariates={"group": group})


def test_scores_that_do_not_suit_the_model_are_refused():
    scores, _ = sample(9, "pcm")
    with pytest.raises(InputError, match="Use the pcm or gpcm model"):
        fit(scores, "2pl")
    with pytest.raises(EstimationError, match="at least 3 items"):
        fit(scores[:, :2], "gpcm")
    scores[scores[:, 1] == 1, 1] = 0
    with pytest.raises(EstimationError, match="Item 2 has scores up to 3, but nobody scored 1"):
        fit(scores, "pcm")
