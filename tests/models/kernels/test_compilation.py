"""What `kernel` changes in numba's compiler. These fail if an internal that it relies on moves."""

import gc
import sys
import tracemalloc
from typing import NamedTuple

import numba
import numpy as np
import pytest
from llvmlite.binding import ExecutionEngine

from itemgaps.models.kernels.jit import inline, kernel, subroutine
from itemgaps.models.kernels.linalg import add_gram, cholesky, invert_cholesky, product
from itemgaps.models.kernels.loops import dot


class Pair(NamedTuple):
    matrix: np.ndarray
    vector: np.ndarray


def uncached(function):
    compiled = kernel(function)
    compiled._cache.disable()
    return compiled


@pytest.fixture
def pair():
    return Pair(np.arange(3000.0).reshape(3, -1), np.ones(1000))


def test_nested_kernels_become_machine_code_once(monkeypatch):
    @inline
    def double(x):
        return 2 * x

    @uncached
    def filled(size, value):
        return np.full(size, double(value))

    @uncached
    def outer(size):
        return filled(size, 1)[0] + filled(size, 20)[0]

    uncached(lambda: 0)()  # numba's own runtime
    emitted, emit = [], ExecutionEngine.add_module
    monkeypatch.setattr(ExecutionEngine, "add_module", lambda *both: emitted.append(emit(*both)))
    assert outer(3) == 42
    assert len(emitted) == 1
    assert len(filled._subroutine.signatures) == 1 and not filled.signatures
    assert filled(2, 4).tolist() == [8, 8]


def test_arguments_and_their_views_are_not_counted(pair):
    @uncached
    def total(pair):
        whole = 0.0
        for k in range(len(pair.matrix)):
            whole += dot(pair.matrix[k, 1:], pair.vector[1:] if k else pair.matrix[0][1:])
        return whole

    assert total(pair) == pair.matrix[1:, 1:].sum() + (pair.matrix[0, 1:] ** 2).sum()
    [lowered] = total._subroutine.overloads.values()
    assert "NRT_" not in lowered.library.get_llvm_str()


def test_what_outlives_a_call_is_counted_and_nothing_leaks():
    @subroutine
    def row_or_copy(pair, k):
        chosen = pair.matrix[k]
        if k == 1:
            chosen = chosen.copy()
        return chosen

    @uncached
    def mixed(pair, places):
        kept = pair.vector
        for k in range(3):
            own = Pair(pair.matrix.copy(), kept)
            kept = row_or_copy(own if k == 2 else pair, k)[:]
        return Pair(pair.matrix[1:], kept), pair.vector[places], pair.vector

    places = np.arange(50_000)
    pair = Pair(np.outer([1.0, 2.0, 3.0], places), np.ones(len(places)))
    (rows, last), *_ = mixed(pair, places)
    del _
    gc.collect()
    counts = [sys.getrefcount(array) for array in pair]
    tracemalloc.start()
    for _ in range(100):
        mixed(pair, places)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < places.nbytes  # not one array is left
    assert [sys.getrefcount(array) for array in pair] == counts
    assert (rows == pair.matrix[1:]).all() and (last == pair.matrix[2]).all()


def test_a_failed_compilation_leaves_numba_and_python_as_they_were():
    with pytest.raises(numba.TypingError):
        uncached(lambda x: x.no_such_field)(1)
    own = numba.njit(lambda x: x + 1)
    assert own(1) == 2 and gc.isenabled()
    [compiled] = own.overloads.values()
    assert type(compiled.library).__module__.startswith("numba.")


@pytest.mark.parametrize("users_first", [True, False])
def test_a_users_numba_code_shares_functions_with_kernels(users_first):
    @subroutine
    def powers(x, n):
        return dot(np.ones(n), np.full(n, x**n))

    ours, users = uncached(lambda x: powers(x, 3)), numba.njit(lambda x: powers(x, 3))
    for compiled in [users, ours] if users_first else [ours, users]:
        assert compiled(2.0) == 24


def test_numbas_own_compiled_helpers_and_errors_work_in_a_kernel():
    @uncached
    def shortest(values):
        return np.sort(values)[:2].reshape(2, 1)

    assert shortest(np.array([3.0, 1.0, 2.0])).tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="size"):
        shortest(np.ones(1))


def test_the_lapack_routines_agree_with_numpy():
    rows, matrix = np.random.default_rng(0).normal(size=(5, 3)), np.eye(3)
    expected = np.linalg.inv(matrix + 2 * rows.T @ rows)
    add_gram(matrix, rows, 2)
    assert cholesky(matrix)
    invert_cholesky(matrix)
    assert matrix == pytest.approx(expected, rel=1e-12)
    assert not cholesky(-np.eye(3)) and not cholesky(np.full((3, 3), np.nan))
    assert cholesky(np.eye(0))


def test_a_product_agrees_with_numpy(pair):
    both = uncached(lambda a, b, c: (product(a, b, False), product(a, c, True)))
    weights = np.array([1.0, -2.0, 5.0])
    by_row, by_column = both(*pair, weights)
    assert (by_row == pair.matrix @ pair.vector).all()
    assert (by_column == weights @ pair.matrix).all()
