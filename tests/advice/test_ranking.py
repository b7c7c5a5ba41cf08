"""Ranks and changes, from draws whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from itemgaps.advice.ranking import Draws, Ranking, pooled

DRAWS, NOISE = 20, 0.03


def ranking(rng, names="ABCDEFGHIJ", se=0.05, **treatments):
    """Groups A, B, ... with these true means under each treatment, and noise in every draw."""
    means, pairs = [], []
    for treatment, truth in treatments.items():
        levels = np.array(list(names))[: len(truth)]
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


def test_neighbours_that_never_differ_significantly_are_named():
    found = ranking(np.random.default_rng(0), skipped=[1, 0.08, 0, -1], wrong=[1, 0.09, 0, -1])
    assert found.headline == "land: the ranking holds however omissions are treated."
    assert found.alike == ["B against C"]
    assert "another sample might reverse them: B against C." in " ".join(found.sentences())


def test_a_ranking_of_equal_groups_is_not_said_to_hold():
    found = ranking(np.random.default_rng(0), skipped=[0.08, 0], wrong=[0.09, 0])
    assert "no groups differ significantly" in found.headline


def test_a_group_that_is_a_number_is_named_with_its_variable():
    found = ranking(np.random.default_rng(0), "01", skipped=[0.08, 0], wrong=[0, 0.08])
    assert "land 1 passes land 0 when omissions are wrong." in found.sentences()
