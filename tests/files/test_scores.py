"""Keys, credit codes and ratings, and where the hints about them lead."""

import numpy as np
import pandas as pd
import pytest
from analyst import long, wide
from hints import hints, read, scores

import itemgaps
from itemgaps import InputError

SHAPES = pytest.mark.parametrize("shape", [lambda frame: frame, long], ids=["wide", "long"])


def answers(options, key):
    """Each item holds each option once. The key is repeated over twenty items."""
    names = [f"Q{j + 1}" for j in range(20)]
    frame = pd.DataFrame({"student": range(len(options)), **dict.fromkeys(names, tuple(options))})
    return frame, dict(zip(names, np.resize(list(key), 20), strict=True))


@SHAPES
@pytest.mark.parametrize(
    "options, code",
    [
        *(("1234", code) for code in ["5", "0", "9", "omitted", "X"]),
        *(("ABCD", code) for code in ["E", "M", "5", "*"]),
        ("123", "4"),
        *((["cat", "dog"], code) for code in ["omitted", "Not reached", "-", "99", "no answer"]),
    ],
)
def test_a_value_beside_the_options_is_asked_about(shape, options, code):
    frame, key = answers([*options, code], options)
    as_gap, as_wrong = hints(shape(frame), key=key)
    assert set(scores(read(shape(frame), key=key, **as_gap))[-1]) <= {-1, -2}
    wrong = np.array(scores(read(shape(frame), key=key, **as_wrong)))
    assert not wrong[-1].any() and (wrong.sum(axis=0) == 1).all()


@pytest.mark.parametrize(
    "options, key",
    [
        ("12345", "12345"),
        ("ABCDE", "ABCDE"),
        ("ABCD", "A"),
        ("TF", "T"),
        ("YN", "YN"),
        ("0123", "0123"),
        ("1234567", "1234567"),
        (["cat", "dog", "none", "no idea"], ["cat", "dog"]),
        (["12", "15", "3", "0"], ["12", "15"]),
    ],
)
def test_ordinary_keyed_files_need_no_declaration(options, key):
    frame, key = answers(options, key)
    assert scores(read(frame, key=key)) == [[int(o == k) for k in key.values()] for o in options]


def test_a_short_key_may_miss_the_last_option():
    frame = pd.DataFrame({"Q1": [1, 2, 3, 4], "Q2": [4, 3, 2, 1]})
    assert scores(read(frame, key={"Q1": 1, "Q2": 3})) == [[1, 0], [0, 1], [0, 0], [0, 0]]
    assert {"omitted": "5"} in hints(frame.replace(2, 5), key={"Q1": 1, "Q2": 3})


def test_a_word_in_all_items_that_is_never_right_is_asked_about():
    frame = pd.DataFrame({f"Q{j}": [f"right {j}", f"other {j}", "ausgelassen"] for j in range(4)})
    key = {f"Q{j}": f"right {j}" for j in range(4)}
    assert scores(read(frame, key=key, **hints(frame, key=key)[0])) == [[1] * 4, [0] * 4, [-1] * 4]


@pytest.mark.parametrize(
    "key, omitted, message",
    [("B", None, "Spell the key as"), ("Paris", None, "Spell the key as"), (4, 4, "also declared")],
)
def test_a_key_that_nobody_could_meet_is_refused(key, omitted, message):
    with pytest.raises(InputError, match=message):
        read(pd.DataFrame({"Q1": [1, 2, 3, 4]}), key={"Q1": key}, omitted=omitted)


MIXED = pd.DataFrame(
    {"student": [1, 2, 3, 4], "Q1": [10, 79, 11, 70], "Q2": [20, 10, 79, 11], "Q3": [2, 1, 4, 3]}
)
MIXED_SCORES = [[1, 2, 1], [0, 1, 0], [1, 0, 0], [0, 1, 0]]


@SHAPES
def test_credit_codes_combine_with_a_key_for_the_other_items(shape):
    layout = {"partial_credit": True} | ({} if shape is long else {"items": "Q*"})
    credit, raw = hints(shape(MIXED), **layout)
    assert raw == {"key": "FILE"}
    assert scores(read(shape(MIXED), key={"Q3": 2}, **layout, **credit)) == MIXED_SCORES


