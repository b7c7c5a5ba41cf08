"""Files as schools and surveys really keep them, against the simulated truth."""

import numpy as np
import pandas as pd
import pytest
from designs import frame_of, school_years
from scipy.special import expit

import itemgaps
from itemgaps.errors import InputError

KNOWN = pd.DataFrame(
    {"item": [f"Q{k}" for k in range(1, 13)], "a": 1.3, "b": np.linspace(-1.5, 1.5, 12)}
)


def exam(rng, theta, **columns):
    chances = expit(1.3 * (theta[:, None] - KNOWN["b"].to_numpy()))
    scores = pd.DataFrame(1.0 * (rng.random(chances.shape) < chances), columns=KNOWN["item"])
    return pd.concat([pd.DataFrame({"id": np.arange(len(theta)), **columns}), scores], axis=1)


def draws(result):
    return result.frame.filter(regex="^(ability_)?PV").to_numpy(float)


@pytest.mark.parametrize("options", [{}, {"propensity": True}])
def test_absent_persons_are_not_taken_for_the_weakest(options):
    rng = np.random.default_rng(0)
    theta = rng.normal(size=2000)
    frame, items = exam(rng, theta), list(KNOWN["item"])
    absent = rng.random(2000) < 0.15
    omitted = rng.random((2000, 12)) < expit(-2.5 - theta[:, None])
    frame[items] = frame[items].mask(omitted | absent[:, None])
    result = itemgaps.pv(frame, **options)
    values = draws(result)
    # As persons who omit everything, they would be more than an SD below the others.
    assert values[absent].mean() - values[~absent].mean() == pytest.approx(0, abs=0.2)
    assert values[absent].std() == pytest.approx(values[~absent].std(), abs=0.15)
    assert result.missing.empty


def test_a_column_that_marks_the_absent_is_no_booklet():
    rng = np.random.default_rng(0)
    frame = exam(rng, rng.normal(size=400), status=["absent"] * 60 + ["present"] * 340)
    frame.loc[:59, list(KNOWN["item"])] = np.nan
    assert "Nobody with status absent has a score" in str(itemgaps.pv(frame))


def test_the_draws_follow_the_weight_that_the_summaries_take():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=30_000)
    chance = expit(-2.5 - theta)
    taken = rng.random(len(theta)) < chance
    frame = exam(rng, theta[taken], TOTWGT=1 / chance[taken])
    truth = np.average(theta[taken], weights=frame["TOTWGT"])
    unsaid, unweighted = (
        itemgaps.summarise(itemgaps.pv(frame, parameters=KNOWN, weights=weights)).means["estimate"]
        for weights in (None, "")
    )
    assert unsaid[0] == pytest.approx(truth, abs=0.07)
    assert unweighted[0] < truth - 0.12


@pytest.mark.parametrize("name", ["form", "unit", "Schulnummer", "V3"])
def test_schools_under_any_name_are_in_the_draws(name):
    rng = np.random.default_rng(0)
    school = np.arange(60).repeat(20)
    frame = exam(rng, rng.normal(0, 0.7, 60)[school] + rng.normal(0, 0.7, 1200), **{name: school})
    assert name in itemgaps.pv(frame, draws=1).conditioned_on


@pytest.mark.parametrize(("name", "shuffled"), [("V3", False), ("URN", False), ("grp_id", True)])
def test_clusters_under_an_unknown_name_give_a_second_result(name, shuffled):
    rng = np.random.default_rng(0)
    school = np.arange(40).repeat(20)
    frame = pd.DataFrame({name: school, "age": rng.integers(20, 60, 800)})
    frame["y"] = rng.normal(size=40)[school] + rng.normal(size=800)
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    said = itemgaps.summarise(frame, "y", cluster=name).means["se"][0]
    assert itemgaps.summarise(frame, "y").alternative.means["se"][0] == said
    assert itemgaps.summarise(frame.drop(columns=name).sort_values("age"), "y").alternative is None


