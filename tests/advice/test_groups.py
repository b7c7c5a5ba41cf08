"""Advice on how omissions move the ranking of groups."""

import html
import shlex

import numpy as np
import pandas as pd
import pytest
from analyst import run, run_json, wide
from page_checks import check_page

import itemgaps
from itemgaps import InputError

CODES = {"omitted": 9, "not_reached": 6}
QUICK = {"replications": 10, "model": "rasch"}
HOSTILE = "<b>Coria</b> $x$"


@pytest.fixture(scope="module")
def countries():
    """Half of each school."""
    frame = itemgaps.example(name="countries")[::2]
    return frame.assign(country=frame["country"].replace("Coria", HOSTILE))


@pytest.fixture(scope="module")
def advice(countries, tmp_path_factory):
    out = tmp_path_factory.mktemp("advice")
    return itemgaps.advise(countries, by="country", weights="weight", out=out, **CODES, **QUICK)


def test_the_country_that_omits_most_falls_as_omissions_count_more(advice):
    means = advice.rankings[0].wide("estimate").loc["Brevia"]
    assert list(means.index) == ["skipped", "modelled", "ratio 1.5", "ratio 3", "ratio 10", "wrong"]
    assert means.drop("modelled").is_monotonic_decreasing
    assert means["wrong"] < means["modelled"] < means["skipped"]
    swaps = advice.rankings[0].changes.query("change == 'order'")
    assert swaps[["ahead", "behind"]].to_numpy().tolist() == [["Brevia", HOSTILE]]
    assert "keep their rank under every treatment: Alba (1) and Doria (4)" in advice.verdict[0]


@pytest.mark.parametrize(
    ("treatment", "options"),
    [
        ("skipped", {"odds_ratio": 1}),
        ("modelled", {"propensity": True}),
        ("ratio 3", {"odds_ratio": 3}),
        ("wrong", {"wrong": "omitted"}),
    ],
)
def test_each_column_is_what_pv_and_summarise_give(advice, countries, treatment, options):
    shared = {"categorical": "country", "weights": "weight", "model": "rasch", **CODES}
    drawn = itemgaps.pv(countries, draws=10, metric=(0, 1), **shared, **options)
    summary = itemgaps.summarise(drawn, drawn.names[:10], by="country", weights="weight")
    theirs = summary.means.query("variable == 'country'").set_index("level")
    ours = advice.rankings[0].table.query("treatment == @treatment").set_index("level")
    numbers = ["estimate", "se"]
    assert ours[numbers].to_numpy() == pytest.approx(theirs.loc[ours.index, numbers].to_numpy())
    assert "clustered in 160 levels of school" in advice.design[0]


def test_the_page_has_the_changes_as_text_with_one_table_and_one_figure(advice, tab):
    tab.goto(advice.page.as_uri())
    check_page(tab)
    page = advice.page.read_text()
    assert (page.count("<table"), page.count("<img")) == (1, 1)
    assert HOSTILE not in page
    assert all(text in html.unescape(page) for text in advice.rankings[0].sentences())
    assert "% of the omitted answers would be wrong" in page


def test_the_advice_opens_with_commands_that_run(countries, tmp_path):
    countries[::8].replace(6, 0).to_csv(path := tmp_path / "a test.csv", index=False)
    options = "--omitted", 9, "--model", "rasch", "--replications", 10, "--out", tmp_path
    advice = run_json("advise", path, "--by", "country", "--wrong", "omitted", *options)
    command = shlex.split(advice["recommendation"]["command"])
    assert "--propensity" in command
    run(*command[1:])
    summary = run_json(*shlex.split(advice["recommendation"]["then"])[1:])
    assert len(pd.read_csv(tmp_path / "pv.csv")) == 200
    assert len(summary["differences"]) == 6


