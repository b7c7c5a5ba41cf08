"""What a formula asks for: its response, its fixed terms and its random intercepts."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from itemgaps.errors import InputError
from itemgaps.formula.expressions import AS_FACTOR, check
from itemgaps.formula.syntax import Call, Chain, Constant, Name, Node, names_in, parse, split_last

MOST_TERMS = 2000
_MOST_PRODUCTS = 50 * MOST_TERMS
_LONGEST_QUOTE = 200
_EXAMPLE = "score ~ gender + (1|person) + (1|item)"

Term = tuple[str, ...]
"""The variables of one main effect or interaction. The intercept has none."""

_Terms = list[frozenset[str]]


class Formula(NamedTuple):
    """A parsed formula. A variable, on either side, is a column's name or one of `expressions`.

    An expression is named as R prints it. Data that have a column of that name need not compute it.
    """

    text: str
    response: str
    terms: tuple[Term, ...]
    groups: tuple[Term, ...]
    expressions: Mapping[str, Node] = {}

    @property
    def variables(self) -> tuple[str, ...]:
        """Every variable of the right side, once."""
        return _once(name for term in (*self.terms, *self.groups) for name in term)

    @property
    def fixed_variables(self) -> tuple[str, ...]:
        """The variables of the fixed terms."""
        return _once(name for term in self.terms for name in term)

    @property
    def response_columns(self) -> tuple[str, ...]:
        """The columns that the left side reads."""
        return _once(names_in(self.tree(self.response)))

    def columns(self, available: Collection[str] = ()) -> tuple[str, ...]:
        """The columns that the right side reads from data with the `available` ones."""
        trees = (self.tree(variable, available) for variable in self.variables)
        return _once(name for tree in trees for name in names_in(tree))

    def label_columns(self, available: Collection[str] = ()) -> set[str]:
        """The columns that serve only as categories: in (1|x) or factor(x)."""
        as_they_are: set[str] = set()
        for variable in self.variables:
            match self.tree(variable, available):
                case Call(function, Name()) if function in AS_FACTOR:
                    pass
                case Name() if variable not in self.fixed_variables:
                    pass
                case tree:
                    as_they_are.update(names_in(tree))
        return set(self.columns(available)) - as_they_are

    def tree(self, variable: str, available: Collection[str] = ()) -> Node:
        """How to compute a variable from data with the `available` columns."""
        computed = variable in self.expressions and variable not in available
        return self.expressions[variable] if computed else Name(variable)


@lru_cache(maxsize=64)
def parse_formula(text: str) -> Formula:
    """Read a formula in the grammar of docs/mixed-model.md."""
    try:
        return _formula(text)
    except InputError as error:
        shown = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
        raise InputError(f"Cannot read the formula {shown!r}. {error}") from None


def _formula(text: str) -> Formula:
    sides = split_last(parse(text), "~") if text.partition("~")[0].strip() else None
    if sides is None:
        raise InputError(f"It needs a response and a ~, as in {_EXAMPLE!r}.")
    expressions: dict[str, Node] = {}
    response = _variable(sides[0], expressions)
    expander = _Expander(expressions)
    right = expander.expand(sides[1])
    intercept = () if right.intercept is False else ((),)
    terms = (*intercept, *expander.in_order(right.terms))
    formula = Formula(text, response, terms, tuple(dict.fromkeys(right.groups)), expressions)
    if response in formula.variables:
        raise InputError(f"{response} is on both sides.")
    return formula


def _variable(node: Node, expressions: dict[str, Node]) -> str:
    """A variable's name. An expression is checked, and entered in `expressions`."""
    if isinstance(node, Name):
        return node.name
    check(node)
    if not names_in(node):
        raise InputError(f"{node} names no column. Write a name bare, or in backticks.")
    expressions[str(node)] = node
    return str(node)


@dataclass
class _Sum:
    """A part of the right side. `intercept` is None where it says nothing about it."""

    terms: _Terms = field(default_factory=list)
    intercept: bool | None = None
    groups: list[Term] = field(default_factory=list)


