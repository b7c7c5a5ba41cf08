"""Each default path of `pv` and `impute`, in Python and as a command, at two sizes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import itemgaps
from benchmarks.timing import COMMAND, Case, Timing, cpu_time, measured

_PATHS = {
    "0/1 scores": {},
    "an odds ratio": {"odds_ratio": 3},
    "two scales": {"scales": {"a": "A*", "b": "B*"}},
    "ratings": {},
}


def _frame(persons: int, items: int, ratings: bool) -> pd.DataFrame:
    """Pupils in schools, with two scales that correlate .88 and a tenth of the answers omitted."""
    rng = np.random.default_rng(1)
    school, scale = np.arange(persons) // 25, np.arange(items) * 2 // items
    ses, female = rng.normal(size=persons).round(2), rng.integers(0, 2, persons)
    ability = 0.3 * ses + rng.normal(0, 0.4, persons)[school] + rng.normal(0, 0.8, persons)
    latent = ability[:, None] + rng.normal(0, 0.35, (persons, 2))[:, scale]
    latent += rng.logistic(size=latent.shape) - rng.normal(0, 0.4 if ratings else 1, items)
    scores = np.digitize(latent, [-2, -0.7, 0.7, 2]) + 1 if ratings else (latent > 0) * 1
    scores[rng.random(scores.shape) < 0.1] = 9
    names = [f"{'AB'[own]}{k}" for k, own in enumerate(scale)]
    background = {"id": np.arange(persons), "school": school, "ses": ses, "female": female}
    return pd.DataFrame(background).join(pd.DataFrame(scores, columns=names))


def _options(command: str, path: str) -> dict:
    model = {"model": "graded"} if (command, path) == ("pv", "ratings") else {}
    return {"omitted": 9, "items": "A*,B*", **model, **_PATHS[path]}


def _in_python(command: str, path: str, persons: int, items: int) -> Timing:
    def work(frame: pd.DataFrame) -> object:
        result = getattr(itemgaps, command)(frame, **_options(command, path))
        return result.frames if command == "impute" else result.frame

    work(_frame(300, items, path == "ratings"))
    return Timing(cpu_time(partial(work, _frame(persons, items, path == "ratings")))[0])


def _as_command(command: str, path: str, persons: int, items: int) -> Timing:
    options = _options(command, path)
    flags = [f"--scale={name}={own}" for name, own in options.pop("scales", {}).items()]
    flags += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    for size in (300, persons):  # the first run may compile
        with TemporaryDirectory() as folder:
            data, out = Path(folder, "data.csv"), Path(folder, "out.csv")
            _frame(size, items, path == "ratings").to_csv(data, index=False)
            seconds, peak, _ = measured([COMMAND, command, data, "--out", out, *flags])
    return Timing(seconds, peak=peak)


def cases() -> Iterator[Case]:
    for command in ("pv", "impute"):
        for path in _PATHS:
            for persons in (2000, 20_000):
                for how, run in (("Python", _in_python), ("command", _as_command)):
                    name = f"defaults: {command}, {path}, {persons:,} x 50, {how}"
                    yield Case(name, partial(run, command, path, persons, 50), large=persons > 2000)
