"""Which columns are the plausible values of one variable."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from itemgaps.files.cells import canonical
from itemgaps.files.formats.source import Source, text_rows
from itemgaps.files.guess.names import SAMPLE_ROWS

_FEWEST_VALUES = 13  # of a plausible value, as opposed to an item
_USUAL_DRAWS = 5
_MOST_CODES = 5  # for the gaps of one variable
_FEWEST_REPEATS = 0.05  # the share of persons with equal draws, whose value was known
_APART, _APART_IN_SDS = 5, 0.15  # of two draws' means: in standard errors, and in SDs
_ANY_OUTCOME = ("pv", "y", "outcome", "value", "values", "ability")
_SUFFIXED = re.compile(r"(.+_[^\W\d]+|[a-z]rps\d)\d+", re.IGNORECASE)
_OF_A_VARIABLE = re.compile(r"(.+)_PV", re.IGNORECASE)


def stem_of(name: str) -> str:
    """The name less its number. In `scale2_PV1`, and NAEP's MRPS21, the 2 is a scale's."""
    return match[1] if (match := _SUFFIXED.fullmatch(name)) else re.sub(r"\d+", "", name)


def numbered_sets(names: Sequence[str]) -> dict[str, list[str]]:
    """Columns that differ only by a number, in its order, under what they share."""
    sets: dict[str, list[str]] = defaultdict(list, {stem_of(name): [] for name in names})
    for name in sorted(names, key=lambda name: (len(name), name)):
        sets[stem_of(name)].append(name)
    return dict(sets)


def variable_of(stem: str) -> str | None:
    """`math` for the columns `math_PV1`, ...."""
    return match[1] if (match := _OF_A_VARIABLE.fullmatch(stem)) else None


def is_named_as_draws(stem: str) -> bool:
    """PISA and itemgaps call their plausible values PV, which no other column starts with."""
    return stem.upper().startswith("PV")


def may_be_draws(source: Source, names: Sequence[str], fewest: int = _USUAL_DRAWS) -> bool:
    """Whether numbered columns could be plausible values: items have only a few values."""
    stem = stem_of(names[0])
    if len(names) > 1 and (is_named_as_draws(stem) or variable_of(stem)):
        return True
    return len(names) >= fewest and len(source.cells(names[0]).levels) >= _FEWEST_VALUES


def differ_in_mean(source: Source, names: Sequence[str]) -> bool:
    """Whether numbered columns are further apart than draws can be, as a pretest and a posttest."""
    stem = stem_of(names[0])
    if len(names) < 2 or is_named_as_draws(stem) or variable_of(stem):
        return False
    values = pd.DataFrame(_sample(source, names).T).apply(pd.to_numeric, errors="coerce").dropna()
    means = values.mean()
    if len(values) < _FEWEST_VALUES:
        return False
    gaps = values[means.idxmax()] - values[means.idxmin()]
    return bool(gaps.mean() > max(_APART * gaps.sem(), _APART_IN_SDS * values.std().mean()))


def numbers_copies(source: Source, name: str) -> bool:
    """Whether a column counts 1, 2, ... over equally many rows each, as stacked imputations do."""
    cells = source.cells(name)
    sizes = dict(zip(map(canonical, cells.levels), np.bincount(cells.codes + 1)[1:], strict=True))
    sizes.pop("0", None)
    counted = sizes.keys() == {str(k + 1) for k in range(len(sizes))}
    return counted and len(sizes) > 1 and len({*sizes.values()}) == 1 and sizes["1"] > 1


def is_any_outcome(word: str, source: Source) -> bool:
    """Whether a formula's left side can only mean the outcome, whatever that is called."""
    return word.lower() in _ANY_OUTCOME and word not in source.names


def repeat_known_values(source: Source, draws: Sequence[str]) -> bool:
    """Whether draws are equal for many persons, as those of a scale never are."""
    if len(draws) < 2:
        return False
    first, second, last = _sample(source, [*draws[:2], draws[-1]])
    return bool(
        np.sum((first == second) & (first == last) & (first != ""))
        > _FEWEST_REPEATS * np.sum(first != "")
    )


def complete(source: Source, draws: Sequence[str], name: str) -> bool:
    """Whether the draws equal the column wherever that holds neither a gap nor a code for one."""
    own, first, last = _sample(source, [name, draws[0], draws[-1]])
    same = (own == first) & (own == last) & (own != "")
    codes = set(own[~same & (first != "")]) - {""}
    return bool(same.any()) and len(codes) <= _MOST_CODES and codes.isdisjoint(own[same])


def _sample(source: Source, names: Sequence[str]) -> np.ndarray:
    """The cells (column, row) of rows spread over the table, with one spelling for each number."""
    frame = pd.concat([source.spaced(name, SAMPLE_ROWS) for name in names], axis=1)
    return np.array([[canonical(text) for text in row] for row in text_rows(frame)]).T
