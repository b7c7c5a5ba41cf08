"""What figures are made of: labels, marks, legends and panels."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from itemgaps.report.charts.style import SOFT, Pen


def wrapped(text: str, width: int = 28) -> str:
    """A whole label, in lines of `width` letters. A list breaks after a comma if it can."""
    phrases = "".join(letter if letter.isprintable() else " " for letter in text).split(", ")
    if max(map(len, phrases)) < width:
        phrases = [phrase.replace(" ", "\N{NO-BREAK SPACE}") for phrase in phrases]
    return textwrap.fill(", ".join(phrases), width)


def segments(start: ArrayLike, end: ArrayLike) -> np.ndarray:
    """One coordinate of many separate strokes as one line, which is far smaller than many."""
    return np.column_stack(np.broadcast_arrays(start, end, np.nan)).ravel()


def points(axes: Axes, x: ArrayLike, y: ArrayLike, pen: Pen, size: float = 4) -> None:
    """Markers without a line."""
    axes.plot(x, y, linestyle="", marker=pen.marker, color=pen.color, markersize=size)


def points_with_bars(
    axes: Axes, x: pd.Series, reach: pd.Series, y: ArrayLike, pen: Pen, size: float, **line: Any
) -> None:
    """Markers, each with a level bar that has this `reach` to either side."""
    axes.plot(segments(x - reach, x + reach), segments(y, y), color=pen.color, **line)
    points(axes, x, y, pen, size)


def draw_diagonal(axes: Axes) -> None:
    """Give both axes one range, and draw the line of equality."""
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    limits = (min(ends), max(ends))
    axes.plot(limits, limits, color=SOFT, linewidth=0.7, zorder=1)
    axes.set(xlim=limits, ylim=limits)


def legend(figure: Figure, methods: Mapping[str, Pen], *extra: Line2D) -> None:
    """The methods' key above the figure."""
    labels = [wrapped(label, 24) for label in methods]
    handles = [Line2D([], [], color=p.color, marker=p.marker, ms=5) for p in methods.values()]
    labels += [str(line.get_label()) for line in extra]
    columns = min(len(labels), int(figure.get_figwidth() * 12 / (max(map(len, labels)) + 7)))
    figure.legend([*handles, *extra], labels, loc="outside upper center", ncols=columns)


def panels(figure: Figure, count: int, columns: int, **sharing: Any) -> list[Axes]:
    """`count` panels in rows of at most `columns`."""
    columns = min(columns, count)
    grid = figure.subplots(math.ceil(count / columns), columns, squeeze=False, **sharing).ravel()
    for unused in grid[count:]:
        unused.remove()
    for axes in grid[:count]:
        axes.locator_params(nbins=4)
    return list(grid[:count])
