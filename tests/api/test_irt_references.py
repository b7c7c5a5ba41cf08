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


def reference(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def assert_items(ours, theirs, within):
    assert ours["items"].keys() == theirs["item_parameters"].keys()
    for item, expected in theirs["item_parameters"].items():
        found = ours["items"][item]
        b = found.get("thresholds", found.get("b"))
        if found["a"] < 0:  # the references recode reversed items
            b = b[::-1]
        assert abs(found["a"]) == pytest.approx(expected["a"], abs=within), item
        assert b == pytest.approx(expected["b"], abs=within), item


def covariance(ours, scales):
    return np.array([[ours["covariance"][one][other] for other in scales] for one in scales])


GROUPS = {
    f"pirls4_omit_{kind}_{model}": ["--group", "country", "--omitted", 9, "--wrong", wrong]
    for kind, wrong in [("missing", "none"), ("wrong", "omitted")]
    for model in ("rasch", "2pl")
} | {"pisa06_read_2pl": ["--group", "cnt", "--weights", "wgt", "--person", "cnt,STIDSTD"]}


@pytest.mark.parametrize("name", GROUPS)
def test_groups_agree_with_tam(name, reference_data, json_of):
    tam = reference(reference_data, name)
    options = ["--items", "R*", "--model", tam["model"], "--no-se", *GROUPS[name]]
    ours = json_of("calibrate", reference_data / tam["data"], *options)
    assert (ours["n_obs"], list(ours["groups"])) == (tam["n_obs"], list(tam["groups"]))
    assert ours["loglik"] == pytest.approx(tam["loglik"], abs=1e-3)
    assert_items(ours, tam, 1e-3)
    for level, expected in tam["groups"].items():
        found = ours["groups"][level]
        assert found["n"] == expected["n"]
        moments = [found["mean"], np.sqrt(found["variance"])]
        assert_allclose(moments, [expected["mean"], expected["sd"]], atol=1e-3)


def test_the_propensity_model_agrees_with_direct_maximisation(reference_data, json_of):
    exact = reference(reference_data, "pirls4_holman_glas")
    options = ["--items", "R*", "--omitted", 9, "--model", "rasch", "--propensity", "--no-se"]
    ours = json_of("calibrate", reference_data / exact["data"], *options)
    assert ours["loglik"] == pytest.approx(exact["loglik"], abs=1e-2)
    assert_items(ours, exact, 2e-3)
    assert_allclose(covariance(ours, ["ability", "answering"]), exact["cov"], atol=2e-3)
    assert any("lower ability omit more" in note and "0.41" in note for note in ours["notes"])


@pytest.mark.parametrize(
    ("name", "items"),
    [
        ("bfi_n_graded", ["--items", "N*"]),
        ("bfi_n_gpcm", ["--items", "N*"]),
        ("bfi_ne_graded", ["--scale", "Neuroticism=N*", "--scale", "Extraversion=E*"]),
    ],
)
def test_ratings_in_their_own_coding_agree_with_mirt(name, items, reference_data, json_of):
    mirt = reference(reference_data, name)
    options = [*items, "--model", mirt["model"], "--no-se"]
    ours = json_of("calibrate", reference_data / mirt["data"], *options)
    assert ours["loglik"] == pytest.approx(mirt["loglik"], abs=1e-2)
    assert_items(ours, mirt, 2e-3)
    scales = mirt.get("dimensions", ["ability"])
    assert_allclose(covariance(ours, scales), mirt.get("cov", [[1]]), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "table", "scales"),
    [
        ("timss11_aut_rasch3", "timss11_aut_items.csv", ["--scale", "content"]),
        ("bfi_graded5", "bfi_items.csv", []),
    ],
)
def test_more_than_two_scales_are_close_to_the_exact_fit(
    name, table, scales, reference_data, json_of
):
    """Expectation propagation stands in for the full grid, hence the wider tolerances."""
    exact = reference(reference_data, name)
    options = ["--item-table", reference_data / table, *scales, "--model", exact["model"]]
    ours = json_of("calibrate", reference_data / exact["data"], *options, "--no-se")
    loglik = exact.get("loglik_finer_grid", exact["loglik"])
    assert ours["loglik"] == pytest.approx(loglik, abs=0.002 * exact["n_persons"])
    assert_items(ours, exact, 0.03)
    found, expected = covariance(ours, exact["dimensions"]), np.array(exact["cov"])
    assert_allclose(np.diag(found), np.diag(expected), rtol=0.03)
    correlations = [m / np.sqrt(np.outer(np.diag(m), np.diag(m))) for m in (found, expected)]
    assert_allclose(*correlations, atol=0.01)


def test_a_timss_file_is_calibrated_as_it_is_released(reference_data, json_of):
    scales = ["--scale", "math=ME*", "--scale", "science=SE*"]
    file = reference_data / "bsanzlm8.rdata"
    ours = json_of("calibrate", file, *scales, "--weights", "TOTWGT", "--propensity", "--no-se")
    listed = pd.read_csv(reference_data / "bsanzlm8_items.csv")["item"]
    math = {name for name, item in ours["items"].items() if item["scale"] == "math"}
    assert (ours["model"], math) == ("2pl + gpcm + rasch", set(listed))
    # The official plausible values correlate .857, and the disattenuated scores .90.
    assert 0.83 < ours["correlation"]["math"]["science"] < 0.92
