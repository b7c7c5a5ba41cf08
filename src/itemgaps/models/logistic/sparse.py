"""Ridge logistic regression on fixed terms and the indicators of grouping factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.matrix import FixedTerms
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.kernels.linalg import add_gram, cholesky, solve_lower, solve_upper
from itemgaps.models.kernels.loops import add_scaled, dot, largest_size
from itemgaps.models.logistic.newton import DECREMENT, MOST_STEPS, score_and_weight, step_length

MOST_HESSIAN_CELLS = 100_000_000
# While an outlier heads for certainty, each step looks short and moves its logit by 1 or more.
_STILL_MOVING = 0.9


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """The mode, and the Cholesky factor [[diag(root), 0], [border', corner]] of the Hessian.

    The coefficients of the largest factor come first: their block of the Hessian is diagonal.
    """

    coefficients: np.ndarray
    root: np.ndarray
    border: np.ndarray
    corner: np.ndarray
    informed: np.ndarray
    fixed: slice
    groups: list[slice]

    def mode(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The coefficients of the fixed terms, and those of each group's levels."""
        return self._parts(self.coefficients)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
        """The same from N(mode, Hessian^-1). One about which the data say nothing stays zero."""
        noise = rng.standard_normal(len(self.coefficients))
        _solve_upper(self.root, self.border, self.corner, noise)
        return self._parts(self.coefficients + noise * self.informed)

    def _parts(self, values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        return values[self.fixed], [values[group] for group in self.groups]


def fit_ridge(
    terms: FixedTerms,
    groups: Sequence[Factor],
    successes: np.ndarray,
    trials: np.ndarray,
    ridge: float,
) -> RidgeFit:
    """Maximise the binomial log-likelihood less `ridge / 2` times the coefficients' squares.

    Every level of the `groups` has a coefficient.
    """
    by_size = sorted(range(len(groups)), key=lambda k: -len(groups[k].levels))
    first = [0, *accumulate(len(groups[k].levels) for k in by_size)]
    diagonal = first[1] if groups else 0
    width = first[-1] + len(terms.names)
    if width * (width - diagonal) > MOST_HESSIAN_CELLS:
        raise InputError(
            f"The regression has {width:,} coefficients, {width - diagonal:,} of them outside its "
            f"largest factor; the limit of their product is {MOST_HESSIAN_CELLS:,}. "
            "Leave out a factor with many levels, or use the multilevel method."
        )
    column = np.empty((len(trials), len(groups) + len(terms.column)), dtype=np.uint32)
    value = np.ones(column.shape)
    for t, k in enumerate(by_size):
        column[:, t] = groups[k].codes + np.int64(first[t])
    column[:, len(groups) :] = terms.column.T + first[-1]
    value[:, len(groups) :] = terms.value.T

    rest = width - diagonal
    coefficients, informed = np.zeros(width), np.zeros(width, dtype=bool)
    root = np.empty(diagonal)
    border = np.empty((diagonal, rest))
    corner = np.empty((rest, rest))
    counts = np.asarray(successes, dtype=float), np.asarray(trials, dtype=float)
    if not _maximise(column, value, *counts, ridge, coefficients, root, border, corner, informed):
        raise EstimationError("The imputation's regression did not converge. Raise its `ridge`.")
    places = [slice(first[t], first[t + 1]) for t in map(by_size.index, range(len(groups)))]
    return RidgeFit(coefficients, root, border, corner, informed, slice(first[-1], None), places)


@kernel
def _predict(column: np.ndarray, value: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    logit = np.empty(len(column))
    for i in range(len(column)):
        total = 0.0
        for t in range(column.shape[1]):
            total += value[i, t] * coefficients[column[i, t]]
        logit[i] = total
    return logit


@kernel
def _solve_upper(
    root: np.ndarray, border: np.ndarray, corner: np.ndarray, vector: np.ndarray
) -> None:
    """Overwrite `vector` with `L'^-1 vector`."""
    rest = vector[len(root) :]
    solve_upper(corner, rest)
    for level in range(len(root)):
        total = vector[level]
        for k in range(len(rest)):
            total -= border[level, k] * rest[k]
        vector[level] = total / root[level]


@kernel
def _maximise(
    column: np.ndarray,
    value: np.ndarray,
    successes: np.ndarray,
    trials: np.ndarray,
    ridge: float,
    coefficients: np.ndarray,
    root: np.ndarray,
    border: np.ndarray,
    corner: np.ndarray,
    informed: np.ndarray,
) -> bool:
    """Newton's method from zero: solve (X'WX + ridge I) step = X'(y - np) - ridge coefficients.

    The last five arguments receive the result. Returns whether it converged.
    """
    diagonal, terms = len(root), column.shape[1]
    offset, lead = np.uint32(diagonal), min(diagonal, 1)
    logit, step = np.zeros(len(column)), np.empty(len(coefficients))
    for _ in range(MOST_STEPS):
        step[:], root[:], border[:], corner[:] = 0.0, ridge, 0.0, 0.0
        add_scaled(step, -ridge, coefficients)
        for i in range(len(column)):
            score, weight = score_and_weight(logit[i], successes[i], trials[i])
            if lead:
                step[column[i, 0]] += score
                root[column[i, 0]] += weight
            for t in range(lead, terms):
                if value[i, t] == 0:
                    continue
                own, weighted = np.uint32(column[i, t] - offset), weight * value[i, t]
                step[column[i, t]] += score * value[i, t]
                if lead:
                    border[column[i, 0], own] += weighted
                for s in range(lead, t + 1):
                    corner[own, np.uint32(column[i, s] - offset)] += weighted * value[i, s]

        rest = step[diagonal:]
        for k in range(len(rest)):
            informed[diagonal + k] = corner[k, k] > 0
            corner[k, k] += ridge
        for level in range(diagonal):
            informed[level] = root[level] > ridge
            root[level] = np.sqrt(root[level])
            step[level] /= root[level]
            for k in range(len(rest)):
                border[level, k] /= root[level]
                rest[k] -= border[level, k] * step[level]
        add_gram(corner, border, -1.0)
        if not cholesky(corner):
            return False
        solve_lower(corner, rest)
        decrement = dot(step, step)
        _solve_upper(root, border, corner, step)

        move = _predict(column, value, step)
        length = step_length(move, logit)
        add_scaled(coefficients, length, step)
        add_scaled(logit, length, move)
        if decrement < DECREMENT and largest_size(move) <= _STILL_MOVING:
            return True
    return False
