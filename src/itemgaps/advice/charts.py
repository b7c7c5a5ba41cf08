"""The figures of the advice pages."""

import math

import numpy as np
import pandas as pd

from itemgaps.advice.findings import Findings
from itemgaps.advice.study import FACTOR
from itemgaps.report.charts.parts import (
    panels,
    points_with_bars,
    shortened,
)
from itemgaps.report.charts.style import BLUE, PENS, SOFT, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import where

_MOST_PANELS, _COLUMNS = 8, 4
_MARGIN_COLOUR = "#d9efe3"


def _most_biased(rows: pd.DataFrame, bias: str) -> tuple[list[str], str]:
    """The parameters that get a panel, in the model's order, and a remark if that is not all."""
    size = (rows[bias].abs() / rows["margin"]).groupby(rows["parameter"], sort=False).max()
    shown = [name for name in size.index if name in size.nlargest(_MOST_PANELS).index]
    remark = f" These are the {len(shown)} parameters with the largest bias."
    return shown, remark if len(shown) < len(size) else ""


def bias_chart(findings: Findings) -> Chart:
    """Each method's bias under ignorable gaps, against the margin."""
    rows, methods = where(findings.at(), quantity="bias"), findings.methods
    shown, remark = _most_biased(rows, "difference")
    with canvas(math.ceil(len(shown) / _COLUMNS) * (0.2 * len(methods) + 0.7) + 0.3) as figure:
        all_axes = panels(figure, len(shown), _COLUMNS, sharey=True)
        for axes, name in zip(all_axes, shown, strict=True):
            part = where(rows, parameter=name)
            margin = part["margin"].iloc[0]
            axes.axvspan(-margin, margin, color=_MARGIN_COLOUR)
            axes.axvline(0, color=SOFT, linewidth=0.7)
            for method, own in part.groupby("method"):
                bias, pen = own["difference"], findings.outcome.pens[method]
                points_with_bars(axes, bias, own["upper"] - bias, [methods.index(method)], pen, 5)
            axes.set_title(shortened(name, 22))
            axes.set(ylim=(len(methods) - 0.5, -0.5))
            axes.set_yticks(range(len(methods)), methods)
        figure.supxlabel("Mean difference from the complete-data estimate")
        rule = "To be safe, a method's 95% Monte Carlo interval must lie inside the shaded margin."
        return finish(figure, "bias", "Bias under ignorable gaps", rule + remark)


def sensitivity_chart(findings: Findings) -> Chart:
    """The direct-likelihood estimates, corrected for each strength of omission."""
    rows, ticks = findings.corrected, findings.odds_ratios
    shown, remark = _most_biased(rows, "shift")
    with canvas(math.ceil(len(shown) / _COLUMNS) * 1.9 + 0.3) as figure:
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
        return finish(figure, "sensitivity", title, caption + remark)


def shift_chart(subgroups: pd.DataFrame) -> Chart:
    """Each subgroup's shift under dummy coding."""
    shift, places = subgroups["shift"], np.arange(len(subgroups))
    labels = subgroups["variable"] + " = " + subgroups["level"].astype(str)
    with canvas(0.25 * len(subgroups) + 0.9) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=SOFT, linewidth=0.7)
        points_with_bars(axes, shift, subgroups["upper"] - shift, places, PENS["dummy_coding"], 5)
        axes.set_yticks(places, [shortened(label, 40, 1) for label in labels])
        axes.set(ylim=(len(places) - 0.5, -0.5), xlabel="Dummy coding less joint conditioning")
        caption = "The 95% bootstrap intervals hold for all subgroups at once."
        return finish(figure, "shift", "The shift of each subgroup's mean", caption)
