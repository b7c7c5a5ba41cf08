"""An odds ratio leads from the ignorable analysis to scoring the omissions wrong."""

import numpy as np
import pandas as pd
import pytest
from analyst import FORMULA, ITEMS, refusal, run, wide

import itemgaps
from itemgaps import InputError
from itemgaps.catalog import METHODS
from itemgaps.data.dataset import NOT_REACHED, OMITTED
from itemgaps.methods.draws import shifted_scores
from itemgaps.options import Shifting

FRAME = wide(150, omitted=0.2)
FRAME.loc[:39, ITEMS[-3:]] = 6
CODES = {"omitted": 9, "not_reached": 6}
SHIFTING = [name for name, method in METHODS.items() if method.shifts]


def drawn(code, **options):
    """Imputations by the cells that held the code."""
    frames = itemgaps.impute(FRAME, FORMULA, imputations=2, **CODES, **options).frames
    return np.array([frame[ITEMS].to_numpy()[FRAME[ITEMS] == code] for frame in frames])


def test_each_further_point_has_its_odds_divided():
    chances, count = np.array([0.2, 0.5, 0.3]), 10_000
    uniform = (np.arange(count) + 0.5) / count
    for kind, expected in (OMITTED, [0.2, 0.5 / 2, 0.3 / 4]), (NOT_REACHED, chances):
        scores = shifted_scores(
            np.tile(chances, (count, 1)).T, np.full(count, kind), Shifting(odds_ratio=2), uniform
        )
        np.testing.assert_allclose(np.bincount(scores) / count, expected / np.sum(expected), 1e-3)


@pytest.mark.parametrize("method", SHIFTING)
def test_imputations_run_from_ignorable_to_wrong(method):
    ignorable, one, three, huge = (drawn(9, method=method, odds_ratio=r) for r in (None, 1, 3, 1e9))
    np.testing.assert_array_equal(one, ignorable)
    assert (three <= one).all() and 0.15 < three.mean() < one.mean() - 0.1
    assert not huge.any()


@pytest.mark.parametrize("method", SHIFTING)
def test_responses_that_were_not_reached_are_shifted_only_on_request(method):
    np.testing.assert_array_equal(drawn(6, method=method, odds_ratio=1e9), drawn(6, method=method))
    assert not drawn(6, method=method, odds_ratio=1e9, shift_not_reached=True).any()


def test_a_fit_runs_from_ignorable_to_wrong():
    def fitted(**options):
        return itemgaps.fit(FRAME, FORMULA, **CODES, **options)

    def assert_same(first, second):
        columns = ["estimate", "se"]
        pd.testing.assert_frame_equal(first.tidy()[columns], second.tidy()[columns], atol=1e-5)

    plain = fitted()
    assert_same(fitted(odds_ratio=1), plain)
    assert_same(fitted(odds_ratio=1e9), plain.scored_wrong)
    assert_same(fitted(odds_ratio=1e9, shift_not_reached=True), fitted(method="score_wrong"))
    assert "100% of the omitted answers would be wrong" in str(fitted(odds_ratio=1e9))


def test_the_output_says_what_the_ratio_means(tmp_path):
    FRAME.to_csv(file := tmp_path / "a.csv", index=False)
    command = ["impute", file, "--omitted=9", "--not-reached=6", "--out", tmp_path / "out", "-m", 2]
    said = run(*command, "--formula", FORMULA, "--odds-ratio", 10)
    assert f"{1 - drawn(9, odds_ratio=10).mean():.0%} of the omitted answers would be wrong" in said
    assert "two_way cannot shift" in refusal(*command, "--method=two_way", "--odds-ratio=10")


@pytest.mark.parametrize(
    "options",
    [
        *({"odds_ratio": ratio} for ratio in (0, -2, np.inf, np.nan)),
        {"shift_not_reached": True},
        {"options": "odds_ratio=3"},
    ],
)
def test_a_senseless_shift_is_refused(options):
    with pytest.raises(InputError, match="odds_ratio"):
        drawn(9, **options)
