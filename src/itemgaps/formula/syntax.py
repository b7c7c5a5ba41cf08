"""The text of a formula as a tree, with R's precedence, and back as R prints it."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np

from itemgaps.errors import InputError

MOST_NESTING = 30

# How tightly each operator binds (R Language Definition, 10.4.2).
_COMPARISON = 5
_INFIX = {
    "~": 1,
    **dict.fromkeys(("|", "||"), 2),
    "&": 3,
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), _COMPARISON),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    **dict.fromkeys(("%%", "%/%", "%in%"), 8),
    ":": 9,
    "^": 11,
}
_PREFIX = {"!": 4, "+": 10, "-": 10}
_WITHOUT_SPACES = {"/", "%%", "%/%", ":", "^"}
_TRUTH = {"TRUE": True, "FALSE": False}

_LETTER = r"(?:[\w.]|[^\x00-\x7f\s])"  # \w lacks the combining marks of many scripts
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?!{_LETTER}))
    |(?P<word>{_LETTER}+)
    |(?P<quoted>`[^`]+`)
    |(?P<text>"(?:[^"\\]|\\["'\\])*"|'(?:[^'\\]|\\["'\\])*')
    |\*\*|\|\||&&|<-|[<>=!]=|%(?:/|in)?%|\S""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(rf"(?![0-9_]|\.[0-9]|TRUE$|FALSE$){_LETTER}+")
_ADVICE = {
    ",": "Functions take one argument. For anything else, add a column to the data.",
    "=": "Functions take no options, and a comparison is written ==.",
    "<-": "To compare with a negative number, write a space, as in x < -1.",
    "&&": "Write &.",
}
_QUOTE_NAMES = "A name that is not a plain word needs backticks, as in `a name`."


@dataclass(frozen=True)
class Name:
    """A column."""

    name: str

    def __str__(self) -> str:
        return self.name if _PLAIN_NAME.fullmatch(self.name) else f"`{self.name}`"


@dataclass(frozen=True)
class Constant:
    """A number, a text, or TRUE or FALSE."""

    value: float | str | bool

    def __str__(self) -> str:
        if isinstance(self.value, bool):
            return str(self.value).upper()
        if isinstance(self.value, str):
            return '"' + re.sub(r'(["\\])', r"\\\1", self.value) + '"'
        rounded = float(f"{self.value:.15g}")
        fixed = np.format_float_positional(rounded, trim="-")
        return min(fixed, np.format_float_scientific(rounded, trim="-"), key=len)


@dataclass(frozen=True)
class Call:
    """A function or a prefix operator with its argument. Parentheses are the function ""."""

    function: str
    argument: Node

    def __str__(self) -> str:
        if self.function in _PREFIX:
            return f"{self.function}{self.argument}"
        return f"{self.function}({self.argument})"


@dataclass(frozen=True)
class Chain:
    """Operators that apply from left to right, so that a long sum makes no deep tree."""

    first: Node
    steps: tuple[tuple[str, Node], ...]

    def __str__(self) -> str:
        return str(self.first) + "".join(
            f"{operator}{operand}" if operator in _WITHOUT_SPACES else f" {operator} {operand}"
            for operator, operand in self.steps
        )


Node = Name | Constant | Call | Chain


def parse(text: str) -> Node:
    """The tree of a formula or an expression."""
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("")
    return tree


def split_last(node: Node, *operators: str) -> tuple[Node, Node] | None:
    """The two sides of the operator that applies last, if it is one of `operators`."""
    if not isinstance(node, Chain) or node.steps[-1][0] not in operators:
        return None
    *before, (_, right) = node.steps
    return Chain(node.first, tuple(before)) if before else node.first, right


def names_in(node: Node) -> list[str]:
    """The columns that a tree mentions, in order and with repeats."""
    match node:
        case Name(name):
            return [name]
        case Call(_, argument):
            return names_in(argument)
        case Chain(first, steps):
            return names_in(first) + [name for _, operand in steps for name in names_in(operand)]
    return []


class _Parser:
    """Top-down operator precedence (Pratt 1973)."""

    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.finditer(text)
        self._advance()

    def expression(self, floor: int, depth: int) -> Node:
        """An operand, with all that follows it by operators that bind tighter than `floor`."""
        if depth > MOST_NESTING:
            raise InputError(f"It is nested more than {MOST_NESTING} deep.")
        first = self._operand(depth + 1)
        steps: list[tuple[str, Node]] = []
        while (power := _INFIX.get(self._token, 0)) > floor:
            operator = self._token
            if steps and power == _INFIX[steps[-1][0]] == _COMPARISON:
                raise InputError("Join two comparisons with &, as in I(x > 0 & x < 1).")
            self._advance()
            from_the_right = operator == "^"
            steps.append((operator, self.expression(power - from_the_right, depth + 1)))
        return Chain(first, tuple(steps)) if steps else first

    def expect(self, token: str) -> None:
        if self._token != token:
            raise self._unexpected()
        self._advance()

    def _operand(self, depth: int) -> Node:
        token, kind = self._token, self._kind
        if token == "(":
            return self._call("", depth)
        if kind is None and token not in _PREFIX:
            raise self._unexpected()
        self._advance()
        if kind is None:
            return Call(token, self.expression(_PREFIX[token], depth))
        if kind == "word" and self._token == "(":
            return self._call(token, depth)
        return _leaf(kind, token)

    def _call(self, function: str, depth: int) -> Call:
        self.expect("(")
        argument = self.expression(0, depth)
        self.expect(")")
        return Call(function, argument)

    def _advance(self) -> None:
        """Go to the next token. It is "" at the end, and a sign has no kind."""
        found = next(self._tokens, None)
        self._token: str = "" if found is None else "^" if found[0] == "**" else found[0]
        self._kind = None if found is None else found.lastgroup

    def _unexpected(self) -> InputError:
        if not self._token:
            return InputError("It ends too early: a term or a closing parenthesis is missing.")
        advice = "" if self._token in (*_INFIX, ")") else _ADVICE.get(self._token, _QUOTE_NAMES)
        return InputError(f"{self._token!r} is out of place. {advice}".strip())


def _leaf(kind: str, token: str) -> Node:
    if kind == "number":
        if math.isinf(float(token)):
            raise InputError(f"The number {token} is too large.")
        return Constant(float(token))
    if kind == "text":
        return Constant(re.sub(r"\\(.)", r"\1", token[1:-1]))
    if kind == "quoted":
        return Name(token[1:-1])
    if token == ".":
        raise InputError("Name the columns: a dot does not stand for the others.")
    return Constant(_TRUTH[token]) if token in _TRUTH else Name(token)
