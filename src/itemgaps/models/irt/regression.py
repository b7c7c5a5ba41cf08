"""The latent regression with fixed items, and plausible values from it (Mislevy 1991)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError
from itemgaps.models.irt.calibration import check_within
from itemgaps.models.irt.curves import Curves
from itemgaps.models.irt.grid import Grid, Needs, first_needs, needs
from itemgaps.models.irt.items import ItemParameters, item_names
from itemgaps.models.irt.optimise import LEAST_SD
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.irt.posterior import draw_abilities, residual_moments, weigh_nodes
from itemgaps.models.irt.predictors import UNDETERMINED_SE, Predictors, two_valued
from itemgaps.models.irt.simd import aligned_zeros

# Prior SDs of a coefficient (the effect of a column's whole range), in SDs of ability.
_FLAT_PRIOR = 1000.0
WEAK_PRIOR = 1.0
_TOLERANCE = 1e-4
_MOST_ITERATIONS = 100
_MOST_GRIDS = 20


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
    vector: np.ndarray
    covariance: np.ndarray
    moments: np.ndarray
    shrunk: np.ndarray
    converged: bool

    @property
    def sd(self) -> float:
        return float(np.exp(self.vector[-1]))

    @property
    def shrunk_names(self) -> list[str]:
        return np.array(self.predictors.names)[self.shrunk].tolist()

    @property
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
    items = items.for_names(item_names(data))
    curves = Curves.of(items)
    n_scores = max(curves.n_scores, int(data.score.max(initial=0)) + 1)
    patterns = Patterns.of(data, n_scores)
    seen = patterns.tally(weights)
    check_within(items, np.max((seen > 0) * np.arange(n_scores), axis=1))
    if not seen[items.top_scores > 0].any():
        raise EstimationError("No item with parameters has a score, so ability is not measured.")
    sd = float(np.sqrt(items.variance))
    information = 0.18 * seen.sum(axis=1) @ np.nan_to_num(items.a * items.top_scores) ** 2
    grid = first_needs(items.mean, 1.05 * sd, information / data.n_persons).grid()
    fit = None
    for _ in range(_MOST_GRIDS):
        likelihood = Likelihood(_likelihoods(patterns, curves, grid), grid, items.mean, sd)
        fit = refit(likelihood, predictors, weights, fit.vector if fit else None)
        wanted = _needs(fit, curves)
        if fit.converged and wanted.met_by(grid):
            return fit
        if fit.sd < LEAST_SD * sd or wanted.met_by(grid):
            break
        grid = wanted.grid()
    raise EstimationError(
        "The latent regression has no estimate: its residual variance goes to zero or grows "
        "without limit. Use fewer background variables, and none that was computed from the scores."
    )


def refit(
    likelihood: Likelihood,
    predictors: Predictors,
    weights: np.ndarray,
    start: np.ndarray | None = None,
) -> Regression:
    """Fit the regression on the likelihood's own grid."""
    if start is None:
        start = np.r_[likelihood.mean, np.zeros(len(predictors.names) - 1), np.log(likelihood.sd)]
    none = np.zeros(len(predictors.names), dtype=bool)
    fit = _Newton(likelihood, predictors, weights, none).run(start)
    vague = np.diag(fit.covariance)[:-1] > (UNDETERMINED_SE * likelihood.sd) ** 2
    if vague.any() and (shrunk := vague & two_valued(predictors.matrix)).any():
        return _Newton(likelihood, predictors, weights, shrunk).run(start * np.r_[~shrunk, True])
    return fit


def _needs(fit: Regression, curves: Curves) -> Needs:
    posteriors = (fit.prior_means, fit.sd, fit.means, fit.variances)
    return needs(fit.likelihood.grid, *posteriors, curves.steepest)


def _likelihoods(patterns: Patterns, curves: Curves, grid: Grid) -> np.ndarray:
    logs = np.zeros((patterns.n_items, patterns.n_scores, len(grid.nodes)))
    logs[:, : curves.n_scores] = curves.at(grid.nodes)[1]
    n = len(patterns.starts) - 1
    values, sums = aligned_zeros((n, len(grid.nodes))), np.empty((n, 4))
    flat_prior = (np.zeros(len(grid.nodes)), np.zeros(n), np.inf)
    responses = (patterns.spread(logs), patterns.starts, patterns.given, np.arange(n))
    weigh_nodes(*responses, grid.nodes, *flat_prior, values, sums)
    return values


