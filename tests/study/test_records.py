import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from itemgaps import Dataset, Factor, InputError, SamplingDesign
from itemgaps.atomic import replacing
from itemgaps.data.dataset import NOT_REACHED, numbered
from itemgaps.study.records import Record, read_records, write_records
from itemgaps.study.stages.data_records import data_record, difference, patched, to_dataset

ARRAYS = arrays.arrays(
    st.sampled_from(["?", "i1", "i4", "i8", "u2", "f8", "U3"]),
    arrays.array_shapes(min_dims=0, max_dims=2, min_side=0),
)
RECORDS = st.builds(
    Record, st.sampled_from([{}, {"a": 1}]), st.dictionaries(st.sampled_from("xyz"), ARRAYS)
)


def written(records):
    stream = io.BytesIO()
    write_records(stream, records)
    return stream.getvalue()


def plain(record):
    return record.about, [(n, a.dtype, a.shape, a.tobytes()) for n, a in record.arrays.items()]


@given(st.lists(RECORDS, max_size=4))
def test_records_come_back_bit_for_bit(records):
    records = [*records, *records[-1:], *records]
    assert list(map(plain, read_records(io.BytesIO(written(records))))) == list(map(plain, records))


def test_scores_take_a_bit_each_and_what_is_unchanged_takes_nothing():
    rng = np.random.default_rng(0)
    fixed = rng.normal(size=8000)
    records = [Record({}, {"x": fixed, "y": rng.integers(2, size=8000)}) for _ in range(50)]
    assert len(written(records)) < fixed.nbytes + 50 * 1100


def test_changing_a_record_changes_no_later_one():
    records = read_records(io.BytesIO(written([Record({}, {"x": np.zeros(3)})] * 2)))
    next(records).arrays["x"][:] = 1
    assert not next(records).arrays["x"].any()


def test_every_truncation_and_every_changed_byte_is_refused():
    whole = written([Record({"a": 1}, {"x": np.arange(3.0)}), Record({}, {"x": np.ones(3)})])
    cut = [whole[:end] for end in range(len(whole))]
    flipped = [whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :] for k in range(len(whole))]
    for content in [*cut, *flipped, whole + b"x"]:
        with pytest.raises(InputError, match="Delete it and run again"):
            list(read_records(io.BytesIO(content)))


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "[a]"
    path.write_text("old")
    (tmp_path / ".[a].dead.part").mkdir()
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def data():
    persons = {
        "age": np.array([9, np.nan, 11]),
        "id": numbered(3),
        "sex": Factor(np.array([0, 1, 0]), ("f", "m")),
    }
    person, item = np.divmod(np.arange(6), 2)
    score = np.array([0, 1, 2, -1, 1, 0])
    return Dataset(
        *(person, item, score, persons, {"item": numbered(2)}, {"time": np.arange(6.0)}),
        person_id="id",
        sampling=SamplingDesign(np.array([1.0, 2, 3]), np.array([7, 7, 4]), np.eye(3, 2), 0.5),
        categories=np.array([3, 4]),
        scale=Factor(np.array([1, 0]), ("maths", "science")),
    )


def test_a_data_set_survives_a_file(data):
    stream = io.BytesIO(written([data_record(data)]))
    [again] = map(to_dataset, read_records(stream))
    assert again.score.tolist() == [0, 1, 2, -1, 1, 0]
    assert again.persons["sex"].levels == ("f", "m")
    assert (again.person_id, again.top_scores.tolist()) == ("id", [2, 3])
    assert (again.scale.codes.tolist(), again.scale.levels) == ([1, 0], ("maths", "science"))
    assert (again.weights.tolist(), again.sampling.clusters.tolist()) == ([0.5, 1, 1.5], [1, 1, 0])
    assert (again.sampling.replicates.tolist(), again.sampling.factor) == (
        np.eye(3, 2).tolist(),
        0.5,
    )
    assert plain(data_record(again)) == plain(data_record(data))


@pytest.mark.parametrize(
    "mechanism",
    [
        lambda d: d,
        lambda d: d.omit(d.item == 0).omit(d.person == 2, NOT_REACHED),
        lambda d: d.hide("age", np.array([1, 0, 0], bool)).hide("sex", np.array([0, 1, 0], bool)),
        lambda d: d.select(d.person != 1).with_person_columns({"new": np.ones(3)}),
        lambda d: d.select_persons(np.array([True, False, True])),
        lambda d: replace(d, sampling=SamplingDesign(replicates=np.ones((3, 2))), scale=None),
    ],
)
def test_whatever_a_mechanism_does_is_restored_from_its_difference(data, mechanism):
    expected = data_record(mechanism(data))
    files = [
        written([r])
        for r in (
            data_record(data),
            difference(expected, data_record(data)),
        )
    ]
    [base], [change] = (read_records(io.BytesIO(file)) for file in files)
    assert plain(data_record(to_dataset(patched(base, change)))) == plain(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"item": np.arange(6)}, "item must be .* from 0 to 1"),
        ({"person": np.array([2, 2, 1, 1, 0, 0])}, "sorted by person"),
        ({"score": np.full(6, 0.5)}, "whole numbers"),
        ({"responses": {"time": np.ones(2)}}, "2 values for 6 rows"),
        ({"categories": np.array([2, 2])}, "above its highest score"),
        ({"scale": ["a", "b"]}, "must be a Factor"),
        ({"sampling": SamplingDesign(np.ones(2))}, "weights must have a row for each person"),
        ({"sampling": SamplingDesign(np.array([1, np.nan, 1]))}, "weights must be finite"),
        ({"sampling": SamplingDesign(replicates=-np.ones((3, 2)))}, "0 or more"),
    ],
)
def test_a_malformed_data_set_never_reaches_a_kernel(data, change, message):
    with pytest.raises(ValueError, match=message):
        data_record(Dataset(**vars(data) | change))
