"""An assessment's file says in its labels what is right, omitted and not reached."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from analyst import run
from hints import NOT_GIVEN, read, scores

import itemgaps
from itemgaps.files.formats.read import read_table
from itemgaps.files.guess.labels import gap_of_label, scores_of_labels

CHOICE = {1: "A", 2: "B*", 3: "C", 6: "n. rea.", 8: "n. adm.", 9: "Omitted or invalid"}
CREDIT = {
    **{10: "PARTIALLY CORRECT RESPONSE", 20: "CORRECT RESPONSE", 79: "INCORRECT RESPONSE"},
    **{96: "Not reached", 99: "Omitted"},
}
BINARY = {0: "Incorrect response", 1: "Correct response", 7: "Incorrect response", 9: "Omitted"}
COLUMNS = {
    "M1": (CHOICE, [2, 1, 6, 8, 9]),
    "M2A": (CHOICE, [2, 2, 1, 1, 9]),
    "M2B": (CHOICE, [2, 1, 1, 2, 9]),
    "M2": (CREDIT, [20, 10, 79, 96, 99]),
    "M3A": (BINARY, [1, 0, 7, 1, 9]),
    "M3B": (BINARY, [1, 1, 0, 0, 9]),
    "M4": (BINARY, [np.nan] * 5),
    "MNUM": ({0: "At least one missing item response", 1: "Answered all items"}, [1, 1, 0, 0, 0]),
    "age": ({99: "Omitted"}, [13, 14, 99, 13, 14]),
}
ITEMS = ["M1", "M2", "M3A", "M3B"]
SCORES = [[1, 2, 1, 1], [0, 1, 0, 1], [-2, 0, 0, 0], [NOT_GIVEN, -2, 1, 0], [-1] * 4]


@pytest.fixture
def released(tmp_path):
    frame = pd.DataFrame({"IDSTUD": range(5), **{n: cells for n, (_, cells) in COLUMNS.items()}})
    labels = {name: own for name, (own, _) in COLUMNS.items()}
    pyreadstat.write_sav(frame.astype(float), tmp_path / "a.sav", variable_value_labels=labels)
    return tmp_path / "a.sav"


def test_a_pattern_takes_the_items_and_the_labels_score_them(released):
    loaded = read(released, "age", partial_credit=True, items="M*")
    assert (loaded.reading.items, scores(loaded)) == (ITEMS, SCORES)
    assert loaded.data.categories.tolist() == [2, 3, 2, 2]
    np.testing.assert_array_equal(loaded.data.persons["age"], [13, 14, np.nan, 13, 14])


def test_a_part_that_is_named_is_an_item(released):
    assert read(released, partial_credit=True, items="M2,M2A,M2B").reading.n_items == 3


@pytest.mark.parametrize("name", ["done", "done.csv"])
def test_completed_files_read_as_the_same_items(released, tmp_path, name):
    imputed = itemgaps.impute(released, items="M*", method="score_wrong", out=tmp_path / name)
    again = read(imputed.paths[0], partial_credit=True, items="M*", not_administered=8)
    expected = np.where(np.array(SCORES) == NOT_GIVEN, np.nan, np.maximum(SCORES, 0))
    assert again.reading.items == ITEMS
    assert scores(again) == np.nan_to_num(expected, nan=NOT_GIVEN).tolist()
    summary = itemgaps.summarise(imputed, "score", by="age").means
    assert summary["estimate"][0] == pytest.approx(np.nanmean(expected, axis=1).mean())
    assert "99" not in summary["level"].tolist()


@pytest.mark.parametrize(
    "kind, labels",
    [
        (-1, ["OMITTED", "omit.", "Omitted or invalid", "No Response", "missing", "9 - Omitted"]),
        (-2, ["not reached", "n. rea.", "n.reach.", "N. REACHED", "not_reached", "NotReached"]),
        (-3, ["n. adm.", "n. admin.", "not admin.", "N/A", "Logically not applicable", "n. appl."]),
        (
            None,
            ["No", "Not really", "No reason", "In administration", "Missing school", "Can read"],
        ),
    ],
)
def test_the_spellings_of_gaps(kind, labels):
    assert [gap_of_label(label) for label in labels] == [kind] * len(labels)


@pytest.mark.parametrize(
    "labels, expected",
    [
        ({"0": "No credit", "1": "Partial credit", "2": "Full credit"}, [0, 1, 2]),
        ({"1": "correct", "2": "partly correct", "3": "not correct"}, [2, 1, 0]),
        ({"2": "02 - No credit", "11": "11 - Partial credit", "21": "21 - Full credit"}, [0, 1, 2]),
        ({"1": "left", "2": "right"}, []),
    ],
)
def test_the_spellings_of_credit(labels, expected):
    assert list(scores_of_labels(labels).values()) == expected


def test_a_released_timss_file(reference_data):
    path = reference_data / "bsanzlm8.rdata"
    source, listed = read_table(path), pd.read_csv(reference_data / "bsanzlm8_items.csv")
    items = itemgaps.describe(source, items="ME*").items
    assert items["item"].tolist() == listed["item"].tolist()
    assert items["observed"].tolist() == listed["n"].tolist()
    # The list has 0 for the items that are coded 0 and 1, so those are counted here.
    for name, mean, expected in zip(
        items["item"], items["mean_score"], listed["mean_score"], strict=True
    ):
        if source.labels[name].get("1") == "Correct response":
            expected = (source.frame[name] == 1).sum() / source.frame[name].isin([0, 1, 7]).sum()
        assert mean == pytest.approx(expected, abs=1e-6)
    lines = run("describe", path, "--items", "ME*").splitlines()
    assert len(lines) < len(items) + 60 and any(line.startswith("ME72002 ") for line in lines[:20])
