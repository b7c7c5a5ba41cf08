"""Which columns of a file are its default background."""

import numpy as np
import pandas as pd
import pytest
from analyst import ITEMS, long, run, wide
from derived_columns import DESIGNS, chosen, simulated
from scipy.special import expit

import itemgaps
from itemgaps import InputError
from itemgaps.data.dataset import Factor, is_missing

N = 600
ROWS = np.arange(N)
FRAME = wide(N)
TOTAL = FRAME[ITEMS].sum(axis=1)
USUAL = ["school", "female", "group", "ses"]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def kinds(background):
    return {n: len(c.levels) if isinstance(c, Factor) else "number" for n, c in background.items()}


def notes(loaded):
    return " ".join(loaded.reading.notes)


def scores_of(ability, rng, items=12):
    right = rng.random((len(ability), items)) < expit(ability[:, None] - np.linspace(-1, 1, items))
    return pd.DataFrame(1.0 * right, columns=[f"Q{j + 1}" for j in range(items)])


@pytest.mark.parametrize("design", DESIGNS)
def test_the_data_tell_results_from_outside_variables(design):
    frame, derived, outside = simulated(0, **DESIGNS[design])
    if len(frame) <= 100:  # too few to tell a plausible value from a good pretest
        del derived["drawn"]
    for name, column in derived.items():
        background, loaded = chosen(
            frame.assign(**outside, **{name: column}), items="Q*", omitted=9
        )
        assert list(background) == list(outside)
        assert f"as computed from the scores: {name}." in notes(loaded)


def test_results_with_gaps_or_corrections_are_found(rng):
    passed = (TOTAL >= 6) ^ ((TOTAL == 5) & (rng.random(N) < 0.1))
    results = {
        "a": passed,
        "b": (TOTAL + rng.integers(2, size=N)).mask(ROWS % 3 == 0),
        "c": FRAME[ITEMS[:4]].mean(axis=1).mask(ROWS % 5 < 2),
        "d": np.select([TOTAL > 8, TOTAL > 4], [1, 2], 3),
        "e": TOTAL.rank(ascending=False),
        "f": FRAME["Q3"],
    }
    for name, column in results.items():
        assert list(chosen(FRAME.assign(**{name: column}), items="Q*")[0]) == USUAL, name


def test_a_gain_is_left_out_and_its_pretest_stays(rng):
    before = (6 + 2 * FRAME["ses"] + rng.normal(0, 2, N)).round(1)
    frame = FRAME.assign(before=before, gain=TOTAL - before)
    assert list(chosen(frame)[0]) == [*USUAL, "before"]


def test_a_pretest_in_whole_points_stays_a_number(rng):
    ability = rng.normal(size=5000)
    points = (10 + 4 * ability + rng.normal(0, 2.5, 5000)).round().clip(0, 20)
    assert kinds(chosen(scores_of(ability, rng, 20).assign(before=points))[0]) == {
        "before": "number"
    }


def test_subscores_that_add_up_are_found_in_a_class_with_a_long_test(rng):
    frame = scores_of(rng.normal(size=25), rng, items=60)
    parts = {name: frame.iloc[:, k::3].sum(axis=1) for k, name in enumerate(["alg", "geo", "num"])}
    assert list(chosen(frame.assign(ses=rng.normal(size=25), **parts))[0]) == ["ses"]


def test_a_benchmark_goes_with_the_plausible_value_that_it_was_cut_from():
    frame = FRAME.assign(PV1SCIE=FRAME["ses"] * 100, reached=FRAME["ses"] > 1, anxiety_wle=ROWS % 7)
    assert list(chosen(frame, items="Q*")[0]) == [*USUAL, "anxiety_wle"]


