"""The posterior sampler against plain Hamiltonian Monte Carlo, and the imputation built on it."""

from dataclasses import replace

import numpy as np
import pytest
from posteriors import posterior_of
from scipy.special import expit

from itemgaps.ampute.mechanisms import mcar
from itemgaps.analyse.mixed_model import mixed_model
from itemgaps.cores import on_cores
from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError
from itemgaps.formula.parse import parse_formula
from itemgaps.generate.multilevel import multilevel as population
from itemgaps.methods.multilevel import multilevel
from itemgaps.models.mixed.posterior import arrangement
from itemgaps.models.model import Model

GROUPS = ("person", "school", "item")
RANDOM = "(1|person) + (1|school) + (1|item)"
CHAINS = 1000


def hamiltonian_draws(data, rng):
    """The last states of independent chains on the non-centred posterior, with dense matrices."""
    x = np.column_stack([np.ones(len(data.score)), data.column("gender"), data.column("time")])
    factors = [data.column(name) for name in GROUPS]
    z = np.hstack([np.eye(len(f.levels))[f.codes] for f in factors])
    owner = np.eye(3).repeat([len(f.levels) for f in factors], axis=0)

    def height_and_slope(state):
        beta, sd, unit = np.split(state, [3, 6], axis=1)
        scale = sd @ owner.T
        logit = beta @ x.T + (unit * scale) @ z.T
        residual = data.score - expit(logit)
        height = (data.score * logit - np.logaddexp(0, logit)).sum(axis=1)
        height -= (unit**2).sum(axis=1) / 2 + (sd**2).sum(axis=1) / 2
        pull = residual @ z
        return height, np.hstack([residual @ x, pull * unit @ owner - sd, pull * scale - unit])

    state = rng.normal(0, 0.5, (CHAINS, 6 + z.shape[1]))
    for _ in range(50):
        momentum, size = rng.normal(size=state.shape), rng.uniform(0.03, 0.14, (CHAINS, 1))
        height, slope = height_and_slope(state)
        energy, moved = (momentum**2).sum(axis=1) / 2 - height, state
        for _ in range(14):
            momentum = momentum + size / 2 * slope
            moved = moved + size * momentum
            height, slope = height_and_slope(moved)
            momentum = momentum + size / 2 * slope
        accept = (momentum**2).sum(axis=1) / 2 - height - energy < rng.exponential(size=CHAINS)
        state = np.where(accept[:, None], moved, state)
    beta, sd, unit = np.split(state, [3, 6], axis=1)
    return np.hstack([beta, np.abs(sd), unit * (sd @ owner.T)])


@pytest.fixture(scope="module")
def small_posterior():
    rng = np.random.default_rng(1)
    data, _ = population(rng, rng, persons=15, schools=5, items=8, var_person=1.0, var_school=0.3)
    data = replace(data, responses={"time": rng.normal(size=120)})
    data = data.select((rng.random(120) < 0.8) & (data.person != 4))
    return data, hamiltonian_draws(data, rng)


@pytest.mark.parametrize("large", [False, True])
def test_draws_follow_the_posterior(small_posterior, large, monkeypatch):
    if large:
        for name, value in {"MANY_RESPONSES": 0, "_TO_HOST": 0, "_BLOCK": 40}.items():
            monkeypatch.setattr(arrangement, name, value)
    (data, reference), rng = small_posterior, np.random.default_rng(2)
    posterior = posterior_of(data, parse_formula(f"score ~ gender + time + {RANDOM}"))
    draws = [posterior.draw(rng, 60 if large else 30) for _ in range(4 * CHAINS)]
    ours = np.array(
        [np.concatenate([d.coefficients, np.sqrt(d.variances), *d.effects]) for d in draws]
    )
    for share in (0.1, 0.5, 0.9):
        below = (reference < np.quantile(ours, share, axis=0)).mean(axis=0)
        error = np.sqrt(share * (1 - share) * 1.25 / CHAINS)
        np.testing.assert_allclose(below, share, atol=4 * error)


