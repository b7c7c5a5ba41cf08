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
    check_gaps,
    described,
    follow_up,
    try_methods,
)
from itemgaps.advice.odds_ratios import meaning, shifts_to_try
from itemgaps.advice.options import Request, given
from itemgaps.advice.scores_page import scores_page
from itemgaps.advice.sensitivity import Sensitivity
from itemgaps.advice.study import DESIGN, DIRECT, FACTOR, AdviceStudy, check_folder, rounded
from itemgaps.analyse.mixed_model import as_estimates
from itemgaps.data.dataset import OMITTED, Dataset
from itemgaps.data.estimates import Estimates
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.design_file import write_design
from itemgaps.files.for_formula import for_model, load_for_formula
from itemgaps.formula.parse import Formula
from itemgaps.inference.wald import pooled_table
from itemgaps.models.mixed.fit import StandardErrors
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Names, Shifting
from itemgaps.own_data.methods import completed_sets, share_wrong, shifting_method
from itemgaps.own_data.scores import converged_fit
from itemgaps.wording import command

METHODS = (
    DIRECT, "multilevel", "two_way", "corrected_item_mean", "regression", "item_mean",
    "person_mean", "simple_random", "adjusted_random", "score_wrong",
)  # fmt: skip
# Microseconds a response, with the fits, and with the complete data that they are compared with.
_COSTS = {DIRECT: 0.5, "score_wrong": 0.4, "multilevel": 2.7, "regression": 1.3}
_COSTS |= {"chained_equations": 30}
_USUAL_COST = 0.8
_FEW_COEFFICIENTS = 30  # the full Hessian costs a gradient for each
_IMPUTED_RESPONSES, _IMPUTATIONS = 2_000_000, (5, 100)
_SIMULATION = (
    "Your direct-likelihood estimates were taken as the truth. Each copy has your own persons, "
    "groups, items and covariates, with new random effects and scores. Its intervals take the "
    "variances as known."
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
    real = _RealFile(_usable(whole, parsed), parsed, request.replicating.seed)
    with TemporaryDirectory() as scratch:
        plan = _plan(real, asked, Path(scratch), out)
        trial = try_methods(plan, asked, real.under, _family, request)
        found = trial.findings
        options = {"formula": formula, **given(layout)}
        if found.best != DIRECT:
            options["method"] = found.best
        use = found.recommendation(command("fit", request.data, options))
        sensitivity, more = real.sensitivity(shifts, found), follow_up(found, request, out)
        advice = ScoreAdvice(use, trial, sensitivity, more, out, loaded.reading)
        plan.publish(scores_page(advice, _about(real, whole), _SIMULATION))
    return advice


def _family(parameter: str, kind: str) -> str:
    return parameter if kind == "variance" else "coefficients"


def _about(real: _RealFile, whole: Dataset) -> str:
    text = described(real.data)
    if left_out := len(whole.score) - len(real.data.score):
        text += f" {left_out:,} more lack a covariate and were left out."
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
    """The user's own answers, analysed as `fit` does."""

    data: Dataset
    formula: Formula
    seed: int

    @cached_property
    def model(self) -> Model:
        return Model(self.formula)

    @cached_property
    def fitted(self) -> Estimates:
        return as_estimates(converged_fit(self.model, self.data, "conditional"))

    @property
    def size(self) -> float:
        """How much longer than a small model's a fit takes."""
        return max(1, len(self.fitted.names) / 10)

    def under(self, method: str) -> pd.DataFrame:
        return self._pooled(self._sets(method, Imputing(seed=self.seed)))

    def _sets(self, method: str, imputing: Imputing) -> list[Dataset]:
        return list(completed_sets(self.data, self.model, *shifting_method(method, imputing)))

    def _pooled(self, sets: list[Dataset]) -> pd.DataFrame:
        few = len(self.fitted.names) <= _FEW_COEFFICIENTS
        se: StandardErrors = "hessian" if few else "conditional"
        fits = [as_estimates(converged_fit(self.model, data, se)) for data in sets]
        return pooled_table(fits).set_index("term")[["estimate", "se", "lower", "upper"]]

    def sensitivity(self, shifts: list[Shifting], findings: Findings) -> Sensitivity | None:
        """The estimates at each odds ratio. Without omissions there is nothing to shift."""
        if not (self.data.score == OMITTED).any():
            return None
        count = int(np.clip(_IMPUTED_RESPONSES / len(self.data.score) / self.size, *_IMPUTATIONS))
        imputing = Imputing(count, seed=self.seed)
        tables = {1.0: self.under(DIRECT)}
        wrong = {1.0: share_wrong(self.data, self._sets("multilevel", imputing))}
        for shift in shifts:
            sets = self._sets(DIRECT, replace(imputing, **vars(shift)))
            tables[shift.odds_ratio] = self._pooled(sets)
            wrong[shift.odds_ratio] = share_wrong(self.data, sets)
        rows = pd.concat(tables, names=[FACTOR, "parameter"]).reset_index()
        kinds = dict(zip(self.fitted.names, self.fitted.kinds, strict=True))
        shift = rows["estimate"] - rows["parameter"].map(tables[1]["estimate"])
        margins = findings.biases.groupby("parameter")["margin"].first().to_dict()
        rows = rows.assign(kind=rows["parameter"].map(kinds), shift=shift)
        return Sensitivity(rows, count, meaning(wrong, shifts[0].shift_not_reached), margins)
