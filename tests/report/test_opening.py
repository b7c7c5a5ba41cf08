"""A study's page opens with its result, whatever the study has."""

import pytest
import yaml

import itemgaps
from itemgaps.errors import InputError
from itemgaps.report.document import Entries, Section
from itemgaps.report.opening import opening
from itemgaps.report.outcome import Outcome
from itemgaps.report.page import to_html
from itemgaps.report.study_tables import performance_tables
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study

OWN_CODE = '''
import numpy as np
from itemgaps.data.estimates import Estimates

def fragile(data, model, rng, *, most: float):
    """Fails where more than that share is missing."""
    if 1 - data.observed.mean() > most:
        raise ValueError("too many gaps")
    yield data

def share(data, model):
    return Estimates(("share",), np.array([data.score[data.observed].mean()]), np.full(1, np.nan))
'''
COMPLETE = {"complete": {"use": "direct_likelihood", "amputed": False}}
OTHERS = {"likelihood": {"use": "direct_likelihood"}, "wrong": {"use": "score_wrong"}}
STUDY = {
    "replications": 400,
    "population": {"use": "multilevel", "persons": 60, "schools": 6, "items": 20},
    "amputation": {"use": "mcar", "rate": 0.2},
    "model": {"formula": "score ~ type + (1 | person) + (1 | item)"},
    "analysis": {"use": "mixed_model"},
    "methods": COMPLETE | OTHERS,
}
SHARES = {"analysis": {"use": "shares:share"}}


def opened(folder, **changes):
    """The opening of the study with these changes."""
    (folder / "shares.py").write_text(OWN_CODE)
    (path := folder / "study.yaml").write_text(yaml.safe_dump(STUDY | changes, sort_keys=False))
    study = load_study(path)
    return Section("page", "Page", list(opening(Outcome(study, simulate(study)))))


def on_estimates(page):
    entries = next(block for block in page.walk() if isinstance(block, Entries)).entries
    return {entry.term: entry.text for entry in entries}


@pytest.mark.parametrize("changes", [{}, SHARES], ids=["with a truth", "without"])
def test_methods_are_judged_against_the_reference(changes, tmp_path):
    page = opened(tmp_path, **changes)
    assert on_estimates(page) == {"Close": "likelihood", "Not close": "wrong"}
    assert "No replication failed." in page.walk()


def test_without_a_reference_they_are_judged_against_the_truth(tmp_path):
    page = opened(tmp_path, methods=OTHERS, model={"formula": "score ~ type + (1 | item)"})
    assert "Do a method's estimates stay close to the true values?" in page.walk()
    assert "wrong" in on_estimates(page)["Not close"]


def test_without_either_nothing_is_judged(tmp_path):
    page = opened(tmp_path, methods=OTHERS, replications=3, **SHARES)
    assert "No method is judged" in to_html(page)
    assert not page.tables()


def test_methods_with_the_same_results_are_named(tmp_path):
    page = opened(tmp_path, methods=OTHERS, amputation=None, replications=3, **SHARES)
    assert "wrong gave exactly the same results as likelihood" in to_html(page)


@pytest.mark.parametrize("factor", ["attempted", "frame", "kind", "label", "margin", "low"])
def test_a_factor_may_have_any_name_that_the_results_leave_free(factor, toy):
    changes = {"factors": {factor: {"a": {}, "b": {"amputation.rate": 0.1}}}}
    study = load_study(toy.change(**changes))
    outcome = Outcome(study, simulate(study))
    assert "guess in 2 of 2 conditions" in to_html(Section("page", "", list(opening(outcome))))
    assert len(performance_tables(outcome)[0].rows) == 4


def test_a_method_is_not_close_on_the_strength_of_the_conditions_that_it_survives(tmp_path):
    methods = {
        name: {"use": "shares:fragile", "most": most}
        for name, most in (("some", 0.3), ("never", 0))
    }
    factors = {"amputation.rate": [0.1, 0.5]}
    page = opened(tmp_path, methods=COMPLETE | methods, factors=factors, **SHARES)
    assert on_estimates(page) == {
        "Close": "some in 1 of 2 conditions",
        "No estimates": "never in 2 of 2 conditions; some in 1 of 2",
    }
    [table] = page.tables()
    assert [row.cells[0].word for row in table.rows] == [
        "No estimates in 1 of 2",
        "No estimates in 2 of 2",
    ]
    assert "some in 400 of 800 and never in 800 of 800" in to_html(page)


def test_each_methods_own_replications_are_stated(tmp_path):
    methods = COMPLETE | OTHERS | {"wrong": {"use": "score_wrong", "replications": 3}}
    first = opened(tmp_path, methods=methods, replications=5, **SHARES).blocks[0]
    assert first.endswith("with 5 replications for complete and likelihood; 3 for wrong.")


def test_a_study_sets_its_own_margins(tmp_path):
    """Scoring a fifth of the answers wrong lowers the share of right ones by about 0.11."""
    for margin, verdict in ((0.05, "Not close"), (0.2, "Close")):
        page = opened(tmp_path, report={"margins": {"sh*": margin}}, replications=100, **SHARES)
        assert "wrong" in on_estimates(page)[verdict]


def test_a_margin_for_no_parameter_is_refused_before_the_run(toy):
    with pytest.raises(InputError, match=r"report.margins.*'gendr'"):
        itemgaps.run(toy.change(report={"margins": {"gendr": 0.1}}), dry_run=True)


def test_the_biases_of_items_do_not_cancel(toy):
    """Shrinking toward the middle leaves the mean over the items as it is."""
    methods = COMPLETE | {
        "plain": {"analysis": {"shrunk": 0.01}},
        "shrunk": {"analysis": {"shrunk": 0.5}},
    }
    steps = {"population": {"use": "rivals:items"}, "analysis": {"use": "rivals:shares"}}
    study = load_study(toy.change(methods=methods, amputation=None, replications=100, **steps))
    page = Section("page", "Page", list(opening(Outcome(study, simulate(study)))))
    assert on_estimates(page) == {"Close": "plain", "Not close": "shrunk"}
    assert "“p, item " in to_html(page)
