"""Doubts about the items and about repeated ids, and where their hints lead."""

import numpy as np
import pandas as pd
import pytest
from analyst import ITEMS, long, wide
from hints import hints, read

from itemgaps import InputError

FRAME = wide()
BINARY = FRAME["female"]


def choices(frame):
    offered = hints(frame, partial_credit=True)
    return [read(frame, partial_credit=True, **hint).reading.items for hint in offered]


@pytest.mark.parametrize("values", [BINARY, np.arange(80) % 3])
def test_a_second_family_of_scores_is_neither_dropped_nor_taken(values):
    second = ["R1", "R2", "R3", "R4"]
    assert choices(FRAME.assign(**dict.fromkeys(second, values))) == [ITEMS + second, ITEMS]


@pytest.mark.parametrize(
    "more", [{"Q13": np.arange(80) % 4}, {"age": np.arange(80) / 7, "Q13": BINARY}]
)
def test_a_questionnaire_that_numbers_on_is_asked_about(more):
    assert choices(FRAME.assign(**more)) == [ITEMS, [*ITEMS, "Q13"]]


def test_the_usual_mixtures_are_plain():
    points, ratings = np.arange(80) % 3, np.arange(80) % 5 + 1
    frame = FRAME.assign(Q11=points, Q12=points, like1=ratings, like2=ratings)
    assert read(frame, partial_credit=True).reading.items == ITEMS


@pytest.mark.parametrize("shape", [lambda frame: frame, long])
@pytest.mark.parametrize(
    "ids",
    [
        {"CNT": np.arange(80) // 40, "student": np.arange(80) % 40},
        {
            "country": np.arange(80) // 40,
            "school": np.arange(80) // 10 % 4,
            "student": np.arange(80) % 10,
        },
        {"wave": np.arange(80) // 40, "student": np.arange(80) % 40},
    ],
)
def test_ids_that_restart_are_completed(shape, ids):
    frame = shape(FRAME.drop(columns="school").assign(**ids))
    reading = read(frame, **hints(frame)[0]).reading
    assert (reading.n_persons, set(reading.person)) == (80, set(ids))


def test_ids_that_restart_without_a_duplicate_are_noticed():
    rows = long(FRAME.assign(student=np.arange(80) % 70, country=np.arange(80) // 70))
    frame = rows[(rows["item"] < "Q4") == (rows["country"] == 0)].drop(columns="school")
    assert read(frame, **hints(frame)[0]).reading.n_persons == 80


@pytest.mark.parametrize("column", ["skill", "strand"])
@pytest.mark.parametrize("twice", [ITEMS, ITEMS[:5]])
def test_an_answer_under_two_skills_counts_once(column, twice):
    rows = long(FRAME)
    frame = pd.concat([rows.assign(**{column: "a"}), rows[rows["item"].isin(twice)]]).fillna("b")
    [hint] = hints(frame)
    np.testing.assert_array_equal(read(frame, **hint).data.score, rows["score"])


def test_attempts_are_not_offered_as_persons():
    frame = pd.concat([long(wide(seed=k)).assign(attempt=k) for k in (1, 2)])
    assert hints(frame[["student", "item", "score", "attempt"]]) == [{"duplicates": "keep"}]


@pytest.mark.parametrize("layout", [{}, {"person": ".imp,student"}, {"duplicates": "keep"}])
def test_stacked_imputations_are_not_persons(layout):
    with pytest.raises(InputError, match="stacked"):
        read(pd.concat([FRAME.assign(**{".imp": m}) for m in (1, 2)]), **layout)
