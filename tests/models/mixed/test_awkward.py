"""Awkward data gives the right result or a diagnosis."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from slow_mixed import fit, random_data, random_formula

from itemgaps.data.dataset import Dataset, Factor, numbered
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.parse import parse_formula
from itemgaps.models.model import Model

CROSSED = "(1|person) + (1|item)"


@pytest.fixture(scope="module")
def data():
    return random_data(np.random.default_rng(3), persons=60, items=15, share=0.9)


def test_a_zero_variance_is_exact_and_leaves_plain_logistic_regression():
    person, item = (index.ravel() for index in np.indices((30, 10), dtype=np.int32))
    score = ((person + item) % 10 < 6).astype(np.int8)  # every total is the same
    time = np.random.default_rng(0).normal(size=300) + 0.3 * score
    data = Dataset(
        person, item, score, {"person": numbered(30)}, {"item": numbered(10)}, {"time": time}
    )
    result, plain = (
        fit(f"score ~ time + {CROSSED}", data),
        sm.Logit(score, sm.add_constant(time)).fit(disp=0),
    )
    assert result.variances == {"person": 0.0, "item": 0.0}
    assert result.boundary
    assert result.coefficients == pytest.approx(plain.params, abs=1e-6)
    assert result.se == pytest.approx(plain.bse, rel=1e-4)
    assert result.loglik == pytest.approx(plain.llf, abs=1e-5)


@pytest.mark.parametrize(
    ("fixed", "scale", "origin"),
    [
        ("age", 1e3, 1.7e9),  # Unix times within an hour
        ("age * kind", 1e6, 1.7e9),  # within weeks: interactions are not centred
        ("age * kind", 1, 2e3),
        ("age * kind", 1e9, 0),
        ("age * kind", 1e-9, 0),
    ],
)
def test_a_covariates_units_change_only_its_coefficient(data, scale, origin, fixed):
    formula = f"score ~ {fixed} + {CROSSED}"
    plain = fit(formula, data)
    other = fit(formula, data.with_person_columns({"age": data.persons["age"] * scale + origin}))
    assert other.names == plain.names
    assert other.loglik == pytest.approx(plain.loglik, abs=1e-5)
    assert other.coefficients[1] * scale == pytest.approx(plain.coefficients[1], abs=1e-4)
    assert other.se[1] * scale == pytest.approx(plain.se[1], rel=1e-3)


def test_aliased_columns_are_named_and_change_nothing(data):
    more = data.with_person_columns(
        {"months": 12 * data.persons["age"] + 1, "same": np.full(60, 0.1)}
    )
    result = fit(f"score ~ age + months + same + {CROSSED}", more)
    assert result.aliased == ("months", "same")
    assert result.coefficients == pytest.approx(fit(f"score ~ age + {CROSSED}", data).coefficients)


def test_separation_names_the_coefficient(data):
    easy = data.with_scores(np.where(data.item == 4, 1, data.score))
    with pytest.raises(EstimationError, match="exists for item5: "):
        fit("score ~ item + (1|person)", easy)
    assert fit(f"score ~ {CROSSED}", easy).converged


def test_a_variance_that_runs_away_is_no_estimate(data):
    all_or_nothing = data.with_scores((data.person % 3 > 0).astype(np.int8))
    with pytest.raises(EstimationError, match="the variance of person"):
        fit(f"score ~ {CROSSED}", all_or_nothing)


def test_a_coefficient_that_has_left_all_scores_behind_is_no_estimate():
    rng = np.random.default_rng(3785)
    with pytest.raises(EstimationError, match="exists for kind3"):
        fit(random_formula(rng), random_data(rng))


@pytest.mark.parametrize(
    ("column", "message"),
    [(Factor(np.zeros(60, int), ("a",)), "one level"), (np.arange(60.0)[::-1], "same way")],
)
def test_a_group_without_a_variance_of_its_own_is_refused(data, column, message):
    with pytest.raises(EstimationError, match=message):
        fit(f"score ~ {CROSSED} + (1|other)", data.with_person_columns({"other": column}))


def test_gaps_and_missing_covariates_are_left_out(data):
    gappy = data.omit(data.item == data.person % 15).hide("age", np.arange(60) < 5)
    kept = data.select(gappy.observed & (data.person >= 5))
    result = fit(f"score ~ age + {CROSSED}", gappy)
    assert result.n_obs == len(kept.score)
    assert result.loglik == pytest.approx(fit(f"score ~ age + {CROSSED}", kept).loglik)
    assert not result.effects["person"][:5].any()


def test_a_design_is_reused_only_for_the_same_rows_and_columns(data):
    model = Model(parse_formula(f"score ~ age + {CROSSED}"))
    columns = model.fit(data).columns
    assert model.fit(data.with_scores(1 - data.score)).columns is columns
    for other in data.omit(data.item == 0), data.with_person_columns({"age": np.arange(60.0)}):
        assert model.fit(other).loglik == fit(model.formula.text, other).loglik


def test_too_many_crossed_levels_are_refused(data, monkeypatch):
    monkeypatch.setattr("itemgaps.models.mixed.design.MOST_CROSSED_LEVELS", 15_000)
    wide = Factor(data.item, numbered(16_000).levels), Factor(data.person, numbered(17_000).levels)
    with pytest.raises(InputError, match="limit is 15,000"):
        fit("score ~ (1|a) + (1|b)", replace(data, responses=dict(zip("ab", wide, strict=True))))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("score ~ age + (age|person)", "random slope"),
        ("score ~ age + (1 + age || person)", "random slope"),
        ("score ~ age", "no random intercept"),
        ("age + (1|person)", "needs a response"),
        ("score ~ age + (1|person", "Cannot read"),
        ("score ~ . + (1|person)", "Name the columns"),
        ("score ~ Age + (1|person)", "Did you mean 'age'"),
        ("score ~ log(age) + (1|person)", "undefined in"),
        ("score ~ poly(age, 2) + (1|person)", "one argument"),
        ("score ~ sqrt(kind) + (1|person)", "holds text"),
    ],
)
def test_a_bad_formula_gets_its_reason(data, formula, message):
    with pytest.raises(InputError, match=message):
        fit(formula, data)


@pytest.mark.parametrize("seed", range(12))
def test_large_effects_of_items_within_chapters_give_back_their_variances(seed):
    """Both factors claim the chapters' effects, and an unguarded start runs away."""
    rng = np.random.default_rng(seed)
    person, item = (index.ravel() for index in np.indices((300, 120), dtype=np.int32))
    chapter = Factor(np.arange(120) // 4, numbered(30).levels)
    codes = {"person": person, "item": item, "chapter": chapter.codes[item]}
    effects = {
        name: rng.normal(0, 1 + (name == "chapter"), own.max() + 1) for name, own in codes.items()
    }
    logit = sum(effects[name][own] for name, own in codes.items())
    score = (rng.logistic(size=len(logit)) < logit).astype(np.int8)
    items = {"item": numbered(120), "chapter": chapter}
    data = Dataset(person, item, score, {"person": numbered(300)}, items)
    result = fit(f"score ~ {CROSSED} + (1|chapter)", data)
    assert result.converged
    assert result.variances == pytest.approx({k: own.var() for k, own in effects.items()}, rel=0.5)
