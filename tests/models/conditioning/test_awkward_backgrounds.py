"""Outliers, variables that repeat others, and variables that explain nearly everything."""

import numpy as np
import pytest
from irt_data import dataset, random_items, simulate
from numpy.testing import assert_allclose, assert_array_equal

from itemgaps.data.dataset import Factor, is_missing, plain
from itemgaps.errors import EstimationError
from itemgaps.methods.conditioning import background_imputation, dummy_coding, joint_conditioning
from itemgaps.models.conditioning.background import Background
from itemgaps.models.model import Model
from itemgaps.models.outliers import capped

N = 600


def measured(rng, ability, columns, rates=None):
    """Scores on known items, with these shares of the columns missing at random."""
    items = random_items(rng, "rasch", 15)
    data = dataset(simulate(rng, items, ability), **columns)
    for name, rate in (rates or {}).items():
        data = data.hide(name, rng.random(len(ability)) < rate)
    return data, Model(items=items)


def analysed(method, data, model):
    """The draws, and the mean estimates and standard errors of their regressions."""
    sets = list(method(data, model, np.random.default_rng(0)))
    estimates, variances = np.mean([model.regress(one).reported() for one in sets], axis=0)
    return sets, estimates, np.sqrt(variances)


@pytest.mark.parametrize("method", [dummy_coding, joint_conditioning])
@pytest.mark.parametrize("rate", [0, 0.2])
@pytest.mark.parametrize("ability", [0.0, 20.0], ids=["ordinary answers", "all right"])
@pytest.mark.parametrize("outliers", [[500], [1e9], [-5000, 50, 9999]])
def test_outliers_spoil_neither_the_slope_nor_the_draws(outliers, ability, rate, method):
    rng = np.random.default_rng(1)
    x, first = rng.normal(size=N), np.arange(N) < len(outliers)
    abilities = np.where(first, ability, rng.normal(0.5 * x, 0.8))
    x[first] = outliers
    data, model = measured(rng, abilities, {"x": x})
    data = data.hide("x", ~first & (rng.random(N) < rate))
    sets, estimates, errors = analysed(method, data, model)
    assert estimates[1] == pytest.approx(0.5, abs=3 * errors[1])
    assert errors[1] < 0.06
    assert model.regress(data).background.capped == ("x",)
    for one in sets:
        assert np.abs(one.persons["ability"]).max() < 6
        assert_array_equal(one.persons["x"][first], outliers)
        assert np.nanmax(np.abs(one.persons["x"][~first])) < 6


@pytest.mark.parametrize("size", [30, 300, 8000])
def test_skewed_rare_and_discrete_values_are_no_outliers(size):
    rng = np.random.default_rng(2)
    rare = rng.random(size) < 0.02
    columns = {"income": rng.gamma(1, size=size), "rare": rare * 1.0, "days": rare * 30.0}
    assert not capped(columns | {"count": rng.poisson(2, size) * 1.0, "none": rare * np.nan})


