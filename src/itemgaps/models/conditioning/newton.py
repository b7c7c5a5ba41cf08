"""Maximum likelihood for the latent regression, with the items fixed."""

from dataclasses import dataclass

import numpy as np

from itemgaps.models.irt.grid import Grid
from itemgaps.models.irt.likelihood import residual_moments
from itemgaps.models.predictors import Predictors

# The squared distance to the maximum, in standard errors, from which one exact step ends the fit.
_TOLERANCE = 0.01
_QUICK_ITERATIONS = 6
_MOST_ITERATIONS = 100


@dataclass(frozen=True, eq=False)
class Newton:
    """Newton's method with the observed information (Louis 1982).

    A vector holds the coefficients and the log residual SD, and `ridge` their prior precisions.
    `moments` are those of `residual_moments`.
    """

    likelihood: np.ndarray
    grid: Grid
    predictors: Predictors
    weights: np.ndarray
    ridge: np.ndarray

    def run(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
        """The estimates, their covariance, the moments, and whether the iterations converged.

        They give up when the residual SD falls below what the grid resolves.
        """
        objective, moments = self._evaluate(vector)
        exact = False
        for iteration in range(_MOST_ITERATIONS):
            gradient, sd = self._gradient(vector, moments), np.exp(vector[-1])
            step = self._quick_step(gradient, moments, sd)
            exact = exact or iteration == _QUICK_ITERATIONS or gradient @ step < _TOLERANCE
            information = self._information(moments, sd) if exact else None
            if information is not None:
                step = np.linalg.solve(information, gradient)
                if gradient @ step < _TOLERANCE:
                    return vector + step, self._covariance(information, moments, sd), moments, True
            if sd < self.grid.spacing / 1.5:
                break
            step /= max(1.0, 2 * abs(step[-1]), np.abs(step[:-1]).max() / (4 * sd))
            vector, objective, moments = self._advance(vector, step, objective)
        return vector, np.zeros((len(vector),) * 2), moments, False

    def _advance(
        self, vector: np.ndarray, step: np.ndarray, least: float
    ) -> tuple[np.ndarray, float, np.ndarray]:
        for _ in range(20):
            objective, moments = self._evaluate(vector + step)
            if objective >= least:
                return vector + step, objective, moments
            step = step / 3
        return vector, *self._evaluate(vector)

    def _evaluate(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        moments = np.empty((5, len(self.weights)))
        means, sd = self.predictors.predict(vector[:-1]), np.exp(vector[-1])
        residual_moments(
            self.likelihood, self.predictors.order, self.grid.nodes, means, sd, moments
        )
        return self.weights @ np.log(moments[0] / sd) - self.ridge @ vector**2 / 2, moments

    def _gradient(self, vector: np.ndarray, moments: np.ndarray) -> np.ndarray:
        coefficients = self.predictors.cross(self.weights * moments[1]) / np.exp(vector[-1])
        return np.append(coefficients, self.weights @ (moments[2] - 1)) - self.ridge * vector

    def _quick_step(self, gradient: np.ndarray, moments: np.ndarray, sd: float) -> np.ndarray:
        """The step to the maximum if every person's likelihood were normal and equally wide,
        which needs no new product of the predictors."""
        n = len(self.weights)
        reliability = np.clip(self.weights @ _explained(moments) / n, 0.1, 1.0)
        information = self.predictors.products * (reliability / sd**2) + np.diag(self.ridge[:-1])
        step = np.linalg.solve(information, gradient[:-1])
        change = (gradient[-1] / reliability - gradient[:-1] @ step) / (n * reliability)
        return np.append(step, np.log(max(1 + change, 0.25)) / 2)

    def _information(self, moments: np.ndarray, sd: float) -> np.ndarray | None:
        """The observed information, or None where it is not positive definite."""
        _, first, second, third, fourth = moments
        information = self._matrix(
            self.weights * _explained(moments) / sd**2,
            self.weights * (2 * first - third + first * second) / sd,
            self.weights @ (2 * second - fourth + second**2),
        )
        try:
            np.linalg.cholesky(information)
        except np.linalg.LinAlgError:
            return None
        return information

    def _covariance(self, information: np.ndarray, moments: np.ndarray, sd: float) -> np.ndarray:
        """Under unequal sampling weights it is a sandwich. That takes a residual's variance from
        the model, and so serves small groups too."""
        inverse = np.linalg.inv(information)
        if np.ptp(self.weights) == 0:
            return inverse
        squares = self.weights**2
        means = squares * np.maximum(_explained(moments), 0.0) / sd**2
        middle = self._matrix(means, np.zeros_like(means), squares @ (moments[2] - 1) ** 2)
        return inverse @ middle @ inverse

    def _matrix(self, means: np.ndarray, mixed: np.ndarray, spread: float) -> np.ndarray:
        """A matrix over all parameters, from each person's terms, with the prior's information."""
        matrix = np.diag(self.ridge)
        matrix[:-1, :-1] += self.predictors.gram(means)
        matrix[-1, :-1] = matrix[:-1, -1] = self.predictors.cross(mixed)
        matrix[-1, -1] = spread
        return matrix


def _explained(moments: np.ndarray) -> np.ndarray:
    """The share of each person's prior variance that the scores remove."""
    return 1 - moments[2] + moments[1] ** 2
