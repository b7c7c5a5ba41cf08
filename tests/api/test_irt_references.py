"""The commands against TAM and mirt on real data, at the tolerances of the references."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

NAMES = ["lsat7_rasch", "lsat7_2pl", "timss_aus_twn_pcm", "pisa_math_latreg", "timss11_aut_rasch"]


@pytest.mark.parametrize("name", NAMES)
def test_calibrate_agrees_with_tam(name, reference_data, json_of, tmp_path):
    tam = json.loads((reference_data / f"{name}.json").read_text())
    options = ["--items", ",".join(tam["items"]), "--person-scores", tmp_path / "eap.csv"]
    if "coefficients" in tam:
        options += ["--covariates", ",".join(tam["coefficients"])]
    ours = json_of("calibrate", reference_data / tam["data"], "--model", tam["model"], *options)

    assert ours["converged"]
    assert (ours["n_persons"], ours["n_obs"]) == (tam["n_persons"], tam["n_obs"])
    assert_allclose([ours["loglik"], ours["variance"]], [tam["loglik"], tam["variance"]], 0, 1e-3)
    for item, expected in tam["items"].items():
        found = ours["items"][item]
        assert found["a"] == pytest.approx(expected["a"], abs=1e-3)
        if "thresholds" in expected:
            assert found["thresholds"] == pytest.approx(expected["thresholds"], abs=1e-3)
        else:
            assert -found["a"] * found["b"] == pytest.approx(expected["d"], abs=1e-3)
    for term, expected in tam.get("coefficients", {}).items():
        found = ours["coefficients"][term]
        assert found["estimate"] == pytest.approx(expected, abs=1e-3)
        assert found["se"] == pytest.approx(tam["glmer_agq25"]["se_hessian"][term], rel=5e-3)
    scores = pd.read_csv(tmp_path / "eap.csv").head(10)
    assert_allclose(scores["eap"], tam["eap_first_rows"]["mean"], atol=1e-3)
    assert_allclose(scores["eap_se"], tam["eap_first_rows"]["sd"], atol=1e-3)


@pytest.fixture(scope="module")
def simulated(reference_data):
    return json.loads((reference_data / "simulated_3pl.json").read_text())


def test_the_3pl_agrees_with_mirt(simulated, reference_data, json_of):
    ours = json_of("calibrate", reference_data / "simulated_3pl.csv.gz", "--model", "3pl")
    mirt, within = simulated["calibration"], simulated["suggested_tolerances"]
    assert ours["loglik"] == pytest.approx(mirt["log_likelihood"], abs=within["log_likelihood"])
    for item in mirt["items"]:
        found = ours["items"][item["item"]]
        for name, factor in [("a", 1.7), ("b", 1), ("c", 1)]:
            assert found[name] / factor == pytest.approx(item[name], abs=within[name])


@pytest.mark.parametrize(("case", "bv2"), [("complete", "bv2"), ("bv2_masked", "bv2_masked")])
def test_the_latent_regression_agrees_with_tam(
    case, bv2, simulated, reference_data, json_of, tmp_path
):
    items = pd.DataFrame(simulated["calibration"]["items"])
    items.assign(a=items["slope"]).to_csv(tmp_path / "items.csv", index=False)
    options = ["--parameters", tmp_path / "items.csv", "--method", "dummy", "--items", "A01:G10"]
    file = reference_data / "simulated_3pl.csv.gz"
    ours = json_of("pv", file, "--background", f"bv1,bv3,{bv2}", *options)
    tam = simulated["latent_regression"][case]
    terms = ["intercept", "bv1_high", "bv3_high", "bv2_high", "bv2_missing"]
    expected = [tam["coefficients"][term] for term in terms if term in tam["coefficients"]]
    found = np.array([entry["estimate"] for entry in ours["coefficients"].values()])
    assert_allclose(found, expected, atol=1e-3)
    assert ours["variance"] == pytest.approx(tam["residual_variance"], abs=1e-3)
