"""A measure with its Monte Carlo interval, for every method, condition and parameter."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemgaps.report.charts.parts import legend, panels, points_with_bars, segments, wrapped
from itemgaps.report.charts.style import SOFT, WASH, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION, Outcome
from itemgaps.report.verdict import Z

_MOST_COLOURS_TOLD_APART = 9
_TALLEST = 10.0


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

    A band holds the methods of one condition. Where there are too many methods to tell apart by
    colour, it holds the conditions of one method.
    """
    used = outcome.pens_of(rows)
    conditions = list(rows[CONDITION].unique())
    by_method = len(used) > _MOST_COLOURS_TOLD_APART or len(conditions) == 1
    bands, members = (list(used), conditions) if by_method else (conditions, list(used))
    band, member = ("method", CONDITION) if by_method else (CONDITION, "method")
    row_height = 0.2 if len(bands) * len(members) <= 24 else 0.105
    height = min(_TALLEST, len(bands) * max(0.3, row_height * len(members)))
    size = float(np.clip(72 * height / len(bands) / len(members), 2.2, 5))
    place_in_band = (rows[member].map(members.index) + 0.5) / len(members) - 0.5
    placed = rows.assign(y=rows[band].map(bands.index) + 0.84 * place_in_band)
    with canvas(height + 1.1) as figure:
        by_parameter = placed.groupby("parameter", sort=False)
        all_axes = panels(figure, len(by_parameter), len(by_parameter))
        for axes, (parameter, part) in zip(all_axes, by_parameter, strict=True):
            for method, own in part.groupby("method", sort=False):
                pen, reach = used[str(method)], Z * own["mcse"]
                points_with_bars(axes, own["value"], reach, own["y"], pen, size, linewidth=size / 5)
            _draw_bands(axes, len(bands), ideal)
            crowded = len(all_axes) > 3
            heading = wrapped(str(parameter), (100 if crowded else 75) // len(all_axes))
            axes.set_title(heading, size=8 if crowded else 10.5)
            axes.locator_params(axis="x", nbins=2 if crowded else 4)
        all_axes[0].set_yticks(range(len(bands)), [wrapped(label, 32) for label in bands])
        figure.supxlabel(axis)
        if not by_method:
            legend(figure, used)
        caption = ["Bars are 95% Monte Carlo intervals.", remark]
        if by_method and len(conditions) > 1:
            caption.append("A method's conditions run from top to bottom in the tables' order.")
        return finish(figure, name, title, " ".join(filter(None, caption)))


def _draw_bands(axes: Axes, count: int, ideal: float | None) -> None:
    if ideal is not None:
        axes.axvline(ideal, color=SOFT, linewidth=0.7, zorder=1)
    shaded = np.arange(0, count, 2)
    edges = segments(shaded - 0.5, shaded + 0.5)
    axes.fill_betweenx(
        edges, 0, 1, transform=axes.get_yaxis_transform(), color=WASH, linewidth=0, zorder=0
    )
    axes.set(ylim=(count - 0.5, -0.5), yticks=[])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
