"""Item calibration of a user's file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.items import PARTIAL_CREDIT, ItemParameters
from itemgaps.data.layout import Layout
from itemgaps.files.formats.read import Data
from itemgaps.files.item_file import ItemFile, given_items, parameter_columns
from itemgaps.files.outputs import Outputs
from itemgaps.files.sample import Sample, read_sample
from itemgaps.inference.wald import wald
from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.uncertainty import StandardErrors, no_errors, standard_errors
from itemgaps.options import Calibrating, Measuring, Names
from itemgaps.own_data.ability import converged_calibration, item_notes
from itemgaps.result import Block, Result
from itemgaps.wording import counted, some


def calibrate(
    data: Data,
    model: str = "2pl",
    *,
    weights: str | None = None,
    covariates: Names = None,
    categorical: Names = None,
    anchors: Data | CalibrationResult | None = None,
    priors: bool | None = None,
    wrong: str = "none",
    se: bool = True,
    out: str | Path | None = None,
    person_scores: str | Path | None = None,
    **layout: Any,
) -> CalibrationResult:
    """Estimate item parameters by marginal maximum likelihood, and score the persons.

    `model` is rasch, 2pl, 3pl, pcm or gpcm. `weights` names the column of sampling weights.
    Ability is regressed on the `covariates` in the same fit; numbers among them that stand for
    groups go in `categorical`. `anchors` is a table of items whose parameters stay fixed, or an
    earlier result. `priors` turns the priors on or off; only the 3PL has them by default. `wrong`
    says which gaps are scored 0: none, omitted or all. `out` and `person_scores` are files for
    the items and for the persons' EAP scores. `layout` takes the options of `Layout`.

    >>> itemgaps.calibrate(itemgaps.example(), "2pl", items="Q*", omitted=9, not_reached=6)
    """
    calibrating, measuring = Calibrating(model, priors), Measuring(weights, categorical, wrong)
    partial = calibrating.item_model in PARTIAL_CREDIT
    sample = read_sample(
        data, Layout.of(layout), measuring, covariates, partial_credit=partial, complete=True
    )
    outputs = Outputs([out, person_scores], [*sample.loaded.inputs, anchors])
    given = given_items(anchors, measuring.scaling)
    fixed = given.parameters if given else None
    fit = converged_calibration(sample, calibrating, anchors=fixed, covariates=sample.background)
    errors = standard_errors(fit, sample.data) if se else no_errors(fit)
    result = CalibrationResult(fit, errors, sample, given)
    population = {"mean": fit.items.mean, "variance": fit.items.variance}
    items = result.tidy().assign(**population) if out else None
    outputs.write([items, result.persons if person_scores else None])
    return result


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationResult(Result):
    """Item parameters (`tidy()`), the latent regression (`coefficients`) and EAPs (`persons`)."""

    _fit: Calibration
    _errors: StandardErrors
    _sample: Sample
    _anchors: ItemFile | None

    @property
    def parameters(self) -> ItemParameters:
        return self._fit.items

    @property
    def loglik(self) -> float:
        """The marginal log-likelihood, without the priors."""
        return self.parameters.loglik

    @property
    def variance(self) -> float:
        """The variance of ability, or with covariates its residual variance."""
        return float(self._fit.point.sd**2)

    @property
    def reliability(self) -> float:
        """The share of the variance of ability that the EAP scores hold."""
        point, weights = self._fit.point, self._sample.data.weights
        explained = np.cov(point.means, aweights=weights, ddof=0)
        return float(explained / (explained + np.average(point.variances, weights=weights)))

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The latent regression. It has an intercept only where anchors set the origin."""
        problem = self._fit.point.problem
        estimates = problem.predictors.to_original @ problem.split(self._fit.point.vector)[1]
        table = pd.DataFrame(
            {"term": problem.predictors.names, **wald(estimates, self._errors.coefficients)}
        )
        return table if problem.anchored else table[1:].reset_index(drop=True)

    @cached_property
    def persons(self) -> pd.DataFrame:
        """The file's persons with their posterior mean `eap` and its SD `eap_se`."""
        eap, se = self._fit.point.means + self._fit.origin, np.sqrt(self._fit.point.variances)
        scores = {"n_scores": self._sample.answered, "eap": eap, "eap_se": se}
        return self._sample.with_columns(scores, "Rename it in the file.")

    def tidy(self) -> pd.DataFrame:
        """A row an item: its responses, parameters and standard errors."""
        items, errors = self.parameters, self._errors
        estimates = parameter_columns(items.model, items.a, items.b, items.c)
        spreads = parameter_columns(items.model, errors.a, errors.b, errors.c)
        columns: dict[str, Any] = {"item": items.names, "n": self._tally.sum(axis=1).astype(int)}
        for name, values in estimates.items():
            columns |= {name: values, f"se_{name}": spreads[name]}
        return pd.DataFrame(columns | {"status": self._status})

    def to_dict(self) -> dict[str, Any]:
        items, errors = self.parameters, self._errors
        return {
            "model": items.model,
            "items": {
                name: self._entry(items, k) | {"se": self._entry(errors, k), "status": status}
                for k, (name, status) in enumerate(zip(items.names, self._status, strict=True))
            },
            "variance": self.variance,
            "variance_se": errors.variance,
            "mean": items.mean,
            "coefficients": self.coefficients.set_index("term").to_dict("index"),
            "loglik": self.loglik,
            "aic": self._aic,
            "converged": items.converged,
            "reliability": self.reliability,
            "n_persons": self._sample.data.n_persons,
            "n_persons_left_out": np.count_nonzero(~self._sample.kept),
            "n_obs": int(self._tally.sum()),
            "notes": list(self._notes()),
            "reading": self._sample.loaded.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        items, table = self.parameters, self.tidy()
        yield (
            f"{items.model.upper().replace('RASCH', 'Rasch')} calibration of "
            f"{counted(len(table), 'item')} on {counted(self._sample.data.n_persons, 'person')}. "
            "The logit is a (theta - b)."
        )
        yield str(self._sample.loaded.reading)
        if set(self._status) == {"estimated"}:
            table = table.drop(columns="status")
        yield table.dropna(axis="columns", how="all")
        yield self.coefficients
        name = "Residual variance" if self._sample.background else "Variance"
        se = "" if np.isnan(self._errors.variance) else f" (SE {self._errors.variance:.3f})"
        fixed = "" if self._fit.point.problem.free[-1] else " (fixed)"
        yield (
            f"{name} of ability {self.variance:.3f}{se}{fixed}, EAP reliability "
            f"{self.reliability:.3f}\nLog-likelihood {self.loglik:.3f}, AIC {self._aic:.1f}; "
            f"converged in {counted(self._fit.iterations, 'iteration')}"
        )
        yield "\n".join(self._notes())

    @property
    def _aic(self) -> float:
        return 2 * int(self._fit.point.problem.free.sum()) - 2 * self.loglik

    @cached_property
    def _tally(self) -> np.ndarray:
        return self._fit.point.problem.patterns.tally(np.ones(self._sample.data.n_persons))

    @cached_property
    def _status(self) -> list[str]:
        problem = self._fit.point.problem
        seen = problem.patterns.tally(problem.weights) > 0
        states = {
            "estimated": problem.free_items.any(axis=1),
            "anchor": self.parameters.top_scores > 0,
            "no scores": ~seen.any(axis=1),
            "all wrong": seen[:, 0],
        }
        same = "all equal" if self.parameters.model in PARTIAL_CREDIT else "all right"
        return np.select(list(states.values()), list(states), same).tolist()

    def _entry(self, source: ItemParameters | StandardErrors, item: int) -> dict[str, Any]:
        steps = source.b[item, : self.parameters.top_scores[item]]
        partial = self.parameters.model in PARTIAL_CREDIT
        b = {"thresholds": steps} if partial else {"b": source.b[item, 0]}
        return {"a": source.a[item], **b, "c": source.c[item]}

    def _notes(self) -> Iterator[str]:
        items, problem = self.parameters, self._fit.point.problem
        yield from self._sample.notes()
        yield from item_notes(items)
        if unestimated := items.names[items.top_scores == 0].tolist():
            yield f"No estimate for {some(unestimated)}: no two persons differ in their scores."
        if problem.predictors.aliased:
            yield f"Dropped, as the others determine them: {some(problem.predictors.aliased)}."
        if self._anchors:
            yield self._anchors.note
            if len(absent := np.setdiff1d(self._anchors.parameters.names, items.names)):
                yield f"Anchors that are not in the file: {some(absent.tolist())}."
        if described := str(problem.priors) if problem.free_items.any() else "":
            yield f"Priors (mean, SD): {described}. The log-likelihood leaves them out."
