"""Responses as shared partial patterns, so that a person costs a few additions, not one an item.

Neighbouring items form a run. Many persons give the same answers within a run, and that
pattern's log-likelihood is computed once: it is a shorter pattern's plus one response's. This
needs no booklet table, and in a sparse log it falls back to single responses.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import OMITTED, Dataset
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.kernels.simd import aligned_zeros

_RUN_LENGTHS = (10, 8, 6, 5, 4, 3, 2, 1)
_RESPONSES_PER_PATTERN = 150
_MOST_PATTERNS = 4096


@dataclass(frozen=True, eq=False)
class Patterns:
    """Pattern `item * n_scores + score` is one response. Each later pattern is the two earlier
    ones in its row of `parts`. Person i gave the patterns `given[starts[i]:starts[i + 1]]`."""

    n_items: int
    n_scores: int
    parts: np.ndarray
    starts: np.ndarray
    given: np.ndarray

    @classmethod
    def of(cls, data: Dataset, n_scores: int, items: np.ndarray | None = None) -> Patterns:
        """The observed responses, in the longest runs whose patterns stay in the CPU's cache.

        With `items`, only those count, and are numbered from 0.
        """
        items = np.arange(data.n_items) if items is None else items
        rows = np.full(data.n_items, -1)
        rows[items] = np.arange(len(items))
        share = len(data.score) * len(items) // data.n_items
        room = len(items) * n_scores + min(share // _RESPONSES_PER_PATTERN, _MOST_PATTERNS)
        responses = data.starts, data.item, data.score, rows
        starts = np.zeros(data.n_persons + 1, dtype=np.int64)
        given = np.empty(len(data.score), dtype=np.uint32)
        parts = np.zeros((room, 2), dtype=np.uint32)
        for length in _RUN_LENGTHS:
            run, place = np.divmod(np.arange(len(items), dtype=np.uint32), np.uint32(length))
            longer = np.zeros((room, length, n_scores), dtype=np.uint32)
            if count := _find(*responses, run, place, longer, parts, starts, given):
                break
        return cls(len(items), n_scores, parts[:count], starts, given[: starts[-1]].copy())

    def spread(self, by_response: np.ndarray) -> np.ndarray:
        """Sum values (item, score, node) over the responses of each pattern (pattern, node)."""
        singles = self.n_items * self.n_scores
        table = aligned_zeros((len(self.parts), by_response.shape[2]))
        table[:singles] = by_response.reshape(singles, -1)
        _spread(self.parts, singles, table)
        return table

    def collect(self, table: np.ndarray) -> np.ndarray:
        """The transpose of `spread`. Overwrites `table`."""
        singles = self.n_items * self.n_scores
        _collect(self.parts, singles, table)
        return table[:singles].reshape(self.n_items, self.n_scores, -1).copy()

    def tally(self, weights: np.ndarray) -> np.ndarray:
        """The weighted number of persons with each score (item, score)."""
        return self.tallies(weights, np.zeros(len(weights), dtype=np.intp), 1)[:, :, 0]

    def tallies(self, weights: np.ndarray, group: np.ndarray, n_groups: int) -> np.ndarray:
        """The tally of each group (item, score, group)."""
        counts = np.zeros((len(self.parts), n_groups))
        _count(self.starts, self.given, group, weights, counts)
        return self.collect(counts)


@dataclass(frozen=True, eq=False)
class FractionalPatterns(Patterns):
    """Of 0/1 items whose omissions count as a fraction f of a right answer (Lord 1974).

    An omission is a third score, with the log-likelihood f log P + (1 - f) log Q. `shares` has a
    row for each of the three, with its parts of a wrong and of a right answer.
    """

    shares: np.ndarray

    @classmethod
    def with_credit(cls, data: Dataset, fraction: float, items: np.ndarray) -> FractionalPatterns:
        scored = data.with_scores(np.where(data.score == OMITTED, 2, data.score))
        plain = Patterns.of(scored, 3, items)
        return cls(**vars(plain), shares=np.array([[1, 0], [0, 1], [1 - fraction, fraction]]))

    def spread(self, by_response: np.ndarray) -> np.ndarray:
        return super().spread(self.shares @ by_response)

    def collect(self, table: np.ndarray) -> np.ndarray:
        return self.shares.T @ super().collect(table)


@kernel
def _find(
    bounds: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    rows: np.ndarray,
    run: np.ndarray,
    place: np.ndarray,
    longer: np.ndarray,
    parts: np.ndarray,
    starts: np.ndarray,
    given: np.ndarray,
) -> int:
    """Walk a trie of each run. Returns the number of patterns, or 0 if `parts` is too short."""
    n_scores = np.uint32(longer.shape[2])
    count = len(run) * longer.shape[2]
    filled = 0
    for i in range(len(bounds) - 1):
        current_run = np.uint32(len(run))
        pattern = np.uint32(0)
        for r in range(np.uint64(bounds[i]), np.uint64(bounds[i + 1])):
            row = rows[np.uint32(item[r])]
            if score[r] < 0 or row < 0:
                continue
            j, k = np.uint32(row), np.uint32(score[r])
            single = np.uint32(j * n_scores + k)
            if run[j] != current_run or longer.shape[1] == 1:
                current_run, pattern = run[j], single
                filled += 1
            else:
                if longer[pattern, place[j], k] == 0:
                    if count == len(parts):
                        return 0
                    longer[pattern, place[j], k] = count
                    parts[count, 0], parts[count, 1] = pattern, single
                    count += 1
                pattern = longer[pattern, place[j], k]
            given[np.uint64(filled - 1)] = pattern
        starts[i + 1] = filled
    return count


@kernel
def _count(
    starts: np.ndarray,
    given: np.ndarray,
    group: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    for i in range(len(weights)):
        for r in range(starts[i], starts[i + 1]):
            counts[given[r], group[i]] += weights[i]


@kernel
def _spread(parts: np.ndarray, singles: int, table: np.ndarray) -> None:
    for pattern in range(singles, len(parts)):
        whole, first, last = table[pattern], table[parts[pattern, 0]], table[parts[pattern, 1]]
        for q in range(len(whole)):
            whole[q] = first[q] + last[q]


@kernel
def _collect(parts: np.ndarray, singles: int, table: np.ndarray) -> None:
    for pattern in range(len(parts) - 1, singles - 1, -1):
        whole, first, last = table[pattern], table[parts[pattern, 0]], table[parts[pattern, 1]]
        for q in range(len(whole)):
            first[q] += whole[q]
            last[q] += whole[q]
