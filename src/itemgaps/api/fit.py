"""The explanatory IRT model on a user's data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Dataset, is_missing
from itemgaps.data.layout import Layout
from itemgaps.errors import unknown
from itemgaps.files.for_formula import for_model, load_for_formula
from itemgaps.files.formats.read import Data
from itemgaps.files.load import Loaded
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.formula.parse import Formula
from itemgaps.inference.rubin import rubin
from itemgaps.inference.wald import pooled_wald
from itemgaps.models.mixed.fit import MixedFit, StandardErrors
from itemgaps.models.model import Model
from itemgaps.options import Imputing, Shifting, takes
from itemgaps.own_data.methods import (
    completed_sets,
    method_name,
    share_wrong,
    shift_note,
    shifting_method,
)
from itemgaps.own_data.scores import converged_fit, fit_scored_wrong
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import counted, some

_DIRECT = "direct_likelihood"


@takes(imputing=Imputing, layout=Layout)
def fit(
    data: Data,
    formula: str,
    *,
    se: StandardErrors = "hessian",
    method: str = _DIRECT,
    effects: str | Path | None = None,
    progress: Progress | None = None,
    imputing: Imputing,
    layout: Layout,
) -> FitResult:
    """Fit a logistic mixed model with random intercepts, as lme4's `glmer` does.

    Gaps are skipped, unless a `method` (with its `options`) imputes them; the fits are then
    pooled. `se="conditional"` takes the variances as known. `effects` names a file for the
    random effects.

    >>> formula = "score ~ female + (1|student) + (1|item)"
    >>> itemgaps.fit(itemgaps.example(), formula, omitted=9, not_reached=6).tidy()
    """
    if se not in get_args(StandardErrors):
        raise unknown("kind of standard error", se, get_args(StandardErrors))
    method, imputing = shifting_method(method_name(method), imputing)
    loaded, parsed = load_for_formula(data, formula, layout)
    outputs = Outputs([effects], loaded.inputs)
    model = Model(parsed)
    dataset = for_model(loaded.data if method == _DIRECT else loaded.with_gaps(), parsed)
    fits, sets = [], []
    for analysed in completed_sets(dataset, model, method, imputing, progress):
        fits.append(converged_fit(model, analysed, se))
        sets += [analysed] * imputing.shifts
    wrong = share_wrong(dataset, sets) if sets else None
    result = FitResult(parsed, method, se, tuple(fits), loaded, analysed, imputing, wrong)
    if effects:
        outputs.write([result.effects()])
    return result


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Result):
    """One fit, or the pooled fits of several imputations. It has always converged."""

    formula: Formula
    method: str
    se_kind: StandardErrors
    fits: tuple[MixedFit, ...]
    _loaded: Loaded
    _analysed: Dataset
    _shifting: Shifting
    omitted_wrong: float | None
    converged = True

    @property
    def reading(self) -> Reading:
        return self._loaded.reading

    @property
    def n_obs(self) -> int:
        return self.fits[0].n_obs

    @property
    def variances(self) -> dict[str, float]:
        """The variance of each random intercept, averaged over imputations."""
        groups = self.fits[0].variances
        return {g: sum(fit.variances[g] for fit in self.fits) / len(self.fits) for g in groups}

    @property
    def loglik(self) -> float | None:
        """The Laplace log-likelihood. Pooled fits have none."""
        return self.fits[0].loglik if len(self.fits) == 1 else None

    @property
    def aic(self) -> float | None:
        parameters = len(self.fits[0].names) + len(self.variances)
        return None if self.loglik is None else 2 * (parameters - self.loglik)

    def tidy(self) -> pd.DataFrame:
        """The fixed effects, with tests and 95% intervals."""
        tests = pooled_wald(
            [fit.coefficients for fit in self.fits], [fit.se**2 for fit in self.fits]
        )
        return pd.DataFrame({"term": self.fits[0].names, **tests})

    def effects(self) -> pd.DataFrame:
        """Each person's, item's or group's effect, with its SE given the parameters."""
        tables = []
        for group, levels in self.fits[0].levels.items():
            pooled = rubin(
                [fit.effects[group] for fit in self.fits],
                [fit.effect_variances[group] for fit in self.fits],
            )
            columns = {"level": levels, "effect": pooled.estimate, "se": pooled.se}
            tables.append(pd.DataFrame({"group": group, **columns, "n": self._sizes(group)}))
        return pd.concat(tables, ignore_index=True)

    def _sizes(self, group: str) -> np.ndarray:
        """The responses used of each level."""
        factor = self.fits[0].design.groups[group]
        return np.bincount(factor.codes, minlength=len(factor.levels))

    @property
    def scored_wrong(self) -> FitResult | None:
        """The same model with the omitted responses scored wrong, fitted on first use."""
        return self._comparison if isinstance(self._comparison, FitResult) else None

    @cached_property
    def _comparison(self) -> FitResult | str:
        """The fit with omissions scored wrong, or why there is none."""
        if self.method == "score_wrong":
            return ""
        found = fit_scored_wrong(self._loaded, self.formula, self.se_kind)
        if isinstance(found, str):
            return found
        fitted, data = found
        return replace(
            self, method="score_wrong", fits=(fitted,), _analysed=data, _shifting=Shifting()
        )

    @property
    def left_out(self) -> dict[str, int]:
        """The scores left out for lack of each covariate. One score may lack several."""
        data = self._analysed
        lacking = {name: is_missing(data.column(name)) for name in self.formula.variables}
        counts = {name: int((rows & data.observed).sum()) for name, rows in lacking.items()}
        return {name: count for name, count in counts.items() if count}

    def _numbers(self) -> dict[str, Any]:
        return {
            "fixed": self.tidy().set_index("term").to_dict("index"),
            "variances": self.variances,
            "loglik": self.loglik,
            "aic": self.aic,
            "n_obs": self.n_obs,
            "converged": self.converged,
        }

    def to_dict(self) -> dict[str, Any]:
        return self._numbers() | {
            "formula": self.formula.text,
            "method": self.method,
            "imputations": len(self.fits),
            "odds_ratio": self._shifting.odds_ratio,
            "omitted_wrong": self.omitted_wrong,
            "se_kind": self.se_kind,
            "n_levels": {group: np.count_nonzero(self._sizes(group)) for group in self.variances},
            "aliased": self.fits[0].aliased,
            "left_out": self.left_out,
            "scored_wrong": self.scored_wrong and self.scored_wrong._numbers(),
            "notes": list(self._notes()),
            "reading": self.reading.to_dict(),
        }

    def blocks(self) -> Iterator[Block]:
        pooled = f", {len(self.fits)} imputations pooled" if len(self.fits) > 1 else ""
        yield f"Logistic mixed model: {self.formula.text}\nMethod: {self.method}{pooled}"
        yield str(self.reading)
        yield self.tidy()
        yield self._variance_table()
        fit_line = f"{counted(self.n_obs, 'response')} used; {self.se_kind} standard errors"
        if self.loglik is not None:
            fit_line += f"; log-likelihood {self.loglik:.2f}; AIC {self.aic:.2f}"
        yield "\n".join([f"{fit_line}.", *self._notes()])
        if wrong := self.scored_wrong:
            yield f"With omissions scored wrong ({counted(wrong.n_obs, 'response')}):"
            table = wrong.tidy()[["term", "estimate", "se"]]
            before = self.tidy().set_index("term")["estimate"]
            yield table.assign(change=table["estimate"] - table["term"].map(before))
            yield wrong._variance_table()

    def _variance_table(self) -> pd.DataFrame:
        groups, variances = list(self.variances), np.array(list(self.variances.values()))
        levels = [np.count_nonzero(self._sizes(group)) for group in groups]
        return pd.DataFrame(
            {"group": groups, "levels": levels, "variance": variances, "sd": np.sqrt(variances)}
        )

    def _notes(self) -> Iterator[str]:
        if self._shifting.shifts:
            yield shift_note(self._shifting, self.omitted_wrong)
        if lacking := self.left_out:
            total = np.count_nonzero(self._analysed.observed) - self.n_obs
            each = ", ".join(f"{name} {count:,}" for name, count in lacking.items())
            yield f"Left out {counted(total, 'response')} with a missing covariate ({each})."
        if self.method == "complete_cases":
            data = self._analysed
            dropped = data.n_persons - len(np.unique(data.person))
            yield f"Left out {counted(dropped, 'person')} with a gap."
        elif self.method not in (_DIRECT, "score_wrong") and len(self.fits) == 1:
            yield "One completed table counts imputed scores as observed: the SEs are too small."
        if aliased := self.fits[0].aliased:
            yield f"Dropped as aliased, since other columns determine them: {some(aliased)}."
        if zero := [group for group, variance in self.variances.items() if variance == 0]:
            yield f"The variance of {some(zero)} is estimated as zero (a singular fit)."
        if isinstance(self._comparison, str) and self._comparison:
            yield self._comparison
