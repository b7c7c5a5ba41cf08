"""`impute` gives the input back, with only its gaps changed."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from analyst import FORMULA, ITEMS, long, refusal, run, run_json, wide

import itemgaps
from itemgaps import InputError
from itemgaps.catalog import METHODS
from itemgaps.files.formats.read import read_table
from itemgaps.files.formats.write import WRITERS, write_table

FRAME = wide(omitted=0.15)
IMPUTERS = [name for name, method in METHODS.items() if method.does == "fills"]


def assert_completes(done, frame, gap=9, scores=(0, 1)):
    gaps = (frame[ITEMS] == gap).to_numpy(bool, na_value=False)
    assert done[ITEMS].isin(scores).all(axis=None)
    assert (done[ITEMS].to_numpy()[~gaps] == frame[ITEMS].to_numpy()[~gaps]).all()
    pd.testing.assert_frame_equal(done.drop(columns=ITEMS), frame.drop(columns=ITEMS))
    assert list(done) == list(frame)


@pytest.mark.parametrize("method", IMPUTERS)
@pytest.mark.parametrize("formula", [None, FORMULA])
def test_every_method_fills_every_gap(method, formula):
    frame = FRAME.set_axis(range(200, 120, -1))
    before = frame.copy()
    result = itemgaps.impute(frame, formula, method=method, imputations=2, omitted=9)
    assert len(result) == (1 if method == "score_wrong" else 2)
    assert_completes(result[-1], frame)
    assert result.tidy()["imputed"].tolist() == (FRAME[ITEMS] == 9).sum().tolist()
    pd.testing.assert_frame_equal(frame, before)


def test_the_seed_decides_the_draws():
    first, again, other = (itemgaps.impute(FRAME, omitted=9, seed=s).frames for s in (1, 1, 2))
    assert first[4].equals(again[4])
    assert not first[0].equals(other[0])
    assert not first[0].equals(first[1])


@pytest.mark.parametrize("suffix", WRITERS)
def test_files_keep_their_format(tmp_path, suffix):
    write_table(FRAME, file := tmp_path / f"data{suffix}")
    result = run_json("impute", file, "--omitted", 9, "-m", 2, "--out", tmp_path / "out")
    assert result["files"] == [str(tmp_path / "out" / f"imputed_{m}{suffix}") for m in (1, 2)]
    done, given = (read_table(path).frame for path in (result["files"][1], file))
    as_numbers = dict.fromkeys(ITEMS, float)
    assert_completes(done.astype(as_numbers), given.astype(as_numbers))
    assert done["student"].tolist() == FRAME["student"].tolist()


def test_semicolons_and_decimal_commas_are_kept(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    run("impute", tmp_path / "a.csv", "--omitted=9", "--method=score_wrong", "--out", tmp_path)
    expected = FRAME.replace(9, 0).to_csv(index=False, sep=";", decimal=",")
    assert (tmp_path / "imputed_1.csv").read_text() == expected


def test_spss_labels_are_kept(tmp_path):
    labels = {"female": {0: "boy", 1: "girl"}}
    codes = {item: [9] for item in ITEMS}
    pyreadstat.write_sav(
        FRAME, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges=codes
    )
    done, about = pyreadstat.read_sav(itemgaps.impute(tmp_path / "a.sav", out=tmp_path).paths[0])
    assert about.variable_value_labels == labels
    assert done[ITEMS].isin([0, 1]).all(axis=None)


@pytest.mark.parametrize(
    "spelling, layout",
    [
        ({0: "N", 1: "Y", 9: "."}, {}),
        ({0: 1, 1: 2, 9: 9}, {"scores": "1,2", "omitted": 9}),
        ({0: False, 1: True, 9: "skip"}, {"omitted": "skip"}),
    ],
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_scores_keep_their_spelling(spelling, layout, dtype):
    frame = FRAME.assign(Q3=9, Q4=[1, 9] * 40)
    frame[ITEMS] = frame[ITEMS].map(spelling.get).astype(dtype)
    done = itemgaps.impute(frame, **layout)[0]
    assert_completes(done, frame, spelling[9], (spelling[0], spelling[1]))


def test_raw_answers_become_scores():
    answers = FRAME.assign(**FRAME[ITEMS].replace({0: "B", 1: "A", 9: None}))
    done = itemgaps.impute(answers, key=dict.fromkeys(ITEMS, "A"))[0]
    assert_completes(done.astype(dict.fromkeys(ITEMS, int)), FRAME)


def test_a_long_file_gains_its_absent_pairs():
    complete = long(FRAME).assign(chapter=lambda rows: rows["item"].str[-1], seconds=range(960))
    given = complete.query("score < 9").reset_index(drop=True)
    done = itemgaps.impute(given, FORMULA)[0]
    pd.testing.assert_frame_equal(done[: len(given)], given, check_dtype=False)
    added = done[len(given) :].sort_values(["student", "item"], ignore_index=True)
    expected = complete.query("score == 9").sort_values(["student", "item"], ignore_index=True)
    own = ["score", "seconds"]
    pd.testing.assert_frame_equal(added.drop(columns=own), expected.drop(columns=own))
    assert added["score"].isin([0, 1]).all()
    assert added["seconds"].isna().all()


def test_items_that_were_not_administered_stay_empty():
    frame = FRAME.assign(booklet=[1, 2] * 40).astype(dict.fromkeys(ITEMS, float))
    frame.loc[frame["booklet"] == 1, ITEMS[:4]] = np.nan
    frame.loc[5, "Q12"] = 7
    done = itemgaps.impute(frame, omitted=9, not_administered=7, booklet="booklet")[0]
    assert done[ITEMS].isna().equals(frame[ITEMS].isna())
    assert done.loc[5, "Q12"] == 7
    assert not (done[ITEMS] == 9).any(axis=None)


def test_no_input_is_overwritten_and_no_runs_are_mixed(tmp_path):
    FRAME.to_csv(file := tmp_path / "imputed_2.csv", index=False)
    assert "is an input" in refusal("impute", file, "--omitted=9", "--out", tmp_path)
    assert list(tmp_path.iterdir()) == [file]
    command = ["impute", file, "--omitted=9", "--out", tmp_path / "out"]
    run(*command, "-m", 3)
    assert "imputed_3.csv of an earlier run" in refusal(*command, "-m", 2)


def test_the_hint_on_partial_credit_keeps_the_other_items_scores():
    data = wide(omitted=0.1)
    data["Q1"] = data["Q1"].where(data["Q1"] == 9, data["Q1"] + data["Q2"].eq(1))
    with pytest.raises(InputError, match=r"item Q1 has 3 ordered.*item_response.*full_credit=True"):
        itemgaps.impute(data, items="Q*", omitted=9, method="multilevel")
    done = itemgaps.impute(data, items="Q*", omitted=9, full_credit=True)[0]
    for item, top in ("Q1", 2), ("Q2", 1):
        seen = data[item] != 9
        assert done[item][seen].tolist() == data[item][seen].eq(top).astype(int).tolist()


def test_a_method_that_takes_no_covariates_does_not_suggest_a_formula():
    said = str(itemgaps.impute(wide(omitted=0.1), FORMULA, method="two_way", omitted=9))
    assert "The formula was not used" in said and "two_way takes none" in said


@pytest.mark.parametrize(("method", "blind"), [("two_way", True), ("regression", False)])
def test_fit_says_when_its_method_imputes_without_the_covariates(method, blind):
    said = str(itemgaps.fit(wide(omitted=0.1), FORMULA, method=method, omitted=9))
    assert ("imputes without the covariates" in said) == blind
