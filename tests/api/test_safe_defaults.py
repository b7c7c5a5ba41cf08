"""Under default settings nothing is misread, understated or overwritten."""

import numpy as np
import pandas as pd
import pytest
from analyst import FORMULA, ITEMS, long, refusal, run, wide
from scipy.special import expit

import itemgaps
from itemgaps import InputError

FRAME = wide(200, omitted=0.1)


@pytest.fixture(scope="module")
def schools():
    """A test with large differences between sexes and schools, whole and with 60% gaps."""
    rng = np.random.default_rng(1)
    school, female = np.arange(3000) // 50, rng.integers(2, size=3000)
    ability = female + rng.normal(size=60)[school] + rng.normal(-0.5, 0.6, 3000)
    scores = rng.random((3000, 12)) < expit(ability[:, None] - np.linspace(-1, 1, 12))
    scores = pd.DataFrame(scores.astype(float), columns=ITEMS)
    persons = pd.DataFrame({"student": range(3000), "school": school, "female": female})
    return persons.join(scores), persons.join(scores.mask(rng.random(scores.shape) < 0.6))


def differences(frame):
    score = frame[ITEMS].mean(axis=1)
    return np.ptp(score.groupby(frame["female"]).mean()), score.groupby(frame.school).mean().std()


def test_imputing_keeps_the_differences_of_groups_and_schools(schools):
    whole, gappy = schools
    kept = np.mean([differences(done) for done in itemgaps.impute(gappy)], axis=0)
    assert kept == pytest.approx(differences(whole), rel=0.06)
    without = itemgaps.impute(gappy, "score ~ (1|student) + (1|item)")
    assert (np.mean([differences(done) for done in without], axis=0) < 0.85 * kept).all()


def test_totals_ids_and_the_sampling_design_inform_no_imputation(schools):
    gappy, rng = schools[1], np.random.default_rng(2)
    total = gappy[ITEMS].sum(axis=1)
    frame = gappy.assign(
        points=total,
        percent=100 * gappy[ITEMS].mean(axis=1),
        passed=np.where(total > 2, "yes", "no"),
        name=[f"N{k}" for k in range(3000)],
        weight=rng.random(3000),
        JKZONE=gappy["school"] // 2,
        year=2024,
        Q1_time=rng.random(3000),
        pages=[[1, 2]] * 3000,
        income=np.where(rng.random(3000) < 0.1, -99, rng.normal(size=3000)),
        rare=np.arange(3000) == total.argmax(),
    )
    assert itemgaps.impute(frame, imputations=1).background == (
        "school",
        "female",
        "income",
        "rare",
    )


def test_a_school_that_is_part_of_the_id_informs_the_imputations(schools):
    frame = schools[1].assign(student=np.arange(3000) % 50)
    imputed = itemgaps.impute(frame, imputations=1, person="school,student")
    assert imputed.background == ("school", "female")


def test_plausible_values_keep_a_group_difference(schools):
    def difference(*background):
        values = itemgaps.pv(schools[1], *background, model="rasch", draws=50)  # for less chance
        return itemgaps.summarise(values, by="female").differences["estimate"][0]

    assert difference() == pytest.approx(difference("female"), abs=0.01)
    assert difference([]) < 0.75 * difference()


@pytest.mark.parametrize(
    "values, codes",
    [
        ([0, 1], [9]),
        ([1, 2, 3, 4, 5], [9]),
        ([1, 2, 3], [8, 9]),
        ([1, 2, 3, 4], [97, 98, 99]),
        ([-1.5, 0.2, 2.1], [-99]),
        ([16, 45, 90], [999]),
    ],
)
def test_an_undeclared_code_in_a_covariate_stops_the_run(values, codes):
    frame = FRAME.replace(9, np.nan).assign(ses=np.resize(values + codes, 200))
    flag = ",".join(f"ses={code}" for code in codes)
    with pytest.raises(InputError, match=f"omitted='{flag}'; for a value, omitted='ses='"):
        itemgaps.fit(frame, FORMULA)
    as_gaps, as_values = (itemgaps.fit(frame, FORMULA, omitted=said) for said in (flag, "ses="))
    assert as_values.n_obs == frame[ITEMS].count().sum()
    assert as_gaps.complete_case.n_obs == frame[frame["ses"].isin(values)][ITEMS].count().sum()


@pytest.mark.parametrize("values", [[7, 8, 9], [9, 10, 11], [3, 6, 9], [4, 9], [20, 55, 80, 99]])
def test_a_nine_among_its_like_is_a_value(values):
    frame = FRAME.replace(9, np.nan).assign(ses=np.resize(values, 200))
    assert not itemgaps.fit(frame, FORMULA).left_out


