"""A worker runs one job after another, and each as if it had a process of its own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import itemgaps

pytestmark = pytest.mark.usefixtures("forking")

NO_REPORT = ("--until", "aggregate")
COMMAND = "from itemgaps.cli.main import main; main()"
SCRIPT = "import sys, itemgaps; itemgaps.run(sys.argv[2], cores=2)"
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
    sys.stdout = sys.stderr = open(os.devnull, "w")
    yield Estimates(list(found), list(found.values()), [1] * len(found))
"""


def estimates_of(toy, code, cores, replications=4):
    """With a job for each replication."""
    toy.write("own.py", code)
    methods = {"own": {"use": "own:f", "batch_size": 1}}
    toy.change(methods=methods, replications=replications, amputation=None)
    found = itemgaps.run(toy.path, cores=cores, snakemake=NO_REPORT).estimates()
    return found.pivot(index="replication", columns="parameter", values="estimate")


@contextmanager
def command(toy, main=COMMAND):
    """`itemgaps run` in a process of its own, with an input that never ends."""
    words = [sys.executable, "-c", main, "run", toy.path, "--cores", "2", "--", *NO_REPORT]
    streams = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    with subprocess.Popen(words, env=environment, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def soon(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.05)
    return condition()


def have_ended(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(runs, processes))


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


POOLED = """import os, threading, time
from concurrent.futures import ProcessPoolExecutor
import coins

def pooled():
    if not hasattr(os, "pool"):  # kept for later calls, as joblib keeps its own
        os.pool = ProcessPoolExecutor(1)
    return os.pool.submit(abs, -1).result()

def tosses(rng, study_rng):
    pooled()
    return coins.tosses(rng, study_rng)

def lingers(data, model, rng):
    pooled()
    threading.Thread(target=time.sleep, args=[999]).start()
    yield data

def crashes(data, model, rng):
    pooled()
    yield os._exit(3)
"""


@pytest.mark.parametrize(("method", "status"), [("lingers", 0), ("crashes", 1)])
def test_a_run_ends_whatever_pools_and_threads_are_left(toy, method, status):
    toy.write("own.py", POOLED)
    toy.change(population={"use": "own:tosses"}, methods={"own": {"use": f"own:{method}"}})
    with command(toy) as process:
        assert process.wait(60) == status


def test_a_job_has_no_input_and_one_thread_for_its_kernels(toy):
    code = """import os, numba
threads = numba.get_num_threads()  # starts them, as a kernel with parallel=True does

def f(data, model, rng):
    print(threads, numba.njit(lambda: 7)(), os.read(0, 1))
    yield data
"""
    toy.write("own.py", code)
    toy.change(methods={"own": {"use": "own:f"}}, replications=2)
    with command(toy) as process:
        assert process.wait(60) == 0
    [log] = toy.folder.glob("logs/*/analyse/*/*.log")
    assert log.read_text() == "1 7 b''\n" * 2


@pytest.mark.parametrize("main", [COMMAND, SCRIPT], ids=["command", "script"])
def test_nothing_outlives_a_killed_run(toy, main):
    toy.write("hold", "")
    with command(toy, main) as process:
        assert soon((toy.folder / "waiting").exists)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        assert len(children) >= 2
        assert soon(lambda: have_ended(children), 30)
    (toy.folder / "hold").unlink()
    with command(toy) as process:
        assert process.wait(60) == 0
        assert "Waiting" not in process.stderr.read()


def test_a_worker_that_has_grown_is_replaced(toy):
    hoarding = UNTIDY + '    vars(np).setdefault("hoard", []).append(np.ones(30_000_000))\n'
    found = estimates_of(toy, hoarding, cores=1, replications=3)
    assert found.process.value_counts().tolist() == [2, 1]
