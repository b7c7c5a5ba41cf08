"""Item response curves, in the form in which they are estimated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.items import ItemParameters
from itemgaps.models.kernels.jit import kernel

SLOPE, GUESSING = 0, -1
"""Columns of `Curves.values`. Between them, column k holds the intercept of score k."""


@dataclass(frozen=True, eq=False)
class Curves:
    """A row of `values` for each item: its slope, intercepts, and logit of the lower asymptote.

    `guessed` marks the 3PL items; without any, the column GUESSING is absent. The other models
    are cases of the GPCM. An item whose top score is 0 is left out of the likelihood.
    """

    values: np.ndarray
    top_scores: np.ndarray
    guessed: np.ndarray

    @classmethod
    def of(cls, items: ItemParameters) -> Curves:
        columns = [items.a, -items.a[:, None] * np.cumsum(items.b, axis=1)]
        guessed = (items.models == "3pl") & (items.top_scores <= 1)
        if guessed.any():
            columns.append(logit(np.maximum(items.c, 1e-300)))
        return cls(np.nan_to_num(np.column_stack(columns)), items.top_scores, guessed)

    @property
    def n_scores(self) -> int:
        return self.values.shape[1] - int(self.guessed.any())

    @property
    def steepness(self) -> np.ndarray:
        """Each item's slope, counted over all its steps."""
        return np.abs(self.values[:, SLOPE]) * self.top_scores

    def traditional(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `a`, `b` and `c` of `ItemParameters`."""
        used = self.top_scores > 0
        a = np.where(used, self.values[:, SLOPE], np.nan)
        b = -np.diff(self.values[:, 1 : self.n_scores], axis=1, prepend=0.0) / a[:, None]
        b[np.arange(1, self.n_scores) > self.top_scores[:, None]] = np.nan
        c = np.zeros(len(a))
        c[self.guessed] = 1 / (1 + np.exp(-self.values[self.guessed, GUESSING]))
        return a, b, np.where(used, c, np.nan)

    def at(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Probabilities and their logs (item, score, node), and the derivatives of the logs
        (item, parameter, score, node). All are 0 for a score that the item does not have."""
        n_items, n_parameters = self.values.shape
        shape = (self.n_scores, len(nodes))
        chances, logs = np.zeros((2, n_items, *shape))
        derivatives = np.zeros((n_items, n_parameters, *shape))
        for form, own in (_partial_credit, ~self.guessed), (_three_parameter, self.guessed):
            if (top_scores := self.top_scores * own).any():
                form(self.values, top_scores, nodes, chances, logs, derivatives)
        return chances, logs, derivatives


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
