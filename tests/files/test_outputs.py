"""A command's files are replaced together or not at all."""

import os
import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itemgaps.errors import InputError
from itemgaps.files.formats.read import read_table
from itemgaps.files.formats.write import WRITERS
from itemgaps.files.outputs import Outputs

OLD, NEW = (pd.DataFrame({"id": ["a"], "run": [run]}) for run in ("old", "new"))


def runs(folder):
    return [pd.read_csv(path)["run"].item() for path in sorted(folder.glob("*.csv"))]


@pytest.fixture
def outputs(tmp_path):
    outputs = Outputs.numbered(tmp_path, 3, read_table(OLD), [])
    outputs.write([OLD] * 3)
    return outputs


def test_a_failure_at_the_last_table_replaces_none(outputs, tmp_path):
    def tables():
        yield from (NEW, NEW)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        outputs.write(tables())
    assert runs(tmp_path) == ["old"] * 3
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("after_the_move", [False, True])
@pytest.mark.parametrize("step", range(6))
def test_ctrl_c_among_the_moves_restores_the_old_set(
    outputs, tmp_path, monkeypatch, step, after_the_move
):
    steps = iter(range(100))

    def move(origin, target):
        assert len(set(runs(tmp_path))) <= 1  # what a kill at this moment would leave
        interrupted = next(steps) == step
        if after_the_move or not interrupted:
            os.rename(origin, target)  # noqa: PTH104
        if interrupted:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(KeyboardInterrupt):
        outputs.write([NEW] * 3)
    assert runs(tmp_path) == ["old"] * 3
    outputs.write([NEW] * 3)
    assert runs(tmp_path) == ["new"] * 3


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", WRITERS)
def test_a_disk_without_room_names_the_file_and_keeps_the_old_one(tmp_path, suffix):
    outputs = Outputs([path := tmp_path / f"out{suffix}"])
    outputs.write([OLD])
    large = pd.DataFrame(np.random.default_rng(0).random((20_000, 2)), columns=["x", "y"])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(InputError, match=f"no room to write .*out{suffix}.*Free some space"):
            outputs.write([large])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_table(path).frame["run"].tolist() == ["old"]


def test_every_path_is_checked_before_any_work(outputs, tmp_path):
    first, fresh = outputs.paths[0], tmp_path / "fresh.csv"
    for second, words in [
        (first, "is an input"),
        (tmp_path, "is a folder"),
        (first / "below.csv", "is a file"),
        (tmp_path / "out.docx", "must end in"),
        (tmp_path / "sub" / ".." / "fresh.csv", "its own file"),
    ]:
        with pytest.raises(InputError, match=words):
            Outputs([fresh, None, second], [first, None, OLD])
    with pytest.raises(InputError, match=r"imputed_3\.csv of an earlier run"):
        Outputs.numbered(tmp_path, 2, read_table(OLD), [])
    with pytest.raises(InputError, match="holds other data"):
        Outputs.numbered(tmp_path, 3, read_table(OLD.assign(more=1)), [])
