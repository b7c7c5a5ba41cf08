"""The explanatory IRT model on a user's data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from itemgaps.catalog import METHODS
from itemgaps.cores import Progress
from itemgaps.data.dataset import is_missing
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError, unknown
from itemgaps.files.datasets import taking_datasets
from itemgaps.files.for_formula import load_for_formula
from itemgaps.files.formats.read import Data
from itemgaps.files.loaded import Loaded
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.formula.parse import Formula
from itemgaps.inference.rubin import rubin
from itemgaps.inference.wald import pooled_wald
from itemgaps.models.mixed.covariance import StandardErrors
from itemgaps.models.mixed.fit import MixedFit
from itemgaps.options import Imputing, takes
from itemgaps.own_data.methods import method_name, shift_note, shifting_method
from itemgaps.own_data.scores import DIRECT, Fits, Fitting
from itemgaps.result import Block, Result
from itemgaps.wording import counted, option, some


@taking_datasets
@takes(imputing=Imputing, layout=Layout)
def fit(
    data: Data,
    formula: str,
    *,
    se: StandardErrors = "hessian",
    method: str = DIRECT,
    complete_case: bool = False,
    effects: str | Path | None = None,
    progress: Progress | None = None,
    imputing: Imputing,
    layout: Layout,
) -> FitResult:
    """Fit a logistic mixed model with random intercepts, as lme4's `glmer` does.

    Gaps are skipped, unless a `method` (with its `options`) imputes them; the fits are then
    pooled. So they are where persons lack a covariate, which is drawn together with ability.
    `complete_case` leaves those persons out, as lme4 does. `se="conditional"` takes the variances
    as known. `effects` names a file for the random effects.

    >>> formula = "score ~ female + (1|student) + (1|item)"
    >>> itemgaps.fit(itemgaps.example(), formula, omitted=9, not_reached=6).tidy()
    """
    if se not in get_args(StandardErrors):
        raise unknown("kind of standard error", se, get_args(StandardErrors))
    method, imputing = shifting_method(method_name(method), imputing)
    loaded, parsed = load_for_formula(data, formula, layout)
    outputs = Outputs([effects], loaded.inputs)
    fitting = Fitting(parsed, method, imputing, se, complete_case)
    result = FitResult(fitting, fitting.of_file(loaded, progress), loaded)
    if effects:
        outputs.write([result.effects()])
    return result


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Result):
    """One fit, or the pooled fits of several imputations. It has always converged."""

    _fitting: Fitting
    _fits: Fits
    _loaded: Loaded
    converged = True

    @property
    def formula(self) -> Formula:
        return self._fitting.formula

    @property
    def method(self) -> str:
        return self._fitting.method

    @property
    def se_kind(self) -> StandardErrors:
        return self._fitting.se

    @property
    def fits(self) -> tuple[MixedFit, ...]:
        return self._fits.each

    @property
    def drawn(self) -> dict[str, int]:
        """For each covariate that was drawn, the number of persons who lacked it."""
        return dict(self._fits.drawn)

    @property
    def omitted_wrong(self) -> float | None:
        """Under an odds ratio, the share of the omitted answers that were drawn wrong."""
        return self._fits.omitted_wrong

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
        return self.fits[0].sizes[group]

    @property
    def scored_wrong(self) -> FitResult | None:
        """The same model with the omitted responses scored wrong, fitted on first use."""
        return self._scored_wrong if isinstance(self._scored_wrong, FitResult) else None

    @cached_property
    def _scored_wrong(self) -> FitResult | str:
        """That fit, or why there is none."""
        found = self._fitting.scored_wrong(self._loaded)
        return found if isinstance(found, str) else FitResult(*found, self._loaded)

    @property
    def complete_case(self) -> FitResult | None:
        """Where covariates were drawn, the fit without those who lack one, made on first use."""
        return self._complete_case if isinstance(self._complete_case, FitResult) else None

    @cached_property
    def _complete_case(self) -> FitResult | str:
        """That fit, or why there is none."""
        if not self.drawn:
            return ""
        fitting = replace(self._fitting, complete_case=True)
        try:
            return FitResult(fitting, fitting.of_file(self._loaded), self._loaded)
        except InputError as error:
            return f"The complete cases have no fit. {error}"

    @property
    def left_out(self) -> dict[str, int]:
        """The scores left out for lack of each covariate. One score may lack several."""
        data = self._fits.analysed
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
            "odds_ratio": self._fitting.imputing.odds_ratio,
            "omitted_wrong": self.omitted_wrong,
            "se_kind": self.se_kind,
            "n_levels": {group: np.count_nonzero(self._sizes(group)) for group in self.variances},
            "aliased": self.fits[0].aliased,
            "left_out": self.left_out,
            "drawn": self.drawn,
            "complete_case": self.complete_case and self.complete_case._numbers(),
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
        used = f"{counted(self.n_obs, 'response')} used; {self.se_kind} standard errors"
        yield "\n".join([f"{used}{self._likelihood()}.", *self._notes()])
        if complete := self.complete_case:
            used = f"{counted(complete.n_obs, 'response')}{complete._likelihood()}"
            yield from self._beside(complete, f"With the complete cases alone ({used}):")
        if wrong := self.scored_wrong:
            used = counted(wrong.n_obs, "response")
            yield from self._beside(wrong, f"With omissions scored wrong ({used}):")

    def _likelihood(self) -> str:
        if self.loglik is None:
            return ""
        return f"; log-likelihood {self.loglik:.2f}; AIC {self.aic:.2f}"

    def _beside(self, other: FitResult, heading: str) -> Iterator[Block]:
        yield heading
        table = other.tidy()[["term", "estimate", "se"]]
        before = self.tidy().set_index("term")["estimate"]
        yield table.assign(change=table["estimate"] - table["term"].map(before))
        yield other._variance_table()

    def _variance_table(self) -> pd.DataFrame:
        groups, variances = list(self.variances), np.array(list(self.variances.values()))
        levels = [np.count_nonzero(self._sizes(group)) for group in groups]
        return pd.DataFrame(
            {"group": groups, "levels": levels, "variance": variances, "sd": np.sqrt(variances)}
        )

    def _notes(self) -> Iterator[str]:
        if self._fitting.imputing.shifts:
            yield shift_note(self._fitting.imputing, self.omitted_wrong)
        yield from self._covariate_notes()
        if self.method == "complete_cases":
            data = self._fits.analysed
            dropped = data.n_persons - len(np.unique(data.person))
            yield f"Left out {counted(dropped, 'person')} with a gap."
        imputes = METHODS[self.method].does == "fills" and self.method != "score_wrong"
        if len(self.fits) == 1 and (imputes or self.drawn):
            yield "One completed table counts imputed values as observed: the SEs are too small."
        if imputes and self.formula.fixed_variables and not METHODS[self.method].covariates:
            yield f"{self.method} imputes without the covariates, which can shrink their effects."
        if error := self.fits[0].optimum.loglik_error:
            yield (
                "With so many crossed levels, part of the likelihood is estimated from fixed "
                f"random probes. The log-likelihood has a standard error of {error:.2g}."
            )
        if aliased := self.fits[0].aliased:
            yield f"Dropped as aliased, since other columns determine them: {some(aliased)}."
        if zero := [group for group, variance in self.variances.items() if variance == 0]:
            yield f"The variance of {some(zero)} is estimated as zero (a singular fit)."
        for comparison in self._complete_case, self._scored_wrong:
            if isinstance(comparison, str) and comparison:
                yield comparison

    def _covariate_notes(self) -> Iterator[str]:
        if self.drawn:
            each = some([f"{name} of {counted(n, 'person')}" for name, n in self.drawn.items()])
            yield (
                f"Missing covariates were drawn together with ability ({each}), which assumes "
                f"that they are missing at random. {option('complete_case', True)} leaves those "
                "persons out, as lme4 does."
            )
        if lacking := self.left_out:
            total = np.count_nonzero(self._fits.analysed.observed) - self.n_obs
            each = ", ".join(f"{name} {count:,}" for name, count in lacking.items())
            yield f"Left out {counted(total, 'response')} with a missing covariate ({each})."
            if unasked := [name for name in lacking if name in self._fits.analysed.not_asked]:
                yield f"Where {some(unasked)} does not apply or was not asked, it is not drawn."
