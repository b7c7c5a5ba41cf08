"""A stand-in for the commands of PBS, SGE and LSF, which runs jobs on this machine.

    python stand_in_scheduler.py FOLDER COMMAND [ARGUMENT ...]

A job's number is its process group. FOLDER gets NUMBER.json with its arguments, and
NUMBER.queued for as long as it runs. With a file `stuck` in FOLDER, the scheduler has given up on
every job.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

# The variable that holds a job's name, that name, the answer to a submission, a queue's line.
DIALECTS = {
    "pbs": ("PBS_JOBID", "{}.server", "{}.server", "{}.server"),
    "sge": ("JOB_ID", "{}", "{}", "   {} 0.55500 itemgaps someone r"),
    "lsf": ("LSB_JOBID", "{}", "Job <{}> is submitted to default queue <normal>.", "{}"),
}
# A queue's line and the details of a job that will never start.
GIVEN_UP = {
    "pbs": ("{}.server", "    comment = job held, too many failed attempts to run"),
    "sge": ("   {} 0.55500 itemgaps someone Eqw", "error reason 1: can't open output file"),
    "lsf": ("{}", "PSUSP"),
}
variable, job_name, receipt, queue_line = DIALECTS[os.environ["ITEMGAPS_SCHEDULER"]]
folder, command, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
details = "    Hold_Types = u\n    Variable_List = E=1"
if (folder / "stuck").exists():
    queue_line, details = GIVEN_UP[os.environ["ITEMGAPS_SCHEDULER"]]

if command in ("qsub", "bsub"):
    run = (
        f"read go; {variable}={job_name.format('$$')} sh -c {shlex.quote(sys.stdin.read())}; "
        f"rm {shlex.quote(str(folder))}/$$.queued"
    )
    with (folder / "jobs.log").open("a") as log:
        job = subprocess.Popen(
            run, shell=True, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        )
    (folder / f"{job.pid}.json").write_text(json.dumps(arguments))
    (folder / f"{job.pid}.queued").touch()
    print(receipt.format(job.pid))  # the job starts as this process ends and closes the pipe
elif command in ("qdel", "bkill"):
    for number in arguments:
        (folder / f"{number}.queued").unlink()
        os.killpg(int(number), signal.SIGKILL)
elif (folder / "busy").exists():
    sys.exit("The server does not answer.")
elif arguments[-1].isdigit():
    print(details)
elif queued := sorted(folder.glob("*.queued")):
    print("\n".join(queue_line.format(path.stem) for path in queued))
elif command == "bjobs":
    sys.exit("No unfinished job found")
