"""The labels of conditions that stand side by side: a strip for each factor."""

import re
from itertools import groupby

from matplotlib.axes import Axes

from itemgaps.report.charts.parts import Rows, depth, length, upright, wrapped
from itemgaps.report.charts.plot import Plot
from itemgaps.report.charts.style import LINE, SOFT, WASH, WIDTH
from itemgaps.report.outcome import CONDITION

_NARROWEST_COLUMN, _PADDING = LINE + 2, 5

Box = tuple[int, int, str]
"""Its first column, its number of columns, and its level."""


class Strips:
    """`margin` is that of the figure's other labels. For many conditions, `width` grows."""

    def __init__(self, plot: Plot, margin: float) -> None:
        self.boxes = _boxes(plot)
        self.count = len(plot.conditions)
        margin = max(margin, Rows(self.boxes, 0).margin) + 12
        self.column = max((WIDTH - margin) / self.count, _NARROWEST_COLUMN)
        self.strips = [self._labels(boxes) for boxes in self.boxes.values()]
        self.width = margin + self.column * self.count
        heights = [
            (length if turned else depth)(*texts) + _PADDING for texts, turned in self.strips
        ]
        self.rows = Rows(self.boxes, heights)

    def _labels(self, boxes: list[Box]) -> tuple[list[str], bool]:
        """A strip's labels, and whether they are turned: so if a word is wider than its box."""
        rooms = [(level, count * self.column - 2) for _, count, level in boxes]
        if all(length(*re.split("(?<=[- ])", level)) <= room for level, room in rooms):
            return [wrapped(level, room) for level, room in rooms], False
        return [upright(level, room) for level, room in rooms], True

    @property
    def borders(self) -> list[int]:
        """Where a run of the innermost factor starts anew."""
        *outer, _ = self.boxes.values()
        return [start for start, _, _ in outer[-1][1:]] if outer else []

    def draw(self, axes: Axes) -> None:
        places = zip(self.rows.middles, self.rows.heights, strict=True)
        for boxes, (texts, turned), (y, high) in zip(
            self.boxes.values(), self.strips, places, strict=True
        ):
            spans = [box[:2] for box in boxes]
            axes.broken_barh(spans, (y - high / 2, high), fc=WASH, ec=SOFT, linewidth=0.3)
            for (start, count), text in zip(spans, texts, strict=True):
                axes.text(
                    start + count / 2, y, text, ha="center", va="center", rotation=90 * turned
                )
        self.rows.draw(axes)
        axes.set(xlim=(0, self.count), xticks=[])
        axes.spines[:].set_visible(False)


def _boxes(plot: Plot) -> dict[str, list[Box]]:
    """By factor, the slowest first. Conditions that are not spelt out so get one strip of names."""
    outcome, rows = plot.outcome, plot.rows
    factors = [
        factor
        for factor in outcome.study.factors
        if factor in rows
        and rows[factor].nunique() > 1
        and rows.groupby(CONDITION)[factor].nunique().max() == 1
    ]
    levels = rows.drop_duplicates(CONDITION)[factors]
    if not factors or levels.duplicated().any():
        return {"": [(k, 1, name) for k, name in enumerate(plot.conditions)]}
    factors.sort(key=lambda factor: (levels[factor] != levels[factor].shift()).sum())
    boxes = {}
    for depth_in_nest, factor in enumerate(factors, 1):
        nested = levels[factors[:depth_in_nest]].to_numpy().tolist()
        runs = [list(run) for _, run in groupby(range(len(nested)), nested.__getitem__)]
        name = outcome.words(factor)
        boxes[factor if name in boxes else name] = [
            (run[0], len(run), outcome.words(nested[run[0]][-1])) for run in runs
        ]
    return boxes
