"""The latent regression with fixed items, and plausible values from it (Mislevy 1991)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset, Table
from itemgaps.data.items import ItemParameters
from itemgaps.errors import EstimationError
from itemgaps.models.conditioning.ability import Likelihood
from itemgaps.models.conditioning.background import Background
from itemgaps.models.conditioning.newton import Newton, Population
from itemgaps.models.irt.diagnosis import FEW_PERSONS, LEAST_SD, too_few_persons
from itemgaps.models.irt.grid import DRAWS
from itemgaps.models.predictors import UNDETERMINED_SE, Predictors, two_valued
from itemgaps.wording import some

# Prior SDs of a coefficient (the effect of a column's whole range), in SDs of ability.
_FLAT_PRIOR = 1000.0
WEAK_PRIOR = 1.0
# In SDs of ability: the scale of the prior that keeps a refit's residual SD from zero.
_SMALL_SD = 0.1
_MOST_GRIDS = 20
_USUAL_GRIDS = 4


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted latent regression. `covariance` is that of `population.flat()`.

    `moments` are those of `residual_moments`. `shrunk` marks the dummies that have a weak prior
    because the scores leave them undetermined, as for a group that has every item right.
    """

    likelihood: Likelihood
    background: Background
    shrunk: np.ndarray
    population: Population
    covariance: np.ndarray
    moments: np.ndarray
    converged: bool

    @property
    def predictors(self) -> Predictors:
        return self.background.predictors

    @property
    def sd(self) -> float:
        return self.population.sd

    @property
    def shrunk_names(self) -> list[str]:
        return np.array(self.predictors.names)[self.shrunk].tolist()

    @cached_property
    def prior_means(self) -> np.ndarray:
        return self.predictors.predict(self.population.coefficients)

    @property
    def means(self) -> np.ndarray:
        """Each person's posterior mean."""
        return self.prior_means + self.sd * self.moments[1]

    @property
    def variances(self) -> np.ndarray:
        """Each person's posterior variance."""
        return self.sd**2 * np.maximum(self.moments[2] - self.moments[1] ** 2, 0.0)

    def reported(self) -> np.ndarray:
        """A row of estimates, in the variables' own units and last the residual variance, and a
        row of their sampling variances."""
        units = self.predictors.to_original
        estimates = np.append(units @ self.population.coefficients, self.sd**2)
        jacobian = np.zeros_like(self.covariance)
        jacobian[: len(units), : len(units)] = units
        jacobian[len(units), len(units)] = 2 * self.sd**2
        return np.array([estimates, np.sum(jacobian @ self.covariance * jacobian, axis=1)])

    @cached_property
    def _covariance_root(self) -> np.ndarray:
        return np.linalg.cholesky(self.covariance)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A plausible value for each person, under parameters drawn anew from their posterior."""
        noise = self._covariance_root @ rng.standard_normal(len(self.covariance))
        drawn = self.population.moved(noise)
        means = self.predictors.predict(drawn.coefficients)
        return self.likelihood.draw(means, drawn.sd, self.predictors.order, rng)


def regress(
    data: Dataset, items: ItemParameters, background: Table, weights: np.ndarray
) -> Regression:
    """Fit the regression to the observed scores. Missing background values get dummies."""
    if data.n_persons == 1:
        raise EstimationError(too_few_persons(1))
    likelihood = Likelihood.of(data, items, weights)
    fit = _adapted(_fit(likelihood, Background.of(background, weights), weights), weights)
    return replace(_checked(fit), likelihood=fit.likelihood.lean())


def refit(
    earlier: Regression, background: Table, weights: np.ndarray, rows: np.ndarray | None = None
) -> Regression:
    """Fit a regression much like an earlier one, to the same persons or to those in `rows`.

    Filled gaps can explain far more than their dummies did, which takes a finer grid. They can
    also, by chance, leave no residual variance, which a weak prior then keeps above zero.
    """
    likelihood = earlier.likelihood if rows is None else earlier.likelihood.select(rows)
    prepared = Background.of(background, weights, earlier.background.redundant)
    fit = _fit(likelihood, prepared, weights)
    if not fit.converged:
        fit = _adapted(fit, weights)
    if not fit.converged:
        least_sd = _SMALL_SD * likelihood.sd
        fit = _adapted(_fit(likelihood, prepared, weights, None, least_sd), weights, least_sd)
    return _checked(fit)


def _adapted(fit: Regression, weights: np.ndarray, least_sd: float = 0.0) -> Regression:
    """The fit, repeated until its grid suits its posteriors."""
    for attempt in range(_MOST_GRIDS):
        likelihood = fit.likelihood
        wanted = DRAWS.needs(likelihood.grid, fit, likelihood.curves.steepness.max())
        if wanted.met_by(likelihood.grid):
            return fit
        if (fit.sd < LEAST_SD * likelihood.sd and not least_sd) or not wanted.affordable:
            break
        # The grid's ends hold back the prior means of a heavy-tailed variable.
        if attempt >= _USUAL_GRIDS and (wider := wanted.widened()).affordable:
            wanted = wider
        finer = replace(likelihood, grid=wanted.grid())
        fit = _fit(finer, fit.background, weights, fit.population, least_sd)
    return replace(fit, converged=False)


def _fit(
    likelihood: Likelihood,
    background: Background,
    weights: np.ndarray,
    start: Population | None = None,
    least_sd: float = 0.0,
) -> Regression:
    predictors = background.predictors
    is_intercept = np.arange(len(predictors.names)) == 0
    start = start or Population(likelihood.mean * is_intercept, np.log(likelihood.sd))

    def fitted(shrunk: np.ndarray) -> Regression:
        prior_sds = np.where(shrunk, WEAK_PRIOR, _FLAT_PRIOR) * likelihood.sd
        ridge = np.where(is_intercept, 0.0, prior_sds**-2)
        newton = Newton(likelihood.values, likelihood.grid, predictors, weights, ridge, least_sd)
        first = Population(start.coefficients * ~shrunk, start.log_sd)
        return Regression(likelihood, background, shrunk, *newton.run(first))

    fit = fitted(np.zeros(len(predictors.names), dtype=bool))
    variances = Population.of(np.diag(fit.covariance)).coefficients
    vague = variances > (UNDETERMINED_SE * likelihood.sd) ** 2
    if vague.any() and (shrunk := vague & two_valued(predictors.matrix)).any():
        return fitted(shrunk)
    return fit


def _checked(fit: Regression) -> Regression:
    """The fit, or an error that says why it has no estimate."""
    if fit.converged:
        return fit
    n_persons, variables = len(fit.likelihood.persons), list(fit.background.modelled)
    if n_persons < FEW_PERSONS and not variables:
        raise EstimationError(too_few_persons(n_persons))
    fault = "goes to zero" if fit.sd < fit.likelihood.sd else "grows without limit"
    if not variables:
        remedy = "Check the scoring key, and that the items suit these persons."
    elif n_persons < FEW_PERSONS:
        remedy = f"{n_persons} persons are too few for a regression on {some(variables)}."
    else:
        remedy = f"Use fewer of {some(variables)}, and none that was computed from the scores."
    raise EstimationError(
        f"The latent regression has no estimate: its residual variance {fault}. {remedy}"
    )
