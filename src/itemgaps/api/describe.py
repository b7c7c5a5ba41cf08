"""Who and what is missing in a user's data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Factor
from itemgaps.data.layout import Layout, listed, select_columns
from itemgaps.errors import InputError
from itemgaps.files import guess
from itemgaps.files.formats.read import Data
from itemgaps.files.load import Loaded, load
from itemgaps.files.outputs import Outputs
from itemgaps.files.read_as import Reading
from itemgaps.formula.matrix import as_factor
from itemgaps.options import Names
from itemgaps.result import Block, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOT_FORMATS = (".png", ".svg", ".pdf")
_TABLES = ("items", "persons", "groups", "background")
_BANDS = {"none": 0, "up to 10%": 0.1, "up to 25%": 0.25, "up to 50%": 0.5, "over 50%": 1 - 1e-9}
_BAR_WIDTH = 40


def describe(
    data: Data,
    by: Names = None,
    *,
    plot: str | Path | None = None,
    out: str | Path | None = None,
    **layout: Any,
) -> Description:
    """Count the gaps of each kind by item, person, booklet and the groups of `by`.

    `plot` names a .png, .svg or .pdf file, and `out` a folder for the tables and the plot.
    `layout` takes the fields of `itemgaps.data.layout.Layout`.

    >>> itemgaps.describe(itemgaps.example(), by="female", omitted=9, not_reached=6).items
    """
    options = Layout.of(layout)
    loaded = load(
        data, options, columns=by, labels=listed(by), partial_credit=True, every_column=True
    )
    dataset = loaded.gaps.recorded
    counts = {level: loaded.counts(level) for level in ("person", "item")}
    scored = dataset.observed
    for level, size in (("person", dataset.n_persons), ("item", dataset.n_items)):
        owner = getattr(dataset, level)[scored]
        counts[level]["mean_score"] = np.bincount(owner, dataset.score[scored], size)
    booklet = [options.booklet] if options.booklet else guess.named(guess.BOOKLET, dataset.persons)
    names = select_columns(by, [*dataset.persons, *dataset.items, *dataset.responses])
    groups = [_by_group(loaded, name, counts) for name in dict.fromkeys([*names, *booklet])]
    result = Description(
        _table({"item": loaded.roles.item_names}, counts["item"]),
        _table({"person": loaded.roles.person.levels}, counts["person"]),
        pd.concat(groups, ignore_index=True) if groups else pd.DataFrame(),
        _background(loaded),
        loaded.reading,
    )
    _write(result, plot, out, loaded.inputs)
    return result


def _table(labels: Mapping[str, Any], counts: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """The counts, the mean score, and the share of administered responses that are gaps."""
    table = pd.DataFrame({**labels, **counts})
    gaps = table["omitted"] + table["not_reached"]
    table["mean_score"] /= table["observed"]
    return table.assign(gap_rate=gaps / (gaps + table["observed"]))


def _by_group(loaded: Loaded, name: str, counts: Mapping[str, Mapping]) -> pd.DataFrame:
    data = loaded.gaps.recorded
    if name in data.responses:
        raise InputError(f"--by {name} must have one value for each person, or for each item.")
    level, table = ("person", data.persons) if name in data.persons else ("item", data.items)
    factor: Factor = as_factor(table[name])
    levels = [*factor.levels, "(missing)"]
    codes = np.where(factor.codes < 0, len(factor.levels), factor.codes)
    sums = {k: np.bincount(codes, n, len(levels)).astype(int) for k, n in counts[level].items()}
    sizes = np.bincount(codes, minlength=len(levels))
    return _table({"variable": name, "level": levels, "n": sizes}, sums)[sizes > 0]


def _background(loaded: Loaded) -> pd.DataFrame:
    rows = [
        {"variable": name, "n": len(c.gaps), **c.gap_counts(), "gap_rate": np.mean(c.gaps != 0)}
        for name, c in loaded.covariates.items()
    ]
    return pd.DataFrame(rows)


def _write(
    result: Description, plot: str | Path | None, out: str | Path | None, inputs: tuple[Path, ...]
) -> None:
    tables = (
        {Path(out, f"{name}.csv").expanduser(): getattr(result, name) for name in _TABLES}
        if out
        else {}
    )
    plots = [Path(path).expanduser() for path in (plot, out and Path(out, "gaps.png")) if path]
    for path in plots:
        if path.suffix.lower() not in _PLOT_FORMATS:
            raise InputError(f"The name {path} must end in one of {', '.join(_PLOT_FORMATS)}.")
    tables = {path: table for path, table in tables.items() if len(table)}
    plots = list(dict.fromkeys(plots))
    outputs = Outputs(tables, inputs, others=plots, is_earlier_result=lambda n: "gap_rate" in n)
    drawings = [lambda path: result.plot().savefig(path, dpi=150)] * len(plots)
    outputs.write([*tables.values(), *drawings])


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
            yield _without_zeros(self.background[self.background["gap_rate"] > 0])

    def _repr_html_(self) -> str:
        from itemgaps.report.charts.gaps import as_image

        return super()._repr_html_() + as_image(self.plot())


def _without_zeros(table: pd.DataFrame) -> pd.DataFrame:
    """The table less the kinds of gap that do not occur."""
    rare = table.columns.intersection(["not_reached", "not_administered"])
    return table.drop(columns=[name for name in rare if not table[name].any()])
