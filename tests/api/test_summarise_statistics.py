"""A report's statistics against R's survey, mitools and lme4, and against a simulated truth."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analyst import run_json
from scipy import stats

import itemgaps

FIXTURES = Path(__file__).parents[1] / "fixtures"
FRAME = pd.read_csv(FIXTURES / "survey.csv")
SURVEY = json.loads((FIXTURES / "survey.json").read_text())
STRATIFIED = {"weights": "w", "strata": "stratum"}


def assert_matches(rows, name, factor=1.0):
    np.testing.assert_allclose(rows["estimate"], SURVEY[name]["estimate"], atol=1e-6)
    np.testing.assert_allclose(rows["se"], SURVEY[name]["se"], rtol=factor - 1 + 1e-5)


def test_a_stratified_sample_of_schools_matches_survey():
    found = itemgaps.summarise(FRAME, by="female", benchmarks=1, correlate="ses", **STRATIFIED)
    assert_matches(found.means[:1], "mean")
    assert_matches(found.means[1:], "groups")
    assert_matches(found.differences, "difference")
    for name in "sd", "benchmark_1", "correlation":
        assert_matches(found.tidy().query("statistic == @name and variable == 'overall'"), name)


@pytest.mark.parametrize("name, left", [("linear", "PV"), ("logistic", "I(PV >= 1)")])
def test_regressions_match_survey(name, left):
    """Our variances have Stata's factor (n - 1) / (n - k), which survey leaves out."""
    options = {"formula": f"{left} ~ female", "logistic": name == "logistic", **STRATIFIED}
    factor = np.sqrt((len(FRAME) - 1) / (len(FRAME) - 2))
    assert_matches(itemgaps.summarise(FRAME, **options).regression, name, factor)


def test_alpha_matches_survey():
    items = FRAME.drop(columns=["PV1", "PV2", "PV3"])
    scales = itemgaps.summarise(items, scales={"A": "Q*"}, **STRATIFIED).scales
    assert_matches(scales.query("statistic == 'alpha'"), "alpha")


def test_a_random_intercept_matches_lmer():
    found = itemgaps.summarise(FRAME, formula="PV ~ ses + (1|school)")
    estimates = [*found.regression["estimate"], *found.variances["estimate"][:2]]
    assert estimates == pytest.approx(SURVEY["mixed"], abs=1e-5)


def test_crossed_groups_and_all_their_pairs():
    frame = FRAME.assign(area=FRAME["stratum"] % 2)
    means = frame.groupby(["area", "female"])[["PV1", "PV2", "PV3"]].mean().mean(axis=1).to_numpy()
    within = itemgaps.summarise(frame, by="area*female")
    assert within.means["level"].tolist() == ["all", "0, 0", "0, 1", "1, 0", "1, 1"]
    np.testing.assert_allclose(within.differences["estimate"], means[1::2] - means[::2])
    pairs = itemgaps.summarise(frame, by="area*female", pairs=True).differences
    earlier, later = np.triu_indices(4, 1)
    np.testing.assert_allclose(pairs["estimate"], means[later] - means[earlier])
    np.testing.assert_allclose(pairs["se"][[0, 5]], within.differences["se"])


@pytest.mark.parametrize("schools", [3, 5, 10])
def test_a_group_in_few_equal_schools_has_the_t_interval_of_their_means(schools):
    """That interval is exact, whatever the share of the variance between schools."""
    school = np.repeat(np.arange(40), 20)
    y = np.random.default_rng(schools).normal(size=800)
    frame = pd.DataFrame({"school": school, "private": 1 * (school < schools), "y": y})
    means = y.reshape(40, 20).mean(axis=1)[:schools]
    row = itemgaps.summarise(frame, "y", by="private").means.iloc[-1]
    assert [row["lower"], row["upper"]] == pytest.approx(
        stats.ttest_1samp(means, 0).confidence_interval(), abs=0.01 * row["se"]
    )


