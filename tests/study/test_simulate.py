import gc
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import itemgaps
from itemgaps.study.results import StudyResults
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study


def results(path, **options):
    return simulate(load_study(path), **options)


def test_the_tables_agree_with_the_closed_form(toy):
    found = results(toy.change(replications=600))
    table = found.performance.set_index(["method", "parameter", "measure"]).sort_index()
    design = found.design.set_index("quantity")
    # 30% of the tosses of a .4 coin are replaced by those of a fair one.
    for row, expected in [
        (table.loc["full", "p", "bias"], 0),
        (table.loc["full", "p", "sd"], (0.4 * 0.6 / 100) ** 0.5),
        (table.loc["full", "p", "coverage"], 0.948),
        (table.loc["guess", "p", "bias"], 0.03),
        (table.loc["guess", "p", "shift"], 0.03),
        (design.loc["heads"], 40),
        (design.loc["missing"], 0.3),
        (design.loc["missing|odd=1"], 0.6),
        (design.loc["missing|odd=0"], 0),
    ]:
        assert row.value == pytest.approx(expected, abs=4 * row.mcse)
    assert table.loc["guess", "p", "shift"].mcse < table.loc["guess", "p", "bias"].mcse
    assert design.loc["once"].mcse == 0
    assert set(table.loc["guess", "n"].index) == {"mean", "median", "sd", "shift"}
    draws = found.draws.query("method == 'guess' and parameter == 'p' and measure == 'mean'")
    assert draws.draw.tolist() == [1, 2, 3]
    assert draws.value.mean() == pytest.approx(table.loc["guess", "p", "mean"].value)
    assert found.failures.fits.tolist() == [600, 1800]


def test_other_methods_conditions_labels_and_cores_change_no_number(toy):
    alone = results(toy.path).performance
    methods = {
        "first": {"use": "guessing:guess", "draws": 2},
        "fewer": {"use": "guessing:guess", "replications": 3},
        "full": {"use": "coins:as_given", "amputed": False},
        "renamed": {"use": "guessing:guess", "draws": 3},
    }
    toy.change(methods=methods, factors={"amputation.rate": [0.1, 0.3]})
    among = results(toy.path, cores=2).performance.replace({"method": {"renamed": "guess"}})
    assert set(among.query("method == 'fewer'").replications) == {3}
    among = among[(among.pop("amputation.rate") == "0.3") & among.method.isin(["full", "guess"])]
    pd.testing.assert_frame_equal(among.reset_index(drop=True), alone, check_exact=True)


def test_failures_are_counted_and_replayed_with_their_traceback(toy):
    toy.add_method("unlucky", use="guessing:guess", failing=0.5)
    found = results(toy.add_method("hopeless", use="guessing:guess", failing=1))
    failures = found.failures.set_index("method")
    replays = [itemgaps.replay(toy.path, "unlucky", k) for k in range(1, 9)]
    failed = [k for k, replay in enumerate(replays, 1) if replay.traceback]
    assert 0 < len(failed) < 8
    assert failures.failed.tolist() == [0, 0, len(failed), 8]
    assert failures.first_failed.tolist() == [0, 0, failed[0], 1]
    assert failures.error["unlucky"] == "ZeroDivisionError: bad luck"
    assert 'guessing.py", line' in replays[failed[0] - 1].traceback
    estimates = [replay.pooled.estimate[0] for replay in replays if not replay.traceback]
    assert found.intervals.query("method == 'unlucky'").estimate.tolist() == estimates
    assert "hopeless" not in set(found.performance.method)


def test_replay_pools_by_rubins_rules(toy):
    replay = itemgaps.replay(
        toy.change(factors={"amputation.rate": [0.1, 0.3]}), "guess", 2, {"amputation.rate": 0.3}
    )
    draws = replay.draws.query("parameter == 'p'")
    total = (draws.se**2).mean() + (1 + 1 / 3) * draws.estimate.var()
    assert replay.pooled.se[0] == pytest.approx(total**0.5)
    assert set(replay.data.person[replay.data.gaps] % 2) == {1}
    with pytest.raises(itemgaps.InputError, match=r"`at` amputation.rate=0.1\|0.3"):
        itemgaps.replay(toy.path, "guess")


