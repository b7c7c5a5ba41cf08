import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from irt_data import dataset, log_joint, random_items, simulate
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError, InputError
from itemgaps.models.irt.calibration import calibrate
from itemgaps.models.irt.ties import Equal, Fixed, Freed

MEANS, VARIANCES = np.array([0, 0.6, -0.4]), np.array([1, 0.5, 1.8])


def countries(seed, model="2pl", persons=1500, items=10):
    rng = np.random.default_rng(seed)
    truth, codes = random_items(rng, model, items), np.arange(persons) % 3
    ability = rng.normal(MEANS[codes], np.sqrt(VARIANCES[codes]))
    return simulate(rng, truth, ability), Factor(codes, ("A", "B", "C")), truth, ability


@pytest.mark.parametrize(
    "name",
    [
        "pirls4_omit_missing_rasch",
        "pirls4_omit_missing_2pl",
        "pirls4_omit_wrong_rasch",
        "pirls4_omit_wrong_2pl",
        "pisa06_read_2pl",
    ],
)
def test_groups_agree_with_tam(name, reference_data):
    tam = json.loads((reference_data / f"{name}.json").read_text())
    frame, items = pd.read_csv(reference_data / tam["data"]), pd.DataFrame(tam["item_parameters"])
    scores = frame[items.columns].replace(9, 0 if tam.get("omitted") == "wrong" else np.nan)
    weights = frame[tam["weight"]].to_numpy() if "weight" in tam else None
    levels = tuple(tam["groups"])
    codes = pd.Categorical(frame["cnt" if "cnt" in frame else "country"], levels).codes
    data = dataset(scores.to_numpy(float), weights)
    found = calibrate(data, tam["model"].lower(), groups=Factor(codes, levels), se=True)

    groups = pd.DataFrame(tam["groups"])
    assert found.items.loglik == pytest.approx(tam["loglik"], abs=1e-3)
    assert_allclose(found.estimates.means, groups.loc["mean"], atol=1e-3)
    assert_allclose(found.estimates.variances, groups.loc["variance"], atol=1e-3)
    assert_allclose([found.items.a, found.items.b[:, 0]], items.loc[["a", "b"]], atol=1e-3)
    assert np.isnan(found.errors.means).tolist() == [level == levels[0] for level in levels]


def test_the_likelihood_of_groups_is_that_of_their_own_populations():
    scores, groups, truth, _ = countries(1, "mixed")
    found = calibrate(dataset(scores), truth.model, groups=groups)
    populations = zip(found.estimates.means, found.estimates.variances, strict=True)
    slow = sum(
        logsumexp(log_joint(scores[groups.codes == g], found.items, *population), axis=1).sum()
        for g, population in enumerate(populations)
    )
    assert found.items.loglik == pytest.approx(slow, abs=1e-3)


@pytest.mark.parametrize("anchored", [False, True])
def test_estimates_of_groups_scatter_around_the_truth_by_their_standard_errors(anchored):
    rng = np.random.default_rng(2)
    truth, groups = random_items(rng, "2pl", 10), Factor(np.arange(1500) % 3, ("A", "B", "C"))
    x, weights = rng.normal(2 + groups.codes / 2), rng.lognormal(0, 0.5, 1500)
    anchors = truth.for_names(truth.names[:3]) if anchored else None
    options = {"groups": groups, "covariates": {"x": x}, "anchors": anchors, "se": True}
    deviations = []
    for _ in range(150):
        ability = rng.normal(MEANS[groups.codes] + 0.2 * x, np.sqrt(VARIANCES[groups.codes]))
        found = calibrate(dataset(simulate(rng, truth, ability), weights), "2pl", **options)
        estimates, errors = (
            np.r_[part.means, part.variances, part.effects, part.b[-1]]
            for part in (found.estimates, found.errors)
        )
        z = (estimates - np.r_[MEANS, VARIANCES, 0.2, truth.b[-1]]) / errors
        deviations.append(z if anchored else np.delete(z, [0, 3]))
    # Four standard errors of the mean and of the SD of 150 standard normal values.
    assert_allclose(np.mean(deviations, axis=0), 0, atol=0.33)
    assert_allclose(np.std(deviations, axis=0), 1, atol=0.23)


