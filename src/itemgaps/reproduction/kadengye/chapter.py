"""Kadengye's part of the main page."""

from collections.abc import Iterator

import pandas as pd

from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.charts.lines import nested_loop_chart
from itemgaps.report.charts.standard_errors import se_chart, zip_chart
from itemgaps.report.document import Block, Chart, Entry, Section
from itemgaps.report.judge import MARGINS
from itemgaps.report.labels import in_words
from itemgaps.report.outcome import CONDITION, NOMINAL_COVERAGE, Outcome, where
from itemgaps.report.text import fixed, slugs, span
from itemgaps.reproduction.comparison import link, links, reading
from itemgaps.reproduction.kadengye import claims, tables
from itemgaps.reproduction.kadengye.tables import COEFFICIENTS, KEY, PRINTED, VARIANCES
from itemgaps.reproduction.paper import Chapter, Paper

_IMPUTATIONS = {
    "SRI": "One donor is drawn for each gap from the same item, and that data set is fitted once.",
    "ARI": "One SRI draw is moved to the item's observed mean and clipped to [0, 1]. All five "
    "imputations are Bernoulli draws from that one table.",
    "IM, TW, CIM": "Each gives five Bernoulli draws from a mean clipped to [0, 1]. The two-way "
    "mean is person mean + item mean − overall mean. A person or item with no answers takes the "
    "overall mean.",
    "RI": "One logistic regression holds items, schools, gender and gender × type, with a small "
    "ridge for items that everyone passes or fails. Each imputation draws its own coefficients.",
}
_AT_50 = {"missing_percent": "50", "clustering": "schools", "mechanism": "mar"}
_MISPRINTS = (
    {"method": "CIM", "parameter": "intercept", "statistic": "bias"},
    {"method": "RI", "parameter": "type", "statistic": "se"},
)


def chapter(outcome: Outcome, comparison: pd.DataFrame) -> Chapter:
    caption = "Kadengye, Table {}."
    comparison = comparison.assign(misprint=comparison.index.isin(_misprints(comparison).index))
    return Chapter(
        headline=[claim(outcome) for claim in claims.HEADLINE],
        margins=f"{tables.METHODS} {MARGINS}",
        further=[claim(outcome) for claim in claims.FURTHER],
        charts=list(_charts(outcome)),
        tables=tables.result_tables(outcome, "kadengye_table", caption, comparison=comparison),
        design_tables=[tables.response_table(outcome), tables.design_table(outcome)],
        unprinted=list(_unprinted(outcome)),
        readings=list(_readings(outcome, comparison)),
        errata=list(_errata(outcome, comparison)),
    )


def _charts(outcome: Outcome) -> Iterator[Chart]:
    def dots(name: str, title: str, rows: pd.DataFrame, axis: str, ideal: float = 0) -> Chart:
        rows = where(rows, **PRINTED).sort_values("missing_percent", kind="stable")
        levels = rows[["missing_percent", "mechanism", "clustering"]].to_dict("records")
        rows[CONDITION] = [in_words(each) for each in levels]
        remark = "The conditions are those that the paper prints: Dutch data, 50 items."
        return dot_chart(outcome, rows, f"kadengye_{name}", title, axis, ideal, remark)

    bias = outcome.measure("bias", parameter=COEFFICIENTS)
    yield dots("bias", "Bias of the coefficients", bias, "Bias")
    coverage = outcome.measure("coverage", parameter=COEFFICIENTS)
    title = "Coverage of the coefficients' 95% intervals"
    yield dots("coverage", title, coverage, "Coverage", NOMINAL_COVERAGE)
    bias = outcome.measure("median_bias", parameter=VARIANCES)
    yield dots("variances", "Bias of the variances", bias, "Bias of the median")
    yield se_chart(outcome, COEFFICIENTS, "kadengye_standard_errors")
    yield zip_chart(outcome, "kadengye_zip", coverage)
    bias = outcome.measure("bias", parameter=("gender", "var_person"))
    remark = "The unprinted conditions are included."
    yield nested_loop_chart(outcome, bias, "kadengye_nested_loop", remark)


def _unprinted(outcome: Outcome) -> Iterator[Block]:
    yield (
        "Kadengye et al. ran the 25-item and CTB conditions but printed only the Dutch data with "
        "50 items. These tables give the rest in the same layouts, with Monte Carlo errors beneath "
        "the values. The paper ends at Table 9: it has no Table 10."
    )
    for name, slug in slugs(claims.UNPRINTED).items():
        prefix, caption = f"kadengye_{slug}_table", name + ", as Table {}."
        found = tables.result_tables(outcome, prefix, caption, claims.UNPRINTED[name])
        yield Section(f"kadengye-{slug}", f"Tables 3 to 9 for {name}", found, folded=True)
    prefix, caption = "kadengye_mse_table", "Beside Table {}."
    found = tables.result_tables(outcome, prefix, caption, layouts=[tables.BOTH_MSES])
    yield Section("kadengye-mse", "The empirical MSE beside Tables 3 and 4", found, folded=True)


