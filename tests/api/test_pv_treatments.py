"""pv with groups, several scales, a reporting metric, and each treatment of omissions."""

import numpy as np
import pandas as pd
import pytest
from irt_data import random_items, simulate
from numpy.testing import assert_allclose
from scipy.special import expit

import itemgaps
from itemgaps import InputError

STUDENTS = 3000


def values(result, stem="PV"):
    return result.frame.filter(regex=rf"^{stem}\d+$").to_numpy().T


@pytest.fixture(scope="module")
def omitting():
    """Two equally able countries. In B far more is omitted, and the weak omit more in both."""
    rng = np.random.default_rng(0)
    ability, in_b = rng.normal(size=STUDENTS), np.arange(STUDENTS) % 2
    scores = simulate(rng, random_items(rng, "2pl", 16), ability)
    propensity = 0.7 * ability + 0.7 * rng.normal(size=STUDENTS)
    scores[rng.random(scores.shape) < expit(in_b - 2 - 1.5 * propensity)[:, None]] = 9
    scores[rng.random(STUDENTS) < 0.2, -4:] = 6
    frame = pd.DataFrame(scores.astype(int)).add_prefix("Q")
    return frame.assign(country=np.where(in_b, "B", "A")), ability


def run(frame, **options):
    codes = {"items": "Q*", "omitted": 9, "not_reached": 6}
    return itemgaps.pv(frame, categorical="country", **codes | {"draws": 10} | options)


def gap(result):
    return values(result)[:, 1::2].mean() - values(result)[:, ::2].mean()


def test_an_odds_ratio_of_one_is_the_ignorable_analysis(omitting):
    ignorable = run(omitting[0], only=True)
    pd.testing.assert_frame_equal(run(omitting[0], only=True, odds_ratio=1).frame, ignorable.frame)
    nearly = run(omitting[0], odds_ratio=1.001)
    assert gap(nearly) == pytest.approx(gap(ignorable), abs=0.03)
    assert_allclose(nearly.tidy()["estimate"], ignorable.tidy()["estimate"], atol=0.02)


@pytest.mark.parametrize("wrong", ["omitted", "all"])
def test_a_large_odds_ratio_scores_omissions_wrong(omitting, wrong):
    shifted = run(omitting[0], odds_ratio=1e9, shift_not_reached=wrong == "all")
    scored = run(omitting[0], wrong=wrong)
    assert_allclose(shifted.tidy()["estimate"], scored.tidy()["estimate"], atol=2e-3)
    assert gap(shifted) == pytest.approx(gap(scored), abs=0.03)
    assert gap(scored) < -0.2
    assert "100% of the omitted answers would be wrong" in str(shifted)


@pytest.mark.parametrize(
    ("options", "rates"),
    [
        ({}, ["omitted", "not-reached"]),
        ({"odds_ratio": 1}, ["not-reached"]),
        ({"wrong": "omitted"}, ["not-reached"]),
        ({"propensity": True}, ["not-reached"]),
        ({"wrong": "all"}, []),
        ({"only": True}, []),
    ],
)
def test_a_chosen_treatment_replaces_the_rate_of_omissions(omitting, options, rates):
    held = run(omitting[0][:600], draws=1, **options).conditioned_on
    assert held == ["country", *(f"the rate of {kind} responses" for kind in rates)]


def test_the_true_odds_ratio_recovers_the_gap_between_countries():
    """In B a third of the answers are omitted, with five times the odds where they are wrong."""
    rng = np.random.default_rng(0)
    ability, in_b = rng.normal(size=STUDENTS), np.arange(STUDENTS) % 2
    whole = pd.DataFrame(simulate(rng, random_items(rng, "2pl", 16), ability)).add_prefix("Q")
    odds = in_b[:, None] * np.where(whole == 0, 1, 1 / 5)
    gaps = whole.mask(rng.random(whole.shape) < odds / (1 + odds), 9)
    whole, gaps = (one.assign(country=np.where(in_b, "B", "A")) for one in (whole, gaps))
    complete = gap(run(whole))
    assert gap(run(gaps, odds_ratio=1)) > complete + 0.3
    assert gap(run(gaps, odds_ratio=5)) == pytest.approx(complete, abs=0.05)


