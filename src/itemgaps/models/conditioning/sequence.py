"""The regressions of the joint model, each of one variable on all that come before it.

They share one array `columns` (column, person), in which each variable has its own rows.
"""

from __future__ import annotations

import numpy as np

from itemgaps.models.predictors import gram

_LOGIT_PRIOR_SD = 2.5


class Normal:
    """A linear regression with normal errors, of the row `own` on the rows before it."""

    def __init__(self, columns: np.ndarray, own: int, prior_sds: np.ndarray) -> None:
        self.columns, self.own = columns, own
        self.precision = np.diag(prior_sds**-2)
        self.coefficients = np.zeros(own)
        self.fitted = np.zeros(columns.shape[1])
        self.sd = 1.0

    def redraw(self, products: np.ndarray, size: float, rng: np.random.Generator) -> None:
        """Draw the parameters from their conjugate posterior (Gelman et al. 2013, section 14.2),
        given the weighted `products` of all columns and the effective sample size."""
        k = self.own
        factor = np.linalg.cholesky(products[:k, :k] + self.precision)
        projected = np.linalg.solve(factor, products[:k, k])
        squares = max(products[k, k] - projected @ projected, 1e-8 * size)
        self.sd = np.sqrt(squares / rng.chisquare(max(size - k, 3.0)))
        self.coefficients = np.linalg.solve(factor.T, projected + self.sd * rng.standard_normal(k))
        self.fitted = self.coefficients @ self.columns[:k]

    def residuals(self, persons: np.ndarray) -> np.ndarray:
        return self.columns[self.own, persons] - self.fitted[persons]

    def log_density(self, persons: np.ndarray, rows: slice, coding: np.ndarray) -> np.ndarray:
        """The log density (level, person) if an earlier variable's `rows` held each level."""
        own = self.coefficients[rows]
        without = self.residuals(persons) + own @ self.columns[rows, persons]
        return -0.5 * ((without - (coding @ own)[:, None]) / self.sd) ** 2

    def follow(self, persons: np.ndarray, rows: slice, change: np.ndarray) -> None:
        """Keep up with a change in an earlier variable."""
        self.fitted[persons] += self.coefficients[rows] @ change


class Multinomial:
    """A multinomial logit of `codes` on the first `n_predictors` rows. Level 0 is the baseline."""

    def __init__(
        self, columns: np.ndarray, n_predictors: int, codes: np.ndarray, weights: np.ndarray
    ) -> None:
        self.columns, self.codes, self.weights = columns, codes, weights
        self.predictors = columns[:n_predictors]
        counts = np.bincount(codes, weights) + 0.5
        self.mode = np.zeros((len(counts), n_predictors))
        self.mode[:, 0] = np.log(counts / counts[0])
        self.coefficients = self.mode.copy()
        self.fitted = np.zeros((len(counts), len(codes)))
        self.root = np.zeros((0, 0))

    def redraw(self, rng: np.random.Generator, *, refresh: bool) -> None:
        """Follow the posterior mode by a Newton step, and draw from the normal approximation.
        The curvature changes slowly, and is computed anew only on `refresh`."""
        chances = softmax(self.mode @ self.predictors)[1:]
        if refresh:
            self.root = np.linalg.inv(np.linalg.cholesky(self._information(chances)))
        chosen = self.codes == np.arange(1, len(self.mode))[:, None]
        gradient = ((chosen - chances) * self.weights) @ self.predictors.T
        gradient -= self.mode[1:] / _LOGIT_PRIOR_SD**2
        step = self.root @ gradient.ravel() @ self.root
        self.mode[1:] += step.reshape(gradient.shape) / np.abs(step).max(initial=1.0)
        noise = rng.standard_normal(len(step)) @ self.root
        self.coefficients[1:] = self.mode[1:] + noise.reshape(gradient.shape)
        self.fitted = self.coefficients @ self.predictors

    def log_density(self, persons: np.ndarray, rows: slice, coding: np.ndarray) -> np.ndarray:
        """The log density (level, person) if an earlier variable's `rows` held each level."""
        own, codes = self.coefficients[:, rows], self.codes[persons]
        effects = coding @ own.T
        without = self.fitted[:, persons] - own @ self.columns[rows, persons]
        return effects[:, codes] - np.log(np.exp(effects) @ softmax(without))

    def follow(self, persons: np.ndarray, rows: slice, change: np.ndarray) -> None:
        """Keep up with a change in an earlier variable."""
        self.fitted[:, persons] += self.coefficients[:, rows] @ change

    def _information(self, chances: np.ndarray) -> np.ndarray:
        n_levels, k = len(chances), len(self.predictors)
        size, blocks = n_levels * k, np.empty((n_levels, k, n_levels, k))
        for a in range(n_levels):
            for b in range(a + 1):
                share = chances[a] * (1 - chances[a] if a == b else chances[b])
                block = gram(self.predictors.T, self.weights * share)
                blocks[a, :, b] = blocks[b, :, a] = block if a == b else -block
        return blocks.reshape(size, size) + np.eye(size) / _LOGIT_PRIOR_SD**2


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the first axis."""
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)