def test_percentiles_and_the_intraclass_correlation_have_honest_errors():
    """In 150 samples the SD of the estimates is known to 6%, so a fifth is three times that."""
    rng, school, rows = np.random.default_rng(0), np.repeat(np.arange(60), 10), []
    weights = rng.lognormal(0, 0.3, 60)[school]
    for _ in range(150):
        y = rng.normal(0, 0.5, 60)[school] + rng.normal(0, 0.75**0.5, 600)
        frame = pd.DataFrame({"school": school, "w": weights, "y": y})
        found = itemgaps.summarise(frame, "y", percentiles=[10, 50], icc="school", weights="w")
        rows.append(pd.concat([found.distribution[1:], found.variances[2:]])[["estimate", "se"]])
    estimates, errors = np.transpose(rows, (2, 0, 1))
    assert estimates.mean(axis=0) == pytest.approx([stats.norm.ppf(0.1), 0, 0.25], abs=0.025)
    assert errors.mean(axis=0) == pytest.approx(estimates.std(axis=0), rel=0.2)


@pytest.mark.parametrize("se, flags", [("se", []), ("se_first_pv", ["--first-only"])])
def test_timss_2011_matches_survey_with_no_option_for_its_design(reference_data, se, flags):
    expected = json.loads((reference_data / "timss11_aut_stats.json").read_text())
    command = ["summarise", reference_data / expected["data"], "--values=ASMMAT", *flags]
    found = run_json(
        *command,
        *("--by=female", "--percentiles=5,25,50,75,95", "--benchmarks=400,475,550,625"),
        *("--correlate=ASSSCI", "--icc=IDSCHOOL", "--formula=ASMMAT ~ ASSSCI + female"),
    )
    odds = run_json(*command, "--logistic", "--formula=I(ASMMAT >= 550) ~ female")
    pairs = [
        (found["correlations"][0], expected["correlation"]),
        *zip(found["regression"], expected["regression"].values(), strict=True),
        *zip(odds["regression"], expected["logistic"].values(), strict=True),
    ]
    for row in found["distribution"]:
        group = expected[{"all": "overall", "0": "male", "1": "female"}[row["level"]]]
        kind, _, at = row["statistic"].partition("_")
        sets = {"percentile": group["percentiles"], "benchmark": group["at_or_above"]}
        pairs.append((row, sets[kind][at] if at else group["sd"]))
    assert len(pairs) == 36
    for ours, theirs in pairs:
        wanted = theirs["estimate"], theirs[se]
        assert (ours["estimate"], ours["se"]) == pytest.approx(wanted, abs=1e-6)
    icc = found["variances"][2]["unweighted"]
    assert icc == pytest.approx(expected["icc"]["estimate"], abs=1e-5)


def test_timss_2023_gives_the_official_mean_and_error(reference_data):
    found = run_json(
        "summarise", reference_data / "bsanzlm8.rdata", "--values=BSMMAT", "--by=ITSEX"
    )
    overall = found["means"][0]
    assert (overall["estimate"], overall["se"]) == pytest.approx((485.490, 4.065), abs=5e-4)
    assert found["labels"]["ITSEX"]["1"] == "Girl"


def test_the_big_fives_alphas_match_psych(reference_data):
    expected = json.loads((reference_data / "bfi_scales.json").read_text())["scales"]
    files = reference_data / "bfi_wide.csv.gz", "--item-table", reference_data / "bfi_items.csv"
    rows = [r for r in run_json("summarise", *files)["scales"] if r["statistic"] in ("alpha", "H")]
    assert len(rows) == 10
    for row in rows:
        assert row["estimate"] == pytest.approx(expected[row["scale"]][row["statistic"]], abs=1e-8)


def test_intervals_keep_to_the_possible_values():
    rng = np.random.default_rng(0)
    y = rng.normal(size=120)
    frame = pd.DataFrame({"school": np.arange(120) // 10, "y": y})
    found = itemgaps.summarise(frame, values="y", icc="school", benchmarks=np.sort(y)[[1, -1]])
    rows = found.tidy().set_index("statistic")
    shares = rows.filter(like="benchmark", axis=0)
    assert (shares["upper"].iloc[0], shares["lower"].iloc[1]) == (1, 0)
    assert rows.loc["icc", "lower"] == 0 > rows.loc["mean", "lower"]
