"""The cluster profiles: on a real Slurm and a real Grid Engine, and on stand-in commands."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from itemgaps import cluster
from itemgaps.errors import InputError

HERE = Path(__file__).parent
PROFILES = HERE.parents[1] / "workflow/profiles"
WITH_SLURM = HERE.parents[1] / "scripts/with_slurm.sh"
WITH_SGE = HERE.parents[1] / "scripts/with_sge.sh"
ITEMGAPS = [sys.executable, "-c", "from itemgaps.cli.main import main; main()"]
SHORT_STUDY = ["--config", f"studies={HERE / 'short.yaml'}"]
TABLE = "reports/studies/short/performance.csv"
ONE_DISK = ["--latency-wait", "5", "--retries", "0", "--seconds-between-status-checks", "2"]


@pytest.fixture(scope="module")
def local_table(run, snakemake, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    run(*snakemake, "--cores", "2", *SHORT_STUDY, cwd=folder)
    return (folder / TABLE).read_text()


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """The folder of stand-in commands, which hide those of any real scheduler."""
    folder = tmp_path / "scheduler"
    folder.mkdir()
    for name in ["qsub", "qselect", "qstat", "qdel", "bsub", "bjobs", "bkill"]:
        command = map(str, [sys.executable, HERE / "stand_in_scheduler.py", folder, name])
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    (tmp_path / "a study").mkdir()
    monkeypatch.chdir(tmp_path / "a study")
    return folder


@pytest.fixture(params=cluster.SCHEDULERS)
def scheduler(request, stand_in, monkeypatch):
    monkeypatch.setenv("ITEMGAPS_SCHEDULER", request.param)
    return request.param


def submit(commands):
    script = Path("job.sh").resolve()
    script.write_text(commands)
    return cluster.submit(cores=4, mb=2000, minutes=30, script=str(script))


def final_status(number):
    for _ in range(600):
        if (status := cluster.status(number, latency=0)) != "running":
            break
        time.sleep(0.1)
    return status


@pytest.mark.parametrize("profile", ["slurm", "generic"])
@pytest.mark.slow
def test_the_full_study_is_tens_of_submissions(run, snakemake, tmp_path, profile):
    options = ["--profile", PROFILES / profile, "--dry-run"]
    plan = run(*snakemake, *options, cwd=tmp_path, ITEMGAPS_SCHEDULER="pbs")
    assert 10 <= plan.count("] Group job") < 50
    assert set(re.findall(r"^(?:local)?rule (\w+):", plan, re.MULTILINE)) == {"all", "stamp"}


@pytest.mark.skipif(not os.environ.get("ITEMGAPS_TEST_SLURM"), reason="set ITEMGAPS_TEST_SLURM=1")
@pytest.mark.slow
def test_slurm_gives_the_local_results(run, snakemake, tmp_path, local_table):
    options = ["--profile", PROFILES / "slurm", *ONE_DISK]
    options += [
        "--slurm-status-command",
        "squeue",
        "--slurm-init-seconds-before-status-checks",
        "2",
    ]
    partition = ["--default-resources", "slurm_partition=test"]
    log = run(WITH_SLURM, *snakemake, *options, *partition, *SHORT_STUDY, cwd=tmp_path)
    assert log.count("has been submitted with SLURM jobid") == 4
    assert (tmp_path / TABLE).read_text() == local_table


@pytest.mark.parametrize("variable", ["SLURM_CONF", "ITEMGAPS_SLURM_ETC"])
def test_the_test_slurm_refuses_beside_another_configuration(tmp_path, variable):
    conf = tmp_path / "slurm.conf"
    conf.write_text("ClusterName=theirs\n")
    setting = {"SLURM_CONF": conf, "ITEMGAPS_SLURM_ETC": tmp_path}[variable]
    environment = {"PATH": os.environ["PATH"], variable: str(setting)}
    command = [WITH_SLURM, "touch", tmp_path / "ran"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert re.search("points at a cluster|did not write", done.stderr)
    assert list(tmp_path.iterdir()) == [conf]
    assert conf.read_text() == "ClusterName=theirs\n"


@pytest.mark.slow
def test_the_generic_profile_gives_the_local_results(run, stand_in, local_table):
    command = [*ITEMGAPS, "run", HERE / "short.yaml", "--out", "out"]
    run(*command, "--profile", "generic", "--", *ONE_DISK, ITEMGAPS_SCHEDULER="pbs")
    assert len(list(stand_in.glob("*.json"))) == 4
    assert Path("out", TABLE).read_text() == local_table


@pytest.mark.slow
def test_a_failed_submission_is_retried_with_double_the_memory_and_time(snakemake, stand_in):
    (stand_in / "qsub").write_text('#!/bin/sh\necho "$@" >> asked\nexit 1\n')
    command = [*snakemake, "--profile", PROFILES / "generic", *SHORT_STUDY]
    environment = os.environ | {"ITEMGAPS_SCHEDULER": "pbs"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "check ITEMGAPS_SCHEDULER and ITEMGAPS_SUBMIT_OPTIONS" in done.stderr
    for need in [r"mem=(\d+)", r"walltime=(\d+)"]:
        first, *later = map(int, re.findall(need, Path("asked").read_text()))
        assert later == [2 * first, 4 * first]


def test_a_submission_asks_for_its_needs_and_the_users_options(scheduler, stand_in, monkeypatch):
    monkeypatch.setenv("ITEMGAPS_SUBMIT_OPTIONS", "-q 'short jobs'")
    number = submit("true")
    arguments = json.loads((stand_in / f"{number}.json").read_text())
    needs = {
        "pbs": "-l walltime=1800 -l select=1:ncpus=4:mem=2000mb",
        "sge": "-l h_rt=1800 -l mem_free=500M -pe smp 4",
        "lsf": "-W 30 -R rusage[mem=2000MB] -n 4 -R span[hosts=1]",
    }
    assert " ".join(arguments[:-2]).endswith(needs[scheduler])
    assert arguments[-2:] == ["-q", "short jobs"]
    assert final_status(number) == "success"


def test_a_job_that_exits_with_an_error_has_failed(scheduler):
    assert final_status(submit("exit 3")) == "failed"


def test_a_killed_job_has_failed_once_the_scheduler_says_that_it_is_gone(scheduler, stand_in):
    number = submit("sleep 120")
    assert cluster.status(number) == "running"
    subprocess.run([cluster.scheduler().cancel, number], check=True)
    (stand_in / "busy").touch()
    assert cluster.status(number) == "running"
    (stand_in / "busy").unlink()
    assert cluster.status(number, latency=0) == "failed"


def test_a_job_that_the_scheduler_gave_up_on_has_failed_and_is_cancelled(scheduler, stand_in):
    number = submit("sleep 120")
    (stand_in / "stuck").touch()
    assert cluster.status(number) == "failed"
    assert not list(stand_in.glob("*.queued"))


needs_sge = pytest.mark.skipif(
    not os.environ.get("ITEMGAPS_TEST_SGE"), reason="set ITEMGAPS_TEST_SGE=1"
)


@needs_sge
@pytest.mark.slow
def test_grid_engine_gives_the_local_results_in_any_folder(run, tmp_path, local_table):
    folder = tmp_path / 'Study 1: a,b {c} d"e $f'
    folder.mkdir()
    shutil.copy(HERE / "short.yaml", folder)
    command = [*ITEMGAPS, "run", "short.yaml", "--profile", "generic", "--", *ONE_DISK]
    run(WITH_SGE, *command, cwd=folder, ITEMGAPS_SCHEDULER="sge")
    assert len(list(folder.glob("logs/cluster/itemgaps.o*"))) == 4
    assert (folder / TABLE).read_text() == local_table


@needs_sge
@pytest.mark.slow
def test_a_job_in_grid_engines_error_state_has_failed(run, tmp_path):
    script = """job=$("$0" -m itemgaps.cluster submit 1 100 1 /dev/null)
        for _ in $(seq 60); do qstat | grep -q Eqw || sleep 1; done
        "$0" -m itemgaps.cluster status $job && qstat"""
    settings = {"ITEMGAPS_SCHEDULER": "sge", "ITEMGAPS_SUBMIT_OPTIONS": "-wd /nowhere"}
    said = run(WITH_SGE, "sh", "-c", script, sys.executable, cwd=tmp_path, **settings)
    assert re.search(r"The scheduler has given up on job 1\. .*/nowhere.*\nfailed\n\Z", said)


def test_an_unknown_scheduler_is_refused_with_the_choices(monkeypatch):
    monkeypatch.setenv("ITEMGAPS_SCHEDULER", "condor")
    with pytest.raises(InputError, match="pbs, sge, lsf"):
        cluster.scheduler()
