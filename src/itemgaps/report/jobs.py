"""The page of a user's study, as a job of the workflow."""

from pathlib import Path
from typing import Any

from itemgaps.report.files import write_file
from itemgaps.report.outcome import Outcome
from itemgaps.report.page import to_html
from itemgaps.report.study_page import save_study, study_document

REPORTS = Path("reports")

StudySpec = dict[str, Any]
"""The arguments of `Outcome.read`."""


def own_page(study: StudySpec, reports: Path = REPORTS) -> None:
    """Draw a user's study, whose page is the main page too."""
    outcome = Outcome.read(**study)
    document, folder = study_document(outcome), f"studies/{outcome.study.name}"
    save_study(outcome.performance, document, reports / folder, for_latex=document)
    write_file(reports / "index.html", to_html(document, folder, for_latex=document))
