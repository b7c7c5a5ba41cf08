"""Which items `calibrate` says need a look, on data whose faults are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import itemgaps
from itemgaps.errors import EstimationError
from tests.support.analyst import run, run_json
from tests.support.exams import KEY, MODELS, answers, as_options, exam, logits

BINARY = MODELS[:3]


def calibrate(frame, model, **options):
    return itemgaps.calibrate(frame, model, items="Q*", se=False, **options)


def flagged(result):
    return set(zip(result.flags["item"], result.flags["kind"], strict=True))


@pytest.mark.parametrize("model", MODELS)
def test_sound_items_pass_with_groups_weights_booklets_and_omissions(model):
    rng, persons, found = np.random.default_rng(1), 3000, 0
    group, school = np.arange(persons) % 3, np.arange(persons) // 20
    for _ in range(3):
        ability = 0.6 * (group - 1) + rng.normal(0, 0.5, persons)[school]
        ability += rng.normal(0, 0.8, persons)
        frame = answers(rng, logits(rng, ability, model), model)
        frame[rng.random(frame.shape) < 0.15 * expit(-ability[:, None])] = 99
        frame[(np.arange(20) // 5 - rng.integers(4, size=(persons, 1))) % 4 > 1] = 88
        frame = frame.assign(group=group, weight=rng.lognormal(0, 0.6, persons)[school])
        codes = {"omitted": 99, "not_administered": 88}
        found += len(calibrate(frame, model, group="group", weights="weight", **codes).flags)
    assert found <= 1


@pytest.mark.parametrize("model", ["rasch", "3pl"])
def test_sound_keys_pass_in_small_classes(model):
    rng = np.random.default_rng(2)
    classes = (as_options(rng, exam(rng, model, persons=30)) for _ in range(80))
    assert sum(len(calibrate(frame, model, key=KEY).flags) for frame in classes) < 0.005 * 80 * 20


@pytest.mark.parametrize("wrong", ["none", "omitted"])
@pytest.mark.parametrize("model", BINARY)
def test_a_wrong_key_is_named_with_the_right_one(model, wrong):
    rng = np.random.default_rng(3)
    frame = as_options(rng, exam(rng, model)).mask(rng.random((600, 20)) < 0.05)
    result = calibrate(frame, model, key=KEY | {"Q1": "B"}, wrong=wrong)
    assert flagged(result) == {("Q1", "key")}
    assert (
        str(result)
        .split("\n\n")[1]
        .startswith("1 item needs a look: Q1.\n- The key of Q1 is probably A, not B")
    )
    options = result.options.query("item == 'Q1'").set_index("option")
    shares = frame["Q1"].value_counts(normalize=True)
    assert options["share"].to_dict() == pytest.approx(shares.to_dict())
    assert (options["key"].idxmax(), options["mean_ability"].idxmax()) == ("B", "A")


def test_a_key_that_nobody_chose_is_named():
    rng = np.random.default_rng(4)
    frame = as_options(rng, exam(rng, "2pl")).replace({"Q1": {"D": "C"}})
    assert "Q1 is probably A" in str(calibrate(frame, "2pl", key=KEY | {"Q1": "D"}))


@pytest.mark.parametrize("priors", [None, True])
@pytest.mark.parametrize("model", [*BINARY, "pcm", "gpcm"])
def test_items_scored_the_wrong_way_round_are_named_by_calibrate_and_pv(model, priors):
    frame = exam(np.random.default_rng(5), model, persons=300, items=10)
    frame[["Q9", "Q10"]] = frame.max().max() - frame[["Q9", "Q10"]]
    said = "Able persons do worse on Q9, Q10: check the scoring key."
    assert said in str(calibrate(frame, model, priors=priors))
    assert said in str(itemgaps.pv(frame, model=model, priors=priors, draws=2))


def test_an_error_that_reversed_items_cause_names_them():
    frame = exam(np.random.default_rng(6), "graded", items=6)
    frame[["Q4", "Q5", "Q6"]] = 6 - frame[["Q4", "Q5", "Q6"]]
    with pytest.raises(EstimationError, match=r"Probably reversed: Q4, Q5, Q6\..*graded"):
        calibrate(frame, "pcm")


@pytest.mark.parametrize("count", [2, 3, 4])
def test_ratings_that_are_marked_as_reversed_are_checked_as_if_recoded(count):
    """The marks also decide which end of the scale is high, though they are the majority."""
    recoded = exam(np.random.default_rng(7), "graded", items=6)
    marks = pd.DataFrame({"item": recoded.columns, "reversed": 1 * (np.arange(6) < count)})
    raw = recoded.assign(**(6 - recoded.iloc[:, :count]))
    result, expected = calibrate(raw, "graded", item_table=marks), calibrate(recoded, "graded")
    assert result.flags.empty
    pd.testing.assert_frame_equal(result.item_fit, expected.item_fit, atol=1e-3)
    np.testing.assert_allclose(result.persons["eap"], expected.persons["eap"], atol=1e-3)


def test_an_unmarked_reversed_rating_does_not_spoil_the_others_item_rest():
    recoded = exam(np.random.default_rng(8), "graded", items=5)
    result = calibrate(recoded.assign(Q1=6 - recoded["Q1"]), "graded")
    assert flagged(result) == {("Q1", "reversed")}
    assert "scoring key" not in str(result) and "mark it" in str(result)
    rests = recoded.rsub(recoded.sum(axis=1), axis=0)
    expected = recoded.corrwith(rests) * [-1, 1, 1, 1, 1]
    np.testing.assert_allclose(result.item_fit["item_rest"], expected)


def test_ratings_of_two_unnamed_scales_are_told_apart():
    rng = np.random.default_rng(9)
    traits = rng.multivariate_normal([0, 0], [[1, -0.4], [-0.4, 1]], 800)
    frame = answers(rng, 2 * traits[:, [0, 0, 0, 0, 0, 1, 1, 1, 1]], "graded")
    said = "seem to form 2: Q1, Q2, Q3, Q4, Q5; Q6, Q7, Q8, Q9."
    printed = str(calibrate(frame, "graded"))
    assert said in printed and "mark it" not in printed
    gaps = frame.mask(rng.random(frame.shape) < 0.2)
    assert said in str(itemgaps.impute(gaps, method="two_way"))
    named = itemgaps.impute(gaps, method="two_way", scales={"a": "Q1:Q5", "b": "Q6:Q9"})
    assert "one scale" not in str(named)


@pytest.mark.parametrize(("slope", "words"), [(0.3, "depend less"), (3, "depend more")])
def test_another_slope_is_misfit_under_the_rasch_model(slope, words):
    rng = np.random.default_rng(10)
    values = logits(rng, rng.normal(size=2000), "rasch")
    values[:, 0] *= slope
    frame = answers(rng, values, "rasch")
    result = calibrate(frame, "rasch")
    assert flagged(result) == {("Q1", "misfit")} and words in str(result)
    assert (result.item_fit["infit"][0] > 1) == (slope < 1)
    assert calibrate(frame, "2pl").flags.empty


def test_an_item_that_is_harder_in_one_group_is_found_and_can_be_freed(tmp_path):
    rng, country = np.random.default_rng(11), np.repeat(["A", "B", "C"], 1500)
    values = logits(rng, rng.normal(0.5 * (country == "C")), "2pl")
    values[country == "C", 0] -= 1.3
    values[country == "B", 1] -= 0.8
    answers(rng, values, "2pl").assign(country=country).to_csv(path := tmp_path / "a.csv")
    command = "calibrate", path, "--items", "Q*", "--group", "country"
    printed = run(*command)
    assert "the group C scores lower than the others on Q1 " in printed
    assert "--free Q1=C" in printed
    before, after = run_json(*command), run_json(*command, "--free", "Q1=C,Q2=B")
    assert before["items"]["Q1"]["groups"]["C"]["md"] < -0.1
    assert after["flags"] == []
    assert after["items"]["Q1[C]"]["b"] - after["items"]["Q1"]["b"] == pytest.approx(1, abs=0.2)


def test_omission_that_differs_between_groups_is_told_apart_from_a_habit():
    rng, second = np.random.default_rng(12), np.arange(2000) % 2
    rates = np.tile(0.03 + 0.07 * second[:, None], 20)
    rates[:, 0] += 0.3 * second
    frame = exam(rng, "2pl", 2000).mask(rng.random(rates.shape) < rates)
    result = calibrate(frame.assign(group=np.where(second, "b", "a")), "2pl", group="group")
    assert flagged(result) == {("Q1", "omission")}
    assert "Omitted more often by the group b than by the group a: Q1" in str(result)
    assert "Omission differs between the groups: b omits" in str(result)


def test_persons_with_nothing_but_zeros_are_counted():
    frame = exam(np.random.default_rng(13), "rasch", 100).assign(Q1=np.arange(100) >= 15) * 1
    frame[:15] = 0
    result = calibrate(frame, "rasch")
    assert result.to_dict()["n_persons_all_zero"] == 15
    for text in str(result), result.page(), str(itemgaps.describe(frame)):
        assert "Nothing but zeros: 15 persons" in text
