"""Questionnaires, exams and stacked files in shapes that once gave a wrong number or a refusal."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import itemgaps

N = 1200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def right_or_wrong(rng, trait, count, prefix="Q"):
    chances = expit(1.3 * (trait[:, None] - np.linspace(-1.5, 1.5, count)))
    return pd.DataFrame(1.0 * (rng.random(chances.shape) < chances)).add_prefix(prefix)


def ratings(rng, trait, count, top=5, prefix="Q"):
    latent = 1.8 * trait[:, None] + rng.logistic(size=(len(trait), count))
    cuts = np.linspace(-2.5, 2.5, top - 1)
    return pd.DataFrame(1.0 + np.searchsorted(cuts, latent)).add_prefix(prefix)


def with_gaps(rng, frame):
    return frame.mask(rng.random(frame.shape) < 0.3)


def of_scales(statistic, data, **options):
    table = itemgaps.summarise(data, **options).scales
    return table.estimate[table.statistic == statistic].to_numpy()


def test_reversed_yes_or_no_items_keep_their_alpha(rng):
    full = right_or_wrong(rng, rng.normal(size=N), 12)
    full.iloc[:, ::2] = 1 - full.iloc[:, ::2]
    options = {"scales": {"all": "Q*"}, "reverse": list(full)[::2]}
    imputed = itemgaps.impute(with_gaps(rng, full))
    truth = of_scales("alpha", full, **options)
    assert of_scales("alpha", imputed, **options) == pytest.approx(truth, abs=0.025)


def test_unnamed_scales_of_yes_or_no_items_are_not_blurred(rng):
    full = pd.concat([right_or_wrong(rng, rng.normal(size=N), 12, name) for name in "AB"], axis=1)
    scales = {"a": "A*", "b": "B*"}
    imputed = itemgaps.impute(with_gaps(rng, full), items=list(full))
    truth = of_scales("alpha", full, scales=scales)
    assert of_scales("alpha", imputed, scales=scales) == pytest.approx(truth, abs=0.025)


@pytest.mark.parametrize("persons", [40, N])
def test_a_plain_test_is_still_imputed_by_the_multilevel_model(rng, persons):
    scores = with_gaps(rng, right_or_wrong(rng, rng.normal(size=persons), 15))
    assert itemgaps.impute(scores, imputations=1).method == "multilevel"


def test_an_item_is_mirrored_in_its_own_range_beside_longer_ones(rng):
    trait = rng.normal(size=N)
    full = pd.concat([ratings(rng, trait, 3, 5, "A"), ratings(rng, trait, 3, 7, "B")], axis=1)
    total = of_scales("scale_total", full.assign(A1=6 - full.A1), scales="all=A0:B2", reverse="A1")
    assert total == pytest.approx(full.sum(axis=1).mean())


def test_a_gap_among_ratings_does_not_count_as_zero(rng):
    full = ratings(rng, rng.normal(size=N), 4)
    partial = with_gaps(rng, full)
    mean = itemgaps.summarise(partial, values="total").means.estimate[0]
    assert mean == pytest.approx(partial.dropna().sum(axis=1).mean())


def test_reversed_ratings_are_not_summed_unasked_where_no_scale_is_named(rng):
    full = ratings(rng, rng.normal(size=N), 5)
    coded = full.assign(Q1=6 - full.Q1)
    with pytest.raises(itemgaps.InputError, match="reverse='Q1'"):
        itemgaps.summarise(coded, values="total")
    marks = pd.DataFrame({"item": list(full), "reversed": [0, 1, 0, 0, 0]})
    for options in {"reverse": "Q1"}, {"item_table": marks}:
        mean = itemgaps.summarise(coded, values="total", **options).means.estimate[0]
        assert mean == pytest.approx(full.sum(axis=1).mean())


def test_an_odds_ratio_names_the_reversed_items_that_offset_it(rng):
    full = ratings(rng, rng.normal(size=300), 5)
    coded = with_gaps(rng, full.assign(Q1=6 - full.Q1))
    assert "Reversed, it seems: Q1." in str(itemgaps.impute(coded, odds_ratio=3, imputations=1))


@pytest.mark.parametrize("name", ["imp", "imputation", "_mj", "imp_no"])
def test_stacked_imputations_are_pooled_under_other_names(rng, name):
    stack = pd.DataFrame({".imp": np.repeat([0, 1, 2, 3], 50), "y": rng.normal(size=200)})
    renamed = itemgaps.summarise(stack.rename(columns={".imp": name}), values="y")
    pd.testing.assert_frame_equal(renamed.means, itemgaps.summarise(stack, values="y").means)


def test_a_rating_of_importance_numbers_no_imputations(rng):
    frame = pd.DataFrame({"imp": rng.integers(1, 5, 200), "y": rng.normal(size=200)})
    assert itemgaps.summarise(frame, values="y").means.n[0] == 200


def test_a_stack_of_only_the_incomplete_persons_is_refused(rng):
    stack = pd.DataFrame({"_mi_m": np.repeat([0, 1, 2], [80, 20, 20]), "y": rng.normal(size=120)})
    with pytest.raises(itemgaps.InputError, match="flong"):
        itemgaps.summarise(stack, values="y")


def test_repeated_tests_are_not_pooled_as_draws(rng):
    trait = rng.normal(size=300)
    waves = {f"test{k}": trait + k / 4 + rng.normal(size=300) / 2 for k in range(1, 6)}
    frame = pd.DataFrame({**waves, "y": trait})
    with pytest.raises(itemgaps.InputError, match="differ too much"):
        itemgaps.summarise(frame, values="test1,test2")
    found = itemgaps.summarise(frame, values="y", correlate="test*").correlations
    assert found.estimate.to_numpy() == pytest.approx(frame.corr().y[list(waves)].to_numpy())


def test_yes_and_no_are_an_outcome(rng):
    frame = pd.DataFrame({"x": rng.normal(size=300)})
    frame["passed"] = 1.0 * (rng.random(300) < expit(frame.x))
    frame.loc[:9, "passed"] = np.nan
    in_words = frame.assign(passed=frame.passed.map({0: "No", 1: "Yes"}))
    fits = (itemgaps.summarise(f, formula="passed ~ x", logistic=True) for f in (frame, in_words))
    pd.testing.assert_frame_equal(*(fit.regression for fit in fits))


def test_anchors_on_two_scales_tell_which_columns_are_items(rng):
    trait = rng.normal(size=N)
    parts = [right_or_wrong(rng, trait + rng.normal(size=N) / 2, 8, name) for name in "MS"]
    scores = pd.concat(parts, axis=1)
    bank = itemgaps.calibrate(scores, scales={"math": "M*", "science": "S*"}, se=False)
    scored = itemgaps.calibrate(scores[:3], anchors=bank, population="anchors").persons
    assert scored.science_eap.to_numpy() == pytest.approx(bank.persons.science_eap[:3], abs=0.01)


@pytest.mark.parametrize("options", [{}, {"odds_ratio": 2}, {"wrong": "omitted"}])
def test_plausible_values_use_an_item_that_was_freed_in_a_group(rng, tmp_path, options):
    trait, second = rng.normal(size=3000), np.arange(3000) % 2
    scores = right_or_wrong(rng, trait, 8)
    scores[["Q3", "Q4"]] = right_or_wrong(rng, trait - 2 * second, 8)[["Q3", "Q4"]]
    scores = scores.mask(rng.random(scores.shape) < 0.05)
    frame, items = scores.assign(language=np.where(second, "b", "a")), tmp_path / "items.csv"
    itemgaps.calibrate(frame, group="language", free="Q3=b,Q4=b", se=False, out=items)
    with pytest.raises(itemgaps.InputError, match="groups a, b"):
        itemgaps.pv(frame, parameters=items)
    frame.loc[:20, "language"] = None
    values = itemgaps.pv(frame, parameters=items, group="language", **options)
    assert "language" in str(values)
    gap = itemgaps.summarise(values, by="language").differences.estimate[0]
    assert gap == pytest.approx(trait[1::2].mean() - trait[::2].mean(), abs=0.12)  # not -0.6


def test_a_double_mark_with_a_comma_is_a_wrong_answer(rng):
    scores = right_or_wrong(rng, rng.normal(size=200), 4)
    key = pd.DataFrame({"item": list(scores), "key": list("ABCD")})
    answers = pd.DataFrame(
        {q: np.where(scores[q], k, w) for q, k, w in zip(scores, "ABCD", "BCDA", strict=True)}
    )
    marked = answers.assign(Q0=answers.Q0.replace("B", "A,B"))
    fits = [itemgaps.calibrate(own, "rasch", key=key) for own in (answers, marked)]
    assert fits[0].loglik == fits[1].loglik
    with pytest.raises(itemgaps.InputError, match="Replace it in the file"):
        itemgaps.calibrate(marked.replace("A,B", "A,X"), key=key)


def test_a_last_item_from_0_to_10_with_two_codes_is_an_item(rng):
    frame = ratings(rng, rng.normal(size=300), 5, top=11) - 1
    frame.loc[:9, "Q4"], frame.loc[10:19, "Q4"] = 88, 99
    imputed = itemgaps.impute(frame, omitted="88,99", imputations=1)
    assert imputed.frames[0].Q4.between(0, 10).all()


def test_the_hint_for_a_code_spares_the_items_in_which_it_is_a_rating(rng):
    trait = rng.normal(size=300)
    frame = pd.concat([ratings(rng, trait, 3, 11, "A") - 1, ratings(rng, trait, 2, 5, "B")], axis=1)
    frame.loc[:19, ["B0", "B1"]] = 9
    with pytest.raises(itemgaps.InputError, match="omitted='B0=9,B1=9'"):
        itemgaps.impute(frame, items=list(frame))
    with pytest.raises(itemgaps.InputError, match="9 is declared a gap in all items"):
        itemgaps.impute(frame, items=list(frame), omitted=9)
    assert itemgaps.impute(frame, items=list(frame), omitted="B0=9,B1=9").tidy().imputed.sum() == 40


@pytest.mark.parametrize("words", [("no", "yes"), ("fail", "pass")])
def test_a_left_side_may_compare_text(rng, words):
    frame = pd.DataFrame({"x": rng.normal(size=300)})
    frame["result"] = 1.0 * (rng.random(300) < expit(frame.x))
    frame.loc[:9, "result"] = np.nan
    in_words = frame.assign(result=frame.result.map(dict(enumerate(words))))
    found = itemgaps.summarise(in_words, formula=f'I(result == "{words[1]}") ~ x', logistic=True)
    plain = itemgaps.summarise(frame, formula="result ~ x", logistic=True)
    pd.testing.assert_frame_equal(found.regression, plain.regression)
    pd.testing.assert_frame_equal(found.means, plain.means)


def test_an_item_file_with_capital_headings_keeps_its_correlations(rng, tmp_path):
    trait, path = rng.normal(size=500), tmp_path / "items.csv"
    parts = [right_or_wrong(rng, trait + rng.normal(size=500) / 2, 6, name) for name in "MS"]
    scores = pd.concat(parts, axis=1)
    bank = itemgaps.calibrate(scores, scales={"m": "M*", "s": "S*"}, se=False, out=path)
    shouted = pd.read_csv(path).rename(columns=str.upper)
    scored = itemgaps.calibrate(scores[:9], anchors=shouted, population="anchors").persons
    assert scored.s_eap.to_numpy() == pytest.approx(bank.persons.s_eap[:9], abs=0.01)
