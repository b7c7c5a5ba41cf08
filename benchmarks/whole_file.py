"""Each command on a file of a whole PISA cycle: its CPU time and its peak memory."""

import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.assessment import OMITTED
from benchmarks.timing import COMMAND, Case, Timing, measured

_STUDENTS, _FEW = 600_000, 6_000
_ITEMS = ["--omitted", OMITTED, "--items", "M*"]
_BOOKLETS = [*_ITEMS, "--booklet", "BOOKID"]
_REPORT = [
    *("--by", "CNT", "--percentiles", "5,25,50,75,95", "--benchmarks", "400,500,600"),
    *("--formula", "PV ~ ESCS + female"),
]
_FORMULA = "score ~ female + ESCS + (1|CNT) + (1|CNTSCHID) + (1|CNTSTUID) + (1|item)"
_WORK: dict[str, list[object]] = {
    "describe": _ITEMS,
    "calibrate": _ITEMS,
    "calibrate by country, with weights": [*_ITEMS, "--group", "CNT", "--weights", "W_FSTUWT"],
    "calibrate with the propensity": [*_BOOKLETS, "--propensity"],
    "summarise": [],
    "summarise by country, with percentiles and a regression": _REPORT,
    "pv": [*_ITEMS, "--prefix", "draw", "--out"],
    "fit": ["--formula", _FORMULA, *_ITEMS],
    "impute": [*_BOOKLETS, "--out"],
}


@cache
def _folder() -> TemporaryDirectory:
    return TemporaryDirectory()


@cache
def _file(students: int, suffix: str, questions: int) -> Path:
    path = Path(_folder().name, f"pisa_{students}_{questions}{suffix}")
    measured([sys.executable, "-m", "benchmarks.assessment", students, path, questions])
    return path


def _run(work: str, students: int, suffix: str = ".csv", questions: int = 0) -> Timing:
    for path in (_file(_FEW, ".csv", 0), _file(students, suffix, questions)):  # the first compiles
        with TemporaryDirectory() as folder:
            options = _WORK[work]
            out = [Path(folder, "out.csv")] if options[-1:] == ["--out"] else []
            seconds, peak, _ = measured([COMMAND, work.split()[0], path, *options, *out])
    return Timing(seconds, peak=peak, note=f"{path.stat().st_size / 1e6:,.0f} MB on disk")


def cases() -> Iterator[Case]:
    for students in (_STUDENTS // 10, _STUDENTS):
        for work in _WORK:
            name = f"whole file: {work}, {students:,} students"
            yield Case(name, partial(_run, work, students), large=True)
    for students, suffix, questions in (
        (_STUDENTS, ".csv.gz", 0),
        (_STUDENTS, ".parquet", 0),
        (_STUDENTS, ".csv", 1000),
        (_STUDENTS // 10, ".sav", 0),
        (_STUDENTS // 10, ".sav", 1000),
    ):
        for work in ("describe", "summarise"):
            name = f"whole file: {work}, {students:,} students, {questions:,} questions, {suffix}"
            yield Case(name, partial(_run, work, students, suffix, questions), large=True)
