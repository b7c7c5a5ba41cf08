import numpy as np
import pandas as pd
import pytest
from irt_data import random_items, simulate
from numpy.testing import assert_allclose

import itemgaps
from itemgaps import InputError
from itemgaps.advice.background import advise_background
from itemgaps.ampute.mechanisms import mar_within, mcar
from itemgaps.generate.booklets import booklets


def pv(frame, background="girl,ses", **options):
    return itemgaps.pv(frame, background, **{"items": "Q*"} | options)


@pytest.fixture
def gappy(frame):
    """Text, whole and continuous variables, each missing for a fifth of the persons."""
    place = frame["id"] % 5
    return frame.assign(
        id=frame["id"].map("{:04}".format),
        sex=frame["girl"].map({0: "garçon", 1: "fille"}).mask(place == 0),
        books=(frame["id"] % 4 + 1).mask(place == 1),
        ses=frame["ses"].mask(place == 2),
    )


def test_the_weighted_regression_agrees_with_tam(frame, from_r):
    items = itemgaps.calibrate(frame, items="Q*")
    table, tam = pv(frame, parameters=items, weights="weight").tidy(), from_r["regression"]
    assert_allclose(table["estimate"], [*tam["coefficients"], tam["variance"]], atol=1e-3)


def test_the_plausible_values_give_back_the_regression(frame):
    result = pv(frame, draws=100)
    x, values = frame.assign(one=1)[["one", "girl", "ses"]], result.frame.filter(regex="^PV")
    coefficients, squares, *_ = np.linalg.lstsq(x, values)
    found = [*coefficients.mean(axis=1), squares.mean() / 900]
    assert_allclose(found, result.tidy()["estimate"], atol=0.02)


def test_drawn_background_values_are_written_beside_the_files_own(gappy, command, tmp_path):
    gappy.to_csv(tmp_path / "data.csv", index=False)
    options = ["--items", "Q*", "--background", "sex,books,ses", "--out", tmp_path / "pv.csv"]
    assert command("pv", tmp_path / "data.csv", *options).exit_code == 0
    written = pd.read_csv(tmp_path / "pv.csv", dtype={"id": str})
    own = ["id", "weight", "sex", "books", "ses"]
    pd.testing.assert_frame_equal(written[own], gappy[own])
    assert written.filter(like="PV").shape == (900, 20)
    assert written.filter(like="PV").notna().all(axis=None)
    assert set(written["sex_PV1"]) == {"garçon", "fille"}
    assert set(written["books_PV5"]) == {1, 2, 3, 4}
    for name in ("sex", "books", "ses"):
        known = written[name].notna()
        assert (written[f"{name}_PV3"] == written[name])[known].all()
        assert (written[f"{name}_PV1"] != written[f"{name}_PV2"]).any()


def test_dummy_coding_draws_no_background_values(gappy):
    result = pv(gappy, "sex", categorical="books", method="dummy", draws=2)
    assert list(result.frame.filter(like="PV")) == ["PV1", "PV2"]
    assert {"sex (missing)", "books[4]", "books (missing)"} < set(result.tidy()["term"])


def test_the_seed_fixes_the_draws(gappy):
    first, again, other = (pv(gappy, "sex,ses", seed=seed).frame for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert (first["PV1"] != other["PV1"]).all()


def test_given_items_may_mix_formats_on_any_scale():
    rng = np.random.default_rng(1)
    ability = rng.normal(0.8, 1.2, 4000)
    parts = [random_items(rng, model, 8) for model in ("3pl", "gpcm")]
    scores = pd.DataFrame(np.hstack([simulate(rng, items, ability) for items in parts])).add_prefix(
        "Q"
    )
    table = pd.concat(
        pd.DataFrame(500 + 100 * items.b)
        .rename(columns=lambda k: f"b{k + 1}")
        .assign(a=items.a / 100, c=items.c)
        for items in parts
    )
    values = pv(scores, None, parameters=table.assign(item=list(scores))).frame["PV1"]
    assert_allclose(
        [values.mean(), values.std()], [500 + 100 * ability.mean(), 100 * ability.std()], atol=3
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"PV1": 0.5}, {}, "`prefix`"),
        ({}, {"draws": 0}, "1 to 1,000 plausible"),
        ({}, {"method": "mice"}, "Unknown method"),
        ({"ses": np.nan}, {}, "missing for everyone"),
        ({}, {"parameters": pd.DataFrame({"item": ["Q01"], "b": [0]})}, "no row for Q02"),
    ],
)
def test_a_mistake_is_named(change, options, message, frame):
    with pytest.raises(InputError, match=message):
        pv(frame.assign(**change), **options)


def advice_on_rutkowskis_design(mechanism, **options):
    rng = np.random.default_rng(1)
    means = (-1.5, -1.0, -0.5, -0.25, 0.25, 0.5, 1.0, 1.5)
    data, truth = booklets(rng, rng, group_means=means, within_sd=1.15)
    data = mechanism(data, truth, rng, rate=0.2, variable="bv2", **options)
    columns = {name: data.column(name) for name in ("bv1", "bv2", "bv3")}
    long = pd.DataFrame(
        {"person": data.person, "item": data.item, "score": data.score}
        | {name: pd.Categorical.from_codes(c.codes, c.levels) for name, c in columns.items()}
    )
    return advise_background(long, "bv2", background="bv1,bv3", model="3pl", replications=30)


def test_advice_finds_the_known_shift():
    advice = advice_on_rutkowskis_design(mar_within, covariate="bv1", level="low")
    table = advice.tidy()
    assert table["detected"].all()
    assert np.all(np.abs(table["shift"] - 0.137) < 3 * table["se"])
    assert_allclose(table["missing_rate"], 0.2, atol=0.03)
    assert table["se"].max() < 0.02
    assert "Use joint conditioning" in str(advice)


def test_advice_finds_no_shift_under_mcar():
    advice = advice_on_rutkowskis_design(mcar)
    assert not advice.tidy()["detected"].any()
    assert "no shift detected" in advice.verdict[0]


def test_advice_says_when_there_is_nothing_to_compare(frame):
    with pytest.raises(InputError, match="No value of girl is missing"):
        advise_background(frame, "girl", items="Q*")
    with pytest.raises(InputError, match="--by takes up to"):
        advise_background(frame, "ses", items="Q*")
