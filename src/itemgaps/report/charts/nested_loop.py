"""The nested-loop plot: every condition in turn, with the factors' levels beneath."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemgaps.report.charts.parts import (
    legend,
    points,
    wrapped,
)
from itemgaps.report.charts.style import SOFT, WASH, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION, Outcome

_LETTERS_ACROSS = 115


def nested_loop_chart(outcome: Outcome, rows: pd.DataFrame, name: str, remark: str = "") -> Chart:
    """A panel for each parameter in these rows of bias, a step line for each method."""
    by_parameter = rows.groupby("parameter", sort=False)
    used = outcome.pens_of(rows)
    heights = [1.9] * len(by_parameter) + [0.24 * len(outcome.study.factors)]
    edges = np.arange(len(outcome.conditions) + 1)
    with canvas(sum(heights) + 0.7 + 0.04 * len(used)) as figure:
        *all_axes, key = figure.subplots(len(heights), height_ratios=heights)
        for axes, (parameter, part) in zip(all_axes, by_parameter, strict=True):
            wide = part.pivot(index=CONDITION, columns="method", values="value")
            for method, values in wide.reindex(list(outcome.conditions)).items():
                pen = used[str(method)]
                axes.plot(np.repeat(edges, 2)[1:-1], np.repeat(values, 2), color=pen.color)
                points(axes, edges[1:] - 0.5, values, pen, 3.5)
            axes.axhline(0, color=SOFT, linewidth=0.7, zorder=1)
            axes.set(xlim=(0, edges[-1]), xticks=[], ylabel="Bias")
            axes.set_title(wrapped(str(parameter), 80), loc="left")
            axes.locator_params(axis="y", nbins=5)
        _draw_levels(key, [condition.levels for condition in outcome.conditions.values()])
        legend(figure, used)
        caption = "The conditions stand side by side, and the strips beneath give their levels."
        return finish(figure, name, "Nested-loop plot of the bias", f"{caption} {remark}")


def _draw_levels(axes: Axes, conditions: list[Mapping[str, str]]) -> None:
    factors = list(conditions[0])
    for row in range(len(factors)):
        nested = [[levels[outer] for outer in factors[: row + 1]] for levels in conditions]
        runs = [list(run) for _, run in groupby(range(len(conditions)), nested.__getitem__)]
        boxes = [(run[0], len(run)) for run in runs]
        axes.broken_barh(boxes, (row - 0.45, 0.9), facecolor=WASH, edgecolor=SOFT, linewidth=0.3)
        for start, length in boxes:
            room = _LETTERS_ACROSS * length // len(conditions)
            label = wrapped(nested[start][-1], room or 1)
            axes.text(start + length / 2, row, label, ha="center", va="center", size=7)
    axes.set(xlim=(0, len(conditions)), ylim=(len(factors) - 0.5, -0.5), xticks=[])
    axes.set_yticks(range(len(factors)), [wrapped(factor, 20) for factor in factors])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
