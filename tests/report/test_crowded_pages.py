"""Pages with failed methods, long names and many groups, in a browser and in LaTeX."""

import pytest
from crowded_study import FACTORS, FEW, LONG, MANY, crowded, outcome_of
from page_checks import check_page, code_words
from report_tools import typeset

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.charts.plot import plot_of
from itemgaps.report.study_page import save_study, study_document

REPORT = {
    "labels": {"school_type": "kind of school"},
    "tables": {"wide": {"columns": ["population.size", "method", "measure"], "rows": "parameter"}},
    "figures": {"lines": {"axis": "population.size", "panels": "population.place"}},
}
STUDIES = {
    "few methods": (FEW, FACTORS),
    "many of each": (MANY, {"population.spread": [0.5, 1, 1.5, 2, 3, 4], **FACTORS}),
}


@pytest.mark.parametrize("name", STUDIES)
def test_page_can_be_read_on_a_phone_on_paper_and_in_latex(name, tab, tmp_path):
    outcome = outcome_of(crowded(tmp_path, *STUDIES[name], report=REPORT))
    document, folder = study_document(outcome), tmp_path / "studies" / "study"
    save_study(outcome.performance, document, folder, document)
    (tmp_path / "index.html").write_text("<title>Home</title>")
    tab.goto((folder / "index.html").as_uri())
    check_page(tab)
    assert code_words(tab) == []
    form = "Heat map" if name == "many of each" else "Dot chart"
    assert tab.locator("#figure-bias img").get_attribute("alt").startswith(form)
    tab.get_by_role("link", name="Main page").click()
    assert tab.title() == "Home"
    typeset([path.read_text(encoding="utf-8") for path in folder.glob("tables/*.tex")], tmp_path)


def test_a_wild_method_does_not_set_the_axis_and_is_named(tmp_path):
    outcome = outcome_of(crowded(tmp_path, factors={}))
    rows = outcome.measure("bias", parameter="var_person")
    plot = plot_of(outcome, rows, "Bias", 0)
    low, high = plot.limits(plot.rows)
    assert list(rows.loc[~rows["value"].between(low, high), "method"]) == ["wild"]
    assert high - low < 5
    assert "beyond the axis: wild (4" in dot_chart(outcome, rows, "bias", "Bias", "Bias").caption
    assert len({pen.color for pen in plot.pens.values()}) == len(plot.pens)
    assert LONG in plot.pens
