"""`describe`, the example, and the frame of the command line."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from analyst import refusal, run, run_json

import itemgaps
from itemgaps.cli.main import app

CODES = {"omitted": 9, "not_reached": 6}


def test_counts_by_item_person_group_and_variable():
    frame = itemgaps.example()
    cells = frame.filter(like="Q")
    result = itemgaps.describe(frame, by="books", **CODES)
    for kind, code in CODES.items():
        assert result.items[kind].tolist() == (cells == code).sum().tolist()
        assert result.persons[kind].tolist() == (cells == code).sum(axis=1).tolist()
    by_books = (cells > 1).mean(axis=1).groupby(frame["books"], dropna=False).mean()
    np.testing.assert_allclose(result.groups["gap_rate"], by_books)
    np.testing.assert_allclose(result.items["mean_score"], cells.where(cells < 2).mean())
    background = result.background.set_index("variable")
    assert background.loc["books", "omitted"] == frame["books"].isna().sum()
    assert "<img" in result._repr_html_()


def test_counts_by_booklet():
    frame = pd.DataFrame({"form": [1, 1, 2], "Q1": [0, None, None], "Q2": [1, 1, 0]})
    groups = itemgaps.describe(frame, booklet="form").groups
    counts = groups[["n", "observed", "omitted", "not_administered", "gap_rate"]]
    assert counts.to_numpy().tolist() == [[2, 3, 1, 0, 0.25], [1, 1, 0, 1, 0]]


def test_the_command_writes_tables_and_a_plot(tmp_path):
    run("example", tmp_path)
    options = ["--omitted=9", "--not-reached=6", "--item-table", tmp_path / "example_items.csv"]
    out = tmp_path / "out"
    result = run_json("describe", tmp_path / "example.csv", *options, "--by=format", "--out", out)
    assert [(g["level"], g["n"]) for g in result["groups"]] == [("choice", 16), ("constructed", 8)]
    assert (out / "gaps.png").read_bytes().startswith(b"\x89PNG")
    assert (out / "persons.csv").read_text().splitlines()[1].startswith("0001,")


def test_the_example_replaces_no_other_file(tmp_path):
    (tmp_path / "example.csv").write_text("mine")
    assert "is not the example" in refusal("example", tmp_path)
    assert (tmp_path / "example.csv").read_text() == "mine"


@pytest.mark.parametrize("name", [command.name for command in app.registered_commands])
def test_help_has_an_example(name):
    assert f"   itemgaps {name}" in run(name, "--help")


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from itemgaps.cli.main import app\n"
        "for arguments in ['--help'], ['fit', '--help']: app(arguments, standalone_mode=False)\n"
        "sys.exit(' '.join({'numpy', 'pandas', 'numba', 'scipy'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_compiling_is_announced_once():
    script = (
        "import numba; from itemgaps.cli.main import _announce_compiling\n"
        "_announce_compiling(); numba.njit(lambda: 1)(); numba.njit(lambda: 2)()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.count("Compiling") == 1
