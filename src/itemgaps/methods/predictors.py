"""The covariates of an imputation model, made complete so that every gap can be predicted."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Column, Dataset, Factor, Table, is_missing
from itemgaps.formula.coding import Dummies
from itemgaps.formula.matrix import grouping_factors
from itemgaps.formula.parse import Formula, Term
from itemgaps.formula.variables import with_expressions

_UNKNOWN = "(unknown)"
# An outlier lies this many widths beyond the middle 80% of the values: 11.5 SDs of a normal.
_FENCE = 4


def background_formula(data: Dataset) -> Formula:
    """Items and categorical background variables as groups, and numeric ones as fixed terms."""
    terms: list[Term] = [()]
    groups: list[Term] = [(data.item_id,)]
    for name in data.background_names:
        (groups if isinstance(data.persons[name], Factor) else terms).append((name,))
    return Formula("", "score", tuple(terms), tuple(groups))


def person_covariates(data: Dataset, formula: Formula | None) -> Table:
    """The formula's terms and groups that describe persons or, without one, the background."""
    if formula is None:
        return data.background()
    data = with_expressions(data, formula)
    own = data.persons.keys() - {data.person_id}
    columns = {name: data.persons[name] for name in formula.fixed_variables if name in own}
    complete = with_complete_covariates(data, own & {*formula.variables}, standardise=True).persons
    for term in formula.terms:
        if len(term) > 1 and own.issuperset(term):
            columns.update(_interaction(term, complete))
    groups = [term for term in formula.groups if own.issuperset(term)]
    return columns | grouping_factors(groups, complete.__getitem__)


def _interaction(term: Term, columns: Table) -> Iterator[tuple[str, Column]]:
    """The crossed factors, or the product of the numbers within each of their levels."""
    factors = tuple(name for name in term if isinstance(columns[name], Factor))
    product = np.prod([np.asarray(columns[name]) for name in term if name not in factors], axis=0)
    if not factors:
        yield ":".join(term), product
        return
    [crossed] = grouping_factors([factors], columns.__getitem__).values()
    if factors == term:
        yield ":".join(term), crossed
        return
    dummies = Dummies.of(crossed)
    yield from zip(
        dummies.names(":".join(term)), dummies.dense(crossed.codes) * product, strict=True
    )


def with_complete_covariates(
    data: Dataset, names: Collection[str], standardise: bool = False
) -> Dataset:
    """A copy in which the columns `names` have no missing values.

    A missing number is the column's mean. Missing categories form a level of their own, or join
    the commonest level where their scores are too few to hold both a 0 and a higher one. With
    `standardise`, numbers other than 0 and 1 are put in SDs from their mean. Outliers have no
    say in the mean and the SD.
    """

    def completed(table: Table, row_of_response: np.ndarray | slice) -> Table:
        columns = dict(table)
        for name in set(names) & set(table):
            column = table[name]
            missing = is_missing(column)
            if not isinstance(column, Factor):
                columns[name] = _complete_numbers(column, missing, standardise)
            elif missing.any():
                scores = data.score[missing[row_of_response]]
                columns[name] = _complete_factor(column, 0 in scores and scores.max() > 0)
        return columns

    return replace(
        data,
        persons=completed(data.persons, data.person),
        items=completed(data.items, data.item),
        responses=completed(data.responses, slice(None)),
    )


def without_outliers(values: np.ndarray) -> np.ndarray:
    """The values that are not far from all the ordinary ones."""
    tenth = len(values) // 10
    low, high = np.partition(values, (tenth, -1 - tenth))[[tenth, -1 - tenth]]
    reach = _FENCE * (high - low) or np.inf
    return values[(values >= low - reach) & (values <= high + reach)]


def _complete_numbers(column: np.ndarray, missing: np.ndarray, standardise: bool) -> np.ndarray:
    if missing.all():
        return np.zeros(len(column))
    if missing.any():
        column = np.where(missing, without_outliers(column[~missing]).mean(), column)
    if not standardise or ((column == 0) | (column == 1)).all():
        return column
    ordinary = without_outliers(column)
    return (column - ordinary.mean()) / (ordinary.std() or 1.0)


def _complete_factor(column: Factor, own_level: bool) -> Factor:
    known = column.codes >= 0
    if own_level or not known.any():
        codes = np.where(known, column.codes, np.int32(len(column.levels)))
        return Factor(codes, (*column.levels, _UNKNOWN))
    commonest = np.bincount(column.codes[known]).argmax()
    return Factor(np.where(known, column.codes, commonest), column.levels)
