"""The result of `calibrate`: its tables, its JSON and its printed page."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from itemgaps.data.items import PARTIAL_CREDIT, ItemParameters
from itemgaps.files.item_file import ItemFile, parameter_columns
from itemgaps.files.item_record import Record
from itemgaps.files.sample import Sample
from itemgaps.formula.matrix import INTERCEPT
from itemgaps.inference.wald import wald
from itemgaps.models.irt import calibration
from itemgaps.models.irt.outliers import outlier_notes
from itemgaps.models.irt.reported import Reported
from itemgaps.own_data.calibration import item_notes
from itemgaps.result import Block, Result
from itemgaps.wording import counted, some


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationResult(Result):
    """Item parameters (`tidy()`), the latent regression (`coefficients`) and EAPs (`persons`)."""

    _fit: calibration.Calibration
    _sample: Sample

    @property
    def _anchors(self) -> ItemFile | None:
        return self._sample.given

    @property
    def record(self) -> Record:
        """How gaps were treated, so that a command that is given these items treats them alike."""
        return Record(self._sample.treatment)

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
        return self._fit.estimates.variances.item()

    @property
    def reliability(self) -> float:
        """The share of the variance of ability that the EAP scores hold."""
        return self._fit.reliability

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The latent regression. It has an intercept only where anchors set the origin."""
        fit = self._fit
        estimates = np.append(fit.estimates.means, fit.estimates.effects)
        errors = np.append(fit.errors.means, fit.errors.effects)
        table = pd.DataFrame({"term": [INTERCEPT, *fit.terms], **wald(estimates, errors)})
        return table if self._anchors else table[1:].reset_index(drop=True)

    @cached_property
    def persons(self) -> pd.DataFrame:
        """The file's persons with their posterior mean `eap` and its SD `eap_se`."""
        fit, sample = self._fit, self._sample
        scores = {
            "n_scores": sample.count_scores(),
            "eap": fit.eaps,
            "eap_se": fit.eap_sds,
        }
        return sample.with_columns(scores, "Rename it in the file.")

    def tidy(self) -> pd.DataFrame:
        """A row an item: its responses, parameters and standard errors."""
        items, errors = self.parameters, self._fit.errors
        estimates = parameter_columns(items.models, items.a, items.b, items.c)
        spreads = parameter_columns(items.models, errors.a, errors.b, errors.c)
        columns: dict[str, Any] = {"item": items.names}
        if items.named_scales:
            columns["scale"] = items.scale
        columns["n"] = self._fit.n_scores
        for name, values in estimates.items():
            columns |= {name: values, f"se_{name}": spreads[name]}
        return pd.DataFrame(columns | {"status": self._fit.status.tolist(), "model": items.models})

    def to_dict(self) -> dict[str, Any]:
        fit, items = self._fit, self.parameters
        estimates, errors = self._entries(fit.estimates), self._entries(fit.errors)
        entries = [
            own | {"se": se, "status": status}
            for own, se, status in zip(estimates, errors, fit.status.tolist(), strict=True)
        ]
        return {
            "model": items.model_name,
            "items": dict(zip(items.names.tolist(), entries, strict=True)),
            "variance": self.variance,
            "variance_se": fit.errors.variances.item(),
            "mean": items.mean,
            "coefficients": self.coefficients.set_index("term").to_dict("index"),
            "loglik": self.loglik,
            "aic": fit.aic,
            "converged": items.converged,
            "reliability": self.reliability,
            "n_persons": self._sample.data.n_persons,
            "n_persons_left_out": np.count_nonzero(~self._sample.kept),
            "n_obs": int(fit.n_scores.sum()),
            "notes": list(self._notes()),
            "reading": self._sample.loaded.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        fit, table = self._fit, self.tidy()
        yield (
            f"{fit.items.model_name.upper().replace('RASCH', 'Rasch')} calibration of "
            f"{counted(len(table), 'item')} on {counted(self._sample.data.n_persons, 'person')}. "
            "The logit is a (theta - b)."
        )
        yield str(self._sample.loaded.reading)
        if set(fit.status) == {"estimated"}:
            table = table.drop(columns="status")
        if table["model"].nunique() == 1:
            table = table.drop(columns="model")
        yield table.dropna(axis="columns", how="all")
        yield self.coefficients
        name = "Residual variance" if self._sample.variables else "Variance"
        error = fit.errors.variances.item()
        se = "" if np.isnan(error) else f" (SE {error:.3f})"
        fixed = " (fixed)" if fit.fixed_variances.item() else ""
        yield (
            f"{name} of ability {self.variance:.3f}{se}{fixed}, EAP reliability "
            f"{self.reliability:.3f}\nLog-likelihood {self.loglik:.3f}, AIC {fit.aic:.1f}; "
            f"converged in {counted(fit.iterations, 'iteration')}"
        )
        yield "\n".join(self._notes())

    def _entries(self, source: Reported) -> Iterator[dict[str, Any]]:
        """Each item's estimates or standard errors, as the JSON names them."""
        items = self.parameters
        rows = zip(items.models, items.top_scores, source.a, source.b, source.c, strict=True)
        for model, top_score, a, b, c in rows:
            steps = {"thresholds": b[:top_score]} if model in PARTIAL_CREDIT else {"b": b[0]}
            yield {"a": a, **steps, "c": c}

    def _notes(self) -> Iterator[str]:
        fit, items = self._fit, self.parameters
        yield from self._sample.notes()
        yield from item_notes(items)
        if unestimated := items.names[items.top_scores == 0].tolist():
            yield f"No estimate for {some(unestimated)}: no two persons differ in their scores."
        if fit.aliased:
            yield f"Dropped, as the others determine them: {some(fit.aliased)}."
        yield from outlier_notes(fit.capped)
        if self._anchors:
            yield self._anchors.note
            if len(absent := np.setdiff1d(self._anchors.parameters.names, items.names)):
                yield f"Anchors that are not in the file: {some(absent.tolist())}."
        if described := str(fit.priors):
            yield f"Priors (mean, SD): {described}. The log-likelihood leaves them out."