@pytest.mark.parametrize(
    ("section", "body", "message"),
    [
        ("population", "raise KeyError('x')", "KeyError: 'x'"),
        ("population", "return None", "returns a Dataset and a Truth"),
        ("amputation", "raise SystemExit(3)", "SystemExit: 3"),
        ("amputation", "return None", "Expected a Dataset"),
        ("methods", "return given[0]", "write `yield`"),
        ("methods", "return []", "yielded no data set"),
        ("methods", "yield given[0].score", "Expected a Dataset"),
        ("methods", "yield given[0].fill(0.7)", "whole numbers, and 0.7 is not"),
        ("methods", "yield given[0].fill(float('nan'))", "whole numbers, and nan is not"),
        ("methods", "yield given[0].with_scores([0, 1])", "2 scores for 100 responses"),
        ("methods", "d = given[0].fill(1); yield d.with_scores(2 * d.score - 1)", "score of 0"),
        ("analysis", "return Estimates(['p'], [1], [1], kinds=['slope'])", "out of: coefficient"),
        ("methods", "d = given[0]; yield d; d.score[d.gaps] = 1; yield d", "in place"),
        ("analysis", "return {'p': 1}", "returns Estimates"),
    ],
)
def test_any_of_a_users_functions_may_fail(toy, tmp_path, section, body, message):
    toy.write("broken.py", f"from itemgaps import Estimates\ndef f(*given):\n    {body}\n")
    entry = {"use": "broken:f"}
    found = results(toy.change(**{section: {"A": entry} if section == "methods" else entry}))
    found.write(tmp_path / "tables")
    last = StudyResults.read(tmp_path / "tables").failures.iloc[-1]
    assert last.failed == 8
    assert message in last.error


def test_a_script_beside_the_study_sees_an_edit(toy):
    toy.write(
        "script.py",
        "import itemgaps, pathlib\n"
        "def estimate(): return itemgaps.replay('study.yaml', 'guess').pooled.estimate[0]\n"
        "before = estimate()\n"
        "pathlib.Path('tuning.py').write_text('CHANCE = 1.0\\n')\n"
        "assert estimate() > before\n",
    )
    subprocess.run([sys.executable, "script.py"], cwd=toy.folder, check=True)


def test_a_missing_package_stops_the_run_and_is_not_stored_as_a_result(toy):
    toy.write("needy.py", "def f(*given):\n    import not_installed\n")
    with pytest.raises(ImportError):
        results(toy.add_method("needy", use="needy:f"))


def test_a_method_that_scribbles_on_its_data_harms_no_other_replication(toy):
    toy.write(
        "scribbling.py",
        "def f(data, model, rng):\n    assert data.persons['odd'].any()\n"
        "    data.persons['odd'][:] = 0\n    yield data\n",
    )
    toy.change(replications=64)
    assert not results(toy.add_method("A", use="scribbling:f")).failures.failed.any()


def test_names_that_come_and_go_are_aggregated_by_name(toy):
    toy.write(
        "fickle.py",
        "from itemgaps import Estimates\ndef f(data, model):\n"
        "    if data.score[0]:\n        return Estimates(('a', 'b'), [1, 2], [0, 0], False)\n"
        "    return Estimates(('b',), [2], [0], boundary=True)\n",
    )
    found = results(toy.change(analysis={"use": "fickle:f"}))
    means = found.performance.query("method == 'full' and measure == 'mean'").set_index("parameter")
    counts = found.failures.iloc[0]
    assert means.value.to_dict() == {"a": 1, "b": 2}
    assert 0 < means.replications["a"] == counts.unconverged == 8 - counts.boundary < 8


def test_background_rates_are_reported_and_a_shared_calibration_is_guarded(toy):
    toy.write(
        "hiding.py",
        "def f(data, truth, rng, *, variable: str, scores: bool = False):\n"
        "    data = data.hide(variable, data.persons[variable] == 1)\n"
        "    return data.omit(data.item == 0) if scores else data\n",
    )
    hiding = {"use": "hiding:f", "variable": "odd"}
    design = results(toy.change(amputation=hiding)).design.set_index("quantity").value
    np.testing.assert_array_equal(
        design[["missing", "missing[odd]", "missing[odd]|odd=1"]], [0, 0.5, 1]
    )
    toy.change(amputation=hiding | {"scores": True}, model={"calibration": {"model": "rasch"}})
    with pytest.raises(itemgaps.InputError, match="changes scores"):
        itemgaps.run(toy.path, dry_run=True)


POPULATION = """
import dataclasses, numpy as np, coins
from itemgaps import SamplingDesign
def f(rng, study_rng):
    data, truth = coins.tosses(rng, study_rng)
    return dataclasses.replace(data, {}), truth
"""


