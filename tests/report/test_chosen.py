"""The section `report` of a study file."""

import math

import pytest
from crowded_study import FEW, PLACES, crowded, outcome_of

from itemgaps.errors import InputError
from itemgaps.report.document import Notice
from itemgaps.report.files import save_document
from itemgaps.report.labels import parameter_label
from itemgaps.report.study_page import study_document
from itemgaps.report.study_tables import performance_tables
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.run.report_check import check_parameters
from itemgaps.study.spec.load import load_study

MEAN, SIZE, PLACE = "mean[school_type=*", "population.size", "population.place"


def chosen(folder, **report):
    outcome = outcome_of(crowded(folder, report=report))
    [section] = [b for b in study_document(outcome).blocks if getattr(b, "name", "") == "chosen"]
    return outcome, section


def test_a_table_has_the_chosen_layout_and_the_stored_values(tmp_path):
    view = {
        "parameters": ["var_person"],
        "methods": ["picky", "shrunk"],
        "measures": ["rmse", "bias"],
        "columns": [SIZE, "measure"],
        "only": {SIZE: [40, 10]},
    }
    outcome, section = chosen(tmp_path, tables={"main": view}, labels={SIZE: "persons"})
    [table] = section.tables()
    assert table.paths() == [(f"{n} persons", m) for n in (40, 10) for m in ("RMSE", "Bias")]
    lines = [(row.group, *row.labels) for row in table.rows]
    assert lines == [(place, method) for place in PLACES for method in ("picky", "shrunk")]
    assert "person variance" in table.note
    cell = {"method": "shrunk", "parameter": "var_person", SIZE: "10", PLACE: "Saarland"}
    mse, bias = (
        outcome.performance.set_index([*cell, "measure"])
        .sort_index()
        .loc[(*cell.values(), ["mse", "bias"]), "value"]
    )
    assert [number.value for number in table.rows[-1].cells[2:]] == [math.sqrt(mse), bias]
    assert math.isnan(table.rows[0].cells[2].value)  # picky fails with 10 persons


def test_a_figure_has_the_chosen_axis_and_panels_and_averages_nothing(tmp_path):
    view = {"measure": "relative_bias", "axis": SIZE, "parameters": [MEAN], "methods": "shrunk"}
    _, section = chosen(tmp_path, figures={"main": view}, labels={"Saarland": "Saar"})
    [chart] = section.charts()
    assert chart.alt.startswith("Lines over Size: Relative bias (%), for 1 method in 2 conditions.")
    assert f"Panels: {PLACES[0]}; Saar." in chart.alt


def test_the_usual_tables_show_the_truth_and_the_relative_bias(tmp_path):
    outcome = outcome_of(crowded(tmp_path, factors={"population.spread": [0.001]}))
    mean, slope, variance = performance_tables(outcome)
    for table, truth in (mean, pytest.approx(2)), (variance, pytest.approx(5, abs=1)):
        shrunk = dict(zip(table.paths(), table.rows[1].cells, strict=True))
        assert shrunk["True value",].value == truth
        assert shrunk["Relative bias (%)",].value == pytest.approx(-50, abs=0.1)
    assert ("Relative bias (%)",) not in slope.paths()  # of a true value of 0
    assert [row.labels[0] for row in mean.rows] == list(FEW)


def test_a_view_of_nothing_says_so_and_its_old_file_goes(tmp_path):
    folder = tmp_path / "page"
    for measure, written in ("bias", True), ("correlation", False):
        _, section = chosen(tmp_path, tables={"main": {"measures": measure}})
        save_document(section, folder, section)
        assert (folder / "tables" / "main.tex").exists() == written
        assert (folder / "tables" / "mine.tex").exists() != written
        (folder / "tables" / "mine.tex").touch()
    assert isinstance(section.blocks[0], Notice)


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"table": {}}, "Did you mean 'tables'"),
        ({"tables": [{"rows": "method"}]}, "needs a name for each"),
        ({"tables": {"../main": {}}}, "names a file"),
        ({"tables": {"failures": {}}}, "has its own 'failures'"),
        ({"tables": {"t": {"row": "method"}}}, r"report.tables.t: .* Did you mean 'rows'"),
        ({"tables": {"t": {"rows": "size"}}}, "The choices are: population.size"),
        ({"tables": {"t": {"rows": "method", "columns": "method"}}}, "places method twice"),
        ({"tables": {"t": {"rows": "measure"}}}, "columns is missing"),
        ({"tables": {"t": {"measures": ["RMSE"]}}}, "Did you mean 'rmse'"),
        ({"tables": {"t": {"methods": ["shrank"]}}}, "Did you mean 'shrunk'"),
        ({"tables": {"t": {"only": {SIZE: 20}}}}, "Unknown level '20'"),
        ({"tables": {"t": {"parameters": ["slop"]}}}, r"t.parameters: .* Did you mean 'slope'"),
        ({"figures": {"f": {"axis": "rate"}}}, "Unknown axis 'rate'"),
        ({"figures": {"f": {"axis": SIZE, "panels": SIZE}}}, "twice"),
    ],
)
def test_a_mistake_is_refused_before_the_run(report, message, tmp_path):
    with pytest.raises(InputError, match=message):
        check_parameters(Plan(load_study(crowded(tmp_path, report=report))), tmp_path)


def test_an_edit_to_the_report_changes_no_task(tmp_path):
    before = Plan(load_study(crowded(tmp_path)))
    after = Plan(load_study(crowded(tmp_path, report={"tables": {"t": {"parameters": MEAN}}})))
    check_parameters(after, tmp_path)
    assert (list(after.tasks), after.tables) == (list(before.tasks), before.tables)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("var_person", "person variance"),
        ("mean[bv1=low]", "mean, BV 1: low"),
        ("percentile_5[overall]", "percentile 5, overall"),
        ("bv1:sex", "BV 1 × sex"),
        ("books_at_home", "books_at_home"),
    ],
)
def test_parameters_read_as_words_and_a_users_columns_stay(name, label):
    assert parameter_label(name, {"bv1": "BV 1"}) == label
