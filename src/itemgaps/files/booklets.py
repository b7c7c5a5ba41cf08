"""Recognising a booklet design in the pattern of empty cells."""

import numpy as np

_FEWEST_PERSONS = 5  # with and without a gap in an item
_BLOCK_CORRELATION = 0.7
_WITHOUT_EXCEPTIONS, _EXCHANGE = 0.95, 0.25  # correlations
_USUAL_SHARE = 0.4
_MOST_FORM_LENGTHS = 3


def follows_a_design(empty: np.ndarray, filled: np.ndarray) -> bool:
    """Whether most empty cells (persons x items) come in blocks of items that are empty together.

    Persons who skip the whole test, or who run out of time, leave blocks too, and do not count.
    """
    present = filled.any(axis=1)
    empty, filled = empty[present], filled[present]
    inner = empty & ~_unplanned_tails(empty, filled)
    gaps, n = inner.sum(axis=0), len(inner)
    varied = np.minimum(gaps, n - gaps) >= _FEWEST_PERSONS
    if varied.sum() < 2:
        return False
    correlation = np.corrcoef(inner[:, varied], rowvar=False, dtype=np.float32)
    np.fill_diagonal(correlation, 0)
    by_chance = np.tanh(5 / np.sqrt(n))  # five standard errors of Fisher's z
    closest = correlation.max(axis=1)
    # The parts of one question are omitted together too, but by few persons, not without
    # exceptions, and not in exchange for other items.
    planned = (
        (gaps[varied] >= _USUAL_SHARE * n)
        | (closest >= _WITHOUT_EXCEPTIONS)
        | (correlation.min(axis=1) <= -max(_EXCHANGE, by_chance))
    )
    in_blocks = gaps[varied][planned & (closest >= max(_BLOCK_CORRELATION, by_chance))].sum()
    return bool(in_blocks >= max(gaps.sum() / 2, empty.sum() / 4))


def _unplanned_tails(empty: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """The gaps after each person's last answer, unless nearly all start at the same few items."""
    lengths = filled.shape[1] - filled[:, ::-1].argmax(axis=1)
    tails = empty & (np.arange(filled.shape[1]) >= lengths[:, None])
    cells_by_stop = np.sort(np.bincount(lengths, tails.sum(axis=1)))
    few = min(_MOST_FORM_LENGTHS, max(1, filled.shape[1] // 8))
    return tails & (cells_by_stop[-few:].sum() < 0.8 * cells_by_stop.sum())
