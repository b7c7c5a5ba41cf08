import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import itemgaps
from itemgaps import InputError

ANCHORS = pd.DataFrame({"item": ["Q01", "Q02", "Q03"], "a": 1.2, "b": [-0.5, 0, 0.5]})
CASES = {
    "rasch": {"model": "rasch"},
    "2pl": {},
    "3pl": {"model": "3pl"},
    "pcm": {"model": "pcm", "items": "P*"},
    "gpcm": {"model": "gpcm", "items": "P*"},
    "weighted": {"weights": "weight"},
    "anchored": {"anchors": ANCHORS},
    "covariates": {"covariates": ["girl", "ses"]},
}


def calibrate(frame, **options):
    return itemgaps.calibrate(frame, **{"items": "Q*"} | options)


def steps(entry):
    return np.atleast_1d(entry.get("thresholds", entry.get("b")))


@pytest.mark.parametrize("case", CASES)
def test_estimates_and_standard_errors_agree_with_mirt(case, frame, from_r):
    ours, mirt = calibrate(frame, **CASES[case]).to_dict(), from_r[case]
    assert_allclose([ours["loglik"], ours["variance"]], [mirt["loglik"], mirt["variance"]], 0, 1e-3)
    for name, expected in mirt["items"].items():
        found = ours["items"][name]
        assert_allclose([found["a"], found["c"]], [expected["a"], expected["c"]], atol=1e-3)
        assert_allclose(steps(found), expected["b"], atol=1e-3)
    for name, expected in mirt.get("se", {}).items():
        found = ours["items"][name]["se"]
        assert_allclose(steps(found), expected["b"], rtol=5e-3)
        assert_allclose(found["a"], expected.get("a", np.nan), rtol=5e-3)
    estimates = [entry["estimate"] for entry in ours["coefficients"].values()]
    expected = [mirt["mean"]] if case == "anchored" else mirt.get("coefficients", [])
    assert_allclose(estimates, expected, atol=1e-3)


def test_person_scores_agree_with_mirt(frame, from_r):
    assert_allclose(calibrate(frame).persons[["eap", "eap_se"]][:10], from_r["eap"], atol=1e-3)


def test_a_long_file_in_any_order_gives_the_wide_files_result(frame):
    long = frame.melt("id", frame.filter(like="Q").columns, "item", "score").dropna()
    found = itemgaps.calibrate(long.sample(frac=1, random_state=0)).tidy().sort_values("item")
    columns = ["a", "b", "se_a", "se_b"]
    assert_allclose(found[columns], calibrate(frame).tidy()[columns], atol=1e-3)


@pytest.mark.parametrize(("model", "items"), [("3pl", "Q*"), ("gpcm", "P*"), ("rasch", "Q*")])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_written_items_come_back_as_anchors(model, items, suffix, frame, tmp_path):
    path = tmp_path / f"items.{suffix}"
    first = calibrate(frame, model=model, items=items, out=path)
    second = calibrate(frame, model=model, items=items, anchors=path)
    assert set(second.tidy()["status"]) == {"anchor"}
    assert_allclose(second.parameters.b, first.parameters.b)
    # The slopes' priors keep the 3PL a little away from the likelihood's own maximum.
    assert second.loglik == pytest.approx(first.loglik, abs=0.5 if model == "3pl" else 1e-3)


def test_anchors_far_from_the_origin_move_the_whole_scale(frame):
    near, far = (
        calibrate(frame, anchors=ANCHORS.assign(a=1.2 / k, b=k * ANCHORS["b"] + m))
        for k, m in [(1, 0), (100, 500)]
    )
    assert_allclose((far.parameters.b - 500) / 100, near.parameters.b, atol=1e-3)
    assert far.variance / 100**2 == pytest.approx(near.variance, abs=1e-3)


def test_covariates_in_huge_units_or_aliased_change_nothing(frame):
    plain = calibrate(frame, covariates="girl,ses")
    odd = calibrate(
        frame.assign(ses=frame["ses"] * 1e9, boy=1 - frame["girl"], one=1),
        covariates="girl,ses,boy,one",
    )
    columns = ["estimate", "se"]
    assert_allclose(
        odd.coefficients[columns].mul([1, 1e9], axis=0), plain.coefficients[columns], rtol=1e-4
    )
    assert "determine them: boy, one" in str(odd)


def test_the_standard_error_of_a_difficulty_includes_that_of_the_origin(frame):
    """With a 0/1 covariate, anchoring its baseline at 0 is the same model with an intercept."""
    joint = calibrate(frame, model="rasch", covariates="girl").tidy()
    anchored = calibrate(frame, model="rasch", covariates="girl", anchors=joint[["item", "b"]][:1])
    assert anchored.coefficients["se"][0] == pytest.approx(joint["se_b"][0], rel=1e-3)


def test_persons_with_a_missing_covariate_are_counted_and_stay_in_the_scores(frame):
    result = calibrate(frame.assign(ses=frame["ses"].mask(frame["id"] <= 50)), covariates="ses")
    assert result.loglik == pytest.approx(calibrate(frame[50:], covariates="ses").loglik)
    assert "Left out: 50 persons with a missing value of ses" in str(result)
    assert result.persons["eap"].isna().tolist() == [True] * 50 + [False] * 850


