"""Rutkowski's tables: which of our results each cell holds, and their layouts."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from itemgaps.generate.designs import Design, booklet_design
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.table import Number, Row, Symbol, Table
from itemgaps.report.text import fixed
from itemgaps.reproduction.comparison import numbers

KEY = ["table", "condition", "variable", "level", "pv", "statistic"]
VARIABLES = ("bv1", "bv2", "bv3")
LEVELS = ("low", "high")
TABLE_OF = dict(zip(VARIABLES, "789", strict=True))
"""The table in which each variable is the one that goes missing."""

Cells = dict[tuple, Number]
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
    rows = pd.DataFrame(
        [*_design_cells(outcome), *_result_cells(outcome)], columns=[*KEY, "ours", "mcse"]
    )
    return rows.drop_duplicates(KEY)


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
            yield (
                TABLE_OF[row.mechanism],
                condition,
                variable,
                level,
                draw,
                statistic,
                value,
                row.mcse,
            )


def compared_tables(outcome: Outcome, comparison: pd.DataFrame) -> Iterator[Table]:
    """Tables 3 to 5 and 7 to 10. A cell that the paper left out has our value alone."""
    printed = comparison.drop(columns=["ours", "mcse"])
    values = cells(outcome).merge(printed, on=KEY, how="left")
    digits = values["table"].map({"5": 4}).fillna(2).mask(values["statistic"] == "n", 0).astype(int)
    found = numbers(values, KEY, digits)
    draws = list(where(values, table="10")["pv"].unique())
    conditions = {"full": "Fully observed"}
    conditions |= {rate: f"{rate}% MAR" for rate in outcome.study.factors["missing_percent"]}
    yield from _population_tables(found, design(outcome))
    for masked, trigger in mechanisms(outcome).items():
        yield _subgroup_table(found, conditions, draws, masked, trigger, origin(outcome))
    yield _difference_table(found, conditions, draws)


def _table(
    number: str,
    caption: str,
    stub: list[str],
    columns: list,
    rows: list[Row],
    note: str = "",
    *,
    dense: bool = True,
) -> Table:
    caption = f"Rutkowski, Table {number}. {caption}"
    return Table(f"rutkowski_table{number}", caption, stub, columns, rows, note, dense)


def _booklet_columns(plan: Design) -> list[tuple[str, str]]:
    return [("Booklet", booklet.removeprefix("booklet")) for booklet in plan.booklets]


def _population_tables(found: Cells, plan: Design) -> Iterator[Table]:
    note = "This checks the generator, and is no evidence for the results."
    rows = [
        Row([p], [found["3", "design", p, b, "", "mean"] for b in plan.booklets]) for p in "abc"
    ]
    yield _table(
        "3", "Mean item parameters by booklet", ["Parameter"], _booklet_columns(plan), rows, note
    )
    rows = [
        Row(
            group.title().split("-"),
            [found["4", "design", "group", group, "", s] for s in ("n", "mean")],
        )
        for group in _GROUPS
    ]
    stub = [title(variable) for variable in VARIABLES]
    yield _table(
        "4", "Generated ability in the eight groups", stub, [("N",), ("Mean ability",)], rows, note
    )
    levels = ("high", "low", "overall")
    rows = [
        Row([title(v)], [found["5", "design", v, level, "", "mean"] for level in levels])
        for v in VARIABLES
    ]
    columns = [(level.title(),) for level in levels]
    yield _table(
        "5", "Mean generated ability in the major subgroups", ["Variable"], columns, rows, note
    )


def _subgroup_table(
    found: Cells,
    conditions: dict[str, str],
    draws: list[str],
    masked: str,
    trigger: tuple[str, str],
    shift: float,
) -> Table:
    number = TABLE_OF[masked]
    groups = [(v, level) for v in VARIABLES for level in (*LEVELS, "missing")[: 2 + (v == masked)]]
    columns = [(v, level, statistic) for v, level in groups for statistic in ("mean", "sd")]

    def cell(condition: str, variable: str, level: str, draw: str, statistic: str) -> Number | None:
        if (condition, level) == ("full", "missing") or (draw, statistic) == ("", "sd"):
            return None
        return found.get((number, condition, variable, level, draw, statistic if draw else "n"))

    rows = [
        Row(
            [Symbol("pv", draw) if draw else "N"],
            [cell(condition, v, lv, draw, s) for v, lv, s in columns],
            heading,
        )
        for condition, heading in conditions.items()
        for draw in (*draws, "")
    ]
    return _table(
        number,
        f"Subgroup results when {title(masked)} is missing if {title(trigger[0])} is {trigger[1]}",
        [""],
        [(title(v), level.title(), "SD" if s == "sd" else "Mean") for v, level, s in columns],
        rows,
        f"A row averages one plausible value over the replications. The means include the fitted "
        f"scale origin of {fixed(shift)}.",
    )


def _difference_table(found: Cells, conditions: dict[str, str], draws: list[str]) -> Table:
    headings = {"difference": "High − low", "se": "SE"}
    columns = list(product(VARIABLES, headings))
    rows = [
        Row(
            [Symbol("pv", draw)],
            [found.get(("10", condition, v, "high-low", draw, s)) for v, s in columns],
            heading,
        )
        for condition, heading in conditions.items()
        for draw in draws
    ]
    return _table(
        "10",
        "Subgroup differences",
        [""],
        [(title(variable), headings[statistic]) for variable, statistic in columns],
        rows,
        "Each variable's difference is taken from the table in which it is missing. The printed "
        "differences for BV 2 and BV 3 are errata; their targets come from Tables 8 and 9.",
    )


def design_tables(outcome: Outcome) -> Iterator[Table]:
    """Tables 2 and 6, from the study file."""
    plan = design(outcome)
    rows = [
        Row([name], [Number(block in held, 0) for held in plan.contents])
        for block, name in enumerate(plan.blocks)
    ]
    yield _table(
        "2", "The blocks in each booklet", ["Block"], _booklet_columns(plan), rows, dense=False
    )
    rates = outcome.study.factors["missing_percent"]
    rows = []
    for masked, (trigger, level) in mechanisms(outcome).items():
        achieved = where(outcome.design, mechanism=masked, quantity=f"missing[{masked}]")
        shares = [Number(100 * row.value, 2, 100 * row.mcse) for row in achieved.itertuples()]
        rows.append(Row([title(masked), f"If {title(trigger)} is {level}"], shares))
    columns = [("Percent missing, set and achieved", rate) for rate in rates]
    note = "Monte Carlo errors are in parentheses."
    yield _table(
        "6",
        "Missing data mechanisms",
        ["Missing on", "Mechanism"],
        columns,
        rows,
        note,
        dense=False,
    )
