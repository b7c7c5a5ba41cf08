"""The same formula means the same in commands, imputers and studies."""

import numpy as np
import pytest
from slow_mixed import random_data

import itemgaps
from itemgaps.errors import InputError
from itemgaps.formula.parse import parse_formula
from itemgaps.methods.chained import chained_equations
from itemgaps.methods.multilevel import multilevel
from itemgaps.methods.regression import regression
from itemgaps.models.model import Model

RANDOM = "(1|student) + (1|item)"
CODES = {"omitted": 9, "not_reached": 6}
STUDY = """
seed: 1
replications: 3
population: {use: multilevel, persons: 40, schools: 8, items: 10}
amputation: {use: mcar, rate: 0.2}
factors:
  model.formula:
    - score ~ type + (1|person) + (1|item)
    - score ~ I((1-type) * 2) + (1|person) + (1|item)
methods: {direct: {use: direct_likelihood}, multilevel: {use: multilevel}}
analysis: {use: mixed_model}
"""


def test_fit_gives_an_expression_the_coefficient_of_the_same_column():
    frame = itemgaps.example()
    computed = itemgaps.fit(frame, f"score ~ I((ses-1)^2) + {RANDOM}", **CODES).tidy()
    frame["square"] = (frame["ses"] - 1) ** 2
    given = itemgaps.fit(frame, f"score ~ square + {RANDOM}", **CODES).tidy()
    assert computed["term"].tolist() == ["(Intercept)", "I((ses - 1)^2)"]
    assert computed["estimate"].tolist() == pytest.approx(given["estimate"].tolist())


@pytest.mark.parametrize("left", ["nonsense", "I(score > 0)", "1 - score"])
def test_fit_refuses_a_left_side_that_is_not_the_scores(left):
    with pytest.raises(InputError, match="explains"):
        itemgaps.fit(itemgaps.example(), f"{left} ~ ses + {RANDOM}", **CODES)


@pytest.mark.parametrize("left", ["age", "I(1 - score)"])
def test_a_model_refuses_a_left_side_that_is_not_the_scores(left):
    with pytest.raises(InputError, match="explains the scores"):
        Model(parse_formula(f"{left} ~ (1|person)")).fit(random_data(np.random.default_rng(0)))


@pytest.mark.parametrize("method", [multilevel, regression, chained_equations])
def test_an_imputer_uses_an_expression_as_it_would_the_column(method):
    rng = np.random.default_rng(3)
    data = random_data(rng, persons=60, items=15, share=0.9)
    data = data.omit(rng.random(len(data.score)) < 0.3)
    with_square = data.with_person_columns({"square": (data.persons["age"] - 1) ** 2})

    def draw(data, right):
        model = Model(parse_formula(f"score ~ {right} + (1|person) + (1|item)"))
        return next(method(data, model, np.random.default_rng(0)))

    computed = draw(data, "I((age-1)^2)")
    assert computed.persons is data.persons
    assert np.array_equal(computed.score, draw(with_square, "square").score)
    assert not np.array_equal(computed.score, draw(data, "1").score)


def test_a_study_computes_expressions(tmp_path):
    path = tmp_path / "study.yaml"
    path.write_text(STUDY)
    table = itemgaps.run(path, tmp_path / "out", cores=1).tidy().query("measure == 'mean'")
    means = table.groupby(["method", "parameter"])["value"].mean()
    computed = "I((1 - type) * 2)"
    assert means["direct", computed] == pytest.approx(-means["direct", "type"] / 2, abs=1e-3)
    # Imputations add noise with an SD of about .02.
    assert means["multilevel", computed] == pytest.approx(means["direct", computed], abs=0.08)
