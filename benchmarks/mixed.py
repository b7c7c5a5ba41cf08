"""The mixed model: inside the workflow, as `itemgaps.fit`, and as a whole process."""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import glmm
import numpy as np
import pandas as pd
from scipy.special import expit

import itemgaps
from benchmarks.timing import COMMAND, PEERS, Case, Timing, cpu_time, process_time
from itemgaps.ampute.mechanisms import mcar
from itemgaps.analyse.mixed_model import mixed_model
from itemgaps.formula.parse import parse_formula
from itemgaps.generate.multilevel import multilevel
from itemgaps.methods.no_draws import direct_likelihood
from itemgaps.models.model import Model
from itemgaps.study.spec.load import load_study

GROUPS = "(1|person) + (1|school) + (1|item)"
KADENGYE = f"score ~ gender + type + {GROUPS}"
VERBAGG = "r2 ~ Anger + Gender + btype + situ + (1|id) + (1|item)"
PEER_PATIENCE = 300  # seconds


def _frame(data: itemgaps.Dataset) -> pd.DataFrame:
    data = data.select(data.observed)
    groups = {
        name: pd.Categorical(data.column(name).codes.astype(str))
        for name in ("person", "school", "item")
    }
    numbers = {name: data.column(name) for name in ("gender", "type")}
    return pd.DataFrame({"score": data.score.astype(float), **numbers, **groups})


def _glmm(frame: pd.DataFrame, formula: str, se: str) -> "glmm.Fit":
    with warnings.catch_warnings(action="ignore"):
        return glmm.fit(frame, formula, "binomial", wald_se=se)


def _in_workflow(methods, rate: float, replications: int) -> Timing:
    """The analyses of each replication, the set-up of its design included."""
    rng, formula, draws = np.random.default_rng(2012), parse_formula(KADENGYE), []
    for _ in range(replications):
        data = mcar(*multilevel(rng, rng), rng, rate=rate)
        draws += [list(method(data, Model(formula), rng)) for method in methods]

    def analyse() -> list[itemgaps.Estimates]:
        pairs = ((sets, Model(formula)) for sets in draws)
        return [
            mixed_model(data, model, se="conditional") for sets, model in pairs for data in sets
        ]

    analyse()
    seconds, ours = cpu_time(analyse)
    frames = [_frame(data) for sets in draws for data in sets]
    start = time.process_time()
    theirs = [_glmm(frame, KADENGYE, "rx") for frame in frames]
    peer = time.process_time() - start
    difference = max(
        np.abs(np.r_[fit.beta, np.ravel(fit.varcorr), fit.se] - _numbers(estimates)).max()
        for fit, estimates in zip(theirs, ours, strict=True)
    )
    return Timing(seconds / len(ours), peer / len(ours), "glmm", difference)


def _numbers(estimates: itemgaps.Estimates) -> np.ndarray:
    return np.r_[estimates.estimates, np.sqrt(estimates.variances[:3])]


def _log(persons: int, items: int, answered: int, schools: int) -> pd.DataFrame:
    """Responses with unequal schools, unequal activity and a response-level covariate."""
    rng = np.random.default_rng(persons)
    counts = np.full(persons, items)
    if answered < items:
        counts = rng.binomial(items, rng.beta(4, 4 * (items - answered) / answered, persons))
    person = np.repeat(np.arange(persons), counts)
    item = np.concatenate([rng.choice(items, count, replace=False) for count in counts])
    school = rng.choice(schools, persons, p=rng.dirichlet(np.full(schools, 3)))[person]
    age, pace = rng.normal(size=persons)[person], rng.normal(size=len(person))
    groups = {"person": person, "item": item, "school": school}
    logit = 0.4 + 0.3 * age - 0.2 * pace
    for codes, sd in zip(groups.values(), (0.9, 1.1, 0.4), strict=True):
        logit += rng.normal(0, sd, codes.max() + 1)[codes]
    labels = {
        name: pd.Categorical(np.char.add(name[0], codes.astype(str)))
        for name, codes in groups.items()
    }
    score = (rng.random(len(logit)) < expit(logit)).astype(int)
    return pd.DataFrame({**labels, "age": age.round(3), "pace": pace.round(3), "score": score})


