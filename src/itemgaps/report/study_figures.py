"""The figures of a study: those that its file chooses, and those that any study gets."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from itemgaps.inference.glossary import MEASURES
from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.charts.lines import line_chart, nested_loop_chart
from itemgaps.report.charts.plot import MOST_COLOURS, PANEL, Plot, plot_of
from itemgaps.report.charts.standard_errors import se_chart, zip_chart
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.pivot import Order, chosen, in_order, throughout
from itemgaps.report.text import capital, listed
from itemgaps.study.spec.report import METHOD, PARAMETER, FigureView

_MOST_PANELS, _MOST_CHOSEN_PANELS, _MOST_LOOP_PANELS = 6, 24, 2
_SUMMARIES = ("items", "persons")
_MOST_LINES = 48
"""Of methods times panels: as many as a heat map has room for on a page."""


def chosen_chart(outcome: Outcome, name: str, view: FigureView) -> Chart | None:
    """None if the results hold nothing that the view asks for."""
    rows, order = chosen(outcome, _finite(outcome.measure(view.measure)), view, [view.measure])
    if rows.empty:
        return None
    others = [c for c in (PARAMETER, *outcome.study.factors) if c not in (view.axis, *view.panels)]
    varying = [column for column in others if rows[column].nunique() > 1]
    split = [*varying, *view.panels] or [PARAMETER] * (view.axis != PARAMETER)
    keys = in_order(rows, [*split, view.axis], order)
    rows = pd.DataFrame(keys, columns=[*split, view.axis]).merge(rows)
    # Lines would be too many. A heat map sets the factors of the panels side by side instead.
    crowded = view.axis in outcome.study.factors and rows[METHOD].nunique() > MOST_COLOURS
    split = [PARAMETER] if crowded else split
    rows[PANEL] = [", ".join(map(outcome.phrase, split, key)) for key in rows[split].to_numpy()]
    titles, term = rows[PANEL].unique(), MEASURES[view.measure]
    rows = where(rows, **{PANEL: titles[:_MOST_CHOSEN_PANELS]})
    title = view.title or f"{term.heading} by {outcome.words(view.axis)}"
    remark = throughout(outcome, rows, [c for c in others if c not in varying], title)
    if len(titles) > _MOST_CHOSEN_PANELS:
        remark += f" These are the first {_MOST_CHOSEN_PANELS} of {len(titles):,} panels."
    if view.axis == METHOD:
        rows[CONDITION] = ""
    if view.axis == METHOD or crowded:
        return dot_chart(outcome, rows, name, title, term.heading, term.ideal, remark)
    plot = _along(plot_of(outcome, rows, term.heading, term.ideal), view.axis, order)
    columns = rows[split[-1]].nunique() if len(split) > 1 else 0
    return line_chart(plot, name, title, capital(outcome.words(view.axis)), columns, remark)


def _along(plot: Plot, axis: str, order: Order) -> Plot:
    """With the values of one column in place of the conditions."""
    tick = plot.outcome.label if axis == PARAMETER else plot.outcome.words
    ticks = {value: tick(value) for (value,) in in_order(plot.rows, [axis], order)}
    if len(set(ticks.values())) < len(ticks):
        ticks = {value: value for value in ticks}
    column = pd.Categorical(plot.rows[axis].map(ticks), list(ticks.values()))
    rows = plot.rows.assign(**{CONDITION: column})
    return replace(plot, rows=rows.assign(parameter="") if axis == PARAMETER else rows)


def usual_charts(outcome: Outcome) -> Iterator[Chart]:
    most = int(np.clip(_MOST_LINES // len(outcome.methods), 3, _MOST_PANELS))

    def rows_of(measure: str, *kinds: str) -> pd.DataFrame:
        """Of these kinds of summary, or else of single parameters."""
        summarised = {name: kind for name, kind in outcome.kinds.items() if kind in _SUMMARIES}
        names = [name for name in outcome.estimands if summarised.get(name) in (kinds or [None])]
        return _finite(outcome.measure(measure, parameter=names))

    def dots(rows: pd.DataFrame, name: str, title: str) -> Iterator[Chart]:
        if len(rows):
            term = MEASURES[rows["measure"].iloc[0]]
            shown, remark = _most_telling(rows, most)
            remark += _absent(outcome, shown)
            yield dot_chart(outcome, shown, name, title, term.heading, term.ideal, remark)

    bias, coverage = rows_of("bias"), rows_of("coverage")
    has_se = bias["parameter"].isin(outcome.parameters("mean_se"))
    yield from dots(bias[has_se], "bias", "Bias")
    yield from dots(coverage, "coverage", "Coverage of 95% intervals")
    yield from dots(bias[~has_se], "bias_without_se", "Bias of estimates without a standard error")
    yield from dots(rows_of("bias", *_SUMMARIES), "recovery_bias", "Bias over items and persons")
    yield from dots(rows_of("rmse", *_SUMMARIES), "recovery_rmse", "RMSE over items and persons")
    if not outcome.parameters("bias"):
        yield from dots(rows_of("mean"), "mean", "Mean estimates")
    if len(coverage) and len(rows_of("se_ratio")):
        shown, _ = _most_telling(coverage, most)
        yield se_chart(outcome, list(shown["parameter"].unique()), "standard_errors")
        yield zip_chart(outcome, "zip", coverage)
    if len(bias) and len(outcome.study.factors) > 1 and len(outcome.methods) <= MOST_COLOURS:
        shown, remark = _most_telling(bias, _MOST_LOOP_PANELS)
        yield nested_loop_chart(outcome, shown, "nested_loop", remark)


def _finite(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[np.isfinite(rows["value"])]


def _most_telling(rows: pd.DataFrame, most: int) -> tuple[pd.DataFrame, str]:
    """The rows of the parameters that stray furthest, and a remark if that leaves any out.

    Parameters have units of their own, so a bias counts in Monte Carlo errors.
    """
    names, ideal = rows["parameter"].unique(), MEASURES[rows["measure"].iloc[0]].ideal
    if len(names) <= most:
        return rows, ""
    if ideal is None:
        return where(rows, parameter=names[:most]), f"These are {most} of {len(names)} parameters."
    furthest = (rows["value"] - ideal).abs().groupby(rows["parameter"]).max()
    if ideal == 0:
        furthest /= rows.groupby("parameter")["mcse"].median().fillna(1)
    remark = f"Of {len(names)} parameters, these are the {most} most clearly away from {ideal:g}."
    return where(rows, parameter=furthest.fillna(0).nlargest(most).index), remark


def _absent(outcome: Outcome, rows: pd.DataFrame) -> str:
    absent = [method for method in outcome.methods if method not in set(rows["method"])]
    return f" There are no values for {listed(absent)}." if absent else ""
