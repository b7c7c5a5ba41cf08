"""Time itemgaps beside its peers, on one thread, and print a Markdown table."""

import argparse
import importlib
import os
import pkgutil
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Case, Timing

_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
_HEADER = "| work | itemgaps | peak memory | peer | ratio | target | largest difference | note |"


def _cases() -> Iterator[Case]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "__main__":
            yield from getattr(
                importlib.import_module(f"benchmarks.{module.name}"), "cases", list
            )()


def _seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def _row(case: Case, timing: Timing) -> str:
    peer = ratio = target = ""
    if timing.peer is not None:
        times = timing.peer / timing.ours
        peer = f"{timing.peer_name} {_seconds(timing.peer)}"
        ratio = f"{times:.0f}x" if times >= 10 else f"{times:.2g}x"
        if case.target:
            target = f"{case.target:g}x, {'met' if times >= case.target else '**missed**'}"
    difference = "" if timing.difference is None else f"{timing.difference:.0e}"
    peak = "" if timing.peak is None else f"{timing.peak / 1e6:,.0f} MB"
    cells = case.name, _seconds(timing.ours), peak, peer, ratio, target, difference, timing.note
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the cases that match")
    parser.add_argument("--quick", action="store_true", help="leave out the large inputs")
    arguments = parser.parse_args()
    if not shutil.which("Rscript"):
        parser.error("The peers need Rscript on PATH: see docs/performance.md.")
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS})
    print(_HEADER, "|---" * 8 + "|", sep="\n")
    for case in _cases():
        if re.search(arguments.pattern, case.name) and not (case.large and arguments.quick):
            print(_row(case, case.run()), flush=True)


if __name__ == "__main__":
    main()
