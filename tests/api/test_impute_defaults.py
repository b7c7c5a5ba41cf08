"""With no option but the items, `impute` keeps what the complete data would have shown."""

import numpy as np
import pandas as pd
import pytest
from analyst import run, run_json
from ordered_data import (
    alphas_and_correlations,
    correlated,
    intraclass,
    partial_credit,
    ratings,
    with_gaps,
)
from scipy.special import expit

import itemgaps
from itemgaps import InputError

SCHOOL_SIZE = 25


def students(rng, count, variables):
    """Schools in two countries whose gender gaps are opposite, and weights that favour the weak."""
    school, girl = np.arange(count) // SCHOOL_SIZE, rng.integers(2, size=count)
    numbers, north = rng.normal(size=(count, variables)), school % 2
    ability = 0.6 * numbers.sum(axis=1) / np.sqrt(variables) + 0.55 * rng.normal(size=count)
    ability += 0.55 * rng.normal(size=count)[school] + 0.4 * north + 0.8 * girl * (north - 0.5)
    columns = {
        "student": np.arange(count),
        "school": school,
        "country": np.where(north, "north", "south"),
        "girl": girl,
        "weight": np.exp(rng.normal(-0.4 * ability, 0.3)),
    }
    return pd.DataFrame(columns).join(pd.DataFrame(numbers.round(3)).add_prefix("x")), ability


def with_items(frame, scores):
    return frame.join(pd.DataFrame(scores).add_prefix("Q"))


def effects(frame, unit):
    scores = frame.filter(like="Q").mean(axis=1) / unit
    means = scores.groupby([frame["country"], frame["girl"]]).mean().unstack()
    numbers = frame.filter(regex="^x").to_numpy()
    numbers = np.column_stack([numbers, np.ones(len(frame))])
    return pd.Series(
        {
            "school": intraclass(scores.to_numpy(), SCHOOL_SIZE),
            "country": means.loc["north"].mean() - means.loc["south"].mean(),
            "gaps": (means.diff(axis=1).loc["north", 1] - means.diff(axis=1).loc["south", 1]) / 2,
            "slopes": np.linalg.lstsq(numbers, scores)[0][:-1].sum()
            / np.sqrt(numbers.shape[1] - 1),
            "sd": scores.std(),
            "weighted": np.average(scores, weights=frame["weight"]),
        }
    )


