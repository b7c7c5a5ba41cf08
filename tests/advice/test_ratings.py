"""Advice on the methods for ratings."""

import shlex

import numpy as np
import pandas as pd
import pytest
from analyst import run, run_json

import itemgaps
from itemgaps import InputError
from itemgaps.analyse.summary import scales
from itemgaps.models.model import Model
from itemgaps.report.verdict import Verdict
from itemgaps.study.spec.load import load_study

SCALES = {"joy": "Q1:Q6", "fear": "Q7:Q12"}
QUICK = {"replications": 10, "cores": 1}


@pytest.fixture(scope="module")
def ratings():
    return itemgaps.example(name="questionnaire")[:400].filter(regex=r"student|^Q(\d|1[012])$")


@pytest.fixture(scope="module")
def advice(ratings, tmp_path_factory):
    options = {"methods": "item_mean,item_response", "out": tmp_path_factory.mktemp("advice")}
    return itemgaps.advise(ratings, scales=SCALES, **options, **QUICK)


def copy_of(advice):
    population, rng = load_study(advice.study).conditions[0].population, np.random.default_rng(0)
    return population.function(rng, rng, **population.settings)


def test_item_means_spoil_alpha_and_the_model_is_advised(advice):
    assert str(advice).startswith("Use item_response.")
    grid = advice.findings.grid()
    assert list(grid) == ["totals", "alpha", "H", "correlations", "coverage"]
    assert grid["alpha"]["item_mean"] is Verdict.FAILS
    assert Verdict.FAILS not in set(grid.loc["item_response"])


@pytest.mark.parametrize("informative", [False, True])
def test_the_real_answers_belie_item_means_only_where_gaps_go_with_them(informative, tmp_path):
    rng = np.random.default_rng(0)
    scores = np.digitize(rng.normal(size=(600, 1)) + rng.normal(0, 0.7, (600, 5)), [-1, 0, 1]) + 1
    gaps = rng.random((600, 4)) < (0.6 * (scores[:, :1] < 3) if informative else 0.3)
    frame = pd.DataFrame(scores).mask(np.c_[np.zeros(600, bool), gaps]).add_prefix("Q")
    advice = itemgaps.advise(frame, methods="item_response,item_mean", out=tmp_path, **QUICK)
    said = " ".join(advice.trial.verdict())
    assert ("Do not rely on item_mean for “total" in said) == informative


def test_the_simulated_copies_are_like_the_file(advice):
    data, truth = copy_of(advice)
    real = advice.trial.estimates.query("method == 'item_response'").set_index("parameter")
    copied = scales(data, Model(), reverse="Q3,Q6,Q9,Q12")
    assert set(truth.values) == set(real.index) == set(copied.names)
    for name, estimate in zip(copied.names, copied.estimates, strict=True):
        assert truth.values[name] == pytest.approx(real["estimate"][name], abs=real["se"][name])
        assert truth.values[name] == pytest.approx(estimate, abs=3 * real["se"][name])


def test_unnamed_scales_are_not_simulated_as_one(ratings, tmp_path):
    advice = itemgaps.advise(ratings, items="Q*", methods="item_mean", out=tmp_path, **QUICK)
    traits = load_study(advice.study).conditions[0].population.settings["traits"]
    assert traits == [1] * 6 + [2] * 6
    assert copy_of(advice)[0].scale is None
    assert "seem to measure 2 traits" in advice.about


@pytest.mark.parametrize(
    ("columns", "named"),
    [
        (r"student|Q", "--scale joy=Q1:Q6 --scale fear=Q7:Q12"),
        (r"student|Q[1-6]$", ""),
        (r"student|Q[1245]$", "--scores 1,2,3,4,5"),
    ],
    ids=["scales", "one scale", "nothing reversed"],
)
def test_the_commands_that_it_opens_with_give_its_estimates(ratings, columns, named, tmp_path):
    ratings.filter(regex=columns).fillna(-9).to_csv(path := tmp_path / "a b.csv", index=False)
    options = "--omitted=-9", "--methods", "two_way_error", "--replications", 10, "--cores", 1
    advice = run_json("advise", path, *named.split(), *options, "--out", tmp_path)
    run(*shlex.split(advice["recommendation"]["command"])[1:])
    scales = run_json(*shlex.split(advice["recommendation"]["then"])[1:])["scales"]
    alphas = [row["estimate"] for row in advice["estimates"] if "alpha" in row["parameter"]]
    assert [row["estimate"] for row in scales if row["statistic"] == "alpha"] == pytest.approx(
        alphas
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "direct_likelihood"}, "fills no gaps"),
        ({"methods": "multilevel"}, "imputes scores of 0 and 1"),
        ({"odds_ratio": 3}, "goes with `formula` or `by` only"),
    ],
)
def test_a_mistake_is_named(ratings, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        itemgaps.advise(ratings, scales=SCALES, out=tmp_path, **options)
    assert not list(tmp_path.iterdir())
