"""Missing person covariates are drawn, and the fit comes back to that of the complete data."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from analyst import FORMULA, long, run, run_json, wide
from incomplete_covariates import CASES, simulated

import itemgaps


@pytest.mark.parametrize("case", CASES)
def test_the_pooled_fit_recovers_the_complete_data(case):
    """The draws add a variance of `se^2 - complete se^2` around the complete data's estimate."""
    persons = 10_000 if case == "school level" else 2000  # so that 1,000 schools have a value
    whole, gappy, formula = simulated(case, seed=0, persons=persons)
    options = {"duplicates": "keep", "se": "conditional"}
    pooled = itemgaps.fit(gappy, formula, **options)
    fits = itemgaps.fit(whole, formula, **options), pooled, pooled.complete_case
    truth, found, deleted = (fit.tidy().set_index("term").loc[list(CASES[case][1])] for fit in fits)
    assert pooled.n_obs == len(whole)
    errors = (found["estimate"] - truth["estimate"]).abs()
    assert (errors < 3 * np.sqrt(0.5) * found["se"]).all()
    assert errors.sum() < (deleted["estimate"] - truth["estimate"]).abs().sum()
    assert found["se"].iloc[0] > truth["se"].iloc[0]


def lacking_ses(**columns):
    frame = wide(160, omitted=0.1).assign(**columns)
    return frame.assign(ses=frame["ses"].mask(frame.index % 4 == 1))


def test_the_complete_case_fit_stands_beside_it_and_alone(tmp_path):
    frame = lacking_ses()
    frame.to_csv(tmp_path / "a.csv", index=False)
    command = "fit", tmp_path / "a.csv", "-f", FORMULA, "--omitted=9"
    pooled, alone = run_json(*command), run_json(*command, "--complete-case")
    assert pooled == run_json(*command) != run_json(*command, "--seed=1")
    assert (pooled["drawn"], pooled["loglik"], pooled["imputations"]) == ({"ses": 40}, None, 5)
    deleted = itemgaps.fit(frame.dropna(), FORMULA, omitted=9)
    assert pooled["complete_case"]["loglik"] == alone["loglik"] == pytest.approx(deleted.loglik)
    assert alone["complete_case"] is None and deleted.complete_case is None
    assert f"log-likelihood {deleted.loglik:.2f}" in run(*command)


def test_a_long_file_gives_the_same_draws():
    fits = (
        itemgaps.fit(shape(lacking_ses()), FORMULA, omitted=9) for shape in (long, pd.DataFrame)
    )
    pd.testing.assert_frame_equal(*(fit.tidy() for fit in fits), atol=1e-6)


def test_a_value_that_was_not_asked_is_never_drawn():
    frame = lacking_ses(country=np.repeat(["A", "B", "C", "D"], 40)).replace(9, 0)
    frame.loc[frame["country"] == "D", "ses"] = np.nan
    frame.loc[[0, 2], "ses"] = -97
    fitted = itemgaps.fit(frame, FORMULA, not_administered="ses=-97")
    assert (fitted.drawn, fitted.left_out) == ({"ses": 30}, {"ses": 42 * 12})
    assert "does not apply or was not asked" in str(fitted)


@pytest.mark.parametrize(
    "labels, drawn, left_out",
    [
        ({4: "Logically not applicable"}, 32, 32),
        ({4: "Legitimate skip"}, 32, 32),
        ({4: "Question not asked in this country"}, 32, 32),
        ({4: "No response"}, 64, 0),
        ({1: "Applies fully", 4: "Does not apply at all"}, 32, 0),
    ],
)
def test_a_label_says_whether_a_value_is_drawn(tmp_path, labels, drawn, left_out):
    frame = wide(160).assign(ses=np.resize([1, 2, 3, 4, np.nan], 160))
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels={"ses": labels})
    fitted = itemgaps.fit(tmp_path / "a.sav", FORMULA, imputations=2)
    assert (fitted.drawn["ses"], fitted.left_out.get("ses", 0)) == (drawn, 12 * left_out)


def test_the_hint_on_not_applicable_does_not_lead_to_draws():
    frame = wide(160).assign(ses=["1", "2", "3", "not applicable"] * 40)
    with pytest.raises(itemgaps.InputError, match="not_administered='ses=not applicable'"):
        itemgaps.fit(frame, FORMULA)
    frame = frame.replace("not applicable", "N/A")
    assert not itemgaps.fit(frame, FORMULA, not_administered="ses=N/A").drawn


def test_a_missing_school_is_not_drawn():
    frame = wide().replace({"school": {"S1": None}})
    fitted = itemgaps.fit(frame, f"{FORMULA} + (1|school)")
    assert (fitted.drawn, fitted.left_out) == ({}, {"school": 120})


def test_methods_and_odds_ratios_keep_everyone():
    def fitted(**options):
        return itemgaps.fit(lacking_ses(), FORMULA, omitted=9, **options)

    wrong = fitted(method="score_wrong")
    assert wrong.n_obs == fitted(method="multilevel").n_obs == 160 * 12
    pd.testing.assert_frame_equal(fitted().scored_wrong.tidy(), wrong.tidy())
    assert fitted(odds_ratio=1e9).tidy()["estimate"].tolist() == pytest.approx(
        wrong.tidy()["estimate"].tolist(), abs=0.5 * wrong.tidy()["se"].max()
    )


def test_an_odds_ratio_moves_the_example_as_its_gaps_imply():
    def estimates(**options):
        formula = "score ~ female + ses + (1|student) + (1|school) + (1|item)"
        fitted = itemgaps.fit(itemgaps.example(), formula, omitted=9, not_reached=6, **options)
        return fitted.tidy()["estimate"][1:]

    shifted = estimates(odds_ratio=10, shift_not_reached=True, imputations=30)
    assert (shifted - estimates()).tolist() == pytest.approx([-0.026, 0.012], abs=0.01)


def test_progress_counts_the_draws_and_then_the_fits():
    steps = []
    itemgaps.fit(lacking_ses(), FORMULA, omitted=9, progress=lambda *step: steps.append(step))
    assert [done / total for done, total in steps] == pytest.approx(np.arange(1, 11) / 10)
