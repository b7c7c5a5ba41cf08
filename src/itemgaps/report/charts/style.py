"""The look of all figures, and their files. The same figure always gives the same bytes."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import cycle
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from itemgaps.report.charts.svg import compact
from itemgaps.report.document import Chart

WIDTH, TYPE = 378.0, 9.0
"""In points. Such a figure fills a line of an article, and its type is still 9 px on a phone."""

LINE = 1.2 * TYPE
INK, SOFT, WASH = "#1b1f24", "#69727d", "#f0f2f5"
BLUE, ORANGE = "#0072B2", "#D55E00"

_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": SOFT,
    "axes.facecolor": "none",
    "axes.formatter.useoffset": False,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": TYPE,
    "axes.titlepad": 4,
    "axes.titley": 1.0,
    "figure.constrained_layout.wspace": 0.05,
    "figure.labelsize": TYPE,
    "font.size": TYPE,
    "legend.columnspacing": 1.0,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.2,
    "lines.markeredgewidth": 0.6,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "itemgaps",
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Pen:
    """How one method is drawn. The marker tells methods apart without their colours."""

    color: str
    marker: str


# Okabe and Ito's colours, then Paul Tol's muted ones; both sets are safe for the colour-blind.
_COMPLETE_DATA = Pen("#000000", "s")
PENS = {
    "direct_likelihood": Pen(BLUE, "o"),
    "simple_random": Pen("#E69F00", "v"),
    "adjusted_random": Pen(ORANGE, "^"),
    "item_mean": Pen("#CC79A7", "<"),
    "two_way": Pen("#009E73", "D"),
    "corrected_item_mean": Pen("#56B4E9", "P"),
    "regression": Pen("#882255", "X"),
    "multilevel": Pen("#332288", "*"),
    "person_mean": Pen("#999933", ">"),
    "chained_equations": Pen("#997700", "p"),
    "complete_cases": Pen("#777777", "d"),
    "score_wrong": Pen("#CC6677", "h"),
    "ratio": Pen("#117733", "d"),
    "background_deletion": Pen("#E69F00", "v"),
    "background_imputation": Pen("#009E73", "D"),
    "dummy_coding": Pen(ORANGE, "^"),
    "joint_conditioning": Pen("#332288", "*"),
}
_SPARE_COLORS = ("#AA4499", "#44AA99", "#6699CC", "#EE8866", "#663333")
_SPARE_MARKERS = "dh<>p^v"


def pens(functions: Mapping[str, str | None]) -> dict[str, Pen]:
    """A pen for each method's label, from the name of its function (None for complete data).

    A built-in method has one colour in every study. Its variants differ in their markers.
    """
    colors, markers = cycle(_SPARE_COLORS), cycle(_SPARE_MARKERS)
    chosen: dict[str, Pen] = {}
    for label, function in functions.items():
        pen = _COMPLETE_DATA if function is None else PENS.get(function)
        pen = pen or Pen(next(colors), next(markers))
        for _ in _SPARE_MARKERS:
            if pen in chosen.values():
                pen = Pen(pen.color, next(markers))
        chosen[label] = pen
    return chosen


def told_apart(used: Mapping[str, Pen]) -> dict[str, Pen]:
    """The pens of one figure. Where a colour recurs, the later method gets one that is free."""
    taken = {pen.color for pen in used.values()}
    palette = dict.fromkeys([*_SPARE_COLORS, *(pen.color for pen in PENS.values())])
    free = cycle([color for color in palette if color not in taken] or palette)
    chosen: dict[str, Pen] = {}
    for label, pen in used.items():
        recurs = any(pen.color == earlier.color for earlier in chosen.values())
        chosen[label] = Pen(next(free), pen.marker) if recurs else pen
    return chosen


@contextmanager
def _house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        # The SVG keeps such letters as text, and the browser has a font for them.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@contextmanager
def canvas(height: float, width: float = WIDTH) -> Iterator[Figure]:
    """A figure of that size in points. Draw on it and call `finish` inside the block."""
    with _house_style():
        yield Figure(figsize=(width / 72, height / 72), layout="constrained")


def finish(figure: Figure, name: str, title: str, caption: str, alt: str) -> Chart:
    """The figure as a block of a document. It is laid out once for both formats."""
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)
    for axes in figure.axes:
        # The layout's last bits differ from run to run, and the SVG's ids are hashes of them.
        axes.set_position(Bbox(axes.get_position(original=True).get_points().round(6)))
    svg = compact(_saved(figure, "svg", "Date", "Creator", "Format", "Type"))
    pdf = partial(_saved, figure, "pdf", "CreationDate")
    return Chart(name, title, caption, svg, pdf, alt, round(72 * figure.get_figwidth()))


def _saved(figure: Figure, form: str, *metadata_left_out: str) -> bytes:
    file = BytesIO()
    with _house_style():
        figure.savefig(file, format=form, metadata=dict.fromkeys(metadata_left_out))
    return file.getvalue()
