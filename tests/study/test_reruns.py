"""What a second run computes, what a dry run says of it, and the estimates that it exports."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import itemgaps
from itemgaps.study import estimates

pytestmark = pytest.mark.usefixtures("forking")

NO_REPORT = ("--until", "aggregate")
FLAKY = """import os
from coins import lose
def mechanism(data, truth, rng):
    assert rng.random() < 0.7 or not os.environ.get("DOWN")
    return lose(data, truth, rng, rate=0.3)
"""


def outputs(toy):
    files = [*toy.folder.glob("results/*/*/*/*.records"), *toy.folder.glob("results/*/agg*/*/*")]
    return {(file, file.stat().st_mtime_ns) for file in files}


def run_as_foretold(toy, **options):
    """Snakemake does as many jobs as the dry run says."""
    dry, before = itemgaps.run(toy.path, dry_run=True, **options), outputs(toy)
    assert outputs(toy) == before
    run = itemgaps.run(toy.path, cores=1, snakemake=NO_REPORT, **options)
    assert len(outputs(toy) - before) == dry.jobs
    return dry, run


def test_a_dry_run_says_what_an_edit_computes(toy, monkeypatch):
    toy.change(batch_size=8)
    assert run_as_foretold(toy)[0].kept == 0
    toy.write("tuning.py", "CHANCE = 0.9\n")
    dry, _ = run_as_foretold(toy)
    assert dry.work.to_numpy().tolist() == [["method guess", 1, 8, 2], ["the tables", 1, 0, 1]]
    assert (dry.fits, dry.kept) == (8 * 3, 4)

    shutil.rmtree(toy.folder / "results" / "study" / "generate")
    toy.write("tuning.py", "CHANCE = 0.9  # nearly always\n")
    with monkeypatch.context() as patch:
        patch.delattr("itemgaps.study.run.inprocess.execute")
        assert "Nothing to compute" in str(itemgaps.run(toy.path, dry_run=True))
    toy.write("tuning.py", "CHANCE = 0.8\n")
    assert run_as_foretold(toy)[0].kept == 0


def test_stored_failures_are_retried_on_request(toy, monkeypatch):
    toy.write("flaky.py", FLAKY)
    toy.change(batch_size=8, amputation={"use": "flaky:mechanism"})
    monkeypatch.setenv("DOWN", "1")
    failed = itemgaps.run(toy.path, cores=1, snakemake=NO_REPORT)
    assert 0 < failed.results["study"].failures.failed.sum() < 8
    assert failed.failed_methods == []
    before = failed.estimates()

    monkeypatch.delenv("DOWN")
    assert itemgaps.run(toy.path, dry_run=True).jobs == 0
    dry, retried = run_as_foretold(toy, retry_failed=True)
    assert dry.work.what.tolist() == ["the gaps", "method guess", "the tables"]
    after = retried.estimates()
    assert after.converged.all()
    pd.testing.assert_frame_equal(after[before.converged], before[before.converged])
    assert itemgaps.run(toy.path, dry_run=True, retry_failed=True).jobs == 0


def test_a_docstring_redraws_the_page_and_computes_nothing(toy):
    toy.change(batch_size=8, methods={"full": {"use": "coins:as_given", "amputed": False}})
    itemgaps.run(toy.path, cores=1)
    before, code = outputs(toy), (toy.folder / "coins.py").read_text()
    toy.write("coins.py", code.replace("Only the odd persons", "Just every second person"))
    assert "Just every second person" in itemgaps.run(toy.path, cores=1).report.read_text()
    assert outputs(toy) == before


def test_a_namesake_in_the_working_folder_changes_nothing(toy, tmp_path, monkeypatch):
    toy.change(batch_size=8, methods={"guess": {"use": "guessing:guess"}})
    expected = itemgaps.replay(toy.path, "guess").pooled.estimate[0]
    for name in ("guessing.py", "tuning.py"):
        (tmp_path / name).write_text("raise RuntimeError")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert itemgaps.run(toy.path, ".", snakemake=NO_REPORT).estimates().estimate[0] == expected


def test_the_estimates_give_back_the_reports_measures(toy, monkeypatch):
    toy.add_method("guess", use="guessing:guess", failing=0.3, replications=6)
    toy.add_method("no, never", use="guessing:guess", failing=1)
    toy.change(batch_size=8, factors={"df": {"low": {}, "high": {"amputation.rate": 0.4}}})
    monkeypatch.setattr(estimates, "_ROWS_A_PART", 5)
    run = itemgaps.run(toy.path, estimates=toy.folder / "all.csv", snakemake=NO_REPORT)
    table = pd.read_csv(toy.folder / "all.csv", float_precision="round_trip")
    pd.testing.assert_frame_equal(table, run.estimates(), check_exact=True)
    names = "factor_df method replication parameter estimate se df truth converged"
    assert list(table) == names.split()
    assert len(table) == 2 * (8 + 6 + 8) * 2
    assert not table.duplicated(names.split()[:4]).any()
    assert table.converged.equals(table.estimate.notna())
    assert (table.truth[table.parameter == "p"] == 0.4).all()
    assert run.failed_methods == ["no, never"]

    fits = table[table.converged & (table.parameter == "p")].rename(columns={"factor_df": "level"})
    errors = fits.estimate - fits.truth
    covered = errors.abs() <= stats.t.ppf(0.975, fits.df) * fits.se
    mine = fits.assign(bias=errors, coverage=covered).groupby(["level", "method"])
    reported = run.tidy().query("parameter == 'p'").set_index(["measure", "df", "method"]).value
    for measure in ("bias", "coverage"):
        np.testing.assert_allclose(mine[measure].mean(), reported[measure].sort_index())

    itemgaps.run(toy.path, estimates=toy.folder / "all.parquet", snakemake=NO_REPORT)
    pd.testing.assert_frame_equal(pd.read_parquet(toy.folder / "all.parquet"), table)


@pytest.mark.parametrize(
    ("name", "message"), [("key.csv", "is an input"), ("all.xlsx", "must end in one of .csv")]
)
def test_a_bad_name_for_the_estimates_is_refused_before_the_run(toy, name, message):
    toy.write("key.csv", "A")
    toy.write("tuning.py", "CHANCE, KEY = 0.5, 'key.csv'")
    with pytest.raises(itemgaps.InputError, match=message):
        itemgaps.run(toy.path, estimates=toy.folder / name)
    assert not (toy.folder / "results").exists()


@pytest.mark.parametrize("signature", ["data, model, rng", "data, model, *, rng"])
def test_an_analysis_has_random_numbers_of_its_own(toy, signature):
    def drawn(replication):
        draws = itemgaps.replay(toy.path, "guess", replication).draws
        return draws.pivot(index="draw", columns="parameter", values="estimate")

    plain = drawn(1).p
    toy.write(
        "noisy.py",
        f"from itemgaps import Estimates\ndef f({signature}):\n"
        "    return Estimates(['p', 'u'], [data.score.mean(), rng.random()], [1, 1])",
    )
    toy.change(analysis={"use": "noisy:f"})
    assert drawn(1).p.equals(plain)
    assert drawn(1).u.equals(drawn(1).u)
    assert len({*drawn(1).u, *drawn(2).u}) == 6
