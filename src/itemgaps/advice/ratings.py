"""Which way of filling the gaps is safe for the totals, alphas and correlations of scales."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.advice.judging import (
    ScoreAdvice,
    asked_methods,
    by_parameter,
    check_gaps,
    described,
    follow_up,
    try_methods,
)
from itemgaps.advice.options import Request, given
from itemgaps.advice.scores_page import scores_page
from itemgaps.advice.study import DESIGN, AdviceStudy, check_folder, rounded
from itemgaps.analyse.summary import scales
from itemgaps.catalog import METHODS
from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.estimates import Estimates
from itemgaps.data.layout import Layout
from itemgaps.data.structure import find_scales, reversed_items
from itemgaps.errors import InputError
from itemgaps.files.codes import KINDS
from itemgaps.files.completed import Completer
from itemgaps.files.design_file import write_design
from itemgaps.files.guess.background import default_background
from itemgaps.files.loaded import Loaded
from itemgaps.files.person_scores import marked_reversed
from itemgaps.generate.own_scales import own_scales
from itemgaps.models.irt.calibration import calibrate
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Names
from itemgaps.own_data.imputation_model import imputation_model
from itemgaps.own_data.methods import check_scores, completed_sets, default_method
from itemgaps.wording import command, counted, option, some

# In order of preference, with their microseconds a response.
_COSTS = {
    "item_response": 15.0,
    "chained_equations": 20.0,
    "two_way_error": 3.0,
    "response_function": 3.0,
    "corrected_item_mean": 3.0,
    "two_way": 3.0,
    "person_mean": 3.0,
    "item_mean": 3.0,
    "simple_random": 3.0,
}
_OTHER_COST = 3.0
_COPIES_FOR_THE_TRUTH = 100
_OF_RAW_FILES = {"key", "full_credit", "leave_out", "use", "sheet", "decimal", "encoding"}
_CODES = {"scores", *KINDS}
_FAMILIES = {"total": "totals", "mean": "totals", "correlation": "correlations"}
_QUANTITIES = (
    "The quantities are each scale's average total and mean, Cronbach's alpha and Mokken's H (two "
    "measures of how well its items agree), and the correlations of the scales' totals."
)
_SIMULATION = (
    "A graded response model, in which each item measures one of several correlated traits, was "
    "fitted to your answers and taken as the truth. Each copy has as many persons as your file, "
    "independent and unweighted, with new traits and answers and no background variables. Its gaps "
    "are unrelated to the traits."
)


def advise_ratings(
    request: Request, loaded: Loaded, out: Path, methods: Names, layout: Layout
) -> ScoreAdvice:
    """Simulate the file's scales from a fitted graded model, and judge each imputer on them."""
    loaded.refuse_doubts()
    check_folder(out, loaded.inputs)
    loaded, background = default_background(loaded)
    data = loaded.with_gaps()
    check_gaps(data, "summarise")
    usual = default_method(data)
    asked = _imputers(data, asked_methods(methods, [usual, *_COSTS]))
    reverse = marked_reversed(loaded) or data.item_names[reversed_items(data)].tolist()
    real = _RealFile(data, background, reverse, request.replicating.seed)
    with TemporaryDirectory() as scratch:
        plan = _plan(real, asked, Path(scratch), out)
        trial = try_methods(plan, asked, real.under, _family, request)
        found = trial.findings
        options = given(layout) | ({} if found.best == usual else {"method": found.best})
        run = command("impute", request.data, options | {"out": out / "imputed"})
        more, about = follow_up(found, request, out), _about(real)
        use = found.recommendation(run, _summarising(real, loaded, layout, out / "imputed"))
        advice = ScoreAdvice(use, about, trial, None, more, out, loaded.reading)
        plan.publish(scores_page(advice, _SIMULATION))
    return advice


def _summarising(real: _RealFile, loaded: Loaded, layout: Layout, folder: Path) -> str:
    """The command that pools the completed files in the `folder` to the quantities judged."""
    options = {name: value for name, value in given(layout).items() if name not in _OF_RAW_FILES}
    completed = Completer(loaded).layout
    options |= {name: getattr(completed, name) or None for name in options.keys() & _CODES}
    if real.reverse and not marked_reversed(loaded):
        options["reverse"] = ",".join(real.reverse)
    elif real.data.scale is None:  # summarise gives an alpha only for what it knows to be a scale
        options["scales"] = f"score={','.join(real.data.item_names)}"
    return command("summarise", folder, {k: v for k, v in options.items() if v is not None})


def _imputers(data: Dataset, methods: list[str]) -> list[str]:
    for method in methods:
        if METHODS[method].does != "fills":
            raise InputError(f"{method} fills no gaps, and a total needs every item. Leave it out.")
        check_scores(data, method)
    return methods


def _family(parameter: str, kind: str) -> str:
    statistic = parameter.partition("[")[0]
    return _FAMILIES.get(statistic, statistic)


def _about(real: _RealFile) -> str:
    said = [described(real.data), _QUANTITIES]
    if real.reverse:
        said.append(f"Turned round, as reversed items: {some(real.reverse, 20)}.")
    if real.data.scale is None and (count := len(find_scales(real.data).levels)) > 1:
        said.append(
            f"All items count as one scale, but they seem to measure {counted(count, 'trait')}. To "
            f"judge the methods for each, name them with {option('scales', 'NAME=COLUMNS')}."
        )
    return " ".join(said)


@dataclass(frozen=True, eq=False)
class _RealFile:
    """The user's own answers, analysed as `impute` and `summarise` do."""

    data: Dataset
    background: Table
    reverse: list[str]
    seed: int

    def analysed(self, completed: Dataset) -> Estimates:
        return scales(completed, Model(), reverse=self.reverse)

    def under(self, method: str) -> pd.DataFrame:
        background = self.background if METHODS[method].covariates else {}
        data, model = imputation_model(self.data, background, method, self.seed)
        sets = completed_sets(data, model, method, Imputing(seed=self.seed))
        return by_parameter([self.analysed(self.data.with_scores(one.score)) for one in sets])


def _plan(real: _RealFile, methods: list[str], folder: Path, out: Path) -> AdviceStudy:
    write_design(folder / DESIGN, real.data, (), [real.data.item_id])
    model = _graded_model(real.data)
    values = _true_values(real, folder / DESIGN, model)
    steps = {
        "population": {"use": "own_scales", "design": DESIGN, **model, "values": values},
        "analysis": {"use": "scales", "reverse": real.reverse},
    }
    costs = {method: _COSTS.get(method, _OTHER_COST) for method in methods}
    return AdviceStudy(folder, out, steps, len(real.data.score), costs, real.seed)


def _graded_model(data: Dataset) -> dict[str, Any]:
    """The options of `own_scales`. Scales that the user has not named are not blurred into one."""
    scale = data.scale or find_scales(data)
    items = calibrate(replace(data, scale=scale), "graded", priors=True).items
    return {
        "traits": (1 + items.scale_codes).tolist(),
        "slopes": np.nan_to_num(items.a).round(3).tolist(),
        "thresholds": [own[~np.isnan(own)].round(3).tolist() for own in items.b],
        "correlations": items.correlations.round(4).tolist(),
    }


def _true_values(real: _RealFile, design: Path, model: dict[str, Any]) -> dict[str, float]:
    """The averages over many complete copies."""
    rng = np.random.default_rng(real.seed)
    copies = (
        own_scales(rng, rng, design=design, **model, values={})[0]
        for _ in range(_COPIES_FOR_THE_TRUTH)
    )
    return rounded(by_parameter(list(map(real.analysed, copies)))["estimate"].dropna().to_dict())
