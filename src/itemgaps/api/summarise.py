"""A report's statistics, pooled over plausible values or imputations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from itemgaps.analyse.linear_regression import person_formula
from itemgaps.analyse.tables import Tables
from itemgaps.api.summary_files import TITLES, SummaryFiles
from itemgaps.cores import Progress, alike_on_any_cores, spread
from itemgaps.data.layout import Layout
from itemgaps.errors import InputError
from itemgaps.files.datasets import taking_datasets
from itemgaps.files.draw_reader import DrawReader
from itemgaps.files.draws import readers, tables_of
from itemgaps.files.sampling import Design
from itemgaps.files.summary_request import Request
from itemgaps.options import Names, Sampling, Summarising, takes
from itemgaps.own_data.summary import pooled
from itemgaps.result import Block, Result
from itemgaps.wording import option, some

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BYTES_A_PERSON = 500
_STATISTIC = {
    "means": "mean",
    "differences": "difference",
    "regression": "coefficient",
    "correlations": "correlation",
}


@taking_datasets
@takes(summarising=Summarising, sampling=Sampling, layout=Layout)
def summarise(
    data: Any,
    values: Names = None,
    *,
    by: Names = None,
    formula: str | None = None,
    reverse: Names = None,
    first_only: bool = False,
    out: str | Path | None = None,
    plot: str | Path | None = None,
    progress: Progress | None = None,
    summarising: Summarising,
    sampling: Sampling,
    layout: Layout,
) -> Summary:
    """Pool an outcome's mean and distribution, overall and `by` groups, and a regression `formula`.

    `data` is a table whose `values` are plausible values (those of `pv` by default), or the
    tables of `impute`, whose outcome is each person's mean `score` by default. With `scales` it is
    each scale's total, for which the items in `reverse` are turned round.

    The file's own weights, replicates and schools are used unless others are named: `cluster` and
    `strata`, TIMSS's `jk_zone` and `jk_rep`, or `replicates` with `fay` as in PISA. "" turns one
    off. `first_only` takes the sampling variance from the first draw alone. `out` is a folder for
    the tables as CSV and LaTeX, or one file for all, and `plot` a .png, .svg or .pdf file.

    >>> itemgaps.summarise(plausible_values, by="female", weights="weight", percentiles=[5, 95])
    """
    if summarising.logistic and not formula:
        raise InputError(f"{option('logistic')} needs a {option('formula', 'I(PV > 0) ~ ses')}.")
    parsed = person_formula(formula, summarising.logistic) if formula else None
    request = Request(values, by, parsed, reverse, summarising, sampling)
    if isinstance(data, Result):  # imputations know their tables' layout
        layout = _merged(layout, getattr(data, "layout", layout))
    tables = tables_of(data)
    files = SummaryFiles(out, plot, [*tables, layout.item_table, layout.person_table, layout.key])
    analysed: dict[int, list[Tables]] = defaultdict(list)
    of_draw, done = partial(Tables, formula=parsed, asked=summarising), 0
    for reader in readers(tables, request, layout):
        steps = len(tables) * len(reader.designs) * reader.n_draws
        for place, design in enumerate(reader.designs):
            seconds, bytes_each = _cost(reader, design)
            with alike_on_any_cores(seconds):
                for own in spread(of_draw, reader.draws(design), seconds, bytes_each):
                    analysed[place].append(own)
                    done += 1
                    if progress and steps > 1:
                        progress(min(done, steps), steps)
    result = None
    for place, design in reversed(list(enumerate(reader.designs))):
        notes = [*(() if place else reader.notes()), *design.notes]
        result = _summary(reader, analysed[place], notes, first_only, summarising, result)
    assert result
    files.write(result)
    return result


def _cost(reader: DrawReader, design: Design) -> tuple[float, int]:
    """Roughly the seconds of all a table's draws, and the bytes that each needs."""
    persons, replicates = len(design.kept), design.design.replicates
    passes = reader.n_draws * len(reader.outcomes) * (1 + len(reader.groupings))
    width = 0 if replicates is None else replicates.shape[1]
    return passes * persons * (1e-7 + 3e-9 * width), _BYTES_A_PERSON * persons