def test_a_key_does_not_swallow_partial_credit():
    layout = {"key": {"Q1": 10, "Q2": 20, "Q3": 2}, "partial_credit": True}
    assert scores(read(MIXED, **layout, **hints(MIXED, **layout)[0])) == MIXED_SCORES


def test_scored_items_beside_the_keys_are_not_dropped():
    assert hints(MIXED, key={"Q3": 2}) == [{"items": "Q1:Q3"}, {"items": "Q3"}]


def test_declared_scores_leave_the_options_alone():
    frame = pd.DataFrame({"Q1": [1, 2, 2], "Q2": [1, 2, 3]})
    for declared in ("1,2", "1=0,2=1"):
        loaded = read(frame, items="Q*", key={"Q2": 1}, scores=declared)
        assert scores(loaded) == [[0, 1], [1, 0], [1, 0]]


@SHAPES
def test_full_credit_is_each_items_own(shape):
    frame = shape(pd.DataFrame({"student": [1, 2, 3], "Q1": [0, 1, 2], "Q2": [0, 1, 1]}))
    assert hints(frame)[:2] == [{"model": "pcm"}, {"full_credit": True}]
    assert scores(read(frame, full_credit=True)) == [[0, 0], [0, 1], [1, 1]]
    assert "no right answer in Q2" in str(read(frame, scores="1=0,2=1").reading)


@pytest.mark.parametrize("scale", [[-1, 0, 1], [0, 0.5, 1], list(range(1, 13))])
def test_an_unusual_scale_is_listed_as_it_is(scale):
    frame = pd.DataFrame({"Q1": scale[::-1], "Q2": scale[::-1]})
    [listing] = [hint for hint in hints(frame, partial_credit=True) if "scores" in hint]
    ranks = [[k, k] for k in reversed(range(len(scale)))]
    assert scores(read(frame, partial_credit=True, **listing)) == ranks
    assert hints(frame, **listing) == [{"model": "pcm"}, {"full_credit": True}]


def test_a_question_is_not_offered_as_a_code():
    frame = pd.DataFrame({"Q1": [0, 1, 1, "Which is largest?"], "Q2": [0, 1, 1, None]})
    assert hints(frame) == []


def test_a_code_of_raw_answers_does_not_become_a_score():
    frame = pd.DataFrame({"Q1": [1, 2, 0, 9, 2], "Q2": [2, 1, 2, 1, 0]})
    layout = {"key": {"Q1": 1, "Q2": 2}, "not_administered": 0, "omitted": 9}
    imputed = itemgaps.impute(frame, method="score_wrong", **layout)
    np.testing.assert_array_equal(imputed[0]["Q1"], [1, 0, np.nan, 0, 0])
    assert itemgaps.summarise(imputed, "score").means["estimate"][0] == pytest.approx(2 / 5)


def test_a_misspelt_key_is_pointed_out():
    frame = pd.DataFrame({"Q1": ["Bern", "Basel"], "Q2": ["Rome", "Milan"]})
    assert "the key's answer to Q1:" in str(read(frame, key={"Q1": "Berne", "Q2": "Rome"}).reading)


@pytest.mark.parametrize("values", [(0, 0.5, 1), (1, 2)])
def test_one_list_of_scores_is_not_offered_for_items_that_are_coded_differently(values):
    frame = wide().assign(Q3=np.resize(values, 80))
    with pytest.raises(InputError, match="coded differently") as refusal:
        read(frame, partial_credit=True)
    assert "scores=" not in str(refusal.value)


@pytest.mark.parametrize("word", ["Not attempted", "Timed out", "did not answer", "Not shown"])
def test_further_words_for_a_gap_are_no_wrong_answers(word):
    frame = pd.DataFrame({"id": range(6), "Q1": ["cat", "dog", "hen"] * 2})
    frame["Q2"] = [word, *frame["Q1"][1:]]
    hint = hints(frame, key={"Q1": "cat", "Q2": "dog"})[0]
    assert scores(read(frame, key={"Q1": "cat", "Q2": "dog"}, **hint))[0][1] < 0
