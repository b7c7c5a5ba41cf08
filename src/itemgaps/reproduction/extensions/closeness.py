"""What the studies of item methods share: how close each method stays to complete data."""

from itertools import product

import pandas as pd

from itemgaps.report.judge import harmless, harms
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.table import Row, Table
from itemgaps.report.text import listed, span
from itemgaps.report.verdict import Badge, Verdict

_WORDS = {Verdict.HOLDS: "Close", Verdict.FAILS: "Not close", Verdict.UNDECIDED: "Undecided"}


def with_gaps(outcome: Outcome, *left_out: str) -> list[str]:
    """The methods that meet the missing data."""
    return [label for label, m in outcome.methods.items() if m.amputed and label not in left_out]


def closeness_table(outcome: Outcome, factor: str, heading: str = "{}") -> Table:
    """A verdict for each method, kind of parameter and level of one factor."""
    shifts = where(harms(outcome), measure="shift")
    columns = list(product(outcome.study.factors[factor], ("coefficient", "variance")))

    def badge(method: str, level: str, kind: str) -> Badge | str:
        rows = where(shifts, method=method, kind=kind, **{factor: level})
        return Badge(harmless(rows), _WORDS[harmless(rows)]) if len(rows) else "No estimates"

    return Table(
        "closeness",
        "Do a method's estimates stay close to those from complete data?",
        ["Method"],
        [(heading.format(level), f"{kind.title()}s") for level, kind in columns],
        [Row([m], [badge(m, *column) for column in columns]) for m in with_gaps(outcome)],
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
    sizes = span(shifts["value"], 2, "+")
    return f"Its shifts run from {sizes}, and none clearly exceeds its margin."
