"""What figures are made of: labels, marks, legends and panels. Lengths are in points."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from itemgaps.report.charts.style import LINE, SOFT, TYPE, WASH, WIDTH, Pen
from itemgaps.report.text import fixed

_FONT = FontProperties(family="DejaVu Sans", size=TYPE)
_KEY_MARK, _PANEL_GAP, _LONGEST_UPRIGHT = 28, 14, 110
_ARROW = Path([(-1, 0), (1, 0), (0.3, 0.5), (1, 0), (0.3, -0.5)])


@lru_cache(maxsize=4096)
def _advance(letter: str) -> float:
    if ord(letter) >= 0x2E80:  # East Asian letters, which a browser sets in another font
        return TYPE
    pair = [f"|{text}|" for text in (letter, "")]
    with_it, without = (
        text_to_path.get_text_width_height_descent(t, _FONT, False)[0] for t in pair
    )
    return with_it - without


def length(*texts: str) -> float:
    """Of the longest line in these texts."""
    lines = [line for text in texts for line in text.split("\n")]
    return max((sum(map(_advance, line)) for line in lines), default=0.0)


def depth(*texts: str) -> float:
    """The height of the text with the most lines."""
    return LINE * max((text.count("\n") + 1 for text in texts), default=1)


def wrapped(text: str, room: float) -> str:
    """A whole label, in lines that fit. It breaks after a comma if it can."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    lines = [""]
    for piece in _pieces(printable, room):
        if lines[-1] and length((lines[-1] + piece).rstrip()) > room:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _pieces(text: str, room: float, breaks: Sequence[str] = (", ", " ", "[-_:/]")) -> Iterator[str]:
    if length(text.rstrip()) <= room:
        yield text
    elif breaks:
        for piece in re.split(f"(?<={breaks[0]})", text):
            yield from _pieces(piece, room, breaks[1:])
    else:
        yield from text


def upright(text: str, room: float) -> str:
    """A label that is turned on its side, in as many lines as the `room` across allows."""
    candidates = (wrapped(text, _LONGEST_UPRIGHT * k) for k in (1, 1.5, 2, 3))
    return next((lines for lines in candidates if depth(lines) <= room), wrapped(text, math.inf))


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


def arrows(axes: Axes, x: ArrayLike, y: ArrayLike, pen: Pen, direction: str) -> None:
    """Marks for values that lie beyond the axis."""
    turn = Affine2D().rotate_deg(90 * ["right", "up", "left", "down"].index(direction))
    x, y = np.broadcast_arrays(x, y)
    if x.size:
        marker = _ARROW.transformed(turn)
        axes.plot(x, y, linestyle="", marker=marker, color=pen.color, ms=8, mfc="none", mew=1)


def draw_diagonal(axes: Axes) -> None:
    """Give both axes one range, and draw the line of equality."""
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    limits = (min(ends), max(ends))
    axes.plot(limits, limits, color=SOFT, linewidth=0.7, zorder=1)
    axes.set(xlim=limits, ylim=limits)


def legend(figure: Figure, methods: Mapping[str, Pen], *extra: Line2D) -> None:
    """The methods' key above the figure, which grows by its height."""
    names = [*methods, *(str(line.get_label()) for line in extra)]
    labels = [wrapped(name, WIDTH / 2 - 2 * _KEY_MARK) for name in names]
    handles = [Line2D([], [], color=p.color, marker=p.marker, ms=5) for p in methods.values()]
    rows = math.ceil(len(labels) / int((WIDTH - 8) / (length(*labels) + _KEY_MARK)))
    columns = math.ceil(len(labels) / rows)
    tallest = max(map(sum, np.array_split([depth(label) + 4 for label in labels], columns)))
    figure.set_figheight(figure.get_figheight() + (tallest + 10) / 72)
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


class Grid:
    """Titled panels, by default up to three in a row, beside a `margin` for their labels."""

    def __init__(self, titles: Iterable[str], margin: float, columns: int = 0) -> None:
        names = list(titles)
        usual = 2 if len(names) == 4 else 3
        self.columns = min(columns if 1 < columns <= 4 else usual, len(names))
        self.rows = math.ceil(len(names) / self.columns)
        self.room = (WIDTH - margin - 10) / self.columns - _PANEL_GAP
        self.titles = [wrapped(name, self.room + _PANEL_GAP / 2) for name in names]

    def height(self, of_a_panel: float) -> float:
        """Of the figure, with titles, a line of ticks to each row, and the label of the axis."""
        return self.rows * (of_a_panel + depth(*self.titles) + 2.7 * LINE) + 2 * LINE

    def draw(self, figure: Figure, **sharing: Any) -> list[Axes]:
        all_axes = panels(figure, len(self.titles), self.columns, **sharing)
        for axes, title in zip(all_axes, self.titles, strict=True):
            axes.set_title(title)
            axes.xaxis.set_major_locator(_Spaced(self.room))
        return all_axes


class _Spaced(MaxNLocator):
    """As many round ticks as have room for their labels."""

    def __init__(self, room: float) -> None:
        super().__init__(7, steps=[1, 2, 5, 10], min_n_ticks=3)
        self.room = room

    def tick_values(self, vmin: float, vmax: float) -> Any:
        """Every so many of the finest ticks, counted from 0, or else the first and the last."""
        ticks = np.asarray(super().tick_values(vmin, vmax))
        step, ticks = ticks[1] - ticks[0], ticks[(ticks >= vmin) & (ticks <= vmax)]
        decimals = max(0, -math.floor(math.log10(step) + 1e-6))
        needed = length(*(fixed(tick, decimals) for tick in ticks)) + 6
        stride = math.ceil(needed / (self.room * step / (vmax - vmin)))
        spaced = ticks[np.round(ticks / step) % stride == 0]
        return spaced if len(spaced) > 1 else ticks[[0, -1] if len(ticks) > stride else [0]]


class Rows:
    """Labels down the side of a figure. Each row is as high as its label, and at least `least`."""

    def __init__(self, names: Iterable[str], least: ArrayLike, room: float = 0.33 * WIDTH) -> None:
        self.labels = [wrapped(name, room) for name in names]
        self.heights = np.maximum([depth(label) + 2 for label in self.labels], least)
        self.middles = self.heights.cumsum() - self.heights / 2
        self.height, self.margin = float(self.heights.sum()), length(*self.labels)

    def draw(self, axes: Axes, labelled: bool = True) -> None:
        """The y axis then runs down in points, with the rows at their `middles`."""
        axes.set_ylim(self.height, 0)
        axes.set_yticks(*((self.middles, self.labels) if labelled else ([],)))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)

    def shade(self, axes: Axes) -> None:
        """Every other row."""
        middles, reach = self.middles[::2], self.heights[::2] / 2
        across, edges = axes.get_yaxis_transform(), segments(middles - reach, middles + reach)
        axes.fill_betweenx(edges, 0, 1, transform=across, color=WASH, linewidth=0, zorder=0)
