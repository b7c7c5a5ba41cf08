"""`fit` on awkward data, and what it prints."""

import numpy as np
import pandas as pd
import pytest
from analyst import FORMULA, ITEMS, long, refusal, run, run_json, wide

import itemgaps
from itemgaps import InputError
from itemgaps.models.mixed import newton


def assert_same(result, expected):
    np.testing.assert_allclose(result.tidy()["estimate"], expected.tidy()["estimate"], atol=1e-4)
    assert result.loglik == pytest.approx(expected.loglik, abs=1e-5)
    assert result.n_obs == expected.n_obs


def test_shape_and_order_change_nothing():
    frame = wide(omitted=0.1)
    rows = long(frame).query("score < 9").sample(frac=1, random_state=0)
    assert_same(itemgaps.fit(rows, FORMULA), itemgaps.fit(frame, FORMULA, omitted=9))


def test_omissions_are_also_scored_wrong_but_not_items_not_reached():
    frame = wide(omitted=0.1)
    frame.loc[:20, "Q12"] = 6
    result = itemgaps.fit(frame, FORMULA, omitted=9, not_reached=6)
    assert_same(result.scored_wrong, itemgaps.fit(frame.replace(9, 0), FORMULA, not_reached=6))
    assert "With omissions scored wrong" in str(result)
    assert itemgaps.fit(wide(), FORMULA).scored_wrong is None


def test_a_method_imputes_fits_and_pools():
    frame, options = wide(omitted=0.2), {"method": "regression", "seed": 3, "omitted": 9}
    tables = [itemgaps.fit(f, FORMULA).tidy() for f in itemgaps.impute(frame, FORMULA, **options)]
    estimates = np.array([table["estimate"] for table in tables])
    within = np.mean([table["se"] ** 2 for table in tables], axis=0)
    result = itemgaps.fit(frame, FORMULA, **options)
    np.testing.assert_allclose(result.tidy()["estimate"], estimates.mean(axis=0), atol=1e-4)
    total = within + 1.2 * estimates.var(axis=0, ddof=1)
    np.testing.assert_allclose(result.tidy()["se"] ** 2, total, rtol=1e-3)
    assert result.loglik is None


def test_items_as_fixed_effects_have_rs_baseline():
    terms = itemgaps.fit(wide()[["student", *ITEMS[::-1]]], "y ~ item + (1|student)").tidy()["term"]
    assert terms.tolist() == ["(Intercept)", *sorted(f"item{name}" for name in ITEMS)[1:]]


def test_persons_and_items_without_answers_are_reported():
    frame = wide()
    gappy = frame.assign(Q13=9)
    gappy.loc[0, ITEMS] = 9
    result = itemgaps.fit(gappy, FORMULA, omitted=9)
    assert_same(result, itemgaps.fit(frame[1:], FORMULA))
    assert "No answers: 1 person (0001).\nNo answers: 1 item (Q13)." in str(result)
    silent = result.effects().query("n == 0")
    assert silent[["level", "effect"]].to_numpy().tolist() == [["0001", 0], ["Q13", 0]]


def test_missing_covariates_and_ids_are_counted():
    frame = wide()
    frame.loc[:2, "ses"], frame.loc[3, "student"] = np.nan, None
    result = itemgaps.fit(frame, FORMULA, complete_case=True)
    assert_same(result, itemgaps.fit(frame[4:], FORMULA))
    assert "Left out 36 responses with a missing covariate (ses 36)" in str(result)
    assert "Left out 1 row: without a person id" in str(result)


def test_an_all_correct_item_is_fitted_or_diagnosed():
    frame = wide().assign(Q5=1)
    effects = itemgaps.fit(frame, FORMULA).effects().query("group == 'item'")
    assert effects.set_index("level")["effect"].idxmax() == "Q5"
    with pytest.raises(InputError, match=r"itemQ5.*separation"):
        itemgaps.fit(frame, "score ~ 0 + item + (1|student)")


def test_aliased_columns_zero_variances_and_huge_units():
    frame = wide()
    expected = itemgaps.fit(frame, FORMULA)
    twins = pd.concat([frame.assign(half="a"), frame.assign(half="b", student=frame.student + "b")])
    assert "variance of half is estimated as zero" in str(
        itemgaps.fit(twins, f"{FORMULA} + (1|half)")
    )
    aliased = itemgaps.fit(frame.assign(double=2 * frame["ses"]), f"{FORMULA} + double")
    assert_same(aliased, expected)
    assert "aliased, since other columns determine them: double" in str(aliased)
    huge = itemgaps.fit(frame.assign(ses=1e9 * frame["ses"]), FORMULA).tidy()
    np.testing.assert_allclose(huge["z"], expected.tidy()["z"], atol=1e-3)


