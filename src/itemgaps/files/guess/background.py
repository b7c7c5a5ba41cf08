"""The columns that inform imputations and plausible values where the user has named none.

Draws made without a variable understate its effect, so leaving all out is no safe default.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from itemgaps.data.dataset import Column, Factor, Table, is_missing
from itemgaps.files.guess.names import ANY_ID, OF_DESIGN, SCHOOL
from itemgaps.files.guess.roles import about_items
from itemgaps.files.load import Loaded
from itemgaps.formula.coding import as_factor
from itemgaps.wording import some

MOST_CATEGORIES = 12
_MOST_VARIABLES, _PERSONS_A_VARIABLE = 15, 20
_PERSONS_A_LEVEL = 3
_WORTH_A_CLUSTER = 0.005  # the R squared below which its many levels only cost time
# A column that explains more of the persons' scores may be their total, or a grade based on it.
_DERIVED_NUMBER, _DERIVED_CATEGORY = 0.4, 0.55


def default_background(
    loaded: Loaded, taken: Collection[str] = (), clusters: bool = True
) -> tuple[Loaded, Table]:
    """The persons' variables most related to their scores, and the reading with those alone.

    `loaded` has every column. `clusters` allows factors with many levels, such as schools.
    """
    data = loaded.data
    answers, total = data.count_scores(), data.sum_scores()
    taken = {*taken, *about_items(loaded.roles.source, loaded.roles.item_columns)}
    usable, strength, doubtful = {}, {}, []
    for name in loaded.covariates.keys() & data.persons.keys():
        if name in taken or OF_DESIGN.fullmatch(name):
            continue
        column = _as_modelled(name, data.persons[name])
        if column is None or (is_cluster(column) and not clusters):
            continue
        if loaded.covariates[name].doubt:
            doubtful.append(name)
            continue
        rows = (answers > 0) & ~is_missing(column)
        outcomes = total[rows], total[rows] / answers[rows]
        strength[name] = max(_explained(column[rows], outcome) for outcome in outcomes)
        limit = _DERIVED_CATEGORY if isinstance(column, Factor) else _DERIVED_NUMBER
        derived = strength[name] > limit and not SCHOOL.fullmatch(name)
        if not derived and (strength[name] >= _WORTH_A_CLUSTER or not is_cluster(column)):
            usable[name] = column
    most = min(_MOST_VARIABLES, data.n_persons // _PERSONS_A_VARIABLE)
    best = sorted(usable, key=lambda name: (-strength[name], name))[:most]
    read = {name: c for name, c in loaded.covariates.items() if name in (*best, *doubtful)}
    notes = [f"Left out of the background: {some(sorted(doubtful))}."] if doubtful else []
    background = {name: usable[name] for name in read if name in best}
    return replace(loaded, covariates=read, notes=(*loaded.notes, *notes)), background


def is_cluster(column: Column) -> bool:
    return isinstance(column, Factor) and len(column.levels) > MOST_CATEGORIES


def _as_modelled(name: str, column: Column) -> Column | None:
    """Categories or a measurement. A constant or an id is neither."""
    factor, known = as_factor(column), ~is_missing(column)
    if len(factor.levels) < 2 or not known.any():
        return None
    named_group = SCHOOL.fullmatch(name) or ANY_ID.fullmatch(name)
    if isinstance(column, Factor) or named_group or len(factor.levels) <= MOST_CATEGORIES:
        return factor if known.sum() >= _PERSONS_A_LEVEL * len(factor.levels) else None
    values = column[known]
    counts_rows = np.all(np.diff(values) == 1)
    return None if counts_rows or np.isinf(values).any() else column


def _explained(column: Column, outcome: np.ndarray) -> float:
    """The adjusted R squared of the outcome on the column."""
    n = len(outcome)
    if n < 2 or not np.ptp(outcome):
        return 0.0
    if isinstance(column, Factor):
        codes = np.unique(column.codes, return_inverse=True)[1]
        fitted, terms = (np.bincount(codes, outcome) / np.bincount(codes))[codes], codes.max()
        share = fitted.var() / outcome.var()
    else:
        share, terms = np.corrcoef(column, outcome)[0, 1] ** 2 if np.ptp(column) else 0.0, 1
    return float(1 - (1 - share) * (n - 1) / max(n - 1 - terms, 1))
