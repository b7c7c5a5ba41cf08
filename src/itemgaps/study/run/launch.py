"""Running Snakemake for a user who wants progress and a verdict rather than its log."""

import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import platformdirs
from filelock import BaseFileLock

from itemgaps.cores import Progress
from itemgaps.errors import InputError, unknown
from itemgaps.models.kernels.cache_folder import can_write
from itemgaps.study.run.fork import Fork, Process, when_orphaned
from itemgaps.study.run.locks import claim_folder
from itemgaps.study.run.workers import WORKERS
from itemgaps.study.run.workflow import CHECKED, PACKAGE, Plans

ROOT = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
"""The folder of the Snakefile: inside an installed package, or the checkout."""

_SNAKEMAKE = (sys.executable, "-P", "-m", "snakemake")
_STEPS = re.compile(r"^(\d+) of (\d+) steps ", re.MULTILINE)
_FAILED_JOBS_LOG = re.compile(r"^ +log: (.+?)(?:,| \(check log)", re.MULTILINE)
_MESSAGE = re.compile(r"^Error: (.*(?:\n\(In the .*)?)", re.MULTILINE)
_POLL_SECONDS = 0.25
_SECONDS_TO_CANCEL = 10
_LINES_SHOWN = 15
_FULL_BELOW_BYTES = 2**20


def command(
    out: Path,
    config: Mapping[str, Any],
    cores: int | None,
    profile: str | None,
    extra: Sequence[str],
) -> list[str]:
    """Snakemake's command line. `extra` may hold targets, and a `--config` of its own."""
    settings = [f"{name}={value}" for name, value in config.items() if value is not None]
    given = list(extra)
    if "--config" in given:
        at = given.index("--config") + 1
        given[at:at] = settings
    elif settings:
        given += ["--config", *settings]
    if profile is not None:
        given += ["--profile", str(_profile_folder(profile))]
    if cores is not None or profile is None:
        given += ["--cores", str(cores or "all")]
    places = ["--snakefile", ROOT / "Snakefile", "--directory", out]
    places += ["--workflow-profile", ROOT / "profiles" / "default"]
    return [*_SNAKEMAKE, *given, *map(str, places)]


def _profile_folder(profile: str) -> Path:
    shipped = {path.name: path for path in sorted((ROOT / "workflow" / "profiles").iterdir())}
    if profile in shipped:
        return shipped[profile]
    if not Path(profile).exists():
        raise InputError(f"{unknown('profile', profile, shipped)} Or give a profile's folder.")
    return Path(profile).absolute()


def work_folder(out: str | Path) -> Path:
    """The folder for results and reports, if nothing of the user's is in their way."""
    folder = Path(out).absolute()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{out} is a file. Give a folder for the results and the report.")
    page = folder / "reports" / "index.html"
    if page.is_file() and b"itemgaps" not in page.read_bytes():
        raise InputError(f"{page} is not a report of itemgaps. Move it, or choose another folder.")
    return folder


def launch(
    arguments: list[str],
    out: Path,
    progress: Progress | None,
    prepare: Callable[[], None] | None = None,
    checked: Plans | None = None,
) -> Path:
    """After any other run in `out`, `prepare` and run the command. Returns the log's path.

    Where it can, Snakemake takes over the `checked` plans, and need not make and try them again.
    """
    log = out / "logs" / "snakemake.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with _turn(out), log.open("w") as writer, log.open(errors="replace") as reader:
        if prepare:
            prepare()
        process = _start(arguments, _environment(out), writer, checked or {})
        try:
            _follow(process, reader, progress)
        finally:
            _stop(process)
            WORKERS.close()
        if process.returncode:
            raise InputError(_what_went_wrong(out, log))
    return log


def _start(
    arguments: list[str], environment: dict[str, str], log: IO[str], checked: Plans
) -> Process:
    parent, arguments = os.getpid(), arguments[len(_SNAKEMAKE) :]

    def snakemake() -> None:
        os.environ.update(environment)
        CHECKED.update(checked)
        _snakemake_for(parent, arguments)

    if Fork.allowed:
        return Fork(snakemake, log, log)
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    words = [sys.executable, "-P", "-m", __name__, str(parent), *arguments]
    return subprocess.Popen(words, env=os.environ | environment, **streams)


def _snakemake_for(parent: int, arguments: Sequence[str]) -> None:
    """A Snakemake that does not outlive its `parent`."""
    when_orphaned(parent, _give_up)
    become_snakemake(arguments)


def _give_up() -> None:
    """First as by Ctrl-C, on which Snakemake cancels what it has sent to a cluster."""
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(_SECONDS_TO_CANCEL)
    os._exit(1)


def become_snakemake(arguments: Sequence[str]) -> None:
    """In this process. A fork has the libraries and the workers of its parent."""
    from snakemake.cli import main

    sys.argv = ["snakemake", *arguments]
    try:
        main()
    finally:
        WORKERS.close()  # a fork skips `atexit`, and would wait for them for ever


def _environment(out: Path) -> dict[str, str]:
    """Snakemake needs a cache that its jobs share. With a read-only home, it goes into `out`."""
    if can_write(platformdirs.user_cache_path("snakemake")):
        return {}
    return {"XDG_CACHE_HOME": str(out / ".snakemake" / "cache")}


@contextmanager
def _turn(out: Path) -> Iterator[None]:
    """Wait for other commands, and for a Snakemake that runs without one."""

    def claim(name: str) -> BaseFileLock:
        with suppress(InputError):
            return claim_folder(out, name)
        logging.getLogger(__name__).warning("Waiting for another run in %s to end.", out)
        return claim_folder(out, name, wait=True)

    lock = claim("command")
    try:
        claim("running").release()
        yield
    finally:
        lock.release()


def _follow(process: Process, log: IO[str], progress: Progress | None) -> None:
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        if progress and (steps := _STEPS.findall(log.read())):
            progress(*map(int, steps[-1]))


def _stop(process: Process) -> None:
    """Ctrl-C at a terminal reaches Snakemake too. An interrupt in a notebook does not."""
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)
        process.wait()


def _what_went_wrong(out: Path, log: Path) -> str:
    text = log.read_text(errors="replace")
    if message := _MESSAGE.search(text):
        return message[1]
    if "No space left on device" in text or shutil.disk_usage(out).free < _FULL_BELOW_BYTES:
        return (
            f"The disk is full, and {log} cannot be written. Free some space and run the same "
            "command again; the finished results are kept."
        )
    job = _FAILED_JOBS_LOG.search(text)
    if job and (file := out / job[1]).is_file() and file.stat().st_size:
        text = file.read_text(errors="replace")
    last = "\n".join(line[:300] for line in text.splitlines()[-_LINES_SHOWN:])
    return f"The run stopped:\n{last}\nThe whole log is {log}. The finished results are kept."


if __name__ == "__main__":
    _snakemake_for(int(sys.argv[1]), sys.argv[2:])
