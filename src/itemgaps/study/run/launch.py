"""Running Snakemake for a user who wants progress and a verdict rather than its log."""

import json
import logging
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from itemgaps.errors import InputError, unknown
from itemgaps.study.run.locks import claim_folder
from itemgaps.study.run.workflow import PACKAGE

ROOT = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
"""The folder of the Snakefile: inside an installed package, or the checkout."""

_STEPS = re.compile(r"^(\d+) of (\d+) steps ", re.MULTILINE)
_FAILED_JOBS_LOG = re.compile(r"^ +log: (.+?)(?:,| \(check log)", re.MULTILINE)
_MESSAGE = re.compile(r"^Error: (.*(?:\n\(In the .*)?)", re.MULTILINE)
_POLL_SECONDS = 0.25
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
    settings = [
        f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in config.items() if v is not None
    ]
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
    return [sys.executable, "-P", "-m", "snakemake", *given, *map(str, places)]


def _profile_folder(profile: str) -> Path:
    shipped = {path.name: path for path in sorted((ROOT / "workflow" / "profiles").iterdir())}
    if profile in shipped:
        return shipped[profile]
    if not Path(profile).exists():
        raise InputError(f"{unknown('profile', profile, shipped)} Or give a profile's folder.")
    return Path(profile).absolute()


def launch(arguments: list[str], out: Path, progress: Callable[[int, int], None] | None) -> Path:
    """Run the command to its end, after any other run in `out`. Returns the log's path."""
    log = out / "logs" / "snakemake.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with _turn(out), log.open("w") as writer, log.open(errors="replace") as reader:
        process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=writer, stderr=subprocess.STDOUT
        )
        try:
            _follow(process, reader, progress)
        finally:
            _stop(process)
        if process.returncode:
            raise InputError(_what_went_wrong(out, log))
    return log


@contextmanager
def _turn(out: Path) -> Iterator[None]:
    """Wait for other commands, and for a Snakemake that runs without one."""

    def claim(name: str) -> IO[str]:
        with suppress(InputError):
            return claim_folder(out, name)
        logging.getLogger(__name__).warning("Waiting for another run in %s to end.", out)
        return claim_folder(out, name, wait=True)

    with claim("command"):
        claim("running").close()
        yield


def _follow(
    process: subprocess.Popen, log: IO[str], progress: Callable[[int, int], None] | None
) -> None:
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        if progress and (steps := _STEPS.findall(log.read())):
            progress(*map(int, steps[-1]))


def _stop(process: subprocess.Popen) -> None:
    """Ctrl-C at a terminal reaches Snakemake too. An interrupt in a notebook does not."""
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:
        process.send_signal(signal.SIGINT)
        process.wait()


def _what_went_wrong(out: Path, log: Path) -> str:
    text = log.read_text(errors="replace")
    if "No space left on device" in text or shutil.disk_usage(out).free < _FULL_BELOW_BYTES:
        return (
            f"The disk of {out} is full. Free some space and run the same command again; the "
            "finished results are kept."
        )
    if message := _MESSAGE.search(text):
        return message[1]
    job = _FAILED_JOBS_LOG.search(text)
    if job and (file := out / job[1]).is_file() and file.stat().st_size:
        text = file.read_text(errors="replace")
    last = "\n".join(line[:300] for line in text.splitlines()[-_LINES_SHOWN:])
    return f"The run stopped:\n{last}\nThe whole log is {log}. The finished results are kept."