@pytest.mark.parametrize("shape", [lambda frame: frame, long])
def test_ids_that_restart_in_each_school_are_not_merged(shape):
    frame = wide()
    expected = itemgaps.fit(frame, f"{FORMULA} + (1|school)")
    restarted = shape(frame.assign(student=frame.groupby("school").cumcount()))
    with pytest.raises(InputError, match="person='school,student'"):
        itemgaps.fit(restarted, FORMULA)
    assert_same(
        itemgaps.fit(restarted, f"{FORMULA} + (1|school)", person="school,student"), expected
    )
    nested = FORMULA.replace("student", "school/student")
    assert_same(itemgaps.fit(restarted, nested), expected)


def test_restarted_ids_are_noticed_without_duplicate_pairs():
    rows = long(wide(8, 16)).query("index % 16 // 2 == index // 16").assign(student=[1, 2] * 8)
    with pytest.raises(InputError, match="person='school,student'"):
        itemgaps.fit(rows, FORMULA)


def test_duplicate_pairs_need_a_rule():
    rows = long(wide())
    again = pd.concat([rows, rows[:5].assign(score=1 - rows["score"])])
    with pytest.raises(InputError, match=r"'0001' has more than one row for item 'Q1' \(5 dup"):
        itemgaps.fit(again, FORMULA)
    assert_same(itemgaps.fit(again, FORMULA, duplicates="first"), itemgaps.fit(rows, FORMULA))
    assert_same(itemgaps.fit(again, FORMULA, duplicates="last"), itemgaps.fit(again[5:], FORMULA))
    kept = itemgaps.fit(again, FORMULA, duplicates="keep")
    assert (kept.n_obs, kept.reading.responses["omitted"]) == (965, 0)


def test_a_long_file_without_person_or_item_ids():
    rows, formula = long(wide()), "score ~ (1|school) + (1|item)"
    assert_same(itemgaps.fit(rows.drop(columns="student"), formula), itemgaps.fit(rows, formula))
    formula = "score ~ (1|student)"
    assert_same(itemgaps.fit(rows.drop(columns="item"), formula), itemgaps.fit(rows, formula))


def test_a_test_of_1500_items():
    result = itemgaps.fit(wide(60, 1500), FORMULA)
    assert result.n_obs == 90_000
    assert result.variances["item"] == pytest.approx(1 / 3, abs=0.05)  # of the uniform on (-1, 1)


def test_an_unconverged_fit_is_no_result(monkeypatch):
    monkeypatch.setattr(
        "itemgaps.models.mixed.fit.maximise",
        lambda *arguments: newton.maximise(*arguments)._replace(converged=False),
    )
    with pytest.raises(InputError, match="did not converge"):
        itemgaps.fit(wide(), FORMULA)


@pytest.fixture
def file(tmp_path):
    wide().to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_the_command_prints_and_exports(file):
    result = run_json("fit", file, "--formula", FORMULA, "--effects", file.with_name("e.csv"))
    assert result["aic"] == pytest.approx(2 * (5 - result["loglik"]))
    ses = result["fixed"]["ses"]
    assert ses["upper"] - ses["lower"] == pytest.approx(2 * 1.959964 * ses["se"])
    assert f"{ses['estimate']:.3f}" in run("fit", file, "--formula", FORMULA)
    effects = pd.read_csv(file.with_name("e.csv"))
    assert effects["level"].tolist() == [*wide()["student"], *ITEMS]
    assert (effects["se"] > 0).all()


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--formula", "score ~ (ses|student)"], "random slope"),
        (["--formula", "score ~ sess + (1|student)"], "Did you mean 'ses'"),
        (["--formula", FORMULA, "--method", "multi"], "Unknown method"),
        (["--formula", FORMULA, "--method", "item_mean", "--option", "round=1"], "'rounded'"),
    ],
)
def test_mistakes_get_a_message(file, arguments, message):
    assert message in refusal("fit", file, *arguments)


def test_the_input_is_not_overwritten(file):
    before = file.read_bytes()
    file.with_name("link.csv").symlink_to(file)
    for output in file, file.with_name("link.csv"):
        assert "is an input" in refusal("fit", file, "--formula", FORMULA, "--effects", output)
    assert file.read_bytes() == before
    assert "No such file" in refusal("fit", file.with_name("none.csv"), "--formula", FORMULA)


def test_users_text_stays_text():
    result = itemgaps.fit(wide().assign(group=["<b>\x1b[2J", "0 a"] * 40), FORMULA)
    assert "\x1b" not in str(result)
    assert "<b>" not in result._repr_html_()
    assert "group&lt;b&gt;" in result._repr_html_()


def test_schools_whose_ids_restart_in_each_country_are_not_merged():
    frame = wide(160).assign(country=np.repeat(["A", "B"], 80))
    with pytest.raises(InputError, match=r"use \(1\|country:school\)"):
        itemgaps.fit(frame, "score ~ (1|school) + (1|student)")
    result = itemgaps.fit(frame, "score ~ (1|country:school) + (1|student)")
    assert result.to_dict()["n_levels"]["country:school"] == 16
