"""What formulas refuse, and what they read."""

import re

import numpy as np
import pytest

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError
from itemgaps.formula.matrix import model_matrix
from itemgaps.formula.parse import parse_formula
from itemgaps.formula.syntax import parse

COLUMNS = {
    "x": np.array([1.0, 2, 3, 4, 5, 7]),
    "z": np.array([-1.0, 0, 2, 1, -3, 5]),
    "same": np.full(6, 0.1),
    "g": Factor(np.array([0, 1, 0, 1, 1, 0]), ("a", "b")),
}


def matrix(formula):
    return model_matrix(parse_formula(formula), COLUMNS, np.ones(6, dtype=bool))


def names(prefix, count, operator):
    return operator.join(f"{prefix}{k}" for k in range(count))


REFUSED = {
    "x + z": "needs a response",
    "~ x": "needs a response",
    "y ~": "ends too early",
    "y ~ x +": "ends too early",
    "y ~ log(x": "ends too early",
    "y ~ x)": "')' is out of place",
    "y ~ x ~ z": "~ has no meaning",
    "y ~ x z": "needs backticks",
    "y ~ `x": "needs backticks",
    "y ~ .": "Name the columns",
    "y ~ y + x": "on both sides",
    "1 ~ x": "names no column",
    "cbind(y, z) ~ x": "one argument",
    "y ~ offset(x)": "no function offset()",
    "y ~ poly(x, 2)": "one argument",
    "y ~ log(base = 2)": "no options",
    "y ~ log()": "out of place",
    "y ~ I(np.log(x))": "no function np.log()",
    "y ~ I(x + eval('1'))": "no function eval()",
    "y ~ I(x[0])": "out of place",
    "y ~ {x + 1}": "out of place",
    "y ~ x; z": "out of place",
    "y ~ 'x'": "names no column",
    "y ~ I(2)": "names no column",
    "y ~ TRUE": "names no column",
    "y ~ 2 + x": "not a term",
    "y ~ !x": "not a term",
    "y ~ x^2": "I(x^2)",
    "y ~ (x + z)^1.5": "whole number",
    "y ~ (x + z)^z": "whole number",
    "y ~ (x - 1)^2": "inside I()",
    "y ~ x:1": "only variables",
    "y ~ x * -z": "only variables",
    "y ~ x/2": "inside I()",
    "y ~ x > 2": "inside I()",
    "y ~ I(0 < x < 2)": "with &",
    "y ~ I(x<-1)": "x < -1",
    "y ~ I(x > 0 && z > 0)": "Write &",
    "y ~ I(x > 0 || z > 0)": "|| has no meaning",
    "y ~ I(x:z)": ": has no meaning",
    "y ~ I(x * 1e999)": "too large",
    "y ~ x + 1|g": "in parentheses",
    "y ~ (x|g)": "random slope",
    "y ~ (0|g)": "random slope",
    "y ~ (1|g + x)": "its own term",
    "y ~ (1|1)": "only variables",
    "y ~ x:(1|g)": "only variables",
    "y ~ x - (1|g)": "cannot be subtracted",
    "y ~ w": "Unknown column 'w'",
    "y ~ log(z)": "undefined in 3 rows",
    "y ~ I(x / z)": "undefined in 1 row.",
    "y ~ I(sqrt(z) > 1)": "undefined in 2 rows",
    "y ~ factor(1 / z)": "undefined in 1 row.",
    "y ~ scale(same)": "undefined in 6 rows",
    "y ~ I(g + 1)": "holds text",
    "y ~ I(g > 'a')": "holds text",
    "y ~ I(x == '1')": "holds text",
    "y ~ I(g == 'A')": "Did you mean 'a'",
    "y ~ I(x > 9)": "only the value 'FALSE'",
}
HUGE = {
    "parentheses": ("(" * 5000 + "x" + ")" * 5000, "nested more than 30"),
    "calls": ("exp(" * 5000 + "x" + ")" * 5000, "nested more than 30"),
    "signs": ("I(" + "-" * 5000 + "x)", "nested more than 30"),
    "powers": ("I(" + "x^" * 5000 + "x)", "nested more than 30"),
    "product": (names("x", 40, "*"), "more than 2,000 terms"),
    "power": (f"({names('x', 40, '+')})^1e9", "more than 2,000 terms"),
    "square": (f"({names('x', 1000, '+')})^2", "multiplies out"),
}


