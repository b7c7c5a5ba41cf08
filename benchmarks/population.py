"""The default plausible values, with a questionnaire whose variables are all incomplete."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import itemgaps
from benchmarks.timing import Case, Timing, cpu_time, run_r

_STUDENTS, _ITEMS, _MISSING = 5000, 20, 0.1
_VISITS = 25  # of mice's default to each variable: 5 imputations of 5 iterations
_TIMED = {"numbers": 10, "categories": 2}  # the variables on which mice is timed


def cases() -> Iterator[Case]:
    for kind in _TIMED:
        for count in (30, 100, 300):
            name = f"pv, {count} incomplete variables ({kind}), {_STUDENTS:,} students"
            yield Case(name, partial(_beside_mice, count, kind), 50, large=count > 30)


def _questionnaire(count: int, kind: str) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Scales of six questions that share a factor with ability; the scores; and the gaps."""
    rng = np.random.default_rng(count)
    general, traits = rng.normal(size=(_STUDENTS, 1)), rng.normal(size=(_STUDENTS, count))
    answers = rng.normal(0.3 * general + 0.6 * traits[:, np.arange(count) // 6], 0.74).round(3)
    if kind == "categories":
        answers = np.digitize(answers, [-0.8, 0, 0.8]) + 1
    ability = rng.normal(0.5 * general + 0.3 * traits[:, :1], 0.8)
    right = rng.random((_STUDENTS, _ITEMS)) < expit(1.2 * (ability - rng.normal(size=_ITEMS)))
    gaps = rng.random(answers.shape) < _MISSING
    return pd.DataFrame(answers).add_prefix("x"), pd.DataFrame(right * 1).add_prefix("Q"), gaps


def _beside_mice(count: int, kind: str) -> Timing:
    """mice would take hours, so it visits a few variables once, with all others as predictors."""
    answers, scores, gaps = _questionnaire(count, kind)
    frame = pd.concat([answers.mask(gaps), scores], axis="columns")
    itemgaps.pv(frame[:300], items="Q*")
    ours, result = cpu_time(lambda: itemgaps.pv(frame, items="Q*"))
    assert f"x{count - 1}_PV5" in result.frame
    few = answers.mask(gaps & (np.arange(count) < _TIMED[kind])).copy()
    few["total"] = scores.sum(axis=1)
    with tempfile.TemporaryDirectory() as folder:
        few.to_csv(path := Path(folder) / "few.csv", index=False)
        visit = run_r("questionnaire.R", path, kind, _TIMED[kind])["seconds"]
    note = f"mice's time is scaled from one visit to each of {_TIMED[kind]} variables"
    return Timing(ours, visit * count * _VISITS, "mice", note=note)
