"""Calibration and plausible values, beside R's mirt and TAM and PyPI's mirt.

The peers run at their defaults, which are looser than ours: TAM and PyPI's mirt use 21 nodes.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import itemgaps
from benchmarks.timing import Case, Timing, cpu_time, run_r
from itemgaps.data.layout import Layout
from itemgaps.files.load import load
from itemgaps.methods.conditioning import dummy_coding, joint_conditioning
from itemgaps.models.conditioning.regression import regress
from itemgaps.models.irt.calibration import calibrate_items

_BLOCKS = 7
# The number of items, and the share of the answers that are missing at random.
_DESIGNS = {
    "10 items": (10, 0.0),
    "40 items": (40, 0.0),
    "120 items": (120, 0.0),
    "40 items with 5% gaps": (40, 0.05),
    "a random 30 of 100 items": (100, 0.7),
}


def cases() -> Iterator[Case]:
    yield Case("workflow: 3PL, latent regression and 5 plausible values", _replication, 50)
    for persons in (8000, 100_000):
        for model in ("2pl", "3pl", "gpcm"):
            work = partial(_calibration, model, persons)
            yield Case(f"calibrate, {model}, {persons:,} students", work, 20, persons > 8000)
        for design, model in product(_DESIGNS, ("2pl", "3pl")):
            title = f"calibrate, {model}, {persons:,} students, {design}"
            yield Case(title, partial(_other_design, design, model, persons), 20, persons > 8000)
    for variables in (3, 100):
        yield Case(f"pv, {variables} complete variables", partial(_pv, variables), 10)
    yield Case("workflow: joint conditioning, 20% of a variable missing", _joint)


def _sample(model: str, persons: int, variables: int = 3) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Persons in seven booklets of three blocks of ten items, and the items' parameters."""
    rng = np.random.default_rng(persons + variables)
    count = 10 * _BLOCKS
    a, c = rng.lognormal(0.4, 0.3, count), rng.uniform(0.08, 0.25, count) * (model == "3pl")
    b = rng.normal(0.1, 0.7, (count, 2 if model == "gpcm" else 1))
    background = rng.normal(size=(persons, variables))
    background[:, :3] = np.sign(background[:, :3])
    ability = rng.normal(0.6 * background.sum(axis=1) / np.sqrt(variables), 0.8)
    scores = np.empty((persons, count))
    for j in range(count):
        logits = np.cumsum(a[j] * (ability[:, None] - b[j]), axis=1)
        chances = softmax(np.column_stack([np.zeros(persons), logits]), axis=1)
        known = np.sum(chances.cumsum(axis=1) < rng.random((persons, 1)), axis=1)
        scores[:, j] = np.maximum(known, rng.random(persons) < c[j])
    place = (np.arange(count) // 10 - np.arange(persons)[:, None]) % _BLOCKS
    scores[~np.isin(place, (0, 1, 3))] = np.nan
    names = [f"Q{j + 1}" for j in range(count)]
    columns = [*names, *(f"x{k + 1}" for k in range(variables))]
    frame = pd.DataFrame(np.column_stack([scores, background]), columns=columns)
    return frame, pd.DataFrame({"item": names, "a": a, "b": b[:, 0], "c": c})


def _in_r(
    task: str, frame: pd.DataFrame, model: str, items: pd.DataFrame
) -> tuple[float, np.ndarray]:
    with TemporaryDirectory() as folder:
        data, parameters = Path(folder, "data.csv"), Path(folder, "items.csv")
        frame.to_csv(data, index=False)
        items.to_csv(parameters, index=False)
        result = run_r("irt.R", task, data, model, parameters)
    return result["seconds"], np.array(result["answer"])


def _in_pypi_mirt(frame: pd.DataFrame, model: str) -> tuple[float, np.ndarray]:
    import mirt

    scores = frame.filter(regex="^Q").fillna(-1).to_numpy(int)
    options = {"n_categories": 3} if model == "gpcm" else {}
    mirt.fit_mirt(scores[:300], model=model.upper(), **options)  # it imports much on first use
    start = process_time()
    fit = mirt.fit_mirt(scores, model=model.upper(), **options)
    return process_time() - start, fit.model.parameters["discrimination"]


def _calibration(model: str, persons: int) -> Timing:
    frame, items = _sample(model, persons)
    work = partial(itemgaps.calibrate, model=model, items="Q*")
    work(frame[:2000])
    seconds, table = cpu_time(lambda: work(frame).tidy())
    without_se = cpu_time(lambda: work(frame, se=False).tidy())[0]
    peers = {"PyPI mirt": _in_pypi_mirt(frame, model)}
    # To save minutes, R's mirt, the slowest on the small file, skips the large one.
    wanted = {"mirt": persons <= 8000, "TAM": model != "3pl"}
    peers |= {f"R {task}": _in_r(task, frame, model, items) for task in wanted if wanted[task]}
    quickest = min(peers, key=lambda name: peers[name][0])
    gaps = {name: np.abs(table["a"] - slopes).max() for name, (_, slopes) in peers.items()}
    others = [
        f"{n} {peers[n][0]:.3g} s (slopes within {gaps[n]:.0e})" for n in peers if n != quickest
    ]
    skipped = [f"R {task} not run" for task in wanted if not wanted[task]]
    note = "; ".join([f"with SEs; {without_se * 1000:.0f} ms without", *others, *skipped])
    return Timing(seconds, peers[quickest][0], quickest, gaps[quickest], note)


def _other_design(design: str, model: str, persons: int) -> Timing:
    count, missing = _DESIGNS[design]
    rng = np.random.default_rng([persons, count])
    a, b = rng.lognormal(0.2, 0.3, count), rng.normal(0, 0.9, count)
    c = rng.uniform(0.08, 0.25, count) * (model == "3pl")
    chances = c + (1 - c) * expit(a * (rng.normal(size=(persons, 1)) - b))
    frame = pd.DataFrame(rng.random(chances.shape) < chances, dtype=float).add_prefix("Q")
    frame = frame.mask(rng.random(frame.shape) < missing)
    work = partial(itemgaps.calibrate, model=model, items="Q*")
    work(frame[:2000])
    seconds, table = cpu_time(lambda: work(frame).tidy())
    peer, slopes = _in_pypi_mirt(frame, model)
    ours, theirs = (np.sqrt(np.mean((found - a) ** 2)) for found in (table["a"], slopes))
    note = f"with SEs; the slopes' RMSE is {ours:.3f}, and the peer's {theirs:.3f}"
    return Timing(seconds, peer, "PyPI mirt", np.abs(table["a"] - slopes).max(), note)


def _pv(variables: int) -> Timing:
    frame, items = _sample("3pl", 8000, variables)
    work = partial(itemgaps.pv, frame, "x*", items="Q*", parameters=items, only=True)
    ours = work().tidy()["estimate"][:-1]
    peer, coefficients = _in_r("pv", frame, "3pl", items)
    note = "both from the scores and fixed items"
    return Timing(cpu_time(work)[0], peer, "TAM", np.abs(ours - coefficients).max(), note)


def _dataset(frame: pd.DataFrame) -> itemgaps.Dataset:
    return load(frame, Layout(items="Q*"), columns="x*", labels=["x1", "x2", "x3"]).data


def _replication() -> Timing:
    frame, items = _sample("3pl", 8000)
    data = _dataset(frame)

    def work() -> itemgaps.Model:
        model = itemgaps.Model(items=calibrate_items(data, model="3pl", nodes=61))
        list(dummy_coding(data, model, np.random.default_rng(0)))
        return model

    background = {name: frame[name].to_numpy() for name in frame.filter(like="x")}
    ours = regress(data, work().items, background, data.weights).reported()[0, :-1]
    peer, coefficients = _in_r("replication", frame, "3pl", items)
    return Timing(cpu_time(work)[0], peer, "R mirt + TAM", np.abs(ours - coefficients).max())


def _joint() -> Timing:
    data = _dataset(_sample("3pl", 8000)[0]).hide("x2", np.arange(8000) % 5 == 0)
    model = itemgaps.Model(items=calibrate_items(data, model="3pl"))

    def work() -> object:
        return list(joint_conditioning(data, model, np.random.default_rng(0)))

    work()
    return Timing(cpu_time(work)[0])
