"""A table that is packed, and worked on in many blocks, gives what a small one gives."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from analyst import ITEMS, long, refusal, run_json, wide
from hypothesis import given, settings
from hypothesis import strategies as st

import itemgaps
from itemgaps import InputError, cores, limits
from itemgaps.data import grouped
from itemgaps.data.layout import Layout
from itemgaps.files.cells import canonical
from itemgaps.files.formats import compressed, delimited, packed
from itemgaps.files.formats.delimited_rows import read_rows
from itemgaps.files.formats.read import read_table
from itemgaps.files.formats.source import text_rows
from itemgaps.files.load import load


def _booklets():
    """Texts that a number would change, and a column whose first rows are empty."""
    frame = wide(240, omitted=0.1).astype(dict.fromkeys(ITEMS, float))
    frame["booklet"] = np.arange(240) % 2 + 1
    frame.loc[frame["booklet"] == 1, ITEMS[:4]] = np.nan
    frame["weight"] = [f"{1 + k / 100:.3f}" for k in range(240)]
    frame["late"] = [None] * 200 + ['a "b",\nc', "é"] * 20
    return frame


FRAME = _booklets()


@pytest.fixture
def in_blocks(monkeypatch):
    def start():
        monkeypatch.setattr(packed, "BLOCK_CELLS", 1000)
        monkeypatch.setattr(packed, "_FIRST_ROWS", 7)
        monkeypatch.setattr(packed, "_FEW_VALUES", 4)
        monkeypatch.setattr(compressed, "CHUNK_BYTES", 1001)
        monkeypatch.setattr(grouped, "_BLOCK_CELLS", 300)

    return start


def _with_tags(frame, path):
    tagged = frame.astype({"Q12": object}).assign(
        day=pd.to_datetime([None] * 200 + ["2022-04-01"] * 40)
    )
    tagged = tagged.astype({"ses": object})
    tagged.loc[230:, ["Q12", "ses"]] = "a"
    pyreadstat.write_dta(tagged, path, missing_user_values={"Q12": ["a"], "ses": ["a"]})


WRITERS = {
    "wide.csv": lambda frame, path: frame.to_csv(path, index=False),
    "wide.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "long.csv": lambda frame, path: (
        long(frame).dropna(subset="score").sample(frac=1, random_state=0).to_csv(path, index=False)
    ),
    "wide.parquet": lambda frame, path: frame.set_index("student").to_parquet(
        path, row_group_size=50
    ),
    "wide.sav": lambda frame, path: pyreadstat.write_sav(
        frame, path, row_compress=True, missing_ranges={"Q1": [{"lo": 8, "hi": 9}]}
    ),
    "tagged.dta": _with_tags,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_packed_file_is_read_as_a_small_one(tmp_path, in_blocks, name):
    WRITERS[name](FRAME, path := tmp_path / name)

    def found():
        loaded = load(path, Layout(omitted=9, booklet="booklet"))
        data, places = loaded.administered
        arrays = [data.person, data.item, data.score, places, loaded.rows]
        return run_json("describe", path, "--omitted", 9), arrays, loaded.roles.source

    described, arrays, source = found()
    assert described["reading"]["undeclared_design"]
    in_blocks()
    again, packed_arrays, packed_source = found()
    assert any(isinstance(own, packed.PackedColumn) for own in packed_source.columns.stored)
    assert again == described
    np.testing.assert_equal(packed_arrays, arrays)
    assert packed_source.user_missing == source.user_missing
    columns = pickle.loads(pickle.dumps(packed_source.columns))
    blocks = pd.concat(columns.frame(rows=slice(k, k + 70)) for k in range(0, len(columns), 70))
    pd.testing.assert_frame_equal(blocks, source.frame, check_dtype=name != "wide.parquet")


def test_rows_that_are_no_data_leave_a_packed_file(tmp_path, in_blocks):
    header, *rows = FRAME.drop(columns="late").to_csv(index=False).splitlines()
    commas = "," * header.count(",")
    lines = [header, *rows[:99], commas, header, *rows[99:], f"Overall average{commas}"]
    (path := tmp_path / "joined.csv").write_text("\n".join(lines))
    in_blocks()
    source = read_table(path)
    assert sum(source.left_out.values()) == 3
    assert source.cells("student").levels == tuple(FRAME["student"])
    assert source.column("weight").tolist() == FRAME["weight"].tolist()


def test_outputs_keep_the_cells_of_a_packed_file(tmp_path, in_blocks):
    FRAME.assign(note="'=1+1").to_csv(path := tmp_path / "data.csv", index=False)
    in_blocks()
    options = {"omitted": 9, "booklet": "booklet", "out": tmp_path / "done.csv"}
    itemgaps.impute(path, method="person_mean", **options)
    done, source = (pd.read_csv(tmp_path / n, dtype=str) for n in ("done_1.csv", "data.csv"))
    pd.testing.assert_frame_equal(done.drop(columns=ITEMS), source.drop(columns=ITEMS))
    assert not done[ITEMS].isin(["9.0"]).any(axis=None)


@pytest.mark.parametrize("name", ["wide.parquet", "wide.sav", "tagged.dta"])
@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_blocks_of_a_typed_file_are_written_alike(tmp_path, in_blocks, name, suffix):
    WRITERS[name](FRAME.assign(age=pd.array([15] * 239 + [None], "Int16")), path := tmp_path / name)

    def completed(stem):
        options = {"omitted": 9, "booklet": "booklet", "out": tmp_path / f"{stem}{suffix}"}
        source = read_table(itemgaps.impute(path, method="person_mean", **options).paths[0])
        return [list(map(canonical, row)) for row in text_rows(source.frame)]  # 1.0 is 1

    whole = completed("whole")
    in_blocks()
    assert completed("blocks") == whole


def test_a_packed_file_keeps_an_index_of_consecutive_ids(tmp_path, in_blocks):
    frame = FRAME.drop(columns="student").set_axis(pd.RangeIndex(101, 341, name="student"))
    frame.to_parquet(path := tmp_path / "data.parquet")
    in_blocks()
    source = read_table(path)
    assert source.names == ["student", *frame]
    assert source.column("student").tolist() == list(range(101, 341))


def test_a_file_of_one_block_is_not_unpacked_for_each_run(tmp_path, in_blocks, monkeypatch):
    frame = FRAME.astype({"school": "category"})
    frame.to_parquet(path := tmp_path / "data.parquet")
    in_blocks()
    columns, unpacked, blocks = read_table(path).columns, [], packed.Packed._blocks

    def counting(*arguments):
        unpacked.append(len(table := blocks(*arguments)))
        return table

    monkeypatch.setattr(packed.Packed, "_blocks", counting)
    runs = pd.concat(columns.frame(rows=slice(k, k + 20)) for k in range(0, 240, 20))
    pd.testing.assert_frame_equal(runs, frame, check_dtype=False)
    assert runs["school"].dtype == "category" and sum(unpacked) < 3 * frame.size


def test_text_stays_text_where_the_passes_take_the_rows_exactly(tmp_path, in_blocks):
    pyreadstat.write_sav(FRAME.iloc[:, :10].head(200), path := tmp_path / "data.sav")
    in_blocks()
    assert read_table(path).dtype("student") == "str"


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("kind", [int, float])
def test_a_column_with_late_tags_is_spelled_alike_throughout(tmp_path, in_blocks, suffix, kind):
    frame = wide(240, omitted=0.1).assign(books=[kind(1), kind(2)] * 115 + ["a"] * 10)
    pyreadstat.write_dta(frame, path := tmp_path / "data.dta", missing_user_values={"books": ["a"]})

    def books(stem):
        done = itemgaps.impute(path, method="person_mean", omitted=9, out=tmp_path / stem)
        return read_table(done.paths[0]).column("books").tolist()

    whole = books(f"whole{suffix}")
    in_blocks()
    assert books(f"blocks{suffix}") == whole and len(set(whole)) == 3


def test_long_numeric_ids_are_written_in_full(tmp_path):
    ids = 202_400_000_001 + np.arange(80)
    frame = wide(omitted=0.1).assign(student=ids.astype(float), income=1e10 + 0.5)
    done = itemgaps.impute(frame, method="person_mean", omitted=9, out=tmp_path / "done.csv")
    written = pd.read_csv(done.paths[0], dtype={"student": str})
    assert written["student"].tolist() == list(map(str, ids))
    assert written["income"].equals(frame["income"])


def test_text_without_a_byte_order_mark_is_told_its_encoding(tmp_path):
    (path := tmp_path / "data.csv").write_text(wide().to_csv(index=False), "utf-16-le")
    assert "utf-16-le" in refusal("describe", path, "--encoding", "utf-16")
    source = read_table(path, Layout(encoding="utf-16-le"))
    assert source.column("group").tolist() == wide()["group"].tolist()


CELLS = st.sampled_from(
    ["", "a", '5"', '"a\nb"', '"a,""\r\n"""', '"a"b"', ' "a', '"', "'=1", "a,b"]
)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(CELLS, CELLS, st.sampled_from(["\n", "\r\n", "\r", "\n \n"]))),
    st.integers(1, 9),
)
def test_where_the_chunks_end_changes_neither_cells_nor_messages(rows, size):
    text = "".join(f"{first},{second}{end}" for first, second, end in rows)

    def read(chunks):
        try:
            return text_rows(read_rows(chunks, ",", ["x", "y"], Path(__file__), 1).frame())
        except InputError as error:
            return str(error)

    assert read([text[k : k + size] for k in range(0, len(text), size)]) == read([text])