@dataclass(frozen=True, eq=False)
class _Newton:
    """Newton's method with the observed information (Louis 1982), and EM where that fails."""

    likelihood: Likelihood
    predictors: Predictors
    weights: np.ndarray
    shrunk: np.ndarray

    def run(self, vector: np.ndarray) -> Regression:
        objective, moments = self._evaluate(vector)
        converged = False
        for iteration in range(_MOST_ITERATIONS):
            gradient, information = self._derivatives(vector, moments)
            definite = _is_definite(information)
            if not definite:
                information = self._complete_information(vector)
            step = np.linalg.solve(information, gradient)
            distance = gradient @ step
            converged = definite and distance < _TOLERANCE
            if converged or np.exp(vector[-1]) < self.likelihood.grid.spacing / 1.5:
                break
            if iteration == 0 and distance > 100:
                step = self._em_step(vector, moments)
            step /= max(1.0, 2 * abs(step[-1]), np.abs(step[:-1]).max() / (3 * self.likelihood.sd))
            vector, objective, moments = self._advance(vector, step, objective)
        if converged:
            vector = vector + step
        covariance = np.linalg.inv(information)
        if np.ptp(self.weights) > 0:
            covariance = covariance @ self._score_products(vector, moments) @ covariance
        return Regression(
            self.likelihood, self.predictors, vector, covariance, moments, self.shrunk, converged
        )

    def _advance(
        self, vector: np.ndarray, step: np.ndarray, least: float
    ) -> tuple[np.ndarray, float, np.ndarray]:
        for _ in range(20):
            objective, moments = self._evaluate(vector + step)
            if objective >= least:
                return vector + step, objective, moments
            step = step / 3
        return vector, *self._evaluate(vector)

    def _ridge(self) -> np.ndarray:
        sds = np.where(self.shrunk[1:], WEAK_PRIOR, _FLAT_PRIOR) * self.likelihood.sd
        return np.r_[0.0, sds**-2, 0.0]

    def _evaluate(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        moments = np.empty((5, len(self.weights)))
        means, sd = self.predictors.predict(vector[:-1]), np.exp(vector[-1])
        nodes = self.likelihood.grid.nodes
        residual_moments(self.likelihood.values, self.predictors.order, nodes, means, sd, moments)
        loglik = self.weights @ np.log(moments[0] / sd)
        return loglik - self._ridge() @ vector**2 / 2, moments

    def _derivatives(
        self, vector: np.ndarray, moments: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        _, first, second, third, fourth = moments
        w, sd = self.weights, np.exp(vector[-1])
        gradient = np.append(self.predictors.cross(w * first) / sd, w @ (second - 1))
        information = self._matrix(
            w * (1 - second + first**2) / sd**2,
            w * (2 * first - third + first * second) / sd,
            w @ (2 * second - fourth + second**2),
        )
        return gradient - self._ridge() * vector, information

    def _em_step(self, vector: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The regression of the posterior means: far from the maximum it beats Newton's step."""
        w, sd = self.weights, np.exp(vector[-1])
        products = self.predictors.cross(w * moments[1])
        reliability = np.clip(1 - w @ (moments[2] - moments[1] ** 2) / len(w), 0.3, 1.0)
        shift = np.linalg.solve(self.predictors.gram(w), products) / reliability
        ratio = max((w @ moments[2] - shift @ products / reliability) / len(w), 0.2)
        return np.append(sd * shift, np.log(ratio) / 2)

    def _complete_information(self, vector: np.ndarray) -> np.ndarray:
        w = self.weights
        return self._matrix(w * np.exp(-2 * vector[-1]), np.zeros_like(w), 2 * len(w))

    def _score_products(self, vector: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The middle of the sandwich that gives the covariance under sampling weights. A
        residual's variance is taken from the model, which serves small groups too."""
        squares, variance = self.weights**2, np.exp(2 * vector[-1])
        explained = np.maximum(1 - moments[2] + moments[1] ** 2, 0.0)
        return self._matrix(
            squares * explained / variance, np.zeros_like(squares), squares @ (moments[2] - 1) ** 2
        )

    def _matrix(self, means: np.ndarray, mixed: np.ndarray, spread: float) -> np.ndarray:
        """A matrix over all parameters, from each person's terms, with the prior's information."""
        matrix = np.diag(self._ridge())
        matrix[:-1, :-1] += self.predictors.gram(means)
        matrix[-1, :-1] = matrix[:-1, -1] = self.predictors.cross(mixed)
        matrix[-1, -1] = spread
        return matrix


def _is_definite(matrix: np.ndarray) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True