@pytest.mark.parametrize("known_by", ["class", "incomplete year"])
def test_years_are_linked_through_small_classes_or_with_gaps(known_by):
    rng = np.random.default_rng(0)
    scores, year, theta, _ = school_years(rng)
    if known_by == "class":
        columns = {"class": 1000 * year + rng.integers(0, len(year) // 24, len(year))}
    else:
        columns = {"year": np.where(rng.random(len(year)) < 0.4, np.nan, year)}
    values = draws(itemgaps.pv(frame_of(scores, **columns), model="rasch")).mean(axis=1)
    found, truth = (own[year == 5].mean() - own[year == 3].mean() for own in (values, theta))
    assert found == pytest.approx(truth, abs=0.15)


@pytest.mark.parametrize("lowest", [0, 1, -2])
def test_one_candidate_is_scored_in_the_coding_of_the_anchors(lowest):
    rng = np.random.default_rng(0)
    latent = 1.8 * rng.normal(size=(600, 1)) + rng.logistic(size=(600, 5))
    scores = np.searchsorted([-2.4, -0.8, 0.8, 2.4], latent)
    frame = pd.DataFrame(scores + lowest, columns=[f"A{k}" for k in range(1, 6)])
    frame = frame.rename_axis("id").reset_index()
    bank = itemgaps.calibrate(frame, "graded", se=False)
    options = {"anchors": bank, "population": "anchors"}
    for low in range(4):
        row = np.flatnonzero((scores.min(axis=1) == low) & (scores.max(axis=1) == low + 1))[0]
        wide = frame.iloc[[row]]
        long = wide.melt("id", var_name="item", value_name="score")
        for own, layout in (wide, {"items": "A*"}), (long, {"score": "score"}):
            found = itemgaps.calibrate(own, **options, **layout).persons["wle"].iloc[0]
            assert found == pytest.approx(bank.persons["wle"][row], abs=1e-3)
    with pytest.raises(InputError, match="code this file alike"):
        itemgaps.calibrate(frame.assign(A1=frame["A1"] + 1), items="A*", **options)


def test_a_file_of_plausible_values_has_one_decimal_mark(tmp_path):
    rng = np.random.default_rng(0)
    frame = exam(rng, rng.normal(size=200), ses=rng.normal(size=200).round(2), town="Ay, Marne")
    frame.to_csv(tmp_path / "in.csv", sep=";", decimal=",", index=False, float_format="%g")
    itemgaps.pv(tmp_path / "in.csv", out=tmp_path / "pv.csv")
    written = pd.read_csv(tmp_path / "pv.csv")
    pd.testing.assert_frame_equal(written[["ses", "town"]], frame[["ses", "town"]])


@pytest.mark.parametrize("stragglers", [0, 1])
def test_a_level_for_no_questionnaire_does_not_distort_the_other_variables(stragglers):
    rng = np.random.default_rng(0)
    ses, books, sex = rng.normal(size=3000), rng.integers(1, 6, 3000), rng.integers(0, 2, 3000)
    theta = 0.6 * ses + 0.3 * (books - 3) + rng.normal(0, 0.6, 3000)
    lacking = np.arange(3000) < 600
    frame = exam(
        rng, theta, ses=ses, sex=sex, books=np.where(lacking, "no form", books.astype(str))
    )
    frame.loc[stragglers:599, ["ses", "sex"]] = np.nan
    drawn = itemgaps.pv(frame).frame[lacking]
    # The mean of 600 has an SE of .04, and a share one of .02.
    assert drawn.filter(like="ses_PV").mean().abs().max() < 0.2
    assert drawn.filter(like="ses_PV").std().mean() == pytest.approx(1, abs=0.15)
    assert drawn.filter(like="sex_PV").mean().tolist() == pytest.approx([0.5] * 5, abs=0.1)


def test_undeclared_codes_in_many_questions_inform_no_draws_and_stay_in_the_file():
    rng = np.random.default_rng(0)
    home = rng.normal(size=2000)
    ses, lacking = 0.8 * home + rng.normal(0, 0.6, 2000), np.arange(2000) % 5 == 0
    answers = 1.0 + np.searchsorted([-1, 0, 1], home + rng.normal(0, 0.7, (8, 2000)))
    questions = dict(zip("abcdefgh", np.where(lacking, 9, answers), strict=True))
    frame = exam(rng, 0.7 * home + rng.normal(0, 0.7, 2000), ses=ses, **questions)
    frame.loc[lacking, "ses"] = frame.loc[1, "a"] = np.nan
    written = itemgaps.pv(frame).frame
    assert written[lacking].filter(like="ses_PV").std().mean() == pytest.approx(1, abs=0.1)
    assert (written["a_PV1"] == 9).tolist() == lacking.tolist()
    assert written["a_PV1"].notna().all()
    assert "b_PV1" not in written


@pytest.mark.parametrize(("yes", "no"), [(1, np.nan), ("x", None), (1, 9)])
def test_a_box_that_is_ticked_or_left_empty_keeps_its_effect(yes, no):
    rng = np.random.default_rng(0)
    ticked = rng.random(4000) < 0.3
    theta = rng.normal(size=4000) - 1.5 * ticked
    frame = exam(rng, theta, support=[yes if own else no for own in ticked])
    values = draws(itemgaps.pv(frame, parameters=KNOWN))
    assert values[ticked].mean() == pytest.approx(theta[ticked].mean(), abs=0.08)


def test_a_question_that_a_filter_skips_is_not_drawn():
    rng = np.random.default_rng(0)
    employed, refused = rng.random(600) < 0.6, rng.random(600) < 0.1
    wage = np.where(employed & ~refused, rng.normal(20, 4, 600), np.nan)
    frame = exam(rng, rng.normal(size=600), employed=employed.astype(int), wage=wage)
    assert itemgaps.pv(frame).frame["wage_PV1"].notna().tolist() == employed.tolist()


def test_separate_runs_do_not_share_their_noise():
    rng = np.random.default_rng(0)
    first, second = (exam(rng, rng.normal(size=4000)) for _ in range(2))
    second = first.assign(Q1=second["Q1"])
    values = [draws(itemgaps.pv(frame, [], parameters=KNOWN)) for frame in (first, second)]
    noise = [(own - own.mean(axis=1, keepdims=True)).ravel() for own in values]
    assert np.corrcoef(*noise)[0, 1] == pytest.approx(0, abs=0.04)


def test_ability_may_rise_with_the_logarithm_of_an_income():
    rng = np.random.default_rng(0)
    log_income = rng.normal(size=6000)
    theta = 0.6 * log_income + rng.normal(0, 0.8, 6000)
    frame = exam(rng, theta, income=np.exp(10 + log_income).round())
    values, poor = draws(itemgaps.pv(frame, parameters=KNOWN)), log_income < -1.28
    assert values[poor].mean() == pytest.approx(theta[poor].mean(), abs=0.07)
