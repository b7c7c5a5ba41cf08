"""The page of a user's study, however awkward its names and results."""

import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from page_checks import check_page
from report_tools import AWKWARD, files_in, short_run, typeset

from itemgaps.report import jobs
from itemgaps.report.charts.style import pens
from itemgaps.report.labels import in_words
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study

OWN_CODE = r'''
import numpy as np
from itemgaps.data.estimates import Estimates

def broken(data, model, rng):
    """Never <b>works</b> & costs $5."""
    raise ValueError("<img src=x> 100% $broken")

def share(data, model):
    values = np.array([data.score[data.score >= 0].mean(), np.nan])
    return Estimates(("$share^{2", "nothing"), values, np.full(2, np.nan))
'''
STUDY = {
    "title": AWKWARD[0],
    "aims": AWKWARD[1],
    "notes": AWKWARD,
    "replications": 4,
    "population": {"use": "multilevel", "persons": 40, "schools": 4, "items": 10},
    "amputation": {"use": "mcar", "rate": 0.2},
    "model": {"formula": "score ~ gender + (1 | person) + (1 | item)"},
    "analysis": {"use": "mixed_model"},
    "methods": {
        "CD": {"use": "direct_likelihood", "amputed": False},
        AWKWARD[2]: {"use": "direct_likelihood"},
        "_hidden": {"use": "item_mean"},
        "never": {"use": "own:broken"},
    },
    "factors": {"rate": {AWKWARD[3]: {}, AWKWARD[2]: {"amputation.rate": 0.5}}},
}


def draw(folder, **changes):
    """Run the study with these changes, and return the folder of its report."""
    (folder / "own.py").write_text(OWN_CODE)
    (path := folder / "study.yaml").write_text(yaml.safe_dump(STUDY | changes, sort_keys=False))
    simulate(load_study(path), cores=1).write(folder / "results")
    spec = {
        "path": str(path),
        "results": str(folder / "results"),
        "seed": None,
        "replications": None,
    }
    (folder / "spec.json").write_text(json.dumps(spec))
    jobs.own_page(spec, folder / "reports")
    return folder / "reports"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return draw(tmp_path_factory.mktemp("own"))


def test_page_keeps_text_as_text(tab, reports):
    tab.goto((reports / "index.html").as_uri())
    text = tab.locator("main").text_content()
    assert all(piece in text for piece in [*AWKWARD, "<img src=x> 100% $broken", "<b>works</b>"])
    assert "never in 8 of 8" in text
    assert tab.locator("script").count() == 0
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5


def test_links_figures_and_tables_hold(tab, reports):
    for page in reports.rglob("index.html"):
        tab.goto(page.as_uri())
        check_page(tab)


def test_figures_keep_text_as_text(tab, reports):
    tab.set_content(next(reports.rglob("bias.svg")).read_text(encoding="utf-8"))
    labels = [label.replace("\xa0", " ") for label in tab.locator("text").all_text_contents()]
    assert {AWKWARD[2], "_hidden"} <= set(labels)


def test_tables_compile(reports, tmp_path):
    tables = [path.read_text(encoding="utf-8") for path in sorted(reports.rglob("*.tex"))]
    assert "Performance for gender" in typeset(tables, tmp_path)


def test_performance_file_has_the_public_columns_and_no_formula(reports):
    rows = pd.read_csv(next(reports.rglob("performance.csv")))
    assert list(rows) == ["rate", "method", "parameter", "measure", "value", "mcse", "replications"]
    assert not rows["rate"].str.startswith("=").any()


def test_the_job_draws_the_same_bytes_and_needs_nothing_of_the_reproduction(reports, tmp_path):
    study = json.loads((reports.parent / "spec.json").read_text())
    spec = json.dumps({"call": f"{jobs.__name__}:own_page", "study": study})
    command = [sys.executable, "-X", "importtime", "-m", "itemgaps.study.run.job"]
    run = subprocess.run(
        command, input=spec, cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "itemgaps.report.study_page" in run.stderr
    assert "itemgaps.reproduction" not in run.stderr
    assert files_in(tmp_path / "reports") == files_in(reports)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"methods": {"never": {"use": "own:broken"}}}, "never in 8 of 8"),
        ({"analysis": {"use": "own:share"}}, "Performance for $share^{2"),
        ({"factors": {}, "replications": 1, "amputation": None}, "No values were missing"),
    ],
)
def test_page_survives_results_with_little_in_them(changes, expected, tmp_path):
    assert expected in (draw(tmp_path, **changes) / "index.html").read_text(encoding="utf-8")


def test_conditions_read_as_words():
    levels = {
        "clustering": "none",
        "items": "25",
        "missing_percent": "15",
        "amputation.rate": "0.5",
    }
    assert (
        in_words(levels | {"how": "MAR"}) == "no clustering, 25 items, 15% missing, rate 0.5, MAR"
    )


def test_a_method_has_one_pen_in_every_study():
    paper, further = (short_run(name).pens for name in ("kadengye", "mnar"))
    assert paper.items() <= further.items()
    assert len(set(further.values())) == len(further)
    assert len(set(pens({str(label): f"own:{label}" for label in range(20)}).values())) == 20
