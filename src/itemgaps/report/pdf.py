"""A LaTeX document as a PDF."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from itemgaps.atomic import replacing
from itemgaps.errors import InputError

_INSTALL = (
    "Install LaTeX with booktabs and siunitx. On Debian or Ubuntu: "
    "apt-get install texlive-latex-recommended texlive-science. On macOS: MacTeX."
)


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
