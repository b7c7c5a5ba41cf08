"""Item response curves, in the form in which they are estimated."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemgaps.data.items import ItemParameters
from itemgaps.models.kernels.jit import kernel

SLOPE, GUESSING = 0, -1
"""Columns of `Curves.values`. Between them, column k holds the intercept of score k."""

EMPTY = 1e-6
"""A category of a graded item whose two intercepts are closer than this was used by nobody."""

_CHANCE_OF_EMPTY = 1e-12
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Curves:
    """A row of `values` for each item: its slope, intercepts, and logit of the lower asymptote.

    `guessed` marks the 3PL items; without any, the column GUESSING is absent. `graded` marks
    those of the graded model, and the other models are cases of the GPCM. An item whose top score
    is 0 is left out of the likelihood.
    """

    values: np.ndarray
    top_scores: np.ndarray
    guessed: np.ndarray
    graded: np.ndarray

    @classmethod
    def of(cls, items: ItemParameters) -> Curves:
        graded = items.models == "graded"
        columns = [items.a, intercepts(items.a, items.b, graded)]
        guessed = (items.models == "3pl") & (items.top_scores <= 1)
        if guessed.any():
            columns.append(logit(np.maximum(items.c, 1e-300)))
        return cls(np.nan_to_num(np.column_stack(columns)), items.top_scores, guessed, graded)

    def with_values(self, values: np.ndarray) -> Curves:
        """The same items with other parameters. What follows from their models is kept."""
        curves = Curves(values, self.top_scores, self.guessed, self.graded)
        vars(curves).update(n_scores=self.n_scores, _forms=self._forms, _steps=self._steps)
        return curves

    @cached_property
    def _forms(self) -> list[tuple[Callable[..., None], np.ndarray]]:
        """The kernels in use, each with the top scores of its own items and 0 for the others."""
        credit = ~(self.guessed | self.graded)
        forms = (_partial_credit, credit), (_three_parameter, self.guessed), (_graded, self.graded)
        return [(form, self.top_scores * own) for form, own in forms if own.any()]

    @cached_property
    def _steps(self) -> np.ndarray:
        """How often the slope counts beside each intercept (item, step)."""
        return np.where(self.graded[:, None], 1.0, np.arange(1, self.n_scores))

    @cached_property
    def n_scores(self) -> int:
        return self.values.shape[1] - int(self.guessed.any())

    @property
    def steepness(self) -> np.ndarray:
        """Each item's slope, counted over all its steps. Those of a graded item hardly add up."""
        steps = np.where(self.graded, np.minimum(self.top_scores, 1.4), self.top_scores)
        return np.abs(self.values[:, SLOPE]) * steps

    @property
    def shifts(self) -> np.ndarray:
        """What a unit of ability adds to the logit beside each intercept (item, step)."""
        return self.values[:, SLOPE, None] * self._steps

    def traditional(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `a`, `b` and `c` of `ItemParameters`."""
        used = self.top_scores > 0
        a = np.where(used, self.values[:, SLOPE], np.nan)
        own = self.values[:, 1 : self.n_scores]
        b = -np.where(self.graded[:, None], own, np.diff(own, axis=1, prepend=0.0)) / a[:, None]
        b[np.arange(1, self.n_scores) > self.top_scores[:, None]] = np.nan
        c = np.zeros(len(a))
        c[self.guessed] = 1 / (1 + np.exp(-self.values[self.guessed, GUESSING]))
        return a, b, np.where(used, c, np.nan)

    def at(
        self, nodes: np.ndarray, rows: np.ndarray | slice = _ALL
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Probabilities and their logs (item, score, node), and the derivatives of the logs
        (item, parameter, score, node). All are 0 for a score that the item does not have."""
        values = self.values[rows]
        n_items, n_parameters = values.shape
        shape = (self.n_scores, len(nodes))
        chances, logs = np.zeros((2, n_items, *shape))
        derivatives = np.zeros((n_items, n_parameters, *shape))
        for form, top_scores in self._forms:
            form(values, top_scores[rows], nodes, chances, logs, derivatives)
        return chances, logs, derivatives


def intercepts(a: np.ndarray, b: np.ndarray, graded: np.ndarray) -> np.ndarray:
    """The intercepts (item, step) of items with these slopes and thresholds."""
    return -a[:, None] * np.where(graded[:, None], b, np.cumsum(b, axis=1))


def logit(chances: np.ndarray) -> np.ndarray:
    return np.log(chances) - np.log1p(-chances)


@kernel
def _partial_credit(
    values: np.ndarray,
    top_scores: np.ndarray,
    nodes: np.ndarray,
    chances: np.ndarray,
    logs: np.ndarray,
    derivatives: np.ndarray,
) -> None:
    """P(k) is proportional to exp(k slope theta + intercept_k) (Muraki 1992)."""
    for j in range(len(values)):
        n_scores = top_scores[j] + 1
        if n_scores == 1:
            continue
        for q in range(len(nodes)):
            peak = 0.0
            for k in range(1, n_scores):
                logs[j, k, q] = k * values[j, SLOPE] * nodes[q] + values[j, k]
                peak = max(peak, logs[j, k, q])
            total = expected = 0.0
            for k in range(n_scores):
                logs[j, k, q] -= peak
                chances[j, k, q] = np.exp(logs[j, k, q]) if logs[j, k, q] < 0 else 1.0
                total += chances[j, k, q]
                expected += k * chances[j, k, q]
            log_total = np.log(total)
            for k in range(n_scores):
                chances[j, k, q] /= total
                logs[j, k, q] -= log_total
                derivatives[j, SLOPE, k, q] = nodes[q] * (k - expected / total)
        for step in range(1, n_scores):
            for k in range(n_scores):
                for q in range(len(nodes)):
                    derivatives[j, step, k, q] = (k == step) - chances[j, step, q]


@kernel
def _three_parameter(
    values: np.ndarray,
    top_scores: np.ndarray,
    nodes: np.ndarray,
    chances: np.ndarray,
    logs: np.ndarray,
    derivatives: np.ndarray,
) -> None:
    """P(1) = c + (1 - c) / (1 + exp(-slope theta - intercept)) (Birnbaum 1968)."""
    for j in range(len(values)):
        if top_scores[j] == 0:
            continue
        c = 1 / (1 + np.exp(-values[j, GUESSING]))
        for q in range(len(nodes)):
            odds = np.exp(min(max(values[j, SLOPE] * nodes[q] + values[j, 1], -300.0), 300.0))
            knows = odds / (1 + odds)
            wrong = (1 - c) / (1 + odds)
            right = c + (1 - c) * knows
            for k in range(2):
                chances[j, k, q] = right if k else wrong
                logs[j, k, q] = np.log(chances[j, k, q])
                sign = wrong / right if k else -1.0
                derivatives[j, SLOPE, k, q] = sign * knows * nodes[q]
                derivatives[j, 1, k, q] = sign * knows
                derivatives[j, GUESSING, k, q] = sign * c


@kernel
def _graded(
    values: np.ndarray,
    top_scores: np.ndarray,
    nodes: np.ndarray,
    chances: np.ndarray,
    logs: np.ndarray,
    derivatives: np.ndarray,
) -> None:
    """P(k or more) = logistic(slope theta + intercept_k) (Samejima 1969). The difference P(k) is
    P(k or more) P(k or less) (1 - exp(-width)), which has no cancellation."""
    at_least, below = np.empty(len(nodes)), np.empty(len(nodes))
    for j in range(len(values)):
        top = top_scores[j]
        if top == 0:
            continue
        at_least[:], below[:] = 1.0, 0.0
        for k in range(top + 1):
            width = values[j, k] - values[j, k + 1] if 0 < k < top else np.inf
            share = -np.expm1(-width) if width > EMPTY else _CHANCE_OF_EMPTY
            widening = 1 / share - 1 if width > EMPTY else 0.0
            for q in range(len(nodes)):
                odds = 0.0
                if k < top:
                    logit = values[j, SLOPE] * nodes[q] + values[j, k + 1]
                    odds = np.exp(min(max(logit, -300.0), 300.0))
                at_most = 1 / (1 + odds)
                above = odds * at_most
                chances[j, k, q] = at_least[q] * at_most * share
                logs[j, k, q] = np.log(chances[j, k, q])
                derivatives[j, SLOPE, k, q] = nodes[q] * (below[q] - above)
                if k > 0:
                    derivatives[j, k, k, q] = below[q] + widening
                if k < top:
                    derivatives[j, k + 1, k, q] = -above - widening
                at_least[q], below[q] = above, at_most
