"""The tables that any study gets: performance, achieved missing rates and failures."""

import math
from collections.abc import Iterator

import pandas as pd

from itemgaps.inference.measures import Measure
from itemgaps.report.outcome import CONDITION, Outcome, where
from itemgaps.report.table import ERRORS_NOTE, Number, Row, Table
from itemgaps.report.text import fixed, slugs
from itemgaps.wording import counted

COUNTS = ["replications", "failed", "unconverged", "boundary"]
_LONGEST_MESSAGE = 300
_MOST_TABLES = 20
_ABSENT = Measure(math.nan, math.nan, 0)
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
    for_two_digits = 1 - math.floor(math.log10(largest))
    return 1 if largest >= 100 else min(6, max(3, for_two_digits))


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
    found = dict(zip(keys, rows.itertuples(), strict=True))

    def cells(condition: str, method: str) -> Iterator[Number]:
        for measure in measures:
            row = found.get((condition, method, measure), _ABSENT)
            yield Number(row.value, digits[measure], row.mcse)
        yield Number(found.get((condition, method, "mean"), _ABSENT).replications, 0)

    body = [
        Row([method], list(cells(name, method)), name if outcome.study.factors else "")
        for name, condition in outcome.conditions.items()
        if any((name, method, "mean") in found for method in condition.methods)
        for method in condition.methods
    ]
    columns = [*(_HEADINGS[measure] for measure in measures), "n"]
    caption = f"Performance for {parameter}"
    note = f"{ERRORS_NOTE} n is the number of replications with an estimate."
    return Table(f"performance_{slug}", caption, ["Method"], columns, body, note)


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
    columns = ["Share missing", "By group"]
    caption = "Achieved missing rates"
    return Table("missing_rates", caption, ["Condition", "Values"], columns, rows, ERRORS_NOTE)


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
