"""A formula's variables on data: a table's columns, or those of a Dataset."""

from dataclasses import replace
from functools import partial

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, Table
from itemgaps.errors import InputError, unknown
from itemgaps.formula.expressions import evaluate
from itemgaps.formula.parse import Formula
from itemgaps.formula.syntax import Node, names_in


def variable_values(formula: Formula, variable: str, columns: Table) -> Column:
    """One variable of the formula."""
    return evaluate(formula.tree(variable, columns), partial(_column, columns))


def with_expressions(data: Dataset, formula: Formula) -> Dataset:
    """`data` with a column for each expression on the right side that it does not hold yet."""
    if not formula.expressions:
        return data
    check_scores_explained(formula)
    present = {*data.persons, *data.items, *data.responses}
    for variable in formula.variables:
        if variable in formula.expressions and variable not in present:
            data = _with_expression(data, variable, formula.expressions[variable])
    return data


def check_scores_explained(formula: Formula) -> None:
    """Refuse an expression on the left side of a model for the item scores."""
    if formula.response in formula.expressions:
        raise InputError(
            f"This model explains the scores as they are, so its left side cannot be "
            f"{formula.response}. Write the scores' name there, in backticks if it is not a plain "
            "word, and recode them beforehand."
        )


def _with_expression(data: Dataset, name: str, tree: Node) -> Dataset:
    """It is computed on the responses, as R would in the long form, which matters to scale()."""
    values, sources = evaluate(tree, data.column), set(names_in(tree))
    if sources <= data.persons.keys():
        return data.with_person_columns({name: _by_owner(values, data.person, data.n_persons)})
    if sources <= data.items.keys():
        return replace(data, items={**data.items, name: _by_owner(values, data.item, data.n_items)})
    return replace(data, responses={**data.responses, name: values})


def _by_owner(values: Column, owner: np.ndarray, count: int) -> Column:
    """The value of each person or item. It is missing for one without responses."""
    if isinstance(values, Factor):
        codes = np.full(count, -1, dtype=np.int32)
        codes[owner] = values.codes
        return Factor(codes, values.levels)
    numbers = np.full(count, np.nan)
    numbers[owner] = values
    return numbers


def _column(columns: Table, name: str) -> Column:
    if name not in columns:
        raise unknown("column", name, columns)
    return columns[name]
