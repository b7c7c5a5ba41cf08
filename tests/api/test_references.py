"""R's results on real data, through the command line, at the tolerances that come with them."""

import json

import numpy as np
import pandas as pd
import pytest
from analyst import refusal, run_json

import itemgaps

MIXED = ["verbagg", "verbagg_half", "pisa_math", "pirls_fra_omit_missing", "pirls_fra_omit_wrong"]
JACKKNIFE = ["--weights", "TOTWGT", "--jk-zone", "JKCZONE", "--jk-rep", "JKCREP"]


def reference(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def column(result, name):
    return {term: numbers[name] for term, numbers in result["fixed"].items()}


def assert_matches_glmer(result, expected):
    assert column(result, "estimate") == pytest.approx(expected["glmer"]["fixed"], abs=1e-3)
    assert result["variances"] == pytest.approx(expected["glmer"]["variances"], abs=1e-3)
    assert result["loglik"] == pytest.approx(expected["glmer"]["loglik"], abs=1e-3)
    assert result["n_obs"] == expected["n_obs"]
    assert result["converged"] is True


@pytest.mark.parametrize("name", MIXED)
def test_fit_matches_glmer_and_glmmtmb(reference_data, name):
    expected = reference(reference_data, name)
    command = ["fit", reference_data / expected["data"], "--formula", expected["formula"]]
    result = run_json(*command)
    assert_matches_glmer(result, expected)
    assert result["n_levels"] == expected["n_levels"]
    assert column(result, "se") == pytest.approx(expected["glmmTMB"]["se_hessian"], rel=0.005)
    conditional = run_json(*command, "--se", "conditional")
    assert column(conditional, "se") == pytest.approx(expected["glmer"]["se_rx"], rel=0.005)


def test_a_wide_file_gives_the_long_files_fit(reference_data):
    expected = reference(reference_data, "pisa_math")
    file = reference_data / "pisa_math_wide.csv"
    assert_matches_glmer(run_json("fit", file, "--formula", expected["formula"]), expected)


def test_pirls_shows_both_readings_of_its_omissions(reference_data, tmp_path):
    file, table = reference_data / "pirls_fra_wide.csv", tmp_path / "items.csv"
    items = pd.read_csv(file).columns[3:]
    formats = np.where(items.str[6] == "M", "MC", "CR")
    pd.DataFrame({"item": items, "format": formats}).to_csv(table, index=False)
    skipped = reference(reference_data, "pirls_fra_omit_missing")
    command = ["fit", file, "--formula", skipped["formula"], "--item-table", table]
    assert "'R31G01M' holds '9' (14 times; 4,252 in 35 items)" in refusal(*command)
    from_long = run_json("fit", reference_data / skipped["data"], "--formula", skipped["formula"])
    for result in run_json(*command, "--omitted", 9), from_long:
        assert_matches_glmer(result, skipped)
        assert_matches_glmer(
            result["scored_wrong"], reference(reference_data, "pirls_fra_omit_wrong")
        )


@pytest.mark.parametrize("subject, values", [("mathematics", "ASMMAT0*"), ("science", "ASSSCI0*")])
@pytest.mark.parametrize("se, flags", [("se", []), ("se_first_pv", ["--first-only"])])
def test_summarise_matches_survey_and_mitools(reference_data, subject, values, se, flags):
    expected = reference(reference_data, "timss11_aut_pv")
    options = ["--values", values, "--by", "female", "--formula", "pv ~ female", *JACKKNIFE]
    result = run_json("summarise", reference_data / expected["data"], *options, *flags)
    rows = [*result["means"], *result["differences"], *result["regression"]]
    names = ["overall", "male", "female", "female_minus_male", "male", "female_minus_male"]
    for row, name in zip(rows, names, strict=True):
        assert row["estimate"] == pytest.approx(expected[subject][name]["estimate"], abs=1e-6)
        assert row["se"] == pytest.approx(expected[subject][name][se], abs=1e-6)
    assert [row["n"] for row in result["means"]] == [4668, 2388, 2280]


def test_rubins_rules_match_mice(reference_data):
    fields = {"qbar": "estimate", "ubar": "within", "b": "between", "t": "total", "df": "df"}
    fields |= {"r": "relative_increase", "fmi": "fraction_missing"}
    cases = reference(reference_data, "pooling")["cases"]
    assert len(cases) == 7
    for case in cases.values() if isinstance(cases, dict) else cases:
        pooled = itemgaps.rubin(case["estimates"], case["variances"], float(case["df_complete"]))
        for theirs, ours in fields.items():
            assert getattr(pooled, ours) == pytest.approx(float(case[theirs]), rel=1e-8, abs=1e-8)


@pytest.mark.parametrize(
    "file, items",
    [
        ("lsat7_wide.csv", 5),
        ("pisa_math_wide.csv", 11),
        ("timss_aus_twn_wide.csv", 11),
        ("timss11_aut_wide.csv.gz", 174),
        ("simulated_3pl.csv.gz", 70),
        ("verbagg.csv.gz", 24),
    ],
)
def test_the_items_are_found_without_flags(reference_data, file, items):
    assert len(run_json("describe", reference_data / file)["items"]) == items


def test_timss_booklets_are_not_imputed(reference_data, tmp_path):
    command = ["impute", reference_data / "timss11_aut_wide.csv.gz", "--out", tmp_path / "out"]
    assert "--booklet IDBOOK" in refusal(*command)
    assert not (tmp_path / "out").exists()
    described = run_json("describe", command[1], "--booklet", "IDBOOK")["responses"]
    assert described["not_administered"] > 0.99 * (4668 * 174 - described["observed"])
