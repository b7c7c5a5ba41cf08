"""Advice on item scores."""

import hashlib
import html
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analyst import run_json
from page_checks import PHONE, check_page, unfold
from report_tools import files_in

import itemgaps
from itemgaps.advice import judging, odds_ratios, rounds
from itemgaps.advice import scores as advise_scores
from itemgaps.advice.findings import Findings
from itemgaps.advice.sensitivity import crossing
from itemgaps.ampute.mechanisms import mcar
from itemgaps.ampute.own_gaps import own_gaps
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.design_file import read_design
from itemgaps.generate.multilevel import multilevel
from itemgaps.own_data.scores import DIRECT
from itemgaps.report.outcome import Outcome
from itemgaps.report.verdict import Verdict
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study

FORMULA = "score ~ gender + type + (1|person) + (1|school) + (1|item)"
QUICK = {"methods": "two_way", "replications": 10, "cores": 1}


def long_file(rate, **size):
    rng = np.random.default_rng(1)
    data = mcar(*multilevel(rng, rng, **size), rng, rate=rate)
    ids = {n: [f"{n}-{k}" for k in data.column(n).codes] for n in ("person", "school", "item")}
    covariates = {name: data.column(name) for name in ("gender", "type")}
    return pd.DataFrame({**ids, **covariates, "score": np.where(data.observed, data.score, np.nan)})


@pytest.fixture(scope="module", autouse=True)
def less_work():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(advise_scores, "_IMPUTATIONS", (10, 10))
        patch.setattr(judging, "_FOLLOW_UP", 400)
        yield


@pytest.fixture(scope="module")
def small():
    return long_file(0.3, persons=60, schools=10, items=12)


@pytest.fixture(scope="module")
def quick(small, tmp_path_factory):
    return itemgaps.advise(small, FORMULA, out=tmp_path_factory.mktemp("advice"), **QUICK)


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


def test_the_estimates_at_an_odds_ratio_are_those_of_fit(small, quick):
    shifted = quick.sensitivity
    for ratio in 1, 10:
        theirs = itemgaps.fit(small, FORMULA, odds_ratio=ratio, imputations=shifted.imputations)
        ours = shifted.estimates.query("odds_ratio == @ratio and kind == 'coefficient'")
        numbers = ["estimate", "se"]
        assert ours[numbers].to_numpy() == pytest.approx(theirs.tidy()[numbers].to_numpy())
    assert f"{theirs.omitted_wrong:.0%} at 10" in shifted.meaning
    assert shifted.meaning in quick.page.read_text()


def test_the_true_odds_ratio_recovers_the_complete_data(tmp_path):
    whole = long_file(0, persons=300, schools=10, items=12)
    odds = np.where(whole["score"] == 0, 1, 1 / 10) * np.where(whole["gender"], 1.5, 0.1)
    omitted = np.random.default_rng(2).random(len(whole)) < odds / (1 + odds)
    with_gaps = whole.assign(score=whole["score"].mask(omitted))
    shifted = itemgaps.advise(with_gaps, FORMULA, out=tmp_path, **QUICK).sensitivity
    complete = itemgaps.fit(whole, FORMULA).tidy().set_index("term").loc["gender"]
    errors = shifted.wide().loc["gender"] - complete["estimate"]
    assert abs(errors[10]) < complete["se"] < errors[1] / 3
    assert shifted.tipping_points.set_index("parameter")["biased_from"]["gender"] < 1.5


