"""Groups, scales, each item's model and the propensity to answer, against a simulated truth."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from analyst import refusal, run, run_json, wide
from designs import answers, frame_of
from numpy.testing import assert_allclose
from scipy.special import expit

import itemgaps
from itemgaps import InputError
from itemgaps.files.item_file import read_items

B = np.linspace(-1.2, 1.2, 10)
TWO = {"math": "Q01:Q10", "reading": "Q11:Q20"}
CODES = {"omitted": 9, "not_reached": 6}


def survey(persons=2000, correlation=0.6, seed=0):
    """Two scales that correlate .7, and two lands .5 apart. The weak omit more, and stop sooner."""
    rng = np.random.default_rng(seed)
    south = rng.random(persons) < 0.5
    r = correlation
    latent = rng.multivariate_normal([0, 0, 0], [[1, 0.7, r], [0.7, 1, r], [r, r, 1]], persons)
    latent += 0.5 * south[:, None]
    scores = np.hstack([answers(rng, latent[:, k], B) for k in range(2)])
    scores[answers(rng, 1.5 * latent[:, 2], np.full(20, -2.0)) == 0] = 9
    lost = rng.binomial(4, expit(-1.5 - latent[:, 0]))
    scores[np.arange(20) >= 20 - lost[:, None]] = 6
    land = np.where(south, "south", "north")
    return frame_of(scores, land=land, w=rng.uniform(0.5, 2, persons)), latent


def ratings(persons=600):
    """Six items from 1 to 4 under the graded model, of which the last is reversed."""
    rng = np.random.default_rng(0)
    noisy = 1.5 * rng.normal(size=(persons, 1)) + rng.logistic(size=(persons, 6))
    values = 1 + np.searchsorted([-1.5, 0, 1.5], noisy)
    values[:, -1] = 5 - values[:, -1]
    return frame_of(values)


def test_groups_scales_weights_and_the_propensity_combine(tmp_path):
    frame, latent = survey()
    options = {"group": "land", "weights": "w", "scales": TWO, "propensity": True, **CODES}
    result = itemgaps.calibrate(frame, "rasch", out=tmp_path / "items.csv", **options)
    groups = result.groups.set_index(["group", "scale"])
    south = (frame["land"] == "south").to_numpy()
    truth = (latent[south].mean(axis=0) - latent[~south].mean(axis=0)) * [1, 1, 1.5]
    assert groups.loc["north", "mean"].tolist() == [0, 0, 0]
    assert np.all(abs(groups.loc["south", "mean"] - truth) < 3 * groups.loc["south", "se_mean"])
    assert (result.correlations["se"] < 0.1).all()
    assert result.coefficients.set_index("scale").loc["math", "z"] < -5
    assert {"math_eap", "reading_eap_se", "answering_eap"} <= set(result.persons)
    assert "Persons with lower math omit more" in str(result)

    written = read_items(tmp_path / "items.csv").parameters
    assert written.scales == ("math", "reading", "answering")
    assert_allclose(written.covariance, result.parameters.covariance)
    assert_allclose(written.means, result.parameters.means, atol=1e-12)
    means = pd.read_csv(tmp_path / "items.csv").groupby("scale", sort=False)["mean_south"].first()
    assert_allclose(means, groups.loc["south", "mean"])


def test_the_json_has_the_groups_and_the_covariance(tmp_path):
    survey(600)[0].to_csv(tmp_path / "a.csv", index=False)
    command = ["calibrate", tmp_path / "a.csv", "--omitted", 9, "--not-reached", 6]
    found = run_json(*command, "--group", "land")
    assert found["covariance"] == {"ability": {"ability": 1}}
    assert [found["groups"]["north"][key] for key in ("mean", "variance")] == [0, 1]
    assert 0 < found["groups"]["south"]["mean_se"] < found["groups"]["south"]["mean"] / 2
    assert "The reference is land north" in run(*command, "--group", "land")
    found = run_json(*command, "--scale", "m=Q01:Q10", "--scale", "r=Q11:Q20")
    error = found["correlation_se"]["m"]["r"]
    assert found["covariance"]["m"]["r"] == pytest.approx(0.72, abs=3 * error)
    assert "Give one of the two" in refusal(*command, "--propensity", "--wrong", "all")


def test_persons_without_a_group_are_left_out_of_calibrate_and_kept_by_pv():
    frame = survey(400)[0]
    frame.loc[:19, "land"] = None
    result = itemgaps.calibrate(frame, "rasch", group="land", **CODES)
    assert result.groups["n"].sum() == 380
    assert "Left out: 20 persons with a missing value of land" in str(result)
    assert itemgaps.pv(frame, model="rasch", group="land", **CODES).frame["PV1"].notna().all()


@pytest.mark.parametrize(
    ("correlation", "words"),
    [(0.6, "lower ability omit more"), (-0.6, "higher ability omit more"), (0, "no clear link")],
)
def test_the_output_says_how_omitting_goes_with_ability(correlation, words):
    frame = survey(correlation=correlation)[0].query("land == 'north'")
    result = itemgaps.calibrate(frame, "rasch", items="Q01:Q10", propensity=True, **CODES)
    assert words in str(result)
    [found] = result.correlations.itertuples()
    assert found.correlation == pytest.approx(correlation, abs=3 * found.se)


@pytest.mark.parametrize("seed", range(4))
def test_random_omissions_give_a_result_and_no_link(seed):
    frame = wide(800, 15, omitted=0.1, seed=seed)
    result = itemgaps.calibrate(frame, omitted=9, propensity=True)
    assert "Omitting has no clear link with ability" in str(result)
    skipped = itemgaps.calibrate(frame, omitted=9)
    assert_allclose(result.parameters.b[:15], skipped.parameters.b, atol=0.03)


def test_a_group_without_omissions_is_named():
    frame = survey(400)[0]
    frame.loc[frame["land"] == "south"] = frame.replace({f"Q{j:02}": 9 for j in range(21)}, 0)
    with pytest.raises(InputError, match="Nobody in the group south omits"):
        itemgaps.calibrate(frame, group="land", propensity=True, **CODES)


def test_a_few_persons_who_reach_nothing_do_not_stop_the_propensity_model():
    frame = survey(400)[0].iloc[:, :13]
    frame.iloc[:2, 3:] = 6
    result = itemgaps.calibrate(frame, propensity=True, **CODES)
    assert result.coefficients.empty
    assert "The number not reached is no covariate" in str(result)


def test_the_pairs_that_a_long_file_lacks_are_omissions_only_if_the_user_says_so():
    frame = survey(400)[0].iloc[:, :13]
    long = frame.melt(["id", "land", "w"], var_name="item", value_name="score")
    options = {"model": "rasch", "propensity": True, "se": False}
    with pytest.raises(InputError, match="there are none"):
        itemgaps.calibrate(long.query("score != 9"), **options)
    said = itemgaps.calibrate(long.query("score != 9"), empty="omitted", **options)
    assert said.loglik == pytest.approx(itemgaps.calibrate(frame, omitted=9, **options).loglik)
    thinned = long.sample(frac=0.7, random_state=0)
    counts = itemgaps.calibrate(thinned, omitted=9, **options).tidy().groupby("scale")["n"].sum()
    assert counts["answering"] == len(thinned)


@pytest.mark.parametrize(
    "treatment", [{"wrong": "omitted"}, {"wrong": "all"}, {"propensity": True}]
)
def test_pv_treats_gaps_as_the_item_file_records(treatment, tmp_path):
    frame, path = survey(300)[0], tmp_path / "items.csv"
    result = itemgaps.calibrate(frame, "rasch", scales=TWO, out=path, **treatment, **CODES)
    said = itemgaps.pv(frame, [], parameters=path, scales=TWO, **treatment, **CODES)
    for given in path, result:
        unsaid = itemgaps.pv(frame, [], parameters=given, **CODES)
        assert_allclose(unsaid.frame["reading_PV1"], said.frame["reading_PV1"], atol=1e-6)
        assert "as they were when the given items were calibrated" in str(unsaid)
    other = itemgaps.pv(frame, [], parameters=path, wrong="none", **CODES)
    assert "skipped, as you asked. The given items were calibrated otherwise" in str(other)


def test_given_items_refuse_what_they_cannot_serve(tmp_path):
    frame, path = survey(300)[0], tmp_path / "items.csv"
    itemgaps.calibrate(frame, "rasch", scales=TWO, out=path, **CODES)
    table = pd.read_csv(path)
    for given, options, message in [
        (table, {"propensity": True}, "calibrated without propensity"),
        (table, {"scales": {"all": "Q*"}}, "of both math and reading"),
        (table.assign(format_version=3), {}, "Upgrade itemgaps"),
        (table.assign(omitted="lost"), {}, "must say the same"),
        (table.assign(correlation_math=3), {}, "no population"),
    ]:
        with pytest.raises(InputError, match=message):
            itemgaps.pv(frame, [], parameters=given, **options, **CODES)


def test_the_item_table_gives_each_item_its_model(frame):
    table = pd.DataFrame(
        {"item": ["Q01", "Q02", "P02", "P03"], "model": ["3PL", "", *["gpcm"] * 2]}
    )
    result = itemgaps.calibrate(frame, items="Q*,P02,P03", item_table=table).tidy()
    assert result["model"].tolist() == ["3pl", *["2pl"] * 11, "gpcm", "gpcm"]
    assert (result["c"] > 0).tolist() == [True, *[False] * 13]
    with pytest.raises(InputError, match="model of Q01 in the item table: 'irt'"):
        itemgaps.calibrate(frame, items="Q*", item_table=table.assign(model="irt"))
    frame.loc[frame["Q03"].first_valid_index(), "Q03"] = 2
    with pytest.raises(InputError, match="Q03"):
        itemgaps.calibrate(frame, items="Q*,P02,P03", item_table=table)


@pytest.fixture
def labelled(tmp_path):
    """Write a file like TIMSS's: four items each of multiple choice, one point and two."""
    rng = np.random.default_rng(0)
    scores = answers(rng, rng.normal(size=500), np.zeros(16))
    credit = scores[:, 8:12] + scores[:, 12:]
    cells = np.hstack(
        [2 - scores[:, :4], 79 - 69 * scores[:, 4:8], np.where(credit, credit * 10, 79)]
    )
    one = {10: "Correct Response", 79: "Incorrect Response"}
    two = {**one, 10: "Partially Correct Response", 20: "Correct Response"}
    kinds = [{1: "A*", 2: "B"}] * 4 + [one] * 4 + [two] * 4

    def write(stray=None):
        frame = frame_of(cells)
        frame.loc[0, "Q05"] = stray or frame.loc[0, "Q05"]
        labels = dict(zip(frame.columns[1:], kinds, strict=True))
        pyreadstat.write_sav(frame, tmp_path / "test.sav", variable_value_labels=labels)
        return tmp_path / "test.sav"

    return write


