"""Groups that took only some of the scales."""

import numpy as np
import pandas as pd
import pytest

import itemgaps

EACH, DIFFICULTIES = 400, np.linspace(-1, 1, 8)
NAMES = {scale: [f"{scale.upper()}{k}" for k in range(1, 9)] for scale in "ab"}
OPTIONS = {"scales": NAMES, "empty": "not-administered"}
ITEMS = pd.DataFrame({"item": [*NAMES["a"], *NAMES["b"]], "a": 1.5, "b": [*DIFFICULTIES] * 2})


@pytest.fixture(scope="module")
def complete():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"country": np.repeat(["AUT", "BEL", "CHL"], EACH)})
    shared = np.repeat([0.8, 0, -0.8], EACH) + rng.normal(0, 0.8, len(frame))
    for names in NAMES.values():
        logits = 1.5 * ((shared + rng.normal(0, 0.4, len(frame)))[:, None] - DIFFICULTIES)
        frame[names] = (rng.logistic(size=logits.shape) < logits) * 1.0
    return frame


def without(frame, scale, persons):
    return frame.assign(**{name: frame[name].mask(persons) for name in NAMES[scale]})


@pytest.mark.parametrize(("country", "scale"), [("AUT", "a"), ("CHL", "b")])
@pytest.mark.parametrize("given", [None, ITEMS], ids=["calibrated", "given"])
def test_a_country_has_no_values_on_a_scale_that_it_did_not_take(complete, country, scale, given):
    lacking, other = complete["country"] == country, "b" if scale == "a" else "a"
    frame = without(complete, scale, lacking)
    result = itemgaps.pv(frame, "country", parameters=given, metric=(500, 100), **OPTIONS)
    values, others = (result.frame.filter(like=f"{name}_PV") for name in (scale, other))
    assert values[lacking].isna().all(axis=None) and values[~lacking].notna().all(axis=None)
    assert others.notna().all(axis=None)
    assert f"Nobody with country {country} has a score on {scale}" in str(result)
    assert (values.mean().mean(), values.std(ddof=0).mean()) == pytest.approx((500, 100))
    correlations = [values.iloc[:, m].corr(others.iloc[:, m]) for m in range(5)]
    assert result.correlations["correlation"][0] == pytest.approx(np.mean(correlations))
    means = values.mean(axis=1).groupby(frame["country"]).mean().dropna()
    estimates = result.tidy().set_index("scale").loc[scale, "estimate"].tolist()
    assert estimates[:-1] == pytest.approx([means.iloc[0], means.iloc[1] - means.iloc[0]])


def test_a_random_booklet_without_a_scale_has_values(complete):
    booklet = np.arange(len(complete)) % 3
    frame = without(complete, "b", booklet == 0).assign(booklet=booklet)
    assert itemgaps.pv(frame, **OPTIONS).frame.notna().all(axis=None)


def test_calibrate_names_the_country_and_the_scale(complete):
    frame = without(complete, "b", complete["country"] == "CHL")
    with pytest.raises(itemgaps.InputError, match="Nobody with country CHL has a score on b"):
        itemgaps.calibrate(frame, **OPTIONS)


def test_the_scales_of_a_handwritten_item_file_are_not_dropped_silently(complete):
    items, hint = ITEMS.assign(scale=np.repeat(["a", "b"], 8)), "their file as `item_table`"
    assert hint in str(itemgaps.pv(complete, parameters=items, draws=1))
    result = itemgaps.pv(complete, parameters=items, item_table=items, draws=1)
    assert result.names == ["a_PV1", "b_PV1"] and hint not in str(result)
