"""Fits and imputations where a covariate has outliers."""

from dataclasses import replace

import numpy as np
import pytest
from posteriors import posterior_of
from scipy.special import expit

from itemgaps.data.dataset import Dataset, numbered
from itemgaps.errors import EstimationError
from itemgaps.formula.parse import parse_formula
from itemgaps.methods.chained import chained_equations
from itemgaps.methods.multilevel import multilevel
from itemgaps.methods.predictors import with_complete_covariates
from itemgaps.methods.regression import regression
from itemgaps.models.model import Model

FORMULA = parse_formula("score ~ x + (1|person) + (1|item)")
PERSONS, ITEMS = 300, 12


def one_at(value):
    return lambda rng: np.r_[value, rng.normal(size=PERSONS - 1)]


COVARIATES = {
    "one at 5000": one_at(5e3),
    "one at -1e6": one_at(-1e6),
    "one at 1e9": one_at(1e9),
    "Cauchy": lambda rng: rng.standard_cauchy(PERSONS),
    "t with half a degree of freedom": lambda rng: rng.standard_t(0.5, PERSONS),
    "lognormal": lambda rng: rng.lognormal(0, 3, PERSONS),
}


def simulate(x, rng, slope=1.0):
    """The complete data, and the data with a quarter of the scores omitted."""
    person, item = (index.ravel() for index in np.indices((PERSONS, ITEMS), dtype=np.int32))
    ability = slope * x + rng.normal(0, 0.7, PERSONS)
    chance = expit(ability[person] + rng.normal(0, 0.7, ITEMS)[item])
    score = (rng.random(len(chance)) < chance).astype(np.int8)
    persons, items = {"person": numbered(PERSONS), "x": x}, {"item": numbered(ITEMS)}
    complete = Dataset(person, item, score, persons, items)
    return complete, complete.omit(rng.random(len(score)) < 0.25)


@pytest.mark.parametrize("kind", COVARIATES)
@pytest.mark.parametrize("method", [multilevel, regression, chained_equations])
def test_imputed_scores_keep_the_difference_between_low_and_high_values(method, kind):
    errors = []
    for seed in range(16):
        rng, slope = np.random.default_rng(seed), (-1) ** seed
        complete, data = simulate(COVARIATES[kind](rng), rng, slope)
        drawn = np.array([one.score for one in method(data, Model(FORMULA), rng)])
        x = data.column("x")
        errors.append([
            slope * (drawn[:, half & ~data.observed].mean(axis=1) - complete.score[half].mean())
            for half in (x > np.median(x), x <= np.median(x))
        ])  # fmt: skip
    # A draw's mean over 450 gaps has an SD of about .03, and the mean over all seeds of .005.
    assert np.abs(errors).max() < 0.15
    # Chained equations are linear in the ranks, which a lognormal's effect is far from being.
    misspecified = (method, kind) == (chained_equations, "lognormal")
    assert np.abs(np.mean(errors, axis=(0, 2))).max() < (0.04 if misspecified else 0.02)


@pytest.mark.parametrize("tolerance", [0.01, 1e-4])
@pytest.mark.parametrize("value", [5e3, 1e6, 1e9])
def test_a_person_whose_scores_are_certain_changes_no_fit(value, tolerance):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        _, data = simulate(one_at(value)(rng), rng)
        fit = Model(FORMULA).fit(data, "hessian", tolerance)
        without = Model(FORMULA).fit(data.select(data.person > 0))
        assert fit.converged
        assert fit.coefficients == pytest.approx(without.coefficients, abs=2e-3)
        assert fit.se == pytest.approx(without.se, rel=0.01)


@pytest.mark.parametrize("method", [multilevel, regression])
def test_a_person_whose_scores_are_certain_hardly_changes_the_pooled_slope(method):
    rng = np.random.default_rng(0)
    _, data = simulate(one_at(5e3)(rng), rng, slope=0.5)
    model = Model(FORMULA)
    direct = model.fit(data)
    slopes = [model.fit(one).coefficients[1] for one in method(data, model, rng, imputations=20)]
    assert np.mean(slopes) == pytest.approx(direct.coefficients[1], abs=direct.se[1])


def test_no_draw_makes_an_outliers_scores_impossible():
    """The slope is near zero, so the normal approximation alone would often change its sign."""
    for seed in range(12):
        rng = np.random.default_rng(seed)
        complete, _ = simulate(one_at(1e5)(rng), rng, slope=0.04)
        posterior = posterior_of(complete, FORMULA)
        draws = [posterior.draw(rng, 6) for _ in range(10)]
        assert min(draw.coefficients[1] for draw in draws) > 0


def test_the_chain_in_logs_makes_the_same_draws():
    rng = np.random.default_rng(0)
    complete, _ = simulate(rng.normal(size=PERSONS), rng)
    fit = Model(FORMULA).fit(complete)
    as_odds, in_logs = (
        posterior_of(complete, FORMULA, one).draw(np.random.default_rng(1), 10)
        for one in (fit, replace(fit, columns=fit.columns._replace(wild=True)))
    )
    assert in_logs.coefficients == pytest.approx(as_odds.coefficients, rel=1e-7)
    assert in_logs.variances == pytest.approx(as_odds.variances, rel=1e-7)


def test_separation_is_still_found_beside_an_outlier():
    rng = np.random.default_rng(0)
    _, data = simulate(one_at(1e6)(rng), rng)
    easy = data.with_scores(np.where(data.item == 4, 1, data.score))
    with pytest.raises(EstimationError, match="exists for item5: "):
        Model(parse_formula("score ~ x + item + (1|person)")).fit(easy)


def test_an_outlier_has_no_say_in_the_mean_that_fills_a_covariate():
    rng = np.random.default_rng(0)
    _, data = simulate(one_at(5e3)(rng), rng)
    hidden = data.hide("x", np.arange(PERSONS) == 1)
    filled = with_complete_covariates(hidden, ["x"]).persons["x"]
    assert filled[1] == pytest.approx(data.persons["x"][2:].mean())
