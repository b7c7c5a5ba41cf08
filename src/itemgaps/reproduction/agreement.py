"""The figure of our numbers against the printed ones."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from itemgaps.report.charts.parts import (
    draw_diagonal,
    points,
    segments,
)
from itemgaps.report.charts.style import BLUE, ORANGE, SOFT, WASH, Pen, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.reproduction.comparison import MISS
from itemgaps.wording import counted

_MISSED = Pen(ORANGE, "X")
_FURTHEST_SHOWN = 3.0


def agreement_chart(comparisons: dict[str, pd.DataFrame]) -> Chart:
    """A row of two panels for each author."""
    with canvas(165 * len(comparisons)) as figure:
        grid = figure.subplots(len(comparisons), 2, squeeze=False, width_ratios=[2, 3])
        for (author, cells), (left, right) in zip(comparisons.items(), grid, strict=True):
            _draw_values(left, cells[cells["statistic"] != "n"])
            _draw_differences(right, cells)
            left.set_title(author, loc="left")
        return finish(
            figure,
            "agreement",
            "Ours against published, for every cell",
            "Left: the values, without the counts of persons. Right: every difference in units of "
            f"its tolerance, cut off at ±{_FURTHEST_SHOWN:.0f}; a cell passes inside the band. A "
            "cross is a miss. Where a table has an erratum, the corrected value is the target.",
            " ".join(_in_words(author, cells) for author, cells in comparisons.items()),
        )


def _in_words(author: str, cells: pd.DataFrame) -> str:
    missed = counted(int((cells["verdict"] == MISS).sum()), "cell")
    return f"{author}: {len(cells):,} values against the published ones, with {missed} missed."


def _draw_cells(axes: Axes, x: pd.Series, y: pd.Series, cells: pd.DataFrame) -> None:
    missed = cells["verdict"] == MISS
    # Thousands of dots are far smaller as very short strokes than as markers.
    strokes = segments(x[~missed], x[~missed] + 1e-3), segments(y[~missed], y[~missed])
    axes.plot(*strokes, color=BLUE, linewidth=2.2, solid_capstyle="round", snap=False)
    points(axes, x[missed], y[missed], _MISSED, 6)


def _draw_values(axes: Axes, cells: pd.DataFrame) -> None:
    _draw_cells(axes, cells["target"].astype(float), cells["ours"], cells)
    draw_diagonal(axes)
    axes.set(xlabel="Published", ylabel="Ours")
    axes.locator_params(nbins=5)


def _draw_differences(axes: Axes, cells: pd.DataFrame) -> None:
    difference = cells["ours"] - cells["target"].astype(float)
    scaled = (difference / cells["tolerance"].astype(float)).mask(difference == 0, 0.0)
    by_table = cells.groupby("table", sort=False)
    place_in_table = (by_table.cumcount() + 0.5) / by_table["table"].transform("size") - 0.5
    x = by_table.ngroup() + 0.8 * place_in_table
    axes.axhspan(-1, 1, facecolor=WASH, edgecolor=SOFT, linewidth=0.5)
    _draw_cells(axes, x, scaled.clip(-_FURTHEST_SHOWN, _FURTHEST_SHOWN), cells)
    reach = 1.1 * float(np.clip(scaled.abs().fillna(0).max(), 1.3, _FURTHEST_SHOWN))
    axes.set(ylim=(-reach, reach), ylabel="Difference / tolerance", yticks=[-1, 0, 1])
    axes.set_xticks(range(len(by_table)), [str(table) for table, _ in by_table])
    axes.set_xlabel("Table")
