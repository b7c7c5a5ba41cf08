"""The page of a user's study as a job: `python -m itemgaps.report.jobs '{"job": NAME, ...}'`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from itemgaps.errors import InputError
from itemgaps.report.files import write_file
from itemgaps.report.outcome import Outcome
from itemgaps.report.page import to_html
from itemgaps.report.study_page import save_study, study_document

StudySpec = dict[str, Any]
"""The arguments of `Outcome.read`."""


def own_page(reports: Path, study: StudySpec) -> None:
    """Draw a user's study, whose page is the main page too."""
    outcome = Outcome.read(**study)
    document, folder = study_document(outcome), f"studies/{outcome.study.name}"
    save_study(outcome.performance, document, reports / folder, for_latex=document)
    write_file(reports / "index.html", to_html(document, folder, for_latex=document))


def main(*jobs: Callable[..., None]) -> None:
    """Call the one of these `jobs` that the command line names, with its other arguments."""
    arguments = json.loads(sys.argv[1])
    by_name = {job.__name__: job for job in jobs}
    try:
        by_name[arguments.pop("job")](Path("reports"), **arguments)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(own_page)
