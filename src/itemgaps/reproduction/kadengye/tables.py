"""Kadengye's tables: which of our measures each cell holds, and their layouts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import pandas as pd

from itemgaps.report.outcome import Choice, Outcome, where
from itemgaps.report.table import OURS, Number, Row, Symbol, Table
from itemgaps.report.text import fixed, listed
from itemgaps.reproduction.comparison import numbers

COEFFICIENTS = ("intercept", "gender", "type")
VARIANCES = ("var_person", "var_school", "var_item")
Levels = dict[str, Choice]
PRINTED: Levels = {"population": "Dutch", "items": "50"}
KEY = ["table", "clustering", "missing_percent", "mechanism", "method", "parameter", "statistic"]
METHODS = (
    "CD = complete data, DL = direct likelihood, SRI = simple random imputation, ARI = adjusted "
    "random imputation, IM = item mean, TW = two-way mean, CIM = corrected item mean, "
    "RI = regression imputation."
)
_SYMBOLS = {name: Symbol("γ", str(index)) for index, name in enumerate(COEFFICIENTS)}
_SYMBOLS |= {name: Symbol("σ", sub, "2") for name, sub in zip(VARIANCES, "ωuε", strict=True)}
_IN_TEXT = dict(zip(_SYMBOLS, ("γ₀", "γ₁", "γ₂", "σ² ω", "σ² u", "σ² ε"), strict=True))
_CLUSTERING = {"none": "No school clustering", "schools": "School clustering"}
_MECHANISMS = {"none": "", "mcar": "MCAR", "mar": "MAR"}
_COEFFICIENT_KEY = "γ₀ is the intercept, γ₁ the effect of gender and γ₂ that of item type."


@dataclass(frozen=True)
class Layout:
    """The form of one or two tables. `rates` has the missing rates that each shows, by its number.

    `measures` has, for each of the paper's statistics, its heading and our measure.
    """

    title: str
    rates: dict[str, list[str]]
    measures: dict[str, tuple[str, str]]
    parameters: tuple[str, ...] = COEFFICIENTS
    note: str = _COEFFICIENT_KEY


Layouts = Sequence[Layout]
LAYOUTS = (
    Layout(
        "Bias and “MSE” of the coefficients",
        {"3": ["15"], "4": ["50"]},
        {"bias": ("Bias", "bias"), "mse": ("“MSE”", "mse_model")},
        note=f"{_COEFFICIENT_KEY} “MSE” is squared bias plus squared mean standard error.",
    ),
    Layout(
        "Mean standard error and SD of the coefficients",
        {"5": ["15"], "6": ["50"]},
        {"se": ("SE", "mean_se"), "sd": ("SD", "sd")},
    ),
    Layout(
        "Coverage of the 95% confidence intervals",
        {"7": ["15", "50"]},
        {"coverage": ("", "coverage")},
    ),
    Layout(
        "Bias and “MSE” of the variances",
        {"8": ["15"], "9": ["50"]},
        {"bias": ("Bias", "median_bias"), "mse": ("“MSE”", "mse_median")},
        VARIANCES,
        "The variances are those of persons (ω), schools (u) and items (ε). Bias is that of the "
        "median, and “MSE” is its square plus the variance of the estimates.",
    ),
)
BOTH_MSES = Layout(
    "The paper's “MSE” and the empirical MSE",
    {"3": ["15"], "4": ["50"]},
    {"mse": ("The paper's “MSE”", "mse_model"), "empirical": ("Empirical MSE", "mse")},
)


def cells(outcome: Outcome, levels: Levels = PRINTED, layouts: Layouts = LAYOUTS) -> pd.DataFrame:
    """Our value of each cell of the tables, in the conditions that have these levels."""
    parts = []
    for layout in layouts:
        for number, rates in layout.rates.items():
            chosen = {"missing_percent": rates, "parameter": layout.parameters, **levels}
            for statistic, (_, measure) in layout.measures.items():
                part = outcome.measure(measure, **chosen)
                parts.append(part.assign(table=number, statistic=statistic))
    rows = pd.concat(parts)
    mechanism = rows["mechanism"].str.lower().mask(rows["method"] == "CD", "none")
    keyed = rows.assign(mechanism=mechanism, ours=rows["value"]).drop_duplicates(KEY)
    return keyed[[*KEY, "ours", "mcse"]]


def result_tables(
    outcome: Outcome,
    prefix: str,
    caption: str,
    levels: Levels = PRINTED,
    layouts: Layouts = LAYOUTS,
    comparison: pd.DataFrame | None = None,
) -> list[Table]:
    """The tables of our `cells`, or of their `comparison`. `caption` has a place for the number."""
    values = cells(outcome, levels, layouts) if comparison is None else comparison
    found = numbers(values, KEY, values["statistic"].map(lambda s: 2 if s == "coverage" else 3))
    clusterings = [level for level in _CLUSTERING if level in set(values["clustering"])]
    lines = list(dict.fromkeys(zip(values["mechanism"], values["method"], strict=True)))
    lines.sort(key=lambda line: list(_MECHANISMS).index(line[0]))

    def table(layout: Layout, number: str, rates: list[str]) -> Table:
        columns = list(product(clusterings, rates, layout.measures, layout.parameters))
        rows = []
        for mechanism, method in lines:
            keys = [(number, c, r, mechanism, method, p, s) for c, r, s, p in columns]
            rows.append(Row([method], [found.get(key) for key in keys], _MECHANISMS[mechanism]))
        headings = [
            (_CLUSTERING[clustering], layout.measures[s][0] or f"{rate}% missing", _SYMBOLS[p])
            for clustering, rate, s, p in columns
        ]
        title = f"{caption.format(number)} {layout.title}"
        if len(rates) == 1:
            title += f" at {rates[0]}% missing"
        truths = "; ".join(_true_values(outcome, p, levels) for p in layout.parameters)
        note = f"{layout.note} True values: {truths}. {METHODS}"
        name = f"{prefix}{number}"
        return Table(name, title, ["Method"], headings, rows, note, dense=True, whose=OURS)

    return [table(layout, *numbered) for layout in layouts for numbered in layout.rates.items()]


def place(cell: pd.Series) -> str:
    """Such as "MAR, CIM; School clustering, Bias γ₀": the row, then the column."""
    layout = next(layout for layout in LAYOUTS if cell["table"] in layout.rates)
    row = ", ".join(filter(None, [_MECHANISMS[cell["mechanism"]], cell["method"]]))
    statistic = layout.measures[cell["statistic"]][0] or f"{cell['missing_percent']}% missing,"
    return f"{row}; {_CLUSTERING[cell['clustering']]}, {statistic} {_IN_TEXT[cell['parameter']]}"


def _true_values(outcome: Outcome, parameter: str, levels: Levels) -> str:
    values = outcome.measure("truth", parameter=parameter, **levels)["value"]
    return " or ".join(dict.fromkeys(fixed(value, 2) for value in values))


def response_table(outcome: Outcome) -> Table:
    """Table 1: the chances of responding under MAR, as set and as achieved."""
    conditions = {
        condition.levels["missing_percent"]: condition
        for condition in outcome.study.conditions
        if condition.levels["mechanism"] == "MAR"
        and all(condition.levels[factor] == level for factor, level in PRINTED.items())
    }
    rows = []
    for label, gender in (("Girls (gender = 1)", "1"), ("Boys (gender = 0)", "0")):
        row = []
        for condition in conditions.values():
            options = condition.amputation[0].options
            shift = {str(level): shift for level, shift in options["shifts"].items()}[gender]
            quantity = f"missing|gender={gender}"
            achieved = where(outcome.design, quantity=quantity, **condition.levels).iloc[0]
            row.append(Number(1 - options["rate"] - shift, 2))
            row.append(Number(1 - achieved["value"], 3, achieved["mcse"]))
        rows.append(Row([label], row))
    return Table(
        "kadengye_table1",
        "Kadengye, Table 1. Probabilities of responding under MAR",
        ["Persons"],
        list(product([f"{rate}% missing" for rate in conditions], ["Set", "Achieved"])),
        rows,
        "Achieved with 50 items and school clustering; Monte Carlo errors are in parentheses.",
    )


def design_table(outcome: Outcome) -> Table:
    """Table 2: the two studies' designs, from the study file."""
    studies = {
        population: [c for c in outcome.study.conditions if c.levels["population"] == population]
        for population in outcome.study.factors["population"]
    }

    def row(label: str, name: str, group: str = "", unit: str = "") -> Row:
        """The values that a factor, or else an option of the population, takes in each study."""
        texts = []
        for conditions in studies.values():
            values = [c.levels.get(name) or f"{c.population.options[name]:g}" for c in conditions]
            texts.append(listed(dict.fromkeys(value + unit for value in values)).replace("-", "−"))
        return Row([label], texts, group)

    rows = [row(name.title(), name) for name in ("clustering", "schools", "items", "persons")]
    rows += [row(name.title(), name, "Coefficients") for name in COEFFICIENTS]
    rows += [row(f"{name.removeprefix('var_').title()}s", name, "Variances") for name in VARIANCES]
    rows += [
        row("Missing scores", "missing_percent", "Missing data", "%"),
        row("Mechanisms", "mechanism", "Missing data"),
        Row(["Methods"], [", ".join(s[0].methods) for s in studies.values()], "Missing data"),
    ]
    columns = [f"Study {number}: {name}" for number, name in enumerate(studies, 1)]
    caption = "Kadengye, Table 2. Design of the two studies"
    return Table("kadengye_table2", caption, [""], columns, rows)
