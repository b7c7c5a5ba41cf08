"""Item tables as programs and reports print them."""

import io

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from itemgaps.errors import InputError
from itemgaps.files.item_file import read_items

NAN = np.nan
# A 3PL item, a 2PL item and a partial-credit item with the location 0.5 and the steps 0.7, -0.7.
A, B, C = [1.25, 0.8, 0.5], [[-0.4, NAN], [1.5, NAN], [-0.2, 1.2]], [0.2, 0, 0]

SAME_ITEMS = {
    "own": "item,a,b1,b2,c\nQ1,1.25,-0.4,,0.2\nQ2,0.8,1.5,,\nQ3,0.5,-0.2,1.2,\n",
    "b beside thresholds": (
        "item,a,b,b1,b2,c\nQ1,1.25,-0.4,,,0.2\nQ2,0.8,1.5,,,\nQ3,0.5,0.5,-0.2,1.2,\n"
    ),
    "steps": "item,a,b,c,d1,d2\nQ1,1.25,-0.4,0.2,,\nQ2,0.8,1.5,0,0,0\nQ3,0.5,0.5,,0.7,-0.7\n",
    "errors in parentheses": (
        "Item,Slope (a),Location (b),Guessing (c),Step 1 (d1),Step 2 (d2)\n"
        "Q1,1.25 (0.1),−0.4 (0.1),0.2 (0.03),,\n"
        "Q2,0.8 (0.1),1.5* (0.1),–,,\n"
        "Q3,0.5 (0.1),0.5 (0.1),,0.7 (0.1),–0.7 (0.1)\n"
    ),
    "errors in the next row": (
        "item,a,b,c,d1,d2\nQ1,1.25,-0.4,0.2,,\n,(0.1),(0.1),(0.1),,\nQ2,0.8,1.5,,,\n"
        "Q3,0.5,0.5,,0.7,-0.7\nMean,0.85,0.53,,,\n"
    ),
    "merged headings": (
        "Table 4: Item parameters,,,,,,,,,,,\n"
        "Item,,Slope (aj),,Location (bj),,Guessing (cj),,Step 1 (dj1),,Step 2 (dj2),\n"
        "Released items,,,,,,,,,,,\n"
        "B1_01,Q1,1.25,0.1,-0.4,0.1,0.2,0.03,,,,\n"
        "B1_02,Q2,0.8,0.1,1.5,0.1,,,,,,\n"
        "Item,,Slope (aj),,Location (bj),,Guessing (cj),,Step 1 (dj1),,Step 2 (dj2),\n"
        "B1_03,Q3,0.5,0.1,0.5,0.1,,,0.7,0.1,-0.7,0.1\n"
    ),
    "two header rows": (
        "Item,Slope,,Location,,Guessing,,Steps,\n,Est.,S.E.,SE,Estimate,Est,SE,d1,d2\n"
        "Q1,1.25,0.9,0.1,-0.4,0.2,0.03,,\nQ2,0.8,0.9,0.1,1.5,,,,\nQ3,0.5,0.9,0.1,0.5,,,0.7,-0.7\n"
    ),
    "numbers within blocks": (
        "Block,Item,NAEP ID,aj,bj,cj,dj1,dj2\n"
        "M3,1,Q1,1.25,-0.4,0.2,†,†\nM3,2,Q2,0.8,1.5,†,†,†\nM4,1,Q3,0.5,0.5,†,0.7,-0.7\n"
    ),
    "decimal commas": (
        "Item;a_par;b_par;c_par;d1;d2\nQ1;1,25;-0,4;0,2;;\nQ2;0,8;1,5;;;\nQ3;0,5;0,5;;0,7;-0,7\n"
    ),
    "mirt": (
        '"","a1","d","g","u","ak0","ak1","ak2","d0","d1","d2"\n'
        '"Q1",1.25,0.5,0.2,1,NA,NA,NA,NA,NA,NA\n"Q2",0.8,-1.2,0,1,NA,NA,NA,NA,NA,NA\n'
        '"Q3",0.5,NA,NA,NA,0,1,2,0,0.1,-0.5\n'
    ),
    "other statistics": (
        "item,position,a,se_a,b1,b2,c,p value,infit,note\nQ1,1,1.25,0.1,-0.4,,0.2,0.6,1.1,easy\n"
        "Q2,2,0.8,0.1,1.5,,,0.3,0.9,\nQ3,3,0.5,0.1,-0.2,1.2,,0.5,1.0,\n"
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(text, scaling=None):
        (tmp_path / "items.csv").write_text(text, encoding="utf-8")
        return read_items(tmp_path / "items.csv", scaling)

    return read


def assert_the_items(items, scaling):
    assert items.names.tolist() == ["Q1", "Q2", "Q3"]
    assert items.models.tolist() == ["3pl", "2pl", "gpcm"]
    np.testing.assert_allclose(items.a, np.multiply(A, scaling))
    np.testing.assert_allclose(items.b, B)
    np.testing.assert_allclose(items.c, C)


@pytest.mark.parametrize("form", SAME_ITEMS)
def test_each_form_gives_the_same_items(read, form):
    scaling = 1 if form == "mirt" else 1.7
    given = read(SAME_ITEMS[form], scaling)
    assert_the_items(given.parameters, scaling)
    assert "1 3PL item and 1 2PL item and 1 GPCM item" in given.note


def test_a_sheet_with_merged_cells_and_a_frame(tmp_path):
    book = Workbook()
    for line in SAME_ITEMS["merged headings"].splitlines():
        cells = pd.Series(line.split(","))
        book.active.append(
            pd.to_numeric(cells, errors="coerce").astype(object).fillna(cells).tolist()
        )
    book.active.merge_cells("C2:D2")
    book.save(tmp_path / "items.xlsx")
    assert_the_items(read_items(tmp_path / "items.xlsx", 1.7).parameters, 1.7)
    assert_the_items(read_items(pd.read_csv(io.StringIO(SAME_ITEMS["steps"]))).parameters, 1)


def test_the_metric_of_timss_is_asked_for(read):
    with pytest.raises(InputError, match=r"scaling=1\.7 for that, or scaling=1 "):
        read(SAME_ITEMS["merged headings"])
    assert_the_items(read(SAME_ITEMS["merged headings"], 1).parameters, 1)
    assert "scaling=1.7" in read(SAME_ITEMS["steps"]).note
    assert "scaling" not in read(SAME_ITEMS["own"]).note
    assert "logit 1.7 a (theta - b)" in read(SAME_ITEMS["own"], 1.7).note


@pytest.mark.parametrize("text", ["item,b\n007,0.5\n8,\n", "item,a,b\n007,,0.5\n8,,\n"])
def test_without_slopes_the_items_are_rasch(read, text):
    given = read(text)
    assert given.parameters.names.tolist() == ["007", "8"]
    assert given.parameters.a.tolist() == [1, 1]
    assert given.parameters.top_scores.tolist() == [1, 0]
    assert "as 1 Rasch item," in given.note


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("item,a,b\nQ1,1.2,0\nQ2,,1\n", "Q2 have no slope"),
        ("item,b,loading\nQ1,0,1.2\n", "'loading', which may be a parameter"),
        ("item,alpha,b\nQ1,2,0\n", "'alpha', which may be"),
        ("item,a,b,tau.Cat1,tau.Cat2\nQ1,1,0,-1,1\n", "'tau.Cat1', which may be"),
        ("item,a,b,Step 1,Step 2\nQ1,1,0,-0.5,0.5\n", "'Step 1', which may be"),
        ("item,a,b,\nQ1,1,-0.5,0.9\nQ2,1,-1,1.5\n", "second column under 'b'"),
        ("item,a,Slope,b\nQ1,1,1.7,0\n", "could both be a"),
        ("item,a,b,b1,b2\nQ1,1,0.8,-0.5,0.5\n", "b is not their mean"),
        ("item,a,b,d1,d2\nQ1,1,0.8,0.3,1.3\n", "whose mean is b"),
        ("item,a,b,d1\nQ1,1,0,0.7\n", "d1 but no d2"),
        ("item,a,b1,b3\nQ1,1,0,1\n", "empty threshold"),
        ("item,a,b,D\nQ1,1,0,1.7\n", "logit's constant"),
        ("item,a,d\nQ1,1,0.5\n", "d but no b"),
        ("item,a1,d1,d2\nQ1,1,0.5,-0.5\n", "d but no b"),
        ("item,a1,a2,d\nQ1,1,0.4,0.5\n", "several dimensions"),
        ("item,a,b,g,u\nQ1,1,0,0.2,0.9\n", "upper asymptote"),
        ("item,model,a,b1,b2\nQ1,nominal,1,0,1\n", "'nominal' items"),
        ("item,model,a,b1,b2\nQ1,graded,1,1,0\n", "out of order"),
        ("item,xsi,se.xsi\nQ1,0.5,0.1\n", "need the columns item and b.*xsi"),
        ("item,difficulty\nQ1,.2\nQ2,.4\nQ3,.5\nQ4,.7\nQ5,.9\n", "classical statistic"),
        ("item,a,b\nQ1,1,0\n,1,0.5\n", "names no item"),
        ("item,a,b\nQ1,1,(0.5)\n", "must hold numbers"),
        ("item,b\nQ1,0\nQ1,1\n", "more than one row"),
        ("; ITEM form\n;ENTRY MEASURE ST NAME\n   1  -1.10  1  Q01\n", "Winsteps.*item and b"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)
