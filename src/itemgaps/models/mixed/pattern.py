"""Where the non-zeros of the mixed-model equations lie.

The *tree* is the factor with the most levels (its levels are the *rows*) and the chain of factors
that nest it. Its block of the equations is eliminated node by node with no fill. All other
factors form the *border*. Levels are numbered through all factors: rows, their ancestors, border.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

# BLAS does about this many multiplications in the time of one in an indexed loop.
_DENSE_ADVANTAGE = 12
NO_PLACES = np.zeros(0, dtype=np.uint32)


class Tree(NamedTuple):
    row_start: np.ndarray  # row j has the responses from row_start[j] to row_start[j + 1]
    parent: np.ndarray  # of each node below the top factor
    first_node: np.ndarray  # factor k has the nodes from first_node[k] to first_node[k + 1]


class Border(NamedTuple):
    """Columns that cross the tree, and the compressed rows of the tree x border block.

    The nodes from `first_dense` on have an entry in every column, and no `entry_column`.
    """

    column: np.ndarray  # [term, response]
    width: int
    slot: np.ndarray  # [term, response] the entry that the response adds to
    start: np.ndarray  # node j has the entries from start[j] to start[j + 1]
    first_dense: int
    entry_column: np.ndarray  # ascending within a node
    in_parent: np.ndarray  # each entry's place within the parent's entries


def lay_out(tree: Tree, column: np.ndarray, width: int) -> Border:
    """A node has the union of its members' columns, or all columns where BLAS is the quicker."""
    first_node = tree.first_node.tolist()
    counts = np.full(first_node[-1], width)
    sizes = tree.row_start[1:] - tree.row_start[:-1]
    owner, members = np.arange(len(sizes)), column
    entries: list[np.ndarray] = []
    places: list[np.ndarray] = []
    for low, high in pairwise(first_node):
        if _better_dense(np.bincount(owner, sizes, high - low) * len(members), width):
            places.append(members)
            break
        counts[low:high], merged, place = _unions(owner.repeat(sizes), members, high - low, width)
        entries.append(merged)
        places.append(place)
        owner, sizes, members = tree.parent[low:high] - high, counts[low:high], merged[np.newaxis]
    start = np.zeros(len(counts) + 1, dtype=np.int64)
    counts.cumsum(out=start[1:])
    row_sizes = tree.row_start[1:] - tree.row_start[:-1]
    slot = places[0] + start[: len(row_sizes)].astype(np.uint32).repeat(row_sizes)
    in_parent = _joined([place[0] for place in places[1:]])
    return Border(column, width, slot, start, first_node[len(entries)], _joined(entries), in_parent)


def _better_dense(counts: np.ndarray, width: int) -> bool:
    """Whether the products of rows with up to `counts` entries are quicker with full rows."""
    counts = np.minimum(counts, width)
    return counts.dot(counts) * _DENSE_ADVANTAGE >= len(counts) * width**2


def _unions(
    owner: np.ndarray, column: np.ndarray, n_owners: int, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each owner's number of columns, those columns, and the place of each input among them."""
    keys = (owner * width + column).ravel()
    if (keys[1:] > keys[:-1]).all():
        place = np.arange(len(keys), dtype=np.uint32)
    else:
        order = keys.argsort(kind="stable")  # quick, as the owners come in runs
        keys = keys.take(order)
        is_new = np.concatenate(([True], keys[1:] != keys[:-1]))
        keys, place = keys[is_new], np.empty(len(keys), dtype=np.uint32)
        place[order] = is_new.cumsum(dtype=np.uint32) - 1
    start = keys.searchsorted(np.arange(n_owners + 1) * width)
    place = place.reshape(column.shape) - start.astype(np.uint32).take(owner)
    return np.diff(start), (keys % width).astype(np.uint32), place


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts) if len(parts) > 1 else parts[0] if parts else NO_PLACES
