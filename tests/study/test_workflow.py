"""Real Snakemake on the toy study."""

import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time

import pandas as pd
import pytest
from typer.testing import CliRunner

import itemgaps
from itemgaps.cli.main import app
from itemgaps.study.plan.tasks import Plan
from itemgaps.study.results import StudyResults
from itemgaps.study.run.fork import Fork
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.run.launch import ROOT, become_snakemake
from itemgaps.study.run.workflow import shell_prefix
from itemgaps.study.spec.load import load_study

pytestmark = pytest.mark.usefixtures("forking")

NO_REPORT = ("--until", "aggregate")


def words(toy, *arguments, config=()):
    places = ["-s", str(ROOT / "Snakefile"), "-d", str(toy.folder)]
    return [*places, "--cores", "1", "--config", f"studies={toy.path}", *config, *arguments]


def snakemake(*arguments, succeeds=True):
    """What it prints. A fork spares the tests its imports."""
    with tempfile.TemporaryFile("w+") as log:
        process = Fork(lambda: become_snakemake(arguments), log, log)
        process.wait()
        log.seek(0)
        output = log.read()
    assert (process.returncode == 0) == succeeds, output
    return output


def start(toy, *arguments, **options):
    command = [sys.executable, "-m", "snakemake", *words(toy, *arguments)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, start_new_session=True, **output, **options)


def finish(process, succeeds=True):
    output = process.communicate(timeout=600)[0]
    assert (process.returncode == 0) == succeeds, output
    return output


def stage_files(toy):
    """Each stage file with its time, which tells whether it was made again."""
    return {(path, path.stat().st_mtime_ns) for path in toy.folder.glob("results/*/*/*/*.records")}


def computed(toy, *arguments):
    before = stage_files(toy)
    snakemake(*words(toy, *arguments))
    return sorted(f"{path.parts[-3]} {path.stem}" for path, _ in stage_files(toy) - before)


def assert_same_as_in_process(toy):
    study = load_study(toy.path)
    found, expected = StudyResults.read(toy.folder / Plan(study).tables), simulate(study)
    for name, table in vars(found).items():
        pd.testing.assert_frame_equal(table, getattr(expected, name), check_exact=True)


def held(toy, begin):
    """Begin a run, and return when one of its jobs is in the middle of a batch."""
    toy.write("hold", "")
    process = begin()
    while not (toy.folder / "waiting").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    (toy.folder / "waiting").unlink()
    return process


def test_only_what_changed_is_computed_and_cores_and_batches_change_no_number(toy):
    toy.change(replications=4)
    assert len(computed(toy, *NO_REPORT, "--cores", "16")) == 6

    toy.add_method("more", use="guessing:guess", draws=4, batch_size=3, failing=0.5)
    assert computed(toy, *NO_REPORT) == ["analyse 1-3", "analyse 4-4", "pool 1-4"]
    assert_same_as_in_process(toy)
    logs = "".join(log.read_text() for log in toy.folder.glob("logs/study/analyse/*/*.log"))
    assert 'raise ZeroDivisionError("bad luck")' in logs

    toy.change(replications=6)
    later = ["ampute 5-6", "analyse 4-6", *["analyse 5-6"] * 2, "generate 5-6", *["pool 1-6"] * 3]
    assert computed(toy, *NO_REPORT) == later
    assert_same_as_in_process(toy)


def test_the_report_always_shows_the_present_settings(toy):
    toy.change(batch_size=8, methods={"guess": {"use": "guessing:guess"}})
    table = toy.folder / "reports" / "studies" / "study" / "performance.csv"
    snakemake(*words(toy))
    first = table.read_text()
    assert "Nothing to be done" in snakemake(*words(toy))

    toy.write("tuning.py", "CHANCE = 0.9\n")
    assert computed(toy) == ["analyse 1-8", "pool 1-8"]
    assert table.read_text() != first

    toy.write("tuning.py", "CHANCE = 0.5\n")
    shutil.rmtree(toy.folder / ".snakemake")
    assert computed(toy) == []
    assert table.read_text() == first

    shutil.rmtree(toy.folder / ".snakemake")
    shutil.rmtree(toy.folder / "results")  # as in a fresh clone
    planned = snakemake(*words(toy, "--dry-run"))
    assert "rule generate" in planned
    assert "rule own_page" in planned