def test_earlier_output_is_left_out_under_any_prefix():
    frame = FRAME.assign(ses=FRAME["ses"].mask(ROWS % 9 == 0))
    drawn = itemgaps.pv(frame, "ses", model="rasch", prefix="draw", draws=2).frame
    named = {name: FRAME["ses"] * k for k, name in enumerate(["PV1READ", "ASSSCI01", "eap_se"], 1)}
    assert {"draw2", "ses_draw1"} <= set(drawn)
    assert list(chosen(drawn.join(FRAME[ITEMS]).assign(**named), items="Q*")[0]) == USUAL


@pytest.mark.parametrize("difference", [1.5, 3.0])
def test_a_school_year_stays_although_it_decides_the_booklet(rng, difference):
    older = ROWS % 2
    frame = scores_of(difference * (older - 0.5) + rng.normal(size=N), rng, items=30)
    assert list(chosen(frame.assign(stufe=older))[0]) == ["stufe"]
    frame.iloc[older == 0, 20:], frame.iloc[older == 1, :10] = np.nan, np.nan
    assert list(chosen(frame.assign(stufe=older), booklet="stufe")[0]) == ["stufe"]


def test_a_booklet_is_no_predictor_whether_rotated_or_routed(rng):
    for second in (lambda first: ROWS % 2 == 1, lambda first: first.sum(axis=1).to_numpy() > 5):
        frame = scores_of(rng.normal(size=N), rng, items=30)
        heft = second(frame.iloc[:, :10])
        frame.iloc[heft, 10:20], frame.iloc[~heft, 20:] = np.nan, np.nan
        assert not chosen(frame.assign(heft=1 * heft), booklet="heft")[0]


def test_ids_dates_and_the_sampling_design_are_never_predictors(rng):
    weight = rng.uniform(5, 50, N)
    replicates = {f"f{k}": weight * rng.choice([0.5, 1.5], N) for k in range(20)}
    dates = pd.Timestamp("2024-05-01") + pd.to_timedelta(rng.integers(5, size=N), "D")
    unusable = {
        "STIDSTD": ROWS % 100,
        "seat": ROWS % 30 + 1,
        "matrikel": rng.permutation(N) * 977 + 1_000_000,
        "first_name": rng.choice(["Ann", "Bo", "Cy"], N),
        "remark": [f"note {k}" if k % 5 == 0 else "none" for k in ROWS],
        "when": dates,
        "tag": dates.strftime("%d.%m.%Y"),
        "stamp": 1.7e9 + rng.integers(10**6, size=N),
        "BOOKID": rng.integers(13, size=N),
        "JKZONE": ROWS // 20,
        "wgt_rw1": rng.random(N),
        "SRWT01": rng.random(N),
        "factor": weight,
        **replicates,
        **{f"rt{j}": rng.random(N) for j in range(12)},
    }
    usable = {"birth_weight": rng.normal(3, 0.5, N), "income": rng.integers(10**3, 10**5, N)}
    background, loaded = chosen(FRAME.assign(**unusable, **usable), items="Q*", person="student")
    assert list(background) == [*USUAL, *usable]
    assert "as dates or times: when, tag, stamp." in notes(loaded)


def test_columns_about_items_are_left_out_but_a_questionnaire_stays(rng):
    raw = {f"R{q[1:]}": np.where(FRAME[q], "A", rng.choice([*"BC"], N)) for q in ITEMS}
    other_subject = {f"S{j}": np.where(j % 3 == ROWS % 3, ROWS % 2, np.nan) for j in range(6)}
    survey = {n: rng.integers(1, 5, N) for n in ("Q21", "Q22")}
    survey |= {f"X{j:02}": rng.integers(2, size=N) for j in range(12)}
    frame = FRAME.assign(Q1_time=rng.random(N), Q2b=ROWS % 2, **raw, **other_subject, **survey)
    assert list(chosen(frame, items="Q1:Q11,Q12")[0]) == [*USUAL, *survey]
    assert "Q12" not in chosen(frame, items="Q1:Q11")[0]


