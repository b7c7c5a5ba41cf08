"""The reproduction's comparisons and pages, as jobs of the workflow."""

from pathlib import Path

from itemgaps.files.formats.write import write_table
from itemgaps.report.document import Section
from itemgaps.report.jobs import REPORTS, StudySpec
from itemgaps.report.latex import build_pdf
from itemgaps.report.outcome import Outcome
from itemgaps.report.study_page import save_study, study_document
from itemgaps.reproduction import comparison
from itemgaps.reproduction.comparison import read_comparison
from itemgaps.reproduction.extensions import (
    background,
    booklet_designs,
    item_methods,
    item_parameters,
    mnar,
    omissions,
    plausible_values,
    rating_scales,
    sparse_logs,
)
from itemgaps.reproduction.front_page import PAPERS, Reproduction, front_document, save_front_page

FINDINGS = {
    "background": background.findings,
    "booklet_designs": booklet_designs.findings,
    "item_methods": item_methods.findings,
    "item_parameters": item_parameters.findings,
    "mnar": mnar.findings,
    "omissions": omissions.findings,
    "plausible_values": plausible_values.findings,
    "rating_scales": rating_scales.findings,
    "sparse_logs": sparse_logs.findings,
}
_DERIVED_MEASURES = ["truth", "mse_model", "mse_median"]


def _compared(reports: Path, paper: str) -> Path:
    return reports / "reproduction" / f"{paper}.csv"


def compare(study: StudySpec, published: str, reports: Path = REPORTS) -> None:
    """Set a paper's printed numbers beside ours."""
    outcome = Outcome.read(**study)
    name, paper = outcome.study.name, PAPERS[outcome.study.name]
    decide = min(method.replications for method in outcome.methods.values()) >= paper.replications
    cells = comparison.compare(Path(published), paper.cells(outcome), decide=decide)
    write_table(cells, _compared(reports, name))


def study_page(study: StudySpec, reports: Path = REPORTS) -> None:
    """Draw one of the workflow's studies.

    These pages are committed, so they keep to what is read: only their main tables come as LaTeX
    too, and only the papers list the measures that follow from the others. Single items are
    left to their summaries.
    """
    outcome = Outcome.read(**study)
    name, performance = outcome.study.name, outcome.performance
    blocks = list(FINDINGS[name](outcome)) if name in FINDINGS else []
    findings = Section("findings", "Findings", blocks)
    document = study_document(outcome, [findings] if blocks else [])
    if name not in PAPERS:
        of_an_item = performance["parameter"].map(outcome.kinds) == "item"
        performance = performance[~(performance["measure"].isin(_DERIVED_MEASURES) | of_an_item)]
    sections = [block for block in document.blocks if isinstance(block, Section)]
    main_parts = Section(name, "", [s for s in sections if s.name in ("findings", "chosen")])
    save_study(performance, document, reports / "studies" / name, for_latex=main_parts)


def front_page(
    studies: dict[str, StudySpec],
    extensions: dict[str, str],
    versions: dict[str, str],
    reports: Path = REPORTS,
) -> None:
    """Draw the main page from the papers' results and comparisons."""
    papers = [
        Reproduction(Outcome.read(**spec), read_comparison(_compared(reports, name)))
        for name, spec in studies.items()
    ]
    save_front_page(front_document(papers, extensions, versions), reports)


def pdf(reports: Path = REPORTS) -> None:
    """Typeset the main page."""
    build_pdf(reports / "report.tex", reports / "report.pdf")
