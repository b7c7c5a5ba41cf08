"""Gaps by design are never scored wrong or imputed."""

import numpy as np
import pytest
from analyst import FORMULA, ITEMS, long, wide
from hints import NOT_GIVEN, hints, read, scores

import itemgaps

PERSON, ITEM = np.indices((600, 12))
LAND, FORM = PERSON // 200, PERSON % 3
OMITTED = np.random.default_rng(5).random(ITEM.shape) < 0.05
ONE_LAND = (LAND == 2) & (ITEM == 5)
BOOKLETS = ITEM // 4 == FORM
RESTARTING = ITEM // 4 == (FORM + LAND) % 3


def with_design(design, omitted=OMITTED):
    frame = wide(600).assign(land=LAND[:, 0], form=FORM[:, 0])
    return frame.assign(**frame[ITEMS].mask(design | omitted))


@pytest.mark.parametrize("shape", [lambda frame: frame, long, lambda frame: long(frame).dropna()])
@pytest.mark.parametrize(
    "design, booklet",
    [
        (ONE_LAND, None),
        (ONE_LAND | BOOKLETS, None),
        (ONE_LAND | BOOKLETS, "form"),
        (ONE_LAND | BOOKLETS, "land"),
    ],
)
def test_the_hint_leads_to_the_design(shape, design, booklet):
    frame = shape(with_design(design))
    loaded = read(frame, **hints(frame, booklet=booklet)[0])
    grid = np.array(scores(loaded))[:, [loaded.reading.items.index(name) for name in ITEMS]]
    np.testing.assert_array_equal(grid == NOT_GIVEN, design)
    np.testing.assert_array_equal(grid == -1, OMITTED & ~design)


@pytest.mark.parametrize("booklet", [None, "form"])
def test_booklet_ids_that_restart_in_each_country(booklet):
    frame = with_design(RESTARTING)
    grid = np.array(scores(read(frame, **hints(frame, booklet=booklet)[0])))
    np.testing.assert_array_equal(grid == NOT_GIVEN, RESTARTING)


def test_the_group_may_be_in_the_person_table():
    frame = with_design(ONE_LAND)
    persons = frame[["student", "land"]][::-1]
    assert hints(frame.drop(columns="land"), person_table=persons)[0] == {"booklet": "land"}


def test_the_comparison_of_a_fit_leaves_a_design_alone():
    assert itemgaps.fit(with_design(ONE_LAND), FORMULA).scored_wrong is None


def test_an_item_that_nobody_has_was_not_given():
    frame = with_design(ITEM == 5)
    assert set(np.array(scores(read(frame)))[:, 5]) == {NOT_GIVEN}
    assert set(np.array(scores(read(frame, empty="omitted")))[:, 5]) == {-1}


def test_small_cells_are_not_offered_as_booklets():
    frame = with_design(BOOKLETS | ((PERSON < 60) & (ITEM == 0)))
    frame = frame.assign(site=np.where(PERSON[:, 0] < 60, 0, PERSON[:, 0] // 6))
    assert hints(frame, booklet="form") == [{"empty": "not-administered"}, {"empty": "omitted"}]


@pytest.mark.parametrize("seed", range(10))
def test_groups_that_omit_much_are_no_design(seed):
    rng = np.random.default_rng(seed)
    school = PERSON // 30
    logits = rng.normal(-1, 1.2, 20)[school] + rng.normal(0, 1, 12) + rng.normal(size=(600, 1))
    frame = with_design(False, rng.logistic(size=ITEM.shape) < logits).assign(school=school[:, 0])
    assert not read(frame.assign(skipped_Q3=frame["Q3"].isna())).undeclared_design


def test_korea_lacks_an_item_of_pisa(reference_data):
    path, layout = reference_data / "pisa06_read_wide.csv.gz", {"booklet": "BOOKID"}
    layout |= hints(path, **layout)[0]
    layout |= hints(path, **layout)[0]
    assert layout == {"person": "cnt,STIDSTD", "booklet": "BOOKID,cnt"}
    loaded = read(path, **layout)
    korea = loaded.person_columns().frame()["cnt"] == "KOR"
    item = np.array(scores(loaded))[:, loaded.reading.items.index("R102Q04A")]
    assert set(item[korea]) == {NOT_GIVEN}


@pytest.mark.parametrize("columns", [[], ["form"], ["form", "land"]])
def test_persons_who_have_none_of_the_chosen_items_were_not_given_them(columns):
    frame = with_design(FORM != 0).drop(columns=columns)
    loaded = read(frame, **hints(frame)[1 if columns else 0])
    assert (np.array(scores(loaded))[FORM != 0] == NOT_GIVEN).all()


def test_a_few_blank_tests_are_omitted():
    blank = np.random.default_rng(1).random(600) < 0.05
    grid = np.array(scores(read(with_design(blank[:, None] & (ITEM >= 0)))))
    assert (grid[blank] == -1).all()