@pytest.mark.parametrize("names", [("country", "school"), ("pays", "ecole"), ("CNT", "ecole")])
def test_numeric_codes_are_categories_and_restarting_ids_are_crossed(rng, names):
    country, school = 100 + ROWS // 300, ROWS // 15
    age, size = rng.integers(120, 150, N), rng.integers(100, 900, 40)[school]
    ability = rng.normal(size=40)[school] + (age - 135) / 20 + rng.normal(size=N)
    groups = dict(zip(names, (country, school % 20), strict=True))
    frame = scores_of(ability, rng).assign(**groups, months=age)
    assert kinds(chosen(frame)[0]) == {names[0]: 2, names[1]: 40, "months": "number"}
    shuffled = frame.assign(**{names[1]: school * 7}).sample(frac=1, random_state=0)
    assert kinds(chosen(shuffled)[0])[names[1]] == 40
    assert kinds(chosen(frame.assign(**{names[1]: school}, size=size))[0])["size"] == "number"


def test_suspected_codes_and_words_do_not_cost_a_column(rng):
    gap = ROWS % 10 == 0
    frame = FRAME.assign(
        books=np.resize([1, 2, 3, 9], N),
        income=np.where(gap, -99, rng.normal(size=N)),
        pretest=np.where(gap, "not applicable", rng.normal(size=N).round(2).astype(str)),
    )
    background, loaded = chosen(frame)
    assert background["books"].levels == ("1", "2", "3")
    for name in ("income", "pretest"):
        np.testing.assert_array_equal(is_missing(background[name]), gap)
    assert list(loaded.data.not_asked) == ["pretest"]
    assert "Values of books, income may be codes" in notes(loaded)


@pytest.mark.parametrize("shape", [pd.DataFrame, long])
def test_a_country_or_form_that_lacks_a_variable_was_not_asked(rng, shape):
    country, form, x = ROWS // 200, ROWS % 3, pd.Series(rng.normal(size=N))
    lacking = {"a": country == 1, "b": form == 2, "c": FRAME["school"] == "S1"}
    columns = {name: x.mask(mask | (rng.random(N) < 0.1)) for name, mask in lacking.items()}
    frame = FRAME.assign(country=country, quest_form=form, **columns)
    unasked = chosen(shape(frame))[1].with_gaps().not_asked
    np.testing.assert_equal(unasked, {"a": lacking["a"], "b": lacking["b"]})


def test_the_user_leaves_columns_out_and_puts_them_in(tmp_path):
    frame = FRAME.assign(points=TOTAL)
    background, loaded = chosen(frame, leave_out="s*l,group", use="points")
    assert list(background) == ["female", "ses", "points"]
    assert "as you asked: school, group." in notes(loaded)
    for mistake in ({"leave_out": "sex"}, {"use": "sex"}, {"use": "ses", "leave_out": "ses"}):
        with pytest.raises(InputError, match=r"se[sx]"):
            chosen(frame, **mistake)
    frame.to_csv(tmp_path / "a.csv", index=False)
    said = run("pv", tmp_path / "a.csv", "--model=rasch", "--leave-out=group")
    assert "as you asked: group." in said and "--use" in said


@pytest.mark.parametrize(
    "file, layout, expected",
    [
        (
            "bsanzlm8.rdata",
            {"items": "ME*"},
            {"IDSCHOOL": 98, "IDCLASS": 195, "ITSEX": 2, "BSDAGE": "number", "ILRELIAB": 2},
        ),
        (
            "timss11_aut_wide.csv.gz",
            {"items": "M0*"},
            {"IDSCHOOL": 158, "IDCLASS": 276, "female": 2},
        ),
        (
            "pisa06_read_wide.csv.gz",
            {"items": "R*", "person": "cnt,STIDSTD"},
            {"cnt": 6, "SCHOOLID": 1110},
        ),
        ("pirls4_wide.csv.gz", {"items": "R*", "omitted": 9}, {"country": 4}),
        ("bfi_wide.csv.gz", {"items": "A1:O5"}, {"gender": 2, "education": 5, "age": "number"}),
    ],
)
def test_real_files(reference_data, file, layout, expected):
    assert kinds(chosen(reference_data / file, **layout)[0]) == expected
