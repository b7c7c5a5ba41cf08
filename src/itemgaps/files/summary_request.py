"""What `summarise` is asked for, and the columns that this reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import filter as matching

from itemgaps.data.layout import listed, select_columns
from itemgaps.formula.parse import Formula, parse_formula
from itemgaps.formula.syntax import Name, Node, names_in
from itemgaps.options import Names, Sampling, Summarising, entries

_COMPARISON = re.compile(r"[<>]|[=!]=")


@dataclass(frozen=True)
class Request:
    """The arguments of `summarise` that say what to read."""

    values: Names
    by: Names
    formula: Formula | None
    reverse: Names
    summarising: Summarising
    sampling: Sampling

    @property
    def response(self) -> str | None:
        """What the formula calls the outcome."""
        return self.formula and self.formula.response_columns[0]

    def predictors(self, available: Sequence[str] = ()) -> list[str]:
        """The formula's other columns."""
        if self.formula is None:
            return []
        return [*self.formula.response_columns[1:], *self.formula.columns(available)]

    def groupings(self, available: Sequence[str]) -> dict[str, list[Node]]:
        """What forms each variable's groups: a column or a comparison, or several crossed."""
        found: dict[str, list[Node]] = {}
        for term in self._terms(available):
            if _is_compound(term, available):
                found[term] = [_node(part.strip(), available) for part in term.split("*")]
            else:
                found |= {name: [Name(name)] for name in select_columns([term], available)}
        return found

    def named_columns(self, available: Sequence[str]) -> list[str]:
        """The names and patterns of all columns but the outcome, whether or not they exist."""
        terms = self._terms(available)
        compound = [term for term in terms if _is_compound(term, available)]
        nodes = [_node(part.strip(), available) for term in compound for part in term.split("*")]
        return [
            *(term for term in terms if term not in compound),
            *(name for node in nodes for name in names_in(node)),
            *self.predictors(),
            *entries(self.summarising.correlate, self.summarising.icc),
            *self.sampling.labels,
            *self.sampling.numbers,
        ]

    def _terms(self, available: Sequence[str]) -> list[str]:
        given = entries(self.by)
        return [
            term for entry in given for term in ([entry] if entry in available else listed(entry))
        ]


def _is_compound(term: str, available: Sequence[str]) -> bool:
    """A star between two names crosses them, unless it is a pattern that finds columns."""
    crossed = "*" in term and all(term.split("*")) and not matching(available, term)
    return term not in available and (crossed or bool(_COMPARISON.search(term)))


def _node(text: str, available: Sequence[str]) -> Node:
    if text in available or not _COMPARISON.search(text):
        return Name(text)
    formula = parse_formula(f"group ~ I({text})")
    return formula.tree(formula.variables[0])
