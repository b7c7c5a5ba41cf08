"""The population model against simulated truths."""

from itertools import islice

import numpy as np
import pytest
from irt_data import dataset, random_items, simulate
from numpy.testing import assert_allclose

from itemgaps.data.dataset import Factor, is_missing
from itemgaps.formula.coding import as_factor
from itemgaps.models.model import Model
from itemgaps.models.population.draws import Conditions
from itemgaps.models.population.model import Population


def factor(codes):
    return as_factor(np.asarray(codes, dtype=float))


def hidden(rng, values, chance):
    return np.where(rng.random(len(values)) < chance, np.nan, values)


def drawn(rng, ability, background, count=5, length=15, weights=None, **conditions):
    """Draws for persons who took a test with known items."""
    items = random_items(rng, "2pl", length)
    data = dataset(simulate(rng, items, ability), weights, **background)
    draws = Model(items=items).plausible_values(data, Conditions(background, **conditions), rng)
    return list(islice(draws, count))


def averaged(draws, statistic):
    return np.mean([statistic(d.abilities[0], d.completed) for d in draws], axis=0)


def test_thirty_junk_columns_do_a_class_no_harm():
    errors = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        ability, items = rng.normal(size=25), random_items(rng, "2pl", 15)
        junk = {f"x{k}": rng.normal(size=25) for k in range(15)}
        junk |= {f"f{k}": factor(rng.integers(3, size=25)) for k in range(15)}
        data, model = dataset(simulate(rng, items, ability), **junk), Model(items=items)
        both = [
            [draw.abilities[0] for draw in islice(model.plausible_values(data, held, rng), 10)]
            for held in (Conditions(junk), Conditions.alone({}))
        ]
        errors.append(np.mean((np.array(both) - ability) ** 2, axis=(1, 2)))
    with_junk, without = np.transpose(errors)
    assert np.mean(with_junk - without) < 2.5 * np.std(with_junk - without) / np.sqrt(40)


def test_one_strong_variable_is_not_shrunk_by_many_irrelevant_ones():
    rng = np.random.default_rng(1)
    ability = rng.normal(size=1000)
    pretest = rng.normal(0.85 * ability, 0.53)
    background = {f"x{k}": rng.normal(size=1000) for k in range(200)} | {"pretest": pretest}
    found = averaged(drawn(rng, ability, background), lambda y, _: np.corrcoef(y, pretest)[0, 1])
    assert found == pytest.approx(np.corrcoef(ability, pretest)[0, 1], abs=0.025)


@pytest.mark.parametrize("kind", [np.asarray, lambda x: factor(x.clip(-2, 2).round())])
def test_those_who_lack_a_pretest_keep_the_effects_of_other_variables(kind):
    """The levels of `track` are too small for an interaction with the pretest's gaps."""
    rng = np.random.default_rng(8)
    track = np.arange(2400) % 40
    ability = rng.normal(rng.normal(0, 0.8, 40)[track], 0.6)
    pretest = hidden(rng, rng.normal(ability, 0.4), 0.3)
    draws = drawn(rng, ability, {"track": factor(track), "pretest": kind(pretest)}, length=8)
    lacking = np.isnan(pretest)

    def between(y, _=None):
        return np.std(np.bincount(track[lacking], y[lacking]) / np.bincount(track[lacking]))

    assert averaged(draws, between) == pytest.approx(between(ability), abs=0.05)


def test_each_country_keeps_its_own_variance_between_schools():
    rng = np.random.default_rng(2)
    school = np.arange(6000) // 6
    tracked = school < 500
    ability = rng.normal(np.where(tracked, 0.8, 0.2) * rng.normal(size=1000)[school], 0.7)

    def between(y, _=None):
        return (np.bincount(school, y) / 6).reshape(2, -1).std(axis=1)

    draws = drawn(rng, ability, {"country": factor(tracked), "school": factor(school)}, length=8)
    assert_allclose(averaged(draws, between), between(ability), atol=0.04)


def test_weights_that_go_with_ability_give_the_populations_mean():
    rng = np.random.default_rng(3)
    school = np.arange(8000) // 20
    within, between = rng.normal(-0.5, 1, 8000), rng.normal(-0.5, 1, 400)[school]
    ability, weights = 0.8 * within + 0.6 * between, np.exp(0.5 * (within + between))
    draws = drawn(rng, ability, {"school": factor(school)}, length=6, weights=weights)
    found = averaged(draws, lambda y, _: np.average(y, weights=weights))
    assert found == pytest.approx(np.average(ability, weights=weights), abs=0.04)


def test_each_group_has_its_own_covariance_of_the_scales():
    rng = np.random.default_rng(4)
    group = np.arange(6000) % 2
    common, own = rng.normal(size=6000), rng.normal(size=(3, 6000))
    abilities = np.where(group, 1.0, 0.3) * common + 0.6 * own + 0.5 * group
    population = Population({"group": factor(group)}, np.ones(6000), 3, rng, group="group")
    noisy = rng.normal(abilities, 0.6)
    current = noisy.copy()
    for _ in range(80):
        population.update(current)
        for k in range(3):
            means, sds = population.prior(k, current)
            variance = 1 / (sds**-2 + 0.6**-2)
            current[k] = rng.normal(variance * (means / sds**2 + noisy[k] / 0.36), variance**0.5)
    for level in (0, 1):
        rows = group == level
        assert_allclose(np.cov(current[:, rows]), np.cov(abilities[:, rows]), atol=0.08)


