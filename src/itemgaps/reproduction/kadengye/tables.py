"""Kadengye's tables: which of our measures each cell holds, and their layouts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import pandas as pd

from itemgaps.report.outcome import Choice, Outcome, where
from itemgaps.report.table import Label, Number, Row, Symbol, Table
from itemgaps.report.text import listed
from itemgaps.reproduction.comparison import numbers

COEFFICIENTS = ("intercept", "gender", "type")
VARIANCES = ("var_person", "var_school", "var_item")
PRINTED: dict[str, Choice] = {"population": "Dutch", "items": "50"}
KEY = ["table", "clustering", "missing_percent", "mechanism", "method", "parameter", "statistic"]
METHODS = (
    "CD = complete data, DL = direct likelihood, SRI = simple random imputation, ARI = adjusted "
    "random imputation, IM = item mean, TW = two-way mean, CIM = corrected item mean, "
    "RI = regression imputation."
)
_SYMBOLS = {
    **{name: Symbol("γ", str(index)) for index, name in enumerate(COEFFICIENTS)},
    **{name: Symbol("σ", sub, "2") for name, sub in zip(VARIANCES, "ωuε", strict=True)},
}
_CLUSTERING = {"none": "No school clustering", "schools": "School clustering"}
_COEFFICIENT_KEY = "γ₀ is the intercept, γ₁ the effect of gender and γ₂ that of item type."


@dataclass(frozen=True)
class Layout:
    """`measures` has, for each of the paper's statistics, its heading and our measure."""

    title: str
    rates: tuple[str, ...]
    parameters: tuple[str, ...]
    measures: dict[str, tuple[str, str]]
    note: str


def _pair(
    first: str,
    second: str,
    title: str,
    parameters: tuple[str, ...],
    measures: dict[str, tuple[str, str]],
    note: str,
) -> dict[str, Layout]:
    """Two tables of one layout, for the two missing rates."""
    return {
        number: Layout(f"{title} at {rate}% missing", (rate,), parameters, measures, note)
        for number, rate in ((first, "15"), (second, "50"))
    }


LAYOUTS = {
    **_pair(
        "3",
        "4",
        "Bias and “MSE” of the coefficients",
        COEFFICIENTS,
        {"bias": ("Bias", "bias"), "mse": ("“MSE”", "mse_model")},
        f"{_COEFFICIENT_KEY} “MSE” is squared bias plus squared mean standard error.",
    ),
    **_pair(
        "5",
        "6",
        "Mean standard error and SD of the coefficients",
        COEFFICIENTS,
        {"se": ("SE", "mean_se"), "sd": ("SD", "sd")},
        _COEFFICIENT_KEY,
    ),
    "7": Layout(
        "Coverage of the 95% confidence intervals",
        ("15", "50"),
        COEFFICIENTS,
        {"coverage": ("", "coverage")},
        _COEFFICIENT_KEY,
    ),
    **_pair(
        "8",
        "9",
        "Bias and “MSE” of the variances",
        VARIANCES,
        {"bias": ("Bias", "median_bias"), "mse": ("“MSE”", "mse_median")},
        "The variances are those of persons (ω), schools (u) and items (ε). Bias is that of the "
        "median, and “MSE” is its square plus the variance of the estimates.",
    ),
}
MSE_LAYOUTS = _pair(
    "3",
    "4",
    "The paper's “MSE” and the empirical MSE",
    COEFFICIENTS,
    {"mse": ("The paper's “MSE”", "mse_model"), "empirical": ("Empirical MSE", "mse")},
    _COEFFICIENT_KEY,
)


def cells(
    outcome: Outcome, levels: dict[str, Choice] = PRINTED, layouts: dict[str, Layout] = LAYOUTS
) -> pd.DataFrame:
    """Our value of each cell of the tables, in the conditions that have these levels."""
    performance = where(outcome.performance, **levels)
    rows = pd.concat(
        where(
            performance, measure=measure, missing_percent=layout.rates, parameter=layout.parameters
        ).assign(table=number, statistic=statistic)
        for number, layout in layouts.items()
        for statistic, (_, measure) in layout.measures.items()
    )
    mechanism = rows["mechanism"].str.lower().mask(rows["method"] == "CD", "none")
    keyed = rows.assign(mechanism=mechanism, ours=rows["value"]).drop_duplicates(KEY)
    return keyed[[*KEY, "ours", "mcse"]]


def result_tables(
    values: pd.DataFrame,
    truths: dict[str, str],
    prefix: str,
    caption: str,
    layouts: dict[str, Layout] = LAYOUTS,
) -> Iterator[Table]:
    """The tables of these `cells`. `caption` has a place for the table's number."""
    found = numbers(values, KEY, values["statistic"].map(lambda s: 2 if s == "coverage" else 3))
    lines = dict.fromkeys(zip(values["mechanism"], values["method"], strict=True))
    order = {"none": 0, "mcar": 1, "mar": 2}
    for number, layout in layouts.items():
        clusterings = [level for level in _CLUSTERING if level in set(values["clustering"])]
        columns = list(product(clusterings, layout.rates, layout.measures, layout.parameters))
        rows = [
            Row(
                [method],
                [found.get((number, c, r, mechanism, method, p, s)) for c, r, s, p in columns],
                "" if mechanism == "none" else mechanism.upper(),
            )
            for mechanism, method in sorted(lines, key=lambda line: order[line[0]])
        ]
        headings: list[tuple[Label, ...]] = [
            (_CLUSTERING[c], layout.measures[s][0] or f"{r}% missing", _SYMBOLS[p])
            for c, r, s, p in columns
        ]
        title = f"{caption.format(number)} {layout.title}"
        true_values = "; ".join(truths[parameter] for parameter in layout.parameters)
        note = f"{layout.note} True values: {true_values}. {METHODS}"
        yield Table(f"{prefix}{number}", title, ["Method"], headings, rows, note, dense=True)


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

    def option(name: str) -> list[str]:
        values = (
            dict.fromkeys(f"{c.population.options[name]:g}" for c in s) for s in studies.values()
        )
        return [listed(each).replace("-", "−") for each in values]

    def factor(name: str, unit: str = "") -> list[str]:
        return [listed(dict.fromkeys(c.levels[name] + unit for c in s)) for s in studies.values()]

    rows = [
        Row(["Clustering"], factor("clustering")),
        *(Row([name.capitalize()], option(name)) for name in ("schools", "items", "persons")),
        *(Row([name.capitalize()], option(name), "Coefficients") for name in COEFFICIENTS),
        *(
            Row([f"{v.removeprefix('var_').capitalize()}s"], option(v), "Variances")
            for v in VARIANCES
        ),
        Row(["Missing scores"], factor("missing_percent", "%"), "Missing data"),
        Row(["Mechanisms"], factor("mechanism"), "Missing data"),
        Row(["Methods"], [", ".join(s[0].methods) for s in studies.values()], "Missing data"),
    ]
    columns = [(f"Study {number}: {name}",) for number, name in enumerate(studies, 1)]
    return Table(
        "kadengye_table2", "Kadengye, Table 2. Design of the two studies", [""], columns, rows
    )
