"""Rutkowski's part of the main page."""

from collections.abc import Iterator

import pandas as pd

from itemgaps.report.document import Entry
from itemgaps.report.outcome import Choice, Outcome, where
from itemgaps.report.text import fixed, percent, signed, span
from itemgaps.reproduction.comparison import corrected, links, reading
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
        readings=list(_readings(comparison)),
        errata=list(_errata(outcome, comparison)),
        fitted=list(_constants(outcome, comparison)),
        constants=len(outcome.study.constants) + _block_means(outcome),
    )


def _block_means(outcome: Outcome) -> int:
    return sum(len(outcome.study.conditions[0].population.options[name]) for name in "abc")


def _constants(outcome: Outcome, comparison: pd.DataFrame) -> Iterator[Entry]:
    sigma, origin = (outcome.study.constants[name] for name in ("sigma", "origin"))
    gap = where(comparison, table="10", variable="bv1", condition="full", statistic="difference")
    yield Entry(
        f"Fitted: σ = {sigma.value}",
        f"{sigma.fitted} Our gap is {span(gap['ours'], 2)}. Being fitted, its agreement is no "
        "evidence.",
        see=links(gap),
    )
    means = where(comparison, table=_RESULTS, statistic="mean")
    without = ("without the origin", means["ours"] - tables.origin(outcome))
    term = f"Fitted: origin = {fixed(tables.origin(outcome))}"
    yield reading(term, origin.fitted, "means", means, without)
    yield Entry(
        f"Fitted: {_block_means(outcome)} block means",
        "The paper does not list its items. Ours are drawn once, and centred on means of a, b and "
        "c in each block that were chosen to give Table 3. So its cells are no evidence.",
        see=links(where(comparison, table="3")),
    )


def _readings(comparison: pd.DataFrame) -> Iterator[Entry]:
    yield reading(
        "Missing rates",
        "A rate is a share of all students, so those in the triggering half are masked at twice "
        "the rate.",
        "group sizes (N)",
        where(comparison, table=_RESULTS, statistic="n"),
    )
    yield reading(
        "Conditioning",
        "Each replication calibrates the items by marginal maximum likelihood. With them fixed, "
        "ability is regressed on the three main effects and a dummy for the missing value. "
        "Plausible values are draws from the posterior, not its mean.",
        "SDs",
        where(comparison, statistic="sd"),
    )
    yield reading(
        "Table 10",
        "A difference's standard error comes from the two groups' SDs and sizes, one plausible "
        "value at a time.",
        "SEs",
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

    def moved(variable: str, level: Choice) -> pd.DataFrame:
        means = where(comparison, table=TABLE_OF[variable], condition="20", statistic="mean")
        return where(means, variable=variable, level=level)

    def relative(variable: str, level: str) -> str:
        pairs = (change(column, variable, level) for column in ("published", "ours"))
        printed, ours = (percent(abs(shift / full)) for full, shift in pairs)
        return f"{printed} (ours: {ours})"

    second = {"table": "10", "variable": "bv2", "statistic": "difference"}
    low_sds = where(comparison, table="7", variable="bv2", level="low", statistic="sd")
    sds = low_sds["published"].astype(float)
    yield Entry(
        "Table 10, BV 2",
        f"The printed differences of {span(values('published', **second), 2)} repeat Table 7's SDs "
        f"of BV 2, Low ({span(sds, 2)}). Table 8's means give "
        f"{span(values('target', **second), 2)}, which are the targets. Ours are "
        f"{span(values('ours', **second), 2)}.",
        see=links(where(comparison, **second)) + links(low_sds),
    )
    third = second | {"variable": "bv3"}
    corrections = (values("target", **third) - values("published", **third)).abs()
    yield Entry(
        "Table 10, BV 3",
        "The printed differences are those of Table 7, where BV 3 is never missing. Taking them "
        f"from Table 9 changes {(corrections > 0).sum()} targets, by at most "
        f"{fixed(corrections.max(), 2)}.",
        see=links(corrected(where(comparison, **third))),
    )
    low, high = (signed(change("published", "bv1", level)[1], 2) for level in LEVELS)
    yield Entry(
        "“BV 1 does not shift”",
        f"The paper's own Table 7 moves by {low} (Low) and {high} (High) at 20% MAR. Ours "
        f"moves by {claims.at_highest_rate(outcome, 'bv1')}.",
        see=links(moved("bv1", LEVELS)),
    )
    yield Entry(
        "Shifts as percentages",
        f"The text gives 60% for BV 2 High, where its table gives {relative('bv2', 'high')}, and "
        f"38% for BV 3 Low, where it gives {relative('bv3', 'low')}. Its 87% for BV 3 High is "
        f"relative to a mean of {fixed(change('published', 'bv3', 'high')[0], 2)}. All depend on "
        "the arbitrary origin.",
        see=links(pd.concat([moved("bv2", "high"), moved("bv3", LEVELS)])),
    )
    yield Entry(
        "Table 8",
        "Its note calls the SDs standard errors, but they are "
        f"{span(values('published', table='8', statistic='sd'), 2)}, the spread of the plausible "
        "values. Its last row omits BV 3's two group sizes.",
        see=links(where(comparison, table="8", statistic="sd")),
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
    place=tables.place,
    fitted_tables=("3",),
)
