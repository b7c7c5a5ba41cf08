"""R, SPSS, Stata and SAS files. R wrote those in fixtures/formats, from the values in make.R."""

from dataclasses import replace
from datetime import date, time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemgaps
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.cells import text_of
from itemgaps.files.formats.read import read_table
from itemgaps.files.formats.write import suffix_like, write_cells

FILES = Path(__file__).parents[2] / "fixtures" / "formats"


def texts(source, name):
    return ["" if pd.isna(cell) else text_of(cell) for cell in source.column(name)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", ["007", "Zoë", "", "NA"]),
        ("sex", ["girl", "", "boy", "girl"]),
        ("born", ["2011-03-04 00:00:00", "", "1969-12-31 00:00:00", "2012-01-01 00:00:00"]),
        ("seen", ["2023-05-06 07:08:09"] * 4),
        ("row", ["1", "2", "3", "4"]),
        ("rank", ["4", "3", "2", "1"]),
        ("code", ["50010301", "", "2.5", "7"]),
        ("books", ["3", "", "0", "12"]),
        ("passed", ["TRUE", "", "FALSE", "TRUE"]),
        ("age", ["11.5", "", "", "12"]),
        ("q2", ["1", ".a", ".r", ""]),
        ("long_id", ["9007199254740993", "", "1", "-2"]),
        ("z", ["-1.5", "-0.5", "0.5", "1.5"]),
    ],
)
def test_each_kind_of_r_column_has_its_values(name, cells):
    assert texts(read_table(FILES / "pupils.rds"), name) == cells


def test_r_gives_titles_labels_and_missing_values():
    source = read_table(FILES / "pupils.rds")
    assert source.titles == {"q1": "First question", "q2": "Second question"}
    assert source.labels["q1"]["2"] == "B*"
    assert source.labels["q2"] == {"1": "Right", ".a": "Omitted", ".r": "Not reached"}
    assert source.user_missing == {"q1": {"9", "96", "98"}, "q2": {".a", ".r"}}


def test_labels_and_missing_ranges_survive_a_sav_file(tmp_path):
    source = read_table(FILES / "pupils.rds")
    write_cells(source.frame, tmp_path / "pupils.sav", like=source)
    again = read_table(tmp_path / "pupils.sav")
    assert again.titles == source.titles
    assert again.labels == source.labels
    assert again.user_missing == source.user_missing
    assert texts(again, "q2") == texts(source, "q2")


def test_an_r_file_is_completed_in_a_format_that_can_hold_it():
    source = read_table(FILES / "pupils.rds")
    assert suffix_like(source) == ".dta"
    untagged = replace(source, columns=source.columns.drop(["q2"]), user_missing={})
    assert suffix_like(untagged) == ".sav"
    assert suffix_like(untagged.with_columns(untagged.frame.add_prefix("my "))) == ".csv"


def test_one_of_several_r_tables_must_be_named():
    with pytest.raises(InputError, match=r"answers, test\$data.*sheet='answers'"):
        read_table(FILES / "workspace.RData")
    matrix = read_table(FILES / "workspace.RData", Layout(sheet="answers"))
    assert [texts(matrix, name) for name in matrix.names] == [
        ["ann", "bo", "cy"],
        ["1", "0", ""],
        ["1", "1", "0"],
    ]
    inner = read_table(FILES / "workspace.RData", Layout(sheet="test$data"))
    assert inner.frame.to_numpy().tolist() == [[0, 1], [1, 0]]


def test_tagged_missing_values_of_stata_and_sas():
    stata, sas = read_table(FILES / "pupils.dta"), read_table(FILES / "pupils.sas7bdat")
    assert texts(stata, "q2") == ["1", ".a", ".r", ""]
    assert stata.labels["q2"] == {"1": "Right", ".a": "Omitted", ".r": "Not reached"}
    assert stata.user_missing == {"q2": {".a", ".r"}}
    assert texts(sas, "q2") == ["1", ".R", ""]
    assert sas.user_missing == {"q2": {".r"}}
    assert texts(read_table(FILES / "pupils.xpt"), "age") == ["11.5", "", "", "12"]


@pytest.mark.parametrize("name", ["pupils.rds", "workspace.RData", "pupils.dta", "pupils.xpt"])
def test_a_cut_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes((FILES / name).read_bytes()[:200])
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_a_stata_file_is_completed_in_a_format_that_keeps_its_gaps(tmp_path):
    import pyreadstat

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (40, 4)).astype(float)).add_prefix("q").astype(object)
    frame.insert(0, "id", np.arange(40.0))
    frame["age"] = pd.Series([*np.linspace(11, 13, 39).tolist(), "a"], dtype=object)
    frame.loc[:4, "q1"] = "a"
    labels = {"q1": {1: "Right", "a": "Omitted"}, "age": {"a": "Refused"}}
    tags = {"q1": ["a"], "age": ["a"]}
    pyreadstat.write_dta(
        frame, tmp_path / "test.dta", missing_user_values=tags, variable_value_labels=labels
    )
    result = itemgaps.impute(tmp_path / "test.dta", method="person_mean", out=tmp_path / "done")
    done = read_table(result.paths[0])
    assert set(texts(done, "q1")) == {"0", "1"}
    assert texts(done, "age")[-2:] == ["13", ".a"]
    assert done.user_missing["age"] == {".a"}
    assert done.labels["age"] == {".a": "Refused"}


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
@pytest.mark.parametrize("value", [date(2020, 1, 2), time(9, 30), 1.5, "text", None])
def test_a_column_that_starts_with_many_gaps_is_written(tmp_path, suffix, value):
    cells = pd.Series([None] * 150 + [value], dtype=object)
    write_cells(pd.DataFrame({"n": range(151), "late": cells}), path := tmp_path / f"a{suffix}")
    assert texts(read_table(path), "late") == [""] * 150 + ["" if value is None else text_of(value)]


def test_a_stata_column_that_starts_with_many_gaps_keeps_its_tags(tmp_path):
    frame = pd.DataFrame({"n": range(152), "late": [None] * 150 + ["1.5", ".a"]})
    like = replace(read_table(frame), user_missing={"late": {".a"}})
    write_cells(frame, tmp_path / "a.dta", like)
    assert texts(read_table(tmp_path / "a.dta"), "late")[-3:] == ["", "1.5", ".a"]


def test_a_released_timss_file_has_its_labels(reference_data):
    source = read_table(reference_data / "bsanzlm8.rdata")
    assert source.frame.shape == (3930, 1145)
    assert source.labels["ME72055A"]["2"] == "B*"
    assert source.user_missing["ME72055A"] == {"6", "9"}
