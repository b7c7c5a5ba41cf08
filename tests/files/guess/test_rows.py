"""Rows that are not persons, repeated headings, and files that are no tables."""

import pandas as pd
import pytest

import itemgaps
from itemgaps.errors import InputError
from itemgaps.files.formats.read import read_table

HEADER = "id,Q1,Q2,Q3,Q4"
PERSONS = [f"S{k},{k % 2},{k // 2 % 2},1,{int(k < 3)}" for k in range(12)]
NAMED = [f"{name},1,0,1,0" for name in ("Ann", "Bo", "Cy", "Di", "Ed", "Flo")]
QUESTIONS = "Response ID,What is one?,What is two?,What is three?,What is four?"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{k}""}}"' for k in range(5))


@pytest.fixture
def file(tmp_path):
    def write(*lines):
        (tmp_path / "data.csv").write_text("\n".join(lines) + "\n")
        return tmp_path / "data.csv"

    return write


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ([QUESTIONS, IMPORT_IDS], [], "2 rows: part of the header"),
        ([QUESTIONS], [], "1 row: part of the header"),
        (["Name,Sums,Fractions,Angles,Areas"], [], "part of the header"),
        ([",Response,Response,Response,Response"], [], "part of the header"),
        (["    Points Possible,1,1,1,1"], [], "'Points Possible'"),
        (["KEY,1,1,1,1"], [], "'KEY'"),
        (["Out of,1,1,1,1"], [], "'Out of'"),
        (["Solution,1,0,1,1"], [], "'Solution'"),
        ([], ["Overall average,0.5,0.5,1,0.25"], "'Overall average'"),
        ([], [",,,,", "Mean,0.5,0.5,1,0.25", "Max,1,1,1,1"], "'Mean', 'Max'"),
        ([], [HEADER], "the header again"),
    ],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_a_row_that_is_no_person_is_left_out_and_named(file, before, after, named, as_frame):
    path = file(HEADER, *before, *PERSONS, *after)
    result = itemgaps.describe(pd.read_csv(path).dropna(how="all") if as_frame else path)
    assert result.items["mean_score"].tolist() == [0.5, 0.5, 1, 0.25]
    assert named in " ".join(str(result).split())


@pytest.mark.parametrize("row", [QUESTIONS, "Student number,Flag 1,Flag 2,Flag 3,Flag 4"])
def test_questions_over_answers_in_words_are_left_out(file, row):
    answers = [f"S{k},red,blue,red,green" for k in range(9)]
    assert len(read_table(file(HEADER, row, *answers)).frame) == 9


def test_an_unknown_row_of_averages_is_pointed_to(file):
    with pytest.raises(itemgaps.InputError, match="All are in the last row") as refusal:
        itemgaps.describe(file(HEADER, *NAMED, "Mittelwert,0.6,0.5,0.4,0.3"))
    assert "omitted" not in str(refusal.value)


@pytest.mark.parametrize(
    "rows",
    [
        ["Max,1,1,1,1", *NAMED, "Min,0,0,0,0"],
        ["Key,1,0,0,1", *NAMED, "Mean,0,1,0,0"],
        ["Anna,absent,absent,absent,absent", *PERSONS],
        ["Anna,?,?,1,0", *PERSONS],
        ["S99,Is it Rome?,Is it Bern?,Pariss,Osloo", *["S1,Rome,Bern,Paris,Oslo"] * 6],
        ["Average,1,0,1,0", *["Low,1,1,1,0", "High,0,1,1,0"] * 4],
        ["Average,1,0,1,0", *["Level 1,1,1,1,0", "Level 2,0,1,1,0"] * 4],
        ["Max,1,0,1,0", *PERSONS[:5], "Max,1,1,1,0", *PERSONS[5:]],
    ],
)
def test_real_persons_are_never_left_out(file, rows):
    assert len(read_table(file(HEADER, *rows)).frame) == len(rows)


def test_a_repeated_heading_stops_only_where_it_is_used(file):
    path = file(f"{HEADER},note,note", *(f"{row},a,b" for row in PERSONS))
    assert itemgaps.describe(path).items["mean_score"].tolist() == [0.5, 0.5, 1, 0.25]
    with pytest.raises(InputError, match="note more than once"):
        itemgaps.describe(path, by="note")
    for items in None, "Q*", "Q1,Q2":
        with pytest.raises(InputError, match="Q2 more than once"):
            itemgaps.describe(file("id,Q1,Q2,Q3,Q2", *PERSONS), items=items)


def test_a_repeated_heading_stops_a_summary_and_a_key():
    twice = pd.DataFrame([[1.5, 2.5, 1], [0.5, 1.5, 2], [2, 1, 1]], columns=["y", "y", "g"])
    with pytest.raises(InputError, match="y more than once"):
        itemgaps.summarise(twice, values="y")
    answers = pd.DataFrame({"Q1": ["A", "B"], "Q2": ["B", "B"]})
    key = pd.DataFrame([["A", "B", "B"]], columns=["Q1", "Q2", "Q1"])
    with pytest.raises(InputError, match="Q1 more than once"):
        itemgaps.describe(answers, key=key)


def test_a_repeated_number_among_numbered_items_is_not_taken_for_points(file):
    assert read_table(file("id,1,2,3,1", *PERSONS)).names == ["id", "1", "2", "3", "1 (2)"]


@pytest.mark.parametrize("items", [None, "7*"])
def test_scores_under_their_points_take_the_questions_names(file, items):
    rows = [f"S{k},a,{k % 2}.0,b,1.0" for k in range(8)]
    result = itemgaps.describe(file("id,71: Sums,1.0,72: Areas,1.0", *rows), items=items)
    assert result.items["item"].tolist() == ["71: Sums", "72: Areas"]
    assert result.items["mean_score"].tolist() == [0.5, 1]


@pytest.mark.parametrize("padding", [10, 300])
def test_a_header_of_9000_columns(file, padding):
    names = [f"{'q' * padding}{k}" for k in range(9000)]
    assert read_table(file(",".join(names), *[",".join("1" * 9000)] * 3)).names == names


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["7    101110", "12   110110", "130  001110"], "response strings"),
        (["0007 ABDCA.", "0012 BBDCAA", "0130 ABDDAC"], "response strings"),
        (["3", "12,13,14,", "1,0,0,", "2", "14,11,", "0,1,"], "three lines a student"),
        (
            ["id,items", *(f"S{k}" + ",1" * (k + 2) for k in range(9))],
            "differ in length throughout",
        ),
    ],
)
def test_a_file_that_is_no_table_is_named(file, lines, words):
    with pytest.raises(InputError, match=words):
        read_table(file(*lines))
