"""What a figure of a measure shows, whichever form it takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from itemgaps.report.charts.style import Pen
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.text import fixed, listed, span
from itemgaps.report.verdict import Z
from itemgaps.wording import counted

PANEL = "(panel)"
"""The column with the title of a row's panel."""

MOST_COLOURS = 8
_WILD, _TAME_TO_ONE = 5.0, 3


@dataclass(frozen=True, eq=False)
class Plot:
    """`rows` has PANEL, CONDITION, method, parameter, value and mcse. `axis` names the value."""

    outcome: Outcome
    rows: pd.DataFrame
    axis: str
    ideal: float | None

    @cached_property
    def pens(self) -> dict[str, Pen]:
        return self.outcome.pens_of(self.rows)

    @cached_property
    def conditions(self) -> list[str]:
        """In the order of the rows, unless they are categories with one of their own."""
        found = self.rows[CONDITION].unique()
        return list(found.sort_values() if isinstance(found, pd.Categorical) else found)

    @cached_property
    def panels(self) -> dict[str, pd.DataFrame]:
        return {str(title): part for title, part in self.rows.groupby(PANEL, sort=False)}

    def of_parameter(self, part: pd.DataFrame) -> pd.DataFrame:
        """The rows that share a panel's scale."""
        return where(self.rows, parameter=part["parameter"].unique())

    def limits(self, part: pd.DataFrame) -> tuple[float, float]:
        """The range of a panel's axis. It leaves out wild methods, which would flatten the rest."""
        rows = self.of_parameter(part)
        reach = Z * rows["mcse"].where(np.isfinite(rows["mcse"]), 0)
        centre = rows["value"].median() if self.ideal is None else self.ideal
        kept = rows["method"].isin(tame((rows["value"] - centre).abs() + reach, rows["method"]))
        lowest = min((rows["value"] - reach)[kept].min(), centre)
        highest = max((rows["value"] + reach)[kept].max(), centre)
        margin = 0.07 * (highest - lowest) if highest - lowest > 1e-9 * abs(highest) else 0.05
        return lowest - margin, highest + margin

    def beyond(self) -> str:
        """A sentence on the values that lie outside their panels' `limits`."""
        parts = self.panels.values()
        outside = pd.concat(part[~part["value"].between(*self.limits(part))] for part in parts)
        by_method = outside.groupby("method", sort=False)["value"]
        cases = [f"{method} ({span(values, 2)})" for method, values in by_method]
        return f"Arrows mark values beyond the axis: {listed(cases)}." if cases else ""

    def in_words(self, form: str) -> str:
        """The alt text."""
        size = (
            f"{counted(len(self.pens), 'method')} in {counted(len(self.conditions), 'condition')}"
        )
        text = f"{form}: {self.axis}, for {size}. Panels: {'; '.join(self.panels)}."
        values = self.rows["value"].reset_index(drop=True)
        if self.ideal is None:
            ends = {"The lowest value": values.idxmin(), "The highest": values.idxmax()}
        else:
            distance = (values - self.ideal).abs()
            ends = {f"The value furthest from {self.ideal:g}": distance.idxmax()}
            worst = distance.groupby(self.rows["method"].to_numpy()).max()
            text += (
                f" {worst.idxmin()} stays nearest to {self.ideal:g}, within {fixed(worst.min())}."
            )
        for name, place in ends.items():
            row = self.rows.iloc[int(place)]
            about = "; ".join(row[["method", PANEL, CONDITION][: 2 + (len(self.conditions) > 1)]])
            text += f" {name} is {fixed(row['value'])} ({about})."
        return text


def tame(distances: pd.Series, methods: pd.Series) -> list[str]:
    """The methods without the one or two that go several times as far as all others."""
    furthest = distances.groupby(methods).max().sort_values(ascending=False)
    for wild in (2, 1):
        rest = furthest.iloc[wild:]
        few = len(rest) >= _TAME_TO_ONE * wild
        if few and furthest.iloc[wild - 1] > _WILD * rest.iloc[0] > 0:
            return list(rest.index)
    return list(furthest.index)


def plot_of(outcome: Outcome, rows: pd.DataFrame, axis: str, ideal: float | None) -> Plot:
    """Of the finite values, by default with a panel for each parameter."""
    rows = rows[np.isfinite(rows["value"])].reset_index(drop=True)
    if PANEL not in rows:
        labels = {name: outcome.label(name) for name in rows["parameter"].unique()}
        distinct = len(set(labels.values())) == len(labels)
        rows[PANEL] = rows["parameter"].map(labels) if distinct else rows["parameter"]
    return Plot(outcome, rows, axis, ideal)
