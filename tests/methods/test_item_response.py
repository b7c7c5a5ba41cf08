"""Item response imputation against the complete data that the gaps were made in."""

from dataclasses import replace

import numpy as np
import pytest
from ordered_data import alphas_and_correlations, correlated, dataset, ratings, table, with_gaps
from scipy import stats

from itemgaps.data.dataset import Factor
from itemgaps.data.structure import find_scales, reversed_items
from itemgaps.formula.parse import parse_formula
from itemgaps.methods.item_response import item_response
from itemgaps.methods.predictors import person_covariates
from itemgaps.models.factors.moves import Cuts, Scores, draw_residuals
from itemgaps.models.model import Model


def imputed(data, rng, **options):
    return [table(completed) for completed in item_response(data, Model(), rng, **options)]


def of_scales(scores, scales):
    return np.concatenate(alphas_and_correlations([scores[:, k::scales] for k in range(scales)]))


@pytest.mark.parametrize("named", [False, True])
def test_scales_stay_apart_and_reversed_items_need_no_recoding(named):
    rng = np.random.default_rng(0)
    scores = ratings(rng, correlated(rng, 2000, 3, 0.3))

    def turned(scores):
        return np.where(np.arange(15) % 4 == 0, 4 - scores, scores)

    gappy = with_gaps(rng, turned(scores), cause=(scores[:, 1] - 2) / 2)
    gappy[:, 1] = scores[:, 1]
    found = [of_scales(turned(done), 3) for done in imputed(dataset(gappy, 3 * named), rng)]
    errors = np.mean(found, axis=0) - of_scales(scores, 3)
    assert np.abs(errors[:3]).max() < 0.02 and np.abs(errors[3:]).max() < 0.035  # 3 SDs of noise


def test_a_small_class_keeps_its_scale_whatever_junk_stands_beside_it():
    rng, errors = np.random.default_rng(1), []
    for _ in range(12):
        scores = ratings(rng, correlated(rng, 25, 1, 0), each=8)
        gappy, junk = with_gaps(rng, scores), {f"x{k}": rng.normal(size=25) for k in range(30)}
        sets = [imputed(dataset(gappy, **background), rng) for background in ({}, junk)]
        alpha = np.mean([of_scales(done, 1) for done in sets[1]]) - of_scales(scores, 1)[0]
        errors.append([alpha, *(np.mean((np.array(own) - scores) ** 2) for own in sets)])
    alpha, alone, with_junk = np.mean(errors, axis=0)
    assert abs(alpha) < 0.04
    assert with_junk < 1.1 * alone


def test_the_imputations_differ_as_much_as_they_err():
    """Rubin's intervals cover if the errors of the pooled means have the variance (1 + 1/m) B."""
    rng, squares, between = np.random.default_rng(2), [], []
    for _ in range(15):
        scores = ratings(rng, correlated(rng, 300, 2, 0.4), each=6)
        means = np.mean(imputed(dataset(with_gaps(rng, scores, rate=0.5)), rng), axis=1)
        squares.append((means.mean(axis=0) - scores.mean(axis=0)) ** 2)
        between.append(1.2 * means.var(axis=0, ddof=1))
    assert np.mean(squares) / np.mean(between) == pytest.approx(1, abs=0.4)  # its SE is .13


def test_a_liking_for_the_ends_of_the_scale_is_kept():
    rng = np.random.default_rng(3)
    extreme = np.arange(600) % 2 == 0
    latent = rng.normal(size=(600, 14)) + 0.7 * rng.normal(size=(600, 1))
    scores = np.searchsorted([-1.5, -0.5, 0.5, 1.5], latent * np.where(extreme, 2, 0.7)[:, None])
    gappy = with_gaps(rng, scores)
    at_an_end = np.isin(imputed(dataset(gappy), rng), (0, 4)).mean(axis=0)
    for own in extreme, ~extreme:
        gaps = (gappy < 0) & own[:, None]
        assert at_an_end[gaps].mean() == pytest.approx(
            np.isin(scores[gaps], (0, 4)).mean(), abs=0.1
        )


def test_scales_and_reversed_items_are_found():
    rng = np.random.default_rng(4)
    scores = ratings(rng, correlated(rng, 800, 4, 0.4))
    scores[:, [2, 5]] = 4 - scores[:, [2, 5]]
    data = dataset(with_gaps(rng, scores))
    scales = find_scales(data)
    assert scales.codes.tolist() == [0, 1, 2, 3] * 5
    assert np.flatnonzero(reversed_items(replace(data, scale=scales))).tolist() == [2, 5]
    assert len(find_scales(dataset(ratings(rng, correlated(rng, 800, 1, 0), each=20))).levels) == 1


def test_a_formula_gives_its_person_terms_and_groups():
    two = Factor(np.array([0, 0, 1, 1]), ("a", "b"))
    columns = {"g": two, "h": two[np.arange(4)[::-1]], "x": np.array([0.0, 1, 0, 1]), "unused": two}
    data = dataset(np.zeros((4, 2)), school=np.array([7.0, 8, 8, 9]), **columns)
    formula = parse_formula("score ~ g * x + g:h + item + (1|school) + (1|person) + (1|item)")
    found = person_covariates(data, formula)
    assert set(found) == {"g", "h", "x", "g:h", "g:xb", "school"}
    assert found["g:xb"].tolist() == [0, 0, 0, 1] and len(found["school"].levels) == 3


@pytest.mark.parametrize("low, high", [(-np.inf, 0.3), (-0.5, 2), (6, np.inf), (-7.1, -7)])
def test_latent_residuals_are_truncated_normal(low, high):
    uniform = np.linspace(0.01, 0.99, 50)
    scores = Scores(*np.zeros((3, 50), dtype=np.uint32))
    drawn = uniform.copy()
    draw_residuals(
        scores, np.zeros(50), Cuts(np.array([[low, high]]), np.zeros(1), np.ones(1)), drawn
    )
    np.testing.assert_allclose(np.sort(drawn), stats.truncnorm.ppf(uniform, low, high), atol=1e-3)
