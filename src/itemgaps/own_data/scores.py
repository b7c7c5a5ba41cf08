"""The mixed model on a user's scores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from itemgaps.cores import Progress, reporting, spread, stage
from itemgaps.data.dataset import OMITTED, Dataset, incomplete
from itemgaps.errors import EstimationError, InputError
from itemgaps.files.for_formula import for_model
from itemgaps.files.loaded import Loaded
from itemgaps.formula.parse import Formula
from itemgaps.models.mixed.covariance import StandardErrors
from itemgaps.models.mixed.fit import MixedFit
from itemgaps.models.model import Model
from itemgaps.options import Imputing
from itemgaps.own_data.methods import completed_sets, share_wrong
from itemgaps.wording import option

DIRECT = "direct_likelihood"

# Past both of these, gaps are not scored wrong unasked: that fit would dwarf the one asked for.
_FEW_GAPS, _GAPS_PER_SCORE = 200_000, 2
_SECONDS_A_RESPONSE, _BYTES_A_RESPONSE = 5e-7, 100  # of a fit


def converged_fit(
    model: Model, data: Dataset, se: StandardErrors, near: MixedFit | None = None
) -> MixedFit:
    fitted = model.fit(data, se, near=near)
    if not fitted.converged:
        raise EstimationError(
            "The fit did not converge, so there are no estimates. The data may say too little "
            "about a term or a variance: try a formula with fewer terms or random intercepts."
        )
    return fitted


@dataclass(frozen=True, eq=False)
class Fits:
    """The fit of each completed data set, of which `analysed` is the last.

    `drawn` has, for each covariate that was drawn, the number of persons who lacked it. Under an
    odds ratio, `omitted_wrong` is the share of the omitted answers that were drawn wrong.
    """

    each: tuple[MixedFit, ...]
    analysed: Dataset
    drawn: Mapping[str, int]
    omitted_wrong: float | None


@dataclass(frozen=True)
class Fitting:
    """How a formula is fitted. With `complete_case`, no covariate is drawn."""

    formula: Formula
    method: str
    imputing: Imputing
    se: StandardErrors
    complete_case: bool = False

    def of_file(self, loaded: Loaded, progress: Progress | None = None) -> Fits:
        data = loaded.data if self.method == DIRECT else loaded.with_gaps()
        return self.of(for_model(data, self.formula), progress)

    def of(self, data: Dataset, progress: Progress | None = None) -> Fits:
        """Run the method, draw the missing covariates given its scores, and fit each result."""
        model, drawn = Model(self.formula), self._to_draw(data)
        sets = completed_sets(data, model, self.method, self.imputing)
        if drawn:  # all at once, so that the chain's memory is free for the fits
            draws, total = self._with_covariates(list(sets)), self.imputing.imputations
            sets = iter(list(reporting(draws, total, stage(progress, 0, 2))))
            progress = stage(progress, 1, 2)
        fits, shifted = [], []
        for analysed, fit in self._fitted(model, sets, progress):
            fits.append(fit)
            shifted += [analysed] * self.imputing.shifts
        return Fits(tuple(fits), analysed, drawn, share_wrong(data, shifted) if shifted else None)

    def _fitted(
        self, model: Model, sets: Iterator[Dataset], progress: Progress | None
    ) -> Iterator[tuple[Dataset, MixedFit]]:
        """Each data set with its fit. The later ones start from the first, side by side."""
        data, total = next(sets), self.imputing.imputations
        first, n = converged_fit(model, data, self.se), len(data.score)

        def fitted(completed: Dataset) -> tuple[Dataset, MixedFit]:
            return completed, converged_fit(model, completed, self.se, first)

        if (second := next(sets, None)) is None:
            return iter([(data, first)])
        seconds = _SECONDS_A_RESPONSE * n * (total - 1)
        others = spread(fitted, chain([second], sets), seconds, _BYTES_A_RESPONSE * n)
        return reporting(chain([(data, first)], others), total, progress)

    def _to_draw(self, data: Dataset) -> dict[str, int]:
        if self.complete_case or self.method == "complete_cases" or not incomplete(data.persons):
            return {}
        from itemgaps.methods.covariates import drawn_covariates  # slow to import

        return drawn_covariates(data, self.formula)

    def _with_covariates(self, sets: list[Dataset]) -> Iterator[Dataset]:
        """One draw for each of several completed sets, or all draws for a single one."""
        from itemgaps.methods.covariates import covariate_draws

        total = self.imputing.imputations
        rng = np.random.default_rng([self.imputing.seed, 1])
        chains = (covariate_draws(scores, self.formula, rng) for scores in sets)
        return (data for draws in chains for data in islice(draws, total // len(sets)))

    def scored_wrong(self, loaded: Loaded) -> tuple[Fitting, Fits] | str:
        """The like fit with omissions scored wrong, or else why there is none."""
        counts = loaded.reading.responses
        if not counts["omitted"] or self.method == "score_wrong":
            return ""
        if counts["omitted"] > max(_FEW_GAPS, _GAPS_PER_SCORE * counts["observed"]):
            how = option("method", "score_wrong"), option("options", "not_reached=false")
            return f"Most pairs are gaps. To see omissions scored wrong, use {' with '.join(how)}."
        plain = Imputing(self.imputing.imputations, seed=self.imputing.seed)
        fitting = replace(self, method=DIRECT, imputing=plain)
        try:
            data = loaded.data if loaded.undeclared_design else loaded.with_gaps()
            data = for_model(data, self.formula)
            fits = fitting.of(data.scored_wrong(not_reached=False))
        except InputError as error:
            return f"With omissions scored wrong there is no fit. {error}"
        if not ((data.score == OMITTED) & fits.analysed.complete(self.formula.variables)).any():
            return "Omissions cannot be scored wrong for comparison: they lack covariates."
        omitted_only = replace(plain, options={"not_reached": False})
        return replace(fitting, method="score_wrong", imputing=omitted_only), fits
