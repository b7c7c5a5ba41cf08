"""The means, response functions and chained equations on ordered scores."""

from dataclasses import replace
from hashlib import sha256
from pkgutil import resolve_name

import numpy as np
import pytest
from ordered_data import alphas_and_correlations, correlated, dataset, ratings, table, with_gaps

from itemgaps.catalog import BUILT_IN
from itemgaps.models.model import Model

DRAWS = 2000
# Person means 3, 1, 5/2; item means 2, 7/3, 3/2; overall mean 2.
TABLE = np.array([[-1, 4, 2], [1, 1, 1], [3, 2, -1]])


def run(name, data, seed=0, **options):
    method = resolve_name(BUILT_IN["method"][name])
    return np.array(
        [table(d) for d in method(data, Model(), np.random.default_rng(seed), **options)]
    )


@pytest.mark.parametrize(
    "name, expected",
    [
        ("item_mean", 2),
        ("person_mean", 3),
        ("two_way", 3 + 2 - 14 / 7),
        ("corrected_item_mean", 2 * 3 / ((7 / 3 + 3 / 2) / 2)),
        ("ratio", 3 * 2 / ((1 + 5 / 2) / 2)),
    ],
)
def test_means_are_drawn_from_the_two_nearest_scores(name, expected):
    data = replace(dataset(TABLE), categories=np.full(3, 5))
    drawn = run(name, data, imputations=DRAWS)[:, 0, 0]
    assert drawn.mean() == pytest.approx(expected, abs=0.04) and np.ptp(drawn) <= 1
    assert run(name, data, rounded=True)[0, 0, 0] == round(expected)


def test_items_of_different_ranges_count_by_their_shares():
    scores = np.array([[1, 4, 1], [0, 0, 0]] * 10 + [[1, -1, 1], [-1, 2, -1]])
    done = run("person_mean", dataset(scores), imputations=200)
    assert set(done[:, -2, 1]) == {4} and done[:, -1, 0].mean() == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    "name, tolerance",
    [("two_way_error", 0.04), ("response_function", 0.04), ("chained_equations", 0.02)],
)
def test_alpha_is_kept_on_each_named_scale_with_its_reversed_items(name, tolerance):
    """The first two count on sums, which is known to bias them a little."""
    rng = np.random.default_rng(1)
    scores = ratings(rng, correlated(rng, 1000, 2, 0), each=8)

    def turned(scores):
        return np.where(np.arange(16) % 5 == 0, 4 - scores, scores)

    def alphas(scores):
        return alphas_and_correlations([scores[:, ::2], scores[:, 1::2]])[0]

    done = turned(run(name, dataset(with_gaps(rng, turned(scores), rate=0.2), 2), imputations=2))
    np.testing.assert_allclose(
        np.mean([*map(alphas, done)], axis=0), alphas(scores), atol=tolerance
    )
    np.testing.assert_allclose(done.mean(axis=(0, 1)), scores.mean(axis=0), atol=0.07)


def test_response_functions_are_interpolated_between_rest_scores():
    """At the rest score 0 all have a 0, and at 2 half have a 1 and half a 2."""
    scores = np.array([[0, 0, 0]] * 10 + [[1, 1, 1], [2, 1, 1]] * 5 + [[-1, 1, 0], [-1, 1, -1]])
    done = run("response_function", dataset(scores), imputations=DRAWS)
    for row, shares in (-2, [0.5, 0.25, 0.25]), (-1, [0, 0.5, 0.5]):
        np.testing.assert_allclose(np.bincount(done[:, row, 0]) / DRAWS, shares, atol=0.04)


def test_adjusted_donors_keep_the_items_spread():
    scores = np.array([[0], [4]] * 100 + [[-1]] * 400)
    drawn = run("adjusted_random", dataset(scores))[:, 200:]
    assert drawn.mean() == pytest.approx(2, abs=0.15) and drawn.std() > 1.7


@pytest.mark.parametrize("name", ["chained_equations", "item_response"])
def test_an_odds_ratio_lowers_ordered_scores(name):
    rng = np.random.default_rng(2)
    gappy = with_gaps(rng, ratings(rng, correlated(rng, 200, 1, 0)))
    one, two, huge = (run(name, dataset(gappy), odds_ratio=r)[:, gappy < 0] for r in (1, 2, 1e15))
    assert (two <= one).all() and 0.3 < one.mean() - two.mean() < 1 and not huge.any()


RIGHT_OR_WRONG = dataset(
    (np.arange(600).reshape(60, 10) ** 3 // 7 + np.arange(60)[:, None]) % 5 % 3 - 1
)


@pytest.mark.parametrize(
    "name, digest",
    [
        ("adjusted_random", "5f554392"),
        ("item_mean", "d642232f"),
        ("person_mean", "f21b1f4e"),
        ("two_way", "c79459c8"),
        ("corrected_item_mean", "ecfbfefa"),
        ("ratio", "e66cdde8"),
        ("chained_equations", "d69935d2"),
        ("two_way_error", "c79459c8"),
    ],
)
def test_right_and_wrong_are_drawn_as_the_first_release_drew_them(name, digest):
    assert sha256(run(name, RIGHT_OR_WRONG).astype(np.int8).tobytes()).hexdigest()[:8] == digest
