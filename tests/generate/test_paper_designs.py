"""What the papers' printed results cannot show: that their study files generate their designs."""

from pathlib import Path

import numpy as np
import pytest

from itemgaps.data.dataset import is_missing
from itemgaps.formula.parse import parse_formula
from itemgaps.models.model import Model
from itemgaps.study.spec.load import load_study

STUDIES = Path(__file__).parents[2] / "workflow" / "studies"
KADENGYE, RUTKOWSKI = (load_study(STUDIES / f"{name}.yaml") for name in ("kadengye", "rutkowski"))

# Kadengye's table 1 (the response rates of boys and girls) and table 2.
RESPONSE_RATES = {
    ("15", "MCAR"): (0.85, 0.85),
    ("50", "MCAR"): (0.50, 0.50),
    ("15", "MAR"): (0.75, 0.95),
    ("50", "MAR"): (0.40, 0.60),
}
PARAMETERS = ("intercept", "gender", "type", "var_person", "var_school", "var_item")
POPULATIONS = {
    ("Dutch", "none"): (0.24, -0.14, 0.50, 0.45, 0.00, 1.24),
    ("Dutch", "schools"): (0.24, -0.14, 0.50, 0.45, 0.08, 1.24),
    ("CTB", "schools"): (0.82, -0.10, -0.28, 0.65, 0.30, 0.75),
}


def call(step, *arguments):
    return step.function(*arguments, **step.settings)


def replications(condition, count):
    """The complete data, the amputed data and the truth of each replication."""
    for replication in range(count):
        rng = np.random.default_rng([1, replication])
        complete, truth = call(condition.population, rng, np.random.default_rng(2))
        (mechanism,) = condition.amputation
        yield complete, call(mechanism, complete, truth, rng), truth


def each_condition(study):
    return pytest.mark.parametrize("condition", study.conditions, ids=lambda c: c.label)


def test_the_studies_have_the_papers_conditions():
    assert (len(KADENGYE.conditions), len(RUTKOWSKI.conditions)) == (18, 9)
    assert {name for name, c in RUTKOWSKI.constants.items() if c.fitted} == {"sigma", "origin"}


@each_condition(KADENGYE)
def test_response_rates_by_gender(condition):
    answered, given = np.zeros(2), np.zeros(2)
    for _, data, _ in replications(condition, 40):
        gender = data.column("gender").astype(int)
        answered += np.bincount(gender, data.observed)
        given += np.bincount(gender)
    wanted = RESPONSE_RATES[condition.levels["missing_percent"], condition.levels["mechanism"]]
    np.testing.assert_allclose(answered / given, wanted, atol=4 * 0.5 / np.sqrt(given.min()))


@each_condition(KADENGYE)
def test_complete_data_and_direct_likelihood_recover_the_coefficients(condition):
    levels, model = condition.levels, Model(parse_formula(condition.formula))
    wanted = POPULATIONS[levels["population"], levels["clustering"]]
    estimates = []
    for complete, amputed, truth in replications(condition, 150):
        assert truth.values == dict(zip(PARAMETERS, wanted, strict=True))
        assert (complete.n_persons, complete.n_items) == (120, int(levels["items"]))
        fits = [call(condition.analysis, data, model) for data in (complete, amputed)]
        assert all(fit.converged and fit.names == PARAMETERS for fit in fits)
        estimates.append([fit.estimates[:3] for fit in fits])
    bias = np.mean(estimates, axis=0) - wanted[:3]
    monte_carlo_error = np.std(estimates, axis=0, ddof=1) / np.sqrt(len(estimates))
    np.testing.assert_array_less(np.abs(bias), 4 * monte_carlo_error)


@each_condition(RUTKOWSKI)
def test_background_values_go_missing_in_the_triggering_half(condition):
    variable = condition.levels["mechanism"]
    trigger, level = {"bv1": ("bv2", 0), "bv2": ("bv1", 0), "bv3": ("bv2", 1)}[variable]
    ((complete, data, _),) = replications(condition, 1)
    missing = is_missing(data.persons[variable])
    assert set(data.persons[trigger].codes[missing]) == {level}
    # The count's binomial SD is at most 31.
    assert missing.sum() == pytest.approx(80 * int(condition.levels["missing_percent"]), abs=124)
    assert data.score is complete.score


def test_the_checks_give_rutkowskis_design_tables():
    drawn = [truth.checks for _, _, truth in replications(RUTKOWSKI.conditions[0], 30)]
    checks = {name: np.mean([one[name] for one in drawn]) for name in drawn[0]}
    difficulties = [checks[f"b[booklet{k + 1}]"] for k in range(7)]
    assert difficulties == pytest.approx([0.22, 0.40, -0.03, 0.44, 0.33, 0.34, 0.17])
    assert checks["n[high-low-high]"] == 1000
    wanted = {"low-low-high": -1.0, "high-low-low": 0.25, "bv2=high": 0.4375, "overall": 0}
    assert {name: checks[f"mean[{name}]"] for name in wanted} == pytest.approx(wanted, abs=0.027)
