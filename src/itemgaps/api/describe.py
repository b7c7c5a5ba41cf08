"""Who and what is missing in a user's data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from itemgaps.data.layout import Layout, listed
from itemgaps.files.datasets import taking_datasets
from itemgaps.files.formats.read import Data
from itemgaps.files.gap_tables import gap_tables, with_every_column_counted
from itemgaps.files.load import load
from itemgaps.files.outputs import Outputs, check_plot_name
from itemgaps.files.read_as import Reading
from itemgaps.options import Names, takes
from itemgaps.result import Block, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TABLES = ("items", "persons", "groups", "background")
_BANDS = {"none": 0, "up to 10%": 0.1, "up to 25%": 0.25, "up to 50%": 0.5, "over 50%": 1 - 1e-9}
_BAR_WIDTH = 40
_MOST_VARIABLES_SHOWN = 12


@taking_datasets
@takes(layout=Layout)
def describe(
    data: Data,
    by: Names = None,
    *,
    plot: str | Path | None = None,
    out: str | Path | None = None,
    layout: Layout,
) -> Description:
    """Count the gaps of each kind by item, person, booklet and the groups of `by`.

    `plot` names a .png, .svg or .pdf file, and `out` a folder for the tables and the plot.

    >>> itemgaps.describe(itemgaps.example(), by="female", omitted=9, not_reached=6).items
    """
    check_plot_name(plot)
    loaded = load(data, layout, columns=by, labels=listed(by), partial_credit=True)
    loaded = with_every_column_counted(loaded)
    tables = gap_tables(loaded, by)
    result = Description(**tables, reading=loaded.reading)
    files = {Path(out, f"{name}.csv"): t for name, t in tables.items() if len(t)} if out else {}
    plots = {Path(path) for path in (plot, out and Path(out, "gaps.png")) if path}
    outputs = Outputs(
        files, loaded.inputs, others=plots, is_earlier_result=lambda names: "gap_rate" in names
    )
    drawings = [lambda path: result.plot().savefig(path, dpi=150)] * len(plots)
    outputs.write([*files.values(), *drawings])
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    """Counts of responses by item, person and group, and of gaps in the other columns.

    `gap_rate` is the share of the administered responses that are omitted or not reached.
    """

    items: pd.DataFrame
    persons: pd.DataFrame
    groups: pd.DataFrame
    background: pd.DataFrame
    reading: Reading

    def tidy(self) -> pd.DataFrame:
        """The table by item."""
        return self.items.copy()

    def plot(self) -> Figure:
        """The gaps by item and by person, and by group where there are groups."""
        from itemgaps.report.charts.gaps import gap_figure

        return gap_figure(self.items, self.persons, self.groups)

    def to_dict(self) -> dict[str, Any]:
        tables = {name: getattr(self, name) for name in _TABLES}
        return {"responses": self.reading.responses, **tables, "reading": self.reading.to_dict()}

    def blocks(self) -> Iterator[Block]:
        yield str(self.reading)
        bars = ["#" * round(_BAR_WIDTH * rate) for rate in self.items["gap_rate"].fillna(0)]
        yield _without_zeros(self.items).assign(**{" ": bars})
        rates = self.persons["gap_rate"].fillna(1)
        persons = np.bincount(np.searchsorted(list(_BANDS.values()), rates), minlength=6)
        yield pd.DataFrame(
            {"gaps": [*_BANDS, "all"], "persons": persons, "share": persons / len(rates)}
        )
        yield _without_zeros(self.groups)
        if len(self.background):
            incomplete = self.background[self.background["gap_rate"] > 0]
            if len(incomplete) <= _MOST_VARIABLES_SHOWN:
                yield _without_zeros(incomplete)
            else:
                yield _without_zeros(incomplete.head(_MOST_VARIABLES_SHOWN // 2))
                yield f"The table `background` has all {len(incomplete):,} columns with gaps."

    def _repr_html_(self) -> str:
        from itemgaps.report.charts.gaps import as_image

        return super()._repr_html_() + as_image(self.plot())


def _without_zeros(table: pd.DataFrame) -> pd.DataFrame:
    """The table less the kinds of gap that do not occur."""
    rare = table.columns.intersection(["not_reached", "not_administered"])
    return table.drop(columns=[name for name in rare if not table[name].any()])
