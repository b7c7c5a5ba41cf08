"""Methods with an analysis of their own, and the recovery of items and persons."""

import numpy as np
import pytest

import itemgaps
from itemgaps.errors import InputError
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.run.verdict import lacking
from itemgaps.study.spec.load import load_study

COMPLETE = {"use": "direct_likelihood", "amputed": False}


def rivals(toy, methods, **sections):
    usual = {"population": {"use": "rivals:items"}, "analysis": {"use": "rivals:shares"}}
    return toy.change(**{**usual, "amputation": None, "methods": methods, **sections})


def performance(path):
    found = simulate(load_study(path))
    assert not found.failures.failed.any(), found.failures.error.tolist()
    return found.performance.set_index(["method", "parameter", "measure"]).sort_index()


def test_summaries_over_items_agree_with_the_closed_form(toy):
    methods = {"plain": COMPLETE, "shrunk": {"analysis": {"shrunk": 0.5}}}
    table = performance(rivals(toy, methods, replications=400, item_sets={"hard": "1:2"}))
    sd = np.sqrt(0.2 / 50)  # the mean of p (1 - p) is 0.2
    for place, expected in [
        (("plain", "p[all items]", "rmse"), sd),
        (("plain", "p[all items]", "sd"), sd),
        (("shrunk", "p[all items]", "bias"), 0),
        (("shrunk", "p[all items]", "abs_bias"), 0.1),
        (("shrunk", "p[all items]", "sd"), sd / 2),
        (("shrunk", "p[all items]", "rmse"), np.sqrt(0.0125 + sd**2 / 4)),
        (("shrunk", "p[hard]", "bias"), 0.1),
        (("shrunk", "p[hard]", "shift"), 0.1),
        (("shrunk", "p[1]", "bias"), 0.15),
    ]:
        row = table.loc[place]
        assert row.value == pytest.approx(expected, abs=4 * row.mcse), place
    each = [table.loc["plain", f"p[{k}]", "coverage"].value for k in range(1, 5)]
    assert table.loc["plain", "p[all items]", "coverage"].value == pytest.approx(np.mean(each))
    bias = table.loc["plain", "p[all items]", "bias"]
    assert bias.mcse == pytest.approx(sd / np.sqrt(4 * 400), rel=0.15)


def test_items_that_are_drawn_anew_are_judged_against_their_own_truth(toy):
    population = {"use": "rivals:items", "anew": True}
    table = performance(rivals(toy, {"plain": COMPLETE}, replications=200, population=population))
    summary = table.loc["plain", "p[all items]"]
    assert summary.value["sd"] == pytest.approx(np.sqrt(0.2 / 50), abs=4 * summary.mcse["sd"])
    assert "abs_bias" not in summary.index


def test_persons_are_pooled_and_then_scored(toy):
    names = ("one_too_many", "either_side", "every_other")
    table = performance(rivals(toy, {name: {"use": f"rivals:{name}"} for name in names})).value
    assert table["one_too_many", "total"].to_dict() == pytest.approx(
        {"bias": 1, "rmse": 1, "correlation": 1, "mean_se": 1, "coverage": 1, "scored": 1}
    )
    assert table["either_side", "total", "rmse"] == 0
    assert table["every_other", "total"][["rmse", "scored"]].tolist() == [0, 0.5]


def test_the_truth_follows_the_persons_whom_a_mechanism_leaves(toy):
    methods = {"plain": {"use": "direct_likelihood"}}
    table = performance(rivals(toy, methods, amputation={"use": "rivals:dropping_out"})).value
    assert table["plain", "total"][["rmse", "scored"]].tolist() == [0, 1]


def test_a_study_of_estimators_needs_no_analysis(toy):
    methods = {"own": {"use": "rivals:one_too_many"}, "p": {"analysis": {"use": "rivals:shares"}}}
    table = performance(rivals(toy, methods, analysis={})).value
    assert (table["own", "total", "bias"], table["p", "total", "bias"]) == (1, 0)
    path = rivals(toy, {"data": {"use": "rivals:every_other"}}, analysis={})
    assert "has no analysis" in itemgaps.replay(path, "data").traceback


