"""What the studies of item methods share: how close each method stays to complete data."""

from itertools import product

import pandas as pd

from itemgaps.report.judge import harmless, harms
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.table import Row, Table
from itemgaps.report.text import listed, span
from itemgaps.report.verdict import Badge, Verdict

_WORDS = {Verdict.HOLDS: "Close", Verdict.FAILS: "Not close", Verdict.UNDECIDED: "Undecided"}


def with_gaps(outcome: Outcome) -> list[str]:
    """The methods that meet the missing data."""
    return [label for label, method in outcome.methods.items() if method.amputed]


def closeness_table(outcome: Outcome, factor: str, heading: str = "{}") -> Table:
    """A verdict for each method, kind of parameter and level of one factor."""
    shifts = where(harms(outcome), measure="shift")
    is_coefficient = shifts["parameter"].isin(outcome.parameters("mean_se"))
    kinds = {"Coefficients": shifts[is_coefficient], "Variances": shifts[~is_coefficient]}
    columns = list(product(outcome.study.factors[factor], kinds))

    def badge(rows: pd.DataFrame) -> Badge | str:
        return Badge(harmless(rows), _WORDS[harmless(rows)]) if len(rows) else "No estimates"

    return Table(
        "closeness",
        "Do a method's estimates stay close to those from complete data?",
        ["Method"],
        [(heading.format(level), kind) for level, kind in columns],
        [
            Row(
                [m],
                [badge(where(kinds[kind], method=m, **{factor: level})) for level, kind in columns],
            )
            for m in with_gaps(outcome)
        ],
        "“Close” holds for every such parameter in every such condition; “not close” for at least "
        "one. Coverage is not judged here.",
    )


def departures(rows: pd.DataFrame) -> str:
    """A sentence on which parameters exceed their margins among these `harms`, and by how much."""
    shifts = where(rows, measure="shift")
    moved = [
        f"{parameter} ({span(part['value'], 2, '+')})"
        for parameter, part in shifts.groupby("parameter", sort=False)
        if harmless(part) is Verdict.FAILS
    ]
    if moved:
        return f"Its shifts exceed the margin for {listed(moved)}."
    return (
        f"Its shifts run from {span(shifts['value'], 2, '+')}, and none clearly exceeds its margin."
    )
