"""The population `irt`, and the mechanisms that go with it."""

from itertools import combinations

import numpy as np
import pytest

from itemgaps.ampute import mechanisms
from itemgaps.analyse.summary import scales
from itemgaps.errors import InputError
from itemgaps.generate.booklets import booklets
from itemgaps.generate.irt import irt
from itemgaps.models.model import Model

RATINGS = {"items": 4, "scales": 2, "thresholds": (-1.5, -0.5, 0.5, 1.5)}


def simulated(seed=1, **options):
    return irt(np.random.default_rng(seed), np.random.default_rng(0), **options)


def wide(data):
    return data.score.reshape(data.n_persons, -1)


@pytest.mark.parametrize("options", [RATINGS, {"items": 5, "c": 0.2}])
def test_a_large_sample_has_the_true_totals(options):
    data, truth = simulated(persons=60_000, group_means=(0, 1), group_sds=(1, 1.5), **options)
    found = scales(data, Model())
    true = [truth.values[name] for name in found.names]
    assert np.abs((found.estimates - true) / found.variances**0.5).max() < 3.5
    assert (truth.ability.mean(), truth.ability.std()) == pytest.approx((0, 1), abs=0.015)
    upper = truth.ability[1::2]
    label = "A, group=2" if data.scale else "group=2"
    moments = truth.values[f"mean[{label}]"], truth.values[f"sd[{label}]"]
    assert (upper.mean(), upper.std()) == pytest.approx(moments, abs=0.02)


def test_h_and_alpha_follow_their_definitions():
    data, truth = simulated(persons=200, **RATINGS)
    found = scales(data, Model())
    estimates, x = dict(zip(found.names, found.estimates, strict=True)), wide(data)[:, :4].T
    pairs = list(combinations(x, 2))
    observed = sum(np.cov(first, second)[0, 1] for first, second in pairs)
    most = sum(np.cov(np.sort(first), np.sort(second))[0, 1] for first, second in pairs)
    assert estimates["H[A]"] == pytest.approx(observed / most)
    assert estimates["alpha[A]"] == pytest.approx(4 / 3 * (1 - x.var(1).sum() / x.sum(0).var()))
    assert (found.persons["person_total[A]"] == truth.persons["person_total[A]"]).all()


def test_items_stay_unless_they_are_redrawn():
    def slope(seed, **options):
        return simulated(seed, persons=5, **options)[1].values["a[1]"]

    assert slope(1) == slope(2) == slope(1, c=0.2, sd_b=2)
    assert slope(1, redraw_items=True) != slope(2, redraw_items=True)
    assert slope(1, items=3, a=[0.7, 1, 2]) == 0.7


@pytest.mark.parametrize("population", [irt, booklets])
def test_a_graded_item_file_is_drawn_as_graded(population, tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("item,model,a,b1,b2\nQ1,graded,1.5,-0.3,0.3\nQ2,graded,-1,0.5,-1\n")
    design = {"design": {"one": ["A"]}} if population is booklets else {}
    rngs = np.random.default_rng(1), np.random.default_rng(0)
    data, truth = population(*rngs, persons=20_000, item_file=path, **design)
    for item, (a, b) in enumerate([(1.5, 0.3), (-1, -1)]):
        expected = np.mean(1 / (1 + np.exp(-a * (truth.ability - b))))
        assert np.mean(wide(data)[:, item] == 2) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"a": [1.0, 2.0]}, "`a` has 2 values, and `items` is 20"),
        ({"thresholds": (1, 0)}, "must rise"),
        ({"thresholds": (0, 1), "c": 0.2}, "no guessing"),
        ({"group_means": (0, 1), "group_sds": (1, 1, 1)}, "Each group needs"),
        ({"item_file": "items.csv", "items": 5}, "Leave out the options"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulated(**options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mcar", {}),
        ("mar", {"covariate": "group"}),
        ("mar_levels", {"covariate": "group", "shifts": {1: 0.1, 2: -0.1}}),
        ("mar_within", {"covariate": "group", "level": "1"}),
        ("mar_rest", {}),
        ("mnar", {}),
        ("mnar_ability", {}),
        ("propensity", {}),
    ],
)
def test_gaps_fall_on_the_chosen_items_at_their_rate(name, options):
    data, truth = simulated(persons=4000, items=8, group_means=(0, 1))
    mechanism, rng = getattr(mechanisms, name), np.random.default_rng(2)
    gaps = wide(mechanism(data, truth, rng, rate=0.3, items=["1:2", 5], **options)) < 0
    assert np.flatnonzero(gaps.any(axis=0)).tolist() == [0, 1, 4]
    assert gaps[:, [0, 1, 4]].mean() == pytest.approx(0.3, abs=0.015)


def test_gaps_by_the_rest_score_have_their_slope_and_ignore_the_lost_answers():
    data, truth = simulated(persons=40_000, items=8)

    def gaps(data):
        rng = np.random.default_rng(2)
        return wide(mechanisms.mar_rest(data, truth, rng, rate=0.3, items="1:2"))[:, :2] < 0

    turned = data.with_scores(np.where(data.item < 2, 1 - data.score, data.score))
    assert (gaps(data) == gaps(turned)).all()
    rest = wide(data)[:, 2:].sum(axis=1)
    low, high = (gaps(data)[rest == score].mean() for score in (2, 4))
    slope = np.log(high / (1 - high) * (1 - low) / low) / 2 * rest.std()
    assert slope == pytest.approx(-1, abs=0.08)


def test_hard_items_and_weak_persons_are_omitted_more():
    data, truth = simulated(persons=3000)
    options = {"rate": 0.2, "spread": 2, "correlation": 0.7, "difficulty": 0.5}
    gaps = wide(mechanisms.propensity(data, truth, np.random.default_rng(2), **options)) < 0
    assert np.corrcoef(gaps.mean(axis=0), wide(data).mean(axis=0))[0, 1] < -0.95
    assert -0.7 < np.corrcoef(gaps.mean(axis=1), truth.ability)[0, 1] < -0.55
