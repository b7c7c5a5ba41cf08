"""Designs in which the booklet is not random, against the simulated truth."""

import numpy as np
import pandas as pd
import pytest
from designs import answers, frame_of, multistage, school_years
from numpy.testing import assert_allclose

import itemgaps
from itemgaps.errors import EstimationError, InputError


def years(**design):
    scores, year, theta, b = school_years(np.random.default_rng(0), **design)
    return frame_of(scores, year=year), theta, b


def gap(frame, values):
    return values[frame["year"] == 5].mean() - values[frame["year"] == 3].mean()


@pytest.mark.parametrize("said", [{}, {"booklet": "year"}, {"empty": "not-administered"}])
def test_the_variable_that_decides_the_booklet_enters_unasked(said):
    frame, theta, b = years()
    result = itemgaps.calibrate(frame, "rasch", **said)
    [effect] = result.coefficients.itertuples()
    assert effect.term == "year[5]"
    assert effect.estimate == pytest.approx(gap(frame, theta), abs=2.5 * effect.se)
    # Without the year, the items of each year alone would be off by about 0.4.
    errors = result.tidy()["b"] - b
    assert_allclose([errors[:8].mean(), errors[-8:].mean()], 0, atol=0.12)
    assert "The booklet depends on year" in str(result)


def test_the_printed_regression_of_pv_is_that_of_the_joint_fit():
    frame = years(persons=400)[0]
    options = {"model": "rasch", "booklet": "year", "categorical": "year"}
    joint = itemgaps.calibrate(frame, **options).coefficients["estimate"][0]
    found = itemgaps.pv(frame, **options).to_dict()["coefficients"]["year[5]"]["estimate"]
    assert found == pytest.approx(joint, abs=1e-3)


def test_plausible_values_keep_the_difference_under_any_name_of_the_variable():
    frame, theta, _ = years()
    long = frame.melt(["id", "year"], var_name="item", value_name="score").dropna()
    values = itemgaps.pv(long.rename(columns={"year": "v7"}), model="rasch").frame
    found = gap(frame, values.sort_values("id").filter(regex="^PV").mean(axis=1).to_numpy())
    assert found == pytest.approx(gap(frame, theta), abs=0.2)


def test_the_groups_keep_their_own_means_where_their_years_differ():
    frame, theta, _ = years(persons=4000)
    in_b = np.random.default_rng(1).random(4000) < np.where(frame["year"] == 5, 0.75, 0.25)
    frame.insert(1, "region", np.where(in_b, "B", "A"))
    result = itemgaps.calibrate(frame, "rasch", group="region")
    truth = theta[in_b].mean() - theta[~in_b].mean()
    assert result.groups["mean"].tolist() == pytest.approx([0, truth], abs=0.1)


@pytest.mark.parametrize("astray", [0, 0.2])
@pytest.mark.parametrize("said", [{}, {"booklet": "level"}, {"categorical": "level"}])
def test_the_route_of_a_multistage_test_stays_out(astray, said):
    scores, route, theta, b = multistage(np.random.default_rng(0), astray=astray)
    result = itemgaps.calibrate(frame_of(scores, level=route), "rasch", **said)
    assert result.coefficients.empty
    assert result.variance == pytest.approx(theta.var(), abs=0.12)
    errors = result.tidy()["b"] - b
    assert_allclose([errors[8:16].mean(), errors[16:].mean()], 0, atol=0.1)


@pytest.mark.parametrize("name", ["level", "route"])
def test_plausible_values_of_a_multistage_test_have_the_true_spread(name):
    scores, route, theta, _ = multistage(np.random.default_rng(0), astray=0.2)
    values = itemgaps.pv(frame_of(scores, **{name: route}), model="rasch").frame
    values = values.filter(regex="^PV").to_numpy()
    assert values.var(axis=0).mean() == pytest.approx(theta.var(), abs=0.12)
    found, truth = (v[route == 1].mean() - v[route == 0].mean() for v in (values, theta))
    assert found == pytest.approx(truth, abs=0.1)


