"""Tables and documents as LaTeX, and a document as a PDF."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from itemgaps.atomic import replacing
from itemgaps.errors import InputError
from itemgaps.report.document import Section
from itemgaps.report.escaping import escape
from itemgaps.report.page import environment
from itemgaps.report.table import Table
from itemgaps.report.tabular import floats

_INSTALL = (
    "Install LaTeX with booktabs and siunitx. On Debian or Ubuntu: "
    "apt-get install texlive-latex-recommended texlive-science. On macOS: MacTeX."
)
_LATEX = environment(
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    comment_start_string="<#",
    comment_end_string="#>",
)
_LATEX.filters["tex"] = escape


def table_to_latex(table: Table) -> str:
    r"""A table with its caption and note, ready for `\input` into a default article."""
    return _LATEX.get_template("table.tex").render(table=table, floats=list(floats(table)))


def document_to_latex(document: Section) -> str:
    """A whole document, which reads its figures from `figures/` and its tables from `tables/`."""
    return _LATEX.get_template("document.tex").render(document=document)


def build_pdf(source: Path, target: Path) -> None:
    """Run pdflatex twice, for the references, and keep nothing but the PDF."""
    if shutil.which("pdflatex") is None:
        raise InputError(f"The PDF needs pdflatex, which is not on the PATH. {_INSTALL}")
    with TemporaryDirectory() as scratch:
        options = ["-interaction=batchmode", "-halt-on-error", "-no-shell-escape"]
        command = ["pdflatex", *options, f"-output-directory={scratch}", source.name]
        for _ in range(2):
            if subprocess.run(command, cwd=source.parent, capture_output=True).returncode:
                log = Path(scratch, f"{source.stem}.log").read_text(errors="replace")
                errors = " ".join(line for line in log.splitlines() if line.startswith("!"))
                raise InputError(f"pdflatex failed: {errors}\nIs a package missing? {_INSTALL}")
        with replacing(target) as partial:
            shutil.copyfile(Path(scratch, f"{source.stem}.pdf"), partial)
