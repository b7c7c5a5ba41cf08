"""Codes among the values of background variables."""

import numpy as np
import pandas as pd
import pytest
from analyst import long, wide
from hints import hints, read

import itemgaps
from itemgaps.files.guess.codes import piles_of_codes

N = 2000
FRAME = wide(N)
RNG = np.random.default_rng(3)
STATUS = RNG.normal(50, 16, N).clip(16, 90).round()


def with_codes(values, codes, share=0.05):
    coded = np.array(values, dtype=float)
    coded[: int(share * N)] = np.resize(codes, int(share * N))
    return coded


@pytest.mark.parametrize("omitted", [None, 9])
@pytest.mark.parametrize(
    "values, codes, share",
    [
        (STATUS, [97, 99], 0.05),
        (STATUS, [99], 0.003),
        (RNG.integers(1, 8, N), [9], 0.05),
        (RNG.integers(1, 9, N), [9], 0.35),
        (RNG.integers(0, 97, N), [97, 98, 99], 0.15),
        (RNG.normal(100, 15, N).round(), [99], 0.1),
        (RNG.normal(0, 60, N).round(1), [-99], 0.02),
        (RNG.normal(size=N), [99.9], 0.02),
        *((np.resize([1, 2, 3, 4], N), [code], 0.06) for code in (77, 888, -77, -8, -1)),
    ],
)
def test_a_pile_of_codes_is_a_question(values, codes, share, omitted):
    coded = with_codes(values, codes, share)
    frame = FRAME.assign(x=coded)
    as_gaps, as_values = (read(frame, "x", **hint) for hint in hints(frame, "x", omitted=omitted))
    np.testing.assert_array_equal(np.isnan(as_gaps.data.persons["x"]), np.isin(coded, codes))
    np.testing.assert_array_equal(as_values.data.persons["x"], coded)


@pytest.mark.parametrize(
    "values",
    [
        RNG.choice([8, 9, 10], N, p=[0.05, 0.9, 0.05]),
        RNG.choice(range(6, 13), N, p=[0.01, 0.02, 0.12, 0.7, 0.12, 0.02, 0.01]),
        RNG.choice([7, 8, 9], N),
        RNG.integers(1, 7, N),
        RNG.integers(0, 101, N),
        RNG.poisson(3, N).clip(max=9),
        np.resize([-2, -1, 1, 2], N),
        np.resize(range(-3, 2), N),
        np.resize(range(11, 89, 11), N),
    ],
)
def test_the_items_codes_leave_a_covariates_values(values):
    loaded = read(FRAME.assign(x=values), "x", omitted=9, not_reached=6)
    np.testing.assert_array_equal(loaded.data.persons["x"], values)


@pytest.mark.parametrize("top", [3, 5, 7, 8])
def test_the_range_does_not_decide_what_a_declared_nine_is(top):
    frame = FRAME.assign(x=with_codes(RNG.integers(1, top + 1, N), [9]))
    assert hints(frame, "x", omitted=9) == [{"omitted": "x=9"}, {"omitted": "x="}]


def test_codes_that_are_never_values_count_everywhere():
    frame = FRAME.assign(x=with_codes(STATUS, [-99, 999]))
    assert np.isnan(read(frame, "x", omitted="-99,999").data.persons["x"]).sum() == 100


def test_a_further_code_is_asked_about_until_the_column_is_settled():
    frame = FRAME.assign(x=with_codes(STATUS, [97, 99]))
    assert hints(frame, "x", omitted="x=99")[0] == {"omitted": "x=97"}
    assert np.nanmax(read(frame, "x", omitted="x=99,x=").data.persons["x"]) == 97


def test_a_long_file_counts_each_person_once():
    frame = long(FRAME.assign(x=np.append(STATUS[1:], 99)))
    assert read(frame, "x").data.persons["x"].max() == 99


def test_measurements_are_hardly_ever_doubted():
    rng = np.random.default_rng(4)
    columns = [
        values
        for n in (30, 300, 3000) * 40
        for values in (rng.normal(80, 15, n).round(), rng.binomial(20, 0.4, n), rng.poisson(2.5, n))
    ]
    assert np.mean([bool(piles_of_codes(1.0 * values, [])) for values in columns]) < 0.01


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_labels_in_two_unicode_forms_are_one_category(dtype):
    places = pd.Series(["Z\u00fcrich", "Zu\u0308rich", "Bern", "Bern"] * (N // 4), dtype=dtype)
    column = read(FRAME.assign(x=places), "x").data.persons["x"]
    assert (column.levels, column.codes[:4].tolist()) == (("Bern", "Z\u00fcrich"), [1, 1, 0, 0])


def test_full_width_letters_are_the_same_category():
    column = read(FRAME.assign(x=["AB", "\uff21\uff22", "C", "C"] * (N // 4)), "x").data.persons[
        "x"
    ]
    assert column.levels == ("AB", "C")


@pytest.mark.parametrize(
    "cells, message",
    [
        (["0.5", "(1.2)", "(0.3)", "(2)"], "Write a negative number"),
        (["0.5", "1.2-", "0.3-", "2-"], "Write a negative number"),
        (["girl", "boy", "boy.", "girl"], "both 'boy' and 'boy.'"),
    ],
)
def test_slips_do_not_become_categories(cells, message):
    with pytest.raises(itemgaps.InputError, match=message):
        read(FRAME.assign(x=cells * (N // 4)), "x")


def test_a_name_like_an_ids_does_not_hide_a_code():
    frame = FRAME.assign(school=np.arange(N) % 9 + 1, **{"class": [1, 2, 3, 9] * (N // 4)})
    assert read(frame, "school", omitted=9).data.persons["school"].max() == 9
    assert hints(frame, "class")[0] == {"omitted": "class=9"}