def test_a_method_that_always_fails_ends_snakemake_with_an_error(toy):
    toy.change(batch_size=8, methods={"guess": {"use": "guessing:guess", "failing": 1}})
    assert "Error: Every replication of guess failed." in snakemake(*words(toy), succeeds=False)
    assert "bad luck" in (toy.folder / "reports" / "index.html").read_text()


def test_killed_and_interrupted_runs_are_finished_by_the_same_command(toy):
    toy.change(batch_size=8)
    killed = held(toy, lambda: start(toy, *NO_REPORT))
    assert "Another run is at work" in snakemake(*words(toy, *NO_REPORT), succeeds=False)
    os.killpg(killed.pid, signal.SIGKILL)
    killed.communicate()

    def answering_to_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    interrupted = held(toy, lambda: start(toy, *NO_REPORT, preexec_fn=answering_to_ctrl_c))
    os.killpg(interrupted.pid, signal.SIGINT)
    finish(interrupted, succeeds=False)

    (toy.folder / "hold").unlink()
    assert "generate 1-8" not in computed(toy, *NO_REPORT)
    assert_same_as_in_process(toy)


def test_the_command_waits_for_another_run_and_survives_an_edit_during_it(toy):
    toy.change(batch_size=8, methods={"guess": {"use": "guessing:guess", "failing": 0.5}})
    toy.change(factors={"my gaps": {"it's 30%": {}}})
    overtaken = held(toy, lambda: start(toy))
    toy.write("tuning.py", "CHANCE = 0.9\n")
    arguments = [
        sys.executable,
        "-c",
        "from itemgaps.cli.main import main; main()",
        "run",
        toy.path,
    ]
    command = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert "Waiting for another run" in command.stderr.readline()
    (toy.folder / "hold").unlink()
    assert "changed during the run" in finish(overtaken, succeeds=False)

    said = finish(command).splitlines()
    assert said[0].startswith("guess failed in ")
    replay = CliRunner().invoke(app, shlex.split(said[1].partition(": itemgaps ")[2]))
    assert "ZeroDivisionError: bad luck" in replay.stdout
    assert "--retry-failed" in said[2]
    assert said[3:] == ["", f"The report is {toy.folder / 'reports' / 'index.html'}"]
    assert len(list(toy.folder.glob("results/study/analyse/*/*.records"))) == 1
    assert_same_as_in_process(toy)


def test_progress_is_reported_and_a_file_of_another_version_is_refused(toy):
    toy.change(batch_size=8, methods={"full": {"use": "coins:as_given", "amputed": False}})
    steps = []
    itemgaps.run(toy.path, snakemake=NO_REPORT, progress=lambda *step: steps.append(step))
    assert steps[-1][0] == Plan(load_study(toy.path)).job_count
    [file] = toy.folder.glob("results/study/generate/*/*.records")
    file.write_bytes(file.read_bytes().replace(b"records 1", b"records 9", 1))
    with pytest.raises(itemgaps.InputError, match=f"{file.name} is not in the format .* Delete it"):
        itemgaps.run(toy.path, snakemake=NO_REPORT)


@pytest.mark.parametrize(
    ("setting", "message"), [("sed=2", "Did you mean 'seed'"), ("replications=0", "is 0")]
)
def test_bad_config_is_refused_plainly(toy, setting, message):
    output = snakemake(*words(toy, config=[setting]), succeeds=False)
    assert message in output
    assert "Traceback" not in output


def test_local_jobs_escape_snakemakes_private_rate_limiter(toy):
    process = start(toy, "--until", "generate", "--max-jobs-per-timespan", "1/1h")
    try:
        assert process.communicate(timeout=120)[0].count("localrule generate:") == 2
    finally:
        process.kill()


