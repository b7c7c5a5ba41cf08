"""A border too wide to factorise gives the fit that the factorisation would."""

import numpy as np
import pytest
from scipy.special import expit
from slow_mixed import design_of, fit

from itemgaps.data.dataset import Dataset, Factor, numbered
from itemgaps.models.mixed import inverters

PERSONS, ITEMS, ANSWERS = 1500, 1100, 20
MODELS = [
    ("score ~ age + (1|person) + (1|item)", ITEMS),
    ("score ~ age + time + (1|person) + (1|school) + (1|item)", 60),
    ("score ~ age + (1|person) + (1|item) + (1|skill)", 200),
]


def log(window):
    """Each person answers items from a `window` of the bank, as in a course."""
    rng = np.random.default_rng(window)
    person = np.arange(PERSONS, dtype=np.int32).repeat(ANSWERS)
    item = (
        rng.integers(ITEMS, size=PERSONS)[person] + rng.integers(window, size=len(person))
    ) % ITEMS
    school, skill = np.arange(PERSONS) // 100, np.arange(ITEMS) // 20
    age, time = rng.normal(size=PERSONS), rng.normal(size=len(person))
    logit = 0.5 + 0.3 * age[person] - 0.2 * time
    for codes, sd in (person, 0.9), (item, 1.0), (school[person], 0.4), (skill[item], 0.5):
        logit += rng.normal(0, sd, codes.max() + 1)[codes]
    return Dataset(
        person,
        item.astype(np.int32),
        (rng.random(len(logit)) < expit(logit)).astype(np.int8),
        {"person": numbered(PERSONS), "school": Factor(school, numbered(15).levels), "age": age},
        {"item": numbered(ITEMS), "skill": Factor(skill, numbered(55).levels)},
        {"time": time},
    )


@pytest.fixture(scope="module", params=MODELS, ids=["at random", "in courses", "with skills"])
def case(request):
    formula, data = request.param[0], log(request.param[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inverters, "_ALWAYS_FACTORISED", 2000)
        return formula, data, fit(formula, data)


def standard_errors_apart(one, exact):
    errors = np.linalg.inv(exact.optimum.information).diagonal() ** 0.5
    return np.abs((one.optimum.parameters - exact.optimum.parameters) / errors).max()


def test_probes_that_only_find_the_way_change_nothing(case):
    formula, data, exact = case
    quick, final = inverters.inverters(design_of(formula, data).structure.levels.border)
    assert quick is not None
    assert final is None
    result = fit(formula, data)
    assert standard_errors_apart(result, exact) < 1e-4
    assert result.loglik == pytest.approx(exact.loglik, abs=1e-6)
    assert result.optimum.loglik_error == 0
    assert result.se == pytest.approx(exact.se, rel=1e-4)


def test_probes_alone_come_within_a_small_part_of_a_standard_error(case, monkeypatch):
    formula, data, exact = case
    monkeypatch.setattr(inverters, "MOST_FACTORISED", 1000)
    result = fit(formula, data)
    # At worst each probe is as noisy as the data, which a second crossed factor comes near.
    at_worst = inverters.MANY_PROBES**-0.5
    assert standard_errors_apart(result, exact) < (at_worst if "skill" in formula else 0.01)
    assert 0 < abs(result.loglik - exact.loglik) < 4 * result.optimum.loglik_error
    assert result.se == pytest.approx(exact.se, rel=0.005 if "skill" in formula else 0.001)
    for group, variances in exact.effect_variances.items():
        assert result.effects[group] == pytest.approx(exact.effects[group], abs=0.003)
        ratios = (result.effect_variances[group] / variances) ** 0.5
        assert np.abs(ratios - 1).mean() < (at_worst if group == "skill" else 0.01)


def test_two_models_share_their_probes_so_that_their_likelihood_ratio_is_sharp(case, monkeypatch):
    formula, data, exact = case
    smaller = formula.replace("age + ", "")
    gain = exact.loglik - fit(smaller, data, "conditional").loglik
    monkeypatch.setattr(inverters, "MOST_FACTORISED", 1000)
    with_age, without = (fit(each, data, "conditional").loglik for each in (formula, smaller))
    assert with_age - without == pytest.approx(gain, abs=0.05)
