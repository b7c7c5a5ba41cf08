"""The latent regression with fixed items, and plausible values from it (Mislevy 1991)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.items import ItemParameters, check_within
from itemgaps.errors import EstimationError
from itemgaps.models.conditioning.newton import Newton
from itemgaps.models.irt.curves import Curves
from itemgaps.models.irt.grid import DRAWS, Grid
from itemgaps.models.irt.likelihood import draw_abilities, weigh_nodes
from itemgaps.models.irt.optimise import LEAST_SD
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.kernels.simd import aligned_zeros
from itemgaps.models.predictors import UNDETERMINED_SE, Predictors, two_valued

# Prior SDs of a coefficient (the effect of a column's whole range), in SDs of ability.
_FLAT_PRIOR = 1000.0
WEAK_PRIOR = 1.0
_MOST_GRIDS = 20
_NO_ESTIMATE = (
    "The latent regression has no estimate: its residual variance goes to zero or grows without "
    "limit. Use fewer background variables, and none that was computed from the scores."
)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Each person's likelihood of ability (person, node), and the population that the items
    were calibrated in."""

    values: np.ndarray
    grid: Grid
    mean: float
    sd: float

    def draw(
        self, prior_means: np.ndarray, prior_sd: float, order: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """One ability a person. `order` lists the persons, those with one prior together."""
        n, prior_sd = len(self.values), max(prior_sd, self.grid.spacing / 2)
        uniform, normal, abilities = rng.random(n), rng.standard_normal(n), np.empty(n)
        draw_abilities(
            self.values, order, self.grid.nodes, prior_means, prior_sd, uniform, normal, abilities
        )
        return abilities


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted latent regression. `vector` holds the coefficients and the log residual SD.

    `moments` are those of `residual_moments`. `shrunk` marks the dummies that have a weak prior
    because the scores leave them undetermined, as for a group that has every item right.
    """

    likelihood: Likelihood
    predictors: Predictors
    shrunk: np.ndarray
    vector: np.ndarray
    covariance: np.ndarray
    moments: np.ndarray
    converged: bool

    @property
    def sd(self) -> float:
        return float(np.exp(self.vector[-1]))

    @property
    def shrunk_names(self) -> list[str]:
        return np.array(self.predictors.names)[self.shrunk].tolist()

    @cached_property
    def prior_means(self) -> np.ndarray:
        return self.predictors.predict(self.vector[:-1])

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
        variances = np.sum(units @ self.covariance[:-1, :-1] * units, axis=1)
        last = [self.sd**2, 4 * self.sd**4 * self.covariance[-1, -1]]
        return np.column_stack([[units @ self.vector[:-1], variances], last])

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A plausible value for each person, under parameters drawn anew from their posterior."""
        noise = np.linalg.cholesky(self.covariance) @ rng.standard_normal(len(self.vector))
        vector = self.vector + noise
        sd = np.exp(vector[-1])
        return self.likelihood.draw(
            self.predictors.predict(vector[:-1]), sd, self.predictors.order, rng
        )


def regress(
    data: Dataset, items: ItemParameters, predictors: Predictors, weights: np.ndarray
) -> Regression:
    """Fit the regression to the observed scores, on a grid that suits its posteriors."""
    items = items.for_names(data.item_names)
    curves = Curves.of(items)
    n_scores = max(curves.n_scores, int(data.score.max(initial=0)) + 1)
    patterns = Patterns.of(data, n_scores)
    seen = patterns.tally(weights)
    check_within(items, seen > 0)
    if not seen[items.top_scores > 0].any():
        raise EstimationError("No item with parameters has a score, so ability is not measured.")
    sd = float(np.sqrt(items.variance))
    information = 0.18 * seen.sum(axis=1) @ np.nan_to_num(items.a * items.top_scores) ** 2
    grid = DRAWS.guess(items.mean, 1.25 * sd, information / data.n_persons).grid()
    fit = None
    for _ in range(_MOST_GRIDS):
        likelihood = Likelihood(_likelihoods(patterns, curves, grid), grid, items.mean, sd)
        fit = _fit(likelihood, predictors, weights, fit.vector if fit else None)
        wanted = DRAWS.needs(grid, fit, curves.steepest)
        if fit.converged and wanted.met_by(grid):
            return fit
        if fit.sd < LEAST_SD * sd or wanted.met_by(grid):
            break
        grid = wanted.grid()
    raise EstimationError(_NO_ESTIMATE)


def refit(likelihood: Likelihood, predictors: Predictors, weights: np.ndarray) -> Regression:
    """Fit a regression much like an earlier one, on that one's grid."""
    fit = _fit(likelihood, predictors, weights, None)
    if not fit.converged:
        raise EstimationError(_NO_ESTIMATE)
    return fit


def _fit(
    likelihood: Likelihood, predictors: Predictors, weights: np.ndarray, start: np.ndarray | None
) -> Regression:
    if start is None:
        start = np.r_[likelihood.mean, np.zeros(len(predictors.names) - 1), np.log(likelihood.sd)]

    def fitted(shrunk: np.ndarray, start: np.ndarray) -> Regression:
        precision = (np.where(shrunk, WEAK_PRIOR, _FLAT_PRIOR) * likelihood.sd) ** -2
        ridge = np.r_[0.0, precision[1:], 0.0]
        newton = Newton(likelihood.values, likelihood.grid, predictors, weights, ridge)
        return Regression(likelihood, predictors, shrunk, *newton.run(start))

    fit = fitted(np.zeros(len(predictors.names), dtype=bool), start)
    vague = np.diag(fit.covariance)[:-1] > (UNDETERMINED_SE * likelihood.sd) ** 2
    if vague.any() and (shrunk := vague & two_valued(predictors.matrix)).any():
        return fitted(shrunk, start * np.r_[~shrunk, True])
    return fit


def _likelihoods(patterns: Patterns, curves: Curves, grid: Grid) -> np.ndarray:
    logs = np.zeros((patterns.n_items, patterns.n_scores, len(grid.nodes)))
    logs[:, : curves.n_scores] = curves.at(grid.nodes)[1]
    n = len(patterns.starts) - 1
    values, sums = aligned_zeros((n, len(grid.nodes))), np.empty((n, 4))
    flat_prior = (np.zeros(len(grid.nodes)), np.zeros(n), np.inf)
    responses = (patterns.spread(logs), patterns.starts, patterns.given, np.arange(n))
    weigh_nodes(*responses, grid.nodes, *flat_prior, values, sums)
    return values
