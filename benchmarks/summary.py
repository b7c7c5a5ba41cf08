"""A national report's statistics, beside R's survey with mitools."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import itemgaps
from benchmarks.timing import Case, Timing, cpu_time, run_r

_DESIGN = {"weights": "weight", "jk_zone": "zone", "jk_rep": "half"}


def _students(count: int) -> pd.DataFrame:
    """150 unequal schools in 75 zones, with five plausible values of two subjects."""
    rng = np.random.default_rng(count)
    school = np.sort(rng.choice(150, count, p=rng.dirichlet(np.full(150, 8))))
    ability = 0.4 * rng.normal(size=150)[school] + rng.normal(size=count)
    columns = {
        "zone": school // 2 + 1,
        "half": school % 2,
        "weight": rng.lognormal(3, 0.4, 150)[school],
        "female": rng.integers(2, size=count),
    }
    for stem in ("PV", "SCI"):
        columns |= {f"{stem}{m + 1}": rng.normal(510 + 55 * ability, 25) for m in range(5)}
    return pd.DataFrame(columns)


def _report(frame: pd.DataFrame) -> np.ndarray:
    """The standard errors of the two regressions and of the overall mean."""
    described = itemgaps.summarise(
        frame,
        by="female",
        formula="PV ~ SCI + female",
        percentiles=[5, 25, 50, 75, 95],
        benchmarks=[400, 475, 550, 625],
        correlate="SCI",
        **_DESIGN,
    )
    odds = itemgaps.summarise(frame, formula="I(PV >= 550) ~ female", logistic=True, **_DESIGN)
    return np.array([*described.regression["se"], *odds.regression["se"], odds.means["se"][0]])


def _beside_survey(count: int) -> Timing:
    frame = _students(count)
    _report(_students(1000))
    ours, errors = cpu_time(partial(_report, frame))
    with TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "students.csv"), index=False)
        peer = run_r("survey.R", path)
    difference = np.abs(errors - np.array(peer["errors"])).max()
    return Timing(ours, peer["seconds"], "survey + mitools", difference)


def cases() -> Iterator[Case]:
    for count in (4_500, 45_000):
        name = f"summarise: a national report, {count:,} students"
        yield Case(name, partial(_beside_survey, count), target=10, large=count > 10_000)
