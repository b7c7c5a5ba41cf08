"""What `summarise` computes, as the analyses of a study."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from itemgaps.analyse.linear_regression import person_formula
from itemgaps.analyse.tables import MISSING, OVERALL, Tables, crossed_factor
from itemgaps.data.dataset import ABILITY, Dataset
from itemgaps.data.draw import Draw, Grouping
from itemgaps.data.estimands import person_total
from itemgaps.data.estimates import Estimates, Kind
from itemgaps.data.layout import listed, select_columns
from itemgaps.data.sampled import sampled
from itemgaps.data.scale_scores import scale_scores
from itemgaps.formula.coding import as_factor
from itemgaps.formula.expressions import evaluate_numbers
from itemgaps.formula.syntax import Name
from itemgaps.models.model import Model
from itemgaps.options import Names, Sampling, Summarising, takes


@takes(summarising=Summarising, sampling=Sampling)
def summary(
    data: Dataset,
    model: Model,
    *,
    values: str = ABILITY,
    by: Names = None,
    formula: str | None = None,
    summarising: Summarising,
    sampling: Sampling,
) -> Estimates:
    """The statistics of `summarise` for the person column `values`, with a survey's variances.

    Groups are crossed as in `by: country*female`. The formula's left side is the outcome.
    """
    data = sampled(data.without_responses(), sampling)

    def numbers(name: str) -> np.ndarray:
        return evaluate_numbers(Name(name), data.person_column)

    groupings = {
        term: Grouping([as_factor(data.person_column(name)) for name in term.split("*")])
        for term in listed(by)
    }
    schools = {name: as_factor(c) for name, c in data.background(listed(summarising.icc)).items()}
    parsed = person_formula(formula, summarising.logistic) if formula else None
    explained = list(parsed.response_columns[:1] if parsed else ())
    draw = Draw(
        data,
        outcomes={name: numbers(name) for name in explained or [values]},
        groupings=groupings,
        explained=explained,
        correlates={name: numbers(name) for name in listed(summarising.correlate)},
        schools={":".join(schools): crossed_factor([*schools.values()])} if schools else {},
    )
    return _estimates(Tables(draw, parsed, summarising))


@takes(sampling=Sampling)
def scales(data: Dataset, model: Model, *, reverse: Names = None, sampling: Sampling) -> Estimates:
    """Each scale's total, mean, alpha and H, and the correlations of the scales' totals.

    They are those of the persons who have all of a scale's items. Those in `reverse` are turned.
    """
    data = sampled(data, sampling)
    scores = scale_scores(data, select_columns(reverse, data.item_names.tolist()))
    totals = {name: scale.totals for name, scale in scores.items()}
    tables = Tables(Draw(data, totals, scales=scores), None, Summarising())
    persons = {person_total(name): total for name, total in totals.items()}
    return replace(_estimates(tables, ("scales", "correlations")), persons=persons)


def _estimates(tables: Tables, only: tuple[str, ...] = ()) -> Estimates:
    chosen = {name: rows for name, rows in tables.rows.items() if name in (only or tables.rows)}
    names, kinds = zip(*(pair for entry in chosen.items() for pair in _names(*entry)), strict=True)
    estimates, variances, df = (
        np.concatenate([rows[column] for rows in chosen.values()])
        for column in ("estimate", "variance", "df")
    )
    return Estimates(names, estimates, variances, kinds=kinds, df=df)


def _names(table: str, rows: dict[str, np.ndarray]) -> Iterator[tuple[str, Kind]]:
    for values in zip(*rows.values(), strict=True):
        yield _name(table, dict(zip(rows, values, strict=True)))


def _name(table: str, row: dict[str, str]) -> tuple[str, Kind]:
    """A row's name in a study, and its kind."""
    statistic, variable = row.get("statistic", ""), row.get("variable")
    level = row.get("level", "").replace(MISSING, "missing")
    group = OVERALL if variable == OVERALL else f"{variable}={level}"
    match table:
        case "means":
            return f"mean[{group}]", "mean"
        case "differences":
            return f"difference[{group} - {row['reference']}]", "difference"
        case "distribution":
            return f"{statistic}[{group}]", "sd" if statistic == "sd" else "mean"
        case "correlations":
            where = "" if variable == OVERALL else f"; {group}"
            return f"correlation[{row['outcome']}, {row['other']}{where}]", "coefficient"
        case "regression":
            return row["term"], "coefficient"
        case "variances":
            return f"{statistic}[{variable}]" if row["model"] == "empty" else statistic, "variance"
    kind: Kind = "mean" if statistic.startswith("scale_") else "coefficient"
    return f"{statistic.removeprefix('scale_')}[{row['scale']}]", kind
