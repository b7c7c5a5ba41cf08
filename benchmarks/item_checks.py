"""The time that the item checks add, and with `python -m benchmarks.item_checks` their accuracy."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
from scipy.special import expit

import itemgaps
from benchmarks.irt import _sample
from benchmarks.timing import Case, Timing, cpu_time
from itemgaps.errors import EstimationError

_ITEMS = [f"Q{j + 1}" for j in range(20)]
_REPLICATIONS = {25: 200, 100: 200, 400: 100, 2000: 40}
_FAULTS = {"key": "key", "reversed": "key", "flat": "misfit", "group": "group"}


def cases() -> Iterator[Case]:
    for persons, model in (8000, "2pl"), (8000, "3pl"), (8000, "gpcm"), (100_000, "2pl"):
        work = partial(_added, model, persons)
        yield Case(f"item checks, {model}, {persons:,} students", work, 2, persons > 8000)
    yield Case("item checks, 2pl, 8,000 students in 8 groups", partial(_added, "2pl", 8000, 8), 2)
    yield Case("item checks: the page of 350 items", _page)


def _added(model: str, persons: int, groups: int = 1) -> Timing:
    """The peer is the calibration itself, after which the checks are computed when asked for."""
    frame = _sample(model, persons)[0].assign(country=np.arange(persons) % groups)
    options = {"group": "country"} if groups > 1 else {}
    work = partial(itemgaps.calibrate, frame, model, items="Q*", **options)
    seconds = []
    for _ in range(12 if persons <= 8000 else 4):
        start = process_time()
        result = work()
        middle = process_time()
        result.item_fit, result.group_fit, result.flags  # noqa: B018
        seconds.append([middle - start, process_time() - middle])
    calibration, checks = np.median(seconds[1:], axis=0)
    note = f"{cpu_time(partial(work, se=False))[0] * 1000:.0f} ms without standard errors"
    return Timing(checks, calibration, "the calibration", note=note)


def _page() -> Timing:
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 1)) - rng.normal(size=350)
    scores = (rng.random(logits.shape) < expit(logits)).astype(int)
    scores[rng.random(scores.shape) < 0.05] = 9
    scores[(np.arange(350) // 25 - np.arange(4000)[:, None]) % 14 > 1] = 8
    frame = pd.DataFrame(scores).add_prefix("Q")
    work = partial(itemgaps.calibrate, frame, "rasch", items="Q*", omitted=9, not_administered=8)
    with TemporaryDirectory() as folder:
        work(page=(page := Path(folder, "items.html")))
        return Timing(cpu_time(partial(work, page=page))[0], note=f"{page.stat().st_size:,} bytes")


def _flags(rng: np.random.Generator, persons: int, model: str, fault: str = "") -> pd.DataFrame:
    """Of an exam of four options in two groups, half an SD apart, with any fault in Q1."""
    group = np.arange(persons) % 2
    ability = rng.normal(0.5 * group)[:, None]
    a = np.full(20, 1.2) if model == "rasch" else rng.lognormal(0.25, 0.3, 20)
    logits = a * (ability - np.append(rng.normal(0, 0.5), rng.normal(0, 1, 19)))
    logits[:, 0] = logits[:, 0] * (0.25 if fault == "flat" else 1) - group * (fault == "group")
    guessing = 0.2 * (model == "3pl")
    right = rng.random(logits.shape) < guessing + (1 - guessing) * expit(logits)
    slips = rng.integers(1, 4, right.shape) * ~right
    answers = np.array(list("ABCD"))[(np.arange(20) + slips) % 4]
    key = dict(zip(_ITEMS, "ABCD" * 5, strict=True)) | ({"Q1": "B"} if fault == "key" else {})
    if fault == "reversed":
        answers, key = np.where(right ^ (np.arange(20) == 0), "1", "0"), None
    rates = np.full(right.shape, 0.04)
    rates[:, 0] += 0.25 * group * (fault == "omission")
    answers[rng.random(right.shape) < rates] = ""
    frame = pd.DataFrame(answers, columns=_ITEMS).assign(group=group)
    options = {"key": key, "group": "group", "priors": (model != "rasch" and persons < 400) or None}
    return itemgaps.calibrate(frame, model, items="Q*", se=False, **options).flags


def _rate(persons: int, model: str, fault: str) -> str:
    """The share of sound items that are flagged, or of faults that are, over all fits."""
    rng, shares = np.random.default_rng([persons, *f"{model} {fault}".encode()]), []
    for _ in range(_REPLICATIONS[persons] // (2 if fault else 1)):
        try:
            flags = _flags(rng, persons, model, fault)
        except EstimationError:
            continue
        found = flags.query("item == 'Q1'")["kind"].eq(_FAULTS.get(fault, fault)).any()
        shares.append(found if fault else flags["item"].nunique() / len(_ITEMS))
    return f"{np.mean(shares):.{0 if fault else 2}%} of {len(shares)}"


if __name__ == "__main__":
    print("| fault | model |", " | ".join(f"{n:,}" for n in _REPLICATIONS), "|")
    sound = [("", model) for model in ("rasch", "2pl", "3pl")]
    faulty = [(fault, model) for fault in ("key", "reversed") for _, model in sound]
    for fault, model in [*sound, *faulty, ("flat", "rasch"), ("group", "2pl"), ("omission", "2pl")]:
        rates = [_rate(persons, model, fault) for persons in _REPLICATIONS]
        print(f"| {fault or 'none'} | {model} |", " | ".join(rates), "|", flush=True)
