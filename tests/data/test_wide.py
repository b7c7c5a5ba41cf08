"""A Dataset as a frame, and as the commands' data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemgaps
from itemgaps import Dataset, Factor, InputError, SamplingDesign
from itemgaps.data.dataset import NOT_REACHED

CODES = {"omitted": 9, "not_reached": 6}


@pytest.fixture(scope="module")
def frame():
    return itemgaps.example()


@pytest.fixture(scope="module")
def data(frame):
    return Dataset.from_wide(frame, **CODES)


def small(**fields):
    """Person 1 was not given item 0, and nobody has the score 0."""
    persons = {"id": np.array([7.0, 8, 9]), "sex": Factor(np.array([0, -1, 1]), ("f", "m"))}
    score = np.array([1, -1, 2, NOT_REACHED, 1], np.int8)
    responses = np.array([0, 0, 1, 2, 2]), np.array([1, 0, 1, 0, 1]), score
    return Dataset(*responses, persons, {"item": np.arange(2.0)}, **fields)


def test_a_frame_comes_back_as_it_was(frame, data):
    back = data.to_wide(**CODES)
    assert list(back) == list(frame)
    numbers = frame.select_dtypes("number").columns
    np.testing.assert_array_equal(back[numbers].astype(float), frame[numbers])
    with pytest.raises(InputError, match="9"):
        Dataset.from_wide(frame)


def test_ratings_keep_their_values_and_a_bare_matrix_is_read():
    rng = np.random.default_rng(1)
    ratings = pd.DataFrame(np.clip(rng.integers(1, 5, (80, 1)) + rng.integers(0, 2, (80, 6)), 1, 5))
    data = Dataset.from_wide(ratings, items=list(map(str, range(6))))
    assert (data.score.min(), data.score.max()) == (0, 4)
    np.testing.assert_array_equal(data.to_wide()[data.item_names], ratings)
    np.testing.assert_array_equal(data.with_wide(data.to_wide()).score, data.score)


def test_a_changed_frame_is_matched_by_ids_and_keeps_the_design():
    data = small(sampling=SamplingDesign(np.array([1.0, 2, 3])))
    wide = data.to_wide()
    assert data.with_wide(wide).persons is data.persons
    assert data.with_wide(wide).score.tolist() == data.score.tolist()
    done = data.with_wide(wide.fillna({"0": 0, "sex": "m"}).iloc[[2, 1]])
    assert (done.score.tolist(), done.sampling.weights.tolist()) == ([2, 0, 1], [2, 3])
    assert done.persons["sex"].codes.tolist() == [1, 1]
    with pytest.raises(ValueError, match="lost the persons' ids"):
        data.with_wide(wide[["0", "1"]].iloc[[1, 0, 2]])
    with pytest.raises(ValueError, match="has the score 9"):
        data.with_wide(data.to_wide(omitted=9))
    with pytest.raises(InputError, match="also one of the scores"):
        data.to_wide(omitted=2)
    with pytest.raises(InputError, match="several responses"):
        replace(data, item=np.zeros(5, int)).to_wide()


def test_it_prints_briefly():
    assert repr(small(sampling=SamplingDesign(np.ones(3)))).splitlines() == [
        "Dataset of 3 persons and 2 items, with 5 responses (1 omitted, 1 not reached)",
        "  person columns: id, sex",
        "  item columns: item",
        "  sampling: weights",
    ]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("describe", {"by": "female"}),
        ("calibrate", {"model": "2pl", "weights": "weight"}),
        ("fit", {"formula": "score ~ female + (1|student) + (1|item)"}),
        ("impute", {"method": "two_way"}),
        ("pv", {"background": "female", "draws": 2, "only": True}),
    ],
)
@pytest.mark.parametrize("long", [False, True])
def test_a_command_gives_the_frames_result(frame, data, command, options, long):
    if long:
        data = replace(data, items={**data.items, "kind": np.arange(data.n_items) % 2.0})
    function = getattr(itemgaps, command)
    found, expected = function(data, **options), function(frame, **options, **CODES)
    pd.testing.assert_frame_equal(found.tidy(), expected.tidy(), rtol=1e-6)


def test_gaps_keep_their_kinds_and_scores_their_values():
    items = itemgaps.describe(small()).items
    counts = items[["observed", "omitted", "not_reached", "not_administered"]]
    assert counts.to_numpy().tolist() == [[0, 1, 1, 1], [3, 0, 0, 0]]
    complete = small().select(small().observed).fill(0)
    assert itemgaps.summarise(complete, "total").means.estimate[0] == pytest.approx(4 / 3)


def test_its_sampling_design_and_scales_are_used(frame, data):
    persons = {name: data.persons[name] for name in ("student", "female", "ses")}
    design = SamplingDesign(frame.weight.to_numpy(), pd.factorize(frame.school)[0])
    scale = Factor(np.arange(24) // 12, ("first", "second"))
    data = replace(data, persons=persons, sampling=design)
    found = itemgaps.summarise(data, "ses", by="female")
    expected = itemgaps.summarise(frame, "ses", by="female", weights="weight", cluster="school")
    pd.testing.assert_frame_equal(found.tidy(), expected.tidy())
    assert list(itemgaps.calibrate(replace(data, scale=scale)).covariance) == ["first", "second"]
