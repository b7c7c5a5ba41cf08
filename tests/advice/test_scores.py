"""Advice on item scores."""

import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report_tools import files_in

import itemgaps
from itemgaps.advice import scores as advise_scores
from itemgaps.advice.sensitivity import crossing
from itemgaps.ampute.mechanisms import mcar
from itemgaps.ampute.own_gaps import own_gaps
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.design_file import read_design
from itemgaps.generate.multilevel import multilevel
from itemgaps.report.verdict import Verdict
from itemgaps.study.spec.load import load_study

FORMULA = "score ~ gender + type + (1|person) + (1|school) + (1|item)"
QUICK = {"methods": "two_way", "replications": 10, "cores": 1}


def long_file(rate, **size):
    rng = np.random.default_rng(1)
    data = mcar(*multilevel(rng, rng, **size), rng, rate=rate)
    ids = {n: [f"{n}-{k}" for k in data.column(n).codes] for n in ("person", "school", "item")}
    covariates = {name: data.column(name) for name in ("gender", "type")}
    return pd.DataFrame({**ids, **covariates, "score": np.where(data.observed, data.score, np.nan)})


@pytest.fixture(scope="module")
def small():
    return long_file(0.3, persons=60, schools=10, items=12)


@pytest.fixture(scope="module")
def kadengye(tmp_path_factory):
    methods = "multilevel,simple_random,adjusted_random,item_mean,regression"
    out = tmp_path_factory.mktemp("advice")
    return itemgaps.advise(long_file(0.5), FORMULA, out=out, methods=methods, replications=100)


@pytest.mark.parametrize("method", ["direct_likelihood", "multilevel"])
def test_kadengyes_design_finds_the_likelihood_methods_safe(kadengye, method):
    rows = kadengye.tidy().query("odds_ratio == '1' and method == @method")
    bias = rows.query("quantity == 'bias'").set_index("parameter")["verdict"]
    assert "unsafe" not in set(rows["verdict"])
    assert set(bias[["intercept", "gender", "type", "var_person"]]) == {"safe"}


@pytest.mark.parametrize("method", ["simple_random", "adjusted_random", "item_mean", "regression"])
def test_kadengyes_design_finds_the_others_unsafe_for_the_person_variance(kadengye, method):
    assert kadengye.findings.grid()["var_person"][method] is Verdict.FAILS


def test_omitting_wrong_answers_inflates_the_intercept_by_the_selection_odds(kadengye):
    """At half missing, an odds ratio of 3 shifts each logit by about log(3) / 2."""
    rows = kadengye.tidy().query("method == 'direct_likelihood' and parameter == 'intercept'")
    shift = rows.query("quantity == 'bias'").set_index("odds_ratio")["difference"]
    assert shift["3"] == pytest.approx(np.log(3) / 2, abs=0.05)
    assert (
        1
        < kadengye.findings.tipping_points.set_index("parameter")["biased_from"]["intercept"]
        < 1.5
    )


def test_the_real_estimates_are_those_of_fit(kadengye):
    ours = kadengye.findings.estimates.query("method == 'multilevel'")[["estimate", "se"]][:3]
    theirs = itemgaps.fit(long_file(0.5), FORMULA, method="multilevel").tidy()[["estimate", "se"]]
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy())


def test_no_id_reaches_the_page_or_the_design(kadengye):
    assert "person-" not in kadengye.page.read_text()
    design = pd.read_parquet(kadengye.page.with_name("advice_design.parquet"))
    assert not design.astype(str).stack().str.contains("person-|school-").any()
    assert set(design["gap"]) == {0, -1}


