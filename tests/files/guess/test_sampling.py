"""The design that `summarise` takes from a file's columns."""

import numpy as np
import pandas as pd
import pytest
from analyst import run_json
from scipy.linalg import hadamard

import itemgaps
from itemgaps import InputError

RNG = np.random.default_rng(0)
SCHOOL = np.repeat(np.arange(60), 8)
WEIGHT = RNG.uniform(10, 30, 60)[SCHOOL]
ABILITY = RNG.normal(size=60)[SCHOOL] + RNG.normal(size=480)
FRAME = pd.DataFrame({f"PV{m}": ABILITY + RNG.normal(0, 0.3, 480) for m in (1, 2, 3)})
SIDE = 2 * (SCHOOL % 2) - 1
BALANCED = SIDE * hadamard(128)[1:, SCHOOL // 2]
PAIRED = SIDE * (np.arange(62)[:, None] == SCHOOL // 2)
ONE_OUT = (np.arange(60)[:, None] != SCHOOL) * 60 / 59 - 1


def replicated(weight, stem, changes, noise=0.0):
    factors = (1 + changes) * np.random.default_rng(1).normal(1, noise, changes.shape)
    columns = {f"{stem}{r + 1}": WEIGHT * row for r, row in enumerate(factors)}
    return FRAME.join(pd.DataFrame({weight: WEIGHT, **columns}))


def assert_taken_as(frame, **design):
    found = itemgaps.summarise(frame)
    said = itemgaps.summarise(frame, **{"weights": "", **design})
    pd.testing.assert_frame_equal(found.means, said.means)
    assert found.alternative is None and "Taken from the file" in str(found)


@pytest.mark.parametrize(
    "weight, stem, changes, factor",
    [
        ("W_FSTUWT", "W_FSTURWT", BALANCED[:80] / 2, 1 / 20),
        ("W_FSTUWT", "W_FSTR", BALANCED[:80] / 2, 1 / 20),
        ("origwt", "srwt", PAIRED, 1),
        ("TCHWGT", "TRWGT", BALANCED[:100] / 2, 1 / 25),
        ("SPFWT0", "SPFWT", ONE_OUT, 59 / 60),
        ("SPFWT0", "SPFWT", PAIRED, 1),
        ("SPFWT0", "SPFWT", 0.7 * BALANCED[:80], 1 / (80 * 0.49)),
        ("wgt", "wgt_rw", BALANCED[:80] / 2, 1 / 20),
        ("weight", "brr", BALANCED[:32], 1 / 32),
        ("weight", "repwt", np.vstack([PAIRED[:30], -PAIRED[:30]]), 1 / 2),
    ],
)
def test_replicate_weights_are_used_with_their_factor(weight, stem, changes, factor):
    frame = replicated(weight, stem, changes, noise=0.02)
    assert_taken_as(frame, weights=weight, replicates=f"{stem}*", replicate_factor=factor)


def test_a_part_of_a_jackknife_or_other_numbered_weights_are_not_used():
    for changes in PAIRED[:20], RNG.uniform(0, 1, (12, 480)):
        frame = replicated("ORIGWT", "SRWT", changes).assign(school=SCHOOL)
        assert_taken_as(frame, weights="ORIGWT", cluster="school")


@pytest.mark.parametrize(
    "zone, half, both", [("JKZONE", "JKREP", True), ("JKCZONE", "JKCREP", False)]
)
def test_the_jackknife_of_timss(zone, half, both):
    frame = FRAME.assign(IDSCHOOL=SCHOOL, TOTWGT=WEIGHT, **{zone: SCHOOL // 2, half: SCHOOL % 2})
    assert_taken_as(frame, weights="TOTWGT", jk_zone=zone, jk_rep=half, jk_both=both)


@pytest.mark.parametrize("name", ["school", "School ID", "CNTSCHID", "Schule", "psu", "class"])
def test_many_schools_are_clusters(name):
    assert_taken_as(FRAME.assign(**{name: SCHOOL}), cluster=name)


@pytest.mark.parametrize(
    "name, column, option",
    [
        ("weight", WEIGHT, "weights"),
        ("weights", WEIGHT, "weights"),
        ("stu_wt", WEIGHT, "weights"),
        ("school", SCHOOL // 12, "cluster"),
        ("teacher", SCHOOL, "cluster"),
    ],
)
def test_a_design_in_doubt_gives_both_results(name, column, option):
    frame = FRAME.assign(**{name: column})
    both = itemgaps.summarise(frame)
    for shown, value in (both, ""), (both.alternative, name):
        settled = itemgaps.summarise(frame, **{option: value})
        pd.testing.assert_frame_equal(shown.means, settled.means)
        assert settled.alternative is None


def test_a_body_weight_or_an_analysed_one_is_no_sampling_weight():
    frame = FRAME.assign(birth_weight=WEIGHT, weight=WEIGHT)
    assert itemgaps.summarise(frame, formula="PV ~ weight").alternative is None


def test_schools_that_are_compared_keep_their_errors():
    assert itemgaps.summarise(FRAME.assign(school=SCHOOL), by="school").means["se"].notna().all()


def test_an_empty_value_turns_each_part_off(tmp_path):
    frame = replicated("W_FSTUWT", "W_FSTURWT", BALANCED[:80] / 2)
    frame.assign(school=SCHOOL, JKZONE=SCHOOL // 2, JKREP=SCHOOL % 2).to_csv(tmp_path / "a.csv")
    flags = []
    for flag, left in (
        ("--jk-zone", "by BRR"),
        ("--replicates", "clustered in 60"),
        ("--cluster", "independent persons"),
        ("--weights", "Weights: none"),
    ):
        flags += [flag, ""]
        assert left in " ".join(run_json("summarise", tmp_path / "a.csv", *flags)["notes"])


def test_a_cluster_lies_in_one_stratum():
    frame = FRAME.assign(school=SCHOOL % 20, stratum=SCHOOL // 20)
    with pytest.raises(InputError, match="cluster='stratum,school'"):
        itemgaps.summarise(frame, strata="stratum")


def test_schools_that_are_the_strata_are_no_clusters():
    found = itemgaps.summarise(FRAME.assign(school=SCHOOL), "PV1", strata="school")
    within = FRAME["PV1"].groupby(SCHOOL).var().mean()
    assert found.means["se"][0] == pytest.approx(np.sqrt(within / len(FRAME)))


def test_the_subscales_of_naep_are_not_pooled_as_one():
    columns = {f"MRPS{k}{m}": FRAME[f"PV{m}"] + k for k in (1, 2) for m in (1, 2, 3)}
    found = itemgaps.summarise(pd.DataFrame(columns), "MRPS*")
    assert (found.draws, found.means["outcome"].tolist()) == (3, ["MRPS1", "MRPS2"])


@pytest.mark.parametrize("stem", ["PV", "draw", "math_PV", "ASMMAT0"])
def test_a_variables_draws_are_found_whatever_the_outcome_is_called(stem):
    books = pd.Series(np.where(ABILITY > 0, "many", "few"))
    columns = {f"{stem}{m}": FRAME[f"PV{m}"] for m in (1, 2, 3)}
    whole = pd.DataFrame({**columns, "books": books})
    for suffix in {"PV", stem}:
        drawn = {f"books_{suffix}{m}": books for m in (1, 2, 3)}
        gappy = whole.assign(books=books.mask(SCHOOL < 20), **drawn)
        found, wanted = (itemgaps.summarise(f, f"{stem}*", by="books") for f in (gappy, whole))
        np.testing.assert_allclose(found.means["estimate"], wanted.means["estimate"])
