"""Linear and logistic regression, on predictors of full rank."""

from typing import Any

import numpy as np

from itemgaps.analyse.survey.estimator import Statistic, Statistics, over_design
from itemgaps.analyse.survey.support import SHARED, Rows, Support, support_of
from itemgaps.analyse.survey.units import units_of
from itemgaps.data.grouped import blocks
from itemgaps.data.sampling import SamplingDesign
from itemgaps.errors import EstimationError
from itemgaps.limits import check_memory

_MOST_TOGETHER = 60  # coefficients whose supports allow for all the others
_MOST_STEPS = 18  # Without a maximum each adds about a logit, until rounding hides the rest.
_LAST_STEP = 1e-5  # in logits. Newton's method leaves about its square
_ROUNDING = 1e-10
_COPIES = 4  # of the design matrix
_WIDEST_BLOCK = 64


class Basis:
    """Predictors made orthonormal under the `weights`, which have a mean of 1.

    Coefficients of the `columns` times `to_coefficients` are those of the predictors.
    """

    def __init__(self, predictors: np.ndarray, design: SamplingDesign) -> None:
        self.design, (self.n, self.width) = design, predictors.shape
        if self.n <= self.width:
            raise EstimationError("The regression has as many coefficients as persons. Take fewer.")
        given = design.weights
        self.weights = np.ones(self.n) if given is None else given / given.mean()
        what = f"A regression of {self.n:,} persons on {self.width:,} columns"
        check_memory(_COPIES * predictors.nbytes, what, "Use fewer terms.")
        triangle, roots = np.zeros((0, self.width)), np.sqrt(self.weights)[:, None]
        for block in blocks(self.n, min(self.width, _WIDEST_BLOCK)):
            stacked = np.vstack([triangle, predictors[block] * roots[block]])
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        self.to_coefficients = np.linalg.inv(triangle).T
        self.columns = predictors @ self.to_coefficients.T

    @property
    def is_simple(self) -> bool:
        """Whether the variances are those of the model, as in R's lm and glm."""
        return self.design.independent and self.design.weights is None

    def of_model(self, solution: np.ndarray, covariance: np.ndarray, df: float) -> Statistics:
        """The coefficients, from those of the columns and their covariance."""
        back = self.to_coefficients
        variances = np.sum(back * (covariance @ back), axis=0)
        return Statistics(solution @ back, variances, np.full(self.width, df))

    def support(self, shared: float = SHARED) -> Support:
        """The usual factors are those of Stata (Cameron and Miller 2015, eqs. 11 and 12)."""
        n, width, design = self.n, self.width, self.design
        if design.independent:
            return Support(np.full(width, n / (n - width)), np.full(width, n - width))
        units, contrasts = units_of(design), self.to_coefficients.T
        usual = 1.0 if design.replicates is not None else (n - 1) / (n - width)

        def of(columns: np.ndarray, wanted: np.ndarray) -> Support:
            rows = Rows(units.label, columns, self.weights, self.weights**2)
            return support_of(rows, wanted, units, usual, shared)

        def compute() -> Support:
            if width <= _MOST_TOGETHER:
                return of(self.columns, contrasts)
            # Each coefficient is the slope on the part of its column that the others lack.
            return Support.joined([of(self.columns @ c[:, None], np.eye(1)) for c in contrasts])

        return units.remembered(compute, self.columns, contrasts, np.array(shared))


def linear(values: np.ndarray, predictors: np.ndarray, design: SamplingDesign) -> Statistics:
    """Least squares. With weights or clusters the variances are the sandwich's."""
    basis = Basis(predictors, design)
    solution = (basis.weights * values) @ basis.columns
    residuals, df = values - basis.columns @ solution, basis.n - basis.width
    if basis.is_simple:
        return basis.of_model(solution, np.eye(basis.width) * (residuals @ residuals) / df, df)
    back = basis.to_coefficients

    def influence() -> np.ndarray:
        return (basis.weights * residuals)[:, None] * basis.columns @ back

    def reweighted(replicates: np.ndarray) -> np.ndarray:
        def inverses() -> np.ndarray:
            return _inverses(sum(_crossed(basis.columns[b], replicates[b]) for b in passes))

        passes = blocks(*replicates.shape)
        slopes = sum((basis.columns[b].T * residuals[b]) @ replicates[b] for b in passes)
        known = units_of(design).remembered(inverses, basis.columns)
        return (solution + np.matvec(known, np.transpose(slopes))) @ back

    return over_design(Statistic(solution @ back, influence, reweighted), design, basis.support())


