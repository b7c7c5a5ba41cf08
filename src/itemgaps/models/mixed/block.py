"""The tree x border block B of the equations: compressed rows, and full ones below them."""

from typing import Any, NamedTuple

import numpy as np

from itemgaps.models.kernels.jit import kernel, subroutine
from itemgaps.models.kernels.linalg import add_gram
from itemgaps.models.mixed.pattern import Border
from itemgaps.models.mixed.responses import unsigned


class Block(NamedTuple):
    start: np.ndarray  # of the compressed rows, and then their end
    column: np.ndarray  # of their entries
    entries: np.ndarray  # of all rows
    dense: np.ndarray  # a view of the full rows

    def sparse(self) -> Any:
        """The compressed rows as scipy's matrix."""
        from scipy.sparse import csr_array  # slow to import

        indices = self.column.view(np.int32), self.start.astype(np.int32)
        shape = len(self.start) - 1, self.dense.shape[1]
        return csr_array((self.entries[: len(self.column)], *indices), shape=shape)

    def cross_product(self, other: "Block") -> np.ndarray:
        """B' times another block of the same tree."""
        own, others = len(self.start) - 1, len(other.start) - 1
        low, high = sorted((own, others))
        product = self.dense[high - own :].T @ other.dense[high - others :]
        if own > low:
            product += self.sparse()[low:].T @ other.dense[: high - low]
        if others > low:
            product += self.dense[: high - low].T @ other.sparse()[low:]
        if low:
            product += (self.sparse()[:low].T @ other.sparse()[:low]).toarray()
        return product


@subroutine
def laid_out(border: Border, entries: np.ndarray) -> Block:
    rows = len(border.start) - 1 - border.first_dense
    dense = entries[len(border.entry_column) :].reshape(rows, border.width)
    return Block(border.start[: border.first_dense + 1], border.entry_column, entries, dense)


@subroutine
def subtract_gram(block: Block, square: np.ndarray) -> None:
    """Subtract B'B from the lower triangle of `square`."""
    if len(block.column):
        _subtract_gram(block.start, block.column, block.entries, square)
    add_gram(square, block.dense, -1.0)


@subroutine
def times_symmetric(block: Block, square: np.ndarray) -> np.ndarray:
    """B `square`, at B's own entries."""
    product = np.empty(len(block.entries))
    if len(block.column):
        _times_symmetric(block.start, block.column, block.entries, square, product)
    if block.dense.size:
        np.dot(block.dense, square, product[len(block.column) :].reshape(block.dense.shape))
    return product


@kernel
def _subtract_gram(
    start: np.ndarray, column: np.ndarray, entries: np.ndarray, square: np.ndarray
) -> None:
    for j in range(len(start) - 1):
        for e in range(unsigned(start[j]), unsigned(start[j + 1])):
            row, entry = column[e], entries[e]
            for f in range(unsigned(start[j]), e + unsigned(1)):
                square[row, column[f]] -= entry * entries[f]


@kernel
def _times_symmetric(
    start: np.ndarray,
    column: np.ndarray,
    entries: np.ndarray,
    square: np.ndarray,
    product: np.ndarray,
) -> None:
    """Each number of the lower triangle is fetched once, and serves both of its places."""
    for j in range(len(start) - 1):
        for e in range(unsigned(start[j]), unsigned(start[j + 1])):
            row, entry = column[e], entries[e]
            total = entry * square[row, row]
            for f in range(unsigned(start[j]), e):
                shared = square[row, column[f]]
                total += entries[f] * shared
                product[f] += entry * shared
            product[e] = total


@subroutine
def to_border(block: Block, nodes: np.ndarray) -> np.ndarray:
    """nodes B, for a vector over the nodes in each row."""
    if len(block.start) == 1:
        return np.dot(nodes, block.dense)
    product = np.dot(nodes[:, len(block.start) - 1 :].copy(), block.dense)
    _add_to_border(block.start, block.column, block.entries, nodes, product)
    return product


@subroutine
def subtract_from_nodes(block: Block, columns: np.ndarray, nodes: np.ndarray) -> None:
    """nodes -= columns B', for a vector over the columns in each row."""
    of_dense = np.dot(columns, block.dense.T)
    _subtract_from_nodes(block.start, block.column, block.entries, columns, of_dense, nodes)


@kernel
def _add_to_border(
    start: np.ndarray,
    column: np.ndarray,
    entries: np.ndarray,
    nodes: np.ndarray,
    product: np.ndarray,
) -> None:
    for k in range(len(nodes)):
        for j in range(len(start) - 1):
            factor = nodes[k, j]
            if factor != 0:
                for e in range(unsigned(start[j]), unsigned(start[j + 1])):
                    product[k, column[e]] += factor * entries[e]


@kernel
def _subtract_from_nodes(
    start: np.ndarray,
    column: np.ndarray,
    entries: np.ndarray,
    columns: np.ndarray,
    of_dense: np.ndarray,
    nodes: np.ndarray,
) -> None:
    split = unsigned(len(start) - 1)
    for k in range(len(nodes)):
        for j in range(split):
            total = 0.0
            for e in range(unsigned(start[j]), unsigned(start[j + unsigned(1)])):
                total += entries[e] * columns[k, column[e]]
            nodes[k, j] -= total
        for j in range(unsigned(of_dense.shape[1])):
            nodes[k, split + j] -= of_dense[k, j]