@pytest.mark.parametrize("formula", REFUSED)
def test_what_is_outside_the_grammar_is_refused_with_its_reason(formula):
    with pytest.raises(InputError, match=re.escape(REFUSED[formula])):
        matrix(formula)


@pytest.mark.parametrize("kind", HUGE)
def test_a_huge_formula_is_refused_briefly(kind):
    right, reason = HUGE[kind]
    with pytest.raises(InputError, match=reason) as refusal:
        parse_formula(f"y ~ {right}")
    assert len(str(refusal.value)) < 400


def test_long_sums_are_no_deep_nesting():
    assert len(parse_formula(f"y ~ {names('x', 1500, '+')}").terms) == 1501
    assert matrix(f"y ~ I({'+'.join('x' * 3000)})").matrix[:, 1] == pytest.approx(
        3000 * COLUMNS["x"]
    )


def test_random_text_is_refused_or_printed_so_that_it_reads_the_same():
    rng = np.random.default_rng(0)
    operands = ["x", "z", "g", "x", "z", "1", "0", "2", "'a'", "TRUE", "`x`", ""]
    operators = [*"++--*:/^&|>,", "==", "%%", "%in%", ""]
    functions = ["", "I", "I", "exp", "scale", "factor", "-", "!"]

    def text(depth):
        kind = rng.random()
        if depth == 0 or kind < 0.2:
            return rng.choice(operands)
        if kind < 0.6:
            return f"{rng.choice(functions)}({text(depth - 1)})"
        return f"{text(depth - 1)} {rng.choice(operators)} {text(depth - 1)}"

    accepted = 0
    for formula in (f"y ~ {text(4)}" for _ in range(3000)):
        try:
            coded = matrix(formula)
        except InputError:
            continue
        accepted += 1
        assert np.isfinite(coded.matrix).all()
        assert parse(str(parse(formula))) == parse(formula)
    assert accepted > 300


@pytest.mark.parametrize(
    ("right", "terms", "groups"),
    [
        ("(1|a)", ((),), (("a",),)),
        ("(1|a) - 1 + x", (("x",),), (("a",),)),
        ("x + (1 || a) + (1|a)", ((), ("x",)), (("a",),)),
        ("(1|b:a) + a:b", ((), ("a", "b")), (("b", "a"),)),
        ("(1|a/b/c)", ((),), (("a",), ("a", "b"), ("a", "b", "c"))),
        ("(1|`a|b`) + (1|factor(k))", ((),), (("a|b",), ("factor(k)",))),
        ("I(x > 0 | z > 0) + (1|a)", ((), ("I(x > 0 | z > 0)",)), (("a",),)),
        ("2nd + _x + `a~b`", ((), ("2nd",), ("_x",), ("a~b",)), ()),
    ],
)
def test_terms_and_groups(right, terms, groups):
    formula = parse_formula(f"y ~ {right}")
    assert (formula.terms, formula.groups) == (terms, groups)


def test_the_columns_that_a_formula_reads():
    formula = parse_formula("I(PV > cut) ~ factor(a) + factor(b) + log(b + c) + (1|d) + (1|c)")
    assert formula.response_columns == ("PV", "cut")
    assert formula.columns() == ("a", "b", "c", "d")
    assert formula.label_columns() == {"a", "d"}
    assert formula.columns(["log(b + c)"]) == ("a", "b", "log(b + c)", "d", "c")
