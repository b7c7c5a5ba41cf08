"""A line for each method along the conditions: those of one factor, or all in a nested loop."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemgaps.report.charts.dots import BARS, dot_chart, most_telling_conditions
from itemgaps.report.charts.parts import (
    Grid,
    arrows,
    depth,
    legend,
    length,
    points,
    segments,
    upright,
    wrapped,
)
from itemgaps.report.charts.plot import MOST_COLOURS, Plot, plot_of
from itemgaps.report.charts.strips import Strips
from itemgaps.report.charts.style import LINE, SOFT, WIDTH, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.verdict import Z

_PANEL_HEIGHT, _MARGIN, _DODGE = 125, 52, 0.3


def line_chart(
    plot: Plot, name: str, title: str, across: str, columns: int, remark: str = ""
) -> Chart:
    """`across` names the axis of the conditions. `columns` of panels are a wish; 0 is none."""
    one_scale = plot.rows["parameter"].nunique() == 1
    grid = Grid(plot.panels, _MARGIN, columns) if one_scale else Grid(plot.panels, 1.7 * _MARGIN, 2)
    room = grid.room / len(plot.conditions)
    if len(plot.pens) > MOST_COLOURS or room < LINE:
        return dot_chart(plot.outcome, plot.rows, name, title, plot.axis, plot.ideal, remark)
    turned = length(*" ".join(plot.conditions).split()) > room - 2
    labels = [
        upright(text, room) if turned else wrapped(text, room - 2) for text in plot.conditions
    ]
    beneath = length(*labels) if turned else depth(*labels)
    with canvas(grid.height(_PANEL_HEIGHT + beneath - LINE)) as figure:
        for k, (axes, part) in enumerate(zip(grid.draw(figure), plot.panels.values(), strict=True)):
            _draw_lines(axes, plot, part)
            axes.set_xticks(np.arange(len(labels)) + 0.5, labels, rotation=90 * turned)
            axes.tick_params(labelleft=not one_scale or k % grid.columns == 0)
        figure.supxlabel(wrapped(across, WIDTH - 20))
        figure.supylabel(plot.axis)
        legend(figure, plot.pens)
        caption = " ".join(filter(None, [BARS, plot.beyond(), remark]))
        return finish(figure, name, title, caption, plot.in_words(f"Lines over {across}"))


def nested_loop_chart(outcome: Outcome, rows: pd.DataFrame, name: str, remark: str = "") -> Chart:
    """A panel for each parameter in these rows of bias, and a step line for each method."""
    plot, left_out = most_telling_conditions(plot_of(outcome, rows, "Bias", 0))
    if not 0 < len(plot.pens) <= MOST_COLOURS:
        return dot_chart(outcome, rows, name, "Bias in every condition", "Bias", remark=remark)
    strips = Strips(plot, _MARGIN)
    titles = [wrapped(text, strips.column * strips.count) for text in plot.panels]
    heights = [*[1.2 * _PANEL_HEIGHT] * len(titles), strips.rows.height]
    with canvas(sum(heights) + sum(depth(t) + 14 for t in titles) + 10, strips.width) as figure:
        *all_axes, key = figure.subplots(len(heights), height_ratios=heights)
        for axes, title, part in zip(all_axes, titles, plot.panels.values(), strict=True):
            _draw_lines(axes, plot, part, steps=True)
            axes.set(xticks=[], ylabel=plot.axis)
            axes.set_title(title, loc="left")
        strips.draw(key)
        legend(figure, plot.pens)
        caption = "The conditions stand side by side, and the strips beneath give their levels."
        caption = " ".join(filter(None, [caption, plot.beyond(), remark, left_out]))
        title = "Nested-loop plot of the bias"
        return finish(figure, name, title, caption, plot.in_words("Step lines"))


def _draw_lines(axes: Axes, plot: Plot, part: pd.DataFrame, steps: bool = False) -> None:
    low, high = plot.limits(part)
    edges = np.arange(len(plot.conditions) + 1)
    for k, (method, pen) in enumerate(plot.pens.items()):
        own = where(part, method=method).set_index(CONDITION).reindex(plot.conditions)
        y, reach = own["value"].to_numpy(float), Z * own["mcse"].to_numpy(float)
        x = edges[1:] - 0.5 + _DODGE * ((k + 0.5) / len(plot.pens) - 0.5)
        if steps:
            axes.plot(np.repeat(edges, 2)[1:-1], np.repeat(y, 2), color=pen.color, linewidth=1)
        else:
            axes.plot(x, y, color=pen.color, linewidth=1)
            reach = np.where((y < low) | (y > high), np.nan, reach)
            axes.plot(segments(x, x), segments(y - reach, y + reach), color=pen.color, lw=0.7)
        points(axes, x, y, pen)
        arrows(axes, x[y < low], low + 0.03 * (high - low), pen, "down")
        arrows(axes, x[y > high], high - 0.03 * (high - low), pen, "up")
    if plot.ideal is not None:
        axes.axhline(plot.ideal, color=SOFT, linewidth=0.7, zorder=1)
    axes.set(xlim=(0, edges[-1]), ylim=(low, high))
    axes.locator_params(axis="y", nbins=5)