@pytest.mark.parametrize("seed", range(5))
def test_a_heavy_tailed_variable_with_a_linear_effect_is_recovered(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_t(1, N)
    data, model = measured(rng, rng.normal(x, 0.8).clip(-100, 100), {"x": x})
    estimates, variances = model.regress(data).reported()
    assert estimates[1] == pytest.approx(1, abs=3 * np.sqrt(variances[1]))


def repeated(rng):
    """For each kind of repetition: the variables, and the one that repeats them."""
    x, months = rng.normal(size=N), rng.integers(110, 140, N) * 1.0
    girl, books = rng.integers(0, 2, N), rng.integers(0, 3, N)
    return {
        "units": ({"months": months}, months / 12),
        "nearly equal": ({"x": x}, x + rng.normal(0, 1e-6, N)),
        "total": ({"x": x, "girl": girl * 1.0}, x + 0.2 * girl),
        "label and number": ({"sex": Factor(girl, ("m", "f"))}, 2.0 - girl),
        "two labels": ({"books": Factor(books, tuple("abc"))}, Factor(2 - books, tuple("xyz"))),
    }


@pytest.mark.parametrize("method", [joint_conditioning, background_imputation])
@pytest.mark.parametrize("rates", [(0.15, 0.15), (0.15, 0), (0, 0.15)])
@pytest.mark.parametrize("kind", repeated(np.random.default_rng(3)))
def test_a_repeated_variable_with_gaps_is_named_and_does_no_harm(kind, rates, method):
    rng = np.random.default_rng(3)
    own, copy = repeated(rng)[kind]
    first, other = next(iter(own)), {"other": rng.normal(size=N)}
    ability = rng.normal(0.4 * plain(own[first]) / plain(own[first]).std())
    complete, model = measured(rng, ability - ability.mean(), own | other)
    expected, variances = model.regress(complete).reported()
    data = complete.with_person_columns({"copy": copy})
    for name, rate in zip((first, "copy"), rates, strict=True):
        data = data.hide(name, rng.random(N) < rate)

    model = Model(items=model.items)
    sets, estimates, errors = analysed(method, data, model)
    assert model.regress(data).predictors.aliased == ("copy",)
    assert model.regress(sets[0]).predictors.aliased == ("copy",)
    assert np.all(np.abs(estimates - expected) < np.sqrt(variances) / 2)
    assert_allclose(errors, np.sqrt(variances), rtol=0.05)
    either = ~is_missing(data.persons[first]) | ~is_missing(data.persons["copy"])
    for name, truth in ((first, own[first]), ("copy", copy)):
        drawn = sets[0].persons[name]
        assert not is_missing(drawn).any()
        assert_allclose(plain(drawn)[either], plain(truth)[either], atol=1e-5)


def test_variables_that_are_only_related_are_all_kept():
    rng = np.random.default_rng(4)
    x, school = rng.normal(size=N), np.arange(N) % 12
    gaps = rng.random((2, N)) < 0.2
    background = {
        "x": np.where(gaps[0], np.nan, x),
        "close": x + rng.normal(0, 0.01, N),
        "school": Factor(np.where(gaps[1], -1, school), tuple("abcdefghijkl")),
        "region": Factor(school // 4, ("north", "middle", "south")),
    }
    assert list(Background.of(background, np.ones(N)).modelled) == list(background)


def test_gaps_that_hide_a_strong_effect_give_the_complete_datas_regression():
    rng = np.random.default_rng(5)
    x = rng.normal(size=N)
    data, model = measured(rng, rng.normal(5 * x, 0.3), {"x": x}, {"x": 0.25})
    assert model.regress(data).sd > 5 * 0.3
    sets, estimates, errors = analysed(joint_conditioning, data, model)
    assert estimates[1] == pytest.approx(5, abs=3 * errors[1])
    assert estimates[-1] == pytest.approx(0.09, abs=3 * errors[-1])
    assert not is_missing(sets[0].persons["x"]).any()


def test_small_awkward_designs_fail_at_the_start_or_not_at_all():
    started = 0
    for seed in range(120):
        rng = np.random.default_rng(seed)
        n = rng.choice([25, 60, 200])
        x, rare = rng.standard_t(rng.choice([2, 30]), n), (rng.random(n) < 0.1) * 1.0
        columns = {"x": x, "rare": rare, "level": Factor(rng.integers(0, 3, n), tuple("abc"))}
        columns["rounded"] = x.round(rng.integers(0, 4))
        ability = rng.normal(rng.choice([0, 1, 5]) * x, rng.choice([0.3, 1, 2])).clip(-100, 100)
        data, model = measured(rng, ability, columns, {name: rng.random() / 3 for name in columns})
        try:
            model.regress(data)
        except EstimationError:
            continue
        started += 1
        sets, estimates, errors = analysed(joint_conditioning, data, model)
        assert np.isfinite(np.r_[estimates, errors, sets[0].persons["ability"]]).all()
    assert started > 60
