"""The one judge of a method, on results with chosen values."""

import math
from dataclasses import replace

import pandas as pd
import pytest
from report_tools import as_if_long, short_run, with_values

from itemgaps.report.judge import harmless, harms, under
from itemgaps.report.outcome import CONDITION, Outcome
from itemgaps.report.verdict import Verdict, every

HOLDS, FAILS, UNDECIDED = Verdict
NAMES = {"measure": "shift", "parameter": "slope", "method": "DL", CONDITION: "All"}


@pytest.fixture(scope="module")
def level():
    """Every method equals the complete data, whose SDs are 0.2 and whose true values are 1."""
    outcome = with_values(as_if_long(short_run("kadengye")), 0.2, measure="sd")
    outcome = with_values(outcome, 1.0, measure="truth")
    return with_values(outcome, 0.0, measure=("shift", "coverage_shift"))


@pytest.mark.parametrize(
    ("values", "mcse", "verdict"),
    [
        ([0.5, 0.8], 0.1, HOLDS),
        ([0.5, 0.802], 0.1, UNDECIDED),  # t is 1.984 at 99 degrees of freedom, not 1.96
        ([0.9, 1.2], 0.1, FAILS),
        ([0.5, math.nan], 0.1, UNDECIDED),
        ([5.0], math.nan, UNDECIDED),
        ([], 0.1, UNDECIDED),
    ],
)
def test_intervals_decide(values, mcse, verdict):
    rows = pd.DataFrame({"value": values, "mcse": mcse, "replications": 100})
    assert under(rows.assign(**NAMES), 1.0).verdict is verdict


def test_no_statements_prove_nothing():
    assert every([]) is UNDECIDED


@pytest.mark.parametrize(
    ("kind", "margin", "verdict"),
    [("coefficient", 0.05, FAILS), ("variance", 0.15, HOLDS), ("size", math.nan, UNDECIDED)],
)
@pytest.mark.parametrize("parameter", ["gender", "var_item"])
def test_the_margin_follows_the_kind_and_not_the_standard_error(
    level, parameter, kind, margin, verdict
):
    moved = with_values(level, -0.1, measure="shift")
    results = replace(moved.results, parameters=moved.results.parameters.assign(kind=kind))
    rows = harms(Outcome(moved.study, results), method="DL", parameter=parameter)
    rows = rows[rows["measure"] == "shift"]
    assert rows["margin"].to_numpy() == pytest.approx(margin, nan_ok=True)
    assert harmless(rows).verdict is verdict


@pytest.mark.parametrize(("error", "verdict"), [(0.01, HOLDS), (0.04, UNDECIDED)])
def test_a_roughly_known_sd_leaves_a_near_margin_open(level, error, verdict):
    """The shift of 0.04 is 0.01 inside the margin, which has a quarter of the SD's error."""
    near = with_values(with_values(level, 0.04, measure="shift"), error, "mcse", measure="sd")
    assert harmless(harms(near, parameter="gender")).verdict is verdict


@pytest.mark.parametrize(("change", "verdict"), [(0.04, HOLDS), (-0.02, HOLDS), (-0.04, FAILS)])
def test_only_a_loss_of_coverage_is_a_harm(level, change, verdict):
    assert harmless(harms(with_values(level, change, measure="coverage_shift"))).verdict is verdict


def test_few_pairs_that_all_agree_do_not_prove_the_coverage(level):
    few = with_values(with_values(level, 0.0, column="mcse"), 20, column="replications")
    verdicts = harms(few, 2).groupby("measure")["verdict"].agg(every)
    assert verdicts.to_dict() == {"shift": HOLDS, "coverage_shift": UNDECIDED}


@pytest.mark.parametrize(("analysed", "verdict"), [(900, HOLDS), (899, UNDECIDED)])
def test_a_method_that_often_fails_is_never_called_close(level, analysed, verdict):
    failures = level.results.failures.assign(replications=1000, failed=1000 - analysed)
    outcome = Outcome(level.study, replace(level.results, failures=failures))
    outcome = with_values(outcome, analysed, column="replications")
    assert harmless(harms(outcome)).verdict is verdict
    assert harmless(harms(with_values(outcome, 0.5, measure="shift"))).verdict is FAILS
