"""Each feature of `calibrate`, small and at ten times the size."""

from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import itemgaps
from benchmarks.timing import Case, Timing, cpu_time, whole_command

_SIZES, _SCALES, _LENGTH = (4000, 40_000), "ABC", 20
_FEATURES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "3PL": {"model": "3pl"},
    "graded": {"model": "graded"},
    "groups and weights": {"group": "country", "weights": "weight"},
    "covariates": {"covariates": "ses"},
    "two scales": {"items": "A*,B*", "scales": "A=A*;B=B*"},
    "three scales": {"items": "A*,B*,C*", "scales": "A=A*;B=B*;C=C*"},
    "propensity": {"propensity": True},
    "anchors": {"anchors": "half.csv"},
    "scoring with known items": {"anchors": "known.csv", "person_scores": "scores.csv"},
    "person scores": {"person_scores": "scores.csv"},
    "item page": {"page": "items.html"},
}


def cases() -> Iterator[Case]:
    for name in _FEATURES:
        for size in _SIZES:
            title = f"calibration features: {name}, {size:,} students"
            yield Case(title, partial(_feature, name, size), large=size > _SIZES[0])


def _test(students: int, steps: int) -> pd.DataFrame:
    """Three scales in eight countries. One in twenty answers is omitted, more by some persons."""
    rng = np.random.default_rng(students)
    country, ses = rng.integers(0, 8, students), rng.normal(size=students)
    common = 0.1 * country - 0.35 + 0.3 * ses + 0.7 * rng.normal(size=students)
    ability = (common[:, None] + 0.6 * rng.normal(size=(students, 3))).repeat(_LENGTH, axis=1)
    a, b = rng.lognormal(0.2, 0.25, 3 * _LENGTH), rng.normal(0, 0.8, 3 * _LENGTH)
    reach = a * (ability - b) + rng.logistic(size=ability.shape)
    scores = np.digitize(reach, np.arange(steps) - (steps - 1) / 2)
    answering = 3.3 + 0.5 * common + 0.8 * rng.normal(size=students)
    scores[rng.logistic(size=ability.shape) > answering[:, None]] = 9
    names = [f"{scale}{j + 1}" for scale in _SCALES for j in range(_LENGTH)]
    background = {"country": country, "ses": ses.round(3), "weight": rng.integers(1, 9, students)}
    return pd.DataFrame(scores, columns=names).assign(**background)


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        for each in value.split(";") if name == "scales" else [value]:
            flag = f"--{name.replace('_', '-')}"
            yield from [flag] if each is True else [flag, str(each)]


def _feature(name: str, students: int) -> Timing:
    """The whole command. The note has Python's time, from the file to the printed result."""
    options = {"items": "A*", "omitted": 9} | _FEATURES[name]
    keywords = (
        options | {"scales": options["scales"].split(";")} if "scales" in options else options
    )
    with TemporaryDirectory() as folder, chdir(folder):
        _test(students, 4 if name == "graded" else 1).to_csv("test.csv", index=False)
        if "anchors" in options:
            known = itemgaps.calibrate("test.csv", items="A*", omitted=9, out="known.csv")
            known.item_file()[::2].to_csv("half.csv", index=False)

        def work() -> str:
            return str(itemgaps.calibrate("test.csv", **keywords))

        work()
        note = f"{cpu_time(work)[0] * 1000:.0f} ms in Python"
        return whole_command(["calibrate", "test.csv", *_flags(options)], note)
