"""Rutkowski's tables: which of our results each cell holds, and their layouts."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from itemgaps.generate.designs import Design, booklet_design
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.table import ERRORS_NOTE, Number, Row, Symbol, Table
from itemgaps.report.text import fixed
from itemgaps.reproduction.comparison import numbers

KEY = ["table", "condition", "variable", "level", "pv", "statistic"]
VARIABLES = ("bv1", "bv2", "bv3")
LEVELS = ("low", "high")
TABLE_OF = dict(zip(VARIABLES, "789", strict=True))
"""The table in which each variable is the one that goes missing."""

Cells = dict[tuple, Number]
_STATISTICS = {"mean": "Mean", "sd": "SD", "difference": "High − low", "se": "SE"}
_GROUPS = ["-".join(levels) for levels in product(LEVELS, repeat=3)]


def title(variable: str) -> str:
    """A background variable as the paper writes it."""
    return f"BV {variable.removeprefix('bv')}"


def mechanisms(outcome: Outcome) -> dict[str, tuple[str, str]]:
    """For each variable that goes missing, the variable and the level that trigger it."""
    options = (condition.amputation[0].options for condition in outcome.study.conditions)
    return {o["variable"]: (o["covariate"], o["level"]) for o in options}


def design(outcome: Outcome) -> Design:
    return booklet_design(outcome.study.conditions[0].population.options["design"])


def origin(outcome: Outcome) -> float:
    return float(outcome.study.constants["origin"].value)


def cells(outcome: Outcome) -> pd.DataFrame:
    """Our value of each cell of the tables."""
    rows = [*_design_cells(outcome), *_result_cells(outcome)]
    return pd.DataFrame(rows, columns=[*KEY, "ours", "mcse"]).drop_duplicates(KEY)


def _design_cells(outcome: Outcome) -> Iterator[tuple]:
    checks = outcome.design.drop_duplicates("quantity").set_index("quantity")[["value", "mcse"]]
    for parameter, booklet in product("abc", design(outcome).booklets):
        yield "3", "design", parameter, booklet, "", "mean", *checks.loc[f"{parameter}[{booklet}]"]
    for group, statistic in product(_GROUPS, ("n", "mean")):
        yield "4", "design", "group", group, "", statistic, *checks.loc[f"{statistic}[{group}]"]
    for variable, level in product(VARIABLES, (*LEVELS, "overall")):
        group = level if level == "overall" else f"{variable}={level}"
        yield "5", "design", variable, level, "", "mean", *checks.loc[f"mean[{group}]"]


def _result_cells(outcome: Outcome) -> Iterator[tuple]:
    for row in outcome.results.draws.itertuples():
        condition = "full" if row.method == "full" else row.missing_percent
        statistic, _, group = row.parameter.removesuffix("]").partition("[")
        variable, _, level = group.partition("=")
        if statistic == "difference" and variable == row.mechanism:
            name = {"mean": "difference", "mean_se": "se"}[row.measure]
            yield "10", condition, variable, "high-low", str(row.draw), name, row.value, row.mcse
        elif level and row.measure == "mean":
            value = row.value + (origin(outcome) if statistic == "mean" else 0)
            draw = "" if statistic == "n" else str(row.draw)
            number = TABLE_OF[row.mechanism]
            yield number, condition, variable, level, draw, statistic, value, row.mcse


def compared_tables(outcome: Outcome, comparison: pd.DataFrame) -> Iterator[Table]:
    """Tables 3 to 5 and 7 to 10. A cell that the paper left out has our value alone."""
    printed = comparison.drop(columns=["ours", "mcse"])
    values = cells(outcome).merge(printed, on=KEY, how="left")
    decimals = values["table"].map(lambda number: 4 if number == "5" else 2)
    digits = decimals.mask(values["statistic"] == "n", 0)
    found = numbers(values, KEY, digits)
    draws = list(where(values, table="10")["pv"].unique())
    conditions = {c: _heading(c) for c in ("full", *outcome.study.factors["missing_percent"])}
    yield from _population_tables(found, design(outcome))
    for masked in mechanisms(outcome):
        yield _subgroup_table(outcome, masked, found, conditions, draws)
    yield _difference_table(found, conditions, draws)


def _heading(condition: str) -> str:
    return "Fully observed" if condition == "full" else f"{condition}% MAR"


def place(cell: pd.Series) -> str:
    """Such as "15% MAR, pv4; BV 1, Low, SD": the row, then the column."""
    variable, level, statistic = cell["variable"], cell["level"].title(), cell["statistic"]
    if cell["table"] == "3":
        return f"{variable}; {level.replace('Booklet', 'Booklet ')}"
    if cell["table"] == "4":
        return f"{level.replace('-', ', ')}; {'N' if statistic == 'n' else 'Mean ability'}"
    if cell["table"] == "5":
        return f"{title(variable)}; {level}"
    row = f"{_heading(cell['condition'])}, {'pv' + cell['pv'] if cell['pv'] else 'N'}"
    column = [title(variable), level * (cell["table"] != "10"), _STATISTICS.get(statistic)]
    return f"{row}; {', '.join(filter(None, column))}"


def _named(number: str, caption: str) -> tuple[str, str]:
    """A table's name and its whole caption."""
    return f"rutkowski_table{number}", f"Rutkowski, Table {number}. {caption}"


