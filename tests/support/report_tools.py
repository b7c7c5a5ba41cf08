"""What the report's tests share."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from itemgaps.report.outcome import Outcome, where
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study

WORKFLOW = Path(__file__).parents[2] / "workflow"
[PREAMBLE] = re.findall(r"\\usepackage.*", (WORKFLOW.parent / "docs" / "studies.md").read_text())
AWKWARD = [
    "<script>alert(1)</script>",
    r"\input{/nowhere}",
    r"50% & $x^{2\bad$ #_~",
    '=HYPERLINK("x")',
    "{{ 1 + 1 }} << 2 >>",
]


def typeset(tables, folder):
    """Compile these LaTeX tables in a default article with the manual's preamble.

    Returns the text, if nothing overruns the page.
    """
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex and pdftotext are not both on the PATH")
    body = "\n\\clearpage\n".join(tables)
    (folder / "tables.tex").write_text(
        f"\\documentclass{{article}}{PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert re.findall(r"(?:Overfull|Float too large).*", run.stdout) == []
    return subprocess.check_output(
        ["pdftotext", "-layout", "tables.pdf", "-"], cwd=folder, text=True
    )


@cache
def short_run(name, replications=2):
    """One of the workflow's studies, really run."""
    study = load_study(WORKFLOW / "studies" / f"{name}.yaml", replications=replications)
    return Outcome(study, simulate(study, cores=1))


def as_if_long(outcome):
    """The same values, as if 1,000 replications had left almost no Monte Carlo error."""
    return with_performance(
        outcome, outcome.results.performance.assign(mcse=1e-4, replications=1000)
    )


def with_performance(outcome, performance):
    return Outcome(outcome.study, replace(outcome.results, performance=performance))


def with_values(outcome, value, column="value", **choices):
    """The results with another value in the chosen rows."""
    performance = outcome.results.performance.copy()
    chosen = where(performance, **choices).index
    assert len(chosen)
    performance.loc[chosen, column] = value
    return with_performance(outcome, performance)


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
