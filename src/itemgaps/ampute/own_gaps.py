"""The gaps of the user's own file, as a mechanism."""

from pathlib import Path

import numpy as np

from itemgaps.ampute.targets import Target
from itemgaps.data.dataset import Dataset
from itemgaps.data.truth import Truth
from itemgaps.errors import InputError
from itemgaps.options import Positive


def own_gaps(
    data: Dataset,
    truth: Truth,
    rng: np.random.Generator,
    *,
    design: Path,
    odds_ratio: Positive | None = None,
) -> Dataset:
    """The gaps of a file or, with `odds_ratio`, as many gaps that favour wrong answers.

    Then each person and item keeps its own tendency to gaps, and the odds of omitting an answer
    are `odds_ratio` times as high where it would be wrong. It goes with `own_design` or
    `own_scales`.
    """
    from itemgaps.files.design_file import read_design  # brings pandas

    own = read_design(design)
    if not (np.array_equal(own.person, data.person) and np.array_equal(own.item, data.item)):
        raise InputError("own_gaps needs the population own_design or own_scales, of its design.")
    if odds_ratio is None:
        return data.with_scores(np.where(own.observed, data.score, own.score))
    gap = ~own.observed
    log_odds = (
        _log_odds(own.person, gap) + _log_odds(own.item, gap) - np.log(odds_ratio) * data.score
    )
    return Target(data).remove_highest(log_odds + rng.logistic(size=len(gap)), float(gap.mean()))


def _log_odds(owner: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """The log-odds of a gap for each response's person or item, given one response at the rate."""
    share = (np.bincount(owner, gap) + gap.mean()) / (np.bincount(owner) + 1)
    return np.log(share / (1 - share))[owner]
