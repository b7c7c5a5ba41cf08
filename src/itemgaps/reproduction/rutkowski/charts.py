"""The figures of Rutkowski's study."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from itemgaps.report.charts.parts import (
    legend,
    points,
    segments,
)
from itemgaps.report.charts.style import BLUE, INK, SOFT, WASH, canvas, finish
from itemgaps.report.document import Chart
from itemgaps.report.judge import largest
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.text import fixed, percent, signed, span
from itemgaps.report.verdict import Z
from itemgaps.reproduction.rutkowski.claims import closed_form, highest_rate, mean_shifts
from itemgaps.reproduction.rutkowski.tables import LEVELS, design, mechanisms, title

_NAMES = {"full": "Fully observed", "dummy": "Dummy coding"}


def booklet_chart(outcome: Outcome) -> Chart:
    plan = design(outcome)
    size = outcome.study.conditions[0].population.options["block_size"]
    blocks = np.arange(len(plan.blocks))
    items, lengths = size * len(blocks), [size * len(held) for held in plan.contents]
    with canvas(140) as figure:
        axes = figure.subplots()
        boxes = [(block * size, size) for block in blocks]
        for row, held in enumerate(plan.contents):
            colors = [BLUE if block in held else WASH for block in blocks]
            axes.broken_barh(boxes, (row - 0.5, 1), facecolors=colors, edgecolor="white", lw=2)
        axes.set_xticks(size * (blocks + 0.5), plan.blocks)
        axes.set_title("Block", pad=18)
        booklets = [name.replace("booklet", "Booklet ") for name in plan.booklets]
        axes.set_yticks(range(len(booklets)), booklets)
        axes.set(xlim=(0, items), ylim=(len(booklets) - 0.5, -0.5))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        caption = (
            f"A student takes one booklet, with the dark blocks: {span(lengths, 0)} of the {items} "
            f"items. Each item goes to {percent(float(np.mean(lengths)) / items)} of the students."
        )
        contents = (", ".join(plan.blocks[block] for block in held) for held in plan.contents)
        alt = f"A grid of booklets by blocks. The booklets hold {'; '.join(contents)}."
        return finish(figure, "rutkowski_booklets", "The booklet design", caption, alt)


def shift_chart(outcome: Outcome) -> Chart:
    triggers = mechanisms(outcome)
    reach = 1.2 * largest(mean_shifts(outcome))
    with canvas(290) as figure:
        grid = figure.subplots(len(LEVELS), len(triggers), sharex=True)
        for column, (masked, (trigger, level)) in zip(grid.T, triggers.items(), strict=True):
            column[0].set_title(f"{title(masked)} missing\nif {title(trigger)} is {level}")
            for axes, subgroup in zip(column, LEVELS[::-1], strict=True):
                _draw_means(axes, outcome, masked, subgroup, reach)
        for axes, subgroup in zip(grid[:, 0], LEVELS[::-1], strict=True):
            axes.set_ylabel(f"{subgroup.title()} group's mean")
        figure.supxlabel("Percent missing")
        line = Line2D([], [], color=INK, linewidth=0.9, label="Closed form")
        legend(figure, {name: outcome.pens[method] for method, name in _NAMES.items()}, line)
        return finish(
            figure,
            "rutkowski_shift",
            "Subgroup means against the missing rate",
            "Means are in population SDs, without the paper's origin. The line adds "
            "±q / (2 − q) × Δ / 2S to the fully observed mean, where q is twice the missing "
            "rate, Δ the triggering variable's gap in ability and S the population SD. Bars, "
            "mostly hidden by the points, are 95% Monte Carlo intervals.",
            "Six panels of a subgroup's mean against the missing rate, for the high and the low "
            f"group of each variable. The largest shift is {fixed(largest(mean_shifts(outcome)))}.",
        )


def _draw_means(axes: Axes, outcome: Outcome, masked: str, level: str, reach: float) -> None:
    rows = outcome.measure("mean", mechanism=masked, parameter=f"mean[{masked}={level}]")
    full, dummy = rows[rows["method"] == "full"].head(1), rows[rows["method"] == "dummy"]
    rates = dummy["missing_percent"].astype(float)
    grid = np.linspace(0, rates.max(), 20)
    start = full["value"].iloc[0]
    axes.axhline(start, color=SOFT, linewidth=0.6, linestyle=":")
    axes.plot(grid, start + closed_form(outcome, masked, grid / 100), color=INK, linewidth=0.9)
    for method, part, x in ("full", full, np.zeros(1)), ("dummy", dummy, rates):
        pen = outcome.pens[method]
        bars = segments(part["value"] - Z * part["mcse"], part["value"] + Z * part["mcse"])
        axes.plot(segments(x, x), bars, color=pen.color)
        points(axes, x, part["value"], pen, 6)
    axes.set(xticks=[0, *rates], ylim=(start - reach, start + reach))
    axes.locator_params(axis="y", nbins=4)


def countries_chart(outcome: Outcome) -> Chart:
    """Her Figure 1, of which only the caption survives."""
    rate = highest_rate(outcome)
    parameters = [f"mean[bv2={level}]" for level in LEVELS]
    rows = outcome.measure("mean", mechanism="bv2", missing_percent=rate, parameter=parameters)
    means = {method: where(rows, method=method)["value"].to_numpy() for method in _NAMES}
    countries = ["Country A\nfully observed", f"Country B\n{rate}% of BV 2\nmissing"]
    with canvas(170) as figure:
        axes = figure.subplots()
        for row, (method, (low, high)) in enumerate(means.items()):
            pen, label = outcome.pens[method], f"difference {fixed(high - low, 2)}"
            axes.plot([low, high], [row, row], color=pen.color, marker=pen.marker, markersize=8)
            axes.text((low + high) / 2, row - 0.07, label, ha="center")
            for level, value in zip(LEVELS, (low, high), strict=True):
                label = f"{level.title()}: {fixed(value, 2)}"
                axes.text(value, row + (0.27 if row else -0.17), label, ha="center")
        for start, end in zip(means["full"], means["dummy"], strict=True):
            arrow = {"arrowstyle": "->", "color": SOFT, "shrinkA": 7, "shrinkB": 7}
            axes.annotate("", (end, 1), (start, 0), arrowprops=arrow)
            label = f"shift {signed(end - start, 2)}"
            axes.text((start + end) / 2 + 0.015, 0.47, label, color=SOFT)
        axes.set_yticks([0, 1], countries)
        axes.set_ylim(1.45, -0.4)
        figure.supxlabel("Estimated mean of the BV 2 subgroups, in population SDs")
        axes.margins(x=0.22)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        return finish(
            figure,
            "rutkowski_countries",
            "Rutkowski's Figure 1, drawn from the simulation",
            "The two countries have the same students with the same answers. They differ only in "
            "that Country B lacks some values of BV 2, so any gap between them is an artefact.",
            "The means of the low and the high group, which lie "
            + " and ".join(fixed(high - low, 2) for low, high in means.values())
            + " apart in Country A and in Country B.",
        )


CHARTS = (booklet_chart, shift_chart, countries_chart)
