"""Items whose scores fall with ability, or do not rise with it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.grouped import ratio
from itemgaps.data.items import ItemParameters
from itemgaps.errors import EstimationError
from itemgaps.files.answering import ANSWERING
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.own_data.checks.evidence import FEWEST_ANSWERS, critical_z
from itemgaps.own_data.checks.flags import Flag, sentences
from itemgaps.wording import option

_MISKEYED = ("Able persons do worse on ", ": check the scoring key.")
_REVERSED = ("Probably reversed: ", ". Persons who rate the other items high rate these low.")
_UNRELATED = ("Scores hardly rise with ability on ", ": check the key and the wording.")
_CLEARLY = 1.5
_HARDLY = 0.25


def are_ratings(items: ItemParameters, lowest: np.ndarray | int = 0) -> np.ndarray:
    """Ordered scores count as ratings under the graded model, or where they do not start at 0."""
    return (items.top_scores > 1) & ((items.models == "graded") | (lowest != 0))


def _falling(names: np.ndarray, rated: np.ndarray) -> Iterator[Flag]:
    yield from (Flag(name, "key", _MISKEYED) for name in names[~rated].tolist())
    yield from (Flag(name, "reversed", _REVERSED) for name in names[rated].tolist())


def negative_slope_notes(items: ItemParameters) -> Iterator[str]:
    """For items that were given, and not calibrated here."""
    backwards = (items.a < 0) & (items.scale != ANSWERING)
    return sentences([*_falling(items.names[backwards], are_ratings(items)[backwards])])


@contextmanager
def naming_reversed_items(data: Dataset) -> Iterator[None]:
    """Reversed items can leave a model without an estimate. Its error then names them."""
    try:
        yield
    except EstimationError as error:
        from itemgaps.data.structure import MOST_ITEMS, reversed_items

        if data.n_items > MOST_ITEMS or not (against := reversed_items(data)).any():
            raise
        rated = data.top_scores[against] > 1
        found = sentences([*_falling(data.item_names[against], rated)])
        hints = [reversal_hint(modelled=False)] if rated.any() else []
        raise EstimationError(" ".join([str(error), *found, *hints])) from error


def reversal_hint(modelled: bool) -> str:
    """What to do about reversed ratings. They are `modelled` if their slopes are negative."""
    if modelled:
        return (
            "A negative slope allows for a reversed item. If it is meant to be one, mark it "
            f"with 1 in a column `reversed` of {option('item_table')}."
        )
    return f"Recode a reversed item, or let {option('model', 'graded')} give it a negative slope."


def direction_flags(
    names: np.ndarray, items: Moments, tops: np.ndarray, signs: np.ndarray, rated: np.ndarray
) -> Iterator[Flag]:
    """For one scale's items, from the moments of their scores and the others' ability. `signs` has
    the direction in which each is meant to run.

    A small sample often gives a sound item a negative correlation. So that must also be far below
    what is usual here for an item with this spread, which a very easy one has little of.
    """
    judged = (items.count >= FEWEST_ANSWERS) & np.isfinite(items.correlation)
    if not judged.any():
        return
    names, items = names[judged], items[judged]
    found = signs[judged] * np.arctanh(items.correlation.clip(-0.99, 0.99))
    spreads = np.sqrt(items.variance_y) / tops[judged]
    usual = spreads * np.median(np.abs(found) / spreads)
    se = np.sqrt(ratio(np.ones(len(names)), items.size - 3, np.inf))
    unusual = found < usual - critical_z(len(names)) * se
    falling = unusual & (found < -_CLEARLY * se)
    flat = unusual & ~falling & (found + _CLEARLY * se < _HARDLY * usual)
    yield from _falling(names[falling], rated[judged][falling])
    yield from (Flag(name, "misfit", _UNRELATED) for name in names[flat].tolist())
