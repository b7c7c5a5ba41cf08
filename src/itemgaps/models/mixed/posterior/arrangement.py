"""The model's design, arranged for the chain: by column, and by what is nested in a group.

The fixed terms come first and then the groups, each with at most one non-zero a response.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.formula.matrix import FixedTerms
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.posterior.moves import LEVELS, SKIPPED, WITH_SD, Columns, Nesting

MANY_RESPONSES = 50_000
"""From here on, the chain leaves out the visits to the responses that it can do without."""

# Reliabilities of a group's effects. A step given the effects keeps 1 - reliability of the last.
_TO_HOST, _TO_SET_ITS_SD = 0.6, 0.9
_INFORMATION = 0.7  # of a response about its logit, as a share of the scores' variance
_BLOCK = 1 << 18


class Arrangement:
    """`terms` codes the responses at some positions, a block at a time, and the columns `kept`
    are those that are not aliased. Term t owns the columns from `first[t]` to `first[t + 1]`."""

    def __init__(
        self, terms: Callable[[np.ndarray], FixedTerms], groups: Sequence[Factor], kept: np.ndarray
    ) -> None:
        self._terms, self._groups, self.n_obs = terms, groups, len(groups[0])
        self._head = terms(np.arange(min(self.n_obs, _BLOCK)))
        self.kept = np.zeros(len(self._head.names), dtype=bool)
        self.kept[kept] = True
        self._before = np.concatenate(([0], self.kept.cumsum()))
        sizes = np.cumsum([len(group.levels) for group in groups])
        self.first = np.concatenate((self._before[self._head.first], self._before[-1] + sizes))
        self.n_fixed = len(self._head.column)

    def _stacked(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns and values (term, response), as in `FixedTerms`."""
        if self.n_obs <= _BLOCK:
            own, values = (
                part.take(rows, axis=1) for part in (self._head.column, self._head.value)
            )
        else:
            terms = self._terms(rows)
            own, values = terms.column, terms.value
        fixed = self.n_fixed
        column = np.empty((fixed + len(self._groups), len(rows)), dtype=np.uint32)
        value = np.ones(column.shape)
        column[:fixed], value[:fixed] = own, values
        if not self.kept.all():
            value[:fixed] *= self.kept[own]
            column[:fixed] = np.where(self.kept[own], self._before[own], self.first[:fixed, None])
        for t, group in enumerate(self._groups, fixed):
            column[t] = group.codes.take(rows) + self.first[t]
        return column, value

    @cached_property
    def _first_block(self) -> tuple[np.ndarray, np.ndarray]:
        return self._stacked(np.arange(min(self.n_obs, _BLOCK)))

    def _blocks(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        yield 0, *self._first_block
        for start in range(_BLOCK, self.n_obs, _BLOCK):
            yield start, *self._stacked(np.arange(start, min(start + _BLOCK, self.n_obs)))

    @cached_property
    def _found(self) -> tuple[np.ndarray, ...]:
        """Each group's level by term: its column and value there, and whether the term is constant
        within the levels. Last, each column's number of non-zeros."""
        n_terms, first_level = len(self.first) - 1, self.first[self.n_fixed :]
        level_column = np.empty((n_terms, self.first[-1] - first_level[0]), dtype=np.uint32)
        level_column[:] = self.first[:-1, None]
        level_value, counts = np.zeros(level_column.shape), np.zeros(self.first[-1], dtype=np.int64)
        within = np.ones((len(self._groups), n_terms), dtype=bool)
        for _, column, value in self._blocks():
            _survey(column, value, first_level[0], level_column, level_value, within, counts)
        within &= np.diff(self.first) > 0
        within[:, self.n_fixed :] &= ~np.eye(len(self._groups), dtype=bool)
        return level_column, level_value, within, counts

    def nesting(self) -> Nesting:
        """Every term that is constant within the levels of a group."""
        level_column, level_value, within, _ = self._found
        (inner, term), first = within.nonzero(), self.first
        bounds = first[self.n_fixed :] - first[self.n_fixed]
        places = [(t, slice(bounds[g], bounds[g + 1])) for g, t in zip(inner, term, strict=True)]
        start = np.concatenate(([0], np.diff(bounds)[inner].cumsum()))
        column = np.concatenate([np.zeros(0, np.int64), *(level_column[at] for at in places)])
        value = np.concatenate([np.zeros(0), *(level_value[at] for at in places)])
        outer = np.maximum(term - self.n_fixed, -1)
        return Nesting(start, column, value, inner.copy(), outer, first[term], first[term + 1])

    def visits(self, variances: np.ndarray, mean_score: float) -> tuple[np.ndarray, np.ndarray]:
        """How each term is visited, and the pairs of the `nesting` that stand in for the others.

        Where the scores pin down a group's effects, as 30 answers do a person's, a term within that
        group could hardly move by the responses. It moves against those effects alone.
        """
        _, _, within, counts = self._found
        visits = np.full(within.shape[1], WITH_SD, dtype=np.int64)
        if self.n_obs < MANY_RESPONSES:
            return visits, np.zeros(0, dtype=np.intp)
        levels = np.split(counts, self.first[self.n_fixed : -1])[1:]
        few = np.array([np.quantile(own[own > 0], 0.1) for own in levels])
        ratios = few * variances * _INFORMATION * mean_score * (1 - mean_score)
        reliabilities, hosting = ratios / (1 + ratios), np.zeros_like(within)
        visits[self.n_fixed :][reliabilities >= _TO_SET_ITS_SD] = LEVELS
        done = np.zeros(len(visits), dtype=bool)
        for g in np.argsort([-np.count_nonzero(own) for own in levels], kind="stable"):
            if not done[self.n_fixed + g] and reliabilities[g] >= _TO_HOST:
                hosting[g] = within[g] & ~done
                done |= hosting[g]
            done[self.n_fixed + g] = True
        visits[hosting.any(axis=0)] = SKIPPED
        return visits, np.flatnonzero(hosting[within])

    def columns(self, scores: np.ndarray, visits: np.ndarray, in_logs: bool) -> Columns:
        """By a counting sort of the non-zeros. The terms that are not visited have none."""
        counts = self._found[-1] * np.repeat(visits != SKIPPED, np.diff(self.first))
        start = np.concatenate(([0], counts.cumsum()))
        row, values = np.empty(start[-1], dtype=np.uint32), np.empty(start[-1])
        successes, free = np.zeros(len(counts)), start.copy()
        for offset, column, value in self._blocks():
            for t in np.flatnonzero(visits != SKIPPED):
                _place(column[t], value[t], offset, scores, free, row, values, successes)
        fixed = self.n_fixed
        return Columns(start, row, values, successes, self.first[fixed:], visits[fixed:], in_logs)


@kernel
def _survey(
    column: np.ndarray,
    value: np.ndarray,
    first_level: int,
    level_column: np.ndarray,
    level_value: np.ndarray,
    within: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Note the terms at each level's first response. Clear `within` where a later one differs."""
    n_fixed = len(column) - len(within)
    for t in range(len(column)):
        for i in range(column.shape[1]):
            if value[t, i] != 0:
                if t >= n_fixed and counts[column[t, i]] == 0:
                    for other in range(len(column)):
                        level_column[other, column[t, i] - first_level] = column[other, i]
                        level_value[other, column[t, i] - first_level] = value[other, i]
                counts[column[t, i]] += 1
    for g in range(len(within)):
        for t in range(len(column)):
            i, same = 0, within[g, t]
            while same and i < column.shape[1]:
                level = np.uint64(column[n_fixed + g, i] - first_level)
                same = (
                    value[t, i] == level_value[t, level] and column[t, i] == level_column[t, level]
                )
                i += 1
            within[g, t] = same


@kernel
def _place(
    column: np.ndarray,
    value: np.ndarray,
    offset: int,
    scores: np.ndarray,
    free: np.ndarray,
    row: np.ndarray,
    values: np.ndarray,
    successes: np.ndarray,
) -> None:
    for i in range(len(column)):
        if value[i] != 0:
            k = column[i]
            row[free[k]], values[free[k]] = offset + i, value[i]
            successes[k] += value[i] * scores[offset + i]
            free[k] += 1
