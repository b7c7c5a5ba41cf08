"""Which way of handling missing item scores is safe for the mixed model of a user's file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from itemgaps.advice.findings import Findings
from itemgaps.advice.judging import (
    ScoreAdvice,
    asked_methods,
    by_parameter,
    check_gaps,
    described,
    follow_up,
    try_methods,
)
from itemgaps.advice.odds_ratios import meaning, shifts_to_try
from itemgaps.advice.options import Request, given
from itemgaps.advice.scores_page import scores_page
from itemgaps.advice.sensitivity import Sensitivity
from itemgaps.advice.study import DESIGN, FACTOR, AdviceStudy, check_folder, rounded
from itemgaps.analyse.mixed_model import as_estimates
from itemgaps.data.dataset import Dataset
from itemgaps.data.estimates import Estimates
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.design_file import write_design
from itemgaps.files.for_formula import for_model, load_for_formula
from itemgaps.formula.parse import Formula
from itemgaps.methods.draws import log_odds_ratios
from itemgaps.models.mixed.covariance import StandardErrors
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Names, Shifting
from itemgaps.own_data.methods import completed_sets, share_wrong, shifting_method
from itemgaps.own_data.scores import DIRECT, Fits, Fitting, converged_fit
from itemgaps.wording import command

METHODS = (
    DIRECT, "multilevel", "two_way", "corrected_item_mean", "regression", "item_mean",
    "person_mean", "simple_random", "adjusted_random", "score_wrong",
)  # fmt: skip
# Microseconds a response, with the fits, and with the complete data that they are compared with.
_COSTS = {DIRECT: 0.5, "score_wrong": 0.4, "multilevel": 2.7, "regression": 1.3}
_COSTS |= {"chained_equations": 30, "item_response": 15}
_USUAL_COST = 0.8
_FEW_COEFFICIENTS = 30  # the full Hessian costs a gradient for each
_IMPUTED_RESPONSES, _IMPUTATIONS = 2_000_000, (5, 100)
_WITH_COVARIATES = 10  # times the work, where those are drawn too
_SIMULATION = (
    "Your model, fitted to the answers that you have, was taken as the truth. Each copy has your "
    "own persons, groups, items and covariates, with new abilities, difficulties and scores drawn "
    "from that model. Its intervals take the variances as known."
)


def advise_scores(
    request: Request, formula: str, out: Path, methods: Names, shifting: Shifting, layout: Layout
) -> ScoreAdvice:
    """Simulate the file's own design from its fitted model, and judge each method on it."""
    asked = list(dict.fromkeys([DIRECT, *asked_methods(methods, METHODS)]))
    shifts = shifts_to_try(shifting)
    loaded, parsed = load_for_formula(request.data, formula, layout)
    check_folder(out, loaded.inputs)
    whole = for_model(loaded.with_gaps(), parsed)
    real = _RealFile(whole, _usable(whole, parsed), parsed, request.replicating.seed)
    with TemporaryDirectory() as scratch:
        plan = _plan(real, asked, Path(scratch), out)
        trial = try_methods(plan, asked, real.under, _family, request)
        found = trial.findings
        options = {"formula": formula, **given(layout)}
        if found.best != DIRECT:
            options["method"] = found.best
        use = found.recommendation(command("fit", request.data, options))
        sensitivity, more = real.sensitivity(shifts, found), follow_up(found, request, out)
        advice = ScoreAdvice(use, _about(real), trial, sensitivity, more, out, loaded.reading)
        plan.publish(scores_page(advice, _SIMULATION))
    return advice


def _family(parameter: str, kind: str) -> str:
    return parameter if kind == "variance" else "coefficients"


def _about(real: _RealFile) -> str:
    text = described(real.data)
    if real.lacking:
        text += f" {real.lacking:,} more responses lack a covariate, and are not simulated."
    return f"{text} The model is {real.formula.text}."


def _usable(data: Dataset, formula: Formula) -> Dataset:
    """The responses that have all their covariates."""
    person, ids = data.person_id, data.persons[data.person_id]
    if any(data.persons.get(name) is ids for name in formula._replace(groups=()).columns()):
        raise InputError(f"Advice names every coefficient, so write (1|{person}) for the persons.")
    check_gaps(data, "fit")
    usable = data.select(data.complete(formula.variables))
    if not len(usable.gaps):
        raise InputError(
            "Every gap lacks a covariate of the formula, so none can be simulated. Add the gaps "
            "to the file as rows with their covariates, or leave that covariate out."
        )
    return usable