def test_the_noise_of_the_imputations_is_no_shift(small, tmp_path, monkeypatch):
    """A covariate that is drawn adds noise, and an odds ratio of next to 1 moves nothing."""
    monkeypatch.setattr(odds_ratios, "_ODDS_RATIOS", (1.001, 1.002, 1.003))
    monkeypatch.setattr(advise_scores, "_IMPUTATIONS", (5, 5))
    lacking = small.assign(gender=small["gender"].mask(small.index // 12 % 3 == 0))
    shifted = itemgaps.advise(lacking, FORMULA, out=tmp_path, **QUICK).sensitivity
    rows = shifted.estimates
    assert (rows["shift"].abs() > rows["parameter"].map(shifted.margins)).any()
    assert np.isinf(shifted.tipping_points["biased_from"]).all()


def test_responses_that_were_not_reached_are_shifted_on_request(small, tmp_path):
    options = {"not_reached": 6, "out": tmp_path, **QUICK}
    assert itemgaps.advise(small.fillna(6), FORMULA, **options).sensitivity is None
    options |= {"odds_ratio": 10, "shift_not_reached": True}
    intercept = itemgaps.advise(small.fillna(6), FORMULA, **options).sensitivity.wide().iloc[0]
    assert intercept[10] < intercept[1] - 0.3


def test_the_advice_opens_with_a_command_that_gives_its_estimates(small, tmp_path):
    small.fillna(-9).to_csv(path := tmp_path / "my scores.csv", index=False)
    options = "--omitted", "-9", "--methods", "two_way", "--replications", 10, "--cores", 1
    advice = run_json("advise", path, "--formula", FORMULA, "--out", tmp_path, *options)
    use = advice["recommendation"]
    fitted = run_json(*shlex.split(use["command"])[1:])
    own = pd.DataFrame(advice["estimates"]).set_index("method").loc[use["method"]]
    assert own["estimate"][:3].tolist() == pytest.approx(
        [term["estimate"] for term in fitted["fixed"].values()]
    )
    opening = html.unescape((tmp_path / "advice.html").read_text()).partition("<section")[0]
    assert f"<h1>Use {use['method'].replace('_', ' ')}</h1>" in opening
    assert use["command"] in re.sub("</?span>", "", opening)


def test_the_follow_up_decides_what_was_open(tmp_path):
    few_gaps = long_file(0.05, persons=60, schools=10, items=12)
    formula = "score ~ type + (1|person)"
    first = itemgaps.advise(few_gaps, formula, out=tmp_path, **QUICK | {"methods": DIRECT})
    assert str(first).startswith(f"Use {DIRECT}.")
    assert first.findings.overall == {DIRECT: Verdict.UNDECIDED}
    second = eval(first.follow_up, {"itemgaps": itemgaps, "data": few_gaps})
    assert second.findings.overall == {DIRECT: Verdict.HOLDS}
    assert second.follow_up is None
    assert first.page.exists()
    assert second.page != first.page


def test_replications_go_to_the_open_verdicts_whatever_the_cores(small, tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "FIRST_ROUND", (20, 20))
    monkeypatch.setattr(rounds, "_FURTHER_SECONDS", 0.2)
    one, two = (
        itemgaps.advise(small, FORMULA, out=tmp_path, methods="score_wrong", cores=cores)
        for cores in (1, 2)
    )
    pd.testing.assert_frame_equal(one.tidy(), two.tidy())
    spent = one.tidy().groupby("method")["replications"].max()
    assert spent.to_dict() == {DIRECT: 127, "score_wrong": 20}
    study = load_study(one.study)
    at_once = Findings(Outcome(study, simulate(study)), one.findings.family)
    pd.testing.assert_frame_equal(at_once.judged, one.findings.judged)


def test_the_real_estimates_are_those_of_fit(kadengye):
    ours = kadengye.trial.estimates.query("method == 'multilevel'")[["estimate", "se"]][:3]
    theirs = itemgaps.fit(long_file(0.5), FORMULA, method="multilevel").tidy()[["estimate", "se"]]
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy())


def test_no_name_from_the_code_reaches_the_page(quick):
    text = re.sub(r"<(style|pre).*?</\1>|<[^>]*>", " ", quick.page.read_text(), flags=re.DOTALL)
    assert "person variance" in text
    assert not re.findall(r"`|\b\w+_\w+", re.sub(r"\w+=\S+", "", text))


def test_the_page_can_be_read_on_a_phone_and_on_paper(quick, tab):
    tab.goto(quick.page.as_uri())
    check_page(tab)
    unfold(tab, PHONE)
    badges = tab.locator(".scroll td:first-of-type .verdict").all()
    assert max(box["x"] + box["width"] for box in (b.bounding_box() for b in badges)) <= PHONE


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


def test_the_same_seed_gives_the_same_page(small, tmp_path):
    def page(**options):
        advice = itemgaps.advise(small, FORMULA, out=tmp_path, **QUICK | options)
        return hashlib.sha256(advice.page.read_bytes()).hexdigest()

    assert page() == page() != page(seed=1)


def test_run_repeats_the_study_with_the_same_numbers(small, tmp_path, forking):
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


def test_a_level_that_looks_like_markup_stays_text(small, tmp_path):
    hostile = small.assign(type=small["type"].map({0: "a", 1: "b<script>$x$"}))
    page = itemgaps.advise(hostile, FORMULA, out=tmp_path, **QUICK).page.read_text()
    assert "<script>" not in page
    assert "typeb&lt;script&gt;$x$" in page


def test_a_file_too_large_leaves_a_study_for_a_cluster(small, tmp_path, monkeypatch):
    (tmp_path / "advice.html").write_text("of an earlier run")
    monkeypatch.setattr(judging, "MOST_RESPONSES", 0)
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
        itemgaps.advise(given, formula + groups, out=tmp_path / str(k), **QUICK).trial
        for k, formula in enumerate(formulas)
    )
    numbers = ["estimate", "se"]
    assert written.estimates[numbers].to_numpy() == pytest.approx(
        computed.estimates[numbers].to_numpy(), nan_ok=True
    )
    truths = [t.findings.outcome.measure("truth")["value"].to_numpy() for t in (written, computed)]
    assert truths[0] == pytest.approx(truths[1])
    assert set(written.findings.judged["parameter"]) == set(written.estimates["parameter"])
    assert set(written.findings.judged["replications"]) == {10}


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
