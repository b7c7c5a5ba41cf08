"""Every method for gaps in the scores, and two of them beside R's mice."""

import os
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from benchmarks.timing import Case, Timing, cpu_time, run_r
from itemgaps import impute
from itemgaps.ampute.mechanisms import browsing, mcar
from itemgaps.catalog import BUILT_IN
from itemgaps.data.dataset import Dataset
from itemgaps.formula.parse import parse_formula
from itemgaps.generate.multilevel import multilevel
from itemgaps.methods.regression import regression
from itemgaps.models.model import Model

MODEL = Model(parse_formula("score ~ gender + type + (1|person) + (1|school) + (1|item)"))
SMALL, MEDIUM, LARGE = "120 x 50", "1,000 x 60", "10,000 x 100 log"
_SIZES = {
    SMALL: (120, 20, 50, partial(mcar, rate=0.15)),
    MEDIUM: (1000, 50, 60, partial(mcar, rate=0.3)),
    LARGE: (10_000, 400, 100, partial(browsing, rate=0.7)),
}


@cache
def _data(size: str) -> Dataset:
    """Unequal schools. Person 1 keeps every score, so that there is a complete case."""
    persons, schools, items, mechanism = _SIZES[size]
    rng = np.random.default_rng(1)
    data, truth = multilevel(
        rng, rng, persons=persons, schools=schools, items=items, school_size_spread=0.5
    )
    return data.omit(~mechanism(data, truth, rng).observed & (data.person > 0))


def _alone(path: str, size: str) -> Timing:
    method, rng = resolve_name(path), np.random.default_rng(2)
    list(method(_data(SMALL), MODEL, rng))
    data = _data(size)
    return Timing(cpu_time(lambda: list(method(data, MODEL, rng)))[0])


def _beside_mice(size: str) -> Timing:
    def regressed(data: Dataset) -> list[Dataset]:
        return list(regression(data, MODEL, rng, interactions=("gender:type",)))

    data, rng = _data(size), np.random.default_rng(2)
    regressed(_data(SMALL))
    seconds, completed = cpu_time(partial(regressed, data))
    frame = pd.DataFrame(
        {
            "score": np.where(data.observed, data.score, np.nan),
            "item": data.item,
            "school": data.column("school").codes,
            "gender": data.column("gender"),
            "type": data.column("type"),
        }
    )
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "long.csv"), index=False)
        peer = run_r("mice.R", path)
    ours = np.mean([result.score[data.gaps] for result in completed])
    note = "the difference is in the mean imputed score, and is random"
    return Timing(seconds, peer["seconds"], "mice", abs(ours - peer["mean"]), note)


def _ratings_beside_mice() -> Timing:
    """The complete rows of psych's bfi with 30% of the ratings deleted, and both defaults."""
    frame = pd.read_csv(Path(os.environ["ITEMGAPS_REFERENCE_DATA"], "bfi_wide.csv.gz"))
    ratings = frame.loc[:, "A1":"O5"].dropna()
    ratings = ratings.mask(np.random.default_rng(1).random(ratings.shape) < 0.3)
    frame = ratings.join(frame[["gender", "education", "age"]])
    impute(frame[:200], items="A1:O5", imputations=1)
    seconds, completed = cpu_time(lambda: impute(frame, items="A1:O5").frames)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "wide.csv"), index=False)
        peer = run_r("mice_default.R", path)
    ours = np.mean([table["A1"].mean() for table in completed])
    note = "the difference is in the first item's mean, and is random"
    return Timing(seconds, peer["seconds"], "mice", abs(ours - peer["mean"]), note)


def cases() -> Iterator[Case]:
    for size in (SMALL, MEDIUM):
        name = f"regression imputation, M = 5, {size}"
        yield Case(name, partial(_beside_mice, size), target=100, large=size != SMALL)
    if "ITEMGAPS_REFERENCE_DATA" in os.environ:
        yield Case("impute on ratings, M = 5, 2,436 x 25", _ratings_beside_mice, target=5)
    for name, path in BUILT_IN["method"].items():
        if not path.startswith("itemgaps.methods.conditioning"):
            for size in (SMALL, LARGE):
                yield Case(f"{name}, {size}", partial(_alone, path, size), large=size != SMALL)
