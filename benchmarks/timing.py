"""What a benchmark case is, and how its CPU time is taken."""

import json
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
_ENOUGH_SECONDS = 1.0
_MOST_CALLS = 25


@dataclass(frozen=True)
class Timing:
    """CPU seconds of itemgaps and of its peer, and the largest difference of their answers."""

    ours: float
    peer: float | None = None
    peer_name: str = ""
    difference: float | None = None
    note: str = ""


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


def process_time(command: Sequence[object]) -> tuple[float, str]:
    """The CPU seconds of a whole process, and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [str(part) for part in command], check=True, capture_output=True, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), done.stdout


def run_r(script: str, *arguments: object) -> dict:
    """Run a script of `peers/`, which prints one JSON object with its own CPU `seconds`."""
    return json.loads(process_time(["Rscript", PEERS / script, *arguments])[1])
