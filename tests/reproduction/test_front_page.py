"""The main page, from a short run of both papers, in a real browser and through LaTeX."""

import re
import subprocess
import sys

import pandas as pd
import pytest
from page_checks import check_page, code_words
from report_tools import WORKFLOW, short_run, typeset

from itemgaps.errors import InputError
from itemgaps.files.formats.write import write_table
from itemgaps.report.claim import Claim
from itemgaps.report.document import Section
from itemgaps.report.latex import build_pdf
from itemgaps.report.page import to_html
from itemgaps.report.verdict import Verdict
from itemgaps.reproduction.comparison import compare, read_comparison, verdict_lines
from itemgaps.reproduction.contents import figure_names, table_names
from itemgaps.reproduction.front_page import (
    PAPERS,
    Reproduction,
    front_document,
    save_front_page,
)


def published(name):
    return WORKFLOW / "published" / f"{name}.csv"


def compared(name, decide):
    return compare(published(name), PAPERS[name].cells(short_run(name)), decide=decide)


def document(decide):
    papers = [Reproduction(short_run(name), compared(name, decide)) for name in PAPERS]
    return front_document(papers, {"further": "A further study"}, {"numpy": "2.0"})


@pytest.fixture(scope="module")
def judged():
    """Two replications, judged as if they were enough, so that many cells miss."""
    return document(decide=True)


