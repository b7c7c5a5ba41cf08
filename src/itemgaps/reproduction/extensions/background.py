"""Missing background values, and four ways to condition on them."""

from collections.abc import Iterator

import pandas as pd

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.claim import Claim, all_of
from itemgaps.report.document import Block
from itemgaps.report.judge import COVERAGE_LOSS, HOW_JUDGED, largest, measured, within
from itemgaps.report.outcome import CONDITION, NOMINAL_COVERAGE, Choice, Outcome, where
from itemgaps.report.table import ERRORS_NOTE, Number, Row, Table
from itemgaps.report.text import fixed, listed
from itemgaps.reproduction.rutkowski.claims import MARGIN, MARGINS
from itemgaps.reproduction.rutkowski.tables import LEVELS, VARIABLES

_GOAL = 0.01
_RIVALS = {
    "dummy": "dummy coding",
    "deletion": "deletion",
    "imputation": "imputation without ability",
}
_MEANS = [f"mean[{variable}={level}]" for variable in VARIABLES for level in LEVELS]
_METHODS = [*_RIVALS, "joint"]
_HARDER = {
    ("MCAR", "several"): "with half of the values missing at random, in one variable or in all "
    "three",
    ("ability",): "when weaker students skip the question more often",
    ("own_value",): "when a value's absence depends on the value itself",
}


def findings(outcome: Outcome) -> Iterator[Block]:
    yield removes_shift(outcome, "in Rutkowski's nine conditions", VARIABLES, _GOAL)
    yield rivals_fail(outcome)
    yield from (removes_shift(outcome, when, chosen, MARGIN) for chosen, when in _HARDER.items())
    # All conditions share the complete data, so one stands for all.
    complete = measured(outcome, "coverage", method="full", parameter=_MEANS)
    complete = complete.drop_duplicates("parameter").assign(**{CONDITION: ""})
    statement = "On the complete data, the standard errors are those of the estimates."
    yield intervals_cover(statement, complete)
    yield f"{MARGINS} {HOW_JUDGED}"
    shifts = _of_masked_variable(_shifts(outcome, method=_METHODS))
    title = "The shift of the incomplete variable's subgroup means"
    axis = "Paired difference from the full data, in SDs"
    remark = "Where all three variables are incomplete, BV 2 is shown."
    yield dot_chart(outcome, shifts, "finding", title, axis, remark=remark)
    yield _shift_table(outcome)


def _shifts(outcome: Outcome, **choices: Choice) -> pd.DataFrame:
    return measured(outcome, "shift", parameter=_MEANS, **choices)


def _of_masked_variable(rows: pd.DataFrame) -> pd.DataFrame:
    masked = rows["mechanism"].where(rows["mechanism"].isin(VARIABLES), "bv2")
    named = rows["parameter"].str.extract(r"\[(?P<variable>\w+)=(?P<level>\w+)\]")
    return rows.assign(parameter=named["level"].str.title() + " group")[named["variable"] == masked]


def removes_shift(outcome: Outcome, when: str, mechanisms: Choice, margin: float) -> Claim:
    rows = _shifts(outcome, mechanism=mechanisms)
    joint, dummy = (where(rows, method=method) for method in ("joint", "dummy"))
    return Claim(
        f"Joint conditioning removes the shift {when}.",
        f"every subgroup mean shifts by less than {margin}.",
        within(joint, margin),
        f"Dummy coding shifts a mean by up to {fixed(largest(dummy))} SD.",
        "finding",
    )


def rivals_fail(outcome: Outcome) -> Claim:
    rows = {name: _shifts(outcome, method=m, mechanism=VARIABLES) for m, name in _RIVALS.items()}
    sizes = [f"{fixed(largest(part))} for {name}" for name, part in rows.items()]
    return Claim(
        "None of the other three methods does.",
        f"in those nine conditions, each shifts some mean by more than {MARGIN}.",
        all_of(~within(part, MARGIN) for part in rows.values()),
        f"The largest shifts are {listed(sizes)}.",
        "finding",
    )


def intervals_cover(statement: str, coverages: pd.DataFrame) -> Claim:
    """Intervals that are too wide fail this, as do those that are too narrow."""
    nominal = f"{NOMINAL_COVERAGE:.0%}"
    errors = coverages["value"] - NOMINAL_COVERAGE
    return Claim(
        statement,
        f"each subgroup mean's coverage is within {100 * COVERAGE_LOSS:.0f} points of {nominal}.",
        within(coverages.assign(value=errors, measure=f"coverage less {nominal}"), COVERAGE_LOSS),
    )


def _shift_table(outcome: Outcome) -> Table:
    shifts = _shifts(outcome)
    ordered = shifts.sort_values("value", key=abs, ascending=False, kind="stable")
    worst = ordered.drop_duplicates([CONDITION, "method"])
    found = {
        (row[CONDITION], row["method"]): Number(row["value"], 3, row["mcse"])
        for _, row in worst.iterrows()
    }
    rows = [Row([name], [found.get((name, m)) for m in _METHODS]) for name in outcome.conditions]
    caption = "The largest shift among the six subgroup means, in SDs"
    return Table("shifts", caption, ["Condition"], _METHODS, rows, ERRORS_NOTE)