@pytest.mark.parametrize(
    ("model", "expected"),
    [(None, "2pl 2pl gpcm"), ("mixed", "3pl 2pl gpcm"), ("rasch", "rasch rasch pcm")],
)
def test_labels_declare_partial_credit_and_multiple_choice(model, expected, labelled):
    result = itemgaps.calibrate(labelled(), model, items="Q*")
    assert result.tidy()["model"].tolist() == np.repeat(expected.split(), 4).tolist()


def test_a_stray_2_still_stops(labelled, frame):
    with pytest.raises(InputError, match="'Q05' holds '2'"):
        itemgaps.calibrate(labelled(stray=2), items="Q*")
    frame.loc[frame["Q03"].first_valid_index(), "Q03"] = 2
    with pytest.raises(InputError, match="'Q03' holds '2'"):
        itemgaps.pv(frame, items="Q*")


def test_the_mixed_model_needs_to_know_the_formats(frame):
    with pytest.raises(InputError, match="nothing tells which"):
        itemgaps.calibrate(frame, "mixed", items="Q*")
    table = pd.DataFrame({"item": ["Q01", "Q02"], "format": ["MC", "CR"]})
    result = itemgaps.calibrate(frame, "mixed", items="Q*", item_table=table)
    assert result.tidy()["model"][:3].tolist() == ["3pl", "2pl", "2pl"]


