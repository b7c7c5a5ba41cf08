"""Independent draws from a mixed model's posterior, each by a short chain from the fit."""

from dataclasses import dataclass

import numpy as np

from itemgaps.errors import EstimationError
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.columns import representatives, term_within
from itemgaps.models.mixed.fit import MixedFit
from itemgaps.models.mixed.posterior.moves import Columns, Nesting, run_sweeps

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
    """The posterior of a converged fit to `scores`, under the priors that `moves` states."""

    def __init__(self, fit: MixedFit, scores: np.ndarray) -> None:
        if not fit.converged:
            raise EstimationError(
                "The mixed model did not converge on the observed scores, so there is no "
                "posterior to draw from. Simplify its formula."
            )
        self._fit, self._scores = fit, scores
        self._column, self._value, first = _stacked(fit)
        self._first_level = first[len(fit.design.terms.column) :]
        self._modes = np.concatenate([fit.coefficients, *fit.effects.values()])
        by_column = _by_column(self._column, self._value, scores.astype(np.int8), first[-1])
        self._columns = Columns(*by_column, self._first_level, fit.design.wild)
        self._nesting = _nesting(self._column, self._value, first, len(fit.variances))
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
        logits = _logits(self._column, self._value, self._modes + offset)
        columns = self._columns
        if columns.in_logs or max(logits.max(), -logits.min()) > _LARGEST_AS_ODDS:
            columns = columns._replace(in_logs=True)
            offset, logits = self._plausible(offset, logits)
        effects = self._modes + offset
        sds = np.sqrt(list(fit.variances.values())).clip(min=_LEAST_START_SD)
        odds = logits if columns.in_logs else np.exp(logits)
        run_sweeps(columns, self._nesting, effects, sds, odds, sweeps, rng)

        estimated, *levels = np.split(effects, self._first_level[:-1])
        coefficients = np.zeros(len(fit.design.terms.names))
        coefficients[np.sort(fit.design.columns)] = estimated
        return Draw(coefficients, sds**2, levels)

    def _plausible(self, offset: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Halve a start's `offset` from the modes until it makes no score all but impossible.

        An outlier is a wall that the normal approximation does not see, and a chain that starts
        behind it would not find its way back.
        """
        at_modes = _logits(self._column, self._value, self._modes)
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


def _stacked(fit: MixedFit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fixed terms without their aliased columns, then the groups, as in `FixedTerms`."""
    terms, groups = fit.design.terms, [fit.design.groups[name] for name in fit.variances]
    kept = np.zeros(len(terms.names), dtype=bool)
    kept[fit.design.columns] = True
    before = np.concatenate(([0], kept.cumsum()))
    sizes = np.cumsum([len(group.levels) for group in groups])
    first = np.concatenate((before[terms.first], before[-1] + sizes))
    fixed = len(terms.column)
    column = np.empty((fixed + len(groups), fit.n_obs), dtype=np.uint32)
    value = np.ones(column.shape)
    column[:fixed], value[:fixed] = terms.column, terms.value
    if not kept.all():
        value[:fixed] *= kept[terms.column]
        column[:fixed] = np.where(kept[terms.column], before[terms.column], first[:fixed, None])
    for k, group in enumerate(groups, start=fixed):
        column[k] = group.codes + first[k]
    return column, value, first


@kernel
def _logits(column: np.ndarray, value: np.ndarray, effects: np.ndarray) -> np.ndarray:
    logit = np.zeros(column.shape[1])
    for t in range(len(column)):
        for i in range(len(logit)):
            logit[i] += value[t, i] * effects[column[t, i]]
    return logit


@kernel
def _by_column(
    column: np.ndarray, value: np.ndarray, scores: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of `Columns`, by a counting sort of the non-zeros."""
    start, successes = np.zeros(width + 1, dtype=np.int64), np.zeros(width)
    for t in range(len(column)):
        for i in range(len(scores)):
            start[column[t, i] + 1] += value[t, i] != 0
    for k in range(width):
        start[k + 1] += start[k]
    row = np.empty(start[-1], dtype=np.uint32)
    values = np.empty(start[-1])
    free = start.copy()
    for t in range(len(column)):
        for i in range(len(scores)):
            k = column[t, i]
            if value[t, i] != 0:
                row[free[k]], values[free[k]] = i, value[t, i]
                successes[k] += value[t, i] * scores[i]
                free[k] += 1
    return start, row, values, successes


def _nesting(column: np.ndarray, value: np.ndarray, first: np.ndarray, groups: int) -> Nesting:
    """Find every term that is constant within the levels of a group."""
    fixed, widths = len(column) - groups, np.diff(first)
    columns = [np.zeros(0, dtype=np.int64)]
    values = [np.zeros(0)]
    pairs = []
    for g in range(fixed, len(column)):
        level = column[g] - np.uint32(first[g])
        chosen = representatives(level, widths[g])
        answered = chosen >= 0
        for t, width in enumerate(widths.tolist()):
            if t != g and width and term_within(level, chosen, column[t], value[t], width):
                columns.append(np.where(answered, column[t].take(chosen), first[t]))
                values.append(value[t].take(chosen) * answered)
                pairs.append((g - fixed, max(t - fixed, -1), first[t], first[t + 1]))
    start = np.cumsum([len(entries) for entries in values])
    fields = np.array(pairs, dtype=np.int64).reshape(-1, 4).T.copy()
    return Nesting(start, np.concatenate(columns), np.concatenate(values), *fields)