def test_conda_finds_an_installed_package_without_a_writable_cache(tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    package = tmp_path / "site-packages" / "itemgaps"
    monkeypatch.setattr("itemgaps.study.run.workflow.PACKAGE", package)
    command = shell_prefix(conda=True).format() + 'readlink "$PYTHONPATH/itemgaps"'
    assert subprocess.check_output(["bash", "-c", command], text=True) == f"{package}\n"


def test_lint_is_clean(tmp_path):
    said = snakemake("-s", str(ROOT / "Snakefile"), "-d", str(tmp_path), "--lint")
    assert "in a good condition" in said


def run_job(task, folder, *python_options, **options):
    command = [sys.executable, "-P", *python_options, "-m", "itemgaps.study.run.job"]
    spec = task.spec(*task.batches()[0])
    return subprocess.run(
        command, input=spec, cwd=folder, capture_output=True, text=True, **options
    )


def test_a_job_that_cannot_write_says_so_and_leaves_nothing(toy):
    def tiny_quota():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    generate, *_ = Plan(load_study(toy.path)).tasks.values()
    done = run_job(generate, toy.folder, "-B", preexec_fn=tiny_quota)
    assert done.returncode == 1
    assert f"no room to write {toy.folder / generate.stem(1, 4)}.records" in done.stderr
    assert "Free some space" in done.stderr
    assert not [path for path in (toy.folder / "results").rglob("*") if path.is_file()]


def test_a_comment_written_during_the_run_stops_no_job(toy):
    generate, *_ = Plan(load_study(toy.path)).tasks.values()
    code = (toy.folder / "coins.py").read_text()
    toy.write("coins.py", f"# A note.\n{code}")
    assert run_job(generate, toy.folder).returncode == 0
    toy.write("coins.py", code.replace("< chance", "> chance"))
    assert "changed during the run" in run_job(generate, toy.folder).stderr


def test_jobs_import_no_heavy_library(tmp_path):
    plan = Plan(load_study(ROOT / "workflow" / "studies" / "kadengye.yaml", replications=1))
    condition = plan.study.conditions[0]
    pool = plan.pool(condition, condition.methods["RI"])
    analyse = pool.inputs["analyse"]
    for task in [*analyse.inputs.values(), analyse, pool]:
        done = run_job(task, tmp_path, "-X", "importtime")
        assert done.returncode == 0, done.stderr
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "numpy" in imported
        assert not imported & {"pandas", "pydantic", "matplotlib"}
        assert ("numba" in imported) == (task is analyse)


@pytest.mark.slow
def test_jobs_with_a_cold_cache_compile_once_between_them(toy):
    toy.write(
        "compiled.py",
        "import numba, time\nfrom numba.extending import overload\n"
        "def note(): ...\n"
        "@overload(note)\ndef while_compiling():\n"
        "    print('compiling', file=open('compilations', 'a'), flush=True)\n"
        "    time.sleep(2)\n    return lambda: None\n"
        "@numba.njit(cache=True)\ndef kernel():\n    note()\n"
        "def f(data, model, rng):\n    kernel()\n    yield data\n",
    )
    toy.change(amputation=None, batch_size=8, methods={"A": {"use": "compiled:f", "batch_size": 2}})
    assert len(computed(toy, "--until", "analyse", "--cores", "4")) == 5
    assert (toy.folder / "compilations").read_text() == "compiling\n"


def test_a_study_runs_in_any_folder_with_a_read_only_home(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(Fork, "allowed", False)  # as from a notebook
    name = 'Study 1: pilot, a{b} a"b [é] \\n'
    toy.change(batch_size=8, methods={"full": {"use": "coins:as_given", "amputed": False}})
    monkeypatch.chdir(toy.folder.rename(tmp_path / name))
    (tmp_path / "home").touch()  # not even root can write in a file
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"):
        monkeypatch.delenv(variable, raising=False)
    run = itemgaps.run("study.yaml", name, cores=1)
    assert run.report == tmp_path / name / name / "reports" / "index.html"
    assert "Coins" in run.report.read_text()
