"""Two views of whether standard errors and intervals mean what they say."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemgaps.report.charts.parts import (
    draw_diagonal,
    legend,
    panels,
    points_with_bars,
    segments,
    wrapped,
)
from itemgaps.report.charts.style import INK, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION, NOMINAL_COVERAGE, Outcome, where
from itemgaps.report.text import percent
from itemgaps.report.verdict import Z

_MOST_INTERVALS = 1600
_COVERING = "#b9c0c8"


def se_chart(outcome: Outcome, parameters: Sequence[str], name: str) -> Chart:
    """The mean standard error against the standard deviation of the estimates."""
    pairs = outcome.measure("mean_se", parameter=parameters).merge(
        outcome.measure("sd"), on=[CONDITION, "method", "parameter"], suffixes=("_se", "_sd")
    )
    used = outcome.pens_of(pairs)
    with canvas(2.7 * math.ceil(len(parameters) / 3) + 0.5 + 0.04 * len(used)) as figure:
        for axes, parameter in zip(panels(figure, len(parameters), 3), parameters, strict=True):
            for method, own in where(pairs, parameter=parameter).groupby("method", sort=False):
                sd, reach, se = own["value_sd"], Z * own["mcse_sd"], own["value_se"]
                points_with_bars(axes, sd, reach, se, used[method], 4, linewidth=0.5, alpha=0.4)
            draw_diagonal(axes)
            axes.set_title(wrapped(parameter))
        figure.supxlabel("Empirical SD of the estimates")
        figure.supylabel("Mean model SE")
        legend(figure, used)
        return finish(
            figure,
            name,
            "Model standard error against empirical standard deviation",
            "A point is one method in one condition, with the 95% Monte Carlo interval of its "
            "SD. Below the diagonal, a method claims more precision than it has.",
        )


def zip_chart(outcome: Outcome, name: str, coverage: pd.DataFrame) -> Chart:
    """The zip plot of Morris, White and Crowther (2019), where `coverage` is lowest on average."""
    condition, parameter = coverage.groupby([CONDITION, "parameter"])["value"].mean().idxmin()
    chosen = {CONDITION: condition, "parameter": parameter}
    covered = where(coverage, **chosen).set_index("method")["value"]
    intervals = where(outcome.intervals, method=covered.index, **chosen)
    shown = intervals.groupby("method").head(max(100, _MOST_INTERVALS // len(covered)))
    by_method = shown.groupby("method", sort=False)
    columns = 4 if len(by_method) <= 12 else 5
    with canvas(1.7 * math.ceil(len(by_method) / columns) + 1.2) as figure:
        all_axes = panels(figure, len(by_method), columns, sharex=True, sharey=True)
        for axes, (method, part) in zip(all_axes, by_method, strict=True):
            _draw_zip(axes, part, outcome.pens[method].color)
            axes.set_title(f"{wrapped(method, 14)}: {percent(covered[method], 1)}")
        figure.supxlabel("95% confidence interval, minus the true value")
        figure.supylabel("Centile of |error| / SE")
        return finish(
            figure,
            name,
            f"Zip plot of the intervals for {parameter}",
            f"The condition ({condition}) and parameter are those with the lowest mean coverage. "
            f"The intervals of the first {by_method.size().max():,} replications are ranked by "
            "their standardised error. Those that miss the truth are in colour, and should all "
            "lie above the dashed line. A panel's title gives the coverage in all replications.",
        )


def _draw_zip(axes: Axes, intervals: pd.DataFrame, color: str) -> None:
    lower, upper = (intervals[end] - intervals["truth"] for end in ("lower", "upper"))
    standardised = (intervals["estimate"] - intervals["truth"]).abs() / intervals["se"]
    centile = 100 * (standardised.rank(method="first") - 0.5) / len(intervals)
    missed = (lower > 0) | (upper < 0)
    width = float(np.clip(80 / len(intervals), 0.4, 2))
    for rows, shade, weight in ((~missed, _COVERING, 1), (missed, color, 1.6)):
        x, y = segments(lower[rows], upper[rows]), segments(centile[rows], centile[rows])
        axes.plot(x, y, color=shade, linewidth=weight * width)
    axes.axvline(0, color=INK, linewidth=0.6)
    axes.axhline(100 * NOMINAL_COVERAGE, color=INK, linewidth=0.6, linestyle="--")
    axes.set(ylim=(0, 101), yticks=[5, 50, 95])
