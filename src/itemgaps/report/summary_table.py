"""A table of `summarise` for a report: labels, the estimate, its error and its interval."""

import math

import numpy as np
import pandas as pd

from itemgaps.report.table import Cell, Number, Row, Table

_LABELS = (
    "outcome",
    "other",
    "scale",
    "variable",
    "model",
    "level",
    "reference",
    "term",
    "statistic",
)
_HEADINGS = {"other": "With", "reference": "Less"}
_ROUNDED_ALIKE = {"estimate": "Estimate", "se": "SE", "lower": "Lower", "upper": "Upper"}
_SMALLEST_P = 0.001


def summary_table(frame: pd.DataFrame, name: str, caption: str, note: str) -> Table:
    """A row's numbers have the decimals that show two digits of its standard error."""
    if "statistic" in frame:
        frame = frame.assign(statistic=frame["statistic"].str.replace("_", " "))
    if "other" in frame:  # With four labels, a page has no room for p.
        frame = frame.drop(columns="p")
    labels = [column for column in _LABELS if column in frame]
    more = [column for column in ("p", "n") if column in frame]
    rows = [
        Row([row[column] for column in labels], _cells(row, more))
        for row in frame.to_dict("records")
    ]
    stub = [_HEADINGS.get(column, column.title()) for column in labels]
    note = f"{note} Lower and Upper bound the 95% interval."
    return Table(name, caption, stub, [*_ROUNDED_ALIKE.values(), *more], rows, note)


def _cells(row: dict, more: list[str]) -> list[Cell]:
    digits = int(np.clip(1 - math.floor(math.log10(row["se"])), 1, 6)) if row["se"] > 0 else 2
    cells: list[Cell] = [Number(row[column], digits) for column in _ROUNDED_ALIKE]
    if "p" in more:
        cells.append(f"<{_SMALLEST_P}" if row["p"] < _SMALLEST_P else Number(row["p"], 3))
    if "n" in more:
        cells.append(Number(row["n"], 0))
    return cells
