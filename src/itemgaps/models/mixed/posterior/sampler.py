"""Independent draws from a mixed model's posterior, each by a short chain from the fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.errors import EstimationError
from itemgaps.formula.matrix import FixedTerms
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.fit import MixedFit
from itemgaps.models.mixed.posterior.arrangement import Arrangement
from itemgaps.models.mixed.posterior.moves import run_sweeps

# A chain cannot leave an SD of exactly zero.
_LEAST_START_SD = 0.05
_SWEEPS = 6, 30
_SWEEPS_TIMES_RESPONSES = 70
# In logits. The first leaves a chain room to move before its odds overflow, at 709.
_LARGEST_AS_ODDS = 100
_MOST_ADDED_MISFIT = 5


@dataclass(frozen=True, eq=False)
class Draw:
    """A coefficient for each column of the fixed terms, and each group's variance and effects.

    An aliased column has the coefficient 0.
    """

    coefficients: np.ndarray
    variances: np.ndarray
    effects: list[np.ndarray]


class Posterior:
    """The posterior of a converged fit to `scores`, under the priors that `moves` states.

    `terms` gives the fixed terms of the scores at some positions, and `groups` has their levels.
    """

    def __init__(
        self,
        fit: MixedFit,
        scores: np.ndarray,
        terms: Callable[[np.ndarray], FixedTerms],
        groups: Mapping[str, Factor],
    ) -> None:
        if not fit.converged:
            raise EstimationError(
                "The mixed model did not converge on the observed scores, so there is no "
                "posterior to draw from. Simplify its formula."
            )
        self._fit, self._scores = fit, scores.astype(np.int8, copy=False)
        arranged = Arrangement(terms, [groups[name] for name in fit.variances], fit.columns.kept)
        self._kept, self._nesting, wild = arranged.kept, arranged.nesting(), fit.columns.wild
        # The slope of an outlier is set by its own responses, whatever the group.
        variances = np.array(list(fit.variances.values())) * (not wild)
        visits, self._hosted = arranged.visits(variances, float(scores.mean()))
        self._columns = arranged.columns(self._scores, visits, wild)
        self._first_level = self._columns.first_level
        self._modes = np.concatenate([fit.coefficients, *fit.effects.values()])
        self._root = _square_root(fit.covariance)

    @property
    def enough_sweeps(self) -> int:
        """With few responses a level, the Laplace fit is a worse start and the SDs move slowly."""
        per_level = self._fit.n_obs / np.diff(self._first_level).max()
        return int(np.clip(np.ceil(_SWEEPS_TIMES_RESPONSES / per_level), *_SWEEPS))

    def draw(self, rng: np.random.Generator, sweeps: int) -> Draw:
        """Start at a normal draw of the coefficients and at the fit's variances and modes."""
        fit = self._fit
        offset = np.zeros(len(self._modes))
        offset[: len(fit.names)] = self._root @ rng.standard_normal(len(fit.names))
        logits = self._logits(self._modes + offset)
        columns = self._columns
        if columns.in_logs or max(logits.max(), -logits.min()) > _LARGEST_AS_ODDS:
            columns = columns._replace(in_logs=True)
            offset, logits = self._plausible(offset, logits)
        effects = self._modes + offset
        sds = np.sqrt(list(fit.variances.values())).clip(min=_LEAST_START_SD)
        odds = logits if columns.in_logs else np.exp(logits, out=logits)
        run_sweeps(columns, self._nesting, effects, sds, odds, sweeps, rng)

        estimated, *levels = np.split(effects, self._first_level[:-1])
        coefficients = np.zeros(len(self._kept))
        coefficients[self._kept] = estimated
        return Draw(coefficients, sds**2, levels)

    def _logits(self, effects: np.ndarray) -> np.ndarray:
        """A term without a column of its own is added to the levels that host it."""
        nesting, columns, summed = self._nesting, self._columns, effects.copy()
        for pair in self._hosted:
            own = slice(*nesting.start[pair : pair + 2])
            levels = slice(*self._first_level[nesting.inner[pair] :][:2])
            summed[levels] += nesting.value[own] * effects[nesting.column[own]]
        logits = np.zeros(len(self._scores))
        _add_columns(columns.start, columns.row, columns.value, summed, logits)
        return logits

    def _plausible(self, offset: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Halve a start's `offset` from the modes until it makes no score all but impossible.

        An outlier is a wall that the normal approximation does not see, and a chain that starts
        behind it would not find its way back.
        """
        at_modes = self._logits(self._modes)
        against = np.where(self._scores, -1.0, 1.0)
        limit = np.maximum(against * at_modes, 0) + _MOST_ADDED_MISFIT
        while (against * logits > limit).any():
            offset, logits = offset / 2, (logits + at_modes) / 2
        return offset, logits


def _square_root(covariance: np.ndarray) -> np.ndarray:
    """By way of the correlations, so that the covariates' units do not matter."""
    se = np.sqrt(covariance.diagonal())
    eigenvalues, vectors = np.linalg.eigh(covariance / np.outer(se, se))
    return se[:, None] * vectors * np.sqrt(eigenvalues.clip(min=0))


@kernel
def _add_columns(
    start: np.ndarray, row: np.ndarray, value: np.ndarray, effects: np.ndarray, logits: np.ndarray
) -> None:
    for k in range(len(effects)):
        for i in range(start[k], start[k + 1]):
            logits[row[i]] += value[i] * effects[k]