def test_a_route_is_refused_as_the_group_unless_the_user_insists():
    scores, route, *_ = multistage(np.random.default_rng(0), persons=600, astray=0.2)
    frame = frame_of(scores, level=route)
    with pytest.raises(InputError, match="level follows from the answers"):
        itemgaps.calibrate(frame, "rasch", group="level")
    assert len(itemgaps.calibrate(frame, "rasch", group="level", use="level").groups) == 2


def test_a_random_booklet_under_another_name_changes_nothing():
    frame = years(gap=0)[0].rename(columns={"year": "heft"})
    assert itemgaps.calibrate(frame, "rasch").coefficients.empty


@pytest.mark.parametrize("function", [itemgaps.calibrate, itemgaps.pv])
@pytest.mark.parametrize("named", [None, "year"])
def test_no_difference_is_reported_between_groups_that_no_item_links(function, named):
    result = function(years(persons=400, shared=0)[0], model="rasch", categorical=named)
    assert "year[5]" not in result.to_dict()["coefficients"]
    assert "No item links year 3 with year 5" in str(result)


def test_unlinked_groups_are_refused_and_anchors_link_them():
    frame, theta, b = years(shared=0)
    with pytest.raises(EstimationError, match="No item links"):
        itemgaps.calibrate(frame, "rasch", group="year")
    anchors = pd.DataFrame({"item": frame.columns[2:], "b": b})[4:12]
    means = itemgaps.calibrate(frame, "rasch", group="year", anchors=anchors).groups["mean"]
    assert means[1] - means[0] == pytest.approx(gap(frame, theta), abs=0.15)


def test_an_item_file_remembers_that_its_items_were_not_linked(tmp_path):
    frame = years(persons=400, shared=0)[0]
    itemgaps.calibrate(frame, "rasch", out=tmp_path / "items.csv")
    result = itemgaps.pv(frame, categorical="year", parameters=tmp_path / "items.csv")
    assert "year[5]" not in result.to_dict()["coefficients"]


def test_a_multistage_test_in_two_years_has_the_year_and_not_the_path():
    rng = np.random.default_rng(0)
    upper = rng.random(3000) < 0.5
    theta = rng.normal(size=3000) + 1.2 * upper
    # Each year's first stage is two blocks, of which they share one. Then come two of three.
    blocks = np.repeat(np.arange(6), 5)
    b = np.array([-0.5, 0.5, 1.5, -1, 0.5, 2])[blocks]
    scores = answers(rng, theta, b)
    first = (blocks == upper[:, None]) | (blocks == upper[:, None] + 1)
    hard = np.sum(scores * first, axis=1) + rng.normal(size=3000) > 5.5
    scores[~(first | (blocks == (3 + upper + hard)[:, None]))] = np.nan
    totals = np.nansum(scores, axis=1)
    columns = {"k": 2 * upper + hard, "stufe": 3 + 2 * upper, "sum": totals, "ok": totals > 7}
    frame = frame_of(scores, **columns)
    effects = itemgaps.calibrate(frame, "rasch", items="Q*").coefficients
    assert effects["term"].tolist() == ["stufe[5]"]
    truth = theta[upper].mean() - theta[~upper].mean()
    assert effects["estimate"][0] == pytest.approx(truth, abs=2.5 * effects["se"][0])


def test_years_that_only_one_scale_links_are_not_calibrated_as_if_equally_able():
    frame, theta, _ = years()
    linked, older = list(frame.filter(regex="^Q")), frame["year"] == 5
    scores = answers(np.random.default_rng(1), theta, np.ones(8))
    for j in range(8):
        frame[f"S{j}"] = pd.Series(scores[:, j]).where(older == (j < 4))
    options = {"model": "rasch", "scales": {"math": linked, "science": "S*"}}
    with pytest.raises(InputError, match="common items on math but not on all scales"):
        itemgaps.calibrate(frame, **options)
