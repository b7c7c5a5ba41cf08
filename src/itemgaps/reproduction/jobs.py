"""The report's jobs: `python -m itemgaps.reproduction.jobs '{"job": NAME, ...its arguments}'`.

A study is given as `{"path", "results", "seed", "replications"}`.
"""

import json
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from itemgaps.errors import InputError
from itemgaps.files.formats.write import write_table
from itemgaps.report.document import Section
from itemgaps.report.files import write_text
from itemgaps.report.outcome import Outcome
from itemgaps.report.page import to_html
from itemgaps.report.pdf import build_pdf
from itemgaps.report.study_page import save_study, study_document
from itemgaps.reproduction import comparison
from itemgaps.reproduction.front_page import (
    PAPERS,
    Reproduction,
    front_document,
    save_front_page,
)
from itemgaps.study.results import StudyResults
from itemgaps.study.spec.load import load_study

StudySpec = dict[str, Any]
_DERIVED_MEASURES = ["truth", "mse_model", "mse_median"]


def _outcome(spec: StudySpec) -> Outcome:
    study = load_study(Path(spec["path"]), seed=spec["seed"], replications=spec["replications"])
    return Outcome(study, StudyResults.read(Path(spec["results"])))


def compare(reports: Path, study: StudySpec, published: str) -> None:
    """Set a paper's printed numbers beside ours."""
    outcome = _outcome(study)
    name, paper = outcome.study.name, PAPERS[outcome.study.name]
    decide = min(method.replications for method in outcome.methods.values()) >= paper.replications
    cells = comparison.compare(Path(published), paper.cells(outcome), decide=decide)
    write_table(cells, reports / "reproduction" / f"{name}.csv")


def own_page(reports: Path, study: StudySpec) -> None:
    """Draw a user's study, whose page is the main page too."""
    outcome = _outcome(study)
    document, folder = study_document(outcome), f"studies/{outcome.study.name}"
    save_study(outcome.performance, document, reports / folder, for_latex=document)
    write_text(reports / "index.html", to_html(document, folder, for_latex=document))


def study_page(reports: Path, study: StudySpec) -> None:
    """Draw one of the workflow's studies.

    These pages are committed, so they keep to what is read: only their findings come as LaTeX and
    PDF too, and only the papers list the measures that follow from the others.
    """
    outcome = _outcome(study)
    name, performance = outcome.study.name, outcome.performance
    module = f"itemgaps.reproduction.extensions.{name}"
    blocks = list(import_module(module).findings(outcome)) if find_spec(module) else []
    findings = Section("findings", "Findings", blocks)
    document = study_document(outcome, [findings] if blocks else [])
    if name not in PAPERS:
        performance = performance[~performance["measure"].isin(_DERIVED_MEASURES)]
    save_study(performance, document, reports / "studies" / name, for_latex=findings)


def front_page(
    reports: Path,
    studies: dict[str, StudySpec],
    extensions: dict[str, str],
    versions: dict[str, str],
) -> None:
    """Draw the main page from the papers' results and comparisons."""
    papers = [
        Reproduction(
            _outcome(spec), comparison.read_comparison(reports / "reproduction" / f"{name}.csv")
        )
        for name, spec in studies.items()
    ]
    save_front_page(front_document(papers, extensions, versions), reports)


def pdf(reports: Path) -> None:
    """Typeset the main page."""
    build_pdf(reports / "report.tex", reports / "report.pdf")


def main(spec: str) -> None:
    arguments = json.loads(spec)
    jobs: dict[str, Any] = {
        job.__name__: job for job in (compare, own_page, study_page, front_page, pdf)
    }
    try:
        jobs[arguments.pop("job")](Path("reports"), **arguments)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1])