class _Expander:
    """The operators on terms (Wilkinson and Rogers 1973), with R's order of the results."""

    def __init__(self, expressions: dict[str, Node]) -> None:
        self._expressions = expressions
        self._place: dict[str, int] = {}

    def in_order(self, terms: _Terms) -> list[Term]:
        """Main effects first, and within a term the variables in the order of first mention."""
        return [tuple(sorted(term, key=self._place.__getitem__)) for term in sorted(terms, key=len)]

    def expand(self, node: Node) -> _Sum:
        match node:
            case Constant(float(number)) if number in (0, 1):
                return _Sum(intercept=number == 1)
            case Call("", inner) if sides := split_last(inner, "|", "||"):
                return _Sum(groups=self._groups(*sides))
            case Call("" | "+", inner):
                return self.expand(inner)
            case Call("-", inner):
                return _difference(_Sum(), self.expand(inner))
            case Chain():
                return self._chain(node)
            case Call("!") | Constant(float()):
                raise InputError(f"{node} is not a term. Arithmetic and logic go inside I().")
        name = _variable(node, self._expressions)
        self._place.setdefault(name, len(self._place))
        return _Sum([frozenset([name])])

    def _chain(self, chain: Chain) -> _Sum:
        total = self.expand(chain.first)
        for operator, operand in chain.steps:
            if operator == "+":
                total = _total(total, self.expand(operand))
            elif operator == "-":
                total = _difference(total, self.expand(operand))
            elif operator == "^":
                total = _Sum(_power(_plain(total, chain), operand, chain))
            elif operator in (":", "*", "/", "%in%"):
                left, right = _plain(total, chain), _plain(self.expand(operand), chain)
                total = _Sum(_crossed(left, operator, right))
            else:
                raise InputError(
                    f"{operator} does not join terms. A comparison goes inside I(), as in "
                    "I(x > 0), and a random intercept in parentheses, as in (1|school)."
                )
        return total

    def _groups(self, effect: Node, grouping: Node) -> list[Term]:
        if str(effect) != "1":
            raise InputError(
                f"({effect} | {grouping}) asks for a random slope. Only random intercepts are "
                f"fitted: write (1|{grouping})."
            )
        expander = _Expander(self._expressions)
        terms = _plain(expander.expand(grouping), grouping)
        if not all(outer < inner for outer, inner in pairwise(terms)):
            raise InputError(f"Give each factor of (1|{grouping}) its own term: (1|a) + (1|b).")
        return expander.in_order(terms)


def _total(left: _Sum, right: _Sum) -> _Sum:
    intercept = left.intercept if right.intercept is None else right.intercept
    return _Sum(_distinct(left.terms + right.terms), intercept, left.groups + right.groups)


def _difference(left: _Sum, right: _Sum) -> _Sum:
    if right.groups:
        raise InputError("A random intercept cannot be subtracted.")
    removed = set(right.terms)
    intercept = left.intercept if right.intercept is None else not right.intercept
    return _Sum([term for term in left.terms if term not in removed], intercept, left.groups)


def _plain(part: _Sum, whole: Node) -> _Terms:
    """The terms of an operand of :, *, / or ^. R takes `(x - 1)^2` for x without an intercept."""
    if part.groups or part.intercept is not None or not part.terms:
        raise InputError(
            f"In {whole}, only variables can be crossed or nested. Add 0, 1 and random intercepts "
            "as terms of their own, and put arithmetic inside I()."
        )
    return part.terms


def _crossed(left: _Terms, operator: str, right: _Terms) -> _Terms:
    if operator == "/":
        return _distinct(left + _products([frozenset().union(*left)], right))
    if operator == "%in%":
        return _products(left, [frozenset().union(*right)])
    products = _products(left, right)
    return products if operator == ":" else _distinct(left + right + products)


def _power(base: _Terms, exponent: Node, whole: Node) -> _Terms:
    """All interactions of up to `exponent` terms. R takes `x^2` for x, which nobody means."""
    match exponent:
        case Constant(float(order)) if order.is_integer() and order > 1 and len(base) > 1:
            terms = base
            for _ in range(min(int(order), len(base)) - 1):
                terms = _products(base, terms)
            return terms
    raise InputError(
        f"In {whole}, ^ must cross several terms by a whole number from 2, as in (a + b)^2. "
        "A square is written I(x^2)."
    )


def _products(left: _Terms, right: _Terms) -> _Terms:
    if len(left) * len(right) > _MOST_PRODUCTS:
        raise InputError(f"It multiplies out to more than {_MOST_PRODUCTS:,} products of terms.")
    return _distinct([one | other for one in left for other in right])


def _distinct(terms: _Terms) -> _Terms:
    terms = list(dict.fromkeys(terms))
    if len(terms) > MOST_TERMS:
        raise InputError(f"It has more than {MOST_TERMS:,} terms, which is the limit.")
    return terms


def _once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