def test_a_design_in_doubt_gives_both_rankings_and_small_groups_none():
    frame = wide(200, omitted=0.15).drop(columns="school")
    frame = frame.assign(weight=np.where(frame["ses"] > 0, 5.0, 1.0))
    frame.loc[:2, "group"] = "tiny"
    plain, weighted = itemgaps.advise(frame, by="group", omitted=9, **QUICK).rankings
    assert weighted.title == "group, using weight"
    assert set(plain.table["level"]) == {"élève", "adulte"}
    assert weighted.table["estimate"].min() > plain.table["estimate"].max()


def test_omitting_that_is_no_trait_leaves_the_default_model():
    frame = wide(200).drop(columns="school")
    for k in range(12):
        frame.loc[k % 6 :: 6, f"Q{k + 1}"] = 9
    advice = itemgaps.advise(frame, by="group", omitted=9, wrong="omitted", **QUICK)
    assert "modelled" not in advice.terms
    assert "There is no result with omissions modelled" in " ".join(advice.notes)
    command = advice.recommendation.command
    assert "propensity" not in command
    assert "wrong" not in command


def test_items_that_were_calibrated_with_omissions_wrong_are_advised_so():
    frame = wide(200, omitted=0.15).drop(columns="school")
    items = itemgaps.calibrate(frame, omitted=9, wrong="omitted")
    advice = itemgaps.advise(frame, by="group", omitted=9, parameters=items, replications=10)
    assert advice.recommendation.method == "plausible values with omissions scored wrong"


def test_the_hints_on_other_gaps_lead_to_a_ranking(countries):
    frame = countries[::4].drop(columns=["school", "weight"])
    with pytest.raises(InputError, match="odds_ratio=10 and shift_not_reached=True"):
        itemgaps.advise(frame, by="country", not_reached=[6, 9], **QUICK)
    shifted = {"not_reached": [6, 9], "odds_ratio": 10, "shift_not_reached": True}
    long = frame.melt(["student", "country"], var_name="item", value_name="score").query(
        "score < 2"
    )
    with pytest.raises(InputError, match="empty='omitted'"):
        itemgaps.advise(long, by="country", **QUICK)
    for data, options in (frame, shifted), (long, {"empty": "omitted"}):
        means = itemgaps.advise(data, by="country", **options, **QUICK).rankings[0].wide("estimate")
        assert means["ratio 10"]["Brevia"] < means["skipped"]["Brevia"] - 0.1


def test_each_scale_has_its_ranking_and_its_shift(tmp_path):
    first, second = (wide(150, 24, omitted=0.15, seed=seed) for seed in (0, 1))
    frame = first.drop(columns="school").join(second.filter(like="Q").add_prefix("S"))
    frame.loc[::5, "group"] = None
    scales = {"first": "Q*", "second": "SQ*"}
    advice = itemgaps.advise(frame, by="group", scales=scales, omitted=9, out=tmp_path, **QUICK)
    assert "group on second: no shift detected" in advice.verdict[0]
    assert [ranking.title for ranking in advice.rankings] == ["group on first", "group on second"]
    assert advice.tidy()[["shift", "mean_wrong"]].notna().to_numpy().tolist() == [[True] * 2] * 4
    names = {"itemgaps": itemgaps, "data": frame}
    eval(advice.recommendation.command, names)
    means = eval(advice.recommendation.then, names).means
    assert set(means["outcome"]) == set(scales)
    assert set(means["level"]) == {"all", "élève", "adulte"}


def test_without_gaps_there_is_nothing_to_compare():
    with pytest.raises(InputError, match="No answer was omitted and no value of female is missing"):
        itemgaps.advise(wide(), by="female")


def test_the_netherlands_passes_germany_when_omissions_are_scored_wrong(reference_data):
    path = reference_data / "pirls4_wide.csv.gz"
    advice = itemgaps.advise(path, by="country", omitted=9, weights="studwgt", replications=20)
    swaps = advice.rankings[0].changes.query("change == 'order'")
    assert swaps["sentence"].tolist() == ["NLD passes DEU when omissions are scored wrong."]
    assert "modelled" in advice.terms
