"""The BLAS and LAPACK routines that numba lacks, for kernels.

Matrices are C-ordered float64. LAPACK reads them transposed, so its "U" is our lower triangle.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from itemgaps.models.kernels.jit import kernel, subroutine


def _routine(library: str, name: str, arguments: int) -> Any:
    """Bind one of scipy's routines by symbol, which unlike a pointer lets numba cache callers."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"itemgaps_{name}", address)
    return types.ExternalFunction(f"itemgaps_{name}", types.void(*[types.voidptr] * arguments))


_dgemv = _routine("blas", "dgemv", 11)
_dsyrk = _routine("blas", "dsyrk", 10)
_dpotrf = _routine("lapack", "dpotrf", 5)
_dpotri = _routine("lapack", "dpotri", 5)

_UPPER = np.array([ord("U")], dtype=np.uint8)
_PLAIN = np.array([ord("N")], dtype=np.uint8)
_TRANSPOSED = np.array([ord("T")], dtype=np.uint8)


@subroutine
def product(matrix: np.ndarray, vector: np.ndarray, transposed: bool) -> np.ndarray:
    """`matrix @ vector`, or the same for the transpose. Neither may be empty."""
    result = np.empty(matrix.shape[1] if transposed else matrix.shape[0])
    sizes = np.array([matrix.shape[1], matrix.shape[0], 1], dtype=np.int32)
    scalars = np.array([1.0, 0.0])
    way = _PLAIN.ctypes if transposed else _TRANSPOSED.ctypes
    m, n, one = sizes.ctypes, sizes[1:].ctypes, sizes[2:].ctypes
    alpha, beta = scalars.ctypes, scalars[1:].ctypes
    _dgemv(way, m, n, alpha, matrix.ctypes, m, vector.ctypes, one, beta, result.ctypes, one)
    return result


@kernel
def add_gram(target: np.ndarray, rows: np.ndarray, factor: float) -> None:
    """Add `factor * rows' rows` to the lower triangle of `target`."""
    if rows.size == 0:
        return
    sizes = np.array([rows.shape[1], rows.shape[0]], dtype=np.int32)
    scalars = np.array([factor, 1.0])
    n, k = sizes.ctypes, sizes[1:].ctypes
    alpha, beta = scalars.ctypes, scalars[1:].ctypes
    _dsyrk(_UPPER.ctypes, _PLAIN.ctypes, n, k, alpha, rows.ctypes, n, beta, target.ctypes, n)


@kernel
def cholesky(matrix: np.ndarray) -> bool:
    """Overwrite the lower triangle with its Cholesky factor. False if not positive definite."""
    if matrix.size == 0:
        return True
    sizes = np.array([len(matrix), 0], dtype=np.int32)
    _dpotrf(_UPPER.ctypes, sizes.ctypes, matrix.ctypes, sizes.ctypes, sizes[1:].ctypes)
    return sizes[1] == 0 and np.isfinite(matrix[-1, -1])


@kernel
def invert_cholesky(factor: np.ndarray) -> None:
    """Overwrite the Cholesky factor of a matrix with the whole inverse of that matrix."""
    if factor.size == 0:
        return
    sizes = np.array([len(factor), 0], dtype=np.int32)
    _dpotri(_UPPER.ctypes, sizes.ctypes, factor.ctypes, sizes.ctypes, sizes[1:].ctypes)
    for i in range(len(factor)):
        for j in range(i):
            factor[j, i] = factor[i, j]


@kernel
def solve_lower(factor: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with `L^-1 vector`."""
    for i in range(len(vector)):
        total = vector[i]
        for j in range(i):
            total -= factor[i, j] * vector[j]
        vector[i] = total / factor[i, i]


@kernel
def solve_upper(factor: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with `L'^-1 vector`."""
    for i in range(len(vector) - 1, -1, -1):
        solved = vector[i] / factor[i, i]
        vector[i] = solved
        for j in range(i):
            vector[j] -= factor[i, j] * solved
