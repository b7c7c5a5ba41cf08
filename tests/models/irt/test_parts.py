"""A large sample is taken in parts and blocks, which must not show in any result."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import itemgaps
from itemgaps import cores
from itemgaps.data import grouped
from itemgaps.models.irt import alike, outer_products, parts
from itemgaps.models.irt.checks import warm
from itemgaps.models.kernels.jit import kernel

OPTIONS = {
    "groups": {"group": "country", "weights": "weight", "covariates": "x"},
    "propensity": {"propensity": True, "weights": "weight"},
}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    country, x, booklet = rng.integers(0, 3, 1500), rng.normal(size=1500), np.arange(1500) % 3
    ability = rng.normal(0.3 * country + 0.3 * x)[:, None]
    scores = (rng.logistic(size=(1500, 18)) < ability - np.linspace(-1, 1, 18)).astype(int)
    scores[rng.logistic(size=scores.shape) > rng.normal(2.5 + 0.4 * ability)] = 9
    scores[np.arange(18) // 6 == booklet[:, None]] = 8
    persons = {"country": country, "x": x, "weight": rng.uniform(1, 3, 1500)}
    return pd.DataFrame(scores).add_prefix("Q").assign(**persons)


def everything(frame, **options):
    result = itemgaps.calibrate(frame, items="Q*", omitted=9, not_administered=8, **options)
    tables = result.tidy(), result.groups, result.item_fit, result.group_fit, result.persons
    numbers = [table.select_dtypes("number").to_numpy(float).ravel() for table in tables]
    return np.concatenate(numbers), result.to_dict()["notes"], result.page()


@pytest.mark.parametrize("name", OPTIONS)
def test_parts_change_only_the_rounding_and_cores_nothing(frame, name, monkeypatch):
    whole, *text = everything(frame, **OPTIONS[name])
    monkeypatch.setattr(parts, "_PERSONS_IN_A_PART", 220)
    monkeypatch.setattr(grouped, "_BLOCK_CELLS", 1000)
    monkeypatch.setattr(warm, "_AT_ONCE", 400)
    monkeypatch.setattr(cores, "_LEAST_SECONDS", 1e-9)
    with cores.on_cores(1):
        in_parts, *text_in_parts = everything(frame, **OPTIONS[name])
    with cores.on_cores(3):
        assert_array_equal(everything(frame, **OPTIONS[name])[0], in_parts)
    assert_allclose(in_parts, whole, rtol=1e-6, atol=1e-9)
    assert text_in_parts == text


@pytest.mark.parametrize("name", OPTIONS)
def test_one_person_stands_for_all_who_are_alike(frame, name, monkeypatch):
    short = frame.drop(columns=[f"Q{j}" for j in range(18) if j % 6 > 2]).assign(x=frame["x"] > 0)
    options = OPTIONS[name] | ({"categorical": "x"} if name == "groups" else {})
    found = itemgaps.calibrate(short, items="Q*", omitted=9, not_administered=8, **options)
    assert sum(map(len, found._fit.point.problem.alike.members)) < 0.8 * len(short)
    pooled = everything(short, **options)[0]
    monkeypatch.setattr(alike, "_keys", lambda *_: None)
    assert_allclose(pooled, everything(short, **options)[0], rtol=1e-6, atol=1e-9)


def test_progress_rises_to_its_end(frame):
    steps = []
    everything(frame, progress=lambda done, total: steps.append(done / total))
    assert steps == sorted(steps)
    assert steps[0] == 0 < steps[len(steps) // 2] < steps[-1] == 1


@given(st.lists(st.integers(1, 100_000), min_size=1, max_size=5))
def test_parts_hold_each_person_once_and_in_order(sizes):
    members = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    pieces = [piece for part in parts.divided(members) for piece in part]
    assert_array_equal(np.concatenate([persons for _, persons in pieces]), np.arange(sum(sizes)))
    assert all(members[g][0] <= own[0] <= own[-1] <= members[g][-1] for g, own in pieces)


@kernel
def add_products(rows, count, width, tiles, places, half):
    outer_products.add_rows(rows, count, width, tiles)
    outer_products.scatter(tiles, width, places, half)


@given(st.integers(1, 70), st.integers(1, outer_products.ROWS))
def test_tiles_give_the_outer_products_and_are_left_empty(width, count):
    rng = np.random.default_rng([width, count])
    values, places = rng.normal(size=(count, width)), rng.integers(0, 40, width, np.uint64)
    (rows, tiles), half = outer_products.room(width, 0), np.zeros((40, 40))
    rows.reshape(-1, outer_products.stride_of(width))[:count, :width] = values
    add_products(rows, count, width, tiles, places, half)
    tied = values @ np.eye(40)[places]
    assert_allclose(half + half.T, tied.T @ tied, atol=1e-10)
    assert not (rows.any() or tiles.any())