def test_a_person_without_scores_gets_the_populations_mean_and_sd(frame):
    frame.loc[0, "Q01":"Q12"] = np.nan
    first = calibrate(frame).persons.iloc[0]
    assert_allclose(first[["n_scores", "eap", "eap_se"]].astype(float), [0, 0, 1], atol=1e-5)


def test_items_without_an_estimate_are_listed_with_the_reason(frame):
    result = calibrate(frame.assign(Q13=1, Q14=0, Q15=np.nan))
    assert result.tidy()["status"].tolist()[-3:] == ["all right", "all wrong", "no scores"]
    assert result.loglik == pytest.approx(calibrate(frame).loglik, abs=1e-3)


@pytest.mark.parametrize(
    ("wrong", "nine", "six"), [("none", np.nan, np.nan), ("omitted", 0, np.nan), ("all", 0, 0)]
)
def test_each_kind_of_gap_is_skipped_or_scored_wrong(wrong, nine, six, frame):
    def coded(omitted, not_reached):
        copy = frame.copy()
        copy.loc[(copy["id"] <= 200) & copy["Q01"].notna(), "Q01"] = omitted
        copy.loc[(copy["id"] > 700) & copy["Q12"].notna(), "Q12"] = not_reached
        return copy

    result = calibrate(coded(9, 6), wrong=wrong, omitted=9, not_reached=6, booklet="booklet")
    assert result.loglik == pytest.approx(calibrate(coded(nine, six)).loglik, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"model": "4pl"}, "Unknown model '4pl'"),
        ({}, {"wrong": "omitted"}, "booklet design"),
        ({}, {"items": "P*"}, "pcm.? or gpcm"),
        ({"P01": [0, 1, 9] * 300}, {"items": "P*", "model": "pcm"}, "omitted=.?9"),
        ({"weight": [1, np.nan, -1] * 300}, {"weights": "weight"}, "for 300 persons"),
        ({"weight": 0}, {"weights": "weight"}, "Every value of 'weight' is 0"),
        ({}, {"anchors": ANCHORS.assign(item=list("xyz"))}, "No anchor item"),
        ({}, {"anchors": ANCHORS.assign(item="Q01")}, "more than one row"),
        (dict.fromkeys(ANCHORS["item"], 1), {"anchors": ANCHORS}, "do not place these persons"),
        ({}, {"anchors": ANCHORS.assign(c=0.2)}, "model='3pl', or"),
        ({}, {"anchors": ANCHORS.assign(c=20)}, "1 or more"),
        ({}, {"anchors": ANCHORS.drop(columns="b")}, "need the columns item and b"),
        (
            {},
            {"anchors": ANCHORS.assign(item=["P01", "P02", "P03"]), "items": "P*", "model": "gpcm"},
            "P02, P03 go higher",
        ),
    ],
)
def test_a_mistake_is_named(change, options, message, frame):
    with pytest.raises(InputError, match=message):
        calibrate(frame.assign(**change), **options)


def test_anchors_of_several_models_are_written_and_read_back(frame, tmp_path):
    credit = calibrate(frame, model="gpcm", items="P*").tidy()[["item", "a", "b1", "b2", "b3"]]
    anchors = pd.concat([ANCHORS.rename(columns={"b": "b1"}).assign(c=0.1), credit])
    options = {"model": "2pl", "items": "Q*,P*"}
    first = calibrate(frame, anchors=anchors, out=tmp_path / "items.csv", **options)
    assert first.to_dict()["model"] == "2pl + 3pl + gpcm"
    assert "3 3PL items" in str(first)
    second = calibrate(frame, anchors=tmp_path / "items.csv", **options)
    assert second.loglik == pytest.approx(first.loglik, abs=1e-3)


def test_the_anchors_scaling_multiplies_their_slopes(frame):
    ogive = calibrate(frame, anchors=ANCHORS.assign(a=1.2 / 1.7), scaling=1.7)
    assert_allclose(ogive.parameters.a, calibrate(frame, anchors=ANCHORS).parameters.a, atol=1e-6)
    assert "1.7 a (theta - b)" in str(ogive)


def test_an_outlying_covariate_is_named_and_leaves_the_slope(frame):
    plain = calibrate(frame, covariates="ses").coefficients.iloc[0]
    frame.loc[0, "ses"] = 5000
    result = calibrate(frame, covariates="ses")
    assert result.coefficients["estimate"][0] == pytest.approx(plain["estimate"], abs=plain["se"])
    assert "Values of ses that lie far from all others" in str(result)


def test_a_clash_in_the_person_scores_leaves_no_item_file(frame, tmp_path):
    with pytest.raises(InputError, match="already has a column eap"):
        calibrate(frame.assign(eap=0.5), out=tmp_path / "a.csv", person_scores=tmp_path / "b.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("target", ["data.csv", "anchors.csv"])
def test_no_input_is_overwritten(target, frame, command, tmp_path):
    data, anchors = tmp_path / "data.csv", tmp_path / "anchors.csv"
    frame.to_csv(data, index=False)
    ANCHORS.to_csv(anchors, index=False)
    before = (tmp_path / target).read_bytes()
    done = command(
        "calibrate", data, "--items", "Q*", "--anchors", anchors, "--out", tmp_path / target
    )
    assert done.exit_code == 1
    assert (tmp_path / target).read_bytes() == before
