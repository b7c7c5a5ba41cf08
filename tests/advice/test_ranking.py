"""Ranks and changes, from draws whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from itemgaps.advice.ranking import Draws, Ranking, pooled

DRAWS, NOISE = 20, 0.03


def ranking(rng, se=0.05, **treatments):
    """Groups A, B, ... with these true means under each treatment, and noise in every draw."""
    means, pairs = [], []
    for treatment, truth in treatments.items():
        levels = np.array(list("ABCDEFGHIJ"))[: len(truth)]
        drawn = rng.normal(truth, NOISE, (DRAWS, len(truth)))
        one, other = np.triu_indices(len(truth), 1)
        of_groups = table(drawn, se**2).assign(level=levels, n=100)
        of_pairs = table(drawn[:, one] - drawn[:, other], 2 * se**2)
        means.append(of_groups.assign(treatment=treatment))
        pairs.append(
            of_pairs.assign(level=levels[one], reference=levels[other], treatment=treatment)
        )
    tables = (pd.concat(parts, ignore_index=True) for parts in (means, pairs))
    return Ranking("land", "ability", "land", {name: name for name in treatments}, *tables)


def table(estimates, variance):
    return pooled(Draws(*np.broadcast_arrays(estimates, variance, 1000.0)))


def test_every_pair_that_changes_is_named_and_not_only_those_with_the_first_group():
    found = ranking(np.random.default_rng(0), skipped=[1, 0.08, 0, -0.9], wrong=[1, 0, 0.08, -0.05])
    changes = set(found.changes[["ahead", "behind", "change"]].itertuples(index=False, name=None))
    assert changes == {("B", "C", "order"), ("B", "D", "significance"), ("C", "D", "significance")}
    assert "C passes B when omissions are wrong." in found.sentences()
    assert found.wide("rank").to_numpy().tolist() == [[1, 1], [2, 3], [3, 2], [4, 4]]


@pytest.mark.parametrize("gap", [0, 0.163], ids=["equal groups", "on the edge of significance"])
def test_the_noise_of_the_draws_is_no_change(gap):
    rng = np.random.default_rng(0)
    truth = gap * np.arange(10)
    runs = [ranking(rng, skipped=truth, modelled=truth, wrong=truth) for _ in range(5)]
    assert sum(len(run.too_close) for run in runs) > 20
    assert not any(len(run.changes) for run in runs)


def test_groups_that_the_draws_cannot_tell_apart_share_a_rank():
    found = ranking(np.random.default_rng(0), skipped=[1, 0, 0, -1])
    assert found.wide("rank")["skipped"].tolist() == [1, 2, 2, 4]