def test_gaps_by_design_stay_and_the_others_keep_their_place_or_number(small, tmp_path):
    given = small[(small.index % 12) // 4 != small.index // 12 % 3]
    given = given.assign(score=given["score"].fillna(9))
    advice = itemgaps.advise(
        given, FORMULA, out=tmp_path, omitted=9, empty="not-administered", **QUICK
    )
    population, rng = load_study(advice.study).conditions[0].population, np.random.default_rng(0)
    data, truth = population.function(rng, rng, **population.settings)
    design, omitted = population.settings["design"], (given["score"] == 9).to_numpy()
    assert len(read_design(design).score) == len(given)
    assert np.array_equal(~own_gaps(data, truth, rng, design=design).observed, omitted)
    tilted = own_gaps(data, truth, rng, design=design, odds_ratio=10)
    assert len(tilted.gaps) == omitted.sum()
    assert data.score[tilted.gaps].mean() < data.score.mean() - 0.15


def test_the_same_seed_gives_the_same_page_on_any_cores(small, tmp_path):
    def page(folder, **options):
        advice = itemgaps.advise(small, FORMULA, out=tmp_path / folder, **QUICK | options)
        return hashlib.sha256(advice.page.read_bytes()).hexdigest()

    assert page("a") == page("b", cores=2) == page("a") != page("c", seed=1)


def test_run_repeats_the_study_with_the_same_numbers(small, tmp_path):
    advice = itemgaps.advise(small, FORMULA, out=tmp_path, **QUICK)
    command = [
        Path(sys.executable).with_name("itemgaps"),
        "run",
        advice.study,
        "--out",
        tmp_path / "more",
    ]
    subprocess.run(command, check=True, capture_output=True)
    performance = pd.read_csv(tmp_path / "more/reports/studies/study/performance.csv")
    theirs = performance.query("measure == 'shift' and method != 'complete_data'")["value"]
    ours = advice.tidy().query("quantity == 'bias'")["difference"]
    assert theirs.to_numpy() == pytest.approx(ours.to_numpy(), rel=1e-3, abs=1e-9)


def test_the_default_says_what_it_chose(small, tmp_path, monkeypatch):
    monkeypatch.setattr(advise_scores, "_SECONDS", 0)
    advice = itemgaps.advise(small, FORMULA, out=tmp_path, methods="two_way", cores=1)
    assert "Chose 20 replications" in str(advice)


def test_a_level_that_looks_like_markup_stays_text(small, tmp_path):
    hostile = small.assign(type=small["type"].map({0: "a", 1: "b<script>$x$"}))
    page = itemgaps.advise(hostile, FORMULA, out=tmp_path, **QUICK).page.read_text()
    assert "<script>" not in page
    assert "typeb&lt;script&gt;$x$" in page


@pytest.mark.parametrize("limit", ["_RESPONSES_A_CORE", "_MOST_SECONDS"])
def test_a_file_too_large_leaves_a_study_for_a_cluster(limit, small, tmp_path, monkeypatch):
    (tmp_path / "advice.html").write_text("of an earlier run")
    monkeypatch.setattr(advise_scores, limit, 0)
    with pytest.raises(InputError, match=r"`replications`.*itemgaps run"):
        itemgaps.advise(small, FORMULA, out=tmp_path, cores=1, methods="two_way")
    assert load_study(tmp_path / "study.yaml").replications == 100
    assert {path.name for path in tmp_path.iterdir()} == {"study.yaml", "advice_design.parquet"}


def test_deletion_is_never_called_safe(small, tmp_path):
    assert "complete_cases" not in advise_scores.METHODS
    with pytest.raises(InputError, match="flatters deletion"):
        itemgaps.advise(small, FORMULA, out=tmp_path, methods="complete_cases")


def test_a_file_without_gaps_is_sent_to_fit(small, tmp_path):
    with pytest.raises(InputError, match=r"no gaps.*itemgaps fit"):
        itemgaps.advise(small.fillna(0), FORMULA, out=tmp_path)


def test_a_model_without_estimates_gets_its_reason(small, tmp_path):
    separated = small.assign(score=small["score"].mask(small["score"].notna(), small["gender"]))
    with pytest.raises(EstimationError, match=r"separation|did not converge"):
        itemgaps.advise(separated, FORMULA, out=tmp_path)


def test_an_edited_study_file_is_never_overwritten(small, tmp_path):
    study = itemgaps.advise(small, FORMULA, out=tmp_path, **QUICK).study
    study.write_text(edited := study.read_text().replace("replications: 10", "replications: 99"))
    with pytest.raises(InputError, match="edited by hand"):
        itemgaps.advise(small, FORMULA, out=tmp_path, **QUICK)
    assert study.read_text() == edited


def test_a_crossing_is_interpolated_in_the_log_odds():
    ratios = pd.Series(["1", "4", "16"])
    assert crossing(ratios, pd.Series([3.0, 1.0, -1.0])) == pytest.approx(8)
    assert crossing(ratios, pd.Series([3.0, 2.0, 1.0])) == np.inf


def test_expressions_give_the_advice_of_the_columns_that_they_compute(small, tmp_path):
    age = small["person"].str[7:].astype(int) % 7
    given = small.assign(**{"age, years": age}, square=(age - 1) ** 2, old=(age > 3) * 1)
    groups = " + (1|person) + (1|item)"
    formulas = (
        "score ~ I((`age, years` - 1)^2) + I(`age, years` > 3) + factor(gender)",
        "score ~ square + old + gender",
    )
    written, computed = (
        itemgaps.advise(given, formula + groups, out=tmp_path / str(k), **QUICK).findings
        for k, formula in enumerate(formulas)
    )
    numbers = ["estimate", "se"]
    assert written.estimates[numbers].to_numpy() == pytest.approx(
        computed.estimates[numbers].to_numpy(), nan_ok=True
    )
    truths = [found.outcome.measure("truth")["value"].to_numpy() for found in (written, computed)]
    assert truths[0] == pytest.approx(truths[1])
    assert set(written.judged["parameter"]) == set(written.estimates["parameter"])
    assert set(written.judged["replications"]) == {10}


@pytest.mark.parametrize("term", ["person", "as.factor(person)", "I(person == 'person-3')"])
def test_no_coefficient_may_name_a_person(term, small, tmp_path):
    with pytest.raises(InputError, match=r"write \(1\|person\)"):
        itemgaps.advise(small, f"score ~ {term} + (1|item)", out=tmp_path, **QUICK)


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_interrupted_run_leaves_the_folder_as_it_was(small, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        itemgaps.advise(small, FORMULA, out=tmp_path / "new", progress=interrupt, **QUICK)
    assert not (tmp_path / "new").exists()
    itemgaps.advise(small, FORMULA, out=tmp_path, **QUICK)
    before = files_in(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        itemgaps.advise(small[12:], FORMULA, out=tmp_path, progress=interrupt, seed=1, **QUICK)
    assert files_in(tmp_path) == before