def test_a_drawn_sex_keeps_gaps_that_differ_by_country():
    rng = np.random.default_rng(5)
    first, girl = rng.random((2, 8000)) < 0.5
    ability = rng.normal(np.where(first, 0.9, -0.9) * (girl - 0.5), 0.9)

    def gap(y, table):
        is_girl = table["girl"].codes == 1
        return y[first & is_girl].mean() - y[first & ~is_girl].mean()

    background = {"country": factor(first), "girl": factor(hidden(rng, girl, 0.4))}
    found = averaged(drawn(rng, ability, background), gap)
    assert found == pytest.approx(gap(ability, {"girl": factor(girl)}), abs=0.08)


def test_a_skipped_page_keeps_its_links_with_ability_and_within_itself():
    rng = np.random.default_rng(6)
    trait = rng.normal(size=5000)
    ability, page = rng.normal(0.6 * trait, 0.8), rng.normal(trait, 0.4, (30, 5000))
    skipped = rng.random(5000) < np.where(ability < 0, 0.5, 0.15)

    def moments(y, table):
        columns = np.array(list(table.values()))
        total = columns.mean(axis=0)
        return total.mean(), total.std(), np.corrcoef(total, y)[0, 1], columns.std(axis=1).mean()

    full = {f"x{k}": column for k, column in enumerate(page)}
    draws = drawn(rng, ability, {name: np.where(skipped, np.nan, x) for name, x in full.items()})
    assert_allclose(averaged(draws, moments), moments(ability, full), atol=0.04)


def test_drawn_values_keep_their_schools():
    rng = np.random.default_rng(7)
    school = np.arange(5000) // 25
    size, intake = rng.integers(50, 900, 200)[school], rng.normal(size=200)[school]
    ses = rng.normal(0.7 * intake, 0.7)
    ability = rng.normal(0.3 * ses + 0.4 * intake, 0.8)
    background = {"school": factor(school), "ses": hidden(rng, ses, 0.4)}
    background["size"] = np.where(school % 5 == 0, np.nan, hidden(rng, size, 0.2))
    draws = drawn(rng, ability, background)

    def between(y, table):
        return np.std(np.bincount(school, table["ses"]) / 25), np.corrcoef(y, table["ses"])[0, 1]

    assert_allclose(averaged(draws, between), between(ability, {"ses": ses}), atol=0.03)
    sizes = draws[0].completed["size"].reshape(200, 25)
    assert (sizes == sizes[:, :1]).all()
    assert (sizes.ravel() == size)[school % 5 > 0].all()


def test_a_skewed_variable_stays_positive_and_keeps_its_median():
    rng = np.random.default_rng(8)
    ability = rng.normal(size=5000)
    income = np.exp(rng.normal(0.3 * ability, 0.8))
    draws = drawn(rng, ability, {"income": hidden(rng, income, 0.4)})
    assert min(draw.completed["income"].min() for draw in draws) > 0
    found = averaged(draws, lambda _, table: np.median(table["income"]))
    assert found == pytest.approx(np.median(income), rel=0.05)


def test_a_value_that_was_not_asked_is_never_drawn():
    rng = np.random.default_rng(9)
    ability, unasked = rng.normal(size=600), np.arange(600) < 200
    number = np.where(unasked, np.nan, hidden(rng, rng.normal(ability), 0.2))
    background = {"age": number, "months": 12 * number, "kind": factor(np.sign(number))}
    completed = drawn(rng, ability, background, 1, not_asked=dict.fromkeys(background, unasked))
    for name in background:
        assert (is_missing(completed[0].completed[name]) == unasked).all()


@pytest.mark.parametrize("seed", range(30))
def test_any_small_background_gives_finite_draws_that_keep_what_was_seen(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([30, 120, 450]))
    ability = rng.normal(size=n)
    makers = [
        lambda: rng.normal(ability) * 10.0 ** rng.integers(-8, 9),
        lambda: rng.integers(rng.integers(1, 6), size=n) * 1.0,
        lambda: (rng.random(n) < 0.02) * 1.0,
        lambda: np.arange(n) // rng.integers(2, 30) * 1.0,
    ]
    columns = [makers[k]() for k in rng.integers(4, size=rng.integers(1, 25))]
    columns = [hidden(rng, column, rng.choice([0, 0.05, 0.5, 0.97])) for column in columns]
    background = {
        f"x{k}": factor(column) if rng.random() < 0.5 else column
        for k, column in enumerate(columns)
    }
    weights = rng.exponential(size=n) * (rng.random(n) < 0.9)
    (draw,) = drawn(rng, ability, background, 1, weights=weights if seed % 2 else None)
    assert np.abs(draw.abilities).max() < 9
    for name, column in draw.completed.items():
        given, seen = background[name], ~is_missing(background[name])
        pair = (column.codes, given.codes) if isinstance(given, Factor) else (column, given)
        assert (pair[0] == pair[1])[seen].all()
        assert np.isfinite(pair[0][~is_missing(column)]).all()
