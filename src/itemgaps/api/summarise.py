"""Subgroup means, differences and regressions over plausible values or imputations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemgaps.analyse.linear_regression import linear_formula
from itemgaps.data.layout import Layout
from itemgaps.files.draws import Request, read_draws, tables_of
from itemgaps.options import Names, Sampling, takes
from itemgaps.own_data.summary import analyse_draw, pooled
from itemgaps.result import Block, Progress, Result
from itemgaps.wording import some


@takes(sampling=Sampling, layout=Layout)
def summarise(
    data: Any,
    values: Names = None,
    *,
    by: Names = None,
    formula: str | None = None,
    first_only: bool = False,
    progress: Progress | None = None,
    sampling: Sampling,
    layout: Layout,
) -> Summary:
    """Pool the mean of an outcome, its means `by` groups, and a regression `formula`.

    `data` is a table whose `values` are plausible values (PV1, PV2, ... by default), or the
    tables of `impute`, whose outcome is each person's mean `score` by default. Standard errors
    follow `cluster`, TIMSS's `jk_zone` and `jk_rep`, or `replicates` with `fay` as in PISA.
    `first_only` takes the sampling variance from the first draw alone.

    >>> itemgaps.summarise(plausible_values, by="female", weights="weight", cluster="school")
    """
    request = Request(values, by, linear_formula(formula) if formula else None, sampling)
    if isinstance(data, Result) and layout == Layout():
        layout = getattr(data, "layout", layout)  # imputations know their tables' layout
    tables, outcomes, analysed = tables_of(data), [], []
    for draw in read_draws(tables, request, layout):
        outcomes.append(draw.outcome)
        analysed.append(analyse_draw(draw, request.formula))
        if progress and len(tables) > 1:
            progress(len(analysed), len(tables))
    return Summary(list(dict.fromkeys(outcomes)), len(analysed), *pooled(analysed, first_only))


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """Pooled `means`, `differences` from each variable's first level, and the `regression`."""

    outcome: list[str]
    draws: int
    means: pd.DataFrame
    differences: pd.DataFrame
    regression: pd.DataFrame
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        """All three tables, told apart by `statistic`."""
        tables = {
            "mean": self.means,
            "difference": self.differences,
            "coefficient": self.regression,
        }
        stacked = pd.concat({k: t for k, t in tables.items() if len(t)}, names=["statistic"])
        return stacked.reset_index("statistic").reset_index(drop=True)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def blocks(self) -> Iterator[Block]:
        over = f", pooled over {self.draws} draws" if self.draws > 1 else ""
        yield "\n".join([f"Outcome: {some(self.outcome, 5)}{over}.", *self.notes])
        for title in ("Means", "Differences", "Regression"):
            if len(table := getattr(self, title.lower())):
                yield title
                yield table
