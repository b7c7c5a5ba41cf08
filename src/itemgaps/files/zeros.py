"""Persons who have nothing but zeros, as absent candidates often do."""

from collections.abc import Sequence

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.wording import counted, some

# Fewer scores are all 0 too often to be worth a word.
_FEWEST_SCORES = 5


def all_zero(data: Dataset) -> np.ndarray:
    """The rows of those persons. The lowest rating of a scale from 1 is no zero."""
    if data.lowest_values.any():
        return np.zeros(0, dtype=np.intp)
    counts = data.count_scores()
    scored = np.flatnonzero(counts).astype(data.person.dtype)
    highest = np.maximum.reduceat(data.score, np.searchsorted(data.person, scored))
    return scored[(highest == 0) & (counts[scored] >= _FEWEST_SCORES)]


def zeros_note(count: int, ids: Sequence[str] = ()) -> str:
    named = f" ({some(ids, 5)})" if ids else ""
    return (
        f"Nothing but zeros: {counted(count, 'person')}{named} with every answer wrong. Absences "
        "may have been scored 0: remove the rows of any who did not take the test."
    )
