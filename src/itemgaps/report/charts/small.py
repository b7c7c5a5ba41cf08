"""Small figures, written straight as SVG: matplotlib would take half a minute for 300 of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from matplotlib.ticker import MaxNLocator

from itemgaps.report.charts.parts import length, wrapped
from itemgaps.report.charts.style import INK, SOFT
from itemgaps.report.page import environment

WIDTH = 340
_LEFT, _RIGHT, _ABOVE, _BELOW, _LINE = 38, 10, 26, 38, 15
_KEY_ROOM = 235  # in the points of `length`, whose type is smaller
_TEMPLATE = environment(autoescape=True).get_template("small.svg")
Mark = Literal["line", "dashes", "dots", "squares"]


@dataclass(frozen=True)
class Series:
    """Points, each with a bar of this `reach` up and down. Those with a `label` are in the key."""

    x: np.ndarray
    y: np.ndarray
    color: str
    mark: Mark
    label: str = ""
    reach: np.ndarray | None = None


@dataclass(frozen=True)
class Panel:
    """Both axes run from their first to their last tick. Ticks are shown in the format `y_form`."""

    title: str
    x_label: str
    x_ticks: Sequence[float]
    y_ticks: Sequence[float]
    series: Sequence[Series]
    y_form: str = "g"


@lru_cache(maxsize=256)
def ticks(lowest: float, highest: float, most: int, whole: bool = False) -> list[float]:
    """Round numbers that span the range."""
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole)
    return [round(tick, 9) + 0.0 for tick in locator.tick_values(lowest, highest)]


def small_figure(rows: Sequence[tuple[int, Sequence[Panel]]]) -> str:
    """Rows of panels, each with the height of its plots and above it the key to their series."""
    panels, keys, top = [], [], 0
    for height, row in rows:
        labelled = {series.label: series for panel in row for series in panel.series}
        labelled.pop("", None)
        for k, panel in enumerate(row):
            left, right = WIDTH * k // len(row) + _LEFT, WIDTH * (k + 1) // len(row) - _RIGHT
            panels.append(_placed(panel, (left, right), (top + _ABOVE + height, top + _ABOVE)))
        top += _ABOVE + height + _BELOW
        in_a_line = 2 if length(*labelled) <= _KEY_ROOM / 2 - 20 else 1
        for k, series in enumerate(labelled.values()):
            left, lines = _LEFT + k % in_a_line * WIDTH // 2, wrapped(series.label, _KEY_ROOM)
            ends = np.array([left, left + 14] if series.mark in ("line", "dashes") else [left + 7])
            mark = _path(ends, np.full(2, top + 6), series.mark)
            keys.append((left + 20, top + 10, series, mark, lines.split("\n")))
            if k % in_a_line == in_a_line - 1 or k == len(labelled) - 1:
                top += _LINE * (lines.count("\n") + 1)
        top += 4
    return _TEMPLATE.render(width=WIDTH, height=top, panels=panels, keys=keys, ink=INK, soft=SOFT)


def _placed(panel: Panel, across: tuple[int, int], up: tuple[int, int]) -> dict[str, object]:
    """The panel in the figure's coordinates."""

    def x(values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.interp(values, (panel.x_ticks[0], panel.x_ticks[-1]), across).round().astype(int)

    def y(values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.interp(values, (panel.y_ticks[0], panel.y_ticks[-1]), up).round().astype(int)

    paths = []
    for series in panel.series:
        if series.reach is not None:
            ends = x(series.x), y(series.y - series.reach), y(series.y + series.reach)
            paths.append((series.color, "bars", "".join(map("M{} {}V{}".format, *ends))))
        paths.append((series.color, series.mark, _path(x(series.x), y(series.y), series.mark)))
    x_texts = [f"{tick:g}".replace("-", "−") for tick in panel.x_ticks]
    y_texts = [format(tick, panel.y_form).replace("-", "−") for tick in panel.y_ticks]
    return {
        "panel": panel,
        "across": across,
        "up": up,
        "x_ticks": list(zip(x(panel.x_ticks), x_texts, strict=True)),
        "y_ticks": list(zip(y(panel.y_ticks), y_texts, strict=True)),
        "paths": paths,
    }


def _path(x: np.ndarray, y: np.ndarray, mark: str) -> str:
    """A dot is a stroke of no length with a round or a square cap."""
    points = list(map("{} {}".format, x.tolist(), y.tolist()))
    if mark in ("dots", "squares"):
        return "".join(f"M{point}h0" for point in points)
    return "M" + " ".join(points) if points else ""
