"""lme4-style formulas with random intercepts."""

import re
from functools import lru_cache
from typing import NamedTuple

from itemgaps.errors import InputError

Term = tuple[str, ...]
"""The variables of one main effect or interaction. The intercept has none."""

_EXAMPLE = "score ~ gender + (1|person) + (1|item)"
_INSIDE = r"(?:`[^`]*`|[^()|`]|\([^()|]*\))*"
_RANDOM_PART = re.compile(rf"\(({_INSIDE})\|\|?({_INSIDE})\)")


class Formula(NamedTuple):
    """A parsed formula. A variable is a column's name or an expression such as `log(age)`."""

    text: str
    response: str
    terms: tuple[Term, ...]
    groups: tuple[Term, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        """Every variable of the right-hand side, once."""
        return tuple(dict.fromkeys(name for term in (*self.terms, *self.groups) for name in term))


@lru_cache(maxsize=64)
def parse_formula(text: str) -> Formula:
    """Split a formula into its response, fixed terms and grouping factors."""
    response, tilde, right = text.partition("~")
    if not tilde or not response.strip():
        raise InputError(f"The formula {text!r} needs a response and a ~, as in {_EXAMPLE!r}.")
    groups: list[Term] = []
    for part in _RANDOM_PART.finditer(right):
        if part[1].strip() != "1":
            raise InputError(
                f"{part[0]} asks for a random slope. Only random intercepts are fitted: "
                f"write (1|{part[2].strip()})."
            )
        groups += [term for term in _terms(part[2], text) if term]
    fixed = re.sub(rf"\+?\s*{_RANDOM_PART.pattern}", "", right).strip()
    terms = _terms(fixed or "1", text)
    return Formula(text, response.strip().strip("`"), terms, tuple(dict.fromkeys(groups)))


def _terms(part: str, text: str) -> tuple[Term, ...]:
    """The terms of part of a formula, in R's order."""
    import formulaic  # brings pandas, which the workflow's jobs do without

    if re.search(r"(?<![\w.])\.(?![\w.])", re.sub("`[^`]*`", "x", part)):
        raise InputError(f"Name the columns in {text!r}: a dot does not stand for the others.")
    try:
        parsed = formulaic.Formula(part)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot read the formula {text!r}: {reason}") from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError(f"Cannot read the formula {text!r}. Write it like {_EXAMPLE!r}.")
    terms = [[factor.expr for factor in term.factors if factor.expr != "1"] for term in parsed]

    def first_mention(name: str) -> int:
        found = re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", part)
        return found.start() if found else len(part)

    return tuple(tuple(sorted(term, key=first_mention)) for term in terms)
