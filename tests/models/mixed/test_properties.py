"""What must hold for every design."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from slow_mixed import SlowModel, design_of, fit, random_data, random_formula

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError
from itemgaps.models.mixed.laplace import Likelihood
from itemgaps.models.mixed.newton import gradient_changes

seeds = st.integers(0, 2**32 - 1)


def fitted_case(seed, **size):
    rng = np.random.default_rng(seed)
    data, formula = random_data(rng, **size), random_formula(rng)
    try:
        result = fit(formula, data)
    except EstimationError:
        assume(False)
    assume(result.converged)
    return data, formula, result


def parameters(result):
    return np.r_[result.coefficients, list(result.variances.values())]


def assert_same_values(result, slow):
    loglik, modes, variances = slow.at(result.coefficients, list(result.variances.values()))
    assert result.loglik == pytest.approx(loglik, abs=1e-5)
    assert np.concatenate([*result.effects.values()]) == pytest.approx(modes, abs=1e-4)
    ours = np.concatenate([*result.effect_variances.values()])
    assert ours == pytest.approx(variances, rel=1e-2, abs=1e-4)


@settings(max_examples=25)
@given(seeds)
@example(2000)  # a variance of 586, which the last step still moves
def test_a_converged_fit_is_as_good_as_a_slow_search(seed):
    data, formula, result = fitted_case(seed, persons=20, items=9)
    slow = SlowModel(formula, data)
    assert_same_values(result, slow)
    assert result.loglik > slow.maximum() - 1e-5


@settings(max_examples=8)
@given(seeds)
def test_sparse_designs_give_the_dense_likelihood(seed):
    data, formula, result = fitted_case(seed, persons=200, items=90, share=0.03)
    assume("school:item" not in formula)
    assert_same_values(result, SlowModel(formula, data))


def test_the_sparse_form_is_what_that_covers():
    data = random_data(np.random.default_rng(0), persons=200, items=90, share=0.03)
    design = design_of("score ~ time + (1|person) + (1|room) + (1|item)", data)
    border = design.structure.levels.border
    assert np.diff(border.start).max() < border.width


@given(seeds)
def test_the_search_that_is_compiled_whole_finds_the_same(seed):
    data, formula, result = fitted_case(seed, share=(None, 0.2)[seed % 2])
    compiled = fit(formula, data, many=True)
    assert parameters(compiled) == pytest.approx(parameters(result), rel=1e-6, abs=1e-8)
    assert compiled.se == pytest.approx(result.se, rel=1e-4)


@settings(max_examples=15)
@given(seeds)
def test_the_analytic_gradient_changes_as_the_numerical_one(seed):
    """From the optimum, where it is zero, to a point nearby."""
    data, formula, result = fitted_case(seed, persons=30, items=12, share=0.9)
    design, slow, p = design_of(formula, data), SlowModel(formula, data), len(result.names)
    inside = parameters(result) != 0
    factors = [p + list(result.variances).index(name) for name in design.groups.factors]
    place = np.r_[design.columns.kept, factors]
    assume(inside.any() and min(abs(parameters(result)[inside])) > 0.02)
    step = 1e-3 * np.random.default_rng(seed).uniform(-1, 1, len(inside)) * inside

    def numerical(point):
        units = 1e-5 * np.eye(len(point))[inside]
        return np.array([slow.loglik(point + h) - slow.loglik(point - h) for h in units]) / 2e-5

    y = data.score if design.order is None else data.score[design.order]
    best, analytic = result.optimum, np.empty(len(step))
    analytic[place] = gradient_changes(
        Likelihood(design.structure, y, None),
        best.parameters,
        best.effects,
        step[np.newaxis, place],
    )[0]
    assert numerical(parameters(result)) == pytest.approx(0, abs=2e-3)
    expected = numerical(parameters(result) + step) - numerical(parameters(result))
    assert analytic[inside] == pytest.approx(expected, rel=0.02, abs=2e-4)


@given(seeds)
def test_flipping_the_scores_flips_the_coefficients(seed):
    data, formula, result = fitted_case(seed)
    flipped = fit(formula, data.with_scores(1 - data.score))
    # The search stops within 1e-4 standard errors, and nearly separated cases have large ones.
    assert (flipped.coefficients + result.coefficients) / result.se == pytest.approx(0, abs=2e-4)
    assert flipped.variances == pytest.approx(result.variances, rel=1e-3, abs=1e-4)


@given(seeds)
def test_reordering_rows_and_relabelling_groups_changes_nothing(seed):
    data, formula, result = fitted_case(seed)
    rng = np.random.default_rng(seed)

    def relabelled(table):
        return {
            name: Factor(rng.permutation(len(column.levels))[column.codes], column.levels)
            if isinstance(column, Factor) and name != "kind"
            else column
            for name, column in table.items()
        }

    shuffled = data.select(rng.permutation(len(data.score)))
    other = fit(
        formula, replace(shuffled, persons=relabelled(data.persons), items=relabelled(data.items))
    )
    assert parameters(other) == pytest.approx(parameters(result), abs=1e-4)
    assert other.se == pytest.approx(result.se, rel=1e-3)


def test_many_small_designs_end_in_a_fit_or_a_diagnosis():
    outcomes = []
    for rng in map(np.random.default_rng, range(1000)):
        try:
            result = fit(random_formula(rng), random_data(rng))
        except EstimationError:
            continue
        outcomes.append(result.converged)
        assert not result.converged or np.isfinite([*parameters(result), *result.se]).all()
    assert sum(outcomes) >= 990