def test_graded_items_are_recovered_written_and_serve_as_anchors(tmp_path):
    path = tmp_path / "items.csv"
    result = itemgaps.calibrate(ratings(), "graded", out=path)
    items = result.tidy()
    assert np.all(abs(items["a"] - [*[1.5] * 5, -1.5]) < 3 * items["se_a"])
    assert np.all(abs(items["b1"] - [*[-1] * 5, 1]) < 3 * items["se_b1"])
    anchored = itemgaps.calibrate(ratings(), anchors=path)
    assert anchored.loglik == pytest.approx(result.loglik, abs=1e-3)


def test_the_item_file_keeps_the_coding_for_persons_who_never_use_the_first_value(tmp_path):
    frame, path = ratings().iloc[:, :6], tmp_path / "items.csv"
    frame.iloc[:, 1:] -= 1
    itemgaps.calibrate(frame, "graded", out=path)
    high = frame[frame.iloc[:, 1:].min(axis=1) > 0]
    unsaid, said = (itemgaps.pv(high, [], parameters=path, scores=s) for s in (None, "0,1,2,3"))
    assert_allclose(unsaid.frame["PV1"], said.frame["PV1"])
    with pytest.raises(InputError, match="seem to start at 1"):
        itemgaps.pv(high, [], parameters=pd.read_csv(path).drop(columns="lowest"))
    with pytest.raises(InputError, match="holds '0'"):
        itemgaps.pv(frame, [], parameters=pd.read_csv(path).assign(lowest=1))