def _measured_as(outcome: Outcome, cells: pd.DataFrame, measure: str) -> pd.Series:
    """What these cells would hold if the paper had meant another measure."""
    rows = outcome.measure(measure, **PRINTED)
    key = [column for column in KEY if column in rows]
    wanted = cells[key].assign(mechanism=cells["mechanism"].replace("none", "mcar").str.upper())
    return wanted.join(rows.set_index(key)["value"], on=key)["value"]


def _readings(outcome: Outcome, comparison: pd.DataFrame) -> Iterator[Entry]:
    yield reading(
        "Design and model",
        "Gender and item type are drawn anew in every replication, and all missingness conditions "
        "start from the same complete data. The fit is Laplace maximum likelihood, and keeps the "
        "school term where the true school variance is zero.",
        "cells of CD and DL",
        where(comparison, method=("CD", "DL")),
    )
    yield reading(
        "Standard errors",
        "They treat the estimated variances as known, as lme4 then did. Rubin's rules pool five "
        "imputations, and an interval reaches 1.96 standard errors to each side.",
        "standard errors and coverages",
        where(comparison, statistic=("se", "coverage")),
    )
    cells = where(comparison, statistic="mse", parameter=COEFFICIENTS)
    text = "It is the squared bias plus the squared mean standard error."
    other = "with the empirical MSE", _measured_as(outcome, cells, "mse")
    yield reading("“MSE” of a coefficient", text, "such cells", cells, other)
    cells = where(comparison, statistic="bias", parameter=VARIANCES)
    text = "It is the bias of the median, with each estimate averaged over its imputations."
    other = "with the mean", _measured_as(outcome, cells, "bias")
    yield reading("Bias of a variance", text, "such cells", cells, other)
    for labels, text in _IMPUTATIONS.items():
        yield reading(labels, text, "cells concerned", where(comparison, method=labels.split(", ")))


def _misprints(comparison: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(where(comparison, **_AT_50, **cell) for cell in _MISPRINTS)


def _errata(outcome: Outcome, comparison: pd.DataFrame) -> Iterator[Entry]:
    def beside(cell: pd.Series, **changes: str) -> pd.Series:
        """The cell that differs from this one by these changes alone."""
        return where(comparison, **dict(cell[KEY].drop("table")) | changes).iloc[0]

    def printed(cell: pd.Series) -> str:
        return fixed(float(cell["published"]))

    def values(measure: str, method: str) -> str:
        rows = outcome.measure(measure, method=method, parameter="gender", missing_percent="50")
        return span(where(rows, **PRINTED)["value"])

    yield Entry(
        "The “MSE” flatters small standard errors",
        "For the gender effect (γ₁) at 50% missing, RI has an “MSE” of "
        f"{values('mse_model', 'RI')} and CD one of {values('mse_model', 'CD')}. Their empirical "
        f"MSEs are {values('mse', 'RI')} and {values('mse', 'CD')}.",
        see=links(where(comparison, table="4", method="RI", parameter="gender", statistic="mse")),
    )
    bias, se = (cell for _, cell in _misprints(comparison).iterrows())
    yield Entry(
        "Table 4, a probable misprint",
        f"With school clustering under MAR, CIM's bias of the intercept (γ₀) is printed as "
        f"{printed(bias)}, against {printed(beside(bias, mechanism='mcar'))} under MCAR and "
        f"{printed(beside(bias, clustering='none'))} with no school clustering. "
        f"Ours is {fixed(bias['ours'])}. The printed value stays the target.",
        see=[link(bias)],
    )
    mse, own_bias = (beside(se, statistic=statistic) for statistic in ("mse", "bias"))
    implied = (float(mse["published"]) - float(own_bias["published"]) ** 2) ** 0.5
    yield Entry(
        "Table 6, a probable misprint",
        f"With school clustering under MAR, RI's SE for item type (γ₂) is printed as "
        f"{printed(se)}, but Table 4's “MSE” of {printed(mse)} implies {fixed(implied)}. "
        f"Ours is {fixed(se['ours'])}. The printed value stays the target.",
        see=[link(se), link(mse)],
    )


PAPER = Paper(
    author="Kadengye et al.",
    topic="Missing item scores",
    source="Kadengye, Cools, Ceulemans and Van den Noortgate, “Simple imputation methods versus "
    "direct likelihood analysis for missing item scores in multilevel educational data”",
    replications=1000,
    tolerances="Four standard errors of the difference between two full runs, plus half a printed "
    "unit. The variances get 0.005 more, because their true values are printed to two decimals.",
    cells=tables.cells,
    chapter=chapter,
    place=tables.place,
)
