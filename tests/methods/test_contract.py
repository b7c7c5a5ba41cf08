"""What every registered method promises, on tidy and on awkward data."""

import copy
import inspect
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemgaps import catalog
from itemgaps.ampute.mechanisms import mcar, not_reached
from itemgaps.catalog import BUILT_IN
from itemgaps.data.dataset import Dataset, Factor, is_missing, numbered
from itemgaps.errors import EstimationError, InputError
from itemgaps.formula.parse import parse_formula
from itemgaps.generate.booklets import booklets
from itemgaps.generate.multilevel import multilevel
from itemgaps.models.irt.calibration import calibrate_items
from itemgaps.models.model import Model

METHODS = {name: resolve_name(path) for name, path in BUILT_IN["method"].items()}
CONDITIONING = [name for name, method in catalog.METHODS.items() if method.does == "conditions"]
IMPUTERS = [name for name, method in catalog.METHODS.items() if method.does == "fills"]
FORMULA = Model(parse_formula("score ~ gender + type + (1|person) + (1|school) + (1|item)"))


def run(name, data, model=FORMULA, seed=0, **options):
    return list(METHODS[name](data, model, np.random.default_rng(seed), **options))


def values(column):
    return column.codes if isinstance(column, Factor) else column


def arrays(data):
    tables = (data.persons, data.items, data.responses)
    columns = {name: values(column) for table in tables for name, column in table.items()}
    return [data.person, data.item, data.score, columns]


def assert_completed(data, completed):
    assert completed.person is data.person and completed.item is data.item
    assert completed.persons is data.persons and completed.items is data.items
    assert completed.score.dtype == np.int8
    np.testing.assert_array_equal(completed.score[data.observed], data.score[data.observed])
    assert set(completed.score) <= set(data.score[data.observed]) | {0}


@pytest.fixture(scope="module")
def assessment():
    """Booklets with both kinds of gap in the scores, and gaps in the background."""
    rng = np.random.default_rng(1)
    data, truth = booklets(
        rng, rng, persons=400, block_size=4, group_means=(-1, 0, 0, 1), effects=(0.3,), categories=0
    )
    data = mcar(not_reached(data, truth, rng, rate=0.05), truth, rng, rate=0.1)
    for variable in ("bv1", "bv3"):
        data = mcar(data, truth, rng, rate=0.15, variable=variable)
    formula = parse_formula("score ~ bv1 * bv2 + bv3 + (1|person) + (1|item)")
    return data, Model(formula, calibrate_items(data, model="rasch"))


@pytest.fixture(scope="module")
def school_data():
    rng = np.random.default_rng(2)
    data, truth = multilevel(rng, rng, persons=60, schools=6, items=12)
    return mcar(data, truth, rng, rate=0.3)


@pytest.mark.parametrize("name", METHODS)
def test_contract(name, assessment):
    data, model = assessment
    before = copy.deepcopy(arrays(data))
    results = run(name, data, model)
    np.testing.assert_equal(arrays(data), before)
    np.testing.assert_equal([*map(arrays, results)], [*map(arrays, run(name, data, model))])
    assert METHODS[name].__doc__

    given_scores = set(zip(data.person, data.item, data.score, strict=True))
    for result in results:
        for key, column in data.persons.items():
            known = ~is_missing(column)
            np.testing.assert_array_equal(values(result.persons[key])[known], values(column)[known])
        if name in IMPUTERS:
            assert_completed(data, result)
        else:
            assert set(zip(result.person, result.item, result.score, strict=True)) <= given_scores
        if name in CONDITIONING:
            assert np.isfinite(result.persons["ability"]).mean() > 0.5

    if "imputations" in inspect.signature(METHODS[name]).parameters:
        draws = run(name, data, model, imputations=3)
        column = "ability" if name in CONDITIONING else "bv3"
        drawn = [d.score if name in IMPUTERS else values(d.persons[column]) for d in draws]
        assert (len(results), len({d.tobytes() for d in drawn})) == (5, 3)
    else:
        assert len(results) == 1


