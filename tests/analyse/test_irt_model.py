"""The analysis `irt_model` against mirt and TAM, the command `calibrate`, and a simulated truth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemgaps
from itemgaps.ampute.mechanisms import not_reached, propensity
from itemgaps.analyse.irt_model import irt_model
from itemgaps.data.dataset import Dataset, Factor, numbered
from itemgaps.errors import InputError
from itemgaps.generate.irt import irt
from itemgaps.methods import conditioning
from itemgaps.models.irt.calibration import calibrate_items
from itemgaps.models.model import Model

FIXTURES = Path(__file__).parents[1] / "fixtures"
FRAME = pd.read_csv(FIXTURES / "irt_model.csv")
OUTSIDE = json.loads((FIXTURES / "irt_model.json").read_text())


@pytest.fixture(scope="module")
def data():
    scores = FRAME.drop(columns="group").to_numpy(np.int8)
    person, item = np.divmod(np.arange(scores.size, dtype=np.int32), scores.shape[1])
    group = Factor(FRAME.group.to_numpy() - 1, ("1", "2"))
    persons = {"person": numbered(len(scores)), "group": group}
    return Dataset(person, item, scores.ravel(), persons, {"item": numbered(scores.shape[1])})


def family(found, start):
    return found.estimates[[name.startswith(start) for name in found.names]]


def simulated(seed, **options):
    return irt(np.random.default_rng(seed), np.random.default_rng(0), **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("groups", {"group": "group"}),
        ("fraction", {"fraction": 0.25}),
        ("rates", {"rates": True}),
        ("propensity", {"propensity": True}),
    ],
)
def test_it_agrees_with_mirt_and_tam(data, name, options):
    found = irt_model(data, Model(), **options)
    starts = {"a": "a[", "b": "b[", "means": "mean[", "sds": "sd[", "correlation": "latent_"}
    ours = {key: family(found, start) for key, start in starts.items()}
    ours["eap"] = found.persons["ability"][:20]
    # The standard errors are 0.05 and more.
    for key, theirs in OUTSIDE[name].items():
        assert ours[key] == pytest.approx(np.ravel(theirs), abs=0.003), key


@pytest.mark.parametrize(("fraction", "score"), [(0.0, 0), (1 - 1e-9, 1)])
def test_the_ends_of_a_fraction_are_wrong_and_right_in_the_3pl(data, fraction, score):
    scored = data.with_scores(np.where(data.score == -1, score, data.score))
    found = irt_model(data, Model(), model="3pl", fraction=fraction)
    assert found.estimates == pytest.approx(
        irt_model(scored, Model(), model="3pl").estimates, abs=0.002
    )
    assert np.isnan(found.variances).all()


def test_it_gives_the_numbers_of_the_command(data):
    frame = FRAME.drop(columns="group").add_prefix("Q")
    theirs = itemgaps.calibrate(frame, omitted="-1", not_reached="-2", model="3pl").tidy()
    found = irt_model(data, Model(), model="3pl")
    for k, name in enumerate("abc"):
        assert found.estimates[k::3] == pytest.approx(theirs[name], abs=1e-6)
        assert found.variances[k::3] ** 0.5 == pytest.approx(theirs[f"se_{name}"], rel=1e-3)


def test_standard_errors_hold_on_the_standard_metric():
    """The rates are a sample too: without that, those of the groups' means are far too small."""
    errors = []
    for seed in range(150):
        complete, truth = simulated(seed, persons=800, items=12, sd_b=0.6, group_means=(0, 0.8))
        rng = np.random.default_rng([seed, 1])
        gaps = not_reached(complete, truth, rng, rate=0.05)
        gaps = propensity(gaps, truth, rng, rate=0.25, spread=2, correlation=0.8)
        found = irt_model(gaps, Model(), group="group", rates=True)
        errors.append((found.estimates - [truth.values[n] for n in found.names], found.variances))
    error, variance = np.transpose(errors, (1, 0, 2))
    ratios = np.sqrt(variance.mean(axis=0)) / error.std(axis=0)
    # An SD from 150 replications has a relative error of 6%.
    assert ratios[-5:] == pytest.approx(1, abs=0.18)
    assert ratios[:-5].mean() == pytest.approx(1, abs=0.06)


def test_two_graded_scales_are_recovered():
    options = {"items": 5, "scales": 2, "thresholds": (-1, 0, 1), "group_means": (0, 1)}
    data, truth = simulated(1, persons=4000, **options)
    found = irt_model(data, Model(), model="graded", group="group")
    z = (found.estimates - [truth.values[name] for name in found.names]) / found.variances**0.5
    assert len(z) == 10 * 4 + 2 * 5 + 1
    assert np.abs(z).max() < 4
    for name in ("ability_A", "ability_B"):
        squared = (found.persons[name] - truth.persons[name]) ** 2
        assert squared.mean() == pytest.approx(found.person_variances[name].mean(), rel=0.1)


def test_known_items_keep_their_metric():
    data, truth = simulated(1, persons=3000, c=0.2, known_items=True)
    able = truth.ability > 0
    model = Model(items=calibrate_items(data, known=True))
    data = data.select_persons(able)
    found = irt_model(data, model, model="3pl", fixed_items=True, persons="wle")
    assert found.names == ("mean[overall]", "sd[overall]")
    assert found.estimates[0] == pytest.approx(truth.ability[able].mean(), abs=0.06)
    assert np.mean(found.persons["ability"] - truth.ability[able]) == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize(
    "name", ["full_conditioning", "dummy_coding", "background_deletion", "background_imputation"]
)
@pytest.mark.parametrize("known", [False, True])
def test_conditioning_draws_every_scale(name, known):
    options = {"items": 15, "scales": 2, "correlation": 0.2, "group_means": (0, 0.3)}
    data, truth = simulated(1, known_items=True, **options)
    model = Model(items=calibrate_items(data, known=known))
    data = data.hide("group", np.arange(data.n_persons) < 100)
    method = getattr(conditioning, name)
    [drawn] = method(data, model, np.random.default_rng(2), imputations=1)
    assert drawn.background_names == ["group"]
    for scale in ("ability_A", "ability_B"):
        assert np.corrcoef(drawn.persons[scale][100:], truth.persons[scale][100:])[0, 1] > 0.72


def test_two_treatments_of_omissions_are_refused(data):
    with pytest.raises(InputError, match="`fraction` and `propensity` each treat"):
        irt_model(data, Model(), fraction=0.2, propensity=True)
