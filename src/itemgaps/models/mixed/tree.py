"""Kernels that pass up or down the tree of A = Z'WZ + V^-1. They allocate nothing.

With accumulated weight W and border row B, a node of variance v has the pivot d = W + 1/v. Its
elimination passes the share s = 1/(v d) of W and B to its parent and takes B'B/d from the border.
`root` is d^-1/2, and `block` holds the entries of B d^-1/2 once the tree is eliminated.
"""

import math

import numpy as np

from itemgaps.models.kernels.jit import kernel
from itemgaps.models.mixed.responses import unsigned


@kernel
def eliminate_weights(
    parent: np.ndarray, n_rows: int, variance: np.ndarray, weight: np.ndarray, root: np.ndarray
) -> float:
    """Accumulate the rows' `weight`, add 1/v to the border's, and fill in `root`.

    Returns log |V A| without the determinant of the border's equations.
    """
    log_determinant = 0.0
    for j in range(n_rows, len(root)):
        weight[j] = 0.0
    for j in range(len(root), len(weight)):
        weight[j] += 1 / variance[j]
        log_determinant += math.log(variance[j])
    for j in range(len(root)):
        share = 1 / (1 + variance[j] * weight[j])
        root[j] = math.sqrt(variance[j] * share)
        log_determinant -= math.log(share)
        if j < len(parent):
            weight[parent[j]] += share * weight[j]
    return log_determinant


@kernel
def eliminate_block(
    parent: np.ndarray,
    start: np.ndarray,
    in_parent: np.ndarray,
    variance: np.ndarray,
    root: np.ndarray,
    block: np.ndarray,
) -> None:
    """Accumulate the rows of B, and scale them."""
    for j in range(len(root)):
        low, size, scale = unsigned(start[j]), unsigned(start[j + 1] - start[j]), root[j]
        if j < len(parent):
            up, share = unsigned(start[parent[j]]), scale * scale / variance[j]
            if low < unsigned(len(in_parent)):
                for e in range(low, low + size):
                    block[up + in_parent[e]] += share * block[e]
            else:
                for e in range(size):
                    block[up + e] += share * block[low + e]
        for e in range(low, low + size):
            block[e] *= scale


@kernel
def pass_up(
    parent: np.ndarray,
    weight: np.ndarray,
    root: np.ndarray,
    vectors: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """The forward half of a solve: each vector's part in the tree, times d^-1/2, from zeros."""
    for k in range(len(vectors)):
        for j in range(len(root)):
            passed = nodes[k, j]
            nodes[k, j] = scaled = (vectors[k, j] - passed) * root[j]
            if j < len(parent):
                nodes[k, unsigned(parent[j])] += passed + weight[j] * root[j] * scaled


@kernel
def leave_to_border(vectors: np.ndarray, taken: np.ndarray) -> None:
    """Turn what the tree has `taken` from each vector's part in the border into what is left."""
    n_nodes = unsigned(vectors.shape[1] - taken.shape[1])
    for k in range(len(vectors)):
        for c in range(unsigned(taken.shape[1])):
            taken[k, c] = vectors[k, n_nodes + c] - taken[k, c]


@kernel
def pass_down(
    parent: np.ndarray,
    weight: np.ndarray,
    root: np.ndarray,
    nodes: np.ndarray,
    crossed: np.ndarray,
    solutions: np.ndarray,
) -> None:
    """The backward half, given the border's solution. `nodes`, less its pull, are overwritten."""
    for k in range(len(nodes)):
        for c in range(crossed.shape[1]):
            solutions[k, unsigned(len(root) + c)] = crossed[k, c]
        for j in range(len(root) - 1, -1, -1):
            above = nodes[k, unsigned(parent[j])] if j < len(parent) else 0.0
            solutions[k, j] = root[j] * (nodes[k, j] - root[j] * weight[j] * above)
            nodes[k, j] = above + solutions[k, j]


@kernel
def invert_down(
    parent: np.ndarray,
    start: np.ndarray,
    in_parent: np.ndarray,
    variance: np.ndarray,
    weight: np.ndarray,
    root: np.ndarray,
    block: np.ndarray,
    diagonal: np.ndarray,
    loading: np.ndarray,
    spread: np.ndarray,
    explained: np.ndarray,
) -> None:
    """Takahashi's recurrence for the entries of A^-1 that the gradient needs.

    With c the border's effects, the sum of a node's and its ancestors' effects is
    r = s r_parent - B c / d + noise of variance 1/d. `loading` comes as `block` times Var(c) and
    becomes -Cov(r, c). `spread` becomes Var(r), and `explained` v - diag(A^-1).
    """
    for c in range(len(diagonal)):
        explained[len(root) + c] = variance[len(root) + c] - diagonal[c]
    for j in range(len(root) - 1, -1, -1):
        low, size, scale = unsigned(start[j]), unsigned(start[j + 1] - start[j]), root[j]
        kept = weight[j] * scale * scale
        own, cross, above = 0.0, 0.0, 0.0
        for e in range(low, low + size):
            loading[e] *= scale
            own += block[e] * loading[e]
        if j < len(parent):
            up, above = unsigned(start[parent[j]]), spread[parent[j]]
            if low < unsigned(len(in_parent)):
                for e in range(low, low + size):
                    cross += block[e] * loading[up + in_parent[e]]
                    loading[e] += (1 - kept) * loading[up + in_parent[e]]
            else:
                for e in range(size):
                    cross += block[low + e] * loading[up + e]
                    loading[low + e] += (1 - kept) * loading[up + e]
        own, cross = own * scale, cross * scale
        spread[j] = scale * scale + own + (1 - kept) * ((1 - kept) * above + 2 * cross)
        explained[j] = kept * (variance[j] - kept * above + 2 * cross) - own
