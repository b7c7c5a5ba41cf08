"""The equations A = Z'WZ + V^-1 of the random effects: factorisation, solves and A^-1.

With accumulated weight W and border row B, a node of variance v has the pivot d = W + 1/v. Its
elimination passes the share s = 1/(v d) of W and B to its parent and takes B'B/d from the border.
"""

from typing import NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import inline, subroutine
from itemgaps.models.kernels.linalg import add_gram
from itemgaps.models.mixed.pattern import Border, Tree

unsigned = np.uint64  # an index that numba need not check for wrap-around


class Reduced(NamedTuple):
    """The equations once the tree is eliminated."""

    weight: np.ndarray  # W of each node
    root: np.ndarray  # d^-1/2
    block: np.ndarray  # the entries of B d^-1/2
    schur: np.ndarray  # the border's lower triangle, without V^-1


@subroutine
def level_sums(tree: Tree, border: Border, values: np.ndarray) -> np.ndarray:
    """Z' values, with one spare place at the end."""
    n_nodes = len(tree.parent)
    sums = _row_sums(tree, values, tree.first_level[-1] + 1)
    for j in range(tree.first_level[tree.depth - 1]):
        sums[tree.parent[j]] += sums[j]
    crossed = sums[n_nodes:]
    for t in range(len(border.column) - len(border.value)):
        column = border.column[t]
        for i in range(len(values)):
            crossed[column[i]] += values[i]
    return sums[:-1]


@subroutine
def _row_sums(tree: Tree, values: np.ndarray, size: int) -> np.ndarray:
    sums, row_start = np.zeros(size), tree.row_start
    for j in range(len(row_start) - 1):
        total = 0.0
        for i in range(unsigned(row_start[j]), unsigned(row_start[j + 1])):
            total += values[i]
        sums[j] = total
    return sums


@subroutine
def spread_rows(tree: Tree, by_row: np.ndarray) -> np.ndarray:
    """Each response's value of its row."""
    row_start = tree.row_start
    values = np.empty(row_start[-1])
    for j in range(len(row_start) - 1):
        value = by_row[j]
        for i in range(unsigned(row_start[j]), unsigned(row_start[j + 1])):
            values[i] = value
    return values


@subroutine
def accumulate_down(tree: Tree, effects: np.ndarray) -> None:
    """Add to each node's effect those of its ancestors."""
    for j in range(tree.first_level[tree.depth - 1] - 1, -1, -1):
        effects[j] += effects[tree.parent[j]]


@inline
def _add_row(
    block: np.ndarray,
    low: int,
    high: int,
    places: np.ndarray,
    factor: float,
    target: np.ndarray,
    offset: int,
    size: int,
) -> None:
    """target[offset + places] += factor * block[low:high]; the places lie below `size`."""
    source, to = unsigned(low), unsigned(offset)
    if high - low == size:
        for e in range(unsigned(size)):
            target[to + e] += factor * block[source + e]
    else:
        for e in range(source, unsigned(high)):
            target[to + places[e]] += factor * block[e]


@inline
def _dot_row(
    block: np.ndarray,
    low: int,
    high: int,
    places: np.ndarray,
    other: np.ndarray,
    offset: int,
    size: int,
) -> float:
    """block[low:high] . other[offset + places]; the places lie below `size`."""
    source, at, total = unsigned(low), unsigned(offset), 0.0
    if high - low == size:
        for e in range(unsigned(size)):
            total += block[source + e] * other[at + e]
    else:
        for e in range(source, unsigned(high)):
            total += block[e] * other[at + places[e]]
    return total


