import numpy as np
import pytest
import statsmodels.api as sm

from itemgaps.ampute import mechanisms as m
from itemgaps.catalog import BUILT_IN
from itemgaps.data.dataset import NOT_REACHED, OMITTED, Factor, is_missing
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.generate.booklets import booklets
from itemgaps.generate.multilevel import multilevel

MECHANISMS = [name for name, path in BUILT_IN["mechanism"].items() if m.__name__ in path]
MECHANISMS.remove("mar_rest")  # its rate is of some items alone
OPTIONS = {
    "mcar": {},
    "mar": {"covariate": "bv3"},
    "mar_levels": {"covariate": "bv2", "shifts": {"low": 0.05, "high": -0.05}},
    "mar_within": {"covariate": "bv2", "level": "low"},
    "mnar": {},
    "mnar_ability": {},
    "not_reached": {"correlation": 0.5},
    "browsing": {"chapter": "block"},
    "propensity": {"correlation": 0.5},
}
ON_BACKGROUND = sorted({*OPTIONS} - {"not_reached", "browsing", "propensity"})


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(1)
    background = {"group_means": (-1, 0, 0, 1), "effects": (0.4, 0.4), "categories": (0, 0)}
    return booklets(rng, rng, persons=20_000, block_size=3, **background)


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.mark.parametrize("name", MECHANISMS)
@pytest.mark.parametrize("earlier", [0.0, 0.2])
def test_each_mechanism_adds_its_rate_of_gaps(name, earlier, sample, rng):
    before = m.mcar(*sample, rng, rate=earlier)
    after = getattr(m, name)(before, sample[1], rng, rate=0.3, **OPTIONS[name])
    changed = after.score != before.score
    assert changed.mean() == pytest.approx(0.3, abs=0.005)
    assert before.observed[changed].all() and not after.observed[changed].any()
    assert after.persons is before.persons


@pytest.mark.parametrize("name", ON_BACKGROUND)
@pytest.mark.parametrize("variable", ["bv1", "bv4"])
def test_each_mechanism_hides_its_rate_of_a_background_variable(name, variable, sample, rng):
    before = m.mcar(*sample, rng, rate=0.1, variable=variable)
    after = getattr(m, name)(before, sample[1], rng, rate=0.3, variable=variable, **OPTIONS[name])
    assert is_missing(after.persons[variable]).mean() == pytest.approx(0.4, abs=0.014)
    assert after.score is sample[0].score


def log_odds_slope(missing, cause):
    fit = sm.Logit(missing, sm.add_constant(np.asarray(cause, dtype=float))).fit(disp=False)
    return fit.params[1], 4 * fit.bse[1]


def test_strength_is_a_slope_of_the_log_odds(sample, rng):
    data, truth = sample
    ability, high = truth.ability / truth.ability.std(), data.column("bv2").codes
    cases = [
        (m.mar, {"covariate": "bv3"}, data.column("bv3") / data.persons["bv3"].std()),
        (m.mar, {"covariate": "bv2", "level": "high"}, high),
        (m.mnar, {}, -data.score),
        (m.mnar_ability, {}, -ability[data.person]),
    ]
    for mechanism, options, cause in cases:
        after = mechanism(data, truth, rng, rate=0.25, strength=0.8, **options)
        slope, bound = log_odds_slope(~after.observed, cause)
        assert slope == pytest.approx(0.8, abs=bound)
    hidden = np.isnan(m.mnar(data, truth, rng, rate=0.25, variable="bv3").persons["bv3"])
    slope, bound = log_odds_slope(hidden, data.persons["bv3"])
    assert slope == pytest.approx(-1, abs=bound)


def test_masking_within_a_level_spares_the_other(sample, rng):
    after = m.mar_within(*sample, rng, rate=0.2, variable="bv1", covariate="bv2", level="low")
    rates = np.bincount(after.persons["bv2"].codes, is_missing(after.persons["bv1"])) / 10_000
    assert rates.tolist() == [pytest.approx(0.4, abs=0.02), 0]


def test_a_level_may_be_a_number_with_many_digits(sample, rng):
    data, truth = sample
    school = Factor(data.persons["bv2"].codes, ("1000001", "1000002"))
    data = data.with_person_columns({"school": school})
    after = m.mar_within(data, truth, rng, rate=0.2, covariate="school", level=1000002.0)
    assert set(after.column("school", after.gaps).codes.tolist()) == {1}


def test_unreached_items_are_the_last_ones_and_keep_their_kind(sample, rng):
    data, truth = sample
    tails = m.not_reached(data, truth, rng, rate=0.2, correlation=0.6)
    unreached = (tails.score == NOT_REACHED).reshape(-1, 9)
    assert (unreached[:, 1:] >= unreached[:, :-1]).all()
    assert np.corrcoef(unreached.sum(axis=1), truth.ability)[0, 1] < -0.5
    both = m.mcar(tails, truth, rng, rate=0.1).score
    assert np.mean(both == NOT_REACHED) == 0.2
    assert np.mean(both == OMITTED) == pytest.approx(0.1, abs=0.005)


def test_logs_are_uneven_and_gather_in_chapters(rng):
    data, truth = multilevel(rng, rng, persons=500, items=100, chapters=10)

    def attempts(**options):
        log = m.browsing(data, truth, rng, rate=0.95, **options)
        return log.observed.reshape(500, 10, 10).sum(axis=2)

    assert attempts().sum() == 2500
    assert attempts().sum(axis=1).var() > 3 * attempts(activity=0).sum(axis=1).var()
    assert (attempts(chapter="chapter") > 0).sum() < 0.75 * (attempts() > 0).sum()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mar_within", {"rate": 0.6, "covariate": "bv2", "level": "low"}, "Lower its rate"),
        ("mar_within", {"rate": 0.1, "covariate": "bv2", "level": "lo"}, "Did you mean 'low'"),
        ("mar_within", {"rate": 0.1, "covariate": "bv3", "level": "low"}, "must be a number"),
        ("mar_levels", {"rate": 0.1, "covariate": "bv2", "shifts": {"low": -0.2}}, "between 0"),
        ("mar_levels", {"rate": 0.1, "covariate": "bv3", "shifts": {7: 0.2}}, "never"),
        ("mar", {"rate": 0.1, "covariate": "bv1", "variable": "bv1"}, "Use `mnar`"),
        ("mar", {"rate": 0.1, "covariate": "age"}, "Unknown column 'age'"),
        ("mcar", {"rate": 0.1, "variable": "block"}, "Unknown person column"),
        ("mcar", {"rate": 0.1, "variable": "person"}, "id"),
        ("browsing", {"rate": 0.9, "chapter": "bv3"}, "categorical"),
    ],
)
def test_impossible_settings_are_refused(name, options, message, sample, rng):
    with pytest.raises(InputError, match=message):
        getattr(m, name)(*sample, rng, **options)


def test_a_mechanism_on_ability_needs_one(sample, rng):
    with pytest.raises(InputError, match="depends on ability"):
        m.mnar_ability(sample[0], Truth({}), rng, rate=0.1)
