"""Each command's first run, with no kernel compiled, on the manual's examples."""

import shlex
import subprocess
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.timing import COMMAND, OTHER_VERSION, Case, Timing, measured

_TEST = "example.csv --omitted 9 --not-reached 6"
_FORMULA = "--formula 'score ~ female + (1|student) + (1|item)'"
# What makes the input, and the command that is timed.
_RUNS = {
    "fit": ("example", f"fit {_TEST} {_FORMULA}"),
    "fit with gaps in a covariate": (
        "example",
        f"fit {_TEST} {_FORMULA.replace('female', 'books')}",
    ),
    "impute": ("example", f"impute {_TEST} --out out"),
    "impute ratings": (
        "example --name questionnaire",
        "impute questionnaire.csv --item-table questionnaire_items.csv --out out",
    ),
    "calibrate": ("example", f"calibrate {_TEST}"),
    "pv": ("example", f"pv {_TEST} --out out.csv"),
    "advise": ("example", f"advise {_TEST} {_FORMULA} --replications 10 --out out"),
}
_TARGETS = {"fit": 3, "impute": 3}


def _run(command: object, preparing: str, timed: str, cache: str) -> tuple[float, int]:
    """The CPU seconds and peak memory of one run in a new folder."""
    with TemporaryDirectory() as folder, chdir(folder):
        subprocess.run([COMMAND, *preparing.split()], check=True, capture_output=True)
        return measured(["env", f"NUMBA_CACHE_DIR={cache}", command, *shlex.split(timed)])[:2]


def _first(name: str) -> Timing:
    with TemporaryDirectory() as cache, TemporaryDirectory() as peers_cache:
        (cold, peak), (warm, warm_peak) = (_run(COMMAND, *_RUNS[name], cache) for _ in range(2))
        note = f"the second run takes {warm:.1f} s and {warm_peak / 1e6:.0f} MB"
        if not OTHER_VERSION:
            return Timing(cold, note=note, peak=peak)
        theirs, their_peak = _run(OTHER_VERSION, *_RUNS[name], peers_cache)
        note += f"; the peer {their_peak / 1e6:.0f} MB"
        return Timing(cold, theirs, "other version", note=note, peak=peak)


def cases() -> Iterator[Case]:
    for name in _RUNS:
        yield Case(f"first run: {name}", partial(_first, name), _TARGETS.get(name))
