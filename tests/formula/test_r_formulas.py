"""Design matrices against R's model.matrix (tests/fixtures/formulas.R)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from itemgaps.data.dataset import Factor
from itemgaps.formula.expressions import evaluate_numbers
from itemgaps.formula.matrix import fixed_terms, model_matrix
from itemgaps.formula.parse import parse_formula
from itemgaps.formula.variables import variable_values

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = json.loads((FIXTURES / "formulas.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def columns():
    def column(values):
        if values.dtype.kind in "if":
            return values.to_numpy(float)
        codes, levels = pd.factorize(values, sort=True)
        return Factor(codes, tuple(levels))

    return {name: column(values) for name, values in pd.read_csv(FIXTURES / "formulas.csv").items()}


def as_we_name(names):
    """A column that stands by itself keeps its name, where R adds backticks."""
    return tuple(name if "(" in name else name.replace("`", "") for name in names)


@pytest.mark.parametrize("r", CASES, ids=[r["formula"] for r in CASES])
def test_names_rows_and_numbers_are_those_of_r(columns, r):
    formula = parse_formula(r["formula"])
    read = {name: columns[name] for name in (*formula.response_columns, *formula.columns())}
    response = evaluate_numbers(formula.tree(formula.response), read.__getitem__)
    coded = model_matrix(formula, read, ~np.isnan(response))
    names = as_we_name(r["names"])

    assert coded.aliased == as_we_name(r["aliased"])
    assert coded.names == tuple(name for name in names if name not in coded.aliased)
    assert (np.flatnonzero(~coded.used) + 1).tolist() == r["left_out"]

    used = coded.used
    whole = fixed_terms(
        formula.terms, lambda name: variable_values(formula, name, read)[used], used.sum()
    ).dense()
    probes = np.array([columns["probe.1"], columns["probe.2"]])[:, used]
    products = probes @ np.column_stack([response[used], whole])
    assert products == pytest.approx(np.array(r["products"]), rel=1e-10)  # 12 digits are stored
    assert np.array_equal(coded.matrix, whole[:, np.isin(names, coded.names)])
