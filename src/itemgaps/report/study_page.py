"""The report of any study. It needs no template of the study's own."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from itemgaps.files.formats.write import write_table
from itemgaps.inference.glossary import MEASURES
from itemgaps.report import study_tables as tables
from itemgaps.report.design_summary import design_section
from itemgaps.report.document import Block, Entries, Entry, Notice, Section
from itemgaps.report.files import save_document, significant
from itemgaps.report.opening import opening
from itemgaps.report.outcome import CONDITION, Outcome
from itemgaps.report.pivot import pivot_table
from itemgaps.report.study_figures import chosen_chart, usual_charts
from itemgaps.report.text import capital

_MOST_UNFOLDED_ROWS = 100


def study_document(outcome: Outcome, findings: Sequence[Block] = ()) -> Section:
    """The page of a study. `findings` follow its opening."""
    study = outcome.study
    blocks: list[Block] = [*opening(outcome), *findings]
    if chosen := list(_chosen(outcome)):
        blocks.append(Section("chosen", "Main tables and figures", chosen))
    blocks.append(design_section(outcome))
    if charts := [c for c in usual_charts(outcome) if c.name not in study.report.figures]:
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
    save_document(document, folder, for_latex, home="../../index.html")
    rows = performance.drop(columns=CONDITION)
    rounded = rows.assign(value=significant(rows["value"], 5), mcse=significant(rows["mcse"], 3))
    write_table(rounded, folder / "performance.csv")


def _chosen(outcome: Outcome) -> Iterator[Block]:
    """The tables and figures that the study file asks for."""
    report, nothing = outcome.study.report, "The results hold nothing for the {} “{}”."
    for name, table in report.tables.items():
        found = pivot_table(outcome, outcome.measure(table.measures), name, table)
        yield found or Notice(nothing.format("table", table.title or name))
    for name, figure in report.figures.items():
        chart = chosen_chart(outcome, name, figure)
        yield chart or Notice(nothing.format("figure", figure.title or name))


def _performance(outcome: Outcome) -> list[Block]:
    by_parameter = tables.performance_tables(outcome)
    text = "The measures of every parameter, with their Monte Carlo errors."
    blocks: list[Block] = [Entries([Entry("performance.csv", text, "performance.csv")])]
    blocks.append(Section("measures", "What the measures mean", [_measures(outcome)], folded=True))
    if sum(len(table.rows) for table in by_parameter) <= _MOST_UNFOLDED_ROWS:
        return [*blocks, *by_parameter]
    return blocks + [Section(t.name, t.caption, [t], folded=True) for t in by_parameter]


def _measures(outcome: Outcome) -> Entries:
    found = set(outcome.measure(MEASURES)["measure"])
    terms = (term for name, term in MEASURES.items() if name in found)
    return Entries([Entry(term.heading, f"{capital(term.meaning)}.") for term in terms])


def _data(outcome: Outcome) -> list[Block]:
    blocks: list[Block] = [tables.missing_rates_table(outcome) or "No values were missing."]
    if checks := tables.checks_table(outcome):
        blocks.append(Section("checks", "Checks of the generated data", [checks], folded=True))
    return blocks
