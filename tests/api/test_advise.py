"""The options of `advise`."""

import pandas as pd
import pytest
from analyst import refusal

import itemgaps
from itemgaps import InputError

FORMULA = "score ~ female + (1|student) + (1|item)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give either `formula`"),
        ({"formula": FORMULA, "by": "books"}, "Give either `formula`"),
        ({"formula": FORMULA, "out": None}, "Give `out` a folder"),
        ({"formula": FORMULA, "wrong": "all"}, "`wrong` goes with `by` only"),
        ({"formula": FORMULA, "priors": False}, "`priors` goes with `by` only"),
        ({"formula": FORMULA, "parameters": pd.DataFrame({"b": [0]})}, "`parameters` goes with"),
        ({"formula": FORMULA, "replications": 9}, "at least 10 replications"),
        ({"by": "books", "cores": 1}, "`cores` goes with `formula` only"),
        ({"by": "books", "seed": -1}, "cannot be negative"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        itemgaps.advise(itemgaps.example(), **{"out": tmp_path / "advice"} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("what", [("--formula", FORMULA), ("--by", "books")])
def test_a_file_is_no_folder_for_the_page(what, tmp_path):
    itemgaps.example().to_csv(path := tmp_path / "example.csv", index=False)
    layout = "--items", "Q*", "--omitted", "9", "--not-reached", "6"
    assert "is a file" in refusal("advise", path, *what, *layout, "--out", path)