def test_pairs_that_a_long_file_lacks_are_no_predictor(omitting):
    long = omitting[0][:400].reset_index(names="person").melt(["person", "country"], None, "item")
    long = long[long["value"] < 2].rename(columns={"value": "score"})
    assert itemgaps.pv(long).conditioned_on == ["country"]


def test_the_propensity_recovers_those_who_omit_most(omitting):
    frame, ability = omitting
    most = (frame.filter(like="Q") == 9).mean(axis=1).to_numpy() > 0.5
    modelled, skipped = run(frame, propensity=True), run(frame, odds_ratio=1)
    truth = (ability[most].mean() - ability.mean()) / ability.std()
    assert values(modelled, "ability_PV")[:, most].mean() == pytest.approx(truth, abs=0.1)
    assert values(skipped)[:, most].mean() > truth + 0.25
    assert modelled.correlations["correlation"].item() > 0.5


def test_two_treatments_at_once_are_refused(omitting):
    with pytest.raises(InputError, match="both treat omissions"):
        run(omitting[0], odds_ratio=3, wrong="omitted")


@pytest.mark.parametrize("only", [False, True])
def test_scales_keep_their_correlations_and_each_groups_spread(only):
    rng = np.random.default_rng(1)
    wide = np.arange(STUDENTS) % 2 == 1
    truth = (0.9 * rng.normal(size=STUDENTS) + 0.44 * rng.normal(size=(3, STUDENTS))) * (
        1 + wide / 2
    )
    tests = {
        name: simulate(rng, random_items(rng, "2pl", 10), a)
        for name, a in zip("msr", truth, strict=True)
    }
    frame = pd.concat([pd.DataFrame(s).add_prefix(name) for name, s in tests.items()], axis=1)
    scales = {"math": "m*", "science": "s*", "reading": "r*"}
    result = itemgaps.pv(frame.assign(g=wide * 1), scales=scales, group="g", only=only)
    expected = np.corrcoef(truth)[np.triu_indices(3, 1)]
    assert_allclose(result.correlations["correlation"], expected, atol=0.035)
    for name in scales:
        drawn = values(result, f"{name}_PV")
        assert drawn[:, wide].std() / drawn[:, ~wide].std() == pytest.approx(1.5, abs=0.12)
    assert list(result.to_dict()["scales"]) == list(scales)


def test_the_metric_sets_the_weighted_mean_and_sd_and_moves_the_regression(frame):
    options = {"items": "Q*", "weights": "weight", "background": "girl"}
    plain, scaled = itemgaps.pv(frame, **options), itemgaps.pv(frame, metric="500,100", **options)
    drawn, weights = values(scaled), frame["weight"]
    assert np.average(drawn, axis=1, weights=weights).mean() == pytest.approx(500)
    sds = [np.sqrt(np.cov(one, aweights=weights, ddof=0)) for one in drawn]
    assert np.mean(sds) == pytest.approx(100)
    a, b = scaled.metric["ability"].values()
    assert_allclose(drawn, a + b * values(plain))
    moved = plain.tidy()["estimate"] * [b, b, b**2] + [a, 0, 0]
    assert_allclose(scaled.tidy()["estimate"], moved)


def test_the_metric_takes_the_weights_that_summarise_will_take(frame):
    high = frame.filter(regex="^Q").eq(1).sum(axis=1)
    assessment = frame.drop(columns="weight").assign(TOTWGT=1 + high)
    scaled = itemgaps.pv(assessment, items="Q*", metric="500,100")
    assert itemgaps.summarise(scaled).means["estimate"][0] == pytest.approx(500)
    assert values(scaled).mean() < 490
    assert "weighted by TOTWGT" in str(scaled)


@pytest.mark.parametrize("metric", ["500", "500,0", "a,b", "500,100,1", (float("nan"), 1)])
def test_a_metric_is_a_mean_and_an_sd(frame, metric):
    with pytest.raises(InputError, match="a mean and a positive SD"):
        itemgaps.pv(frame, items="Q*", metric=metric)
