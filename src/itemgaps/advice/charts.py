"""The figures of the advice pages."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from itemgaps.advice.findings import Findings
from itemgaps.advice.judgement import FACTOR
from itemgaps.report.charts.style import (
    BLUE,
    SOFT,
    Pen,
    canvas,
    finish,
    panels,
    pens,
    points,
    segments,
    shortened,
)
from itemgaps.report.document import Chart
from itemgaps.report.outcome import where

_MOST_PANELS, _COLUMNS = 8, 4
_MARGIN_COLOUR = "#d9efe3"


def _most_biased(rows: pd.DataFrame, bias: str) -> list[str]:
    """The parameters that get a panel, in the model's order."""
    size = (rows[bias].abs() / rows["margin"]).groupby(rows["parameter"], sort=False).max()
    return [name for name in size.index if name in size.nlargest(_MOST_PANELS).index]


def _selection(shown: list[str], rows: pd.DataFrame) -> str:
    whole = len(shown) == rows["parameter"].nunique()
    return "" if whole else f" These are the {len(shown)} parameters with the largest bias."


def _intervals(axes: Axes, rows: pd.DataFrame, value: str, y: ArrayLike, pen: Pen) -> None:
    axes.plot(segments(rows["lower"], rows["upper"]), segments(y, y), color=pen.color)
    points(axes, rows[value], y, pen, 5)


def bias_chart(findings: Findings) -> Chart:
    """Each method's bias under ignorable gaps, against the margin."""
    rows, methods = where(findings.ignorable, quantity="bias"), findings.methods
    shown, pen = _most_biased(rows, "difference"), pens({method: method for method in methods})
    with canvas(-(-len(shown) // _COLUMNS) * (0.2 * len(methods) + 0.7) + 0.3) as figure:
        for axes, name in zip(
            panels(figure, len(shown), _COLUMNS, sharey=True), shown, strict=True
        ):
            part = where(rows, parameter=name)
            axes.axvspan(*(np.array([-1, 1]) * part["margin"].iloc[0]), color=_MARGIN_COLOUR)
            axes.axvline(0, color=SOFT, linewidth=0.7)
            for method, one in part.groupby("method"):
                _intervals(axes, one, "difference", [methods.index(str(method))], pen[str(method)])
            axes.set_title(shortened(name, 22))
            axes.set(ylim=(len(methods) - 0.5, -0.5))
            axes.set_yticks(range(len(methods)), methods)
        figure.supxlabel("Mean difference from the complete-data estimate")
        caption = (
            "A method is safe where its 95% Monte Carlo interval lies inside the shaded margin."
        )
        return finish(
            figure, "bias", "Bias under ignorable gaps", caption + _selection(shown, rows)
        )


def sensitivity_chart(findings: Findings) -> Chart:
    """The direct-likelihood estimates, corrected for each strength of omission."""
    rows = findings.corrected
    shown, ticks = _most_biased(rows, "shift"), findings.odds_ratios
    with canvas(-(-len(shown) // _COLUMNS) * 1.9 + 0.3) as figure:
        for axes, name in zip(panels(figure, len(shown), _COLUMNS), shown, strict=True):
            part = where(rows, parameter=name)
            strength = np.log(part[FACTOR].astype(float))
            axes.fill_between(strength, part["lower"], part["upper"], color=BLUE, alpha=0.15, lw=0)
            axes.plot(strength, part["estimate"], color=BLUE, marker="o")
            axes.axhline(0, color=SOFT, linewidth=0.7)
            axes.set_title(shortened(name, 22))
            axes.set_xticks(np.log([float(tick) for tick in ticks]), ticks)
        figure.supxlabel("Odds of omitting a wrong answer against a right one")
        caption = "Direct likelihood less its simulated bias, with your 95% intervals."
        title = "Your estimates if omission is not ignorable"
        return finish(figure, "sensitivity", title, caption + _selection(shown, rows))


def shift_chart(subgroups: pd.DataFrame) -> Chart:
    """Each subgroup's shift under dummy coding."""
    places = np.arange(len(subgroups))
    labels = subgroups["variable"] + " = " + subgroups["level"].astype(str)
    with canvas(0.25 * len(subgroups) + 0.9) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=SOFT, linewidth=0.7)
        _intervals(axes, subgroups, "shift", places, pens({"": "dummy_coding"})[""])
        axes.set_yticks(places, [shortened(label, 40, 1) for label in labels])
        axes.set(ylim=(len(places) - 0.5, -0.5), xlabel="Dummy coding less joint conditioning")
        caption = "The 95% bootstrap intervals hold for all subgroups at once."
        return finish(figure, "shift", "The shift of each subgroup's mean", caption)