def _without_answers(data):
    return data.omit((data.person == 3) | (data.item == 0))


def _absent(data):
    return data.select((data.person != 0) & (data.item != 5) & ((data.person + data.item) % 3 > 0))


def _extreme(data):
    fixed = np.where(data.item == 1, 1, np.where(data.person == 2, 0, data.score))
    return data.with_scores(np.where(data.observed, fixed, data.score))


def _missing_covariates(data):
    first = np.arange(data.n_persons)
    return _without_answers(data).hide("gender", first < 9).hide("school", first == 3)


def _huge_units(data):
    return data.with_person_columns({"gender": 2e9 + 1e8 * np.sin(np.arange(data.n_persons))})


def _aliased(data):
    return replace(data, items={**data.items, "type": np.ones(data.n_items)})


def _response_covariate(data):
    items = {"item": data.items["item"]}
    return replace(data, items=items, responses={"type": np.cos(np.arange(len(data.score)))})


def _no_gaps(data):
    return data.fill(1)


AWKWARD = [
    _without_answers,
    _absent,
    _extreme,
    _missing_covariates,
    _huge_units,
    _aliased,
    _response_covariate,
    _no_gaps,
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IMPUTERS)
def test_imputers_fill_awkward_data(name, school_data):
    for change in AWKWARD:
        data = change(school_data)
        for model in (FORMULA, Model()):
            for completed in run(name, data, model):
                assert_completed(data, completed)


@pytest.mark.parametrize("name", sorted({*IMPUTERS} - {"score_wrong"}))
def test_a_person_without_answers_gets_ordinary_scores(name, school_data):
    data = school_data.omit(school_data.person == 3)
    draws = [d.score[data.person == 3] for seed in range(8) for d in run(name, data, seed=seed)]
    assert np.mean(draws) == pytest.approx(data.score[data.observed].mean(), abs=0.2)


@pytest.mark.parametrize("name", [n for n in IMPUTERS if not catalog.METHODS[n].partial_credit])
def test_partial_credit_is_refused(name, school_data):
    score = np.where((school_data.item == 4) & (school_data.score == 1), 2, school_data.score)
    with pytest.raises(InputError, match="item 5 has the score 2"):
        run(name, school_data.with_scores(score))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [n for n in IMPUTERS if catalog.METHODS[n].partial_credit])
def test_ordered_scores_stay_within_each_items_range(name, school_data):
    points = (school_data.item % 3) * (school_data.person % 2 + school_data.score)
    ordered = school_data.with_scores(school_data.score + points * school_data.observed)
    scales = Factor(np.arange(ordered.n_items) % 2, ("a", "b"))
    for data in _without_answers(ordered), replace(_absent(ordered), scale=scales):
        for completed in run(name, data, imputations=1) if name != "score_wrong" else ():
            assert completed.observed.all()
            assert (completed.score == data.score)[data.observed].all()
            assert (completed.score <= data.top_scores[data.item])[data.item > 0].all()


@pytest.mark.parametrize("name", sorted({*IMPUTERS} - {"score_wrong"}))
def test_data_without_any_answer_are_refused(name, school_data):
    with pytest.raises(EstimationError, match="No score is observed"):
        run(name, school_data.omit(school_data.observed))


@given(st.integers(1, 6), st.integers(1, 5), st.integers(0, 2**32))
def test_tiny_random_data_get_a_result_or_a_diagnosis(persons, items, seed):
    rng = np.random.default_rng(seed)
    person, item = np.nonzero(rng.random((persons, items)) < 0.8)
    score = rng.integers(-2, 2, len(person), dtype=np.int8)
    tables = {"person": numbered(persons)}, {"item": numbered(items)}
    data = Dataset(person.astype(np.int32), item.astype(np.int32), score, *tables)
    for name in IMPUTERS:
        try:
            results = run(name, data, Model())
        except EstimationError:
            assert name == "multilevel" or not data.observed.any()
            continue
        for completed in results:
            assert completed.observed.all()
            np.testing.assert_array_equal(completed.score[data.observed], score[data.observed])
