"""Items whose scores fall with ability, or do not rise with it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.errors import EstimationError
from itemgaps.models.irt.checks.moments import Moments, ratio
from itemgaps.own_data.checks.evidence import FEWEST_ANSWERS, critical_z
from itemgaps.own_data.checks.flags import Flag
from itemgaps.wording import option, some

_FALLING = ("Able persons do worse on ", ": check the scoring key.")
_UNRELATED = ("Scores hardly rise with ability on ", ": check the key and the wording.")
_CLEARLY = 1.5
_HARDLY = 0.25


@contextmanager
def naming_reversed_items(data: Dataset) -> Iterator[None]:
    """Reversed items can leave a model without an estimate. Its error then names them."""
    try:
        yield
    except EstimationError as error:
        from itemgaps.models.factors.structure import MOST_ITEMS, reversed_items

        if data.n_items > MOST_ITEMS or not (against := reversed_items(data)).any():
            raise
        named = some(data.item_names[against].tolist()).join(_FALLING)
        hint = reversal_hint() if np.any(data.top_scores[against] > 1) else ""
        raise EstimationError(f"{error} {named} {hint}".strip()) from error


def reversal_hint() -> str:
    return (
        f"A reversed statement is no fault under {option('model', 'graded')}, which gives it a "
        "negative slope. Totals and the pcm need it recoded."
    )


def direction_flags(names: np.ndarray, items: Moments, tops: np.ndarray) -> Iterator[Flag]:
    """For one scale's items, from the moments of their scores and the others' ability.

    A small sample often gives a sound item a negative correlation. So that must also be far below
    what is usual here for an item with this spread, which a very easy one has little of.
    """
    judged = (items.count >= FEWEST_ANSWERS) & np.isfinite(items.correlation)
    if not judged.any():
        return
    names, items, tops = names[judged], items[judged], tops[judged]
    found = np.arctanh(items.correlation.clip(-0.99, 0.99))
    spreads = np.sqrt(items.variance_y) / tops
    usual = spreads * np.median(np.abs(found) / spreads)
    se = np.sqrt(ratio(np.ones(len(names)), items.size - 3, np.inf))
    unusual = found < usual - critical_z(len(names)) * se
    falling = unusual & (found < -_CLEARLY * se)
    flat = unusual & ~falling & (found + _CLEARLY * se < _HARDLY * usual)
    yield from (Flag(name, "key", _FALLING) for name in names[falling].tolist())
    yield from (Flag(name, "misfit", _UNRELATED) for name in names[flat].tolist())