def _merged(said: Layout, own: Layout) -> Layout:
    """A result's own layout, but for what the user says."""
    given = {
        f.name: value for f in fields(said) if (value := getattr(said, f.name)) is not f.default
    }
    return Layout(**vars(own) | given)


def _summary(
    reader: DrawReader,
    draws: list[Tables],
    notes: list[str],
    first_only: bool,
    asked: Summarising,
    alternative: Summary | None,
) -> Summary:
    tables, more = pooled(draws, first_only)
    if tables["means"]["outcome"].nunique() == 1:
        for name in tables.keys() - {"correlations"}:
            tables[name] = tables[name].drop(columns="outcome", errors="ignore")
    if asked.logistic:
        tables["regression"]["odds_ratio"] = np.exp(tables["regression"]["estimate"])
    notes = list(dict.fromkeys([*notes, *more]))
    outcome = [name for columns in reader.outcomes.values() for name in columns]
    means = tables["means"]
    labels = {
        name: own
        for name in reader.groupings
        if (own := reader.labels(name, means["level"][means["variable"] == name].unique()))
    }
    return Summary(
        outcome, len(draws), **tables, notes=notes, labels=labels, alternative=alternative
    )


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """The pooled tables, of which those that were not asked for are empty.

    `distribution` has the SDs, percentiles and shares at benchmarks, and `variances` those between
    and within schools with their intraclass correlation. `labels` has the file's words for each
    variable's levels. Where the design is in doubt, `alternative` is that of a fuller one.
    """

    outcome: list[str]
    draws: int
    means: pd.DataFrame
    differences: pd.DataFrame
    regression: pd.DataFrame
    notes: list[str]
    distribution: pd.DataFrame
    correlations: pd.DataFrame
    variances: pd.DataFrame
    scales: pd.DataFrame
    labels: dict[str, dict[str, str]]
    alternative: Summary | None

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that have rows, by name."""
        return {name: table for name in TITLES if len(table := getattr(self, name))}

    def labelled(self, name: str) -> pd.DataFrame:
        """A table with the groups' labels in place of their codes."""
        table = getattr(self, name).copy()
        for column in {"level", "reference"}.intersection(table):
            groups = zip(table["variable"], table[column], strict=True)
            table[column] = [self.labels.get(of, {}).get(level, level) for of, level in groups]
        return table

    @property
    def table_note(self) -> str:
        """What a table that stands alone must say of the outcome and the design."""
        design = [note for note in self.notes if note.startswith(("Standard errors", "Weights"))]
        return " ".join([self._heading, *design])

    @property
    def _heading(self) -> str:
        over = f", pooled over {self.draws} draws" if self.draws > 1 else ""
        names = self.means["outcome"].unique().tolist() if "outcome" in self.means else self.outcome
        return f"Outcome: {some(names, 5)}{over}."

    def tidy(self) -> pd.DataFrame:
        """All the tables, whose rows are told apart by `statistic`."""
        parts = [
            table.assign(statistic=_STATISTIC[name]) if name in _STATISTIC else table
            for name, table in self.tables().items()
        ]
        stacked = pd.concat(parts, ignore_index=True)
        return stacked[["statistic", *stacked.columns.drop("statistic")]]

    def plot(self) -> Figure:
        """The groups' means with their 95% intervals."""
        from itemgaps.report.charts.groups import group_figure

        second = self.alternative and self.alternative.labelled("means")
        return group_figure(self.labelled("means"), second)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"alternative": self.alternative and self.alternative.to_dict()}

    def blocks(self) -> Iterator[Block]:
        yield from self._page(self._heading)
        if self.alternative:
            yield from self.alternative._page("THE SECOND RESULT")

    def _page(self, heading: str) -> Iterator[Block]:
        yield "\n".join([heading, *self.notes])
        for name in self.tables():
            yield TITLES[name]
            yield self.labelled(name).drop(columns="sd", errors="ignore")
