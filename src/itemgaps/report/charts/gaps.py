"""The figure of `itemgaps describe`."""

import math
from base64 import b64encode
from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from itemgaps.report.charts.parts import (
    upright,
)
from itemgaps.report.charts.style import BLUE, LINE, ORANGE, SOFT, canvas

_COLORS = {
    "omitted": ORANGE,
    "not_reached": BLUE,
    "undeclared": SOFT,
    "not_administered": "#d5d9de",
}
_HEIGHT, _WIDTH = 470, 650


def gap_figure(items: pd.DataFrame, persons: pd.DataFrame, groups: pd.DataFrame) -> Figure:
    """Shares of each kind of gap by item and by group, and a histogram of the persons' rates."""
    with canvas(_HEIGHT, _WIDTH) as figure:
        axes = figure.subplot_mosaic("ii;pg" if len(groups) else "i;p")
        _stack(axes["i"], items, items["item"].tolist(), "By item", 0.85 * _WIDTH)
        axes["p"].hist(persons["gap_rate"].dropna(), bins=20, range=(0, 1), color=SOFT)
        axes["p"].xaxis.set_major_formatter(PercentFormatter(1))
        axes["p"].set(title="By person", xlabel="omitted or not reached", ylabel="persons")
        if len(groups):
            labels = (groups["variable"] + " " + groups["level"]).tolist()
            _stack(axes["g"], groups, labels, "By group", 0.38 * _WIDTH)
        handles, kinds = axes["i"].get_legend_handles_labels()
        if handles:
            figure.legend(handles, kinds, loc="outside upper right", ncols=4)
    return figure


def _stack(axes: Axes, table: pd.DataFrame, labels: list[str], title: str, width: float) -> None:
    """`width` is about that of the panel. Of too many labels, every so many are shown."""
    kinds = [kind for kind in _COLORS if kind in table and table[kind].any()]
    total = table[["observed", *kinds]].sum(axis=1).to_numpy()
    edges, bottom = np.arange(len(table) + 1) - 0.5, np.zeros(len(table))
    for kind in kinds:
        top = bottom + table[kind].to_numpy() / total
        label = kind.replace("_", " ")
        axes.stairs(top, edges, baseline=bottom, fill=True, color=_COLORS[kind], label=label)
        bottom = top
    ticks = range(0, len(labels), math.ceil(len(labels) * LINE / width))
    room = width / len(ticks)
    axes.set_xticks(ticks, [upright(labels[k], room) for k in ticks], rotation=90)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title=title, ylabel="share of responses", xlim=edges[[0, -1]], ylim=(0, None))


def as_image(figure: Figure) -> str:
    """The figure as an HTML element."""
    png = BytesIO()
    figure.savefig(png, format="png")
    encoded = b64encode(png.getvalue()).decode()
    return f'<img alt="Gaps by item and person" src="data:image/png;base64,{encoded}">'