@subroutine
def _assemble(border: Border, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows x border and border x border blocks of the weighted cross-product."""
    block = np.zeros(len(border.entry_column))
    square = np.zeros((border.width, border.width))
    n_random, diagonal = len(border.column) - len(border.value), np.zeros(border.width)
    for t in range(len(border.column)):
        column, slot = border.column[t], border.slot[t]
        weighted = weights if t < n_random else weights * border.value[t - n_random]
        squared = weights if t < n_random else weighted * border.value[t - n_random]
        for i in range(len(weights)):
            block[slot[i]] += weighted[i]
            diagonal[column[i]] += squared[i]
        for s in range(t):
            earlier = border.column[s]
            product = weighted if s < n_random else weighted * border.value[s - n_random]
            for i in range(len(weights)):
                square[column[i], earlier[i]] += product[i]
    for c in range(border.width):
        square[c, c] += diagonal[c]
    return block, square


@subroutine
def eliminate(tree: Tree, border: Border, weights: np.ndarray, variances: np.ndarray) -> Reduced:
    """Form the equations at the responses' `weights` and eliminate the tree."""
    block, schur = _assemble(border, weights)
    start, in_parent, parent = border.start, border.in_parent, tree.parent
    weight, root = _row_sums(tree, weights, len(parent) + 1), np.empty(len(parent))
    for k in range(tree.depth):
        for j in range(tree.first_level[k], tree.first_level[k + 1]):
            share, up = 1 / (1 + variances[k] * weight[j]), parent[j]
            weight[up] += share * weight[j]
            if k + 1 < tree.depth:
                size = start[up + 1] - start[up]
                _add_row(block, start[j], start[j + 1], in_parent, share, block, start[up], size)
            root[j] = scale = np.sqrt(variances[k] * share)
            for e in range(unsigned(start[j]), unsigned(start[j + 1])):
                block[e] *= scale
        _subtract_gram(border, block, tree.first_level[k], tree.first_level[k + 1], schur)
    return Reduced(weight, root, block, schur)


@subroutine
def _subtract_gram(
    border: Border, block: np.ndarray, low: int, high: int, schur: np.ndarray
) -> None:
    """The Schur product of the nodes from `low` to `high`, in dense or sparse form."""
    start, index, width = border.start, border.entry_column, border.width
    if start[high] - start[low] == (high - low) * width:
        add_gram(schur, block[start[low] : start[high]].reshape(high - low, width), -1.0)
        return
    flat = schur.reshape(width * width)
    for j in range(low, high):
        for e in range(start[j], start[j + 1]):
            _add_row(block, start[j], e + 1, index, -block[e], flat, index[e] * width, width)


@subroutine
def forward(
    tree: Tree, border: Border, reduced: Reduced, vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Eliminate the tree from a right-hand side: its nodes' part times d^-1/2, and the border's."""
    start, index, width, parent = border.start, border.entry_column, border.width, tree.parent
    weight, root, block, _ = reduced
    nodes = np.empty(len(parent))
    passed = np.zeros(len(parent) + 1)
    crossed = np.zeros(width)
    for c in range(len(vector) - len(parent)):
        crossed[c] = vector[len(parent) + c]
    for j in range(len(parent)):
        nodes[j] = scaled = (vector[j] - passed[j]) * root[j]
        passed[parent[j]] += passed[j] + weight[j] * root[j] * scaled
        if scaled != 0:
            _add_row(block, start[j], start[j + 1], index, -scaled, crossed, 0, width)
    return nodes, crossed


@subroutine
def solve(
    tree: Tree, border: Border, reduced: Reduced, inverse: np.ndarray, vector: np.ndarray
) -> np.ndarray:
    """A^-1 vector, given the `inverse` of the border's Schur complement."""
    start, index, width, parent = border.start, border.entry_column, border.width, tree.parent
    weight, root, block, _ = reduced
    nodes, crossed = forward(tree, border, reduced, vector)
    n_nodes = len(parent)
    solution, above = np.zeros(len(vector)), np.zeros(n_nodes + 1)
    flat = inverse.reshape(width * width)
    for c in range(width):
        solution[n_nodes + c] = _dot_row(flat, c * width, (c + 1) * width, index, crossed, 0, width)
    for j in range(n_nodes - 1, -1, -1):
        coupled = _dot_row(block, start[j], start[j + 1], index, solution, n_nodes, width)
        solution[j] = root[j] * (nodes[j] - coupled - root[j] * weight[j] * above[parent[j]])
        above[j] = above[parent[j]] + solution[j]
    return solution


@subroutine
def _times_inverse(
    border: Border, block: np.ndarray, low: int, high: int, inverse: np.ndarray, out: np.ndarray
) -> None:
    """The rows from `low` to `high` times `inverse`, at their entries, in dense or sparse form."""
    start, index, width = border.start, border.entry_column, border.width
    if width > 0 and start[high] - start[low] == (high - low) * width:
        rows = block[start[low] : start[high]].reshape(high - low, width)
        np.dot(rows, inverse, out[start[low] : start[high]].reshape(high - low, width))
        return
    flat = inverse.reshape(width * width)
    for j in range(low, high):
        for e in range(start[j], start[j + 1]):
            out[e] = _dot_row(block, start[j], start[j + 1], index, flat, index[e] * width, width)


@subroutine
def selected_inverse(
    tree: Tree, border: Border, reduced: Reduced, inverse: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each response's leverage z' A^-1 z, and each level's v - diag(A^-1).

    Takahashi's recurrence, down the tree. With c the border's effects, the sum of a node's and its
    ancestors' effects is r = s r_parent - B c / d + noise of variance 1/d.
    """
    start, in_parent, parent = border.start, border.in_parent, tree.parent
    weight, root, block, _ = reduced
    loading = np.empty(len(block))  # -Cov(r, c)
    spread = np.zeros(len(parent) + 1)  # Var(r)
    explained = np.empty(tree.first_level[-1])
    for k in range(tree.depth - 1, -1, -1):
        _times_inverse(
            border, block, tree.first_level[k], tree.first_level[k + 1], inverse, loading
        )
        for j in range(tree.first_level[k], tree.first_level[k + 1]):
            low = start[j]
            high = start[j + 1]
            up = parent[j]
            scale = root[j]
            kept = weight[j] * scale**2
            own = scale**2 * _dot_row(block, low, high, in_parent, loading, low, high - low)
            for e in range(unsigned(low), unsigned(high)):
                loading[e] *= scale
            cross = 0.0
            if k + 1 < tree.depth:
                size = start[up + 1] - start[up]
                cross = scale * _dot_row(block, low, high, in_parent, loading, start[up], size)
                for e in range(unsigned(low), unsigned(high)):
                    loading[e] += (1 - kept) * loading[unsigned(start[up]) + in_parent[e]]
            spread[j] = scale**2 + own + (1 - kept) * ((1 - kept) * spread[up] + 2 * cross)
            explained[j] = kept * (variances[k] - kept * spread[up] + 2 * cross) - own
    for k in range(tree.depth, len(variances)):
        for j in range(tree.first_level[k], tree.first_level[k + 1]):
            explained[j] = variances[k] - inverse[j - len(parent), j - len(parent)]
    return _leverages(tree, border, spread, loading, inverse), explained


@subroutine
def _leverages(
    tree: Tree, border: Border, spread: np.ndarray, loading: np.ndarray, inverse: np.ndarray
) -> np.ndarray:
    leverage, diagonal = spread_rows(tree, spread), np.empty(border.width)
    for c in range(border.width):
        diagonal[c] = inverse[c, c]
    for t in range(len(border.column)):
        column, slot = border.column[t], border.slot[t]
        for i in range(len(leverage)):
            leverage[i] += diagonal[column[i]] - 2 * loading[slot[i]]
        for s in range(t):
            earlier = border.column[s]
            for i in range(len(leverage)):
                leverage[i] += 2 * inverse[column[i], earlier[i]]
    return leverage
