"""Which columns are taken as what, and what each value and each gap is taken for."""

import numpy as np
import pandas as pd
import pytest
from analyst import FORMULA, ITEMS, long, wide
from hints import read, scores

import itemgaps
from itemgaps import InputError
from itemgaps.data.layout import Layout
from itemgaps.files.for_formula import load_for_formula


def table(**items):
    return pd.DataFrame(items)


def test_a_binary_covariate_is_no_item():
    reading = read(wide().assign(x1=1, x2=0)).reading
    assert (reading.person, reading.items) == (["student"], ITEMS)
    assert reading.other_columns == ["school", "female", "group", "ses", "x1", "x2"]


@pytest.mark.parametrize(
    "frame",
    [
        table(female=[0, 1], algebra=[1, 0], geometry=[1, 1]),
        table(Q1=[0, 1], female=[0, 1], Q2=[1, 0], Q3=[1, 1]),
        wide().assign(**{f"bv{k}": 1 for k in range(8)}),
    ],
)
def test_unclear_items_are_asked_for(frame):
    with pytest.raises(InputError, match="items="):
        read(frame)


@pytest.mark.parametrize("items", ["Q1:Q3", "Q1,Q2,Q3", ["Q1", "Q2:Q3"], "Q[1-3]"])
def test_items_by_range_list_or_pattern(items):
    assert read(wide(), items=items).reading.items == ["Q1", "Q2", "Q3"]


@pytest.mark.parametrize(
    "right", ["(1|c) + (1|a) + (1|b)", "0 + b + (1|a)", "ses + (1|a)", "(1|b) + (1|a)"]
)
def test_a_long_file_may_have_any_names(right):
    frame = long(wide()).rename(columns={"student": "a", "item": "b", "school": "c", "score": "d"})
    reading = load_for_formula(frame, f"d ~ {right}", Layout())[0].reading
    assert (reading.person, reading.item, reading.score) == (["a"], "b", "d")


@pytest.mark.parametrize(
    "wrong, right", [("N", "Y"), ("false", "TRUE"), (False, True), ("no", "y")]
)
@pytest.mark.parametrize("shape", [lambda frame: frame, long])
def test_spellings_of_scores(wrong, right, shape):
    frame = table(student=["a", "b"], Q1=[wrong, right], Q2=[right, right])
    assert scores(read(shape(frame))) == [[0, 1], [1, 1]]


@pytest.mark.parametrize("partial_credit", [False, True])
@pytest.mark.parametrize(
    "cells, message",
    [
        ([0, 1, 9, 9], r"'Q2' holds '9' \(2 times\).*omitted='9'"),
        ([0, 1, 99, 1], r"'99' \(1 time\).*omitted='99'"),
        ([0, 1, 3, 1], "holds '3'"),
        ([0, 1, -1, 1], "holds '-1'"),
        ([0, 1, 0.5, 1], "holds '0.5'"),
        (["0", "1", "N", "1"], "holds 'N'"),
    ],
)
def test_an_undeclared_value_stops_the_run(cells, message, partial_credit):
    frame = table(student=list("abcd"), Q1=[0, 1, 0, 1], Q2=cells)
    for shaped in frame, long(frame):
        with pytest.raises(InputError, match=message):
            read(shaped, partial_credit=partial_credit)


@pytest.mark.parametrize("partial_credit", [False, True])
def test_scores_coded_one_and_two(partial_credit):
    frame = table(Q1=[1, 2], Q2=[2, 2])
    with pytest.raises(InputError, match="scores='1,2'"):
        read(frame, partial_credit=partial_credit)
    assert scores(read(frame, scores="1,2")) == [[0, 1], [1, 1]]


def test_partial_credit_only_where_the_model_has_it():
    frame = table(Q1=[0, 1, 2], Q2=[0, 1, 1])
    assert scores(read(frame, partial_credit=True)) == [[0, 0], [1, 1], [2, 1]]
    with pytest.raises(InputError, match="pcm"):
        read(frame)
    assert scores(read(frame, scores={2: 1})) == [[0, 0], [1, 1], [1, 1]]


@pytest.mark.parametrize(
    "key",
    [{"a": "B", "b": "A|C"}, table(item=["a", "b"], key=["B", "A|C"]), table(a=["B"], b=["A|C"])],
)
def test_raw_answers_are_scored_with_a_key(key):
    frame = table(female=[0, 1, 1], a=["b", "D", "9"], b=["C", None, "B"])
    assert scores(read(frame, key=key, omitted=9)) == [[1, 1], [0, -1], [-1, 0]]
    with pytest.raises(InputError, match="holds '9'"):
        read(frame, key=key)


def test_the_kinds_of_gap_stay_apart():
    frame = table(Q1=[0, 9, 7], Q2=[1, None, 1], Q3=[6, 1, 0], books=[1, 7, 9], age=[8, 9, 10])
    codes = {"omitted": "9,books=9", "not_reached": 6, "not_administered": "7,books=7"}
    loaded = read(frame, "books,age", items="Q*", **codes)
    assert scores(loaded) == [[0, 1, -2], [-1, -1, 1], [-3, 1, 0]]
    assert list(loaded.reading.responses.values()) == [5, 2, 1, 1]
    assert loaded.reading.covariate_gaps == {
        "books": {"omitted": 1, "not_reached": 0, "not_administered": 1}
    }
    assert loaded.data.persons["age"].tolist() == [8, 9, 10]


