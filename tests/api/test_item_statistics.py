"""Item fit and Warm's estimates, against TAM, CDM and psych, and against their definitions."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import itemgaps
from tests.support.analyst import refusal, run
from tests.support.exams import MODELS, exam

NODES = np.linspace(-9, 9, 1801)


def reference(folder, name):
    expected = json.loads((folder / f"{name}.json").read_text())
    return expected, folder / expected["data"]


def test_fit_and_warms_estimates_agree_with_tam(reference_data):
    tam, path = reference(reference_data, "pisa_math_rasch")
    result = itemgaps.calibrate(path, "rasch", items="M*")
    for name in "infit", "outfit", "item_rest":
        found = {item: own[name] for item, own in result.to_dict()["items"].items()}
        assert found == pytest.approx(tam[name], abs=1e-3)
    scores = result.persons[["wle", "wle_se"]]
    assert_allclose(scores[:10], pd.DataFrame(tam["wle_first_rows"]), atol=1e-3)
    for row, name in (scores["wle"].idxmin(), "wle_zero"), (scores["wle"].idxmax(), "wle_perfect"):
        assert_allclose(scores.loc[row], list(tam[name].values()), atol=1e-3)


def test_the_fit_in_each_country_agrees_with_cdm(reference_data):
    cdm, path = reference(reference_data, "pisa06_read_2pl")
    options = {"items": "R*", "group": "cnt", "weights": "wgt", "person": "cnt,STIDSTD"}
    fit = itemgaps.calibrate(path, "2pl", se=False, **options).group_fit
    for name in "rmsd", "md":
        found = fit.pivot(index="item", columns="group", values=name)
        assert_allclose(found, pd.DataFrame(cdm[name]).reindex_like(found), atol=1e-3)


def test_item_rest_correlations_of_reversed_ratings_agree_with_psych(reference_data):
    psych, path = reference(reference_data, "bfi_scales")
    table = reference_data / "bfi_items.csv"
    result = itemgaps.calibrate(path, "graded", item_table=table, se=False)
    expected = {k: r for scale in psych["scales"].values() for k, r in scale["item_rest"].items()}
    assert result.item_fit.set_index("item")["item_rest"].to_dict() == pytest.approx(expected)
    assert result.flags.empty


def chances(item, model):
    """Scores by nodes, from an item's entry in the JSON."""
    logits = item["a"] * (NODES - np.reshape(item.get("thresholds", item.get("b")), (-1, 1)))
    if model in ("pcm", "gpcm"):
        return softmax(np.vstack([0 * NODES, logits.cumsum(axis=0)]), axis=0)
    at_least = item["c"] + (1 - item["c"]) * expit(logits)
    return -np.diff(at_least, axis=0, prepend=1, append=0)


@pytest.mark.parametrize("model", MODELS)
def test_each_statistic_is_its_definition_with_gaps_and_weights(model):
    rng = np.random.default_rng(1)
    frame = exam(rng, model, persons=400, items=8)
    scores, seen = frame.to_numpy() - frame.min().min(), rng.random(frame.shape) < 0.9
    weights = rng.uniform(0.5, 2, len(frame))
    result = itemgaps.calibrate(frame.where(seen).assign(w=weights), model, weights="w")
    curves = np.array([chances(item, model) for item in result.to_dict()["items"].values()])
    likelihood = np.where(seen[:, :, None], curves[np.arange(8), scores], 1).prod(axis=1)
    mass = likelihood * np.exp(-(NODES**2) / (2 * result.variance))
    mass *= (weights / mass.sum(axis=1))[:, None]

    points, curve = np.arange(curves.shape[1]), curves[0]
    counts = np.array([mass[seen[:, 0] & (scores[:, 0] == k)].sum(axis=0) for k in points])
    squares = (points[:, None] - points @ curve) ** 2
    variance = (curve * squares).sum(axis=0)
    infit = (counts * squares).sum() / (counts * variance).sum()
    outfit = (counts * squares / variance).sum() / counts.sum()
    excess = counts / counts.sum(axis=0) - curve
    rmsd = np.sqrt(np.average((excess**2).mean(axis=0), weights=mass.sum(axis=0)))
    found = result.item_fit.loc[0, ["infit", "outfit", "rmsd"]].tolist()
    assert_allclose(found, [infit, outfit, rmsd], atol=2e-3)

    slopes = np.gradient(curves, NODES, axis=2)
    information = seen @ (slopes**2 / curves).sum(axis=1)
    skew = seen @ (slopes * np.gradient(slopes, NODES, axis=2) / curves).sum(axis=1)
    equation = np.gradient(np.log(likelihood), NODES, axis=1) + skew / (2 * information)
    for person, (wle, se) in result.persons[["wle", "wle_se"]][:100].iterrows():
        assert np.interp(wle, NODES, equation[person]) == pytest.approx(0, abs=2e-3)
        assert np.interp(wle, NODES, information[person]) ** -0.5 == pytest.approx(se, rel=2e-3)


def test_one_candidate_is_scored_from_known_items(tmp_path):
    """Numerical integration over N(0, 1) gives the EAP 0.790, with the SD 0.744."""
    (bank := tmp_path / "bank.csv").write_text("item,b\nQ1,-0.5\nQ2,0.3\nQ3,0.9\nQ4,1.4\n")
    (path := tmp_path / "one.csv").write_text("id,Q1,Q2,Q3,Q4\nS1,1,1,0,1\n")
    command = "calibrate", path, "--items", "Q*", "--model", "rasch", "--anchors", bank
    assert "--population 0,1" in refusal(*command)
    printed = run(*command, "--population", "0,1", "--person-scores", tmp_path / "scores.csv")
    assert "S1 4 0.790 0.744" in " ".join(printed.split()) and "reliability" not in printed
    assert_allclose(pd.read_csv(tmp_path / "scores.csv")[["eap", "eap_se"]], [[0.790, 0.744]], 1e-3)


def test_a_class_gets_the_scores_that_it_had_in_the_calibration():
    frame = exam(np.random.default_rng(2), "gpcm", items=8)
    whole = itemgaps.calibrate(frame, "gpcm")
    few = itemgaps.calibrate(frame[:5], "gpcm", anchors=whole, population="anchors")
    columns = ["eap", "eap_se", "wle", "wle_se"]
    assert_allclose(few.persons[columns], whole.persons[columns][:5], atol=1e-3)
