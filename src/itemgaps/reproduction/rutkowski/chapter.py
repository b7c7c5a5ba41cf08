"""Rutkowski's part of the main page."""

from collections.abc import Iterator

import pandas as pd

from itemgaps.report.document import Entry
from itemgaps.report.outcome import Choice, Outcome, where
from itemgaps.report.text import fixed, percent, signed, span
from itemgaps.reproduction.comparison import reading
from itemgaps.reproduction.paper import Chapter, Paper
from itemgaps.reproduction.rutkowski import charts, claims, tables
from itemgaps.reproduction.rutkowski.tables import LEVELS, TABLE_OF

_RESULTS = tuple(TABLE_OF.values())


def chapter(outcome: Outcome, comparison: pd.DataFrame) -> Chapter:
    return Chapter(
        headline=[claim(outcome) for claim in claims.HEADLINE],
        margins=claims.MARGINS,
        further=[claim(outcome) for claim in claims.FURTHER],
        charts=[draw(outcome) for draw in charts.CHARTS],
        tables=list(tables.compared_tables(outcome, comparison)),
        design_tables=list(tables.design_tables(outcome)),
        unprinted=[],
        readings=[*_constants(outcome, comparison), *_readings(comparison)],
        errata=list(_errata(outcome, comparison)),
    )


def _constants(outcome: Outcome, comparison: pd.DataFrame) -> Iterator[Entry]:
    sigma, origin = (outcome.study.constants[name] for name in ("sigma", "origin"))
    gap = where(comparison, table="10", variable="bv1", condition="full", statistic="difference")
    yield Entry(
        f"Fitted: σ = {sigma.value}",
        f"{sigma.fitted} Our gap is {span(gap['ours'], 2)}. Being fitted, its agreement is no "
        "evidence.",
    )
    means = where(comparison, table=_RESULTS, statistic="mean")
    without = ("without the origin", means["ours"] - tables.origin(outcome))
    term = f"Fitted: origin = {fixed(tables.origin(outcome))}"
    yield reading(term, origin.fitted, "means", means, without)


def _readings(comparison: pd.DataFrame) -> Iterator[Entry]:
    yield reading(
        "Items",
        "The paper does not list its items, so ours are drawn once and centred on block means "
        "chosen to give Table 3. Each replication calibrates them by marginal maximum likelihood.",
        "cells of Table 3",
        where(comparison, table="3"),
    )
    yield reading(
        "Missing rates",
        "A rate is a share of all students, so those in the triggering half are masked at twice "
        "the rate.",
        "group sizes",
        where(comparison, table=_RESULTS, statistic="n"),
    )
    yield reading(
        "Conditioning",
        "With the items fixed, ability is regressed on the three main effects and a dummy for the "
        "missing value. Plausible values are draws from the posterior, not its mean.",
        "SDs",
        where(comparison, statistic="sd"),
    )
    yield reading(
        "Table 10",
        "A difference's standard error comes from the two groups' SDs and sizes, one plausible "
        "value at a time.",
        "standard errors",
        where(comparison, statistic="se"),
    )


def _errata(outcome: Outcome, comparison: pd.DataFrame) -> Iterator[Entry]:
    def values(column: str, **choices: Choice) -> pd.Series:
        return where(comparison, **choices)[column].astype(float)

    def change(column: str, variable: str, level: str) -> tuple[float, float]:
        """The fully observed mean, and how far it has moved at 20% missing."""
        means = where(comparison, table=TABLE_OF[variable], statistic="mean")
        means = where(means, variable=variable, level=level)
        by_condition = means[column].astype(float).groupby(means["condition"]).mean()
        full, masked = by_condition[["full", "20"]]
        return full, masked - full

    def relative(variable: str, level: str) -> str:
        pairs = (change(column, variable, level) for column in ("published", "ours"))
        printed, ours = (percent(abs(shift / full)) for full, shift in pairs)
        return f"{printed} (ours: {ours})"

    second = {"table": "10", "variable": "bv2", "statistic": "difference"}
    sds = values("published", table="7", variable="bv2", level="low", statistic="sd")
    yield Entry(
        "Table 10, BV 2",
        f"The printed differences of {span(values('published', **second), 2)} repeat Table 7's SDs "
        f"of the low group ({span(sds, 2)}). Table 8's means give "
        f"{span(values('target', **second), 2)}, which are the targets. Ours are "
        f"{span(values('ours', **second), 2)}.",
    )
    third = second | {"variable": "bv3"}
    corrections = (values("target", **third) - values("published", **third)).abs()
    yield Entry(
        "Table 10, BV 3",
        "The printed differences are those of Table 7, where BV 3 is never missing. Taking them "
        f"from Table 9 changes {(corrections > 0).sum()} targets, by at most "
        f"{fixed(corrections.max(), 2)}.",
    )
    low, high = (signed(change("published", "bv1", level)[1], 2) for level in LEVELS)
    yield Entry(
        "“BV 1 does not shift”",
        f"The paper's own Table 7 moves by {low} (low) and {high} (high) at 20% missing. Ours "
        f"moves by {claims.at_highest_rate(outcome, 'bv1')}.",
    )
    yield Entry(
        "Shifts as percentages",
        f"The text gives 60% for BV 2 high, where its table gives {relative('bv2', 'high')}, and "
        f"38% for BV 3 low, where it gives {relative('bv3', 'low')}. Its 87% for BV 3 high is "
        f"relative to a mean of {fixed(change('published', 'bv3', 'high')[0], 2)}. All depend on "
        "the arbitrary origin.",
    )
    yield Entry(
        "Table 8",
        "Its note calls the SDs standard errors, but they are "
        f"{span(values('published', table='8', statistic='sd'), 2)}, the spread of the plausible "
        "values. Its last row omits BV 3's two group sizes.",
    )


PAPER = Paper(
    author="Rutkowski",
    topic="Missing background data",
    source="Rutkowski, “The impact of missing at random data on subgroup estimation”",
    replications=500,
    tolerances="The printed tables vary between plausible values about as much as a single "
    "replication would, so the tolerances allow for that noise and for rounding: 0.03 for most "
    "means and SDs, and more for differences and the small missing groups.",
    cells=tables.cells,
    chapter=chapter,
)
