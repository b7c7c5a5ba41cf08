"""Passing over the replicate weights in blocks, and on several cores, changes no result."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itemgaps
from itemgaps import cores
from itemgaps.analyse.survey.ranks import Ranked
from itemgaps.data import grouped


@given(st.integers(0, 10_000), st.integers(1, 300), st.integers(1, 7))
def test_quantiles_are_numpys(seed, persons, count):
    rng = np.random.default_rng(seed)
    values, group = (
        rng.normal(size=persons).round(1),
        rng.integers(count, size=persons) ** 2 % count,
    )
    weights, shares = rng.integers(4, size=(persons, 3)).astype(float), [0.125, 0.5, 0.75, 1]
    found = Ranked(values, group, count).quantiles(weights, np.outer(shares, np.ones(count)))
    for column, own in np.ndindex(3, count):
        members, expected = group == own, np.nan
        if (by := weights[members, column]).any():
            expected = np.quantile(values[members], shares, method="inverted_cdf", weights=by)
        np.testing.assert_array_equal(found[:, column, own], expected)


def _students(count=600):
    rng, school = np.random.default_rng(0), np.arange(count) // 10
    ses = np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count))
    frame = pd.DataFrame({"cnt": school // 10, "mixed": rng.integers(9, size=count), "ses": ses})
    frame["w"] = rng.uniform(1, 3, count)
    for k in range(12):
        frame[f"r{k}"] = frame["w"] * rng.choice([0.5, 1.5], 60)[school]
    return frame.assign(**{f"PV{k + 1}": rng.normal(size=count) for k in range(5)})


@pytest.mark.parametrize("logistic", [False, True])
def test_blocks_and_cores_change_nothing(monkeypatch, logistic):
    steps = []

    def found():
        return itemgaps.summarise(
            _students(),
            by="cnt,mixed",
            formula="I(PV > 0) ~ ses",
            logistic=logistic,
            percentiles=[10, 50],
            benchmarks=[0, 1],
            correlate="ses",
            weights="w",
            replicates="r*",
            fay=0.5,
            progress=lambda *step: steps.append(step),
        ).tidy()

    whole = found()
    assert steps == [(k + 1, 5) for k in range(5)]
    monkeypatch.setattr(grouped, "_BLOCK_CELLS", 500)
    pd.testing.assert_frame_equal(in_blocks := found(), whole, rtol=1e-8)
    monkeypatch.setattr(cores, "_LEAST_SECONDS", 0)
    with cores.on_cores(3):
        pd.testing.assert_frame_equal(found(), in_blocks, check_exact=True)
