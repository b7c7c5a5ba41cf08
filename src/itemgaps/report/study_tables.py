"""The tables that any study gets: performance, achieved missing rates and failures."""

import math
from collections.abc import Iterator

import pandas as pd

from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.table import Number, Row, Table
from itemgaps.report.text import fixed, slugs
from itemgaps.wording import counted

_ERRORS_NOTE = "Monte Carlo errors are in parentheses."
_LONGEST_MESSAGE = 300
_MOST_TABLES = 20
_HEADINGS = {
    "mean": "Mean",
    "bias": "Bias",
    "median_bias": "Median bias",
    "shift": "Shift",
    "sd": "Empirical SD",
    "mean_se": "Model SE",
    "mse": "MSE",
    "coverage": "Coverage",
}


def _shown(measures: set[str]) -> list[str]:
    """As many measures as fit across a printed page."""
    if "bias" not in measures:
        wanted = ["mean", "shift", "sd", "mean_se"]
    elif "mean_se" in measures:
        wanted = ["bias", "sd", "mean_se", "mse", "coverage"]
    else:
        wanted = ["bias", "median_bias", "shift", "sd", "mse"]
    return [measure for measure in wanted if measure in measures]


def _digits(values: pd.Series) -> int:
    """Three decimals, and more or fewer where the values are far from one."""
    largest = values[values.abs() < math.inf].abs().max()
    if not largest > 0:
        return 3
    return 1 if largest >= 100 else min(6, max(3, 1 - math.floor(math.log10(largest))))


def performance_tables(outcome: Outcome) -> dict[str, Table]:
    """A table for each parameter or, of many, for each that has a true value.

    A method that always failed keeps its row, with no values.
    """
    performance, estimands = outcome.performance, outcome.parameters("bias")
    if estimands and performance["parameter"].nunique() > _MOST_TABLES:
        performance = where(performance, parameter=estimands)
    by_parameter = performance.groupby("parameter", sort=False)
    names = slugs(str(parameter) for parameter, _ in by_parameter)
    return {
        str(parameter): _performance_table(outcome, rows, str(parameter), names[str(parameter)])
        for parameter, rows in by_parameter
    }


def _performance_table(outcome: Outcome, rows: pd.DataFrame, parameter: str, slug: str) -> Table:
    measures = _shown(set(rows["measure"]))
    digits = {measure: _digits(where(rows, measure=measure)["value"]) for measure in measures}
    keys = zip(rows[CONDITION], rows["method"], rows["measure"], strict=True)
    values = dict(zip(keys, rows[["value", "mcse", "replications"]].to_numpy(), strict=True))
    absent = (math.nan, math.nan, 0)
    body = []
    for name, condition in outcome.conditions.items():
        if not any((name, method, "mean") in values for method in condition.methods):
            continue
        for method in condition.methods:
            found = [values.get((name, method, measure), absent) for measure in measures]
            cells = [Number(f[0], digits[m], f[1]) for m, f in zip(measures, found, strict=True)]
            count = Number(values.get((name, method, "mean"), absent)[2], 0)
            body.append(Row([method], [*cells, count], name if outcome.study.factors else ""))
    return Table(
        f"performance_{slug}",
        f"Performance for {parameter}",
        ["Method"],
        [*((_HEADINGS[measure],) for measure in measures), ("n",)],
        body,
        f"{_ERRORS_NOTE} n is the number of replications with an estimate.",
    )


def missing_rates_table(outcome: Outcome) -> Table | None:
    """The shares of scores and background values that the mechanisms really deleted."""
    pattern = r"^missing(?:\[(?P<variable>.*?)\])?(?:\|(?P<group>.*))?$"
    rates = outcome.design[outcome.design["quantity"].str.match(pattern)]
    parts = rates["quantity"].str.extract(pattern).fillna({"variable": "Scores", "group": ""})
    rows = []
    for (name, variable), part in rates.groupby([rates[CONDITION], parts["variable"]], sort=False):
        shares = dict(zip(parts["group"][part.index], part.itertuples(), strict=True))
        overall = shares.pop("")
        by_group = "; ".join(f"{group}: {fixed(row.value)}" for group, row in shares.items())
        if overall.value > 0:
            rows.append(Row([name, variable], [Number(overall.value, 3, overall.mcse), by_group]))
    if not rows:
        return None
    columns = [("Share missing",), ("By group",)]
    caption = "Achieved missing rates"
    return Table("missing_rates", caption, ["Condition", "Values"], columns, rows, _ERRORS_NOTE)


def checks_table(outcome: Outcome) -> Table | None:
    """The statistics that the populations report of their own data."""
    checks = outcome.design[~outcome.design["quantity"].str.match(r"missing($|[:|[])")]
    rows = []
    for quantity, part in checks.dropna(subset="value").groupby("quantity", sort=False):
        ends, digits = part.sort_values("value").iloc[[0, -1]], _digits(part["value"])
        numbers = [Number(end.value, digits, end.mcse) for end in ends.itertuples()]
        rows.append(Row([str(quantity)], numbers))
    if not rows:
        return None
    caption = "Statistics of the generated data, over the conditions"
    return Table("checks", caption, ["Quantity"], [("Lowest",), ("Highest",)], rows, _ERRORS_NOTE)


def failure_tables(outcome: Outcome) -> Iterator[Table]:
    """Counts of trouble for each method, then each condition in which a method failed."""
    counts = ["replications", "failed", "unconverged", "boundary"]
    totals = outcome.failures.groupby("method", sort=False)[counts].sum()
    yield Table(
        "failures",
        "Failed, unconverged and boundary replications, summed over the conditions",
        ["Method"],
        [(count.capitalize(),) for count in counts],
        [Row([str(method)], [Number(n, 0) for n in row]) for method, row in totals.iterrows()],
        "A failed replication has no estimate and is never redrawn. Unconverged ones stay in the "
        "results. At the boundary, a variance was estimated as zero.",
    )
    failed = outcome.failures[outcome.failures["failed"] > 0]
    if len(failed):
        rows = [
            Row(
                [row[CONDITION]],
                [Number(row["failed"], 0), row["error"][:_LONGEST_MESSAGE]],
                method,
            )
            for method, part in failed.groupby("method", sort=False)
            for _, row in part.iterrows()
        ]
        caption = f"Why {counted(int(failed['failed'].sum()), 'replication')} failed"
        yield Table("errors", caption, ["Condition"], [("Failed",), ("First message",)], rows)
