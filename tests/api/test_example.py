"""The examples that are simulated when asked for."""

import pandas as pd
from analyst import refusal, run

import itemgaps


def test_an_example_is_the_same_every_time_and_in_python(tmp_path):
    assert "exam_key.csv" in run("example", tmp_path, "--name=exam")
    run("example", tmp_path, "--name=exam")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "exam.csv"), itemgaps.example(name="exam"))


def test_an_unknown_example_lists_the_known_ones(tmp_path):
    assert "The choices are: test, countries, exam" in refusal("example", tmp_path, "--name=quiz")
    assert not list(tmp_path.iterdir())
