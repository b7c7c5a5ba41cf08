"""Maximum likelihood for the latent regression, with the items fixed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from itemgaps.models.irt.grid import Grid
from itemgaps.models.irt.likelihood import residual_moments
from itemgaps.models.predictors import Predictors

# The squared distance to the maximum, in standard errors, from which one exact step ends the fit.
_TOLERANCE = 0.01
_QUICK_ITERATIONS = 6
_MOST_ITERATIONS = 100


class Population(NamedTuple):
    """The parameters of ability's regression, or a step or a derivative for each."""

    coefficients: np.ndarray
    log_sd: float

    @classmethod
    def of(cls, flat: np.ndarray) -> "Population":
        return cls(flat[:-1], flat[-1])

    def flat(self) -> np.ndarray:
        """The order of the rows of an information or covariance matrix."""
        return np.concatenate([self.coefficients, [self.log_sd]])

    def moved(self, step: np.ndarray) -> "Population":
        change = Population.of(step)
        return Population(self.coefficients + change.coefficients, self.log_sd + change.log_sd)

    @property
    def sd(self) -> float:
        return math.exp(self.log_sd)


@dataclass(frozen=True, eq=False)
class Newton:
    """Newton's method with the observed information (Louis 1982).

    `ridge` has the coefficients' prior precisions. The log prior of the residual SD is
    -(`least_sd` / sd)^2 / 2, which is flat at a `least_sd` of 0 and else keeps it from zero.
    `moments` are those of `residual_moments`.
    """

    likelihood: np.ndarray
    grid: Grid
    predictors: Predictors
    weights: np.ndarray
    ridge: np.ndarray
    least_sd: float

    def run(self, at: Population) -> tuple[Population, np.ndarray, np.ndarray, bool]:
        """The estimates, their covariance, the moments, and whether the iterations converged.

        They give up when the residual SD falls below what the grid resolves.
        """
        objective, moments = self._evaluate(at)
        exact = False
        for iteration in range(_MOST_ITERATIONS):
            derivatives = self._gradient(at, moments)
            gradient = derivatives.flat()
            step = self._quick_step(derivatives, moments, at.sd).flat()
            exact = exact or iteration == _QUICK_ITERATIONS or gradient @ step < _TOLERANCE
            information = self._information(moments, at.sd) if exact else None
            if information is not None:
                step = np.linalg.solve(information, gradient)
                if gradient @ step < _TOLERANCE:
                    covariance = self._covariance(information, moments, at.sd)
                    return at.moved(step), covariance, moments, True
            if not self.grid.resolves(at.sd):
                break
            step /= self._excess(Population.of(step), at.sd, iteration > _QUICK_ITERATIONS)
            at, objective, moments = self._advance(at, step, objective)
        return at, np.zeros((len(step), len(step))), moments, False

    def _excess(self, step: Population, sd: float, slow: bool) -> float:
        """How many times too long a step is.

        A `slow` fit may have nearly collinear columns or heavy tails, and so coefficients that are
        far larger than what they change for most persons. Then that change is what counts.
        """
        reach = np.abs(step.coefficients).max() / 4
        if slow:
            squares = step.coefficients @ self.predictors.products @ step.coefficients
            reach = np.sqrt(squares / len(self.weights))
        return max(1.0, 2 * abs(step.log_sd), reach / sd)

    def _advance(
        self, at: Population, step: np.ndarray, least: float
    ) -> tuple[Population, float, np.ndarray]:
        for _ in range(20):
            trial = at.moved(step)
            objective, moments = self._evaluate(trial)
            if objective >= least:
                return trial, objective, moments
            step = step / 3
        return at, *self._evaluate(at)

    def _evaluate(self, at: Population) -> tuple[float, np.ndarray]:
        moments = np.empty((5, len(self.weights)))
        means, order = self.predictors.predict(at.coefficients), self.predictors.order
        residual_moments(self.likelihood, order, self.grid.nodes, means, at.sd, moments)
        penalty = self.ridge @ at.coefficients**2 + (self.least_sd / at.sd) ** 2
        return self.weights @ np.log(moments[0] / at.sd) - penalty / 2, moments

    def _gradient(self, at: Population, moments: np.ndarray) -> Population:
        coefficients = self.predictors.cross(self.weights * moments[1]) / at.sd
        log_sd = self.weights @ (moments[2] - 1) + (self.least_sd / at.sd) ** 2
        return Population(coefficients - self.ridge * at.coefficients, log_sd)

    def _quick_step(self, gradient: Population, moments: np.ndarray, sd: float) -> Population:
        """The step to the maximum if every person's likelihood were normal and equally wide,
        which needs no new product of the predictors."""
        n = len(self.weights)
        reliability = np.clip(self.weights @ _explained(moments) / n, 0.1, 1.0)
        information = self.predictors.products * (reliability / sd**2) + np.diag(self.ridge)
        step = np.linalg.solve(information, gradient.coefficients)
        change = (gradient.log_sd / reliability - gradient.coefficients @ step) / (n * reliability)
        return Population(step, np.log(max(1 + change, 0.25)) / 2)

    def _information(self, moments: np.ndarray, sd: float) -> np.ndarray | None:
        """The observed information, or None where it is not positive definite."""
        _, first, second, third, fourth = moments
        information = self._matrix(
            self.weights * _explained(moments) / sd**2,
            self.weights * (2 * first - third + first * second) / sd,
            self.weights @ (2 * second - fourth + second**2) + 2 * (self.least_sd / sd) ** 2,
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
        spread = squares @ (moments[2] - 1) ** 2 + 2 * (self.least_sd / sd) ** 2
        return inverse @ self._matrix(means, np.zeros_like(means), spread) @ inverse

    def _matrix(self, means: np.ndarray, mixed: np.ndarray, spread: float) -> np.ndarray:
        """A matrix over all parameters, from each person's terms, with the ridge's information."""
        coefficients = self.predictors.gram(means) + np.diag(self.ridge)
        border = self.predictors.cross(mixed)
        return np.vstack([np.column_stack([coefficients, border]), np.append(border, spread)])


def _explained(moments: np.ndarray) -> np.ndarray:
    """The share of each person's prior variance that the scores remove."""
    return 1 - moments[2] + moments[1] ** 2
