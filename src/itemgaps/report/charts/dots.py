"""A measure for every method, condition and parameter, in the form that their numbers allow."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemgaps.report.charts.heat import heat_map
from itemgaps.report.charts.parts import (
    Grid,
    Rows,
    arrows,
    legend,
    length,
    points_with_bars,
    wrapped,
)
from itemgaps.report.charts.plot import MOST_COLOURS, Plot, plot_of
from itemgaps.report.charts.style import SOFT, WIDTH, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.verdict import Z

_TALLEST, _PITCH, _MOST_CONDITIONS = 660, 5.2, 48
BARS = "Bars are 95% Monte Carlo intervals."


def dot_chart(
    outcome: Outcome,
    rows: pd.DataFrame,
    name: str,
    title: str,
    axis: str,
    ideal: float | None = 0.0,
    remark: str = "",
) -> Chart:
    """A panel for each parameter. `rows` has CONDITION, method, parameter, value and mcse.

    One condition has a row for each method. Several have a band each, with the methods in colour.
    Where that takes too many colours or more than a page, the figure is a heat map.
    """
    plot, left_out = most_telling_conditions(plot_of(outcome, rows, axis, ideal))
    remark = f"{remark} {left_out}".strip()
    if plot.rows.empty:
        return _nothing(name, title)
    banded = len(plot.conditions) > 1
    bands = _bands(plot) if banded else Rows(plot.pens, 0)
    grid = Grid(plot.panels, bands.margin)
    if banded and (len(plot.pens) > MOST_COLOURS or grid.height(bands.height) > _TALLEST):
        return heat_map(plot, name, title, remark)
    with canvas(grid.height(bands.height)) as figure:
        for k, (axes, part) in enumerate(zip(grid.draw(figure), plot.panels.values(), strict=True)):
            _draw_dots(axes, plot, part, bands)
            bands.draw(axes, labelled=k % grid.columns == 0)
        figure.supxlabel(wrapped(axis, WIDTH - 20))
        if banded:
            legend(figure, plot.pens)
        caption = " ".join(filter(None, [BARS, plot.beyond(), remark]))
        return finish(figure, name, title, caption, plot.in_words("Dot chart"))


def most_telling_conditions(plot: Plot) -> tuple[Plot, str]:
    """No more conditions than a figure can label, and a remark if that leaves any out."""
    if len(plot.conditions) <= _MOST_CONDITIONS:
        return plot, ""
    centre = plot.rows["value"].median() if plot.ideal is None else plot.ideal
    furthest = (plot.rows["value"] - centre).abs().groupby(plot.rows[CONDITION]).max()
    rows = where(plot.rows, **{CONDITION: furthest.nlargest(_MOST_CONDITIONS).index})
    remark = f"Of {len(furthest):,} conditions, these are the {_MOST_CONDITIONS} most extreme."
    return Plot(plot.outcome, rows, plot.axis, plot.ideal), remark


def _bands(plot: Plot) -> Rows:
    """A high band has room for more lines of its label, which leaves the panels wider."""
    least, words = _PITCH * len(plot.pens) + 4, " ".join(plot.conditions).split()
    narrow = Rows(plot.conditions, least, np.clip(length(*words), 0.2 * WIDTH, 0.33 * WIDTH))
    usual = Rows(plot.conditions, least)
    return narrow if narrow.height <= 1.1 * usual.height else usual


def _nothing(name: str, title: str) -> Chart:
    with canvas(30) as figure:
        figure.text(0.5, 0.5, text := "No method gave an estimate.", ha="center", va="center")
        return finish(figure, name, title, "", text)


def _draw_dots(axes: Axes, plot: Plot, part: pd.DataFrame, bands: Rows) -> None:
    low, high = plot.limits(part)
    for k, (method, pen) in enumerate(plot.pens.items()):
        own = where(part, method=method)
        if len(plot.conditions) > 1:
            band = [plot.conditions.index(name) for name in own[CONDITION]]
            y = bands.middles[band] + _PITCH * (k - (len(plot.pens) - 1) / 2)
        else:
            y = np.full(len(own), bands.middles[k])
        x, inside = own["value"], own["value"].between(low, high)
        points_with_bars(axes, x.where(inside), Z * own["mcse"], y, pen, 4.2, linewidth=0.9)
        arrows(axes, low + 0.05 * (high - low), y[x < low], pen, "left")
        arrows(axes, high - 0.05 * (high - low), y[x > high], pen, "right")
    if plot.ideal is not None:
        axes.axvline(plot.ideal, color=SOFT, linewidth=0.7, zorder=1)
    bands.shade(axes)
    axes.set_xlim(low, high)
