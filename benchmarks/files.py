"""Reading and checking files, and the commands on a survey file through both doors."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyreadstat
from scipy.special import expit

import itemgaps
from benchmarks.timing import COMMAND, Case, Timing, cpu_time, process_time
from itemgaps.data.layout import Layout
from itemgaps.files.load import load

_BARE = {
    ".csv": ("pandas.read_csv", pd.read_csv, partial(pd.DataFrame.to_csv, index=False)),
    ".gz": ("pandas.read_csv", pd.read_csv, partial(pd.DataFrame.to_csv, index=False)),
    ".parquet": ("pandas.read_parquet", pd.read_parquet, pd.DataFrame.to_parquet),
    ".xlsx": ("pandas.read_excel", pd.read_excel, partial(pd.DataFrame.to_excel, index=False)),
    ".sav": ("pyreadstat.read_sav", pyreadstat.read_sav, pyreadstat.write_sav),
}


def _wide(persons: int, items: int) -> pd.DataFrame:
    """A survey file with 10% omitted as 9, five plausible values and jackknife zones."""
    rng = np.random.default_rng(persons)
    ability, school = rng.normal(size=persons), rng.integers(150, size=persons)
    scores = rng.random((persons, items)) < expit(ability[:, None] - rng.normal(size=items))
    coded = np.where(rng.random(scores.shape) < 0.1, 9, scores)
    columns = {
        "student": [f"P{k:07}" for k in range(persons)],
        "zone": school // 2,
        "half": school % 2,
        "weight": rng.uniform(5, 50, persons).round(4),
        "gender": rng.choice(["girl", "boy"], persons),
        "ses": rng.normal(size=persons).round(4),
    }
    columns |= {f"PV{m + 1}": (ability + rng.normal(0, 0.4, persons)).round(4) for m in range(5)}
    return pd.DataFrame(columns | {f"Q{j + 1}": coded[:, j] for j in range(items)})


def _long(persons: int, items: int) -> pd.DataFrame:
    wide = _wide(persons, items).filter(regex="student|gender|ses|Q")
    long = wide.melt(["student", "gender", "ses"], var_name="item", value_name="score")
    return long.sort_values("student", kind="stable", ignore_index=True)


def _reading(make: Callable[[], pd.DataFrame], name: str) -> Timing:
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        peer_name, read, write = _BARE[path.suffix]
        write(make(), path)
        ours, _ = cpu_time(lambda: load(path, Layout(omitted=9), columns="gender,ses").data)
        return Timing(ours, cpu_time(lambda: read(path))[0], peer_name)


_JACKKNIFE = {"weights": "weight", "jk_zone": "zone", "jk_rep": "half"}
_OPTIONS: dict[str, dict[str, object]] = {
    "describe": {"omitted": 9, "by": "gender"},
    "impute": {"omitted": 9, "formula": "score ~ gender + ses + (1|student) + (1|item)"},
    "calibrate": {"omitted": 9, "model": "2pl", "weights": "weight"},
    "pv": {"omitted": 9, "background": "gender,ses", "weights": "weight", "prefix": "draw"},
    "summarise": {"by": "gender", "formula": "PV ~ gender + ses", **_JACKKNIFE},
}


def _function(name: str, persons: int, items: int) -> Timing:
    def work(frame: pd.DataFrame) -> object:
        result = getattr(itemgaps, name)(frame, **_OPTIONS[name])
        return result.frames if name == "impute" else result

    work(_wide(2000, 10))
    return Timing(cpu_time(partial(work, _wide(persons, items)))[0])


def _command(name: str, persons: int, items: int) -> Timing:
    for size in ((2000, 10), (persons, items)):  # the first run may compile
        with TemporaryDirectory() as folder:
            options = _OPTIONS[name] | ({"out": Path(folder, "out")} if name == "impute" else {})
            flags = [f"--{option.replace('_', '-')}={value}" for option, value in options.items()]
            path = Path(folder, "data.csv")
            _wide(*size).to_csv(path, index=False)
            seconds, _ = process_time([COMMAND, name, path, *flags])
    return Timing(seconds)


def _advice() -> Timing:
    """In this process alone, since its workers' time would not be counted."""
    with TemporaryDirectory() as out:
        options = {**_OPTIONS["impute"], "out": out, "replications": 10, "cores": 1}
        itemgaps.advise(_wide(100, 10), **options)
        return Timing(cpu_time(partial(itemgaps.advise, _wide(500, 25), **options))[0])


def cases() -> Iterator[Case]:
    yield Case("advise(), 500 x 25, 10 replications", _advice)
    for name, make, size in (
        ("long.csv", _long, (20_000, 50)),
        ("long.csv.gz", _long, (20_000, 50)),
        ("long.parquet", _long, (20_000, 50)),
        ("wide.csv", _wide, (20_000, 200)),
        ("wide.parquet", _wide, (20_000, 200)),
        ("wide.sav", _wide, (20_000, 50)),
        ("wide.xlsx", _wide, (2_000, 50)),
    ):
        label = f"read and check {name}, {size[0]:,} x {size[1]}"
        yield Case(label, partial(_reading, partial(make, *size), name), target=0.5, large=True)
    for name in _OPTIONS:
        for persons, items in ((2_000, 25), (20_000, 50)):
            size, large = f"{persons:,} x {items}", persons > 2_000
            run = (name, persons, items)
            yield Case(f"{name}(), {size}", partial(_function, *run), large=large)
            yield Case(f"itemgaps {name}, {size}", partial(_command, *run), large=large)