@pytest.mark.parametrize(
    ("score", "message"),
    [
        ("2 * data.score - 1", "the score -1, which marks a gap"),
        ("4 * data.score - 2", "the score -2, which marks a gap"),
        ("(255 * data.score).astype(np.int8)", "the score -1, which marks a gap"),
        ("255 * data.score", "whole numbers from 0 to 127"),
        ("data.score - 3", "whole numbers from 0 to 127"),
        ("np.where(data.score, 1, np.nan)", "whole numbers from 0 to 127"),
    ],
)
def test_a_population_whose_scores_would_become_gaps_is_refused_before_the_run(toy, score, message):
    toy.write("coded.py", POPULATION.format(f"score={score}"))
    with pytest.raises(itemgaps.InputError, match=message):
        itemgaps.run(toy.change(population={"use": "coded:f"}))
    assert not (toy.folder / "results").exists()


def test_a_method_may_set_scores_aside(toy):
    toy.write("strict.py", "def f(data, model, rng):\n    yield data.omit(data.item == 0)\n")
    assert not results(toy.add_method("A", use="strict:f")).failures.failed.any()


def test_weights_reach_the_analysis_and_its_kinds_and_df_the_results(toy, tmp_path):
    toy.write("sampled.py", POPULATION.format("sampling=SamplingDesign(np.arange(20.0))"))
    toy.write(
        "survey.py",
        "from itemgaps import Estimates\ndef f(data, model):\n"
        "    found = [data.score.mean(), data.sampling.weights.sum()]\n"
        "    return Estimates(('p', 'n'), found, [1, 0], kinds=('mean', 'size'), df=[5, 9])\n",
    )
    toy.change(population={"use": "sampled:f"}, analysis={"use": "survey:f"})
    found = results(toy.change(factors={"kind": {"a": {}, "b": {"amputation.rate": 0.1}}}))
    assert set(found.intervals.query("parameter == 'n'").estimate) == {190}
    replay = itemgaps.replay(toy.path, "guess", at={"kind": "a"})
    draws = replay.draws.query("parameter == 'p'")
    assert draws.estimate.var() < 0.01  # beside a variance of 1, so the complete data's df hold
    assert replay.pooled.df[0] == pytest.approx(5)

    found.write(tmp_path / "tables")
    assert StudyResults.read(tmp_path / "tables").kinds == {"p": "mean", "n": "size"}
    (tmp_path / "tables" / "parameters.parquet").unlink()
    assert StudyResults.read(tmp_path / "tables").kinds == {"p": "other", "n": "other"}


def test_a_replications_data_are_freed_even_if_they_lie_in_a_cycle(toy):
    toy.write(
        "hoarding.py",
        "import weakref\nalive = weakref.WeakSet()\nclass Cycle: pass\n"
        "def f(data, model, rng):\n"
        "    assert not alive\n"
        "    cycle = Cycle()\n"
        "    cycle.parts = cycle, data\n"
        "    alive.add(cycle)\n"
        "    yield data\n",
    )
    gc.disable()  # A job collects about as rarely.
    try:
        found = results(toy.change(methods={"hoard": {"use": "hoarding:f"}}))
    finally:
        gc.enable()
    assert found.failures["failed"].sum() == 0


def test_a_damaged_table_is_named_with_the_remedy_and_never_misread(toy, tmp_path):
    found, file = results(toy.path), tmp_path / "tables" / "performance.parquet"
    found.write(file.parent)
    whole = file.read_bytes()
    flipped = [whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :] for k in range(0, len(whole), 7)]
    remedy = re.escape(f"{file} is missing or damaged. Delete the folder {file.parent} ")
    for content in [*flipped, b"", whole[:-9]]:
        file.write_bytes(content)
        with pytest.raises(itemgaps.InputError, match=remedy):
            StudyResults.read(file.parent)
    file.with_suffix(".crc32").unlink()
    with pytest.raises(itemgaps.InputError, match=remedy):
        StudyResults.read(file.parent)
    file.write_bytes(whole)
    pd.testing.assert_frame_equal(StudyResults.read(file.parent).performance, found.performance)


def test_messages_spell_options_as_a_study_file_does(toy):
    toy.write(
        "fussy.py",
        "from itemgaps import InputError\nfrom itemgaps.wording import option\n"
        "def f(*given):\n    raise InputError(option('priors', True))\n",
    )
    assert results(toy.add_method("A", use="fussy:f")).failures.error.iloc[-1] == "`priors: true`"