def _booklet_columns(plan: Design) -> list[tuple[str, str]]:
    return [("Booklet", booklet.removeprefix("booklet")) for booklet in plan.booklets]


def _population_tables(found: Cells, plan: Design) -> Iterator[Table]:
    def cell(number: str, variable: str, level: str, statistic: str = "mean") -> Number:
        return found[number, "design", variable, level, "", statistic]

    note = "The block means were fitted to this table, so its agreement is no evidence."
    named = _named("3", "Mean item parameters by booklet")
    rows = [Row([p], [cell("3", p, booklet) for booklet in plan.booklets]) for p in "abc"]
    yield Table(*named, ["Parameter"], _booklet_columns(plan), rows, note, dense=True)

    note = "This checks the generator, and is no evidence for the results."
    named, stub = _named("4", "Generated ability in the eight groups"), list(map(title, VARIABLES))
    rows = [
        Row(group.title().split("-"), [cell("4", "group", group, s) for s in ("n", "mean")])
        for group in _GROUPS
    ]
    yield Table(*named, stub, ["N", "Mean ability"], rows, note, dense=True)

    named = _named("5", "Mean generated ability in the major subgroups")
    levels = ["High", "Low", "Overall"]
    rows = [Row([title(v)], [cell("5", v, level.lower()) for level in levels]) for v in VARIABLES]
    yield Table(*named, ["Variable"], levels, rows, note, dense=True)


def _subgroup_table(
    outcome: Outcome, masked: str, found: Cells, conditions: dict[str, str], draws: list[str]
) -> Table:
    number, (trigger, side) = TABLE_OF[masked], mechanisms(outcome)[masked]
    every_column = product(VARIABLES, (*LEVELS, "missing"), ("mean", "sd"))
    columns = [(v, level, s) for v, level, s in every_column if level in LEVELS or v == masked]

    def cell(condition: str, draw: str, variable: str, level: str, statistic: str) -> Number | None:
        if (condition, level) == ("full", "missing") or (draw, statistic) == ("", "sd"):
            return None
        return found.get((number, condition, variable, level, draw, statistic if draw else "n"))

    rows = []
    for (condition, heading), draw in product(conditions.items(), (*draws, "")):
        label = Symbol("pv", draw) if draw else "N"
        rows.append(Row([label], [cell(condition, draw, *column) for column in columns], heading))
    caption = f"Subgroup results when {title(masked)} is missing if {title(trigger)} is {side}"
    headings = [(title(v), level.title(), _STATISTICS[s]) for v, level, s in columns]
    note = (
        "A row averages one plausible value over the replications. The means include the fitted "
        f"scale origin of {fixed(origin(outcome))}."
    )
    return Table(*_named(number, caption), [""], headings, rows, note, dense=True)


def _difference_table(found: Cells, conditions: dict[str, str], draws: list[str]) -> Table:
    columns = list(product(VARIABLES, ("difference", "se")))
    rows = []
    for (condition, heading), draw in product(conditions.items(), draws):
        values = [found.get(("10", condition, v, "high-low", draw, s)) for v, s in columns]
        rows.append(Row([Symbol("pv", draw)], values, heading))
    headings = [(title(variable), _STATISTICS[statistic]) for variable, statistic in columns]
    note = (
        "Each variable's difference is taken from the table in which it is missing. The printed "
        "differences for BV 2 and BV 3 are errata; their targets come from Tables 8 and 9."
    )
    return Table(*_named("10", "Subgroup differences"), [""], headings, rows, note, dense=True)


def design_tables(outcome: Outcome) -> Iterator[Table]:
    """Tables 2 and 6, from the study file."""
    plan = design(outcome)
    rows = [
        Row([name], [Number(block in held, 0) for held in plan.contents])
        for block, name in enumerate(plan.blocks)
    ]
    yield Table(*_named("2", "The blocks in each booklet"), ["Block"], _booklet_columns(plan), rows)

    rows = []
    for masked, (trigger, level) in mechanisms(outcome).items():
        achieved = where(outcome.design, mechanism=masked, quantity=f"missing[{masked}]")
        shares = [Number(100 * row.value, 2, 100 * row.mcse) for row in achieved.itertuples()]
        rows.append(Row([title(masked), f"If {title(trigger)} is {level}"], shares))
    rates, stub = outcome.study.factors["missing_percent"], ["Missing on", "Mechanism"]
    columns = [("Percent missing, set and achieved", rate) for rate in rates]
    yield Table(*_named("6", "Missing data mechanisms"), stub, columns, rows, ERRORS_NOTE)
