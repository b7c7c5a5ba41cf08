"""The report of any study. It needs no template of the study's own."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from itemgaps.files.formats.write import write_table
from itemgaps.report import study_tables as tables
from itemgaps.report.charts.dots import dot_chart
from itemgaps.report.charts.nested_loop import nested_loop_chart
from itemgaps.report.charts.standard_errors import se_chart, zip_chart
from itemgaps.report.design_summary import design_section
from itemgaps.report.document import Block, Chart, Entries, Entry, Section
from itemgaps.report.files import remove, save_document, significant
from itemgaps.report.opening import opening
from itemgaps.report.outcome import CONDITION, NOMINAL_COVERAGE, Outcome, where

_MOST_PANELS = 6
_MOST_LOOP_PANELS = 2
_MOST_UNFOLDED_ROWS = 100


def study_document(outcome: Outcome, findings: Sequence[Block] = ()) -> Section:
    """The page of a study. `findings` follow its opening."""
    study = outcome.study
    blocks: list[Block] = [*opening(outcome), *findings, design_section(outcome)]
    if charts := list(_charts(outcome)):
        blocks.append(Section("figures", "Figures", charts))
    blocks += [
        Section("performance", "Performance", _performance(outcome)),
        Section("data", "Missing rates", _data(outcome)),
        Section("failures", "Failures", list(tables.failure_tables(outcome))),
    ]
    return Section(study.name, study.title, blocks)


def save_study(
    performance: pd.DataFrame, document: Section, folder: Path, for_latex: Section
) -> None:
    """Write a study's page with its figures, tables and `performance.csv`."""
    remove(folder / "tables", "performance_*.tex", "errors.tex")
    save_document(document, folder, for_latex, home="../../index.html")
    rows = performance.drop(columns=CONDITION)
    rounded = rows.assign(value=significant(rows["value"], 5), mcse=significant(rows["mcse"], 3))
    write_table(rounded, folder / "performance.csv")


def _most_telling(rows: pd.DataFrame, most: int, centre: float = 0.0) -> tuple[pd.DataFrame, str]:
    """The rows of the parameters that stray furthest, and a remark if that leaves any out."""
    furthest = (rows["value"] - centre).abs().groupby(rows["parameter"], sort=False).max()
    remark = f"Of {len(furthest)} parameters, these are the {most} furthest from the ideal."
    chosen = where(rows, parameter=furthest.nlargest(most).index)
    return chosen, remark if len(furthest) > most else ""


def _charts(outcome: Outcome) -> Iterator[Chart]:
    def finite(measure: str) -> pd.DataFrame:
        rows = outcome.measure(measure)
        return rows[rows["value"].abs() < float("inf")]

    def dots(rows: pd.DataFrame, name: str, title: str, ideal: float = 0.0) -> Iterator[Chart]:
        if len(rows):
            shown, remark = _most_telling(rows, _MOST_PANELS, ideal)
            yield dot_chart(outcome, shown, name, title, title.split()[0], ideal, remark)

    bias, coverage = finite("bias"), finite("coverage")
    has_se = bias["parameter"].isin(outcome.parameters("mean_se"))
    yield from dots(bias[has_se], "bias", "Bias")
    yield from dots(coverage, "coverage", "Coverage of 95% intervals", NOMINAL_COVERAGE)
    title = "Bias of estimates that have no standard error, such as variances"
    yield from dots(bias[~has_se], "bias_without_se", title)
    if bias.empty and len(means := finite("mean")):
        shown = where(means, parameter=means["parameter"].unique()[:_MOST_PANELS])
        yield dot_chart(outcome, shown, "mean", "Mean estimates", "Mean", ideal=None)
    if len(coverage) and len(finite("sd")):
        shown, _ = _most_telling(coverage, _MOST_PANELS, NOMINAL_COVERAGE)
        yield se_chart(outcome, list(shown["parameter"].unique()), "standard_errors")
        yield zip_chart(outcome, "zip", coverage)
    if len(bias) and len(outcome.conditions) > 1:
        shown, remark = _most_telling(bias, _MOST_LOOP_PANELS)
        yield nested_loop_chart(outcome, shown, "nested_loop", remark)


def _performance(outcome: Outcome) -> list[Block]:
    by_parameter = tables.performance_tables(outcome)
    text = "The measures of every parameter, with their Monte Carlo errors."
    blocks: list[Block] = [Entries([Entry("performance.csv", text, "performance.csv")])]
    if sum(len(table.rows) for table in by_parameter.values()) <= _MOST_UNFOLDED_ROWS:
        return [*blocks, *by_parameter.values()]
    return blocks + [Section(t.name, name, [t], folded=True) for name, t in by_parameter.items()]


def _data(outcome: Outcome) -> list[Block]:
    blocks: list[Block] = [tables.missing_rates_table(outcome) or "No values were missing."]
    if checks := tables.checks_table(outcome):
        blocks.append(Section("checks", "Checks of the generated data", [checks], folded=True))
    return blocks
