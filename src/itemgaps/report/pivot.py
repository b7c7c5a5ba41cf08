"""Measures in rows and columns: the tables that a study file chooses, and the usual ones."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np
import pandas as pd

from itemgaps.inference.glossary import MEASURES
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.table import ERRORS_NOTE, ROUNDING_ERROR, Number, Row, Table
from itemgaps.report.text import capital
from itemgaps.study.spec.report import MEASURE, METHOD, PARAMETER, TableView, View, matching

Order = Mapping[str, Sequence[str]]
"""For each factor, and for `method`, `parameter` and `measure`, the values shown."""

_DECIMALS = {"replications": 0, "relative_bias": 1}


def chosen(
    outcome: Outcome, rows: pd.DataFrame, view: View, measures: Sequence[str]
) -> tuple[pd.DataFrame, Order]:
    """Those of the rows that a view shows, and the order of their values."""
    named = [name for pattern in view.parameters for name in matching(pattern, outcome.kinds)]
    order = {
        **{factor: view.only.get(factor, own) for factor, own in outcome.study.factors.items()},
        PARAMETER: named if view.parameters else outcome.estimands,
        METHOD: view.methods or outcome.study.methods,
        MEASURE: measures,
    }
    order = {name: list(dict.fromkeys(values)) for name, values in order.items()}
    return where(rows, **order), order


def in_order(rows: pd.DataFrame, names: Sequence[str], order: Order) -> list[tuple[str, ...]]:
    """The combinations of these columns' values that occur."""
    places = [{value: k for k, value in enumerate(order[name])} for name in names]
    found = set(map(tuple, rows[list(names)].to_numpy().tolist()))
    return sorted(found, key=lambda key: [p[v] for p, v in zip(places, key, strict=True)])


def decimals(values: pd.Series) -> int:
    """Three, and more or fewer where most values are far from one."""
    usual = (
        values[values.abs().between(ROUNDING_ERROR, math.inf, "left")].abs().quantile(0.75, "lower")
    )
    if math.isnan(usual):
        return 3
    for_two_digits = 1 - math.floor(math.log10(usual))
    return 1 if usual >= 100 else min(6, max(3, for_two_digits))


def pivot_table(outcome: Outcome, rows: pd.DataFrame, name: str, view: TableView) -> Table | None:
    """None if these rows of measures hold nothing that the view asks for."""
    rows, order = chosen(outcome, rows, view, view.measures)
    if rows.empty:
        return None
    shown = pd.concat([rows, _always_failed(outcome, rows, order)])
    down, across, fixed = _layout(view, shown, order)
    cells, columns = _cells(shown, [*down, *across], view.errors), in_order(shown, across, order)
    body = []
    for key in in_order(shown, down, order):
        *outer, inner = map(outcome.phrase, down, key)
        values = [cells.get((*key, *column), Number(math.nan)) for column in columns]
        body.append(Row([inner], values, ", ".join(outer)))
    headings = [tuple(map(outcome.phrase, across, column)) for column in columns]
    terms = {name: MEASURES[name] for name in order[MEASURE] if name in set(rows[MEASURE])}
    caption = view.title or "Performance of the methods"
    notes = [throughout(outcome, rows, fixed, caption), ERRORS_NOTE * view.errors]
    notes += [f"{term.heading} is {term.meaning}." for m, term in terms.items() if m in _DECIMALS]
    stub = [capital(outcome.words(down[-1]))]
    return Table(name, caption, stub, headings, body, " ".join(filter(None, notes)))


def throughout(outcome: Outcome, rows: pd.DataFrame, columns: Sequence[str], title: str) -> str:
    """A sentence on the columns that have one value in these rows, unless the title names it."""
    phrases = [outcome.phrase(column, rows[column].iloc[0]) for column in columns]
    unsaid = [p for p in phrases if not re.search(rf"(?<!\w){re.escape(p)}(?!\w)", title)]
    return f"Throughout: {'; '.join(unsaid)}." if unsaid else ""


def _layout(view: TableView, rows: pd.DataFrame, order: Order) -> tuple[list[str], ...]:
    """What runs down, what runs across, and what has one value throughout."""
    across = view.columns or [MEASURE]
    down = view.rows or [next(name for name in (METHOD, *order) if name not in across)]
    others = [name for name in order if name not in (*down, *across)]
    varying = [name for name in others if rows[name].nunique() > 1]
    return [*varying, *down], across, [name for name in others if name not in varying]


def _always_failed(outcome: Outcome, rows: pd.DataFrame, order: Order) -> pd.DataFrame:
    """Empty cells for the methods that gave no estimate in a condition, which keep their place."""
    failures, factors = outcome.failures, list(outcome.study.factors)
    failed = where(failures[failures["failed"] == failures["replications"]], method=order[METHOD])
    cells = rows[[CONDITION, *factors, PARAMETER, MEASURE]].drop_duplicates()
    empty = cells.merge(failed[[CONDITION, METHOD]], on=CONDITION)
    return empty.assign(value=np.where(empty[MEASURE] == "replications", 0, np.nan), mcse=np.nan)


def _cells(rows: pd.DataFrame, key: list[str], errors: bool) -> dict[tuple, Number]:
    cells: dict[tuple, Number] = {}
    for (_, measure), part in rows.groupby([PARAMETER, MEASURE], sort=False):
        digits = _DECIMALS.get(str(measure), decimals(part["value"]))
        mcse = part["mcse"] if errors and part["mcse"].max() > ROUNDING_ERROR else repeat(math.nan)
        numbers = map(Number, part["value"], repeat(digits), mcse)
        cells |= dict(zip(map(tuple, part[key].to_numpy().tolist()), numbers, strict=True))
    return cells
