"""Where the non-zeros of the mixed-model equations lie.

The *tree* is the factor with the most levels (its levels are the *rows*) and the chain of factors
that nest it. Its block of the equations is eliminated node by node with no fill. All other
factors form the *border*, whose Schur complement is one dense matrix.
"""

from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import kernel, subroutine

# BLAS does about this many multiplications in the time of one in an indexed loop.
_DENSE_ADVANTAGE = 12


class Tree(NamedTuple):
    """Levels are numbered through all factors: rows, their ancestors, then the border."""

    row_start: np.ndarray  # row j has the responses from row_start[j] to row_start[j + 1]
    parent: np.ndarray  # each node's parent; the top factor's is len(parent), a root with no effect
    first_level: np.ndarray  # factor k has the levels from first_level[k] to first_level[k + 1]
    depth: int  # the number of factors in the tree


class Border(NamedTuple):
    """Columns that cross the tree, and the compressed rows of the tree x border block."""

    column: np.ndarray  # [term, response]; the random terms come first
    value: np.ndarray  # [fixed term, response]; the values of random terms are 1
    width: int
    slot: np.ndarray  # [term, response] the entry that the response adds to
    start: np.ndarray  # node j has the entries from start[j] to start[j + 1]
    entry_column: np.ndarray  # each entry's column, ascending within a node
    in_parent: np.ndarray  # each entry's place within the parent's entries


@kernel
def border_pattern(tree: Tree, column: np.ndarray, value: np.ndarray, width: int) -> Border:
    """Lay out the block. A factor's rows are stored in full where BLAS would be the quicker."""
    n_nodes = len(tree.parent)
    start = np.zeros(n_nodes + 1, dtype=np.int64)
    index = np.empty(0, dtype=np.uint32)
    in_parent = np.empty(0, dtype=np.uint32)
    slot = np.empty(column.shape, dtype=np.uint32)

    # Each row of a factor is the union of its members: runs of columns from the factor below.
    run_start = tree.row_start
    run_owner = np.arange(tree.first_level[1])
    run_column = column
    for k in range(tree.depth):
        low, high = tree.first_level[k], tree.first_level[k + 1]
        counts, merged, place = _unions(run_start, run_owner, run_column, high - low, width)
        for j in range(low, high):
            start[j + 1] = start[j] + counts[j - low]
        if k == 0:
            slot = place
            for t in range(len(column)):
                for j in range(high):
                    for i in range(np.uint64(run_start[j]), np.uint64(run_start[j + 1])):
                        slot[t, i] += np.uint32(start[j])
        else:
            in_parent = np.concatenate((in_parent, place[0]))
        index = np.concatenate((index, merged))
        run_start = start[low : high + 1] - start[low]
        run_owner = tree.parent[low:high] - high
        run_column = merged.reshape(1, len(merged))
    return Border(column, value, width, slot, start, index, in_parent)


@subroutine
def _unions(
    run_start: np.ndarray, owner: np.ndarray, column: np.ndarray, n_owners: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each owner's number of columns, those columns, and the place of each input among them."""
    counts = np.zeros(n_owners, dtype=np.int64)
    for run in range(len(owner)):
        counts[owner[run]] += (run_start[run + 1] - run_start[run]) * len(column)
    work = 0.0
    for count in counts:
        work += min(float(count), float(width)) ** 2
    if work * _DENSE_ADVANTAGE >= n_owners * float(width) ** 2:
        merged = np.empty(n_owners * width, dtype=np.uint32)
        for j in range(n_owners):
            counts[j] = width
            for c in range(width):
                merged[j * width + c] = c
        return counts, merged, column.copy()
    return _sparse_unions(run_start, owner, column, n_owners, width)


@subroutine
def _sparse_unions(
    run_start: np.ndarray, owner: np.ndarray, column: np.ndarray, n_owners: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first_run, next_run = np.full(n_owners, -1), np.empty_like(owner)
    for run in range(len(owner)):
        next_run[run], first_run[owner[run]] = first_run[owner[run]], run
    counts = np.zeros(n_owners, dtype=np.int64)
    merged, place = np.empty(column.size, dtype=np.uint32), np.empty_like(column)
    seen_by, place_of = np.full(width, -1), np.zeros(width, dtype=np.uint32)
    end = 0
    for j in range(n_owners):
        run = first_run[j]
        while run >= 0:
            for t in range(len(column)):
                for i in range(run_start[run], run_start[run + 1]):
                    seen_by[column[t, i]] = j
            run = next_run[run]
        for c in range(width):
            if seen_by[c] == j:
                merged[end], place_of[c] = c, counts[j]
                counts[j] += 1
                end += 1
        run = first_run[j]
        while run >= 0:
            for t in range(len(column)):
                for i in range(run_start[run], run_start[run + 1]):
                    place[t, i] = place_of[column[t, i]]
            run = next_run[run]
    return counts, merged[:end].copy(), place
