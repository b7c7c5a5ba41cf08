import numpy as np
import pandas as pd
import pyreadstat
import pytest
from analyst import wide
from irt_data import random_items, simulate
from numpy.testing import assert_allclose

import itemgaps
from itemgaps import InputError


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
    result = pv(frame, draws=100, only=True)
    x, values = frame.assign(one=1)[["one", "girl", "ses"]], result.frame.filter(regex="^PV")
    coefficients, squares, *_ = np.linalg.lstsq(x, values)
    found = [*coefficients.mean(axis=1), squares.mean() / 900]
    assert_allclose(found, result.tidy()["estimate"], atol=0.02)


def test_drawn_background_values_are_written_beside_the_files_own(gappy, command, tmp_path):
    gappy.drop(columns="girl").to_csv(tmp_path / "data.csv", index=False)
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


def test_user_missing_codes_do_not_come_out_as_values(tmp_path):
    data = wide().assign(books=np.resize([1.0, 2.0, 3.0, 4.0], 80))
    pyreadstat.write_sav(data, tmp_path / "test.sav", missing_ranges={"books": [4]})
    itemgaps.pv(tmp_path / "test.sav", "ses", model="rasch", only=True, out=tmp_path / "pv.csv")
    means = itemgaps.summarise(tmp_path / "pv.csv", by="books").means
    assert means["level"].tolist() == ["all", "1", "2", "3", "(missing)"]


@pytest.mark.parametrize("function", [itemgaps.pv, itemgaps.calibrate])
def test_persons_without_a_weight_are_left_out_and_counted(function):
    data = wide(200).assign(w=np.resize([1.0, 2.0, 3.0, np.nan], 200))
    options = {"weights": "w", "model": "rasch", "categorical": "female"}
    result, expected = (function(table, **options) for table in (data, data.dropna()))
    pd.testing.assert_frame_equal(result.tidy(), expected.tidy())
    assert "Left out: 50 persons whose w is empty" in str(result)