def logistic(values: np.ndarray, predictors: np.ndarray, design: SamplingDesign) -> Statistics:
    """Weighted maximum likelihood for an outcome of 0 and 1 (Binder 1983)."""
    basis = Basis(predictors, design)
    (solution,) = _maximum(basis, values, basis.weights[:, None], np.zeros(basis.width))
    if np.isnan(solution).any():
        raise EstimationError(
            "The logistic regression has no estimate: for some values of the predictors the "
            "outcome is always 0, or always 1. Merge rare categories, or take a term out."
        )
    chances, back = _chances(basis.columns @ solution), basis.to_coefficients
    curvatures = basis.weights * chances * (1 - chances)
    covariance = np.linalg.inv((basis.columns.T * curvatures) @ basis.columns)
    if basis.is_simple:
        return basis.of_model(solution, covariance, np.inf)

    def influence() -> np.ndarray:
        return (basis.weights * (values - chances))[:, None] * basis.columns @ (covariance @ back)

    def reweighted(replicates: np.ndarray) -> np.ndarray:
        return _maximum(basis, values, replicates, solution) @ back

    return over_design(Statistic(solution @ back, influence, reweighted), design, basis.support())


def _maximum(
    basis: Basis, values: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The solution for each column of `weights`, by Newton's method.

    A replicate that has none, as when it drops a group's only successes, keeps its first step.
    The full sample's is then NaN.
    """
    reach = np.abs(basis.columns).max(axis=0)
    solutions, open_ = np.tile(start, (weights.shape[1], 1)), np.arange(weights.shape[1])
    for number in range(_MOST_STEPS):
        at = solutions[open_] if number else start[None]
        steps = _steps(basis.columns, values, weights, open_, at)
        solutions[open_] += steps
        if number == 0:
            first = solutions.copy() if len(solutions) > 1 else np.full_like(solutions, np.nan)
        moving = np.abs(steps) @ reach > _LAST_STEP
        if not moving.any():
            return solutions
        open_ = open_[moving]
    solutions[open_] = first[open_]
    return solutions


def _steps(
    columns: np.ndarray, values: np.ndarray, weights: np.ndarray, some: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """The Newton steps (replicate, column) under `some` of the weights, from the solutions `at`."""
    width = columns.shape[1]
    normal, slopes = np.zeros((len(some), width, width)), np.zeros((width, len(some)))
    for block in blocks(weights.shape[0], 4 * weights.shape[1]):
        own = weights[block] if len(some) == weights.shape[1] else weights[block][:, some]
        chances = _chances(columns[block] @ at.T)
        expected = own * chances
        normal += _crossed(columns[block], expected - expected * chances)
        slopes += columns[block].T @ (own * values[block, None] - expected)
    return np.matvec(_inverses(normal), slopes.T)


def _crossed(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The cross products (replicate, column, column) under each column of `weights`."""
    rows, width = np.ascontiguousarray(columns.T), columns.shape[1]
    crossed = np.empty((width, width, weights.shape[1]))
    for k, row in enumerate(rows):
        crossed[k, k:] = crossed[k:, k] = (rows[k:] * row) @ weights
    return crossed.transpose(2, 0, 1)


def _inverses(normal: Any) -> np.ndarray:
    """They give no step in a direction in which a replicate has no data."""
    return np.linalg.pinv(normal, rtol=_ROUNDING, hermitian=True)


def _chances(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-700)))
