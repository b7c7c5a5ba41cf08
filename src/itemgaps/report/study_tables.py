"""The tables that any study gets: performance, achieved missing rates and failures."""

from collections.abc import Iterator

import pandas as pd

from itemgaps.inference.glossary import MEASURES
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.pivot import decimals, pivot_table
from itemgaps.report.table import ERRORS_NOTE, Number, Row, Table
from itemgaps.report.text import fixed, slugs
from itemgaps.study.spec.report import TableView
from itemgaps.wording import counted

COUNTS = ["replications", "failed", "unconverged", "boundary"]
_LONGEST_MESSAGE = 300
_MOST_TABLES = 20


def performance_tables(outcome: Outcome) -> list[Table]:
    """A table for each parameter or, of many, for each that has a true value.

    Single items are only in the tables of their sets.
    """
    names = [name for name, kind in outcome.kinds.items() if kind != "item"]
    rows = outcome.measure(
        MEASURES, parameter=outcome.estimands if len(names) > _MOST_TABLES else names
    )
    by_parameter = dict(iter(rows.groupby("parameter", sort=False)))
    tables = []
    for parameter, slug in slugs(by_parameter).items():
        own, label = by_parameter[parameter], outcome.label(parameter)
        measures = [*_usual(outcome.kinds.get(parameter), own), "replications"]
        view = TableView(
            title=f"Performance for {label}", parameters=[parameter], measures=measures
        )
        if table := pivot_table(outcome, own, f"performance_{slug}", view):
            tables.append(table)
    return tables


def _usual(kind: str | None, rows: pd.DataFrame) -> list[str]:
    """As many measures as fit across a printed page."""
    stored = set(rows["measure"])
    if kind == "items":
        usual = ["truth", "bias", "relative_bias", "abs_bias", "rmse", "correlation", "coverage"]
        return [*usual, "scored"] if (where(rows, measure="scored")["value"] < 1).any() else usual
    if kind == "persons":
        return ["bias", "rmse", "correlation", "mean_se", "coverage", "scored"]
    if "bias" not in stored:
        return ["mean", "shift", "sd", "mean_se"]
    if "mean_se" in stored:
        return ["truth", "bias", "relative_bias", "sd", "mean_se", "rmse", "coverage"]
    return ["truth", "bias", "relative_bias", "median_bias", "shift", "sd", "rmse"]


def missing_rates_table(outcome: Outcome) -> Table | None:
    """The shares of scores and background values that the mechanisms really deleted."""
    pattern = r"^missing(?:\[(?P<variable>.*?)\])?(?:\|(?P<group>.*))?$"
    rates = outcome.design[outcome.design["quantity"].str.match(pattern)]
    parts = rates["quantity"].str.extract(pattern).fillna({"variable": "Scores", "group": ""})
    rows = []
    for (name, variable), part in rates.groupby([rates[CONDITION], parts["variable"]], sort=False):
        shares = dict(zip(parts["group"][part.index], part.itertuples(), strict=True))
        overall = shares.pop("")
        by_group = "; ".join(
            f"{_group(outcome, group)}: {fixed(row.value)}" for group, row in shares.items()
        )
        if overall.value > 0:
            labels = [name, outcome.labels.get(variable, variable)]
            rows.append(Row(labels, [Number(overall.value, 3, overall.mcse), by_group]))
    if not rows:
        return None
    columns = ["Share missing", "By group"]
    caption = "Achieved missing rates"
    return Table("missing_rates", caption, ["Condition", "Values"], columns, rows, ERRORS_NOTE)


def _group(outcome: Outcome, group: str) -> str:
    return " ".join(outcome.labels.get(part, part) for part in group.split("="))


def checks_table(outcome: Outcome) -> Table | None:
    """The statistics that the populations report of their own data."""
    checks = outcome.design[~outcome.design["quantity"].str.match(r"missing($|[:|[])")]
    rows = []
    for quantity, part in checks.dropna(subset="value").groupby("quantity", sort=False):
        ends, digits = part.sort_values("value").iloc[[0, -1]], decimals(part["value"])
        numbers = [Number(end.value, digits, end.mcse) for end in ends.itertuples()]
        rows.append(Row([outcome.label(str(quantity))], numbers))
    if not rows:
        return None
    caption = "Statistics of the generated data, over the conditions"
    return Table("checks", caption, ["Quantity"], ["Lowest", "Highest"], rows, ERRORS_NOTE)


def failure_tables(outcome: Outcome) -> Iterator[Table]:
    """Counts of trouble for each method, then each condition in which a method failed."""
    totals = outcome.failures.groupby("method", sort=False)[COUNTS].sum()
    yield Table(
        "failures",
        "Failed, unconverged and boundary replications, summed over the conditions",
        ["Method"],
        [count.capitalize() for count in COUNTS],
        [Row([str(method)], [Number(n, 0) for n in row]) for method, row in totals.iterrows()],
        "A failed replication has no estimate and is never redrawn. Unconverged ones stay in the "
        "results. At the boundary, a variance was estimated as zero.",
    )
    failed = outcome.failures[outcome.failures["failed"] > 0]
    rows = []
    for method, part in failed.groupby("method", sort=False):
        for condition, count, error in part[[CONDITION, "failed", "error"]].to_numpy():
            rows.append(Row([condition], [Number(count, 0), error[:_LONGEST_MESSAGE]], method))
    if rows:
        caption = f"Why {counted(failed['failed'].sum(), 'replication')} failed"
        yield Table("errors", caption, ["Condition"], ["Failed", "First message"], rows)
