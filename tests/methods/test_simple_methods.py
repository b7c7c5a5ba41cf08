"""The simple methods against their formulas on a small table."""

import numpy as np
import pytest

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Dataset, numbered
from itemgaps.errors import EstimationError, InputError
from itemgaps.methods import means
from itemgaps.methods.hot_deck import simple_random
from itemgaps.methods.no_draws import complete_cases, score_wrong
from itemgaps.models.model import Model

_ = OMITTED
TABLE = [[1, _, 1, 0], [0, 0, _, 1], [1, 1, _, _], [1, 0, 0, 1], [_, _, _, _]]
# Person means 2/3, 1/3, 1, 1/2, none; item means 3/4, 1/3, 1/2, 2/3; overall mean 7/12.
# The first four gaps are (person, item) = (0, 1), (1, 2), (2, 2), (2, 3).
DRAWS = 4000


def from_table(table):
    table = np.array(table, dtype=np.int8)
    person, item = np.indices(table.shape, dtype=np.int32).reshape(2, -1)
    ids = {"person": numbered(table.shape[0])}, {"item": numbered(table.shape[1])}
    return Dataset(person, item, table.ravel(), *ids)


def gap_scores(method, table, seed=0, **options):
    data = from_table(table)
    completed = method(data, Model(), np.random.default_rng(seed), **options)
    return np.array([result.score[data.gaps] for result in completed])


CHANCES = {
    means.item_mean: [1 / 3, 1 / 2, 1 / 2, 2 / 3],
    means.person_mean: [2 / 3, 1 / 3, 1, 1],
    means.two_way: [5 / 12, 1 / 4, 11 / 12, 1],
    # The mean of the item means over each person's answers: 23/36, 7/12, 13/24.
    means.corrected_item_mean: [8 / 23, 2 / 7, 12 / 13, 1],
    # The mean of the person means over each item's respondents: 11/18, 7/12, 1/2.
    means.ratio: [4 / 11, 2 / 7, 6 / 7, 1],
}


@pytest.mark.parametrize("method", CHANCES, ids=lambda method: method.__name__)
def test_mean_methods_draw_from_their_formula_or_round_it(method):
    shares = gap_scores(method, TABLE, imputations=DRAWS).mean(axis=0)[:4]
    np.testing.assert_allclose(shares, CHANCES[method], atol=4 * 0.5 / np.sqrt(DRAWS))
    rounded = gap_scores(method, TABLE, rounded=True)[:, :4]
    np.testing.assert_array_equal(rounded, [np.array(CHANCES[method]) >= 0.5])


def test_a_person_without_answers_has_the_overall_mean():
    shares = gap_scores(means.two_way, TABLE, imputations=DRAWS).mean(axis=0)[4:]
    np.testing.assert_allclose(shares, [3 / 4, 1 / 3, 1 / 2, 2 / 3], atol=2 / np.sqrt(DRAWS))


def test_adjusted_random_imputations_share_one_donor_draw():
    table = [[1], [0]] * 50 + [[_]] * 400
    first, second = gap_scores(means.adjusted_random, table, imputations=2)
    assert np.corrcoef(first, second)[0, 1] > 0.8


def test_adjustment_brings_the_imputed_mean_nearer_to_the_observed_one():
    table = [[1], [0]] * 10 + [[_]] * 20

    def spread(method, imputations):
        return np.std(
            [gap_scores(method, table, s, imputations=imputations).mean() for s in range(300)]
        )

    # Clipping keeps half of the shift, on average, from taking effect.
    assert spread(means.adjusted_random, 20) < 0.7 * spread(simple_random, 1)


def test_donors_come_from_the_item_with_partial_credit_too():
    drawn = gap_scores(simple_random, [[0, 1], [2, 1], [2, _], [3, 1], [_, 1]], imputations=DRAWS)
    assert set(drawn[:, 0]) == {1}
    shares = np.bincount(drawn[:, 1]) / DRAWS
    np.testing.assert_allclose(shares, [0.25, 0, 0.5, 0.25], atol=2 / np.sqrt(DRAWS))


def test_donors_come_from_the_person():
    shares = gap_scores(simple_random, TABLE, by="person", imputations=DRAWS).mean(axis=0)
    expected = [*CHANCES[means.person_mean], *[7 / 12] * 4]
    np.testing.assert_allclose(shares, expected, atol=2 / np.sqrt(DRAWS))


def test_donors_by_person_need_items_of_one_range():
    with pytest.raises(InputError, match="Take donors by item"):
        gap_scores(simple_random, [[2, _], [0, 1]], by="person")


def test_scoring_wrong_can_spare_the_items_not_reached():
    table = [[_, 2, NOT_REACHED]]
    assert gap_scores(score_wrong, table).tolist() == [[0, 0]]
    assert gap_scores(score_wrong, table, not_reached=False).tolist() == [[0, NOT_REACHED]]


def test_complete_cases_are_those_who_answered_all_that_they_were_given():
    data = from_table(TABLE)
    data = data.select((data.person != 2) | data.observed)
    (kept,) = complete_cases(data, Model(), np.random.default_rng(0))
    assert kept.person.tolist() == [2, 2, 3, 3, 3, 3]
    with pytest.raises(EstimationError, match="no complete cases"):
        list(complete_cases(from_table(TABLE[:3]), Model(), np.random.default_rng(0)))