TEXT = FRAME.drop(columns="late").to_csv(index=False).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT + b"0241,S1\n", "Row 242 of"),
        (TEXT + TEXT.splitlines()[-1].replace(b"S", b"\xe9"), "is not utf-8 text"),
        (gzip.compress(TEXT)[:-200], "not a whole compressed file"),
    ],
    ids=["ragged", "encoding", "cut short"],
)
def test_a_fault_at_the_end_of_a_large_file_is_named(
    tmp_path, in_blocks, monkeypatch, content, message
):
    (tmp_path / "data.csv").write_bytes(content)
    in_blocks()
    monkeypatch.setattr(cores, "_LEAST_SECONDS", 0)
    with cores.on_cores(2):
        assert message in refusal("describe", tmp_path / "data.csv")


def test_a_damaged_column_of_a_packed_file_is_named(tmp_path, in_blocks):
    FRAME.to_parquet(path := tmp_path / "data.parquet")
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 3000 + content[3004:])
    in_blocks()
    assert "as Parquet" in refusal("describe", path)


def test_a_file_too_large_for_the_memory_is_refused(tmp_path, in_blocks, monkeypatch):
    (tmp_path / "data.csv").write_bytes(TEXT)
    in_blocks()
    monkeypatch.setattr(limits, "_LITTLE_MEMORY", 0)
    monkeypatch.setattr(limits, "memory", lambda: 1000)
    assert "Reading" in refusal("describe", tmp_path / "data.csv")
    monkeypatch.setattr(delimited, "MOST_TEXT_BYTES", 1000)
    assert "more than 1,000 bytes" in refusal("describe", tmp_path / "data.csv")
