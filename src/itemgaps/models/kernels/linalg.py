"""The BLAS and LAPACK routines that numba lacks, for kernels.

Matrices are C-ordered float64. LAPACK reads them transposed, so its "U" is our lower triangle.
"""

from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from itemgaps.models.kernels.jit import kernel, subroutine

_UPPER, _PLAIN, _TRANSPOSED = np.frombuffer(b"UNT", dtype=np.uint8)


def _pointer(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """To an array's data, or to a copy of a number. Fortran's integers have 32 bits."""
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    if types.unliteral(kind) == types.int64:
        value = builder.trunc(value, cgutils.int32_t)
    return cgutils.alloca_once_value(builder, value)


def _routine(library: str, name: str) -> Any:
    """One of scipy's routines. It takes a tuple of its arguments, and returns what became of the
    last, an integer. It is bound by symbol, which unlike an address lets numba cache callers."""
    symbol = f"itemgaps_{name}"
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(symbol, address)

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        arguments = zip(call.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
        pointers = [_pointer(context, builder, *argument) for argument in arguments]
        kind = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), pointers)
        return builder.load(pointers[-1])

    return intrinsic(lambda _, arguments: (types.int32(arguments), generate))


_dgemv = _routine("blas", "dgemv")
_dsyrk = _routine("blas", "dsyrk")
_dpotrf = _routine("lapack", "dpotrf")
_dpotri = _routine("lapack", "dpotri")


@subroutine
def product(matrix: np.ndarray, vector: np.ndarray, transposed: bool) -> np.ndarray:
    """`matrix @ vector`, or the same for the transpose. Neither may be empty."""
    n, m = matrix.shape
    result = np.empty(m if transposed else n)
    _dgemv((_PLAIN if transposed else _TRANSPOSED, m, n, 1.0, matrix, m, vector, 1, 0.0, result, 1))
    return result


@kernel
def add_gram(target: np.ndarray, rows: np.ndarray, factor: float) -> None:
    """Add `factor * rows' rows` to the lower triangle of `target`."""
    k, n = rows.shape
    if rows.size:
        _dsyrk((_UPPER, _PLAIN, n, k, np.float64(factor), rows, n, 1.0, target, n))


@kernel
def cholesky(matrix: np.ndarray) -> bool:
    """Overwrite the lower triangle with its Cholesky factor. False if not positive definite."""
    n = len(matrix)
    return n == 0 or (_dpotrf((_UPPER, n, matrix, n, 0)) == 0 and np.isfinite(matrix[-1, -1]))


@kernel
def invert_cholesky(factor: np.ndarray) -> None:
    """Overwrite the Cholesky factor of a matrix with the whole inverse of that matrix."""
    if factor.size:
        _dpotri((_UPPER, len(factor), factor, len(factor), 0))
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
