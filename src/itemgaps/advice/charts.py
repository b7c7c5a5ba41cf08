"""The figures of the advice pages."""

import math
from itertools import cycle

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from itemgaps.advice.findings import Findings
from itemgaps.advice.ranking import Ranking
from itemgaps.advice.sensitivity import Sensitivity
from itemgaps.advice.study import FACTOR
from itemgaps.report.charts.parts import (
    panels,
    points_with_bars,
    wrapped,
)
from itemgaps.report.charts.style import BLUE, ORANGE, PENS, SOFT, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.outcome import where

_MOST_PANELS, _COLUMNS = 9, 3
_WIDTH = 7.0  # inches; the narrower, the larger its text on a small screen
_MARGIN_COLOUR = "#d9efe3"
_GROUP_COLOURS = (BLUE, ORANGE, "#117733", "#AA4499", "#997700", "#332288")


def _most_biased(rows: pd.DataFrame, bias: str) -> tuple[list[str], str]:
    """The parameters that get a panel, in the model's order, and a remark if that is not all."""
    size = (rows[bias].abs() / rows["margin"]).groupby(rows["parameter"], sort=False).max()
    shown = [name for name in size.index if name in size.nlargest(_MOST_PANELS).index]
    remark = f" These are the {len(shown)} parameters with the largest bias."
    return shown, remark if len(shown) < len(size) else ""


def bias_chart(findings: Findings) -> Chart:
    """Each method's bias under ignorable gaps, against the margin."""
    rows, methods = findings.biases, findings.methods
    shown, remark = _most_biased(rows, "difference")
    height = math.ceil(len(shown) / _COLUMNS) * (0.17 * len(methods) + 0.6) + 0.3
    with canvas(height, _WIDTH) as figure:
        all_axes = panels(figure, len(shown), _COLUMNS, sharey=True)
        for axes, name in zip(all_axes, shown, strict=True):
            part = where(rows, parameter=name)
            margin = part["margin"].iloc[0]
            axes.axvspan(-margin, margin, color=_MARGIN_COLOUR)
            axes.axvline(0, color=SOFT, linewidth=0.7)
            for method, own in part.groupby("method"):
                bias, pen = own["difference"], findings.outcome.pens[method]
                points_with_bars(axes, bias, own["upper"] - bias, [methods.index(method)], pen, 5)
            axes.set_title(wrapped(name, 22))
            axes.set(ylim=(len(methods) - 0.5, -0.5))
            axes.set_yticks(range(len(methods)), methods)
            axes.locator_params(axis="x", nbins=3)
        figure.supxlabel("Mean difference from the estimate without gaps")
        rule = "To be safe, a method's 95% Monte Carlo interval must lie inside the shaded margin."
        return finish(figure, "bias", "Bias under ignorable gaps", rule + remark)


def sensitivity_chart(sensitivity: Sensitivity) -> Chart:
    """The file's estimates at each odds ratio."""
    rows, ticks = sensitivity.estimates, sensitivity.odds_ratios
    margins = rows["parameter"].map(sensitivity.margins)
    shown, remark = _most_biased(rows.assign(margin=margins), "shift")
    with canvas(math.ceil(len(shown) / _COLUMNS) * 1.6 + 0.3, _WIDTH) as figure:
        for axes, name in zip(panels(figure, len(shown), _COLUMNS), shown, strict=True):
            part = where(rows, parameter=name)
            strength = np.log(part[FACTOR])
            axes.fill_between(strength, part["lower"], part["upper"], color=BLUE, alpha=0.15, lw=0)
            axes.plot(strength, part["estimate"], color=BLUE, marker="o")
            axes.axhline(0, color=SOFT, linewidth=0.7)
            axes.set_title(wrapped(name, 22))
            axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks])
        figure.supxlabel("Odds ratio")
        caption = "The bands are 95% intervals. Variances have none."
        title = "Your estimates if omission is not ignorable"
        return finish(figure, "sensitivity", title, caption + remark)


def ranking_chart(ranking: Ranking, name: str) -> Chart:
    """A line for each group across the treatments, in colour if it changes places."""
    means, changes = ranking.wide("estimate"), ranking.changes
    swapping = set(changes.loc[changes["change"] == "order", ["ahead", "behind"]].stack())
    colours, last = cycle(_GROUP_COLOURS), len(means.columns) - 1
    with canvas(max(3.4, 0.24 * len(means) + 0.8), _WIDTH) as figure:
        axes = figure.subplots()
        least_gap = np.ptp(means.to_numpy()) / max(len(means), 12)
        places = _spread(means.iloc[:, -1], least_gap)
        for level, own in means.iterrows():
            colour = next(colours) if level in swapping else SOFT
            axes.plot(own.to_numpy(), color=colour, marker="o", lw=1 + (level in swapping))
            axes.plot([last, last + 0.4], [own.iloc[-1], places[level]], color=colour, lw=0.4)
            label = wrapped(str(level), 22)
            axes.text(last + 0.45, places[level], label, color=colour, va="center", size=11)
        labels = [treatment.replace(" ", "\n") for treatment in means]
        axes.set_xticks(range(last + 1), labels, size=11)
        axes.set(xlim=(-0.3, last + 0.4), ylabel="Mean, in standard deviations")
        caption = "Groups that change places are in colour."
        return finish(figure, name, f"{ranking.title} under each treatment of omissions", caption)


def _spread(heights: pd.Series, gap: float) -> pd.Series:
    """The nearest places for labels that are `gap` apart."""
    rising, room = heights.sort_values(), gap * np.arange(len(heights))
    return pd.Series(isotonic_regression(rising - room).x + room, rising.index)


def shift_chart(subgroups: pd.DataFrame) -> Chart:
    """Each subgroup's shift under dummy coding."""
    shift, places = subgroups["shift"], np.arange(len(subgroups))
    labels = subgroups["title"] + ": " + subgroups["level"].astype(str)
    with canvas(0.25 * len(subgroups) + 0.9, _WIDTH) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=SOFT, linewidth=0.7)
        points_with_bars(axes, shift, subgroups["upper"] - shift, places, PENS["dummy_coding"], 5)
        axes.set_yticks(places, [wrapped(label, 40) for label in labels])
        axes.set(ylim=(len(places) - 0.5, -0.5), xlabel="Dummy coding less joint conditioning")
        caption = "The 95% bootstrap intervals hold for all subgroups at once."
        return finish(figure, "shift", "The shift of each subgroup's mean", caption)
