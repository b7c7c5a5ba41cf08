"""The figures of the advice pages."""

from itertools import cycle

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from itemgaps.advice.findings import Findings
from itemgaps.advice.ranking import Ranking
from itemgaps.advice.sensitivity import Sensitivity
from itemgaps.advice.study import FACTOR
from itemgaps.report.charts.parts import (
    Grid,
    Rows,
    depth,
    length,
    points_with_bars,
    wrapped,
)
from itemgaps.report.charts.style import BLUE, ORANGE, PENS, SOFT, WIDTH, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.labels import in_plain
from itemgaps.report.outcome import where
from itemgaps.report.text import fixed, listed, span
from itemgaps.wording import counted

_MOST_PANELS, _LONGEST_GROUP = 9, 110
_LABEL_ROOM = 1.25  # Spread labels widen the axis, which brings them closer again.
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
    side = Rows(map(in_plain, methods), 0)
    grid = Grid(map(findings.outcome.label, shown), side.margin)
    with canvas(grid.height(side.height)) as figure:
        for k, (axes, name) in enumerate(zip(grid.draw(figure), shown, strict=True)):
            part = where(rows, parameter=name)
            margin = part["margin"].iloc[0]
            axes.axvspan(-margin, margin, color=_MARGIN_COLOUR)
            axes.axvline(0, color=SOFT, linewidth=0.7)
            for method, own in part.groupby("method"):
                bias, pen = own["difference"], findings.outcome.pens[method]
                y = [side.middles[methods.index(method)]]
                points_with_bars(axes, bias, own["upper"] - bias, y, pen, 5)
            side.draw(axes, labelled=k % grid.columns == 0)
        figure.supxlabel("Mean difference from the estimate without gaps")
        rule = "To be safe, a method's 95% Monte Carlo interval must lie inside the shaded margin."
        outside = rows.loc[rows["difference"].abs() > rows["margin"], "method"].unique()
        alt = (
            f"Dot chart of each method's bias, for {counted(len(shown), 'estimate')}. "
            f"Methods with a dot outside the margin: {listed(map(in_plain, outside))}."
        )
        return finish(figure, "bias", "Bias under ignorable gaps", rule + remark, alt)


def sensitivity_chart(sensitivity: Sensitivity) -> Chart:
    """The file's estimates at each odds ratio."""
    rows, ticks = sensitivity.estimates, sensitivity.odds_ratios
    margins = rows["parameter"].map(sensitivity.margins)
    shown, remark = _most_biased(rows.assign(margin=margins), "shift")
    grid, moves = Grid(map(sensitivity.label, shown), 60, 2), []
    with canvas(grid.height(80)) as figure:
        for axes, name in zip(grid.draw(figure), shown, strict=True):
            part = where(rows, parameter=name)
            strength = np.log(part[FACTOR])
            axes.fill_between(strength, part["lower"], part["upper"], color=BLUE, alpha=0.15, lw=0)
            axes.plot(strength, part["estimate"], color=BLUE, marker="o")
            axes.axhline(0, color=SOFT, linewidth=0.7)
            axes.set_xticks(np.log(ticks), [f"{tick:g}" for tick in ticks])
            first, last = (fixed(value, 2) for value in part["estimate"].iloc[[0, -1]])
            moves.append(f"{sensitivity.label(name)} from {first} to {last}")
        figure.supxlabel("Odds ratio")
        caption = "The bands are 95% intervals. Variances have none."
        title = "Your estimates if omission is not ignorable"
        alt = f"Lines over odds ratios of {span(ticks, 0)}: {'; '.join(moves)}."
        return finish(figure, "sensitivity", title, caption + remark, alt)


def ranking_chart(ranking: Ranking, name: str) -> Chart:
    """A line for each group across the treatments, in colour if it changes places."""
    means, changes = ranking.wide("estimate"), ranking.changes
    swapping = set(changes.loc[changes["change"] == "order", ["ahead", "behind"]].stack())
    colours, last = cycle(_GROUP_COLOURS), len(means.columns) - 1
    side = Rows(map(str, means.index), 0, _LONGEST_GROUP)
    height = max(200, _LABEL_ROOM * side.height)
    room = (WIDTH - side.margin - 60) / (last + 0.7)
    turned = length(*" ".join(means.columns).split()) > room
    ticks = [text if turned else wrapped(text, room) for text in means]
    with canvas(height + (length if turned else depth)(*ticks) + 20) as figure:
        axes = figure.subplots()
        extents = pd.Series(side.heights, means.index) * np.ptp(means.to_numpy()) / height
        places = _spread(means.iloc[:, -1], _LABEL_ROOM * extents)
        for (level, own), label in zip(means.iterrows(), side.labels, strict=True):
            colour = next(colours) if level in swapping else SOFT
            axes.plot(own.to_numpy(), color=colour, marker="o", lw=1 + (level in swapping))
            axes.plot([last, last + 0.4], [own.iloc[-1], places[level]], color=colour, lw=0.4)
            axes.text(last + 0.45, places[level], label, color=colour, va="center")
        axes.set_xticks(range(last + 1), ticks, rotation=90 * turned)
        axes.set(xlim=(-0.3, last + 0.4), ylabel="Mean, in standard deviations")
        title = f"Means by {ranking.title} under each treatment of omissions"
        alt = f"A line for the mean of each of {len(means)} groups. {ranking.headline}"
        return finish(figure, name, title, "Groups that change places are in colour.", alt)


def _spread(heights: pd.Series, extents: pd.Series) -> pd.Series:
    """The nearest places at which labels of these `extents` do not touch."""
    rising = heights.sort_values()
    room = extents[rising.index].cumsum() - extents[rising.index] / 2
    return pd.Series(isotonic_regression(rising - room).x + room, rising.index)


def shift_chart(subgroups: pd.DataFrame) -> Chart:
    """Each subgroup's shift under dummy coding."""
    shift, labels = subgroups["shift"], subgroups["title"] + ": " + subgroups["level"].astype(str)
    side, grid = Rows(labels, 15, 0.45 * WIDTH), Grid([""], 0.45 * WIDTH)
    with canvas(grid.height(side.height)) as figure:
        [axes] = grid.draw(figure)
        axes.axvline(0, color=SOFT, linewidth=0.7)
        reach = subgroups["upper"] - shift
        points_with_bars(axes, shift, reach, side.middles, PENS["dummy_coding"], 5)
        side.draw(axes)
        side.shade(axes)
        figure.supxlabel("Dummy coding less joint conditioning")
        caption = "The 95% bootstrap intervals hold for all subgroups at once."
        alt = (
            f"Dot chart of the shifts of {counted(len(shift), 'subgroup')}, from {span(shift)}. "
            f"The largest is that of {labels.iloc[shift.abs().argmax()]}."
        )
        return finish(figure, "shift", "The shift of each subgroup's mean", caption, alt)
