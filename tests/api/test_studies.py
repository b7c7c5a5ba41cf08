import json

import pandas as pd
import pytest
from typer.testing import CliRunner

import itemgaps
from itemgaps.catalog import BUILT_IN
from itemgaps.cli.main import app
from itemgaps.study.run.launch import ROOT, command
from itemgaps.study.spec.load import load_study


def invoke(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_the_starter_study_runs_to_its_report(tmp_path, forking):
    assert "itemgaps run" in invoke("init", tmp_path).stdout
    dry = json.loads(invoke("run", tmp_path / "study.yaml", "--dry-run", "--json").stdout)
    assert (len(dry["conditions"]), dry["fits"]) == (4, 200 * (1 + 4 * (1 + 5)))
    assert not (tmp_path / "results").exists()

    study = tmp_path / "study.yaml"
    study.write_text(study.read_text().replace("[0.15, 0.5]", "[0.5]"))
    run = itemgaps.run(study, tmp_path / "out", replications=5, cores=2)
    assert run.verdict == ("No replication failed.",)
    assert "My study" in run.report.read_text()
    written = pd.read_csv(tmp_path / "out" / "reports" / "studies" / "study" / "performance.csv")
    assert list(written) == list(run.tidy())
    assert set(written.method) == {"complete", "likelihood", "mine"}


def test_nothing_of_the_users_is_overwritten(toy):
    before = toy.path.read_text()
    assert "exists already" in invoke("init", toy.folder).stderr
    assert toy.path.read_text() == before
    assert not (toy.folder / "my_method.py").exists()
    (toy.folder / "reports").mkdir()
    toy.write("reports/index.html", "my thesis")
    assert "is not a report of itemgaps" in invoke("run", toy.path).stderr
    assert "is a file" in invoke("run", toy.path, "--out", toy.path).stderr


def test_a_built_in_study_is_copied_into_a_folder_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in ROOT.glob("workflow/studies/*.yaml"):
        assert f"itemgaps run {file.stem}/study.yaml" in invoke("init", "--from", file.stem).stdout
        assert load_study(f"{file.stem}/study.yaml").title == load_study(file).title
    assert "Did you mean 'kadengye'" in invoke("init", "new", "--from", "kadenge").stderr
    assert not (tmp_path / "new").exists()


def test_list_shows_everything_built_in():
    listed = json.loads(invoke("list", "--json").stdout)
    assert {kind: [e["name"] for e in entries] for kind, entries in listed.items()} == {
        kind: list(functions) for kind, functions in BUILT_IN.items()
    }
    assert all(entry["description"] for entries in listed.values() for entry in entries)
    assert "imputations=5" in invoke("list", "item_mean").stdout
    assert "Did you mean 'mcar'" in invoke("list", "mcra").stderr


def test_replay_exits_with_1_on_a_failure(toy):
    toy.add_method("hopeless", use="guessing:guess", failing=1)
    assert invoke("replay", toy.path, "--method", "guess").exit_code == 0
    failed = invoke("replay", toy.path, "--method", "hopeless", "--replication", 3)
    assert failed.exit_code == 1
    assert "ZeroDivisionError: bad luck" in failed.stdout


def test_a_run_ends_by_saying_what_its_report_lacks(toy, forking):
    toy.write("coins.py", (toy.folder / "coins.py").read_text().replace('{"p": ', '{"typo": '))
    toy.add_method("hopeless", use="guessing:guess", failing=1)
    done = invoke("run", toy.path, "--replications", 2, "--cores", 1)
    assert (done.exit_code, done.stderr) == (1, "Error: Every replication of hopeless failed.\n")
    assert "hopeless" in (toy.folder / "reports" / "index.html").read_text()
    said = done.stdout.splitlines()
    assert said[-2] == "hopeless has no results: it failed in every replication."
    assert said[-1].startswith("There is no bias or coverage") and said[-1].endswith("(p, n).")


def test_a_dry_run_warns_of_a_method_that_always_fails(toy):
    said = invoke("run", toy.add_method("hopeless", use="guessing:guess", failing=1), "-n").stdout
    assert "Fits: 32, in 14 jobs" in said
    assert said.splitlines()[-1] == "hopeless failed in the trial: ZeroDivisionError: bad luck"


def test_a_profile_keeps_its_cores_and_a_users_config_is_merged(tmp_path):
    arguments = command(tmp_path, {"seed": 2}, None, "slurm", ["--config", "studies=mnar"])
    assert "--cores" not in arguments
    profile = str(ROOT / "workflow" / "profiles" / "slurm")
    assert arguments[4:9] == ["--config", "seed=2", "studies=mnar", "--profile", profile]
    with pytest.raises(itemgaps.InputError, match="Did you mean 'slurm'"):
        command(tmp_path, {}, None, "slrum", [])
