"""Advice on background variables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from page_checks import check_page

import itemgaps
from itemgaps import InputError
from itemgaps.ampute.mechanisms import mar_within, mcar
from itemgaps.generate.booklets import booklets

LAYOUT = {"items": "Q*", "omitted": 9, "not_reached": 6}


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
    return itemgaps.advise(long, by="bv2", background="bv1,bv3", model="3pl", replications=30)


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


def test_a_number_forms_too_many_subgroups():
    with pytest.raises(InputError, match="`by` takes up to"):
        itemgaps.advise(itemgaps.example(), by="ses", **LAYOUT)


def test_the_background_page_shows_each_subgroup(tmp_path, tab):
    advice = itemgaps.advise(
        itemgaps.example(), by="books", out=tmp_path, replications=10, **LAYOUT
    )
    tab.goto(advice.page.as_uri())
    check_page(tab)
    page = (tmp_path / "background_advice.html").read_text()
    assert all(f"{abs(mean):.3f}" in page for mean in advice.tidy()["joint"])
    gap = np.ptp(advice.tidy()["joint"])
    assert "books for 102 of 600 persons (17.0%)" in page
    assert "conditioned on (predicted from) books alone" in page
    assert f"the highest subgroup (many) and the lowest (few) is {gap:.3f}" in page
    assert advice.rankings[0].wide("rank")["wrong"].to_dict() == {"many": 1, "few": 2}
    assert str(advice).endswith(f"Page: {advice.page}")


def test_the_hint_on_a_code_leads_to_the_advice_on_the_file_without_it():
    plain = itemgaps.example()
    plain = plain.assign(**plain.filter(like="Q").replace(9, 0))
    coded = plain.assign(books=plain["books"].fillna("9"))
    options = LAYOUT | {"by": "books", "replications": 10}
    with pytest.raises(InputError, match="omitted='books=9'"):
        itemgaps.advise(coded, **options)
    followed = itemgaps.advise(coded, **options | {"omitted": [9, "books=9"]})
    pd.testing.assert_frame_equal(followed.tidy(), itemgaps.advise(plain, **options).tidy())
