"""A verdict follows the results, and flips when they do."""

import pytest
from report_tools import as_if_long, short_run, with_values

from itemgaps.report.verdict import Verdict
from itemgaps.reproduction.kadengye import claims as kadengye
from itemgaps.reproduction.rutkowski import claims as rutkowski

HOLDS, FAILS, UNDECIDED = Verdict
MEANS = [f"mean[{variable}={level}]" for variable in ("bv2", "bv3") for level in ("low", "high")]


def without_shifts(name):
    """Results in which every method equals the complete data."""
    outcome = as_if_long(short_run(name))
    outcome = with_values(outcome, 0.2, measure="sd")
    return with_values(outcome, 0.0, measure=("shift", "coverage_shift", "bias"))


@pytest.mark.parametrize(
    ("name", "claim", "before", "value", "rows"),
    [
        (
            "kadengye",
            kadengye.direct_likelihood,
            HOLDS,
            0.06,
            {"measure": "shift", "parameter": "type"},
        ),
        ("kadengye", kadengye.direct_likelihood, HOLDS, -0.04, {"measure": "coverage_shift"}),
        ("kadengye", kadengye.recovery, HOLDS, -0.06, {"measure": "bias", "population": "CTB"}),
        (
            "kadengye",
            kadengye.best_imputations,
            FAILS,
            0.13,
            {"measure": "shift", "missing_percent": "50"},
        ),
        (
            "kadengye",
            kadengye.unprinted_alike,
            FAILS,
            0.13,
            {"measure": "shift", "missing_percent": "50"},
        ),
        ("kadengye", kadengye.worst_imputations, FAILS, -0.15, {"measure": "shift"}),
        ("kadengye", kadengye.biased_coefficients, FAILS, 0.07, {"measure": "shift"}),
        ("kadengye", kadengye.low_coverage, FAILS, -0.1, {"measure": "coverage_shift"}),
        ("rutkowski", rutkowski.first_stays, HOLDS, 0.07, {"measure": "shift", "mechanism": "bv1"}),
        ("rutkowski", rutkowski.means_shift, FAILS, 0.07, {"measure": "shift", "parameter": MEANS}),
        (
            "rutkowski",
            rutkowski.others_stay,
            HOLDS,
            0.03,
            {"measure": "shift", "parameter": "mean[bv3=low]"},
        ),
        ("rutkowski", rutkowski.differences_survive, HOLDS, 0.03, {"measure": "shift"}),
    ],
)
def test_claim_flips_with_the_results(name, claim, before, value, rows):
    outcome = without_shifts(name)
    first, second = claim(outcome), claim(with_values(outcome, value, **rows))
    assert (first.verdict, second.verdict) == (before, ~before)
    assert first.evidence != second.evidence or claim in (
        kadengye.low_coverage,
        kadengye.unprinted_alike,
    )


def test_few_replications_decide_nothing():
    few = with_values(without_shifts("kadengye"), 89, column="replications")
    assert kadengye.direct_likelihood(few).verdict is UNDECIDED


def test_closed_form_gives_the_shifts_worked_out_by_hand():
    shifts = [rutkowski.closed_form(short_run("rutkowski"), v, 0.2) for v in ("bv1", "bv2", "bv3")]
    assert shifts == pytest.approx([0.0735, 0.1365, -0.0735], abs=1e-4)
