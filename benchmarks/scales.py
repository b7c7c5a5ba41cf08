"""Calibration of groups and of several scales, beside R's TAM and mirt at their defaults.

A peer is stopped once it has taken longer than the other, or than the target needs. The difference
is that of the log-likelihoods; the peers' default grids are coarse.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import itemgaps
from benchmarks.timing import Case, Timing, cpu_time, run_r

_MOST_PEER_SECONDS = 45.0
_calibrate = partial(itemgaps.calibrate, se=False)


@dataclass(frozen=True)
class _Work:
    """Our frame and options, and the table for `peers/scales.R`."""

    frame: pd.DataFrame
    options: dict[str, Any]
    for_r: pd.DataFrame
    peers: tuple[str, ...] = ("TAM", "mirt")


def cases() -> Iterator[Case]:
    for scales in (1, 2, 3, 5, 10):
        yield Case(
            f"calibrate, scales: {scales} of 10 items, 3,000 students", partial(_alone, scales)
        )
    if folder := os.environ.get("ITEMGAPS_REFERENCE_DATA"):
        for name, work, target in [
            ("groups: 4 countries of PIRLS, 2PL", _pirls_groups, 20),
            ("groups: 6 countries of PISA, 2PL, weights", _pisa_groups, 20),
            ("scales: PIRLS with the propensity, Rasch", _propensity, 50),
            ("scales: 2 of bfi, graded", partial(_ratings, "NE"), 50),
            ("scales: 3 of TIMSS, Rasch", _timss, 100),
            ("scales: 5 of bfi, graded", partial(_ratings, "ACENO"), 100),
        ]:
            yield Case(f"calibrate, {name}", partial(_beside_peers, work, Path(folder)), target)


def _alone(scales: int) -> Timing:
    rng = np.random.default_rng(scales)
    ability = np.sqrt(0.6) * rng.normal(size=(3000, 1)) + np.sqrt(0.4) * rng.normal(
        size=(3000, scales)
    )
    a, b = rng.uniform(0.8, 2, 10 * scales), rng.normal(0, 0.7, 10 * scales)
    logits = a * (ability.repeat(10, axis=1) - b)
    names = [f"S{j // 10}Q{j % 10}" for j in range(10 * scales)]
    frame = pd.DataFrame((rng.logistic(size=logits.shape) < logits).astype(int), columns=names)
    work = partial(_calibrate, frame, scales={f"s{k}": f"S{k}Q*" for k in range(scales)})
    work(se=True)
    with_se = cpu_time(partial(work, se=True))[0]
    return Timing(cpu_time(work)[0], note=f"{with_se * 1000:.0f} ms with SEs")


def _beside_peers(prepare: Any, folder: Path) -> Timing:
    work = prepare(folder)
    ours = partial(_calibrate, work.frame, **work.options)
    loglik = ours().loglik
    with TemporaryDirectory() as scratch:
        work.for_r.to_csv(file := Path(scratch, "data.csv"), index=False)
        runs, limit = {}, _MOST_PEER_SECONDS
        for peer in work.peers:
            runs[peer] = run_r("scales.R", peer, file, work.options["model"], limit)
            limit = min(limit, 1.1 * runs[peer]["seconds"])
    name = min(runs, key=lambda peer: runs[peer]["seconds"])
    stopped = [f"{peer} stopped unfinished" for peer in runs if runs[peer]["loglik"] is None]
    difference = runs[name]["loglik"] and abs(loglik - runs[name]["loglik"])
    return Timing(cpu_time(ours)[0], runs[name]["seconds"], name, difference, "; ".join(stopped))


def _pirls_groups(folder: Path) -> _Work:
    frame = pd.read_csv(folder / "pirls4_wide.csv.gz")
    scores = frame.filter(regex="^R31").replace(9, np.nan).add_prefix("reading.")
    options = {"model": "2pl", "items": "R31*", "omitted": 9, "group": "country"}
    return _Work(frame, options, scores.assign(group=frame["country"]))


def _pisa_groups(folder: Path) -> _Work:
    frame = pd.read_csv(folder / "pisa06_read_wide.csv.gz")
    scores = frame.filter(regex=r"^R\d").add_prefix("reading.")
    options = {
        "model": "2pl",
        "items": "R*",
        "group": "cnt",
        "weights": "wgt",
        "person": "cnt,STIDSTD",
    }
    weights = frame["wgt"] / frame["wgt"].mean()
    return _Work(frame, options, scores.assign(group=frame["cnt"], weight=weights))


def _propensity(folder: Path) -> _Work:
    frame = pd.read_csv(folder / "pirls4_wide.csv.gz")
    scores = frame.filter(regex="^R31")
    ability, answering = scores.replace(9, np.nan), (scores != 9).astype(int)
    for_r = ability.add_prefix("ability.").join(answering.add_prefix("answering."))
    return _Work(
        frame, {"model": "rasch", "items": "R31*", "omitted": 9, "propensity": True}, for_r
    )


def _timss(folder: Path) -> _Work:
    frame = pd.read_csv(folder / "timss11_aut_wide.csv.gz")
    items = pd.read_csv(folder / "timss11_aut_items.csv")
    scales = items.groupby("content")["item"].agg(list).to_dict()
    for_r = frame[items["item"]].set_axis(items["content"] + "." + items["item"], axis=1)
    return _Work(frame, {"model": "rasch", "scales": scales}, for_r)


def _ratings(scales: str, folder: Path) -> _Work:
    """TAM has no graded model. Reversed items are turned first, for both."""
    frame = pd.read_csv(folder / "bfi_wide.csv.gz")
    turned = pd.read_csv(folder / "bfi_items.csv").query("reversed == 1")["item"]
    frame[turned] = 7 - frame[turned]
    for_r = frame.filter(regex=rf"^[{scales}]\d").rename(columns=lambda item: f"{item[0]}.{item}")
    options = {"model": "graded", "scales": {scale: f"{scale}1:{scale}5" for scale in scales}}
    return _Work(frame, options, for_r, ("mirt",))
