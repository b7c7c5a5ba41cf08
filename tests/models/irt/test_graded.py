import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from irt_data import dataset, random_items, simulate, slow_loglik
from numpy.testing import assert_allclose

from itemgaps.models.irt.calibration import calibrate
from itemgaps.models.irt.curves import Curves


def ratings(seed, persons=2000, items=6, steps=4):
    rng = np.random.default_rng(seed)
    b = np.linspace(-1.5, 1.5, steps) + rng.normal(0, 0.4, (items, 1))
    truth = replace(random_items(rng, "graded", items), b=b)
    return simulate(rng, truth, rng.normal(size=persons), 0.1), truth


def test_the_graded_model_agrees_with_mirt(reference_data):
    mirt = json.loads((reference_data / "bfi_n_graded.json").read_text())
    items = pd.DataFrame(mirt["item_parameters"])
    scores = pd.read_csv(reference_data / mirt["data"])[items.columns] - 1
    found = calibrate(dataset(scores.to_numpy(float)), "graded").items
    assert found.loglik == pytest.approx(mirt["loglik"], abs=1e-2)
    assert_allclose(found.a, items.loc["a"].tolist(), atol=2e-3)
    assert_allclose(found.b, items.loc["b"].tolist(), atol=2e-3)


def test_eleven_categories_are_recovered_beside_other_models():
    _, truth = ratings(1, items=9, steps=10)
    models = np.resize(["graded", "3pl", "gpcm"], 9)
    truth.b[models == "3pl", 1:] = truth.b[models == "gpcm", 2:] = np.nan
    truth = replace(truth, model=models, c=0.2 * (models == "3pl"))
    rng = np.random.default_rng(1)
    scores = simulate(rng, truth, rng.normal(size=4000))
    found = calibrate(dataset(scores), models, se=True)
    assert found.items.loglik == pytest.approx(slow_loglik(scores, found.items), abs=1e-3)
    assert np.nanmax(np.abs(found.items.b - truth.b) / found.errors.b) < 4
    assert np.max(np.abs(found.items.a - truth.a) / found.errors.a) < 4


@pytest.mark.parametrize("priors", [False, True])
@pytest.mark.parametrize("turned", [[0, 1], [1, 3, 5]])
def test_a_reversed_item_only_turns_its_slope_and_its_thresholds(turned, priors):
    scores, _ = ratings(2)
    plain = calibrate(dataset(scores), "graded", priors).items
    scores[:, turned] = 4 - scores[:, turned]
    found = calibrate(dataset(scores), "graded", priors).items
    assert found.loglik == pytest.approx(plain.loglik, abs=2e-3)
    assert np.flatnonzero(found.a < 0).tolist() == turned
    assert_allclose(found.b[turned], plain.b[turned, ::-1], atol=2e-3)


def test_categories_that_nobody_used_have_no_chance_and_change_nothing_else():
    scores, _ = ratings(3)
    plain = calibrate(dataset(scores), "graded", se=True)
    scores[:, 0] += 2
    scores[:, 1] += 2 * (scores[:, 1] > 1)
    found = calibrate(dataset(scores), "graded", se=True)
    assert found.aic == pytest.approx(plain.aic, abs=2e-3)
    for ours, theirs in (found.estimates, plain.estimates), (found.errors, plain.errors):
        assert_allclose(ours.b[0, 2:], theirs.b[0], atol=1e-3)
        assert_allclose(ours.b[1], theirs.b[1, [0, 1, 1, 1, 2, 3]], atol=1e-3)
    chances = Curves.of(found.items).at(np.linspace(-5, 5, 11))[0]
    assert max(chances[0, :2].max(), chances[1, 2:4].max()) < 1e-10
    assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize(("anchored", "model"), [("graded", "gpcm"), ("gpcm", "graded")])
def test_anchors_keep_their_kind_of_thresholds(anchored, model):
    scores, truth = ratings(4)
    anchors = replace(truth, model=anchored).for_names(truth.names[:3])
    found = calibrate(dataset(scores), model, anchors=anchors).items
    assert found.models.tolist() == [anchored] * 3 + [model] * 3
    assert found.loglik == pytest.approx(slow_loglik(scores, found), abs=1e-3)
