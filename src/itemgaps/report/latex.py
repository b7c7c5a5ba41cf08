"""Tables and documents as LaTeX, and a document as a PDF."""

import math
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path
from tempfile import TemporaryDirectory

from itemgaps.atomic import replacing
from itemgaps.errors import InputError
from itemgaps.report.document import Section
from itemgaps.report.page import environment
from itemgaps.report.table import Cell, Heading, Label, Number, Symbol, Table
from itemgaps.report.text import fixed
from itemgaps.report.verdict import Badge

_INSTALL = (
    "Install LaTeX with booktabs and siunitx. On Debian or Ubuntu: "
    "apt-get install texlive-latex-recommended texlive-science. On macOS: MacTeX."
)
_MOST_LINES_ON_A_PAGE = 48
_LONGEST_UNWRAPPED = 28


def _greek(letter: str) -> str:
    """The command for a Greek letter, from its name in Unicode."""
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return "\\" + (name.title() if letter.isupper() else name)


_MATH = {letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"}
_MATH |= {"ε": r"\varepsilon", "−": "-", "±": r"\pm", "×": r"\times", "≤": r"\leq", "≥": r"\geq"}
_MATH |= {"<": "<", ">": ">", "|": "|", "†": r"\dagger", "√": r"\surd", "²": "^2"}
_MATH |= {subscript: f"_{digit}" for digit, subscript in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_BEYOND_PDFLATEX = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİĹ-ľŁ-ňŌ-ťŨ-űŴ-ž–—‘’“”…°§·€£µ]+")  # noqa: RUF001
_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        # After a line break, LaTeX would take a bare bracket or star for an option.
        **{character: f"{{{character}}}" for character in "[]*"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{'"': r"\texttt{\char34}", "`": r"\textasciigrave{}"},
        **{character: f"${command}$" for character, command in _MATH.items()},
        **dict.fromkeys(map(chr, [*range(32), 127]), " "),
    }
)


def escape(text: object) -> str:
    """Text that LaTeX prints as it is."""
    if isinstance(text, Symbol):
        letter, sub, sup = (_MATH.get(part, part) for part in (text.letter, text.sub, text.sup))
        letter = rf"\mathrm{{{letter}}}" if len(text.letter) > 1 else letter
        return f"${letter}_{{{sub}}}^{{{sup}}}$"
    escaped = unicodedata.normalize("NFC", str(text)).translate(_ESCAPES)
    return _BEYOND_PDFLATEX.sub(_either_engine, re.sub("-(?=-)", "-{}", escaped))


def _either_engine(letters: re.Match[str]) -> str:
    """The letters for lualatex and xelatex. pdflatex would stop at them, so it gets their codes."""
    codes = " ".join(f"U+{ord(letter):04X}" for letter in letters[0])
    return rf"{{\ifdefined\Umathcode {letters[0]}\else [{codes}]\fi}}"


def _digits(number: Number) -> str:
    return fixed(number.value, number.digits).replace("−", "-")


def _wrapped(texts: list[Cell | Label]) -> int:
    """The length of a column's longest text, if that is too long for one line."""
    longest = max((len(text) for text in texts if isinstance(text, str)), default=0)
    return longest if longest > _LONGEST_UNWRAPPED else 0


class _Layout:
    """A table's LaTeX columns. Monte Carlo errors stand in a column of their own."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.numbers = [table.numbers(column) for column in range(len(table.columns))]
        self.widths = [
            1 + (not table.dense and any(number.error for number in numbers))
            for numbers in self.numbers
        ]
        self.width = len(table.stub) + sum(self.widths)
        self.long = len(table.rows) + len(table.groups()) > _MOST_LINES_ON_A_PAGE

    def specification(self) -> str:
        lines = [[*row.labels, *row.cells] for row in self.table.rows]
        lengths = [_wrapped(list(column)) for column in zip(*lines, strict=True)]
        room = max(0.3, 0.96 - 0.13 * lengths.count(0)) / max(sum(map(math.sqrt, lengths)), 1)
        columns = [
            rf">{{\raggedright\arraybackslash}}p{{{room * math.sqrt(length):.2f}\linewidth}}"
            if length
            else "l"
            for length in lengths
        ]
        for index, numbers in enumerate(self.numbers):
            if numbers:
                errors = r"@{\,}l" * (self.widths[index] - 1)
                columns[len(self.table.stub) + index] = self._decimal_column(numbers) + errors
        return " ".join(columns)

    @staticmethod
    def _decimal_column(numbers: list[Number]) -> str:
        digits = max(number.digits for number in numbers)
        aligned = [_digits(number) for number in numbers if number.digits == digits]
        whole = max(len(text.lstrip("-").partition(".")[0]) for text in aligned)
        sign = "-" * any(text.startswith("-") for text in aligned)
        return f"S[table-format={sign}{whole}.{digits}]"

    def head(self) -> list[str]:
        lines = []
        *spanners, last = self.table.headings()
        for headings in spanners:
            lines.append(self._heading_line([""] * len(self.table.stub), headings))
            ends = [self._ends(heading) for heading in headings if heading.label]
            lines.append(" ".join(rf"\cmidrule(lr){{{first}-{end}}}" for first, end in ends))
        return [*lines, self._heading_line(list(self.table.stub), last)]

    def _ends(self, heading: Heading) -> tuple[int, int]:
        before = len(self.table.stub) + sum(self.widths[: heading.start])
        return before + 1, before + sum(self.widths[heading.start : heading.start + heading.span])

    def _heading_line(self, stub: list[str], headings: list[Heading]) -> str:
        cells = [escape(text) for text in stub]
        for heading in headings:
            first, end = self._ends(heading)
            text = escape(heading.label)
            centred = heading.span > 1 or self.numbers[heading.start]
            cells.append(rf"\multicolumn{{{end - first + 1}}}{{c}}{{{text}}}" if centred else text)
        return " & ".join(cells) + r" \\"

    def cell(self, cell: Cell, column: int) -> str:
        error = ""
        if isinstance(cell, Number):
            text = self._number(cell, column)
            error = cell.error
        else:
            text = escape(cell.word if isinstance(cell, Badge) else cell or "")
            text = f"{{{text}}}" if self.numbers[column] else text
        return f"{text} & {error}" if self.widths[column] == 2 else text

    def _number(self, number: Number, column: int) -> str:
        if not math.isfinite(number.value):
            return "{--}"
        mark = r"{\rlap{$^{*}$}}" if number.printed and number.printed.missed else ""
        if number.digits == 0 and self.numbers[column][0].digits > 0:
            return f"{{{_digits(number)}{mark}}}"  # A count among decimals is centred.
        return _digits(number) + mark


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
    r"""A table with its caption and note, ready for `\input`."""
    return _LATEX.get_template("table.tex").render(table=table, layout=_Layout(table))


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