def _plan(real: _RealFile, methods: list[str], folder: Path, out: Path) -> AdviceStudy:
    data, formula, fitted = real.data, real.formula, real.fitted
    write_design(folder / DESIGN, data, formula.variables, formula.fixed_variables)
    values = rounded(dict(zip(fitted.names, fitted.estimates, strict=True)))
    model = {"formula": formula.text}
    steps = {
        "population": {"use": "own_design", "design": DESIGN, **model, "values": values},
        "model": model,
        "analysis": {"use": "mixed_model", "se": "conditional"},
    }
    costs = {method: _COSTS.get(method, _USUAL_COST) * real.size for method in methods}
    return AdviceStudy(folder, out, steps, len(data.score), costs, real.seed)


@dataclass(frozen=True, eq=False)
class _RealFile:
    """The user's own answers, the `whole` of which is analysed as `fit` does.

    The responses of `data` have all their covariates, and so can be simulated.
    """

    whole: Dataset
    data: Dataset
    formula: Formula
    seed: int

    @cached_property
    def fitted(self) -> Estimates:
        return as_estimates(converged_fit(Model(self.formula), self.data, "conditional"))

    @property
    def size(self) -> float:
        """How much longer than a small model's a fit takes."""
        return max(1, len(self.fitted.names) / 10)

    @property
    def lacking(self) -> int:
        """The number of responses without a covariate."""
        return len(self.whole.score) - len(self.data.score)

    def under(self, method: str) -> pd.DataFrame:
        return _pooled(self._fits(method, Imputing(seed=self.seed))).drop(columns="mcse")

    def _fits(self, method: str, imputing: Imputing) -> Fits:
        few = len(self.fitted.names) <= _FEW_COEFFICIENTS
        se: StandardErrors = "hessian" if few else "conditional"
        return Fitting(self.formula, *shifting_method(method, imputing), se).of(self.whole)

    def sensitivity(self, shifts: list[Shifting], findings: Findings) -> Sensitivity | None:
        """The estimates at each odds ratio, if there are gaps to shift."""
        if not log_odds_ratios(self.data.score[self.data.gaps], shifts[0]).any():
            return None
        work = len(self.whole.score) * self.size * (_WITH_COVARIATES if self.lacking else 1)
        imputing = Imputing(int(np.clip(_IMPUTED_RESPONSES / work, *_IMPUTATIONS)), seed=self.seed)
        ignorable = completed_sets(self.whole, Model(self.formula), "multilevel", imputing)
        wrong = {1.0: share_wrong(self.whole, ignorable)}
        skipped = _pooled(self._fits(DIRECT, imputing))
        tables = {1.0: skipped.assign(shift=0.0, mcse=0.0)}
        for shift in shifts:
            fits = self._fits(DIRECT, replace(imputing, **vars(shift)))
            ratio = shift.odds_ratio or 1
            tables[ratio], wrong[ratio] = _moved(_pooled(fits), skipped), fits.omitted_wrong
        rows = pd.concat(tables, names=[FACTOR, "parameter"]).reset_index()
        kinds = dict(zip(self.fitted.names, self.fitted.kinds, strict=True))
        shares = {ratio: share for ratio, share in wrong.items() if share is not None}
        return Sensitivity(
            estimates=rows.assign(kind=rows["parameter"].map(kinds)),
            imputations=imputing.imputations,
            meaning=meaning(shares, shifts[0].shift_not_reached),
            label=findings.outcome.label,
            margins=findings.biases.groupby("parameter")["margin"].first().to_dict(),
        )


def _pooled(fits: Fits) -> pd.DataFrame:
    """The estimates, with the Monte Carlo error `mcse` that they have from the imputations."""
    draws = list(map(as_estimates, fits.each))
    each = pd.DataFrame(dict(zip(draw.names, draw.estimates, strict=True)) for draw in draws)
    return by_parameter(draws).assign(mcse=each.sem().fillna(0))


def _moved(table: pd.DataFrame, start: pd.DataFrame) -> pd.DataFrame:
    """The `table` with each estimate's shift from the `start`, and the shift's error."""
    mcse = np.hypot(table["mcse"], start["mcse"])
    return table.assign(shift=table["estimate"] - start["estimate"], mcse=mcse)
