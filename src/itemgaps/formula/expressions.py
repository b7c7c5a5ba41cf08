"""Expressions such as `log(age)` or `I(ses > 0)`, computed by R's rules."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from itemgaps.data.dataset import Column, Factor, is_missing
from itemgaps.errors import InputError, unknown
from itemgaps.formula.coding import as_factor
from itemgaps.formula.syntax import Call, Chain, Constant, Name, Node, names_in
from itemgaps.wording import counted

Lookup = Callable[[str], Column]


class _Logical(NamedTuple):
    """1 for TRUE, 0 for FALSE and NaN where unknown. It counts as a number, or as two levels."""

    values: np.ndarray


_Value = Column | _Logical | str


def _standardised(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    if len(known) < 2 or known.min() == known.max():
        return np.full_like(values, np.nan)
    return (values - known.mean()) / known.std(ddof=1)


def _either(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """One TRUE decides, even if the other side is unknown."""
    return np.where((abs(left) > 0) | (abs(right) > 0), 1.0, abs(left + right))


def _negated(values: np.ndarray) -> np.ndarray:
    return 1 - np.sign(abs(values))


def _both(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return _negated(_either(_negated(left), _negated(right)))


AS_FACTOR = ("factor", "as.factor", "C")
_AS_IS = ("", "I")
_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "scale": _standardised,
}
_SIGNS = {"+": np.positive, "-": np.negative}
_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_CONNECTIVES = {"&": _both, "|": _either}


def check(node: Node) -> None:
    """Refuse a function or an operator that expressions do not have."""
    match node:
        case Call(function, argument):
            if function not in (*AS_FACTOR, *_AS_IS, *_FUNCTIONS, *_SIGNS, "!"):
                raise InputError(
                    f"There is no function {function}(). A formula may use I, factor, "
                    f"{', '.join(_FUNCTIONS)}. For anything else add a column to the data."
                )
            check(argument)
        case Chain(first, steps):
            check(first)
            for operator, operand in steps:
                if operator not in (*_ARITHMETIC, *_COMPARISONS, *_CONNECTIVES):
                    raise InputError(f"{operator} has no meaning in the expression {node}.")
                check(operand)


def evaluate(node: Node, lookup: Lookup) -> Column:
    """An expression's value in each row. A comparison has the levels FALSE and TRUE."""
    return _column(_checked_value(node, lookup), node)


def evaluate_numbers(node: Node, lookup: Lookup) -> np.ndarray:
    """An expression's value in each row as a number. A comparison is 0 or 1."""
    return _numbers(_checked_value(node, lookup), node)


def _checked_value(node: Node, lookup: Lookup) -> _Value:
    """The value, which may be missing only in rows that lack one of its columns."""
    columns = {name: lookup(name) for name in names_in(node)}
    with np.errstate(all="ignore"):
        value = _value(node, columns.__getitem__)
    column = _column(value, node)
    lacking = np.any([is_missing(source) for source in columns.values()], axis=0)
    undefined = is_missing(column) & ~lacking
    if not isinstance(column, Factor):
        undefined |= np.isinf(column)
    if undefined.any():
        raise InputError(f"{node} is infinite or undefined in {counted(undefined.sum(), 'row')}.")
    return value


def _value(node: Node, lookup: Lookup) -> _Value:
    match node:
        case Name(name):
            return lookup(name)
        case Constant(str(text)):
            return text
        case Constant(number):
            values = np.array(number, dtype=float)
            return _Logical(values) if isinstance(number, bool) else values
        case Call(_, argument):
            return _applied(node, _value(argument, lookup))
    value = _value(node.first, lookup)
    for operator, operand in node.steps:
        value = _combined(value, operator, _value(operand, lookup), node)
    return value


def _applied(call: Call, value: _Value) -> _Value:
    if call.function in _AS_IS:
        return value
    if call.function in AS_FACTOR:
        column = _column(value, call)
        return as_factor(column if isinstance(column, Factor) else _finite(column))
    if call.function == "!":
        return _Logical(_negated(_numbers(value, call)))
    return (_FUNCTIONS | _SIGNS)[call.function](_numbers(value, call))


def _finite(values: np.ndarray) -> np.ndarray:
    """Infinity is no category."""
    return np.where(np.isinf(values), np.nan, values)


def _combined(left: _Value, operator: str, right: _Value, node: Node) -> _Value:
    if operator in ("==", "!="):
        for column, level in (left, right), (right, left):
            if isinstance(column, Factor) and isinstance(level, str):
                left, right = _level_codes(column, level, node)
    one, other = _numbers(left, node), _numbers(right, node)
    if operator in _ARITHMETIC:
        return _ARITHMETIC[operator](one, other)
    if operator in _CONNECTIVES:
        return _Logical(_CONNECTIVES[operator](one, other))
    unknown_rows = np.isnan(one) | np.isnan(other)
    return _Logical(np.where(unknown_rows, np.nan, _COMPARISONS[operator](one, other)))


def _level_codes(column: Factor, level: str, node: Node) -> tuple[np.ndarray, np.ndarray]:
    """The column and one of its levels, as numbers that can be compared."""
    if level not in column.levels:
        raise InputError(f"In {node}: {unknown('value', level, column.levels)}")
    codes = np.where(is_missing(column), np.nan, column.codes)
    return codes, np.array(column.levels.index(level), dtype=float)


def _numbers(value: _Value, node: Node) -> np.ndarray:
    if isinstance(value, Factor | str):
        raise InputError(
            f"{node} needs numbers, but holds text or categories. A column of text can only be "
            'compared with one of its values, as in I(sex == "F").'
        )
    return value.values if isinstance(value, _Logical) else np.asarray(value, dtype=float)


def _column(value: _Value, node: Node) -> Column:
    if isinstance(value, _Logical):
        return Factor(np.nan_to_num(value.values, nan=-1).astype(np.int32), ("FALSE", "TRUE"))
    return value if isinstance(value, Factor) else _numbers(value, node)
