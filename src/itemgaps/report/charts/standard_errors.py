"""Two views of whether standard errors and intervals mean what they say."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.charts.parts import Grid, segments
from itemgaps.report.charts.plot import tame
from itemgaps.report.charts.style import INK, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import CONDITION, NOMINAL_COVERAGE, Outcome, where
from itemgaps.report.text import listed, percent

_MOST_INTERVALS, _MOST_ZIPS = 800, 24
_COVERING = "#b9c0c8"


def se_chart(outcome: Outcome, parameters: Sequence[str], name: str) -> Chart:
    """The mean standard error over the standard deviation of the estimates."""
    rows = outcome.measure("se_ratio", parameter=parameters)
    title = "Model standard error against empirical standard deviation"
    remark = "Below 1, a method claims more precision than it has."
    return dot_chart(outcome, rows, name, title, "Model SE / empirical SD", 1, remark)


def zip_chart(outcome: Outcome, name: str, coverage: pd.DataFrame) -> Chart:
    """The zip plot of Morris, White and Crowther (2019), where `coverage` is lowest on average."""
    condition, parameter = coverage.groupby([CONDITION, "parameter"])["value"].mean().idxmin()
    chosen = {CONDITION: condition, "parameter": parameter}
    covered = where(coverage, **chosen).set_index("method")["value"]
    shown = where(outcome.intervals, method=covered.index[:_MOST_ZIPS], **chosen)
    shown = shown.groupby("method").head(max(100, _MOST_INTERVALS // len(covered)))
    by_method = shown.groupby("method", sort=False)
    titles = [f"{method}, {percent(covered[method], 1)}" for method, _ in by_method]
    grid, reach = Grid(titles, 40, 3 if len(titles) <= 9 else 4), _reach(shown)
    with canvas(grid.height(85)) as figure:
        for axes, (method, part) in zip(grid.draw(figure, sharey=True), by_method, strict=True):
            _draw_zip(axes, part, outcome.pens_of(coverage)[method].color)
            axes.set_xlim(-reach[method], reach[method])
        figure.supxlabel("95% confidence interval, minus the true value")
        figure.supylabel("Centile of |error| / SE")
        title = f"Zip plot of the intervals for {outcome.label(parameter)}"
        caption = (
            f"The condition ({condition}) and parameter are those with the lowest mean coverage. "
            f"The intervals of the first {by_method.size().max():,} replications are ranked by "
            "their standardised error. Those that miss the truth are in colour, and should all "
            "lie above the dashed line. A panel's title gives the coverage in all replications."
        )
        if len(covered) > _MOST_ZIPS:
            caption += f" These are the first {_MOST_ZIPS} of {len(covered)} methods."
        coverages = listed(f"{percent(covered[method], 1)} for {method}" for method, _ in by_method)
        return finish(figure, name, title, caption, f"{title}. The coverage is {coverages}.")


def _reach(intervals: pd.DataFrame) -> dict[str, float]:
    """Of each method's axis, which all share but the wild. The longest intervals run off it."""
    ends = intervals[["lower", "upper"]].sub(intervals["truth"], axis=0).abs().max(axis=1)
    ends, methods = ends.where(np.isfinite(ends), 0), intervals["method"]
    sharing = tame(ends, methods)
    groups = {method: sharing if method in sharing else [method] for method in methods.unique()}
    return {m: 1.1 * ends[methods.isin(own)].quantile(0.99) or 1.0 for m, own in groups.items()}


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
