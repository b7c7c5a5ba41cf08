"""`summarise` against statsmodels and the formulas written out."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from analyst import ITEMS, long, refusal, run, run_json, wide
from scipy import stats
from scipy.linalg import hadamard

import itemgaps
from itemgaps import InputError

PVS = ["PV1", "PV2", "PV3"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    persons = wide(160).drop(columns=ITEMS).assign(w=rng.uniform(1, 5, 160))
    ability = persons["ses"] + rng.normal(size=160)
    return persons.assign(**{name: ability + rng.normal(size=160) for name in PVS})


@pytest.mark.parametrize(
    "options, cov_type",
    [
        ({}, "nonrobust"),
        ({"weights": "w"}, "HC1"),
        ({"weights": "w", "cluster": "pair"}, "cluster"),
    ],
)
def test_regressions_are_pooled_by_rubins_rules(frame, options, cov_type):
    frame["pair"] = np.arange(160) // 2
    settings = {"groups": frame["pair"]} if cov_type == "cluster" else None
    fits = [
        smf.wls(f"{pv} ~ group * ses", frame, weights=frame["w"] if options else 1).fit(
            cov_type=cov_type, cov_kwds=settings
        )
        for pv in PVS
    ]
    estimates = np.array([fit.params for fit in fits])
    between = 4 / 3 * estimates.var(axis=0, ddof=1)
    total = np.mean([fit.bse**2 for fit in fits], axis=0) + between
    table = itemgaps.summarise(frame, formula="PV ~ group * ses", **options).regression
    assert table["term"].tolist() == ["(Intercept)", "groupélève", "ses", "groupélève:ses"]
    np.testing.assert_allclose(table["estimate"], estimates.mean(axis=0))
    np.testing.assert_allclose(table["se"] ** 2, total)
    if not settings:
        share, nu = between / total, 156
        old, observed = 2 / share**2, (nu + 1) / (nu + 3) * nu * (1 - share)
        np.testing.assert_allclose(table["df"], old * observed / (old + observed))


def test_means_and_differences_of_one_column(frame):
    result = itemgaps.summarise(frame, "PV1", by="female")
    groups = frame.groupby("female")["PV1"]
    for ours, theirs in ("estimate", "mean"), ("se", "sem"), ("sd", "std"), ("n", "size"):
        np.testing.assert_allclose(result.means[ours][1:], groups.agg(theirs))
    welch = stats.ttest_ind(groups.get_group(1), groups.get_group(0), equal_var=False)
    assert result.differences["t"].item() == pytest.approx(welch.statistic)


def test_a_clustered_mean_is_a_clustered_intercept(frame):
    result = itemgaps.summarise(frame, formula="PV ~ 1", weights="w", cluster="school")
    assert result.means["se"].item() == pytest.approx(result.regression["se"].item())


def test_equal_draws_have_the_complete_datas_df(frame):
    means = itemgaps.summarise(frame.assign(PV2=frame["PV1"], PV3=frame["PV1"])).means
    assert means["se"].item() == pytest.approx(frame["PV1"].sem())
    assert means["df"].item() == pytest.approx(159 * 160 / 162)


@pytest.mark.parametrize("fay", [0, 0.5])
def test_brr_and_jackknife_agree_on_a_linear_statistic(frame, fay):
    """With equal weights in the halves of 4 zones, all equal the paired-difference variance."""
    zone, half = np.arange(160) % 4, np.arange(160) // 80
    signs = hadamard(8)[:, 1:5].T[zone] * (2 * half - 1)[:, None]
    weights = {f"R{r}": 1 + (1 - fay) * signs[:, r] for r in range(8)}
    frame = frame.assign(w=1, zone=zone, half=half, **weights)
    totals = frame.pivot_table("PV1", "zone", "half", "sum")
    expected = np.sqrt(((totals[1] - totals[0]) ** 2).sum()) / 160
    jackknife = {"jk_zone": "zone", "jk_rep": "half"}
    for options in {"replicates": "R*", "fay": fay}, jackknife, {**jackknife, "jk_both": True}:
        result = itemgaps.summarise(frame, "PV1", formula="y ~ 1", weights="w", **options)
        assert [*result.means["se"], *result.regression["se"]] == pytest.approx([expected] * 2)


def test_groups_show_their_missing_rate_and_use_drawn_values(frame):
    gappy = frame.assign(group=frame["group"].mask(frame.index < 40))
    means = itemgaps.summarise(gappy, by="group").means[1:]
    assert means["level"].tolist() == ["adulte", "élève", "(missing)"]
    assert (means["missing_rate"] == 0.25).all()
    drawn = gappy.assign(**{f"group_{pv}": frame["group"] for pv in PVS})
    result, complete = (
        itemgaps.summarise(f, by="group", formula="PV ~ group") for f in (drawn, frame)
    )
    np.testing.assert_allclose(result.tidy()["estimate"], complete.tidy()["estimate"])
    assert result.differences["missing_rate"].item() == 0.25


def test_a_slip_in_a_groups_name_does_not_become_a_group(frame):
    frame.loc[3, "group"] = "Adulte"
    with pytest.raises(InputError, match="both 'adulte' and 'Adulte'"):
        itemgaps.summarise(frame, by="female*group")


def test_aliased_columns_and_gaps_are_reported(frame):
    frame.loc[:1, "ses"], frame.loc[5, PVS] = np.nan, np.nan
    result = itemgaps.summarise(frame.assign(big=1e9 * frame["ses"]), formula="PV ~ big + ses")
    assert result.regression[["term", "n"]].to_numpy().tolist() == [
        ["(Intercept)", 157],
        ["big", 157],
    ]
    for note in "aliased: ses", "leaves out 2 rows", "Left out 1 row":
        assert note in str(result)


@pytest.mark.parametrize("shape", [lambda frame: frame, long])
def test_it_reads_what_impute_writes(tmp_path, shape):
    data = wide(omitted=0.2)
    shape(data).to_csv(tmp_path / "data.csv", index=False)
    run("impute", tmp_path / "data.csv", "--omitted=9", "--out", tmp_path / "out")
    imputed = itemgaps.impute(data, omitted=9)
    means = [done[ITEMS].mean(axis=1).groupby(data["female"]).mean() for done in imputed]
    from_files = run_json("summarise", tmp_path / "out", "--by", "female")
    assert from_files["draws"] == 5
    estimates = [row["estimate"] for row in from_files["means"][1:]]
    np.testing.assert_allclose(estimates, np.mean(means, axis=0))
    totals = itemgaps.summarise(imputed, "total", by="female").means["estimate"][1:]
    np.testing.assert_allclose(totals, 12 * np.mean(means, axis=0))


def test_imputations_bring_their_layout():
    data = wide(omitted=0.2)
    coded = data.assign(**data[ITEMS].replace({0: 1, 1: 2}))
    results = itemgaps.impute(coded, omitted=9, scores="1,2"), itemgaps.impute(data, omitted=9)
    pd.testing.assert_frame_equal(*(itemgaps.summarise(result).means for result in results))


def test_it_reads_what_pv_gives():
    values = itemgaps.pv(itemgaps.example(), "female,books", omitted=9, not_reached=6)
    table = values.frame
    few = np.mean([table[f"PV{m}"][table[f"books_PV{m}"] == "few"].mean() for m in range(1, 6)])
    means = itemgaps.summarise(values, by="books").means.set_index("level")
    assert means.loc["few", "estimate"] == pytest.approx(few)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"values": "PV1,ses"}, "of one variable"),
        ({"weights": "ses"}, "empty or negative"),
        ({"weights": "w", "replicates": "PV*"}, "`fay`"),
        ({"jk_zone": "school"}, "`jk_rep`"),
        ({"jk_zone": "school", "jk_rep": "w"}, "0 or 1"),
        ({"formula": "PV ~ (1|school) + (1|group)"}, "one random intercept"),
        ({"values": "group"}, "must hold numbers"),
    ],
)
def test_mistakes_get_a_message(frame, options, message):
    with pytest.raises(InputError, match=message):
        itemgaps.summarise(frame, **options)


@pytest.mark.parametrize("left", ["nonsense", "ses", "I(nonsense > 1)"])
@pytest.mark.parametrize("values", [None, "PV*"])
def test_a_left_side_that_is_not_the_outcome_is_never_ignored(frame, left, values):
    if left == "ses" and values is None:
        assert itemgaps.summarise(frame, formula="ses ~ female").outcome == ["ses"]
    else:
        with pytest.raises(InputError, match="write `PV ~ "):
            itemgaps.summarise(frame, values, formula=f"{left} ~ female")


def test_an_expression_on_the_left_is_computed_in_each_draw(frame):
    shares = [(frame[pv] > 1).groupby(frame["female"]).mean() for pv in PVS]
    table = itemgaps.summarise(frame, formula="I(PV > 1) ~ 0 + factor(female)").regression
    np.testing.assert_allclose(table["estimate"], np.mean(shares, axis=0))


def test_sets_of_plausible_values_are_paired_draw_by_draw(frame):
    noise = np.random.default_rng(1).normal(size=(3, 160))
    frame = frame.assign(**{f"SCI{m + 1}": frame[PVS[m]] + noise[m] for m in range(3)})
    slopes = [stats.linregress(frame[f"SCI{m}"], frame[f"PV{m}"]).slope for m in (1, 2, 3)]
    table = itemgaps.summarise(frame, formula="PV ~ SCI").regression
    assert table["estimate"][1] == pytest.approx(np.mean(slopes))
    slopes = [stats.linregress(frame[pv], frame["ses"]).slope for pv in PVS]
    table = itemgaps.summarise(frame, formula="ses ~ PV").regression
    assert table["estimate"][1] == pytest.approx(np.mean(slopes))
    with pytest.raises(InputError, match="cannot be paired"):
        itemgaps.summarise(frame.drop(columns="SCI3"), formula="PV ~ SCI")
    assert "write PV in its place" in str(itemgaps.summarise(frame, formula="ses ~ PV2"))


@pytest.mark.parametrize("values", ["total", "score"])
def test_stacked_imputations_are_pooled_as_separate_tables_are(values):
    data = wide(omitted=0.2).rename(columns={"student": ".id"})
    tables = itemgaps.impute(data, method="two_way", omitted=9).frames
    stacked = pd.concat(dict(enumerate([data, *tables])), names=[".imp"]).reset_index(".imp")
    results = (itemgaps.summarise(given, values, by="female") for given in (stacked, tables))
    pd.testing.assert_frame_equal(*(result.tidy() for result in results))


def test_the_hint_for_a_column_that_varies_within_persons_gives_its_means(tmp_path):
    waves = pd.concat([long(wide(seed=k)).assign(wave=k) for k in (1, 2)])
    waves[["student", "item", "score", "wave"]].to_csv(tmp_path / "waves.csv", index=False)
    command = ["summarise", tmp_path / "waves.csv", "--values=score", "--by=wave"]
    assert "--person student,wave" in refusal(*command, "--duplicates=keep")
    means = run_json(*command, "--duplicates=keep", "--person=student,wave")["means"][1:]
    np.testing.assert_allclose(
        [m["estimate"] for m in means], waves.groupby("wave")["score"].mean()
    )


def test_rows_without_a_weight_are_left_out_and_counted(frame):
    gappy = frame.copy()
    gappy.loc[:9, ["w", "school"]] = np.nan
    options = {"by": "female", "formula": "PV ~ ses", "weights": "w", "cluster": "school"}
    result, expected = (itemgaps.summarise(table, **options) for table in (gappy, frame[10:]))
    pd.testing.assert_frame_equal(result.tidy(), expected.tidy())
    assert "Left out 10 rows: w is empty" in str(result)


def test_school_ids_that_restart_in_each_country_are_not_merged(frame):
    frame = frame.assign(CNT=np.repeat(["FIN", "KOR"], 80))
    with pytest.raises(InputError, match="cluster='CNT,school'"):
        itemgaps.summarise(frame, cluster="school")
    unique = frame.assign(school=frame["CNT"] + frame["school"])
    results = (
        itemgaps.summarise(frame, cluster="CNT,school"),
        itemgaps.summarise(unique, cluster="school"),
    )
    pd.testing.assert_frame_equal(*(result.means for result in results))


def test_class_ids_that_restart_in_each_school_are_not_merged(frame):
    frame["class"] = np.arange(160) // 80
    with pytest.raises(InputError, match="cluster='school,class'"):
        itemgaps.summarise(frame, cluster="class")


@pytest.mark.parametrize("order", ["school", "student"])
def test_the_persons_own_country_does_not_split_their_schools(frame, order):
    born = np.random.default_rng(0).choice(list("ABCDEFG"), 160, p=[0.7, *[0.05] * 6])
    with_country = frame.assign(country=born).sort_values(order)
    results = (itemgaps.summarise(table, cluster="school") for table in (with_country, frame))
    pd.testing.assert_frame_equal(*(result.means for result in results))


@pytest.mark.parametrize("command", ["summarise", "describe"])
def test_a_command_without_kernels_starts_without_numba(command):
    code = f"import sys, itemgaps; itemgaps.{command}; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