def errors(kind, variables, **options):
    """Of the effects, in SDs of the complete scores. Half of a short test is missing."""
    rng = np.random.default_rng(0)
    frame, ability = students(rng, 5000, variables)
    scores = ratings(rng, ability[:, None], *{"0/1": (12, 2), "ratings": (6, 5)}.get(kind, (1, 2)))
    if kind == "booklets":
        frame["booklet"], options["booklet"] = np.arange(len(frame)) % 7, "booklet"
        given = (np.arange(42) // 6 - frame[["booklet"]].to_numpy()) % 7 < 2
        scores = np.where(given, partial_credit(rng, ability, 42), np.nan)
    cause = 0.8 * frame["x0"] + 0.7 * frame["country"].eq("north")
    gappy = np.where(np.isnan(scores), np.nan, with_gaps(rng, scores, cause.to_numpy(), rate=0.4))
    result = itemgaps.impute(with_items(frame, gappy), items="Q*", omitted=-1, **options)
    assert "too small" not in str(result)
    assert ("add weights='weight'" in str(result)) == ("weights" not in options)
    assert result[0].filter(like="Q").isna().to_numpy().tolist() == np.isnan(scores).tolist()
    unit = np.nanmean(scores, axis=1).std()
    pooled = pd.DataFrame([effects(done, unit) for done in result]).mean()
    return (pooled - effects(with_items(frame, scores), unit)).abs()


# About three SDs of the noise that the gaps add.
TOLERANCES = pd.Series(
    {
        "school": 0.025,
        "country": 0.05,
        "gaps": 0.05,
        "slopes": 0.025,
        "sd": 0.025,
        "weighted": 0.025,
    }
)


@pytest.mark.parametrize(
    "kind, variables", [("0/1", 40), ("0/1", 100), ("ratings", 40), ("booklets", 40)]
)
def test_school_group_and_slope_effects_survive(kind, variables):
    found = errors(kind, variables, weights="weight")
    assert (found < TOLERANCES).all(), found


def test_chained_equations_get_the_background_too():
    found = errors("0/1", 10, method="chained_equations")[["school", "country", "gaps", "slopes"]]
    assert (found < 1.5 * TOLERANCES[found.index]).all(), found


def test_junk_columns_do_not_hurt_a_small_class():
    rng, squares = np.random.default_rng(1), []
    for _ in range(10):
        scores = ratings(rng, correlated(rng, 25, 1, 0), each=12, categories=2)
        junk = pd.DataFrame(rng.normal(size=(25, 30))).add_prefix("x")
        gappy = with_items(junk, with_gaps(rng, scores))
        results = (itemgaps.impute(f, items="Q*", omitted=-1) for f in (gappy.iloc[:, 30:], gappy))
        drawn = ([done.filter(like="Q") for done in result] for result in results)
        squares.append([np.mean((np.array(own) - scores) ** 2) for own in drawn])
    alone, with_junk = np.mean(squares, axis=0)
    assert with_junk < 1.05 * alone


def test_named_scales_of_right_and_wrong_stay_apart():
    rng = np.random.default_rng(2)
    scores = ratings(rng, correlated(rng, 1000, 2, 0.2), each=8, categories=2)
    scales = {name: [f"Q{k}" for k in range(first, 16, 2)] for first, name in enumerate("ab")}
    frame = with_items(pd.DataFrame(index=range(1000)), with_gaps(rng, scores))
    result = itemgaps.impute(frame, scales=scales, omitted=-1)

    def correlation(scores):
        return np.corrcoef(scores[:, ::2].sum(axis=1), scores[:, 1::2].sum(axis=1))[0, 1]

    found = np.mean([correlation(done.to_numpy()) for done in result])
    assert result.method == "multilevel" and found == pytest.approx(correlation(scores), abs=0.05)


def test_each_scales_range_is_printed(tmp_path):
    itemgaps.example(tmp_path, name="questionnaire")
    command = ["impute", tmp_path / "questionnaire.csv", "--out", tmp_path / "out", "-m", 1]
    result = run_json(*command)
    assert (result["method"], result["background"]) == ("item_response", ["school", "gender"])
    assert min(item["imputed_mean"] or 3 for item in result["items"]) > 1
    said = run(*command, "--item-table", tmp_path / "questionnaire_items.csv")
    assert "anxiety 1 5 Q7, Q8, Q9, ..., Q12" in " ".join(said.split())


def test_an_item_that_nobody_answered_is_filled_on_the_others_scale():
    frame = itemgaps.example(name="questionnaire")[:60].assign(Q2=np.nan)
    assert set(itemgaps.impute(frame, items="Q*", imputations=1)[0]["Q2"]) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("options", [{"method": "two_way"}, {"formula": "score ~ (1|item)"}])
def test_weights_are_refused_where_they_would_not_count(options):
    with pytest.raises(InputError, match="background variables"):
        itemgaps.impute(itemgaps.example(), weights="weight", omitted=[6, 9], **options)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("dependence", [0, 1])
def test_personality_scales(reference_data, dependence, named):
    """30% are deleted: at random, or more often from those who rate the second item highly."""
    items = pd.read_csv(reference_data / "bfi_items.csv")
    frame = pd.read_csv(reference_data / "bfi_wide.csv.gz").dropna(subset=items["item"])
    scores, signs = frame[items["item"]], 1 - 2 * items["reversed"].to_numpy()
    scales = items.groupby("scale")["item"].agg(list).to_dict()

    def statistics(table):
        turned = table[items["item"]] * signs
        return np.concatenate(
            alphas_and_correlations([turned[s].to_numpy() for s in scales.values()])
        )

    rng, found = np.random.default_rng(0), []
    cause = dependence * (scores[["A2"]] - scores["A2"].mean()) / scores["A2"].std()
    for seed in range(4):
        deleted = rng.random(scores.shape) < expit(cause.to_numpy() - 0.85 - 0.08 * dependence)
        deleted[:, 1] &= not dependence
        options = {"scales": scales} if named else {"items": "A1:O5"}
        result = itemgaps.impute(frame.assign(**scores.mask(deleted)), seed=seed, **options)
        found += map(statistics, result)
    missed = np.abs(np.mean(found, axis=0) - statistics(frame))
    assert missed[:5].max() < 0.015 and missed[5:].max() < 0.025