def test_a_code_for_one_column():
    frame = table(Q1=[0, 1, 9], Q2=[1, 0, 1], age=[8, 9, 10], siblings=[0, 1, 9])
    persons = read(frame, "age,siblings", omitted=["9", "age=9", "siblings="]).data.persons
    np.testing.assert_array_equal(persons["age"], [8, np.nan, 10])
    assert persons["siblings"].tolist() == [0, 1, 9]


def test_a_code_is_a_gap_in_a_factor_but_not_in_a_group():
    frame = wide(omitted=0.1).assign(books=[1, 2, 3, 9] * 20, school=[1, 2, 9, 9] * 20)
    data = load_for_formula(frame, "y ~ factor(books) + (1|school)", Layout(omitted="9,books=9"))[
        0
    ].data
    assert data.persons["books"].levels == ("1", "2", "3")
    assert data.persons["school"].levels == ("1", "2", "9")


@pytest.mark.parametrize("shape", [lambda frame: frame, long, lambda frame: long(frame).dropna()])
def test_empty_cells_and_absent_pairs(shape):
    n = None
    frame = table(student=list("abcd"), form=[1, 1, 2, 2], Q1=[0, n, n, n], Q2=[1, 1, 0, n])
    frame = shape(frame.assign(Q3=[1, n, 1, 0]))
    assert scores(read(frame)) == [[0, 1, 1], [-1, 1, -1], [-1, 0, 1], [-1, -1, 0]]
    by_booklet = read(frame, booklet="form")
    assert scores(by_booklet) == [[0, 1, 1], [-1, 1, -1], [-3, 0, 1], [-3, -1, 0]]
    assert list(by_booklet.reading.responses.values()) == [7, 3, 0, 2]
    assert scores(read(frame, empty="not-administered"))[1] == [-3, 1, -3]
    trailing = read(frame, trailing_not_reached=True)
    assert scores(trailing) == [[0, 1, 1], [-1, 1, -2], [-1, 0, 1], [-1, -1, 0]]
    assert list(trailing.reading.responses.values()) == [7, 4, 1, 0]
    assert "taken as omitted" in str(read(frame).reading)


def with_gaps(empty):
    frame = wide(*empty.shape)
    items = frame.filter(like="Q")
    return frame.assign(**items.mask(empty))


RNG = np.random.default_rng(1)
PERSON, ITEM = np.indices((600, 30))
DESIGNS = {
    "two forms with anchors": (ITEM // 10 == 2 * (PERSON % 2)),
    "three blocks": ITEM // 10 == PERSON % 3,
    "rotation": (ITEM // 3 - PERSON) % 10 > 1,
    "a short form": (ITEM >= 20) & (PERSON % 2 == 0),
}


@pytest.mark.parametrize("omitted", [0, 0.03, 0.08])
@pytest.mark.parametrize("name", DESIGNS)
def test_an_undeclared_design_is_neither_imputed_nor_scored_wrong(name, omitted):
    frame = with_gaps(DESIGNS[name] | (np.random.default_rng(2).random(ITEM.shape) < omitted))
    for shaped in frame, long(frame).dropna():
        with pytest.raises(InputError, match="follow a booklet design"):
            itemgaps.impute(shaped, method="score_wrong")
    assert itemgaps.fit(frame, FORMULA).scored_wrong is None
    assert read(frame, empty="omitted").with_gaps().score.size == ITEM.size


@pytest.mark.parametrize(
    "empty",
    [
        RNG.random(ITEM.shape) < 0.15,
        RNG.random(ITEM.shape) < 0.9,
        RNG.random(ITEM.shape) < RNG.random((600, 1)),
        RNG.integers(10, 40, (600, 1)) <= ITEM,
        (PERSON % 10 == 0) | (RNG.random(ITEM.shape) < 0.02),
        RNG.random((20, 4)) < 0.4,
    ],
    ids=["few", "sparse", "by person", "tails", "absentees", "tiny"],
)
def test_other_gaps_are_no_design(empty):
    assert len(read(with_gaps(empty)).with_gaps().gaps) == empty.sum()


def test_side_tables_are_matched_by_id():
    frame = wide()
    persons = frame[["student", "ses"]][:0:-1]
    items = table(item=ITEMS[::-1], position=range(12, 0, -1))
    loaded = read(frame.drop(columns="ses"), "ses,position", person_table=persons, item_table=items)
    np.testing.assert_array_equal(loaded.data.persons["ses"], [np.nan, *frame["ses"][1:]])
    assert loaded.data.items["position"].tolist() == list(range(1, 13))
    assert "Not in the person table: 1 person (0001)" in str(loaded.reading)
    with pytest.raises(InputError, match="'0002' has more than one row"):
        read(frame, person_table=pd.concat([persons, persons[-1:]]))


def test_a_wide_files_total_is_not_the_score():
    frame = wide().assign(score=lambda rows: rows[ITEMS].sum(axis=1))
    assert load_for_formula(frame, FORMULA, Layout())[0].reading.items == ITEMS


def test_an_unknown_option_is_named():
    with pytest.raises(InputError, match="Did you mean 'omitted'"):
        itemgaps.describe(wide(), omited=9)
