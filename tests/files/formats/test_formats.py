"""However a table is saved, it gives the same data, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from analyst import ITEMS, long, refusal, run_json, wide
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from pyarrow import parquet

from itemgaps import InputError, limits
from itemgaps.data.layout import Layout
from itemgaps.files.formats import delimited
from itemgaps.files.formats.read import read_table
from itemgaps.files.formats.write import WRITERS, write_table
from itemgaps.files.load import load

FRAME = wide(omitted=0.1)
CSV = FRAME.to_csv(index=False)
SEMICOLONS = FRAME.to_csv(index=False, sep=";", decimal=",")


def assert_is_the_frame(file, **layout):
    data = load(file, Layout(omitted=9, **layout), columns="ses,group").data
    assert data.persons["student"].levels == tuple(FRAME["student"])
    assert data.items["item"].levels == tuple(ITEMS)
    assert data.score.tolist() == FRAME[ITEMS].replace(9, -1).to_numpy().ravel().tolist()
    np.testing.assert_allclose(data.persons["ses"], FRAME["ses"])
    group = data.persons["group"]
    assert [group.levels[k] for k in group.codes] == FRAME["group"].tolist()


TEXTS = {
    "plain": CSV,
    "semicolons and decimal commas": SEMICOLONS,
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "BOM and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "empty rows": "\n" + CSV.replace("\n0007", "\n\n  \n" + "," * 16 + "\n0007") + "\n\n",
    "title": "Reading test, spring\nExported by the school\n\n" + CSV,
    "padded title": "Reading test" + ";" * 16 + "\n" + SEMICOLONS,
    "spaces": CSV.replace(",", " , "),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "row names": FRAME.to_csv(),
    "floats": FRAME.astype(dict.fromkeys(ITEMS, float)).to_csv(index=False),
    "long": long(FRAME).to_csv(index=False),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(tmp_path, name):
    (tmp_path / "data.csv").write_bytes(TEXTS[name].encode())
    assert_is_the_frame(tmp_path / "data.csv")


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(
    "shape", [FRAME, long(FRAME), FRAME.astype("str")], ids=["wide", "long", "text"]
)
def test_every_format_is_written_and_read(tmp_path, suffix, shape):
    write_table(shape, tmp_path / f"data{suffix}")
    assert_is_the_frame(tmp_path / f"data{suffix}")


def test_a_workbook_with_a_cover_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        pd.DataFrame({"About": []}).to_excel(book, sheet_name="cover", index=False)
        FRAME.to_excel(book, sheet_name="scores", index=False, startrow=2)
        book.sheets["scores"]["A1"] = "Reading test"
    assert_is_the_frame(tmp_path / "data.xlsx")
    assert "Did you mean 'scores'" in refusal(
        "describe", tmp_path / "data.xlsx", "--sheet", "score"
    )


def test_spss_user_missing_codes_keep_their_kinds(tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "age": [9, 99, 10, 98], "Q1": [0, 1, 9, 7]})
    frame["Q2"] = [1, 6, 0, 9]
    item_labels = {6: "Not reached", 7: "Not administered", 9: "Omitted or invalid"}
    pyreadstat.write_sav(
        frame,
        tmp_path / "data.sav",
        missing_ranges={"age": [{"lo": 97, "hi": 99}], "Q1": [6, 7, 9], "Q2": [6, 7, 9]},
        variable_value_labels={"age": {98: "not admin."}, "Q1": item_labels, "Q2": item_labels},
    )
    reading = run_json("describe", tmp_path / "data.sav")["reading"]
    assert list(reading["responses"].values()) == [4, 2, 1, 1]
    assert list(reading["covariate_gaps"]["age"].values()) == [1, 0, 1]


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "data.csv").write_bytes(CSV.encode("cp1252"))
    assert "--encoding cp1252" in refusal("describe", tmp_path / "data.csv")
    assert_is_the_frame(tmp_path / "data.csv", encoding="cp1252")


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"id,Q1,Q2\n", "no rows"),
        ("a.csv", b"id,Q1,Q2\n1,0,1\n2,0,1,1\n", "Row 3 "),
        ("a.csv", b"id,Q1,Q1\n1,0,1\n", "Q1 more than once"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:200], "not a whole compressed file"),
        ("a.xlsx", b"text", "as a workbook"),
        ("a.sav", b"text", "as an SPSS file"),
        ("a.parquet", b"text", "as Parquet"),
        ("a.xls", b"text", "Save it as"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_diagnosed(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in refusal("describe", tmp_path / name)


@pytest.mark.parametrize(
    "cells, decimal, expected",
    [
        (["1,5", "1.200,25"], None, [1.5, 1200.25]),
        (["1,200.5", "7"], None, [1200.5, 7]),
        (["1 200", "\N{MINUS SIGN}3"], None, [1200, -3]),
        (["1,200", "2,300"], ",", [1.2, 2.3]),
        (["1,200", "2,300"], ".", [1200, 2300]),
        (["1.200", "2.300"], ",", [1200, 2300]),
        (["1.200", "0.3"], ",", [1.2, 0.3]),
        (["NA", "2"], None, [np.nan, 2]),
    ],
)
def test_numbers_as_people_write_them(cells, decimal, expected):
    frame = pd.DataFrame({"x": cells, "Q1": [0, 1], "Q2": [1, 0]})
    data = load(frame, Layout(decimal=decimal), columns="x").data
    np.testing.assert_array_equal(data.persons["x"], expected)


@pytest.mark.parametrize(
    "cells, message",
    [
        (["1,200", "2,300", "4"], "decimal=','"),
        (["1", "2", "about 3"], "also 'about 3'"),
        (["1", "2", "inf"], "infinite"),
        (["girl", "boy", "Boy"], "both 'boy' and 'Boy'"),
    ],
)
def test_a_doubtful_covariate_is_not_guessed(cells, message):
    frame = pd.DataFrame({"x": cells, "Q1": [0, 1, 1], "Q2": [1, 0, 1]})
    with pytest.raises(InputError, match=message):
        load(frame, Layout(), columns="x")


def test_points_among_decimal_commas_are_not_guessed(tmp_path):
    (tmp_path / "a.csv").write_text("x;y;Q1;Q2\n0,5;1.200;0;1\n1,5;2.300;1;1\n")
    with pytest.raises(InputError, match="decimal=','"):
        load(tmp_path / "a.csv", Layout(), columns="y")


def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(CSV.encode()))
    monkeypatch.setattr(limits, "MOST_FILE_CELLS", 1000)
    assert "more than 1,000 cells" in refusal("describe", tmp_path / "data.csv.gz")
    monkeypatch.setattr(delimited, "MOST_TEXT_BYTES", 2000)
    assert "more than 2,000 bytes" in refusal("describe", tmp_path / "data.csv.gz")


RISKY = ["=1+1", "@SUM(A1)", "+cmd|x", "-A1", "'=quoted", "007", "1e5", "12345678901234567890"]


def test_text_does_not_become_a_formula(tmp_path):
    frame = pd.DataFrame({"=name": RISKY, "x": -1.5})
    write_table(frame, tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv", dtype="str")
    assert not any(cell[0] in "=@+-" for cell in [*written, *written.iloc[:, 0]])
    assert set(written["x"]) == {"-1.5"}
    write_table(frame, tmp_path / "out.xlsx")
    cells = load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(t, "s") for t in ["=name", *RISKY]]


@given(
    st.lists(st.text("'=+-@\",;01aé \n", min_size=1).filter(str.strip), min_size=1) | st.just(RISKY)
)
def test_ids_come_back_unchanged(tmp_path_factory, ids):
    folder = tmp_path_factory.mktemp("ids")
    for suffix in (".csv", ".parquet"):
        write_table(pd.DataFrame({"id": ids, "a": 1, "b": 2}), folder / f"ids{suffix}")
        assert read_table(folder / f"ids{suffix}").frame["id"].astype("str").tolist() == ids


def test_long_numeric_ids_in_parquet_keep_their_digits(tmp_path):
    ids = [2**60 + 1, 2**60 + 2, None]
    parquet.write_table(
        pa.table({"id": ids, "Q1": [0, 1, 1], "Q2": [1, 0, 1]}), tmp_path / "a.parquet"
    )
    assert load(tmp_path / "a.parquet", Layout()).data.persons["id"].levels == (*map(str, ids[:2]),)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out.sav").write_text("old")
    with pytest.raises(InputError, match="file cannot hold"):
        write_table(pd.DataFrame({"not a name": [1]}), tmp_path / "out.sav")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