def test_the_missing_rate_counts_the_codes_that_pv_replaced():
    frame = FRAME.assign(books=np.resize([1, 2, 3, 9], 200))
    values = itemgaps.pv(frame, categorical="books", model="rasch", omitted="9,books=9")
    means = itemgaps.summarise(values, by="books").means[1:]
    assert means["level"].tolist() == ["1", "2", "3"]
    assert (means["missing_rate"] == 0.25).all()


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.join(FRAME[ITEMS].add_suffix("_flag")),
        FRAME.rename(columns={q: f"M{k:02}" for k, q in enumerate(ITEMS)}).assign(B01=FRAME.female),
        FRAME.assign(Q5=np.arange(200) % 30),
    ],
)
def test_a_doubtful_family_of_items_is_asked_about(frame):
    with pytest.raises(InputError, match="Cannot tell which columns"):
        itemgaps.describe(frame, omitted=9)


def test_times_and_the_parts_of_a_question_leave_the_items_plain():
    frame = FRAME.rename(columns={"Q2": "Q1_b", "Q3": "Q1_c"})
    frame.insert(6, "Q1_time", np.arange(200) % 60)
    assert itemgaps.describe(frame, omitted=9).reading.n_items == 12


def test_items_may_be_named_by_their_numbers_alone():
    frame = wide(items=25).rename(columns=lambda name: name.removeprefix("Q"))
    assert itemgaps.describe(frame).reading.n_items == 25


@pytest.mark.parametrize("shape", [lambda frame: frame, lambda frame: long(frame).dropna()])
def test_a_booklet_column_reveals_a_design_without_blocks(shape):
    frame = FRAME.replace(9, np.nan).assign(booklet=[1, 2] * 100)
    assert not itemgaps.describe(shape(frame)).reading.undeclared_design
    frame["Q4"] = frame["Q4"].mask(frame["booklet"] == 1)
    with pytest.raises(InputError, match="booklet='booklet'"):
        itemgaps.impute(shape(frame))


@pytest.mark.parametrize("delimiter", " \t;")
def test_row_names_that_the_header_skips(tmp_path, delimiter):
    FRAME.to_csv(tmp_path / "a.txt", sep=delimiter, index_label=False)
    read, given = (itemgaps.describe(data, omitted=9) for data in (tmp_path / "a.txt", FRAME))
    pd.testing.assert_frame_equal(read.persons, given.persons)


@pytest.mark.parametrize(
    "command, name", [("describe", "persons.csv"), ("impute", "imputed_1.csv")]
)
def test_a_name_that_the_command_chose_replaces_only_its_like(tmp_path, command, name):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    arguments = command, tmp_path / "a.csv", "--omitted=9", "--out", tmp_path / "out"
    assert run(*arguments) == run(*arguments)
    (own := tmp_path / "out" / name).write_text("student,name\n1,A\n")
    assert "holds other data" in refusal(*arguments)
    assert own.read_text() == "student,name\n1,A\n"


def test_advice_on_the_background_leaves_that_on_the_scores(tmp_path):
    (tmp_path / "advice.html").write_text("scores")
    frame = FRAME.assign(books=np.resize([1, 2, 3, 9], 200))
    itemgaps.advise(
        frame, by="books", model="rasch", omitted="9,books=9", replications=10, out=tmp_path
    )
    assert (tmp_path / "advice.html").read_text() == "scores"
    assert "books" in (tmp_path / "background_advice.html").read_text()


def test_summarise_misreads_neither_the_outcome_nor_the_clusters():
    frame = FRAME.assign(PV1=FRAME["ses"] + 1, PV2=FRAME["ses"] * 2)
    with pytest.raises(InputError, match="The formula explains ses"):
        itemgaps.summarise(frame, "PV*", formula="ses ~ female")
    with pytest.raises(InputError, match="'school' is empty for 25 persons"):
        itemgaps.summarise(frame.replace("S0", "NA"), cluster="school")
    with pytest.raises(InputError, match="no term"):
        itemgaps.summarise(frame, formula="PV ~ 0")
    assert "To pool them all" in str(itemgaps.summarise(frame, formula="PV1 ~ female"))


def test_a_single_imputation_says_what_it_costs():
    fitted = itemgaps.fit(FRAME, FORMULA, omitted=9, method="multilevel", imputations=1)
    assert "SEs are too small" in str(fitted)
