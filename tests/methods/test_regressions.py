"""Ridge logistic regression against statsmodels, and the two methods that stand on it."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from itemgaps.ampute.mechanisms import mcar
from itemgaps.data.dataset import Dataset, Factor, numbered
from itemgaps.errors import InputError
from itemgaps.formula.matrix import fixed_terms
from itemgaps.formula.parse import parse_formula
from itemgaps.generate.multilevel import multilevel
from itemgaps.methods import linear
from itemgaps.methods.chained import chained_equations
from itemgaps.methods.regression import regression
from itemgaps.models.logistic.sparse import fit_ridge
from itemgaps.models.model import Model
from itemgaps.options import Shifting


@pytest.mark.parametrize("sizes", [(), (6,), (3, 8)])
def test_mode_and_draws_agree_with_statsmodels(sizes):
    rng, n = np.random.default_rng(1), 300
    columns = {"x": rng.normal(size=n), "f": numbered(3)[rng.integers(3, size=n)]}
    terms = fixed_terms([(), ("x",), ("f",), ("x", "f")], columns.__getitem__, n)
    groups = [numbered(size)[rng.integers(size, size=n)] for size in sizes]
    trials = rng.integers(1, 6, n)
    successes = rng.binomial(trials, expit(0.5 + columns["x"]))
    fixed = np.column_stack([terms.predict(unit) for unit in np.eye(len(terms.names))])
    dense = np.column_stack([fixed, *(np.eye(len(g.levels))[g.codes][:, 1:] for g in groups)])
    counts = np.column_stack([successes, trials - successes])
    peer = sm.GLM(counts, dense, sm.families.Binomial()).fit()
    peer_se = np.sqrt(np.sum(dense @ peer.cov_params() * dense, axis=1))

    def logits(coefficients, effects):
        by_group = (effect[g.codes] for effect, g in zip(effects, groups, strict=True))
        return terms.predict(coefficients) + sum(by_group)

    fit = fit_ridge(terms, groups, successes, trials, 1e-6)
    # The search ends with a step under 0.1 SE, whose square is the error that is left.
    np.testing.assert_array_less(np.abs(logits(*fit.mode()) - dense @ peer.params), 0.01 * peer_se)
    draws = [logits(*fit.draw(rng)) for _ in range(4000)]
    np.testing.assert_allclose(np.std(draws, axis=0), peer_se, rtol=0.06)


def test_the_ridge_holds_a_separated_level_where_its_score_is_zero():
    level = Factor(np.array([0]), ("all right", "unseen"))
    fit = fit_ridge(fixed_terms([], {}.get, 1), [level], np.array([60]), np.array([60]), 0.05)
    logit = fit.mode()[1][0][0]
    assert 60 * expit(-logit) == pytest.approx(0.05 * logit, rel=0.02)
    assert fit.draw(np.random.default_rng(0))[1][0][1] == 0


def test_too_wide_a_regression_is_refused():
    levels = numbered(8000)
    with pytest.raises(InputError, match="limit"):
        fit_ridge(fixed_terms([], {}.get, 8000), [levels] * 2, np.ones(8000), np.ones(8000), 1.0)


def test_patterns_give_back_each_responses_covariates():
    rng = np.random.default_rng(2)
    data, _ = multilevel(rng, rng)
    formula = parse_formula("score ~ gender + type + (1|school)")
    predictor = linear.LinearPredictor(data, formula, Shifting())
    some = np.flatnonzero(data.person > 10)
    examples, pattern = predictor.patterns(some)
    assert len(examples) <= 2 * 19 * 2
    for column in (data.column("gender"), data.column("type"), data.column("school").codes):
        np.testing.assert_array_equal(column[examples][pattern], column[some])


def test_gaps_are_coded_alike_in_blocks_that_lack_some_levels(monkeypatch):
    rng = np.random.default_rng(2)
    data = mcar(*multilevel(rng, rng), rng, rate=0.3)
    model = Model(parse_formula("score ~ school + school:type + (1|item)"))
    at_once = next(regression(data, model, np.random.default_rng(0)))
    monkeypatch.setattr(linear, "_BLOCK", 100)
    in_blocks = next(regression(data, model, np.random.default_rng(0)))
    np.testing.assert_array_equal(in_blocks.score, at_once.score)


def test_an_interaction_reaches_the_imputed_scores_only_when_asked_for():
    rng = np.random.default_rng(3)
    data, truth = multilevel(rng, rng, persons=400, items=20)
    match = data.column("gender") == data.column("type")
    data = mcar(data.with_scores(rng.random(8000) < 0.2 + 0.6 * match), truth, rng, rate=0.5)
    model = Model(parse_formula("score ~ gender + type + (1|person) + (1|item)"))

    def contrast(**options):
        scores = np.mean([d.score for d in regression(data, model, rng, **options)], axis=0)
        cell = (2 * data.column("gender") + data.column("type")).astype(int)[data.gaps]
        return np.bincount(cell, scores[data.gaps]) / np.bincount(cell) @ [0.5, -0.5, -0.5, 0.5]

    assert contrast(interactions=("gender:type",)) == pytest.approx(0.6, abs=0.05)
    assert contrast(interactions=("gender:type",), rounded=True) == 1
    assert contrast() == pytest.approx(0, abs=0.05)
    with pytest.raises(InputError, match="Unknown column 'typo'"):
        contrast(interactions=("gender:typo",))


@pytest.mark.parametrize("predictors", [2, 50])
def test_chained_equations_keep_the_correlations_of_two_dimensions(predictors):
    rng, persons = np.random.default_rng(4), 4000
    ability = rng.normal(0, 2, (persons, 2)).repeat(3, axis=1)
    complete = (rng.random((persons, 6)) < expit(ability)).astype(np.int8)
    person, item = np.indices(complete.shape, dtype=np.int32).reshape(2, -1)
    ids = {"person": numbered(persons)}, {"item": numbered(6)}
    data = Dataset(person, item, complete.ravel(), *ids).omit(rng.random(complete.size) < 0.3)
    results = chained_equations(data, Model(), rng, predictors=predictors, ridge=1.0)
    correlations = np.mean([np.corrcoef(d.score.reshape(-1, 6).T) for d in results], axis=0)
    # Half of the pairs are lost, which gives a correlation an error of about .016.
    np.testing.assert_allclose(correlations, np.corrcoef(complete.T), atol=0.05)
