"""The linear model with a random intercept for each school, and its intraclass correlation."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from itemgaps.analyse.survey.estimator import Statistic, Statistics, over_design
from itemgaps.analyse.survey.regression import Basis
from itemgaps.analyse.survey.support import Support
from itemgaps.analyse.survey.units import sums, units_of
from itemgaps.data.sampling import SamplingDesign
from itemgaps.errors import EstimationError

VARIANCES = ("variance_between", "variance_within", "icc")

_GRID, _ROUNDS = 17, 8  # Each round narrows the intraclass correlation down to a sixteenth.
_HIGHEST = 1 - 1e-9


class Mixed(NamedTuple):
    """The `coefficients`, and the `variances` in the order of `VARIANCES`."""

    coefficients: Statistics
    variances: Statistics


def random_intercept(
    values: np.ndarray, predictors: np.ndarray, school: np.ndarray, design: SamplingDesign
) -> Mixed:
    """Maximum likelihood, with the errors of the design. Its units are the schools or larger."""
    fit = Likelihood(values, predictors, school, design)
    design = _of_whole_schools(design, fit.school)
    mean = fit.means[fit.school, :-1]
    shrunk = (1 - np.sqrt(fit.within / fit.spread))[fit.school, None]
    # Less this much of the school's mean, the errors are independent.
    whitened = (fit.basis.columns - shrunk * mean) @ np.linalg.inv(fit.basis.to_coefficients).T
    coefficients = Statistic(fit.coefficients, fit.influence_on_coefficients)
    variances = Statistic(fit.variances, fit.influence_on_variances)
    scale, df = Basis(1 - shrunk, design).support(shared=0)
    persons = np.array([1, fit.sizes.mean(), 1])
    of_variances = Support(scale.repeat(3), df.repeat(3)).of_squares(persons)
    return Mixed(
        over_design(coefficients, design, Basis(whitened, design).support(shared=0)),
        over_design(variances, design, of_variances),
    )


def _of_whole_schools(design: SamplingDesign, school: np.ndarray) -> SamplingDesign:
    """The design, or where its units split most schools, one in which these are the clusters."""
    if not design.independent:
        units = units_of(design)
        pieces = np.bincount(np.unique(school * units.count + units.label) // units.count)
        if np.mean(pieces[school] == 1) > 0.5:
            return design
    return replace(design, clusters=school, replicates=None)


class Likelihood:
    """The pseudo-likelihood at its maximum (Pfeffermann et al. 1998, with their second scaling).

    A school's weight is the mean of its persons'. `means` are each school's, of the basis' columns
    and last of the outcome. `spread` is a school's size times the variance of its mean.
    """

    def __init__(
        self, values: np.ndarray, predictors: np.ndarray, school: np.ndarray, design: SamplingDesign
    ) -> None:
        self.basis = basis = Basis(predictors, design)
        self.school = np.unique(school, return_inverse=True)[1]
        self.sizes, self.totals = np.bincount(self.school), np.bincount(self.school, basis.weights)
        if not 2 < len(self.sizes) < basis.n - basis.width:
            raise EstimationError(
                "A random intercept needs at least three groups, with several persons in each."
            )
        start = (basis.weights * values) @ basis.columns
        both = np.column_stack([basis.columns, values - basis.columns @ start])
        self.means = sums(self.school, basis.weights[:, None] * both) / self.totals[:, None]
        self.centred = both - self.means[self.school]
        self.products = (self.centred.T * basis.weights) @ self.centred
        if self.products[-1, -1] <= 1e-18 * (basis.weights @ values**2):
            raise EstimationError("The outcome does not vary within the random intercept's groups.")
        self.icc = self._maximum()
        (self.normal,), (self.to_residual,), (self.within,) = self._profile(np.array([self.icc]))
        self.between = self.within * self.icc / (1 - self.icc)
        self.spread = self.within + self.sizes * self.between
        self.coefficients = (start - self.to_residual[:-1]) @ basis.to_coefficients
        self.variances = np.array([self.between, self.within, self.icc])

    def _kept(self, icc: np.ndarray) -> np.ndarray:
        """The weight (value, school) of a school's mean, beside 1 for a difference within it."""
        return 1 / (1 + np.outer(icc / (1 - icc), self.sizes))

    def _profile(self, icc: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At each value: the normal equations, what turns a row into its residual, and the
        variance within schools."""
        scaled = (self._kept(icc) * self.totals)[:, None] * self.means.T
        products = self.products + scaled @ self.means
        normal = products[:, :-1, :-1]
        solution = np.linalg.solve(normal, products[:, :-1, -1:])[:, :, 0]
        to_residual = np.column_stack([-solution, np.ones(len(icc))])
        return normal, to_residual, np.vecdot(products[:, -1], to_residual) / self.basis.n

    def _maximum(self) -> float:
        """Where the profile likelihood stops rising."""
        low, high = 0.0, _HIGHEST
        for _ in range(_ROUNDS):
            icc = np.linspace(low, high, _GRID)
            kept, (_, to_residual, within) = self._kept(icc), self._profile(icc)
            squares = self.sizes * kept * (to_residual @ self.means.T) ** 2 / within[:, None]
            rising = (kept * (squares - 1)) @ self.totals > 0
            last = max(int(np.argmin([*rising[:-1], False])) - 1, 0)
            low, high = icc[last : last + 2]
        return float(low)

    def influence_on_coefficients(self) -> np.ndarray:
        kept = (self.within / self.spread)[self.school, None]
        between = (self.means[:, :-1] * (self.means @ self.to_residual)[:, None])[self.school]
        scores = self.centred[:, :-1] * (self.centred @ self.to_residual)[:, None] + kept * between
        back = np.linalg.solve(self.normal, self.basis.to_coefficients)
        return self.basis.weights[:, None] * scores @ back

    def influence_on_variances(self) -> np.ndarray:
        """Twice the scores for the two variances, times the inverse of twice their information."""
        sizes, within, spread = self.sizes, self.within, self.spread
        slopes = np.column_stack([sizes, np.ones(len(sizes))]) / spread[:, None]
        of_mean = sizes * (self.means @ self.to_residual) ** 2 / spread - 1
        scores = (slopes * (of_mean / sizes)[:, None])[self.school]
        own = (self.centred @ self.to_residual) ** 2 / within - (1 - 1 / sizes)[self.school]
        scores[:, 1] += own / within
        information = (slopes.T * self.totals / sizes) @ slopes
        information[1, 1] += self.totals @ (1 - 1 / sizes) / within**2
        to_icc = np.array([within, -self.between]) / (within + self.between) ** 2
        back = np.linalg.solve(information, np.column_stack([np.eye(2), to_icc]))
        return self.basis.weights[:, None] * scores @ back
