"""The marginal likelihood of items and population, with its gradient."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.models.irt.curves import SLOPE, Curves
from itemgaps.models.irt.grid import Grid
from itemgaps.models.irt.likelihood import expectation
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.kernels.simd import aligned_zeros
from itemgaps.models.predictors import Predictors


@dataclass(frozen=True)
class Priors:
    """The mean and SD of the log of the slope, and of the logit of the lower asymptote."""

    slope: tuple[float, float] | None = None
    guessing: tuple[float, float] | None = None

    def __str__(self) -> str:
        named = {"log a": self.slope, "logit c": self.guessing}
        return ", ".join(f"{name} ~ N{prior}" for name, prior in named.items() if prior)

    def at(self, values: np.ndarray, free: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log density of the free item parameters, its gradient and its information."""
        density, gradient, information = np.zeros((3, *values.shape))
        if self.slope:
            mean, sd = self.slope
            slope = np.where(free[:, SLOPE], values[:, SLOPE], 1.0)
            z = (np.log(slope) - mean) / sd
            density[:, SLOPE] = -0.5 * z**2 - np.log(slope)
            gradient[:, SLOPE] = -(z / sd + 1) / slope
            information[:, SLOPE] = (sd * slope) ** -2
        if self.guessing:
            mean, sd = self.guessing
            z = (values[:, -1] - mean) / sd
            density[:, -1], gradient[:, -1], information[:, -1] = -0.5 * z**2, -z / sd, sd**-2
        return density[free].sum(), gradient, information


@dataclass(frozen=True, eq=False)
class Problem:
    """What is estimated from what. A vector of parameters holds the values of the curves row by
    row, the coefficients of the predictors, and the log of the residual SD of ability."""

    patterns: Patterns
    weights: np.ndarray
    predictors: Predictors
    start: Curves
    free: np.ndarray
    priors: Priors
    anchored: bool

    def split(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The parts of a vector: items, coefficients and log SD. The arrays are views."""
        size = self.start.values.size
        return vector[:size].reshape(self.start.values.shape), vector[size:-1], vector[-1]

    @property
    def free_items(self) -> np.ndarray:
        return self.split(self.free)[0]

    @cached_property
    def inverse_gram(self) -> np.ndarray:
        return np.linalg.inv(self.predictors.products)

    def allows(self, vector: np.ndarray) -> bool:
        """False where the slopes' prior has no density."""
        slopes = self.split(vector)[0][self.free_items[:, SLOPE], SLOPE]
        return not self.priors.slope or bool(np.all(slopes > 0))

    def item_gradient(
        self, values: np.ndarray, derivatives: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """The gradient of the expected complete-data log posterior, which at the parameters of
        the E step is that of the marginal one (Fisher's identity)."""
        flat = derivatives.reshape(*values.shape, -1)
        likelihood = (flat @ counts.reshape(len(values), -1, 1))[:, :, 0]
        return likelihood + self.priors.at(values, self.free_items)[1]

    def evaluate(self, vector: np.ndarray, grid: Grid) -> Point:
        """One E step."""
        values, coefficients, log_sd = self.split(vector)
        curves, sd, weights = replace(self.start, values=values), np.exp(log_sd), self.weights
        chances, logs, derivatives = curves.at(grid.nodes)
        prior_means = self.predictors.predict(coefficients)
        table = self.patterns.spread(logs)
        counts, moments = aligned_zeros(table.shape), np.empty((3, len(weights)))
        starts, given = self.patterns.starts, self.patterns.given
        expectation(
            table,
            starts,
            given,
            weights,
            grid.nodes,
            grid.log_weights,
            prior_means,
            sd,
            counts,
            moments,
        )
        counts = self.patterns.collect(counts)
        logliks, means, variances = moments
        residuals = means - prior_means
        gradient = np.concatenate(
            [
                self.item_gradient(values, derivatives, counts).ravel(),
                self.predictors.cross(weights * residuals) / sd**2,
                [weights @ (residuals**2 + variances) / sd**2 - len(weights)],
            ]
        )
        log_prior, _, prior_information = self.priors.at(values, self.free_items)
        expected = chances * counts.sum(axis=1, keepdims=True)
        loglik = float(weights @ logliks)
        return Point(
            problem=self,
            vector=vector,
            grid=grid,
            curves=curves,
            sd=sd,
            loglik=loglik,
            objective=loglik + log_prior,
            gradient=gradient * self.free,
            item_covariance=self._invert_blocks(derivatives, expected, prior_information),
            counts=counts,
            prior_means=prior_means,
            means=means,
            variances=variances,
        )

    def _invert_blocks(
        self, derivatives: np.ndarray, expected: np.ndarray, prior: np.ndarray
    ) -> np.ndarray:
        """The inverse of each item's information if ability were observed."""
        free = self.free_items
        flat = derivatives.reshape(*free.shape, -1)
        blocks = (flat * expected.reshape(len(free), 1, -1)) @ flat.transpose(0, 2, 1)
        blocks *= free[:, :, None] & free[:, None, :]
        diagonal = np.arange(free.shape[1])
        blocks[:, diagonal, diagonal] += np.where(free, prior + 1e-6, 1.0)
        return np.linalg.inv(blocks)


@dataclass(frozen=True, eq=False)
class Point:
    """The likelihood at one vector of parameters, with each person's posterior mean and variance
    and the expected `counts` (item, score, node)."""

    problem: Problem
    vector: np.ndarray
    grid: Grid
    curves: Curves
    sd: float
    loglik: float
    objective: float
    gradient: np.ndarray
    item_covariance: np.ndarray
    counts: np.ndarray
    prior_means: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def em_step(self, gradient: np.ndarray) -> np.ndarray:
        """The step of parameter-expanded EM for a gradient (Liu, Rubin and Wu 1998).

        Plain EM crawls along the origin and unit of the scale, the more so the longer the test.
        Those two directions get the information of the population alone.
        """
        problem, n = self.problem, len(self.means)
        items, coefficients, log_sd = problem.split(gradient)
        step = np.concatenate(
            [
                (self.item_covariance @ items[:, :, None]).ravel(),
                self.sd**2 * problem.inverse_gram @ coefficients,
                [log_sd / (2 * n)],
            ]
        )
        if not problem.anchored:
            origin, unit = self._scale_directions
            step += origin * (origin @ gradient) * self.sd**2 / n
            step += unit * (unit @ gradient) / (2 * n)
        return step * problem.free

    @cached_property
    def _scale_directions(self) -> np.ndarray:
        """How the parameters move when every ability is shifted, and when it is stretched."""
        problem, curves = self.problem, self.curves
        origin, unit = directions = np.zeros((2, len(self.vector)))
        slopes, steps = curves.values[:, SLOPE], np.arange(1, curves.n_scores)
        problem.split(origin)[0][:, steps] = np.outer(slopes, steps)
        if not problem.free[-1]:
            problem.split(unit)[0][:, SLOPE] = slopes
            problem.split(unit)[1][:] = -problem.split(self.vector)[1]
        return directions * problem.free
