"""What a benchmark case is, and how its CPU time and its memory are taken."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
COMMAND = Path(sys.executable).with_name("itemgaps")
OTHER_VERSION = os.environ.get("ITEMGAPS_PEER")
"""The `itemgaps` command of another version, which is then the peer of whole commands."""
_ENOUGH_SECONDS = 1.0
_MOST_CALLS = 25
# A process starts with its parent's peak memory, so a small parent stands between.
_METER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\\n{used.ru_utime + used.ru_stime} {used.ru_maxrss * 1024}", end="")"""


@dataclass(frozen=True)
class Timing:
    """CPU seconds of itemgaps and of its peer, and the largest difference of their answers.

    `peak` is the most memory, in bytes, that a process of ours held.
    """

    ours: float
    peer: float | None = None
    peer_name: str = ""
    difference: float | None = None
    note: str = ""
    peak: int | None = None


@dataclass(frozen=True)
class Case:
    """One row of the table. `target` is the least ratio of the peer's time to ours."""

    name: str
    run: Callable[[], Timing]
    target: float | None = None
    large: bool = False


def cpu_time(work: Callable[[], object]) -> tuple[float, object]:
    """The median CPU seconds of `work`, and its result. Quick work is repeated.

    Call our side once beforehand, on a small input, so that compilation is not timed.
    """
    seconds = []
    while not seconds or (sum(seconds) < _ENOUGH_SECONDS and len(seconds) < _MOST_CALLS):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return statistics.median(seconds), result


def measured(command: Sequence[object]) -> tuple[float, int, str]:
    """The CPU seconds of a whole process, its peak memory in bytes, and what it printed."""
    words = [sys.executable, "-c", _METER, *map(str, command)]
    output = subprocess.run(words, check=True, capture_output=True, text=True).stdout
    printed, _, used = output.rpartition("\n")
    seconds, peak = used.split()
    return float(seconds), int(peak), printed


def whole_command(words: Sequence[object], note: str = "", compare: bool = True) -> Timing:
    """One run of `itemgaps`, beside the other version if there is one."""
    seconds, peak, _ = measured([COMMAND, *words])
    if not (compare and OTHER_VERSION):
        return Timing(seconds, note=note, peak=peak)
    theirs, their_peak, _ = measured([OTHER_VERSION, *words])
    note = f"{note}; " * bool(note) + f"the peer {their_peak / 1e6:,.0f} MB"
    return Timing(seconds, theirs, "other version", note=note, peak=peak)


def process_time(command: Sequence[object]) -> tuple[float, str]:
    """The CPU seconds of a whole process, and what it printed."""
    seconds, _, printed = measured(command)
    return seconds, printed


def run_r(script: str, *arguments: object) -> dict:
    """Run a script of `peers/`, which prints one JSON object with its own CPU `seconds`."""
    return json.loads(process_time(["Rscript", PEERS / script, *arguments])[1])