def _from_frame(formula: str, size: tuple[int, ...], se: str) -> Timing:
    frame = _log(*size)
    itemgaps.fit(frame, formula)
    seconds, ours = cpu_time(lambda: itemgaps.fit(frame, formula, se=se))
    peer, theirs = cpu_time(lambda: _glmm(frame, formula, "rx" if se == "conditional" else se))
    coefficients = ours.tidy()[["estimate", "se"]].to_numpy()[: len(theirs.beta)]
    return Timing(seconds, peer, "glmm", np.abs(coefficients - np.c_[theirs.beta, theirs.se]).max())


def _apart(package: str, path: Path, formula: str) -> dict | None:
    """One fit in a process of its own, or None if that fails or outlasts our patience."""
    script = (
        ["Rscript", PEERS / "mixed.R"]
        if package == "glmmTMB"
        else [sys.executable, PEERS / "mixed.py"]
    )
    try:
        printed = subprocess.check_output(
            [*script, package, path, formula], timeout=PEER_PATIENCE, stderr=subprocess.DEVNULL
        )
    except subprocess.SubprocessError:
        return None
    return json.loads(printed)


def _large(formula: str, size: tuple[int, ...], peers: tuple[str, ...]) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        _log(*size).to_csv(path, index=False)
        ours = _apart("itemgaps", path, formula)
        theirs = {peer: _apart(peer, path, formula) for peer in peers}
    note = "; ".join(
        f"{name} {fit['seconds']:.3g} s, {fit['megabytes']:.0f} MB"
        if fit
        else f"{name} gave no result in {PEER_PATIENCE} s"
        for name, fit in {"itemgaps": ours, **theirs}.items()
    )
    if not (finished := [name for name, fit in theirs.items() if fit]):
        return Timing(ours["seconds"], note=note)
    name = min(finished, key=lambda name: theirs[name]["seconds"])
    fixed = theirs[name]["fixed"]
    difference = np.abs(np.subtract(fixed, ours["fixed"][: len(fixed)])).max()
    return Timing(ours["seconds"], theirs[name]["seconds"], name, difference, note)


def _whole_process(path: Path) -> Timing:
    command = [COMMAND, "fit", path, "--formula", VERBAGG, "--json"]
    seconds, printed = sorted(process_time(command) for _ in range(5))[2]
    peer, theirs = process_time(["Rscript", PEERS / "mixed.R", "glmer", path, VERBAGG])
    ours = [term["estimate"] for term in json.loads(printed)["fixed"].values()]
    difference = np.abs(np.subtract(ours, json.loads(theirs)["fixed"])).max()
    return Timing(seconds, peer, "Rscript with glmer", difference)


def cases() -> Iterator[Case]:
    study = load_study(Path(__file__).parents[1] / "workflow/studies/kadengye.yaml")
    steps = [method.step for method in study.conditions[0].methods.values() if method.amputed]
    every = [partial(step.function, **step.settings) for step in steps]
    for label, methods, rate, replications, target in [
        ("the paper's methods, 15% missing", every, 0.15, 5, 130),
        ("the paper's methods, 50% missing", every, 0.5, 5, 130),
        ("complete data alone", [direct_likelihood], 0.0, 50, 100),
        ("direct likelihood alone, 50% missing", [direct_likelihood], 0.5, 50, 70),
    ]:
        run = partial(_in_workflow, methods, rate, replications)
        yield Case(f"workflow fit, 120 x 50: {label}", run, target=target)

    formula = f"score ~ age + pace + {GROUPS}"
    for se in "hessian", "conditional":
        run = partial(_from_frame, formula, (150, 40, 40, 15), se)
        yield Case(f"fit(), 6,000 responses, {se} SEs", run, target=8)
    if folder := os.environ.get("ITEMGAPS_REFERENCE_DATA"):
        run = partial(_whole_process, Path(folder, "verbagg.csv.gz"))
        yield Case("itemgaps fit, VerbAgg, whole process", run, target=3)

    both, dense, sparse = ("glmm", "glmmTMB"), (3000, 50, 50, 100), (20_000, 500, 50, 2000)
    for name, model, size, peers in [
        ("150,000 dense responses", formula, dense, both),
        ("100,000 sparse responses", formula, (2000, 500, 50, 200), ()),
        ("1,000,000 sparse responses", formula, sparse, both),
        ("the same, 500 fixed items", "score ~ item + age + (1|person)", sparse, ()),
    ]:
        yield Case(f"fit(), {name}", partial(_large, model, size, peers), target=15, large=True)
