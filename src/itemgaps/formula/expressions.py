"""Expressions in a formula, such as `log(age)` or `factor(grade)`, as columns of a Dataset."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Column, Dataset, Factor
from itemgaps.errors import InputError
from itemgaps.formula.matrix import as_factor
from itemgaps.formula.parse import Formula

_CALL = re.compile(r"([\w.]+)\((.*)\)")
_NAME = re.compile(r"`([^`]+)`|(?<![\w.'\"])([^\W\d][\w.]*)(?![\w.]|\s*[('\"]|\s*=[^=])")
_AS_FACTOR = {"factor", "as.factor", "C"}
_NUMERIC: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "I": lambda x: x,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "scale": lambda x: (x - np.nanmean(x)) / np.nanstd(x, ddof=1),
}


def source_columns(formula: Formula, available: Collection[str]) -> list[str]:
    """The names of the columns that the right-hand side reads."""
    names = [
        name
        for variable in formula.variables
        for name in ([variable] if variable in available else _mentioned(variable))
    ]
    return list(dict.fromkeys(names))


def with_expressions(data: Dataset, formula: Formula) -> Dataset:
    """`data` with a response column for each expression in the formula."""
    present = {*data.persons, *data.items, *data.responses}
    derived = {name: _evaluate(name, data) for name in formula.variables if name not in present}
    return replace(data, responses={**data.responses, **derived}) if derived else data


def _mentioned(expression: str) -> list[str]:
    if not _CALL.fullmatch(expression):
        return [expression]
    return [quoted or plain for quoted, plain in _NAME.findall(expression)]


def _evaluate(expression: str, data: Dataset) -> Column:
    call = _CALL.fullmatch(expression)
    if call is None:
        return data.column(expression)
    if call[1] in _AS_FACTOR and _NAME.fullmatch(call[2]):
        return as_factor(data.column(call[2].strip("`")))
    if call[1] not in _NUMERIC or "," in call[2]:
        raise InputError(
            f"Cannot compute {expression!r}. A formula may use factor(x) and, with one argument, "
            f"{', '.join(_NUMERIC)}. For anything else add a column to the data."
        )
    values = _arithmetic(expression, data)
    known = data.complete(_mentioned(expression))
    if undefined := np.count_nonzero(known & ~np.isfinite(values)):
        raise InputError(f"{expression!r} is infinite or undefined in {undefined:,} rows.")
    return np.where(known, values, np.nan)


def _arithmetic(expression: str, data: Dataset) -> np.ndarray:
    from formulaic import model_matrix
    from formulaic.errors import FormulaicError

    columns = {name: data.column(name) for name in _mentioned(expression)}
    if text := [name for name, column in columns.items() if isinstance(column, Factor)]:
        raise InputError(f"{expression!r} needs numbers, but {text[0]!r} holds text.")
    quoted = _NAME.sub(lambda name: f"`{name[1] or name[2]}`", expression).replace("^", "**")
    try:
        with np.errstate(all="ignore"):
            matrix = model_matrix(
                f"0 + {quoted}", pd.DataFrame(columns), context=_NUMERIC, na_action="ignore"
            )
    except FormulaicError as error:
        raise InputError(f"Cannot compute {expression!r}: {error}") from None
    return matrix.to_numpy(float)[:, -1]
