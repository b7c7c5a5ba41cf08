"""A worker runs one job after another, and each as if it had a process of its own."""

import os
from pathlib import Path

import pytest

import itemgaps

pytestmark = pytest.mark.usefixtures("forking")

NO_REPORT = ("--until", "aggregate")
UNTIDY = """import os, sys, warnings
import numpy as np
from itemgaps import Estimates

calls = 0

def f(data, model, rng):
    global calls
    calls += 1
    print("printed")
    print("complained", file=sys.stderr)
    found = {
        "process": os.getpid(),
        "calls": calls,
        "global_draw": np.random.random(),
        "spoilt": ("SPOILT" in os.environ) + (np.geterr()["divide"] == "raise")
        + (warnings.filters[0][0] == "error") + (not os.path.isdir("results")),
    }
    os.environ["SPOILT"] = "1"
    np.seterr(divide="raise")
    warnings.simplefilter("error")
    os.chdir("/")
    yield Estimates(list(found), list(found.values()), [1] * len(found))
"""


def estimates_of(toy, code, cores, replications=4):
    """With a job for each replication."""
    toy.write("own.py", code)
    methods = {"own": {"use": "own:f", "batch_size": 1}}
    toy.change(methods=methods, replications=replications, amputation=None)
    found = itemgaps.run(toy.path, cores=cores, snakemake=NO_REPORT).estimates()
    return found.pivot(index="replication", columns="parameter", values="estimate")


def test_a_job_meets_nothing_that_an_earlier_one_left(toy):
    found = estimates_of(toy, UNTIDY, cores=1)
    assert found.process.nunique() == 1
    assert found.calls.tolist() == [1] * 4
    assert not found.spoilt.any()
    logs = [sorted(log.read_text().split()) for log in toy.folder.glob("logs/*/analyse/*/*.log")]
    assert logs == [["complained", "printed"]] * 4
    with pytest.raises(ProcessLookupError):
        os.kill(int(found.process[1]), 0)


def test_forked_workers_do_not_share_numpys_global_draws(toy):
    meet = """
    open(f"{os.getpid()}.here", "w").close()
    while len([name for name in os.listdir() if name.endswith(".here")]) < 2:
        __import__("time").sleep(0.02)
    calls += 1"""
    found = estimates_of(toy, UNTIDY.replace("\n    calls += 1", meet), cores=2, replications=2)
    assert found.process.is_unique
    assert found.global_draw.is_unique


def test_a_crash_names_its_place_and_stops_only_its_own_job(toy):
    toy.write("own.py", "import ctypes\ndef f(data, model, rng):\n    yield ctypes.string_at(0)")
    toy.add_method("own", use="own:f")
    with pytest.raises(itemgaps.InputError, match="ended abruptly") as raised:
        itemgaps.run(toy.path, cores=1, snakemake=["--keep-going"])
    assert 'own.py", line 3 in f' in Path(str(raised.value).partition("log is ")[2]).read_text()
    assert len(list(toy.folder.glob("results/*/pool/*/*.records"))) == 2


def test_a_job_may_print_more_than_a_pipe_holds(toy):
    toy.write("own.py", "def f(data, model, rng):\n    print('x' * 999_999)\n    yield data")
    toy.change(methods={"own": {"use": "own:f"}}, batch_size=8)
    itemgaps.run(toy.path, cores=1, snakemake=NO_REPORT)
    [log] = toy.folder.glob("logs/*/analyse/*/*.log")
    assert log.stat().st_size == 8_000_000


def test_a_local_profile_gets_its_workers_from_snakemake(toy):
    (toy.folder / "profile").mkdir()
    toy.write("profile/config.yaml", "cores: 2")
    run = itemgaps.run(toy.path, profile=str(toy.folder / "profile"), snakemake=NO_REPORT)
    assert run.verdict == ("No replication failed.",)


def test_a_process_for_each_job_writes_the_same_files(toy):
    def files(folder, *config):
        itemgaps.run(toy.path, toy.folder / folder, cores=2, snakemake=[*NO_REPORT, *config])
        results = toy.folder / folder / "results" / "study"
        return {p.relative_to(results): p.read_bytes() for p in results.rglob("[!.]*.*")}

    toy.change(methods={"guess": {"use": "guessing:guess"}}, batch_size=8)
    in_workers = files("a")
    assert len(in_workers) == 18
    assert files("b", "--config", "workers=False") == in_workers
