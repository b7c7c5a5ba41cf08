"""Large files, whose countries get a model each, and which are written in blocks."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import itemgaps
from itemgaps.cores import on_cores
from itemgaps.data.dataset import Factor
from itemgaps.files.formats.read import read_table
from itemgaps.models.population.countries import Countries

COUNTRIES, EACH, ITEMS = 13, 2000, [f"Q{k}" for k in range(1, 17)]
SLOPES, SDS = np.linspace(-0.2, 0.7, COUNTRIES), np.resize([0.5, 1.0, 0.7], COUNTRIES)


@pytest.fixture(scope="module")
def world():
    """The file, and the truth. Those who do badly leave out more, of the test and of `ses`."""
    rng = np.random.default_rng(0)
    n = COUNTRIES * EACH
    school = rng.permutation(n) // 25
    country = school // (EACH // 25)
    ses, tiny = rng.normal(size=(2, n)).round(2)
    ability = np.linspace(1, -1, COUNTRIES)[country] + rng.normal(0, 0.3, n)[school]
    ability += SLOPES[country] * ses + 0.04 * tiny + rng.normal(0, SDS[country])
    right = rng.random((n, 16)) < expit(1.2 * (ability[:, None] - np.linspace(-1.5, 1.5, 16)))
    persons = {"country": [f"C{k:02}" for k in country], "school": school, "ses": ses, "tiny": tiny}
    truth = pd.DataFrame(persons).join(pd.DataFrame(right * 1, columns=ITEMS))
    frame, weak = truth.copy(), right[:, :4].sum(axis=1) < 3
    frame["ses"] = frame["ses"].mask(rng.random(n) < 0.1 + 0.3 * weak)
    frame[ITEMS[4:]] = frame[ITEMS[4:]].mask(rng.random((n, 12)) < 0.1 + 0.3 * weak[:, None], 9)
    return frame, truth.assign(ability=ability)


def by_country(truth, outcome, ses):
    table = pd.DataFrame({"y": outcome, "x": ses}).groupby(truth["country"])
    return table.apply(
        lambda t: pd.Series([t.y.mean(), t.y.std(), t.y.cov(t.x) / t.x.var()])
    ).to_numpy()


def on_one_and_three_cores(work):
    with on_cores(1):
        alone = work()
    with on_cores(3), pytest.MonkeyPatch.context() as patch:
        patch.setattr("itemgaps.cores._LEAST_SECONDS", 0)
        pd.testing.assert_frame_equal(alone[-1], work()[-1], check_exact=True)
    return alone


def test_plausible_values_keep_each_countrys_mean_spread_and_slope(world):
    frame, truth = world
    ability, steps = truth["ability"], []
    metric = ability.mean(), ability.std()
    options = {"metric": metric, "omitted": 9, "progress": lambda *step: steps.append(step)}
    [values] = on_one_and_three_cores(lambda: [itemgaps.pv(frame, **options).frame])
    assert steps[-1] == (COUNTRIES, COUNTRIES)
    found = [by_country(truth, values[f"PV{m}"], values[f"ses_PV{m}"]) for m in range(1, 6)]
    errors = np.mean(found, axis=0) - by_country(truth, ability, truth["ses"])
    assert np.abs(errors).max() < 0.07  # 3.5 standard errors of measurement
    # Shrunk in each country, this effect would lose a fifth.
    mean = values.filter(regex="^PV").mean(axis=1)
    assert truth["tiny"].cov(mean - ability) == pytest.approx(0, abs=0.007)


@pytest.mark.parametrize("method", [None, "item_response"])
def test_imputations_keep_each_countrys_mean_spread_and_slope(world, method):
    frame, truth = world
    frame, options = frame.assign(ses=truth["ses"]), {"omitted": 9, "imputations": 2}
    options |= {"method": method, "options": "sweeps=5"} if method else {}
    frames = on_one_and_three_cores(lambda: itemgaps.impute(frame, **options).frames)
    assert frames[0][ITEMS].isin([0, 1]).all(axis=None)
    assert frames[0].mask(frame.eq(9)).equals(frame.mask(frame.eq(9)))
    found = [by_country(truth, own[ITEMS].sum(axis=1), truth["ses"]) for own in frames]
    errors = np.mean(found, axis=0) - by_country(truth, truth[ITEMS].sum(axis=1), truth["ses"])
    assert np.abs(errors).max() < 0.1  # points of 16; the slopes run from -0.6 to 1.9


def test_a_country_without_a_scale_or_an_item_is_modelled_with_its_neighbour(world):
    frame, _ = world
    last = frame["country"] == "C12"
    frame = frame.assign(**{item: frame[item].mask(last, 9) for item in ITEMS[8:]})
    values = itemgaps.pv(frame, omitted=9, scales={"a": ITEMS[:8], "b": ITEMS[8:]}, draws=1).frame
    neighbour = values[frame["country"] == "C11"]
    assert values["b_PV1"].isna().equals(last) and np.isfinite(values["a_PV1"]).all()
    assert neighbour["a_PV1"].corr(neighbour["b_PV1"]) > 0.7
    hardest = itemgaps.impute(frame, omitted=9, imputations=1)[0].loc[last, ["Q9", "Q16"]].mean()
    assert hardest["Q16"] < hardest["Q9"] / 2


def test_only_a_factor_that_holds_the_schools_divides_a_file():
    def factor(codes):
        return Factor(codes, tuple(map(str, range(codes.max() + 1))))

    place = np.arange(30_000)
    booklet, school, country = factor(place % 20), factor(place // 30), factor(place // 750)
    assert Countries.of({"booklet": booklet, "school": school}) is None
    countries = Countries.of({"booklet": booklet, "school": school, "country": country})
    parts = countries.parts(*np.zeros((2, 40, 0)))
    assert list(map(len, parts)) == [2250] * 12 + [3000]


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
@pytest.mark.parametrize("scores", [("0", "1"), ("-", 'a "yes"')])
def test_files_written_in_blocks_hold_the_frames(tmp_path, monkeypatch, suffix, scores):
    frame = itemgaps.example().head(150)
    items = frame.filter(like="Q").columns
    frame[items] = (
        frame[items].replace(6, 9).astype(str).replace(dict(zip("01", scores, strict=True)))
    )
    frame.to_csv(path := tmp_path / "in.csv", index=False)
    options = {"items": "Q*", "omitted": 9, "scores": list(scores), "weights": "weight"}

    def written(name):
        itemgaps.pv(path, out=tmp_path / f"{name}{suffix}", **options)
        result = itemgaps.impute(path, out=tmp_path / f"{name}{suffix}", imputations=2, **options)
        tables = [read_table(own).frame for own in (tmp_path / f"{name}{suffix}", *result.paths)]
        return tables, result.frames

    whole, frames = written("whole")
    monkeypatch.setattr("itemgaps.files.formats.lazy.block_rows", lambda width: 40)
    for ours, theirs in zip(written("blocks")[0], whole, strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
    for table, own in zip(whole[1:], frames, strict=True):
        assert table[items].astype(str).equals(own[items])


@pytest.mark.parametrize("command", [itemgaps.pv, itemgaps.impute])
def test_a_format_that_would_not_fit_is_refused_before_the_work(tmp_path, monkeypatch, command):
    monkeypatch.setattr("itemgaps.files.formats.write._BYTES_A_CELL", 1e12)
    options = {"items": "Q*", "omitted": 9, "not_reached": 6, "progress": pytest.fail}
    with pytest.raises(itemgaps.InputError, match=r"GB of memory.*Write CSV or Parquet"):
        command(itemgaps.example(), out=tmp_path / "out.sav", **options)
