"""Submit and watch jobs on PBS, SGE and LSF: the commands of `workflow/profiles/generic`.

A job writes its exit status to a file. So no scheduler's accounting is needed, and a job that
left the queue without that file was killed, as for time or memory.
"""

import getpass
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from itemgaps.errors import unknown

_LOGS = Path("logs/cluster")


class Scheduler(NamedTuple):
    submit: str  # reads a script from standard input and prints the job's number
    parallel: str  # further options for more than one core
    queue: str  # prints a line for each unfinished job, starting with its number
    cancel: str
    job_variable: str  # starts with the job's number while it runs


SCHEDULERS = {
    "pbs": Scheduler(
        submit="qsub -V -N itemgaps -j oe -o {logs} -l walltime={seconds}"
        " -l select=1:ncpus={cores}:mem={mb}mb",
        parallel="",
        queue="qselect -u {user}",
        cancel="qdel",
        job_variable="PBS_JOBID",
    ),
    "sge": Scheduler(
        submit="qsub -terse -V -S /bin/sh -N itemgaps -j y -o {logs} -l h_rt={seconds}"
        " -l mem_free={mb_a_core}M",
        parallel="-pe smp {cores}",
        queue="qstat -u {user}",
        cancel="qdel",
        job_variable="JOB_ID",
    ),
    "lsf": Scheduler(
        submit="bsub -J itemgaps -o {logs}/%J.log -W {minutes} -R rusage[mem={mb}MB]",
        parallel="-n {cores} -R span[hosts=1]",
        queue="bjobs -noheader -o jobid",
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
    logs = _LOGS.resolve()
    template = f"{system.submit} {system.parallel if cores > 1 else ''}"
    needs = {"cores": cores, "mb": mb, "mb_a_core": -(-mb // cores), "minutes": minutes}
    command = [word.format(logs=logs, seconds=60 * minutes, **needs) for word in template.split()]
    command += shlex.split(os.environ.get("ITEMGAPS_SUBMIT_OPTIONS", ""))
    job = f"""#!/bin/sh
sh {shlex.quote(script)}
echo $? > {shlex.quote(str(logs))}/"${{{system.job_variable}%%.*}}".exit
"""
    answer = subprocess.run(command, input=job, stdout=subprocess.PIPE, text=True, check=True)
    return re.findall(r"^(?:Job <)?(\d+)", answer.stdout, re.MULTILINE)[-1]


def status(number: str, latency: float = 30) -> str:
    """`running`, `success` or `failed`. A shared disk may show a file `latency` seconds late."""
    if _is_queued(number):
        return "running"
    record = _LOGS / f"{number}.exit"
    deadline = time.monotonic() + latency
    while not record.exists() and time.monotonic() < deadline:
        time.sleep(1)
    return "success" if record.exists() and record.read_text() == "0\n" else "failed"


def _is_queued(number: str) -> bool:
    command = scheduler().queue.format(user=getpass.getuser()).split()
    answer = subprocess.run(command, capture_output=True, text=True)
    # LSF calls an empty queue an error. Any other error is a scheduler too busy to answer.
    if answer.returncode and "No unfinished job found" not in answer.stderr:
        print(answer.stderr, end="", file=sys.stderr)
        return True
    return number in re.findall(r"^\s*(\d+)", answer.stdout, re.MULTILINE)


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
