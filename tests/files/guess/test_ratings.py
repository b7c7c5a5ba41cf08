"""Ratings are read in the file's own coding, and codes or slips beside them are not."""

import numpy as np
import pandas as pd
import pytest
from analyst import long
from hints import hints, read, scores

import itemgaps
from itemgaps import InputError

SHAPES = pytest.mark.parametrize("shape", [lambda frame: frame, long], ids=["wide", "long"])
FIVE, ELEVEN = range(1, 6), range(11)


def table(*scales, persons=132):
    """An item for each scale, whose values are all equally common."""
    items = {f"Q{j + 1}": np.resize(list(scale), persons) for j, scale in enumerate(scales)}
    return pd.DataFrame({"student": range(persons), **items})


def reading(frame, **layout):
    items = {} if "item" in frame else {"items": "Q*"}
    return read(frame, partial_credit=True, **items, **layout)


@SHAPES
@pytest.mark.parametrize(
    "scales, lowest",
    [
        ([range(1, 7)] * 2, [1, 1]),
        ([range(-2, 3)] * 2, [-2, -2]),
        ([range(-5, 6), range(-5, 6), range(3)], [-5, -5, 0]),
        ([range(-3, 4), range(-2, 3), range(-3, 4)], [-3, -2, -3]),
        ([ELEVEN, FIVE, range(2)], [0, 1, 0]),
        ([range(1, 12), range(2)], [1, 0]),
        ([FIVE, range(3, 6), [1, 2, 5], [4]], [1, 1, 1, 1]),
        ([range(-2, 3), FIVE, range(2), range(-2, 3)], [-2, 1, 0, -2]),
    ],
)
def test_each_item_keeps_its_own_coding(shape, scales, lowest):
    frame = table(*scales)
    loaded = reading(shape(frame))
    assert loaded.data.lowest_values.tolist() == lowest
    np.testing.assert_array_equal(np.add(scores(loaded), lowest), frame.filter(like="Q"))


def test_in_a_small_class_an_item_joins_the_others_scale():
    loaded = reading(table(ELEVEN, ELEVEN, range(1, 11), range(4, 9), persons=22))
    assert loaded.data.lowest is None


@SHAPES
@pytest.mark.parametrize(
    "scales, code",
    [
        ([FIVE, [*FIVE, 9]], 9),
        ([FIVE, [*FIVE, -1]], -1),
        ([range(5), [*range(5), -1]], -1),
        ([ELEVEN, [*FIVE, 9]], 9),
        ([ELEVEN, [*ELEVEN, 99]], 99),
        ([range(1, 7), [0, 1, 6]], 6),
    ],
)
def test_a_detached_value_stops_the_run(shape, scales, code):
    frame = shape(table(*scales))
    declared = f"Q2={code}" if code in scales[0] else code
    hint = "empty its cells" if "item" in frame and code in scales[0] else f"omitted='{declared}'"
    with pytest.raises(InputError, match=f"'Q2' holds '{code}'.*{hint}"):
        reading(frame)
    if hint.startswith("omitted"):
        gaps = (code == table(*scales).Q2).sum()
        assert reading(frame, omitted=declared).reading.responses["omitted"] == gaps


def test_negative_codes_beside_right_and_wrong_are_no_scale():
    with pytest.raises(InputError, match="omitted='-"):
        reading(table(*[[-2, -1, 0, 1]] * 3, [-2, -1, 0, 1, 2]))


def test_a_value_beyond_a_hole_can_be_confirmed():
    frame = table(range(2), FIVE, [*FIVE, 7])
    [confirmed] = [h for h in hints(frame, partial_credit=True, items="Q*") if "scores" in h]
    assert max(row[2] for row in scores(reading(frame, **confirmed))) == 6


@pytest.mark.parametrize(
    "scales, slip",
    [
        ([range(2)] * 3, 2),
        ([range(2), range(2), FIVE, ELEVEN], 2),
        ([FIVE] * 4, 6),
        ([FIVE] * 4, 0),
    ],
)
def test_a_slip_stops_an_imputation_until_it_is_explained(scales, slip):
    frame = table(*scales)
    frame.loc[3, "Q1"] = slip
    options = {"items": "Q*", "method": "simple_random"}
    with pytest.raises(InputError, match=f"omitted='Q1={slip}'.*scores='{slip}={slip}'"):
        itemgaps.impute(frame, **options)
    assert itemgaps.impute(frame, omitted=f"Q1={slip}", **options)[0]["Q1"].isin(scales[0]).all()
    assert itemgaps.impute(frame, scores=f"{slip}={slip}", **options)[0].equals(frame)


def test_a_hard_item_with_two_points_is_no_slip():
    assert not reading(table(*[range(2)] * 30, [0, 1] * 15 + [2])).stray


@SHAPES
@pytest.mark.parametrize("dtype", [int, str])
def test_completed_tables_are_in_the_files_coding(shape, dtype):
    frame = table(range(-2, 3), range(-2, 3), FIVE, range(2))
    gappy = frame.copy()
    gappy.iloc[:60:3, 1:] = 99
    given = shape(gappy.astype(dtype))
    items = {} if shape is long else {"items": "Q*"}
    done = itemgaps.impute(given, method="simple_random", omitted=99, **items)[0]
    assert done.dtypes.equals(given.dtypes)
    if shape is long:
        done = done.pivot(index="student", columns="item", values="score")
    for item in frame.filter(like="Q"):
        assert set(done[item].astype(int)) == set(frame[item])


def test_means_are_described_in_the_files_coding():
    described = itemgaps.describe(table(FIVE, range(-2, 3), persons=20), items="Q*")
    assert described.tidy()["mean_score"].tolist() == [3, 0]


def test_a_model_for_right_and_wrong_points_to_those_for_ratings():
    frame = table(FIVE, FIVE)
    assert hints(frame)[0] == {"model": "pcm"}
    assert hints(frame, scores="1,2,3,4,5")[0] == {"model": "pcm"}
