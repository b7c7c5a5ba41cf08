"""The sum of the outer products of rows, kept as tiles of its lower triangle.

The rows come a few dozen at a time, or in a sparse log three or four. BLAS would spend most of its
time on packing them.
"""

import numpy as np

from itemgaps.models.kernels.jit import inline, subroutine
from itemgaps.models.kernels.simd import TWO_REGISTERS, aligned_zeros, full, load, store

ROWS = 48
"""So many rows of a strip of tiles stay in the CPU's first cache."""

_WIDE, _HIGH = TWO_REGISTERS, 4


def room(width: int, more_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Flat zeros for the rows and for the tiles, of up to this width."""
    stride = stride_of(width)
    rows = aligned_zeros((ROWS + more_rows, stride))
    return rows.ravel(), aligned_zeros((stride, (stride + _WIDE) // 2)).ravel()


@inline
def stride_of(width: int) -> int:
    """The distance between rows. An odd number of cache lines spreads them over the cache."""
    return (width + 15) // 16 * 16 + 8


@subroutine
def add_rows(rows: np.ndarray, count: int, width: int, tiles: np.ndarray) -> None:
    """Add the products of the first `count` rows to the `tiles`, and clear the rows."""
    stride, at = stride_of(width), 0
    for left in range(0, width, _WIDE):
        for top in range(left, width, _HIGH):
            a, b = load(tiles, at, _WIDE), load(tiles, at + _WIDE, _WIDE)
            c, d = load(tiles, at + 2 * _WIDE, _WIDE), load(tiles, at + 3 * _WIDE, _WIDE)
            for row in range(count):
                across, down = load(rows, row * stride + left, _WIDE), row * stride + top
                a += across * rows[np.uint64(down)]
                b += across * rows[np.uint64(down + 1)]
                c += across * rows[np.uint64(down + 2)]
                d += across * rows[np.uint64(down + 3)]
            store(tiles, at, a)
            store(tiles, at + _WIDE, b)
            store(tiles, at + 2 * _WIDE, c)
            store(tiles, at + 3 * _WIDE, d)
            at += _HIGH * _WIDE
    for position in range(0, count * stride, 8):
        store(rows, position, full(0.0, 8))


@subroutine
def scatter(tiles: np.ndarray, width: int, places: np.ndarray, half: np.ndarray) -> None:
    """Move the `tiles` to the rows and columns `places` of `half` plus its transpose. Several
    columns may have one place."""
    at = 0
    for left in range(0, width, _WIDE):
        for a in range(left, width):
            own = at + (a - left) * _WIDE - left
            for b in range(left, min(left + _WIDE, a)):
                half[places[np.uint64(a)], places[np.uint64(b)]] += tiles[np.uint64(own + b)]
            if a < left + _WIDE:
                half[places[a], places[a]] += tiles[own + a] / 2
        at += (width - left + _HIGH - 1) // _HIGH * _HIGH * _WIDE
    for position in range(0, at, 8):
        store(tiles, position, full(0.0, 8))