def test_default_chains_are_long_enough_where_the_laplace_fit_is_poor():
    rng = np.random.default_rng(6)
    data, truth = population(rng, rng, persons=1000, items=6, var_person=9.0)
    data = mcar(data, truth, rng, rate=0.4)
    formula = parse_formula("score ~ 1 + (1|person) + (1|item)")
    posterior = posterior_of(data, formula, fit := Model(formula).fit(data))
    short, long = (
        np.array([posterior.draw(rng, sweeps).variances[0] ** 0.5 for _ in range(150)])
        for sweeps in (posterior.enough_sweeps, 80)
    )
    assert long.mean() - fit.variances["person"] ** 0.5 > long.std()
    assert short.mean() == pytest.approx(long.mean(), abs=3 * long.std() * np.sqrt(2 / 150))


@pytest.mark.parametrize("var_school", [0.0, 0.08])
def test_variances_stay_with_those_of_the_complete_data_at_half_missing(var_school):
    model, shifts = Model(parse_formula(f"score ~ gender + type + {RANDOM}")), []
    for replication in range(80):
        rng = np.random.default_rng([2, replication])
        data, truth = population(rng, rng, items=25, var_school=var_school)
        completed = multilevel(mcar(data, truth, rng, rate=0.5), model, rng)
        estimates = [mixed_model(d, model, se="conditional").estimates for d in (data, *completed)]
        shifts.append(np.mean(estimates[1:], axis=0) - estimates[0])
    # The mean methods miss the person variance by .09 or more.
    error = np.std(shifts, axis=0) / np.sqrt(len(shifts))
    np.testing.assert_array_less(np.abs(np.mean(shifts, axis=0)), 0.02 + 3 * error)


def test_chains_move_where_each_item_has_very_many_responses():
    rng = np.random.default_rng(3)
    data, truth = population(rng, rng, persons=20_000, items=6)
    gapped = mcar(data, truth, rng, rate=0.3)
    for completed in multilevel(gapped, Model(), rng, imputations=3):
        item_means = (completed.score - data.score).reshape(-1, 6).mean(axis=0)
        np.testing.assert_allclose(item_means, 0, atol=0.012)  # four standard errors


def test_fixed_items_are_imputed_at_their_own_level():
    rng = np.random.default_rng(4)
    data, truth = population(rng, rng, persons=2000, items=10)
    gapped = mcar(data, truth, rng, rate=0.5)
    model = Model(parse_formula("score ~ item + type + gender + (1|person)"))
    scores = np.mean([d.score for d in multilevel(gapped, model, rng)], axis=0)
    np.testing.assert_allclose((scores - data.score).reshape(-1, 10).mean(axis=0), 0, atol=0.045)
    with pytest.raises(EstimationError, match=r"item '1' has no observed score.*\(1\|item\)"):
        list(multilevel(gapped.omit(data.item == 0), model, rng))


def test_a_baseline_level_without_answers_does_not_shift_the_others():
    rng = np.random.default_rng(5)
    data, truth = population(rng, rng, persons=300, items=20, gender=3.0, intercept=-1.5)
    codes = data.persons["gender"].astype(int) + 1
    codes[0] = 0
    data = data.with_person_columns({"gender": Factor(codes, ("absent", "boy", "girl"))})
    gapped = mcar(data, truth, rng, rate=0.5).omit(data.person == 0)
    model = Model(parse_formula("score ~ gender + (1|person) + (1|item)"))
    error = np.mean([d.score for d in multilevel(gapped, model, rng)], axis=0) - data.score
    for level in (1, 2):
        assert error[codes[data.person] == level].mean() == pytest.approx(0, abs=0.03)


def test_a_large_file_has_the_same_imputations_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("itemgaps.cores._LEAST_SECONDS", 0)
    rng = np.random.default_rng(3)
    data, truth = population(rng, rng, persons=1500, items=40)
    data, model = mcar(data, truth, rng, rate=0.1), Model(parse_formula(f"score ~ {RANDOM}"))
    found = []
    for cores in (1, 3):
        with on_cores(cores):
            found.append([own.score for own in multilevel(data, model, np.random.default_rng(0))])
    np.testing.assert_array_equal(*found)
    assert not np.array_equal(found[0][0], found[0][1])
