from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from irt_data import NODES, dataset, log_joint, random_items, simulate, slow_loglik
from numpy.testing import assert_allclose
from scipy.special import softmax

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Factor
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.calibration import calibrate, calibrate_items, default_priors
from itemgaps.models.irt.information import covariance
from itemgaps.models.irt.optimise import maximise
from itemgaps.models.irt.problem import set_up
from itemgaps.models.irt.ties import Equal, Fixed, Freed
from itemgaps.models.kernels import simd
from itemgaps.models.kernels.jit import kernel
from itemgaps.wording import speaking

MODELS = ["rasch", "2pl", "3pl", "pcm", "gpcm", "graded", "mixed"]
GROUPS = Factor(np.arange(500) % 7 // 3, ("A", "B", "C"))
STRUCTURES = {
    "one group": {},
    "groups": {"groups": GROUPS},
    "ties": {
        "groups": GROUPS,
        "ties": [
            Equal("a", ["2", "3", "4"]),
            Equal("b", ["3", "5"]),
            Equal("a", ["3", "5"]),
            Equal("c"),
            Equal("variance", ["B", "C"]),
            Freed("8", "B", ["b"]),
        ],
    },
}
seeds = st.integers(0, 2**32 - 1)


def sample(seed, model, persons=500, items=8, missing=0.2, sd=1.0):
    rng = np.random.default_rng(seed)
    truth = random_items(rng, model, items)
    return simulate(rng, truth, rng.normal(0, sd, persons), missing), truth


def fit(scores, model, weights=None, **options):
    return calibrate(dataset(scores, weights), model, **options)


def maximum(scores, model, weights=None, **options):
    problem = set_up(dataset(scores, weights), model, default_priors(model), **options)
    return maximise(problem, 1e-7)[0]


def central_differences(point, quantity):
    """The derivative of an attribute of the point along each free parameter."""

    def at(step):
        return getattr(point.problem.evaluate(point.vector + step, point.grids), quantity)

    return np.array([(at(step) - at(-step)) / 2e-5 for step in 1e-5 * np.eye(len(point.vector))])


def test_the_vector_exponential_equals_numpys():
    @kernel
    def exponentiate(values):
        for q in range(0, len(values), 16):
            simd.store(values, q, simd.exp(simd.load(values, q, 16)))

    values = -np.geomspace(1e-9, 299, 1600)
    expected = np.exp(values)
    exponentiate(values)
    assert_allclose(values, expected, rtol=1e-13)


@given(seeds, st.sampled_from(MODELS), st.sampled_from(list(STRUCTURES)))
def test_the_gradient_equals_the_numerical_one(seed, model, structure):
    rng = np.random.default_rng(seed)
    scores, truth = sample(seed, model)
    options = {"weights": rng.uniform(0.5, 2, 500), "covariates": {"x": rng.normal(size=500)}}
    best = maximum(scores, truth.model, **options, **STRUCTURES[structure])
    point = best.problem.evaluate(best.vector + rng.uniform(0, 0.2, len(best.vector)), best.grids)
    assert_allclose(point.gradient, central_differences(point, "objective"), atol=1e-5)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("items", [8, 30])
@pytest.mark.parametrize("model", MODELS)
def test_standard_errors_equal_those_of_the_numerical_hessian(model, items, structure):
    scores, truth = sample(1, model, items=items)
    covariates = {"x": np.arange(500.0) % 3}
    point = maximum(scores, truth.model, covariates=covariates, **STRUCTURES[structure])
    numerical = np.linalg.inv(-central_differences(point, "gradient"))
    assert_allclose(np.sqrt(np.diag(covariance(point))), np.sqrt(np.diag(numerical)), rtol=5e-3)


@pytest.mark.parametrize(("count", "model"), [(2, "2pl"), (3, "graded"), (3, "3pl")])
def test_standard_errors_of_several_scales_are_near_those_of_the_numerical_hessian(count, model):
    """Their curvature is that of expectation propagation, hence the wider tolerance."""
    rng = np.random.default_rng(0)
    abilities = 0.7 * rng.normal(size=500) + 0.7 * rng.normal(size=(count, 500))
    scores = np.hstack([simulate(rng, random_items(rng, model, 6), own, 0.1) for own in abilities])
    scale = Factor(np.arange(count).repeat(6), tuple("uvw"[:count]))
    data, covariates = replace(dataset(scores, None), scale=scale), {"x": np.arange(500.0) % 3}
    point = calibrate(data, model, covariates=covariates).point

    def gradient(step):
        return point.problem.evaluate(point.vector + step, point.grids).gradient

    hessian = [
        (gradient(-step) - gradient(step)) / 2e-3 for step in 1e-3 * np.eye(len(point.vector))
    ]
    expected = np.sqrt(np.diag(np.linalg.inv(hessian)))
    assert_allclose(np.sqrt(np.diag(covariance(point))), expected, rtol=0.05)


def test_a_mixed_test_recovers_its_items():
    scores, truth = sample(10, "mixed", persons=20_000, items=18)
    found = fit(scores, truth.model, se=True)
    assert found.items.model_name == "2pl + 3pl + gpcm"
    assert found.items.loglik == pytest.approx(slow_loglik(scores, found.items), abs=1e-3)
    assert found.n_parameters == 18 + truth.top_scores.sum() + 6
    for name in "abc":
        estimates, errors = getattr(found.items, name), getattr(found.errors, name)
        # What the model lacks is exact, and has no standard error.
        within = 4 * np.nan_to_num(errors)
        assert not np.any(np.abs(estimates - getattr(truth, name)) > within)
        assert within.max() < 0.7


def test_anchors_of_other_models_keep_them():
    scores, truth = sample(11, "mixed", persons=3000, items=9)
    found = fit(scores, "2pl", anchors=truth.for_names(truth.names[:8]), se=True)
    assert found.items.models[[0, 1, 2, 8]].tolist() == ["3pl", "gpcm", "2pl", "2pl"]
    assert_allclose(found.items.b[:8], truth.b[:8])
    assert found.items.b[8, 0] == pytest.approx(truth.b[8, 0], abs=3 * found.errors.b[8, 0])


def test_weighted_standard_errors_describe_the_spread_of_the_estimates():
    rng = np.random.default_rng(2)
    truth, weights = random_items(rng, "rasch", 6), rng.lognormal(0, 0.9, 600)
    estimates, errors = [], []
    for _ in range(150):
        scores = simulate(rng, truth, rng.normal(size=600))
        result = fit(scores, "rasch", weights, se=True)
        estimates.append(result.items.b)
        errors.append(result.errors.b)
    # Ignoring the weights would make the ratio about 1.5.
    assert np.std(estimates, axis=0).mean() / np.mean(errors) == pytest.approx(1, abs=0.1)


@given(seeds, st.sampled_from(MODELS))
def test_reordering_persons_and_items_changes_nothing(seed, model):
    scores, truth = sample(seed, model)
    rng = np.random.default_rng(seed)
    persons, items = rng.permutation(500), rng.permutation(8)
    first = fit(scores, truth.models).items
    second = fit(scores[persons][:, items], truth.models[items]).items
    assert second.loglik == pytest.approx(first.loglik, abs=1e-3)
    assert_allclose(second.b, first.b[items], atol=2e-3)


@given(seeds, st.sampled_from(["rasch", "2pl"]))
def test_flipping_the_scores_flips_the_difficulties(seed, model):
    scores, _ = sample(seed, model)
    first, second = fit(scores, model).items, fit(1 - scores, model).items
    assert_allclose(second.b, -first.b, atol=2e-3)
    assert_allclose(second.a, first.a, atol=2e-3)


def test_small_random_designs_give_a_maximum_or_a_diagnosis():
    maxima = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        model = ["rasch", "2pl", "pcm", "gpcm"][seed % 4]
        persons, count = rng.integers(5, 150), rng.integers(2, 12)
        missing, sd = rng.uniform(0, 0.6), rng.uniform(0.2, 3)
        scores, truth = sample(seed, model, persons, count, missing, sd)
        try:
            items = fit(scores, model).items
        except EstimationError as error:
            assert "did not converge" not in str(error)
            continue
        maxima += 1
        assert items.loglik == pytest.approx(slow_loglik(scores, items), abs=1e-3)
        assert items.loglik >= slow_loglik(scores, replace(truth, variance=sd**2))
    # Many designs are too small to have an estimate, but most have one.
    assert maxima > 30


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


@pytest.mark.parametrize("omitted", ["missing", "wrong"])
@pytest.mark.parametrize("not_reached", ["missing", "wrong"])
def test_a_study_skips_each_kind_of_gap_or_scores_it_wrong(omitted, not_reached):
    scores, _ = sample(6, "rasch")
    gaps, last = np.isnan(scores), np.arange(8) == 7
    data = dataset(np.where(gaps, np.where(last, NOT_REACHED, OMITTED), scores))
    found = calibrate_items(data, model="rasch", omitted=omitted, not_reached=not_reached)
    scores[gaps & (np.where(last, not_reached, omitted) == "wrong")] = 0
    assert_allclose(found.b, fit(scores, "rasch").items.b, atol=1e-3)


def test_a_repeated_item_is_named():
    scores, _ = sample(7, "2pl", missing=0)
    with pytest.raises(EstimationError, match=r"slope of 1, 9 grows .* either (1 or 9|9 or 1)"):
        fit(np.column_stack([scores, scores[:, 0]]), "2pl")


@pytest.mark.parametrize("priors", [False, True])
@pytest.mark.parametrize(("rule", "model"), [(np.min, "2pl"), (np.max, "2pl"), (np.sum, "gpcm")])
def test_the_parts_of_a_derived_item_are_named(rule, model, priors):
    scores, _ = sample(7, "2pl", persons=2000, missing=0)
    scores = np.column_stack([scores, rule(scores[:, [2, 5]], axis=1)])
    with pytest.raises(EstimationError, match="Leave out either 9 or 3, 6") as refusal:
        fit(scores, model, priors=priors)
    assert "priors" not in str(refusal.value)
    assert fit(scores[:, :8], model, priors=priors).items.converged
    assert fit(np.delete(scores, [2, 5], axis=1), model, priors=priors).items.converged


def test_a_study_is_told_of_its_own_option_for_a_small_sample():
    data = dataset(sample(0, "2pl", persons=15)[0])
    with speaking("study file"), pytest.raises(EstimationError, match="`priors: true`"):
        calibrate_items(data, model="2pl")
    assert calibrate_items(data, model="2pl", priors=True).converged


def test_one_person_is_scored_only_where_the_population_is_fixed():
    truth = replace(sample(0, "rasch", items=4)[1], b=np.array([[-1.0], [0.0], [0.5], [1.0]]))
    scores = np.array([[1.0, 1, 0, 1]])
    with pytest.raises(EstimationError, match="cannot be estimated from 1 person"):
        fit(scores, "rasch", anchors=truth)
    found = fit(scores, "rasch", anchors=truth, ties=[Fixed("mean", 0), Fixed("variance", 1)])
    posterior = softmax(log_joint(scores, truth, 0.0, 1.0))[0]
    assert_allclose(found.eaps, posterior @ NODES, atol=1e-5)
    assert_allclose(found.eap_sds**2, posterior @ (NODES - found.eaps) ** 2, atol=1e-5)


def test_an_items_known_categories_decide_which_models_suit_it():
    data = dataset(sample(0, "2pl")[0])
    known = replace(data, categories=np.array([3, 2, 2, 2, 2, 2, 2, 2]))
    with pytest.raises(InputError, match=r"higher scores \(1\)"):
        calibrate(known, "2pl")
    found, plain = calibrate(known, "gpcm").items, calibrate(data, "2pl").items
    assert_allclose(found.b, np.column_stack([plain.b, np.full(8, np.nan)]), atol=1e-3)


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
