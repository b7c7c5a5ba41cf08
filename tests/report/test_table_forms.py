"""One table as HTML, LaTeX and CSV. A user's text stays text in each."""

import csv
import math
import random
import string
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from report_tools import AWKWARD, typeset

from itemgaps.report.document import Section
from itemgaps.report.files import save_table
from itemgaps.report.latex import table_to_latex
from itemgaps.report.page import to_html
from itemgaps.report.table import Number, Printed, Row, Symbol, Table
from itemgaps.report.tabular import floats
from itemgaps.report.text import fixed, listed, slugs, span


def table_of(texts):
    rows = [Row([text], [Number(-0.5, 2, 0.01), text], text) for text in texts]
    return Table("t", texts[0], [texts[0]], [(texts[0], "x"), (texts[0], "y")], rows, texts[0])


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (-0.0001, 3, "0.000"),
        (-1.25, 2, "−1.25"),
        (math.nan, 3, "–"),
        (math.inf, 3, "–"),
        (3e12, 3, "3.0e+12"),
    ],
)
def test_numbers(value, digits, text):
    assert fixed(value, digits) == text


def test_ranges_and_lists():
    assert span([0.151, math.nan, 0.09], 2, "+") == "+0.09 to +0.15"
    assert span([0.141, 0.139], 2) == "0.14"
    assert listed(["a", "b", "c"]) == "a, b and c"


@given(st.lists(st.text(), unique=True))
def test_every_name_gets_a_file_name_of_its_own(names):
    found = list(slugs(names).values())
    assert len(set(found)) == len(names)
    assert all(
        slug and set(slug) <= set(string.ascii_lowercase + string.digits + "_") for slug in found
    )


def test_latex_prints_awkward_text_as_written(tmp_path):
    texts = [*AWKWARD, "[3pt]", "*star", "a--b"]
    printed = typeset([table_to_latex(table_of(texts))], tmp_path)
    for piece in ("input{/nowhere}", "<script>", "[3pt]", "*star", "a--b", "50% & $x"):
        assert piece in printed


def test_latex_takes_every_ascii_character_and_odd_numbers(tmp_path):
    odd = [Number(math.nan), Number(math.inf), Number(1e300), Number(-0.25, 3, math.inf), None]
    numbers = Table("n", "Odd", [""], [(Symbol("σ", "ω", "2"),)], [Row(["r"], [n]) for n in odd])
    long = table_of([f"{letter}β{letter}" for letter in string.printable])
    assert "(continued)" in table_to_latex(long)
    assert "0.250" in typeset([table_to_latex(numbers), table_to_latex(long)], tmp_path)


def test_pdflatex_sets_accents_and_gives_the_codes_of_other_scripts(tmp_path):
    letters = "".join(map(chr, range(0x80, 0x450)))
    printed = typeset(
        [table_to_latex(table_of(["中 Straße", *textwrap.wrap(letters, 10)]))], tmp_path
    )
    assert "[U+4E2D] Straße" in printed


def random_table(rng, name):
    """Up to 4 labels and 20 columns of anything, with long words and long texts."""

    def text(most):
        words = ["Method", "MW", "a", "not_reached", "Hauptschulabschlussprüfungsergebnis", "50%"]
        return " ".join(rng.choices(words, k=rng.randint(1, most)))

    def cell(kind, size, digits):
        if kind == "text":
            return text(8)
        error = size / 20 if kind == "error" else math.nan
        return Number(rng.gauss(0, size), rng.randint(1, digits), error)

    kinds = [
        (
            rng.choice(["text", "error", "error", "plain"]),
            10 ** rng.randint(-1, 5),
            rng.randint(1, 5),
        )
        for _ in range(rng.choice([1, 3, 6, 20]))
    ]
    spanners = sorted(rng.choices([text(6) for _ in range(3)], k=len(kinds)))
    stub, groups = [text(2) for _ in range(rng.randint(1, 4))], [text(30) for _ in range(3)]
    rows = [
        Row([text(4) for _ in stub], [cell(*kind) for kind in kinds], group)
        for group in sorted(rng.choices(groups, k=rng.choice([2, 12])))
    ]
    return Table(name, text(20), stub, [(over, text(4)) for over in spanners], rows, text(40))


def test_any_table_fits_a_default_article_and_loses_no_cell(tmp_path):
    tables = [random_table(random.Random(seed), f"t{seed}") for seed in range(12)]
    typeset(map(table_to_latex, tables), tmp_path)
    for table in tables:
        cells = [cell for page in floats(table) for row in page.table.rows for cell in row.cells]
        assert sorted(map(repr, cells)) == sorted(repr(c) for r in table.rows for c in r.cells)


def test_a_table_of_many_pages_compiles(tmp_path):
    rows = [Row([f"row{k}"], ["x"]) for k in range(3000)]
    assert "row2999" in typeset([table_to_latex(Table("t", "T", [""], ["x"], rows))], tmp_path)


def test_latex_aligns_decimals_and_marks_a_miss():
    cells = [Number(-0.125, 3, 0.01, Printed(0.1, 3, 0.1, 0.02, missed=True)), Number(10.5, 3)]
    latex = table_to_latex(
        Table("t", "T", [""], [("x",)], [Row(["r"], [c]) for c in cells], dense=True)
    )
    assert "S[table-format=-2.3]" in latex
    assert latex.count("^{*}") == 1
    assert "our numbers" in latex and "Outside the tolerance" in latex


def test_html_shows_awkward_text_as_written(tab):
    tab.set_content(to_html(Section("page", AWKWARD[0], [table_of(AWKWARD)])))
    assert tab.locator("th[scope=row]").all_text_contents() == AWKWARD
    assert tab.title() == AWKWARD[0]
    assert tab.locator("script, img").count() == 0


def test_csv_holds_numbers_and_no_formula(tmp_path):
    save_table(table_of(["plain", "=1+1", "@SUM(A1)"]), "Title", tmp_path)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        _, *rows = csv.reader(file)
    assert [float(row[2]) for row in rows] == [-0.5] * 3
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row)
