"""The files that version 0.1.0 stored still open whole. The numbers are those that it printed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemgaps
from itemgaps.files.design_file import read_design
from itemgaps.files.item_file import read_items
from itemgaps.study.records import read_records
from itemgaps.study.results import StudyResults
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study

RELEASED = Path(__file__).parent / "fixtures" / "released"


@pytest.mark.parametrize("model", ["2pl", "3pl", "gpcm"])
def test_an_item_file_has_its_parameters(model):
    path = RELEASED / f"items_{model}.csv"
    items, stored = read_items(path).parameters, pd.read_csv(path)
    assert items.model_name == model
    assert items.names.tolist() == stored["item"].tolist()
    np.testing.assert_allclose(items.a, stored["a"], rtol=1e-12)
    np.testing.assert_allclose(items.b, stored.filter(regex=r"^b\d?$"), rtol=1e-12)
    np.testing.assert_allclose(items.c, stored.get("c", np.zeros(6)), rtol=1e-12)
    assert (items.mean, items.variance) == (0, 1)


def test_an_item_file_gives_the_same_regression():
    items = RELEASED / "items_gpcm.csv"
    result = itemgaps.pv(RELEASED / "credit.csv", background="female", parameters=items, omitted=9)
    female = result.to_dict()["coefficients"]["female"]
    assert [female["estimate"], female["se"]] == pytest.approx([0.629413, 0.221127], abs=1e-5)


def test_plausible_values_pool_to_the_same_means():
    means = pd.DataFrame(itemgaps.summarise(RELEASED / "pv.csv", by="female").to_dict()["means"])
    assert means["n"].tolist() == [120, 60, 60]
    np.testing.assert_allclose(means["estimate"], [-0.018482, -0.277265, 0.240302], atol=1e-6)
    np.testing.assert_allclose(means["se"], [0.133592, 0.156499, 0.191300], atol=1e-6)


def test_the_starter_study_has_its_conditions():
    study = load_study(RELEASED / "starter" / "study.yaml")
    assert (study.seed, study.replications) == (1, 200)
    assert study.methods == ("complete", "likelihood", "mine")
    assert study.factors == {"amputation.rate": ("0.15", "0.5"), "mechanism": ("MCAR", "MAR")}
    last = study.conditions[-1]
    assert last.amputation[0].settings == {"rate": 0.5, "covariate": "gender"}
    assert last.methods["mine"].step.options == {"imputations": 5, "weight": 2}


def test_the_study_of_an_advice_has_its_values_and_its_design():
    study = load_study(RELEASED / "advice" / "study.yaml")
    assert study.factors == {"odds_ratio": ("1", "1.5", "3", "10")}
    assert study.conditions[-1].amputation[0].options["odds_ratio"] == 10
    assert study.conditions[0].population.options["values"]["female"] == 0.730326

    design = read_design(RELEASED / "advice" / "advice_design.parquet")
    scores = pd.read_csv(RELEASED / "scores.csv")
    omitted = (scores.filter(like="Q") == 9).to_numpy()
    assert len(design.score) == omitted.size
    np.testing.assert_array_equal(design.score < 0, omitted[design.person, design.item])
    np.testing.assert_array_equal(design.persons["female"], scores["female"])


@pytest.mark.parametrize(
    ("name", "records", "sums"),
    [
        ("generate.records", 2, {"person": 17700, "score": 390, "ability": 9.010643}),
        ("generate.summary", 1, {"truth": 4.74, "drawn": 2}),
        ("ampute.records", 2, {"mask:score": 122, "values:score": -122}),
        ("analyse.records", 1, {"estimates": 12.089421, "variances": 3.823415, "boundary": 1}),
        ("pool.records", 1, {"estimate": 12.347748, "se": 6.458398, "fits": 8}),
    ],
)
def test_a_stage_file_has_its_arrays(name, records, sums):
    with (RELEASED / "records" / name).open("rb") as stream:
        found = [arrays for _, arrays in read_records(stream)]
    assert len(found) == records
    assert {key: np.nansum(found[-1][key]) for key in sums} == pytest.approx(sums, abs=1e-6)


def test_aggregated_results_have_all_their_rows():
    results = StudyResults.read(RELEASED / "aggregate")
    tables = results.performance, results.draws, results.design, results.failures, results.intervals
    assert list(map(len, tables)) == [132, 27, 11, 2, 24]
    bias = results.performance.query("parameter == 'gender' and measure == 'bias'")
    assert dict(zip(bias.method, bias.value, strict=True)) == pytest.approx(
        {"CD": 0.116108, "TW": 0.273380}, abs=1e-6
    )


def test_a_study_file_gives_the_same_numbers():
    now = simulate(load_study(RELEASED / "records" / "study.yaml")).performance
    stored = StudyResults.read(RELEASED / "aggregate").performance
    both = stored.merge(now, on=["method", "parameter", "measure"], how="left")
    # Each version stops within a hundredth of a standard error, by a path of its own.
    np.testing.assert_allclose(both["value_x"], both["value_y"], atol=1e-3)


def test_a_lone_two_point_item_is_calibrated_as_it_was():
    stored = pd.read_csv(RELEASED / "items_gpcm.csv")
    items = itemgaps.calibrate(RELEASED / "credit.csv", model="gpcm", omitted=9).tidy()
    assert items["item"].tolist() == stored["item"].tolist()
    assert items["a"].tolist() == pytest.approx(stored["a"].tolist(), rel=1e-4)


def test_given_parameters_settle_that_a_column_after_the_background_is_an_item():
    frame = pd.read_csv(RELEASED / "scores.csv")
    frame.insert(frame.columns.get_loc("Q6"), "age", frame.index + 20)
    with pytest.raises(itemgaps.InputError, match="Q6 may be no part of the test"):
        itemgaps.pv(frame, [], omitted=9)
    result = itemgaps.pv(frame, [], omitted=9, parameters=RELEASED / "items_2pl.csv")
    assert result.reading.n_items == 6


def test_anchors_settle_only_the_doubts_about_their_own_items():
    frame = pd.read_csv(RELEASED / "scores.csv")
    frame.insert(frame.columns.get_loc("Q2"), "age", frame.index + 20)
    frame["Q7"] = frame.index % 4
    with pytest.raises(itemgaps.InputError, match="Q7 may be no part of the test"):
        itemgaps.calibrate(frame, model="gpcm", omitted=9, anchors=RELEASED / "items_2pl.csv")