@pytest.mark.parametrize("recalibrate", [True, False])
def test_an_analysis_gets_the_items_of_the_scores_that_it_is_given(toy, recalibrate):
    methods = {
        "skip": {"use": "direct_likelihood"},
        "wrong": {"use": "score_wrong"},
        "calibrated_wrong": {"use": "direct_likelihood", "calibration": {"omitted": "wrong"}},
    }
    path = toy.change(
        replications=2,
        population={"use": "multilevel", "items": 8, "persons": 300},
        amputation={"use": "mcar", "rate": 0.3},
        model={"calibration": {"model": "rasch"}, "recalibrate": recalibrate},
        analysis={"use": "rivals:difficulties"},
        methods=methods,
    )
    b = performance(path).value[:, "b[all items]", "mean"]
    assert b["calibrated_wrong"] > b["skip"] + 0.5
    assert b["wrong"] == b["calibrated_wrong" if recalibrate else "skip"]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"methods": {"m": {"use": "mixed_model"}}}, r"write \{analysis: \{use: mixed_model\}\}"),
        ({"methods": {"m": {"imputations": 2}}}, "methods.m.use is missing"),
        ({"methods": {"m": {"analysis": {"shrink": 1}}}}, "methods.m.analysis.*shrunk"),
        ({"analysis": {}}, "analysis is missing: methods.plain"),
        ({"item_sets": {"hard": "1:9"}}, "item_sets.hard.*'9'"),
    ],
)
def test_a_mistake_is_named_before_the_run(toy, sections, message):
    path = rivals(toy, **{"methods": {"plain": COMPLETE}, **sections})
    with pytest.raises(InputError, match=message):
        itemgaps.run(path, dry_run=True)


def test_estimates_are_matched_by_their_labels_in_any_order(toy):
    methods = {name: {"use": f"rivals:{name}"} for name in ("shuffled", "by_id")}
    table = performance(rivals(toy, {**methods, "plain": COMPLETE}, item_sets={"hard": "1:2"}))
    assert table.value["shuffled"].to_dict() == pytest.approx(table.value["plain"].to_dict())
    assert table.value["by_id", "total", "rmse"] == 0


@pytest.mark.parametrize("batch_size", [1, 3, 8])
def test_an_item_without_an_estimate_counts_as_not_scored(toy, batch_size):
    chances = {"at times": 0.5, "always": 1}
    methods = {name: {"use": "rivals:short_of_items", "chance": p} for name, p in chances.items()}
    study = load_study(rivals(toy, methods, item_sets={"easy": "3:4"}))
    found = simulate(study, batch_size=batch_size)
    table = found.performance.set_index(["method", "parameter", "measure"]).sort_index()
    share = table.replications["at times", "p[4]", "bias"] / 8
    assert 0 < share < 1
    assert table.value["at times", "p[all items]", "bias"] == pytest.approx(2 + share / 2)
    assert table.value["always", "p[easy]", "bias"] == pytest.approx(3)
    assert table.value["always", "p[all items]", "scored"] == 0.75
    assert {found.kinds[f"p[{k}]"] for k in range(1, 5)} == {"item"}


@pytest.mark.parametrize("name", ["3", "all items"])
def test_a_set_cannot_take_the_name_of_other_rows(toy, name):
    with pytest.raises(InputError, match="Rename the set"):
        itemgaps.run(rivals(toy, {"plain": COMPLETE}, item_sets={name: "1:2"}), dry_run=True)


def test_a_negative_variance_is_no_variance(toy):
    table = performance(rivals(toy, {"mine": {"use": "rivals:negative_variance"}}))
    assert "mean_se" not in table.loc["mine", "p[1]"].index


def test_methods_that_are_one_or_give_no_number_are_named(toy):
    methods = {
        "skipped": {"use": "direct_likelihood"},
        "shrunk": {"analysis": {"shrunk": 0.1}},
        "same": {"use": "score_wrong"},
        "empty": {"use": "rivals:no_number"},
    }
    assert list(lacking(simulate(load_study(rivals(toy, methods))))) == [
        "empty has no results: none of its estimates is a number.",
        "same gave exactly the same results as skipped, in every condition.",
    ]


def test_a_calibration_that_the_analysis_would_ignore_is_refused(toy):
    wrong = {"calibration": {"omitted": "wrong"}}
    parts = {"population": {"use": "irt"}, "analysis": {"use": "irt_model"}}
    with pytest.raises(InputError, match=r"methods.mine.calibration is not used"):
        load_study(rivals(toy, {"mine": {"use": "direct_likelihood", **wrong}}, **parts))
    with pytest.raises(InputError, match=r"model.calibration is not used"):
        load_study(rivals(toy, {"plain": COMPLETE}, model=wrong, **parts))
    fixed = {"plain": COMPLETE, "fixed": {"analysis": {"fixed_items": True}}}
    assert load_study(rivals(toy, fixed, model=wrong, **parts)).methods == ("plain", "fixed")


def test_an_analysis_cannot_change_what_the_next_draw_shares(toy):
    methods = {"one": {"use": "score_wrong"}, "five": {"use": "item_mean"}}
    parts = {
        "analysis": {"use": "rivals:adding_a_column"},
        "amputation": {"use": "mcar", "rate": 0.1},
    }
    one, five = simulate(load_study(rivals(toy, methods, **parts))).failures.error
    assert not one
    assert "changed its data in place" in five


def test_persons_without_ids_are_never_mixed_up(toy):
    methods = {"plain": COMPLETE, "fewer": {"use": "rivals:every_other"}}
    found = simulate(load_study(rivals(toy, methods, population={"use": "rivals:without_ids"})))
    assert found.performance.query("parameter == 'total' and measure == 'rmse'").value.tolist() == [
        0
    ]
    assert "its values repeat" in found.failures.error[1]
