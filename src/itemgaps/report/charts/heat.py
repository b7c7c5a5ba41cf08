"""The heat map: a row for each method and a column for each condition, however many they are."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from itemgaps.report.charts.parts import Rows, depth, length, points, segments, wrapped
from itemgaps.report.charts.plot import Plot
from itemgaps.report.charts.strips import Strips
from itemgaps.report.charts.style import INK, LINE, SOFT, Pen, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION
from itemgaps.report.text import fixed

_BELOW_TO_ABOVE = ("#3f86bd", "#8fbfde", "#d3e6f3", "#f7f7f7", "#fde0c5", "#f7ad73", "#dd6b20")
_LOW_TO_HIGH = ("#f7fbff", "#e3eef8", "#cfe1f2", "#b5d4e9", "#93c4de", "#6baed6", "#4a98c9")
_KEY_HEIGHT = 7
_USUAL_SHARE = 0.9


def heat_map(plot: Plot, name: str, title: str, remark: str) -> Chart:
    """Panels follow each other downwards. A key stands under those that share it."""
    methods = Rows(plot.pens, LINE)
    strips = Strips(plot, methods.margin)
    edges = [_edges(plot, plot.of_parameter(part)) for part in plot.panels.values()]
    keyed = [own != following for own, following in pairwise([*edges, []])]
    titles = [wrapped(text, strips.column * strips.count) for text in plot.panels]
    heights = [strips.rows.height]
    for has_key in keyed:
        heights += [methods.height, _KEY_HEIGHT] if has_key else [methods.height]
    around = sum(depth(text) + 11 for text in titles) + sum(keyed) * (LINE + 13) + 2.5 * LINE
    with canvas(sum(heights) + around, strips.width) as figure:
        figure.get_layout_engine().set(hspace=0)  # type: ignore[union-attr, call-arg]
        stack = iter(figure.subplots(len(heights), height_ratios=heights))
        strips.draw(next(stack))
        for part, text, own, has_key in zip(
            plot.panels.values(), titles, edges, keyed, strict=True
        ):
            axes = next(stack)
            _draw_cells(axes, plot, _wide(plot, part), own, methods, strips)
            axes.set_title(text, loc="left")
            if has_key:
                _draw_key(next(stack), plot, own)
        figure.supxlabel(wrapped(plot.axis, strips.width - 20))
        caption = "A row is a method, and a column is the condition named at the top."
        if plot.ideal is not None:
            caption += f" Blue, with a dash where no number fits, is below {plot.ideal:g}."
        if any(_lacking(_wide(plot, part)).any() for part in plot.panels.values()):
            caption += " A cross marks a method without an estimate."
        caption += " The tables give the Monte Carlo errors."
        return finish(figure, name, title, f"{caption} {remark}", plot.in_words("Heat map"))


def _wide(plot: Plot, part: pd.DataFrame) -> np.ndarray:
    wide = part.pivot(index="method", columns=CONDITION, values="value")
    return wide.reindex(index=list(plot.pens), columns=plot.conditions).to_numpy()


def _lacking(values: np.ndarray) -> np.ndarray:
    """The cells without a value, in conditions in which other methods have one."""
    return np.isnan(values) & ~np.isnan(values).all(axis=0)


def _edges(plot: Plot, rows: pd.DataFrame) -> list[float]:
    """Between the classes of colour. The outer ones are open, so no wild value sets the scale.

    Around an ideal they are steps of 1, 3, 10, of which the first is not mere Monte Carlo error.
    """
    if plot.ideal is None:
        ends = rows["value"].quantile([1 - _USUAL_SHARE, _USUAL_SHARE])
        return [
            round(tick, 12) for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*ends)[:6]
        ]
    usual = (rows["value"] - plot.ideal).abs().quantile(_USUAL_SHARE)
    least = np.nanmax([usual / 20, rows["mcse"].median(), 1e-9])
    decade = 10.0 ** math.floor(math.log10(least))
    steps = [decade * k for k in (1, 3, 10, 30, 100) if decade * k >= least][:3]
    return [round(plot.ideal + step, 12) for step in (*(-s for s in steps[::-1]), *steps)]


def _colours(plot: Plot) -> tuple[str, ...]:
    return _LOW_TO_HIGH if plot.ideal is None else _BELOW_TO_ABOVE


def _draw_cells(
    axes: Axes, plot: Plot, values: np.ndarray, edges: list[float], methods: Rows, strips: Strips
) -> None:
    classes = np.where(np.isnan(values), -1, np.digitize(values, edges))
    for k, colour in enumerate(_colours(plot)):
        if boxes := list(_runs(classes == k, methods)):
            outline = Path.make_compound_path_from_polys(np.array(boxes))
            axes.add_patch(PathPatch(outline, facecolor=colour, linewidth=0))
    lines = methods.heights.cumsum()
    axes.plot(np.tile([0, strips.count, np.nan], len(lines)), segments(lines, lines), "w", lw=0.8)
    borders = np.array(strips.borders)
    axes.plot(segments(borders, borders), segments(0 * borders, methods.height), "w", lw=2)
    row, column = np.nonzero(_lacking(values))
    points(axes, column + 0.5, methods.middles[row], Pen(SOFT, "x"))
    _write_values(axes, plot, values, edges, methods, strips.column)
    methods.draw(axes)
    axes.set(xlim=(0, strips.count), xticks=[])
    axes.spines[:].set_visible(False)


def _runs(chosen: np.ndarray, methods: Rows) -> Iterator[list[tuple[float, float]]]:
    """The corners of each run of chosen cells in a row."""
    for cells, bottom, height in zip(
        chosen, methods.heights.cumsum(), methods.heights, strict=True
    ):
        changes = np.flatnonzero(np.diff(cells, prepend=False, append=False))
        for left, right in changes.reshape(-1, 2):
            yield [
                (left, bottom),
                (right, bottom),
                (right, bottom - height),
                (left, bottom - height),
            ]


def _write_values(
    axes: Axes, plot: Plot, values: np.ndarray, edges: list[float], methods: Rows, room: float
) -> None:
    """If there is room. Otherwise a stroke tells low from high where the page has no colour."""
    of_ideal = len(f"{plot.ideal or 0:g}".partition(".")[2])  # a coverage of .95 is not .9
    fewest = max(of_ideal, math.ceil(-math.log10(np.diff(edges).min()) - 1e-6))
    row, column = np.nonzero(np.isfinite(values))
    for digits in (fewest + (fewest < 2), fewest):
        texts = [fixed(value, digits) for value in values[row, column]]
        if length(*texts) + 3 <= room:
            for x, y, text in zip(column + 0.5, methods.middles[row], texts, strict=True):
                axes.text(x, y, text, ha="center", va="center_baseline", in_layout=False)
            return
    if plot.ideal is not None:
        row, column = np.nonzero(values < edges[2])
        y, reach = methods.middles[row], 2 / room
        axes.plot(segments(column + 0.5 - reach, column + 0.5 + reach), segments(y, y), INK, lw=0.6)


def _draw_key(axes: Axes, plot: Plot, edges: list[float]) -> None:
    """Without the classes beyond all values, such as a coverage above 1."""
    colours = _colours(plot)[: len(edges) + 1]
    axes.broken_barh([(k, 1) for k in range(len(colours))], (0, 1), facecolors=colours)
    labels = [f"{edge:zg}".replace("-", "−") for edge in edges]
    axes.set_xticks(range(1, len(colours)), labels)
    used = np.digitize([plot.rows["value"].min(), plot.rows["value"].max(), *edges[1:3]], edges)
    axes.set(xlim=(used.min() + 1e-6, used.max() + 1 - 1e-6), ylim=(0, 1), yticks=[])
    axes.spines[:].set_visible(False)
