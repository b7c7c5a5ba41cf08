"""Submit and watch jobs on PBS, SGE and LSF: the commands of `workflow/profiles/generic`.

A job writes its exit status to a file. So no scheduler's accounting is needed, and a job that
left the queue without that file was killed, as for time or memory. One that the scheduler has
given up on would stay in the queue for ever, and is cancelled.
"""

import getpass
import math
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from itemgaps.errors import unknown

# Relative, because schedulers read a comma or a colon in this path as a list or a host.
_LOGS = Path("logs/cluster")
_REASON = re.compile(r"^\s*(?:error reason|comment =).*", re.MULTILINE)


class Scheduler(NamedTuple):
    submit: str  # reads a script from standard input and prints the job's number
    parallel: str  # further options for more than one core
    queue: str  # prints a line for each unfinished job, starting with its number
    details: str  # prints what is known of one job
    given_up: str  # a pattern in its line or its details that says it will never start
    cancel: str
    job_variable: str  # starts with the job's number while it runs


SCHEDULERS = {
    "pbs": Scheduler(
        submit="qsub -V -N itemgaps -j oe -o {logs} -l walltime={seconds}"
        " -l select=1:ncpus={cores}:mem={mb}mb",
        parallel="",
        queue="qselect -u {user}",
        details="qstat -f {job}",
        given_up=r"comment = job held, too many failed attempts|Hold_Types = \w*p",
        cancel="qdel",
        job_variable="PBS_JOBID",
    ),
    "sge": Scheduler(
        submit="qsub -terse -V -cwd -S /bin/sh -N itemgaps -j y -o {logs} -l h_rt={seconds}"
        " -l mem_free={mb_a_core}M",
        parallel="-pe smp {cores}",
        queue="qstat -u {user}",
        details="qstat -j {job}",
        given_up=r"\A\s*(\S+\s+){4}E",  # the state, such as Eqw
        cancel="qdel",
        job_variable="JOB_ID",
    ),
    "lsf": Scheduler(
        submit="bsub -J itemgaps -o {logs}/%J.log -W {minutes} -R rusage[mem={mb}MB]",
        parallel="-n {cores} -R span[hosts=1]",
        queue="bjobs -noheader -o jobid",
        details="bjobs -noheader -o stat {job}",
        given_up=r"PSUSP|ZOMBI",
        cancel="bkill",
        job_variable="LSB_JOBID",
    ),
}


def scheduler() -> Scheduler:
    """The one that ITEMGAPS_SCHEDULER names."""
    name = os.environ.get("ITEMGAPS_SCHEDULER", "")
    if name not in SCHEDULERS:
        raise unknown("ITEMGAPS_SCHEDULER", name, SCHEDULERS)
    return SCHEDULERS[name]


def submit(cores: int, mb: int, minutes: int, script: str) -> str:
    """Queue `script`, and return the job's number."""
    system = scheduler()
    _LOGS.mkdir(parents=True, exist_ok=True)
    template = f"{system.submit} {system.parallel if cores > 1 else ''}"
    needs = {"cores": cores, "mb": mb, "mb_a_core": math.ceil(mb / cores), "minutes": minutes}
    command = [word.format(logs=_LOGS, seconds=60 * minutes, **needs) for word in template.split()]
    command += shlex.split(os.environ.get("ITEMGAPS_SUBMIT_OPTIONS", ""))
    job = f"""#!/bin/sh
sh {shlex.quote(str(Path(script).resolve()))}
echo $? > {shlex.quote(str(_LOGS.resolve()))}/"${{{system.job_variable}%%.*}}".exit
"""
    answer = subprocess.run(command, input=job, stdout=subprocess.PIPE, text=True, check=True)
    return re.findall(r"^(?:Job <)?(\d+)", answer.stdout, re.MULTILINE)[-1]


def status(number: str, latency: float = 30) -> str:
    """`running`, `success` or `failed`. A shared disk may show a file `latency` seconds late."""
    line = _queue_line(number)
    if line is not None:
        return "failed" if _cancel_if_given_up(number, line) else "running"
    record = _LOGS / f"{number}.exit"
    deadline = time.monotonic() + latency
    while not record.exists() and time.monotonic() < deadline:
        time.sleep(1)
    return "success" if record.exists() and record.read_text() == "0\n" else "failed"


def _ask(command: str, job: str) -> subprocess.CompletedProcess[str]:
    words = command.format(user=getpass.getuser(), job=job).split()
    return subprocess.run(words, capture_output=True, text=True, errors="replace")


def _queue_line(number: str) -> str | None:
    """The job's line in the queue. It is empty if the scheduler is too busy to answer."""
    answer = _ask(scheduler().queue, number)
    if answer.returncode and "No unfinished job found" not in answer.stderr:  # LSF's empty queue
        print(answer.stderr, end="", file=sys.stderr)
        return ""
    line = re.search(rf"^ *{number}\b.*", answer.stdout, re.MULTILINE)
    return line[0] if line else None


def _cancel_if_given_up(number: str, line: str) -> bool:
    """Cancelled, it cannot start later beside its next attempt."""
    system = scheduler()
    details = _ask(system.details, number).stdout
    if not (line and re.search(system.given_up, f"{line}\n{details}")):
        return False
    reason = " ".join(" ".join(_REASON.findall(details)).split())
    print(f"The scheduler has given up on job {number}. {reason}", file=sys.stderr)
    _ask(f"{system.cancel} {number}", number)
    return True


def main(arguments: list[str]) -> str:
    match arguments:
        case ["submit", cores, mb, minutes, script]:
            return submit(int(cores), int(mb), int(minutes), script)
        case ["status", number]:
            return status(number)
    sys.exit("Usage: python -m itemgaps.cluster submit CORES MB MINUTES SCRIPT | status JOB")


if __name__ == "__main__":
    try:
        print(main(sys.argv[1:]))
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: check ITEMGAPS_SCHEDULER and ITEMGAPS_SUBMIT_OPTIONS. {error}")