@pytest.mark.parametrize(("model", "unit_slope"), [("2pl", "rasch"), ("gpcm", "pcm")])
def test_one_slope_for_all_items_is_the_rasch_model_in_another_unit(model, unit_slope):
    data = dataset(countries(3, model)[0])
    rasch = calibrate(data, unit_slope, se=True)
    tied = calibrate(data, model, ties=[Equal("a")], se=True)
    sd = np.sqrt(rasch.items.variance)
    assert tied.aic == pytest.approx(rasch.aic, abs=1e-3)
    assert_allclose(tied.items.a, sd, atol=1e-3)
    assert_allclose(tied.items.b * sd, rasch.items.b, atol=1e-3)
    assert_allclose(tied.errors.a, rasch.errors.variances[0] / (2 * sd), rtol=5e-3)
    fixed = calibrate(data, model, ties=[Fixed("a", 1)])
    assert_allclose(fixed.items.b, rasch.items.b, atol=1e-3)


def test_groups_with_equal_populations_are_one_group():
    scores, groups, *_ = countries(4)
    data, ties = dataset(scores), [Equal("mean"), Equal("variance")]
    tied, one = calibrate(data, "2pl", groups=groups, ties=ties), calibrate(data, "2pl")
    assert tied.aic == pytest.approx(one.aic, abs=1e-3)
    assert_allclose(tied.items.b, one.items.b, atol=1e-3)


def test_groups_with_one_variance_are_a_covariate():
    scores, groups, *_ = countries(5)
    tied = calibrate(dataset(scores), "2pl", groups=groups, ties=[Equal("variance")], se=True)
    regressed = calibrate(dataset(scores), "2pl", covariates={"g": groups}, se=True)
    assert_allclose(tied.estimates.means[1:], regressed.estimates.effects, atol=1e-3)
    assert_allclose(tied.errors.means[1:], regressed.errors.effects, rtol=5e-3)
    assert_allclose(tied.errors.b, regressed.errors.b, rtol=5e-3)


def test_a_fixed_population_sets_the_origin_and_the_unit():
    scores, groups, *_ = countries(6)
    usual = calibrate(dataset(scores), "2pl", groups=groups)
    ties = [Fixed("mean", 2, ["B"]), Fixed("variance", 4, ["B"])]
    moved = calibrate(dataset(scores), "2pl", groups=groups, ties=ties)
    mean, sd = usual.estimates.means[1], np.sqrt(usual.estimates.variances[1])
    assert_allclose(moved.items.b, 2 + 2 * (usual.items.b - mean) / sd, atol=1e-3)


def test_fixed_items_are_anchors():
    scores, _, truth, _ = countries(7, "gpcm")
    ties = [Fixed("b", truth.b[1], ["2"]), Fixed("a", truth.a[1], ["2"])]
    fixed = calibrate(dataset(scores), "gpcm", ties=ties)
    anchored = calibrate(dataset(scores), "gpcm", anchors=truth.for_names(truth.names[1:2]))
    assert fixed.status.tolist() == anchored.status.tolist()
    assert_allclose(fixed.items.b, anchored.items.b, atol=1e-3)


def test_a_lower_asymptote_can_be_fixed_or_shared():
    scores, groups, *_ = countries(8, "3pl", persons=15_000)
    ties = [Fixed("c", 0.15, ["1", "2"]), Equal("c", list("3456789"))]
    found = calibrate(dataset(scores), "3pl", groups=groups, ties=ties, se=True)
    assert_allclose(found.items.c[:2], 0.15)
    assert np.ptp(found.items.c[2:9]) == 0
    assert found.items.c[2] == pytest.approx(0.15, abs=3 * found.errors.c[2])


