"""The main page: both papers, each number beside the printed one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from itemgaps.report.design_summary import versions_entry
from itemgaps.report.document import Block, Entries, Entry, Notice, Score, Scores, Section
from itemgaps.report.files import remove, save_document, save_table, write_file
from itemgaps.report.judge import HOW_JUDGED
from itemgaps.report.latex import document_to_latex
from itemgaps.report.outcome import Outcome, where
from itemgaps.report.study_tables import COUNTS
from itemgaps.report.table import Number, Row, Table
from itemgaps.report.text import listed
from itemgaps.report.verdict import Verdict
from itemgaps.reproduction.agreement import agreement_chart
from itemgaps.reproduction.comparison import (
    MISS,
    REQUIRED_SHARE,
    conclusion,
    corrected,
    decided,
    link,
    passed,
    tally,
)
from itemgaps.reproduction.kadengye import chapter as kadengye
from itemgaps.reproduction.paper import Chapter
from itemgaps.reproduction.rutkowski import chapter as rutkowski
from itemgaps.wording import counted

PAPERS = {"kadengye": kadengye.PAPER, "rutkowski": rutkowski.PAPER}
_TITLE = "Missing data in educational tests: a reproduction"
_ON_READINGS = (
    "The papers leave some steps open. These are the readings that we took, and the constants that "
    "we fitted."
)
_OUR_DESIGN = "These are the values of our simulation, in the paper's layout."
_MOST_MISSES_LISTED = 40


class Reproduction:
    """One paper with our results and their comparison."""

    def __init__(self, outcome: Outcome, comparison: pd.DataFrame) -> None:
        self.outcome, self.name = outcome, outcome.study.name
        self.paper = PAPERS[self.name]
        self.comparison = comparison.assign(
            anchor=[f"{self.name}-cell-{number}" for number in range(1, len(comparison) + 1)],
            place=comparison.apply(self.paper.place, axis=1),
        )
        self.chapter = self.paper.chapter(outcome, self.comparison)


def front_document(
    papers: Sequence[Reproduction], extensions: Mapping[str, str], versions: Mapping[str, str]
) -> Section:
    """`extensions` are the titles of further studies by name, and `versions` those of packages."""

    def by_paper(name: str, blocks: Callable[[Chapter], Sequence[Block]]) -> list[Section]:
        return [Section(f"{name}-{p.name}", p.paper.author, blocks(p.chapter)) for p in papers]

    chapters = [paper.chapter for paper in papers]
    agreement = agreement_chart({p.paper.author: p.comparison for p in papers})
    claims = by_paper("claims", lambda c: [c.margins, *c.headline, *c.further])
    readings = by_paper("readings", lambda c: [Entries([*c.fitted, *c.readings])])
    provenance = Entries(list(_provenance(papers, versions)))
    designs = [replace(table, whose=_OUR_DESIGN) for c in chapters for table in c.design_tables]
    sections = [
        Section("claims", "Claims", [HOW_JUDGED, *claims]),
        Section("agreement", "Agreement", [*_tolerances(papers), agreement, *_misses(papers)]),
        Section("figures", "Figures", by_paper("figures", lambda c: c.charts)),
        Section("readings", "Readings", [_ON_READINGS, *readings]),
        Section("errata", "Errata", by_paper("errata", lambda c: [Entries(c.errata)])),
        Section("tables", "Tables", [table for c in chapters for table in c.tables]),
        Section("designs", "Designs", designs),
        Section("unprinted", "Not printed", [block for c in chapters for block in c.unprinted]),
        Section("studies", "Further studies", list(_further_studies(extensions))),
        Section("run", "This run", [_run_table(papers), provenance]),
    ]
    return Section("report", _TITLE, [*_first_screen(papers), *(s for s in sections if s.blocks)])


def save_front_page(document: Section, reports: Path) -> None:
    """Write the page, its LaTeX source, and each table in all three forms."""
    remove(reports / "tables", "misses.*")
    save_document(document, reports, for_latex=document)
    write_file(reports / "report.tex", document_to_latex(document))
    for table in document.tables():
        save_table(table, _TITLE, reports / "tables")


def _first_screen(papers: Sequence[Reproduction]) -> Iterator[Block]:
    cells = sum(len(p.comparison) for p in papers)
    yield (
        f"We reran the simulations of {listed(p.paper.author for p in papers)} from the papers' "
        f"descriptions, and set each of their {cells:,} printed numbers beside ours. A paper "
        f"counts as reproduced when {REQUIRED_SHARE:.0%} of its cells are within tolerance."
    )
    short = [
        f"{p.outcome.study.replications:,} of {p.paper.replications:,} for {p.paper.author}"
        for p in papers
        if not decided(p.comparison)
    ]
    if short:
        yield Notice(
            f"This is a short run, with too few replications: {listed(short)}. The tolerances "
            "suppose the full number, so those cells get no verdict."
        )
    yield Scores([_score(paper) for paper in papers])


def _score(paper: Reproduction) -> Score:
    cells, full = paper.comparison, decided(paper.comparison)
    parts = [
        Entry(
            f"Table {number}",
            f"{passed(part)}/{len(part)}" if full else f"{len(part)} cells",
            f"#table-{paper.name}_table{number}",
        )
        for number, part in cells.groupby("table", sort=False)
    ]
    return Score(
        f"{paper.paper.topic}: {paper.paper.author}",
        paper.paper.source,
        tally(cells) if full else "No verdict",
        conclusion(cells) if full else f"on {len(cells):,} cells in a short run",
        _caveat(paper),
        parts,
        [c for c in paper.chapter.headline if full or c.verdict is not Verdict.UNDECIDED],
    )


def _caveat(paper: Reproduction) -> str:
    cells, tables = paper.comparison, paper.paper.fitted_tables
    counts = {
        "stated reading": len(paper.chapter.readings),
        "fitted constant": paper.chapter.constants,
        "corrected cell": len(corrected(cells)),
    }
    text = f"This rests on {listed(counted(n, noun) for noun, n in counts.items() if n)}."
    if not tables:
        return text
    fitted = where(cells, table=tables)
    rest = f"; without them the count is {tally(cells.drop(fitted.index))}" * decided(cells)
    what = f"The {len(fitted)} cells of Table {listed(tables)}"
    return f"{text} {what} are fitted, and so no evidence{rest}."


def _tolerances(papers: Sequence[Reproduction]) -> Iterator[Block]:
    yield (
        "Both the printed numbers and ours carry simulation error, so they cannot agree exactly. "
        "Every cell has a tolerance that is stored with the printed numbers and is the same in "
        "every run."
    )
    yield Entries([Entry(p.paper.author, p.paper.tolerances) for p in papers])


def _misses(papers: Sequence[Reproduction]) -> Iterator[Block]:
    rows = []
    for paper in papers:
        cells = paper.comparison
        for _, cell in cells[cells["verdict"] == MISS].iterrows():
            ours = Number(cell["ours"], 4, cell["mcse"])
            printed = [Number(float(cell[column]), 4) for column in ("target", "tolerance")]
            rows.append(Row([link(cell)], [ours, *printed], paper.paper.author))
    if rows:
        shown = rows[:_MOST_MISSES_LISTED]
        caption = f"{counted(len(rows), 'cell')} outside tolerance"
        note = f"These are the first {len(shown)}." if len(shown) < len(rows) else ""
        columns = ["Ours", "Target", "Tolerance"]
        yield Table("misses", caption, ["Cell"], columns, shown, note)


def _further_studies(extensions: Mapping[str, str]) -> Iterator[Block]:
    if extensions:
        yield "These go beyond the papers. The command “snakemake extensions” builds their pages."
        titles = extensions.items()
        yield Entries([Entry(name, title, f"studies/{name}/index.html") for name, title in titles])


def _run_table(papers: Sequence[Reproduction]) -> Table:
    rows = []
    for paper in papers:
        study, totals = paper.outcome.study, paper.outcome.failures[COUNTS].sum()
        counts = [Number(n, 0) for n in (study.replications, len(study.conditions), *totals)]
        rows.append(Row([paper.paper.author, str(study.seed)], counts))
    return Table(
        "run",
        "Settings, and trouble in the fits",
        ["Study", "Seed"],
        ["Replications", "Conditions", "Analyses", "Failed", "Unconverged", "Boundary"],
        rows,
        "An analysis is one method in one replication of one condition. It is at the boundary "
        "when a variance was estimated as zero. Nothing is redrawn.",
    )


def _provenance(papers: Sequence[Reproduction], versions: Mapping[str, str]) -> Iterator[Entry]:
    for paper in papers:
        text = "The study's own page, with its settings, all its measures and its failures."
        yield Entry(paper.paper.author, text, f"studies/{paper.name}/index.html")
        text = "Each printed cell with its tolerance, our value, its error and the verdict."
        yield Entry(f"{paper.name}.csv", text, f"reproduction/{paper.name}.csv")
    yield versions_entry(versions)
