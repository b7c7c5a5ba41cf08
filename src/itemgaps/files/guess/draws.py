"""Which columns are the plausible values of one variable."""

import re
from collections import defaultdict
from collections.abc import Sequence

from itemgaps.files.formats.source import Source

_FEWEST_VALUES = 13  # of a plausible value, as opposed to an item
_USUAL_DRAWS = 5
_ANY_OUTCOME = ("pv", "y", "outcome", "value", "values", "ability")


def stem_of(name: str) -> str:
    return re.sub(r"\d+", "", name)


def numbered_sets(names: Sequence[str]) -> dict[str, list[str]]:
    """Columns that differ only by a number, in its order, under what they share."""
    sets = defaultdict(list)
    for name in sorted(names, key=lambda name: (len(name), name)):
        sets[stem_of(name)].append(name)
    return dict(sets)


def is_named_as_draws(stem: str) -> bool:
    """PISA and itemgaps call their plausible values PV, which no other column starts with."""
    return stem.upper().startswith("PV")


def may_be_draws(source: Source, names: Sequence[str], fewest: int = _USUAL_DRAWS) -> bool:
    """Whether numbered columns could be plausible values: items have only a few values."""
    if len(names) > 1 and is_named_as_draws(stem_of(names[0])):
        return True
    return len(names) >= fewest and len(source.cells(names[0]).levels) >= _FEWEST_VALUES


def is_any_outcome(word: str, source: Source) -> bool:
    """Whether a formula's left side can only mean the outcome, whatever that is called."""
    return word.lower() in _ANY_OUTCOME and word not in source.names