@pytest.fixture(scope="module")
def reports(judged, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    save_front_page(judged, folder)
    return folder


@pytest.mark.parametrize("name", PAPERS)
def test_comparison_keeps_the_published_lines_and_fills_every_cell(name, tmp_path):
    write_table(compared(name, decide=False), path := tmp_path / "reproduction" / f"{name}.csv")
    lines = [line.rsplit(",", 3) for line in path.read_text().splitlines()]
    assert [line[0] for line in lines] == published(name).read_text().splitlines()
    assert lines[0][1:] == ["ours", "mcse", "verdict"]
    assert read_comparison(path)["ours"].notna().all()
    assert verdict_lines(tmp_path) == [f"{name.title()}: a short run, so no verdict."]


def test_a_cell_passes_up_to_its_tolerance_and_misses_without_a_value(tmp_path):
    (path := tmp_path / "paper.csv").write_text(
        "cell,published,target,tolerance\na,0.9,0.3,0.1\nb,0.9,0.3,0.1\nc,0.9,0.3,0.1\nd,1,1,0\n"
    )
    ours = pd.DataFrame({"cell": ["a", "b", "d"], "ours": [0.4, 0.9, 1.0], "mcse": 0.0})
    assert list(compare(path, ours, decide=True)["verdict"]) == ["pass", "miss", "miss", "pass"]


@pytest.mark.parametrize(("misses", "word"), [(2, "(99.0%): reproduced"), (3, "not reproduced")])
def test_reproduction_takes_99_percent(misses, word, tmp_path):
    verdicts = ["miss"] * misses + ["pass"] * (200 - misses)
    cells = pd.DataFrame({"published": 0, "target": 0, "ours": 0, "mcse": 0, "verdict": verdicts})
    write_table(cells, tmp_path / "reproduction" / "paper.csv")
    assert word in verdict_lines(tmp_path)[0]


def test_make_ends_with_both_counts_and_the_path(tmp_path):
    """Of 200 cells, five are errata. Ours agree with three of those only once corrected."""
    printed = [1.0] * 3 + [0.05] * 2 + [0.0] * 195
    cells = pd.DataFrame({"published": printed, "target": 0, "tolerance": 0.1, "ours": 0})
    write_table(cells.assign(mcse=0, verdict="pass"), tmp_path / "reports/reproduction/paper.csv")
    (page := tmp_path / "reports" / "index.html").touch()

    def said(*arguments):
        module = [sys.executable, "-m", "itemgaps.cli.last_lines", "--config", "seed=2"]
        return subprocess.check_output([*module, "--directory", tmp_path, *arguments], text=True)

    assert said().splitlines() == [
        "Paper: 200 of 200 cells within tolerance (100.0%): reproduced, with 5 cells corrected for "
        "errata. Against the numbers as printed it is 197 of 200 (98.5%), which is under the "
        "99% bar.",
        f"The report is {page}",
    ]
    assert said("--dry-run") == ""


def test_readings_errata_and_misses_lead_to_cells_in_their_tables_words(judged):
    cells = {
        cell.anchor: (table.caption, [row.group, *row.labels, *path[:-1]], cell)
        for table in judged.tables()
        for row in table.rows
        for path, cell in zip(table.paths(), row.cells, strict=True)
        if getattr(cell, "anchor", "")
    }
    sections = {block.name: block for block in judged.blocks if isinstance(block, Section)}
    blocks = [*sections["readings"].walk(), *sections["errata"].walk()]
    entries = [entry for block in blocks for entry in getattr(block, "entries", ())]
    assert all(entry.see for entry in entries)
    [misses] = sections["agreement"].tables()
    for link in [*(link for e in entries for link in e.see), *(r.labels[0] for r in misses.rows)]:
        caption, words, _ = cells[link.target.removeprefix("#")]
        table, _, place = link.text.partition(": ")
        assert f"{table}." in caption
        assert not place or all(str(word).replace("pv_", "pv") in place for word in words)
    assert all(cells[row.labels[0].target[1:]][2].printed.missed for row in misses.rows)


def test_misprints_are_marked_in_the_published_view(tab, reports):
    tab.goto((reports / "index.html").as_uri())
    for number, printed in (("4", "−0.014"), ("6", "0.320")):
        tab.locator("#errata dl > div", has_text=f"Table {number}, a").locator("a").first.click()
        tab.locator(f"#table-kadengye_table{number}").get_by_label("Published", exact=True).check()
        assert tab.locator("td:target").inner_text() == f"{printed}‡"


def test_tables_show_every_printed_cell(judged):
    for name in PAPERS:
        shown = {table.name: len(table.printed()) for table in judged.tables()}
        for number, part in compared(name, decide=True).groupby("table"):
            assert shown[f"{name}_table{number}"] == len(part)


def test_the_workflow_knows_every_figure_and_printed_table(judged):
    printed = [t.name for t in judged.tables() if re.fullmatch(r"[a-z]+_table\d+", t.name)]
    assert sorted(table_names(list(PAPERS))) == sorted(printed)
    assert figure_names(list(PAPERS)) == [chart.name for chart in judged.charts()]


def test_a_short_run_says_so_and_gives_no_verdict():
    short = document(decide=False)
    claims = [block for block in short.walk() if isinstance(block, Claim)]
    assert {claim.verdict for claim in claims} == {Verdict.UNDECIDED}
    page = to_html(short)
    assert "This is a short run" in page
    assert not re.search(r'<td class="miss"|\d are within tolerance|: (not )?reproduced', page)


def test_page_loads_whole_and_fits_a_phone(tab, reports):
    tab.goto((reports / "index.html").as_uri())
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 10
    check_page(tab, elsewhere=["studies/", "reproduction/"])
    assert code_words(tab) == []


@pytest.mark.parametrize("name", ["misses", "rutkowski_table7", "kadengye_table1"])
def test_a_tables_own_page_leads_back(tab, reports, name):
    tab.goto((reports / "tables" / f"{name}.html").as_uri())
    check_page(tab)
    for view in tab.get_by_label("Difference", exact=True).all():
        view.check()
        check_page(tab)
    assert tab.get_by_role("link", name="Main page").count() == 1


@pytest.mark.parametrize("scrolled", [-100, 300])
@pytest.mark.parametrize("how", ["label", "tap", "key"])
def test_a_table_stays_in_place_under_its_switch(browser, reports, how, scrolled):
    size = {"width": 390 if how == "tap" else 1280, "height": 700}
    tab = browser.new_page(viewport=size, has_touch=True)
    tab.goto((reports / "index.html").as_uri())
    figure = tab.locator("#table-kadengye_table5")
    figure.evaluate("(f, by) => scrollBy(0, f.getBoundingClientRect().top + by)", scrolled)
    if how == "key":  # From the table itself, the switch is one step back.
        figure.locator(".scroll").evaluate("frame => frame.focus({preventScroll: true})")
        tab.keyboard.press("Shift+Tab")
    cell, caption = figure.locator("td").last, figure.locator("figcaption").bounding_box()
    before = cell.bounding_box()
    for word, said in ("Published", "the published numbers"), ("Difference", "ours minus"):
        box = figure.locator("label", has_text=word).bounding_box()
        assert box["y"] >= max(0, caption["y"] + caption["height"])
        place = box["x"] + 0.7 * box["width"], box["y"] + box["height"] / 2
        if how == "key":
            tab.keyboard.press("ArrowRight")
        else:
            (tab.touchscreen.tap if how == "tap" else tab.mouse.click)(*place)
        tab.wait_for_timeout(100)
        assert said in figure.locator(".views").inner_text()
        assert cell.bounding_box() == before
    tab.emulate_media(media="print")
    assert "ours minus" in figure.inner_text()
    tab.close()


def test_a_downloaded_table_says_whose_numbers_it_holds(reports):
    files = [*reports.glob("tables/*_table*.tex"), *reports.glob("tables/*_table*.csv")]
    assert len(files) > 60
    assert all(re.search("our (numbers|simulation)", path.read_text("utf-8")) for path in files)


@pytest.mark.parametrize("file", ["index.html", "tables/kadengye_table3.html"])
def test_switch_works_by_keyboard(tab, reports, file):
    first = compared("kadengye", decide=True).iloc[0]
    tab.goto((reports / file).as_uri())
    cell = tab.locator("#table-kadengye_table3 td").first
    tab.get_by_label("Ours", exact=True).first.focus()
    target, tolerance = float(first["target"]), float(first["tolerance"])
    for view in ([first["ours"], first["mcse"]], [target], [first["ours"] - target, tolerance]):
        shown = re.findall(r"-?\d+\.\d+", cell.inner_text().replace("−", "-"))
        assert list(map(float, shown)) == pytest.approx(view, abs=0.001)
        tab.keyboard.press("ArrowRight")


def test_misses_are_counted_and_marked_by_more_than_colour(tab, reports):
    tab.goto((reports / "index.html").as_uri())
    verdicts = {name: compared(name, decide=True)["verdict"] for name in PAPERS}
    assert tab.locator("td.miss").count() == sum((v == "miss").sum() for v in verdicts.values())
    assert "✗" in tab.locator("td.miss .o").first.evaluate(
        "o => getComputedStyle(o, ':before').content"
    )
    counts = [f"{(v == 'pass').sum():,} of {len(v):,}" for v in verdicts.values()]
    assert tab.locator(".score strong").all_inner_texts() == counts


def test_every_table_compiles(reports, tmp_path):
    tables = [path.read_text(encoding="utf-8") for path in sorted(reports.glob("tables/*.tex"))]
    assert typeset(tables, tmp_path).count("Rutkowski, Table") == 9


def test_pdf_builds_with_its_references(reports, tmp_path):
    typeset(["."], tmp_path)  # Skips without LaTeX.
    build_pdf(reports / "report.tex", tmp_path / "report.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    assert "Figure 10" in text
    assert "??" not in text


def test_pdf_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="texlive-science"):
        build_pdf(tmp_path / "report.tex", tmp_path / "report.pdf")
