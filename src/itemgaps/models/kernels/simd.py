"""Short vectors of floats that stay in registers, for kernels.

A person's grid has only some dozens of nodes. On loops that short, the compiler's own
vectorisation spends most of its time on setting up. LLVM maps these vectors to any CPU.
Arrays must be C-ordered float64, and are addressed by flat position without a bounds check.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

TWO_REGISTERS = 16 if binding.get_host_cpu_features().get("avx512f") else 8
"""The lanes of a vector of which a kernel can hold four, and still have registers to spare."""

_CONTRACT = ("contract",)
_TAYLOR = [1 / math.factorial(k) for k in range(12)]
# The floor keeps the product of two exponentials clear of slow subnormal numbers.
_LOWEST_EXPONENT = -300.0
# Adding this to a whole number puts that number in the lowest bits of the float.
_ROUNDER = 1.5 * 2.0**52


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.llvm = ir.VectorType(ir.DoubleType(), lanes)
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def aligned_zeros(shape: tuple[int, int]) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(shape)


def _address(context: Any, builder: Any, call: Any, values: Any, vector: Vector) -> Any:
    data = context.make_array(call.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.llvm.as_pointer())


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _broadcast(builder: Any, value: Any, vector: Vector) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(vector.llvm(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * vector.lanes)


def _larger(builder: Any, a: Any, b: Any, flags: Any = ()) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    """The `lanes` (a constant) numbers from a flat position on."""
    vector = Vector(lanes.literal_value)

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, call, values, vector), align=8)

    return vector(array, types.intp, lanes), generate


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, call, values, vector), align=8)

    return types.void(array, types.intp, vector), generate


@intrinsic
def four_times(_: Any, vector: Any) -> Any:
    """The lanes of a vector, repeated four times over."""
    lanes = list(range(vector.lanes)) * 4
    return Vector(len(lanes))(vector), lambda _, builder, __, v: _shuffle(builder, v[0], lanes)


@intrinsic(prefer_literal=True)
def full(_: Any, value: Any, lanes: Any) -> Any:
    """One number in each of `lanes` (a constant) lanes."""
    vector = Vector(lanes.literal_value)
    return vector(types.float64, lanes), lambda _, builder, __, v: _broadcast(builder, v[0], vector)


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """exp(x) = 2^k exp(x - k log 2) for x <= 0, with a Taylor series that is exact to 1e-14."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=_CONTRACT), c, flags=_CONTRACT)

        def constant(value: float) -> Any:
            return vector.llvm([value] * vector.lanes)

        x = _larger(builder, values[0], constant(_LOWEST_EXPONENT))
        rint = ir.FunctionType(vector.llvm, [vector.llvm])
        nearest = get_or_insert_function(builder.module, rint, f"llvm.rint.v{vector.lanes}f64")
        power = builder.call(nearest, [builder.fmul(x, constant(1 / math.log(2)))])
        rest = multiply_add(power, constant(-math.log(2)), x)
        series = constant(_TAYLOR[-1])
        for coefficient in _TAYLOR[-2::-1]:
            series = multiply_add(series, rest, constant(coefficient))
        bits = ir.VectorType(ir.IntType(64), vector.lanes)
        integer = builder.bitcast(builder.fadd(power, constant(_ROUNDER)), bits)
        exponent = builder.shl(integer, bits([52] * vector.lanes))
        return builder.bitcast(builder.add(builder.bitcast(series, bits), exponent), vector.llvm)

    return vector(vector), generate


def _lanewise_signature(a: Any, b: Any) -> Any:
    """That of an operation on two vectors, or on a vector and a float."""
    vector = a if isinstance(a, Vector) else b
    if not isinstance(vector, Vector):
        return None
    return vector(*(x if x == vector else types.float64 for x in (a, b)))


def _lanewise(combine: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        vectors = (_broadcast(builder, value, call.return_type) for value in values)
        return combine(builder, *vectors, flags=_CONTRACT)

    return generate


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise_signature(a, b), _lanewise(_larger)


def _across(combine: Callable[..., Any]) -> Any:
    """An operation that folds a vector's lanes into one float."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        value = values[0]
        while (half := value.type.count // 2) > 0:
            parts = [_shuffle(builder, value, list(range(k, k + half))) for k in (0, half)]
            value = combine(builder, *parts)
        return builder.extract_element(value, ir.IntType(32)(0))

    @intrinsic
    def operation(_: Any, vector: Any) -> Any:
        return types.float64(vector), generate

    return operation


def _define(symbols: tuple[Any, ...], combine: Callable[..., Any]) -> None:
    for symbol in symbols:
        type_callable(symbol)(lambda _: _lanewise_signature)
        for pair in (Vector, Vector), (Vector, types.Float), (types.Float, Vector):
            lower_builtin(symbol, *pair)(_lanewise(combine))


largest = _across(_larger)
total = _across(ir.IRBuilder.fadd)
_define((operator.add, operator.iadd), ir.IRBuilder.fadd)
_define((operator.sub, operator.isub), ir.IRBuilder.fsub)
_define((operator.mul, operator.imul), ir.IRBuilder.fmul)