@pytest.mark.parametrize("parameters", [["b"], ["a", "b"]])
def test_an_item_freed_in_a_group_shows_its_difference_and_leaves_the_mean_right(parameters):
    scores, groups, truth, ability = countries(9, persons=15_000)
    second, harder = groups.codes == 1, replace(truth, b=truth.b + 1.5)
    scores[second, 2] = simulate(np.random.default_rng(9), harder, ability[second])[:, 2]
    common = calibrate(dataset(scores), "2pl", groups=groups)
    ties = [Freed("3", "B", parameters)]
    freed = calibrate(dataset(scores), "2pl", groups=groups, ties=ties, se=True)
    assert freed.items.names[-1] == "3[B]"
    assert freed.n_scores[[2, -1]].tolist() == [10_000, 5000]
    assert freed.n_parameters == common.n_parameters + len(parameters)
    assert (freed.items.a[-1] == freed.items.a[2]) == ("a" not in parameters)
    assert freed.items.b[-1, 0] == pytest.approx(harder.b[2, 0], abs=3 * freed.errors.b[-1, 0])
    errors = np.abs([fit.estimates.means[1] - MEANS[1] for fit in (freed, common)])
    assert errors[0] < 3 * freed.errors.means[1] < errors[1]


def test_groups_without_common_items_are_refused_unless_their_populations_are_tied():
    scores, groups, *_ = countries(10)
    scores[groups.codes == 2, :5] = scores[groups.codes < 2, 5:] = np.nan
    with pytest.raises(EstimationError, match="No item links the group C"):
        calibrate(dataset(scores), "rasch", groups=groups)
    tied = calibrate(dataset(scores), "rasch", groups=groups, ties=[Equal("mean", ["B", "C"])])
    assert tied.estimates.means[1] == tied.estimates.means[2]


@pytest.mark.parametrize("answers", [1, 0, np.nan, np.arange(10) % 2])
def test_a_group_that_has_no_estimate_is_named(answers):
    scores, groups, *_ = countries(11)
    scores[groups.codes == 1] = answers
    with pytest.raises(EstimationError, match="the group B"):
        calibrate(dataset(scores), "rasch", groups=groups)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ties": [Equal("slope")]}, "Unknown parameter 'slope'"),
        ({"ties": [Equal("a", ["1", "Q2"])]}, "Unknown item 'Q2'"),
        ({"ties": [Freed("1", "D")]}, "Unknown group 'D'"),
        ({"ties": [Freed("1", "B"), Freed("1", "B")]}, "freed twice"),
        ({"ties": [Freed("1", "B", ["a"])]}, "whose a is equal too"),
        ({"ties": [Fixed("b", 0, ["1"])]}, "whose a is fixed too"),
        ({"ties": [Fixed("a", 1), Fixed("b", [0, 1])]}, "same number of thresholds"),
        ({"ties": [Fixed("c", 0.2, ["1"])]}, "Only 3pl items"),
        ({"ties": [Fixed("variance", 0)]}, "between 0 and inf"),
        ({"ties": [Fixed("a", 1, ["1"]), Fixed("a", 2, ["2"]), Equal("a")]}, "conflicts"),
        ({"covariates": {"north": np.arange(1500) % 3 // 2 * 1.0}}, "north cannot be told"),
        ({"groups": Factor(np.arange(1500) % 3 - 1, ("A", "B"))}, "Every person"),
        ({"groups": Factor(np.arange(1500) % 2, ("A", "B", "C"))}, "group C has no person"),
        ({"model": ["2pl", "3pl"]}, "2 models for 10 items"),
    ],
)
def test_a_mistake_is_named(options, message):
    scores, groups, *_ = countries(12)
    with pytest.raises(InputError, match=message):
        calibrate(dataset(scores), **{"model": "2pl", "groups": groups} | options)
