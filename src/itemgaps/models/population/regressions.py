"""The regressions that draw one variable's missing values.

`predictors` is (column, row) and starts with a column of ones. The rows to be drawn are `missing`,
and have the weight 0. Weights sum to the effective sample size.
"""

from __future__ import annotations

import numpy as np

_PRIOR_SD = 2.5  # of a logit's coefficient, or of a linear one in residual SDs
_LINEAR_RIDGE = 1e-3
FEWEST_KNOWN, _MOST_SPREAD = 5, 20  # rows' worth in a direction; the missing rows' variance there
_MOST_STEPS, _LONGEST_STEP = 30, 2.0
_DONORS, _DONOR_SHARE = 10, 0.05  # on either side: the least number, and the share


class Linear:
    """A linear regression whose residuals are those of persons with a like prediction (Schenker
    and Taylor 1996), which keeps a skewed variable's shape."""

    def draw(
        self,
        predictors: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray,
        missing: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        size, k, roots = weights.sum(), len(predictors), np.sqrt(weights)
        scaled = predictors * roots
        inverse = np.linalg.inv(np.linalg.cholesky(scaled @ scaled.T + _LINEAR_RIDGE * np.eye(k)))
        coefficients = inverse @ (scaled @ (roots * values)) @ inverse
        seen = np.flatnonzero(weights > 0)
        fitted = (coefficients @ predictors).take(seen)
        residuals = (values.take(seen) - fitted) * np.sqrt(size / rng.chisquare(max(size - k, 3.0)))
        sd = np.sqrt(weights.take(seen) @ residuals**2 / size)
        drawn = (coefficients + sd * rng.standard_normal(k) @ inverse) @ predictors
        drawn = drawn.take(missing)
        width = 2 * max(_DONORS, int(_DONOR_SHARE * len(seen)))
        return drawn + residuals[donors(fitted, drawn, width, rng)]


def donors(
    fitted: np.ndarray, wanted: np.ndarray, width: int, rng: np.random.Generator
) -> np.ndarray:
    """For each value `wanted`, the position of one of the `width` `fitted` values around it."""
    order, width = np.argsort(fitted), min(width, len(fitted))
    first = (np.searchsorted(fitted.take(order), wanted) - width // 2).clip(0, len(fitted) - width)
    return order[first + rng.integers(width, size=len(wanted))]


def predicted(predictors: np.ndarray, values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Least squares on the rows `seen`, shrunk as far as it fits noise (Copas 1983)."""
    own, known, k = predictors[:, seen], values[seen], len(predictors)
    fitted = np.linalg.solve(own @ own.T + _LINEAR_RIDGE * np.eye(k), own @ known) @ predictors
    by_chance = np.var(known - fitted[seen]) * (k - 1) / max(len(known) - k, 1)
    kept = max(1 - by_chance / max(fitted[seen].var(), 1e-12), 0.0)
    return known.mean() + kept * (fitted - known.mean())


def within_reach(
    predictors: np.ndarray, weights: np.ndarray, missing: np.ndarray
) -> np.ndarray | None:
    """The predictors of the rows `missing`, without the directions in which they differ from the
    known rows and those hardly vary. None if there is no such direction.

    The coefficient of such a direction is pure noise.
    """
    size = weights.sum()
    centred = predictors - (predictors @ weights / size)[:, None]
    lacking = centred.take(missing, axis=1)
    centred *= np.sqrt(weights)
    known, directions = np.linalg.eigh(centred @ centred.T)
    wanted = directions.T @ lacking
    needed = min(FEWEST_KNOWN, size / _MOST_SPREAD) * np.mean(wanted**2, axis=1)
    beyond = (known < needed) & (needed > 1e-9)
    return predictors[:, missing] - directions[:, beyond] @ wanted[beyond] if beyond.any() else None


class Multinomial:
    """A multinomial logit with level 0 as its baseline. It starts from its last mode."""

    def __init__(self, n_levels: int) -> None:
        self.others = np.arange(1, n_levels)[:, None]
        self.mode = self.root = np.zeros((0, 0))

    def draw(
        self,
        predictors: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        missing: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Codes, under coefficients from the normal approximation to their posterior."""
        self._maximise(predictors, codes, weights)
        noise = rng.standard_normal(self.mode.size) @ self.root
        chances = _chances((self.mode + noise.reshape(self.mode.shape)) @ predictors[:, missing])
        above = np.cumsum(chances[::-1], axis=0)
        return np.sum(rng.random(len(missing)) < above, axis=0)

    def _maximise(self, predictors: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> None:
        """Newton steps, until one is no longer than a draw's. The first takes the old curvature."""
        chosen, new = codes == self.others, not self.mode.size
        if new:
            counts = chosen @ weights + 0.5
            self.mode = np.zeros((len(chosen), len(predictors)))
            self.mode[:, 0] = np.log(counts / ((codes == 0) @ weights + 0.5))
        for done in range(_MOST_STEPS):
            chances = _chances(self.mode @ predictors)
            if done or new:
                information = _information(predictors, chances, weights)
                self.root = np.linalg.inv(np.linalg.cholesky(information))
            gradient = ((chosen - chances) * weights) @ predictors.T - self.mode / _PRIOR_SD**2
            whitened = self.root @ gradient.ravel()
            step = (whitened @ self.root).reshape(self.mode.shape)
            excess = np.abs(step).max() / _LONGEST_STEP
            self.mode += step / max(excess, 1.0)
            if whitened @ whitened < len(whitened) and excess < 0.5:
                return


def _chances(logits: np.ndarray) -> np.ndarray:
    """The probabilities of the levels other than the baseline."""
    odds = np.exp(np.minimum(logits, 50.0))
    return odds / (1 + odds.sum(axis=0))


def _information(predictors: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum of w (diag(p) - p p') (x) x x' over the rows, and the prior's precision."""
    k, scaled = len(predictors), predictors * np.sqrt(weights)
    products = (chances[:, None] * scaled).reshape(-1, len(weights))
    information = np.eye(len(products)) / _PRIOR_SD**2 - products @ products.T
    for a, block in enumerate((products @ scaled.T).reshape(-1, k, k)):
        information[a * k : (a + 1) * k, a * k : (a + 1) * k] += block
    return information
