"""The groups' means with their intervals."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itemgaps.errors import InputError
from itemgaps.report.charts.parts import Grid, Rows, legend, points_with_bars
from itemgaps.report.charts.style import BLUE, ORANGE, SOFT, Pen, canvas

MOST_DRAWN = 300

_PENS = {"first result": Pen(BLUE, "o"), "second result": Pen(ORANGE, "D")}
_LONGEST_LABEL = 160


def group_figure(means: pd.DataFrame, second: pd.DataFrame | None = None) -> Figure:
    """A panel for each outcome, with a line at its overall mean. `second` is another design's."""
    results = [means] if second is None else [means, second]
    results = [own if "outcome" in own else own.assign(outcome="") for own in results]
    labels = list(dict.fromkeys(label for own in results for label in _labels(own)))
    if len(labels) > MOST_DRAWN:
        raise InputError(f"A plot takes up to {MOST_DRAWN} groups, and there are {len(labels):,}.")
    outcomes = results[0]["outcome"].unique()
    rows = Rows(labels, 7 * len(results) + 6, _LONGEST_LABEL)
    grid = Grid(outcomes, rows.margin, 2)
    with canvas(grid.height(rows.height)) as figure:
        for k, (axes, outcome) in enumerate(zip(grid.draw(figure), outcomes, strict=True)):
            places = dict(zip(labels, rows.middles, strict=True))
            _draw(axes, [own[own["outcome"] == outcome] for own in results], places)
            rows.draw(axes, labelled=k % grid.columns == 0)
            rows.shade(axes)
        figure.supxlabel("Mean, with its 95% interval")
        if second is not None:
            legend(figure, _PENS)
    return figure


def _labels(means: pd.DataFrame) -> pd.Series:
    return (means["variable"] + ": " + means["level"]).replace("overall: all", "overall")


def _draw(axes: Axes, results: list[pd.DataFrame], places: dict[str, float]) -> None:
    axes.axvline(results[0]["estimate"].iloc[0], color=SOFT, linewidth=0.7)
    for k, (means, pen) in enumerate(zip(results, _PENS.values(), strict=False)):
        y = _labels(means).map(places) + 6 * (k - (len(results) - 1) / 2)
        points_with_bars(axes, means["estimate"], means["upper"] - means["estimate"], y, pen, 5)
