"""Text as LaTeX that prints it as it is."""

import re
import unicodedata

from itemgaps.report.table import Symbol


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


def is_coded(letter: str) -> bool:
    """Whether pdflatex prints the letter's code in its place."""
    return bool(_BEYOND_PDFLATEX.match(letter.translate(_ESCAPES)))


def _either_engine(letters: re.Match[str]) -> str:
    """The letters for lualatex and xelatex. pdflatex would stop at them, so it gets their codes."""
    codes = " ".join(f"U+{ord(letter):04X}" for letter in letters[0])
    return rf"{{\ifdefined\Umathcode {letters[0]}\else [{codes}]\fi}}"
