"""The equations A = Z'WZ + V^-1 of the random effects: factorisation, solves and A^-1."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import subroutine
from itemgaps.models.mixed import schur, tree
from itemgaps.models.mixed.block import (
    Block,
    laid_out,
    subtract_from_nodes,
    subtract_gram,
    to_border,
)
from itemgaps.models.mixed.pattern import Border
from itemgaps.models.mixed.responses import add_at, add_leverages, add_pairs
from itemgaps.models.mixed.structure import FreeTerms, Levels, sums

if TYPE_CHECKING:
    from itemgaps.models.mixed.probes import Probing


class Equations(NamedTuple):
    """A once the tree is eliminated, in the terms of `tree.py`."""

    weights: np.ndarray  # of the responses
    variance: np.ndarray  # of the levels
    weight: np.ndarray
    root: np.ndarray
    block: Block
    inverse: schur.Inverse
    log_determinant: float  # log |V A|, apart from what is probed


@subroutine
def factorise(
    levels: Levels, weights: np.ndarray, variance: np.ndarray, probing: Probing | None
) -> Equations:
    border, (_, parent, first_node) = levels.border, levels.tree
    weight, root = sums(levels, weights), np.empty(first_node[-1])
    of_tree = tree.eliminate_weights(parent, first_node[1], variance, weight, root)
    entries = np.zeros(border.start[-1])
    for t in range(len(border.slot)):
        add_at(entries, border.slot[t], weights)
    block = _eliminated(levels, border, entries, variance, root)
    inverse, of_border = schur.invert(probing, block, weight[len(root) :], border.column, weights)
    return Equations(weights, variance, weight, root, block, inverse, of_tree + of_border)


@subroutine
def _eliminated(
    levels: Levels, border: Border, entries: np.ndarray, variance: np.ndarray, root: np.ndarray
) -> Block:
    parent = levels.tree.parent
    tree.eliminate_block(parent, border.start, border.in_parent, variance, root, entries)
    return laid_out(border, entries)


@subroutine
def solve(levels: Levels, equations: Equations, vectors: np.ndarray) -> np.ndarray:
    """A^-1 times each row."""
    nodes, (matrix, probed) = _forward(levels, equations, vectors), equations.inverse
    left = to_border(equations.block, nodes)
    tree.leave_to_border(vectors, left)
    crossed = schur.solve_border(matrix, probed, left)
    subtract_from_nodes(equations.block, crossed, nodes)
    solutions = np.empty(vectors.shape)
    tree.pass_down(levels.tree.parent, equations.weight, equations.root, nodes, crossed, solutions)
    return solutions


@subroutine
def solve_one(levels: Levels, equations: Equations, vector: np.ndarray) -> np.ndarray:
    return solve(levels, equations, vector.reshape(1, len(vector)))[0]


@subroutine
def _forward(levels: Levels, equations: Equations, vectors: np.ndarray) -> np.ndarray:
    nodes = np.zeros((len(vectors), len(equations.root)))
    tree.pass_up(levels.tree.parent, equations.weight, equations.root, vectors, nodes)
    return nodes


@subroutine
def leverages(levels: Levels, equations: Equations) -> tuple[np.ndarray, np.ndarray]:
    """Each response's z' A^-1 z, and each level's v - diag(A^-1)."""
    (row_start, parent, _), border = levels.tree, levels.border
    weights, variance, weight, root, block, (matrix, probed), _ = equations
    diagonal, loading = schur.selected(matrix, probed, block)
    spread, explained = np.empty(len(root)), np.empty(len(variance))
    pattern = parent, border.start, border.in_parent
    tree.invert_down(
        *pattern, variance, weight, root, block.entries, diagonal, loading, spread, explained
    )
    leverage = np.zeros(len(weights))
    add_leverages(row_start, border.column, border.slot, spread, diagonal, loading, leverage)
    schur.add_covariances(matrix, probed, border.column, leverage)
    return leverage, explained


def free_information(
    levels: Levels, equations: Equations, free: FreeTerms, vectors: np.ndarray, solved: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """X'PX with P = W - W Z A^-1 Z'W, and X'WZ times the `solved` `vectors`."""
    entries = np.zeros(free.border.start[-1])
    coupling = np.zeros((free.border.width, levels.border.width))
    for column, slot, value in zip(free.border.column, free.border.slot, free.value, strict=True):
        weighted = value * equations.weights
        add_at(entries, slot, weighted)
        for crossed in levels.border.column:
            add_pairs(coupling, column, crossed, weighted)
    block = _eliminated(levels, free.border, entries, equations.variance, equations.root)
    coupling -= block.cross_product(equations.block)
    square = free.products(equations.weights)
    subtract_gram(block, square)
    square += np.tril(square, -1).T - schur.solve_border(*equations.inverse, coupling) @ coupling.T
    through_tree = to_border(block, _forward(levels, equations, vectors))
    return square, through_tree + solved[:, len(equations.root) :] @ coupling.T
