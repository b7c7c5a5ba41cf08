"""The groups' means with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from itemgaps.errors import InputError
from itemgaps.report.charts.parts import legend, panels, points_with_bars, wrapped
from itemgaps.report.charts.style import BLUE, ORANGE, SOFT, Pen, canvas

MOST_DRAWN = 300

_PENS = {"first result": Pen(BLUE, "o"), "second result": Pen(ORANGE, "D")}
_MOST_PANELS_IN_A_ROW = 3


def group_figure(means: pd.DataFrame, second: pd.DataFrame | None = None) -> Figure:
    """A panel for each outcome, with a line at its overall mean. `second` is another design's."""
    results = [means] if second is None else [means, second]
    results = [own if "outcome" in own else own.assign(outcome="") for own in results]
    labels = list(dict.fromkeys(label for own in results for label in _labels(own)))
    if len(labels) > MOST_DRAWN:
        raise InputError(f"A plot takes up to {MOST_DRAWN} groups, and there are {len(labels):,}.")
    outcomes = results[0]["outcome"].unique()
    rows = -(-len(outcomes) // _MOST_PANELS_IN_A_ROW)
    with canvas(rows * (0.2 * (len(results) + 0.3) * len(labels) + 0.7) + 0.5) as figure:
        all_axes = panels(figure, len(outcomes), _MOST_PANELS_IN_A_ROW, sharey=True)
        for axes, outcome in zip(all_axes, outcomes, strict=True):
            _draw(axes, [own[own["outcome"] == outcome] for own in results], labels)
            axes.set_title(wrapped(outcome))
        figure.supxlabel("Mean, with its 95% interval")
        if second is not None:
            legend(figure, _PENS)
    return figure


def _labels(means: pd.DataFrame) -> pd.Series:
    return (means["variable"] + ": " + means["level"]).replace("overall: all", "overall")


def _draw(axes: Axes, results: list[pd.DataFrame], labels: list[str]) -> None:
    axes.axvline(results[0]["estimate"].iloc[0], color=SOFT, linewidth=0.7)
    for k, (means, pen) in enumerate(zip(results, _PENS.values(), strict=False)):
        places = _labels(means).map(labels.index) + 0.3 * (k - (len(results) - 1) / 2)
        points_with_bars(
            axes, means["estimate"], means["upper"] - means["estimate"], places, pen, 5
        )
    axes.set_yticks(np.arange(len(labels)), [wrapped(label, 40) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
