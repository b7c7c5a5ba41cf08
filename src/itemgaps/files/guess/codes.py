"""Which values of a covariate may be codes for gaps."""

import re
from collections.abc import Collection
from itertools import takewhile

import numpy as np

from itemgaps.files.cells import is_number, text_of
from itemgaps.files.guess.names import ANY_ID, BOOKLET, CLASS, MOST_VALUES, SCHOOL

_NINES = re.compile(r"-?9+[6-9](\.9+)?|-?9")
_NEVER_A_VALUE = re.compile(r"-9+[6-9]|99+[6-9]")
_OTHER_CODES = re.compile(r"-?([678])\1+|-[1-8]")
_SMALLEST_PILE = 3
_MOST_CODES = 4
_NEIGHBOURS = 4


def is_code_anywhere(code: str) -> bool:
    """Whether a code that is declared for no column in particular counts in covariates too.

    A 9 may be an age and 99 a percentage, but a word, -99 or 999 that the user calls a gap is one.
    """
    return not is_number(code) or _NEVER_A_VALUE.fullmatch(code) is not None


def piles_of_codes(values: np.ndarray, declared: Collection[float]) -> list[float]:
    """The values that may be codes for gaps: nines, or the items' `declared` codes, out of line."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    near_nines = levels[(np.abs(levels) >= 9) & (np.abs(levels) % 10 >= 6)]
    near_nines = near_nines[(near_nines % 1 == 0) | (np.abs(near_nines) % 1 > 0.89)]
    codes = {*declared, *(v for v in near_nines.tolist() if _NINES.fullmatch(text_of(v)))}
    places = np.flatnonzero(np.isin(levels, list(codes)))
    found = {levels[k] for k in places.tolist() if _towers(counts, k, places)}
    codes |= _other_codes(levels)
    if not codes or not len(levels):
        return []
    found.update(_detached(levels, counts, codes, declared))
    mirrored = ({-code for code in group} for group in (codes, declared))
    found.update(-_detached(-levels[::-1], counts[::-1], *mirrored))
    if levels[-1] in declared and _ends_a_coding(levels, counts):
        found.add(levels[-1])
    return sorted(map(float, found))


def _other_codes(levels: np.ndarray) -> set[float]:
    """Surveys' 77, 88, -1 and the like at either end. They count only where they are detached.

    Negative values are those of the scale if it reaches as far below zero as above.
    """
    ends = {*levels[:_MOST_CODES].tolist(), *levels[-_MOST_CODES:].tolist()}
    codes = {value for value in ends if _OTHER_CODES.fullmatch(text_of(value))}
    return {code for code in codes if code > 0 or levels[0] != -levels[-1]}


def _detached(
    levels: np.ndarray, counts: np.ndarray, codes: Collection[float], declared: Collection[float]
) -> np.ndarray:
    """The codes at the top, if a value is skipped below their pile or they are far from all."""
    if levels[-1] == 9:
        codes = {*codes, 6, 7, 8}
    top = len(list(takewhile(codes.__contains__, levels[::-1])))
    for first in range(max(len(levels) - top, 1), len(levels)):
        rest, distance = levels[:first], levels[first] - levels[first - 1]
        said = not set(levels[first:]).isdisjoint(declared)
        if len(rest) < 2 and not said:  # two values are two groups, such as the grades 4 and 9
            continue
        step = np.median(np.diff(rest[-10:])) if len(rest) > 1 else 1
        piled = said or counts[first:].sum() >= _SMALLEST_PILE
        if (piled and distance >= 2 * step) or distance > np.ptp(rest) > 0:
            return levels[first:]
    return levels[:0]


def _towers(counts: np.ndarray, place: int, codes: np.ndarray) -> bool:
    """Whether a value is over twice as common as its neighbours, and not by chance.

    Where it and the next two make up most of the column, it is a peak: a class's usual age.
    """
    reach = _NEIGHBOURS + len(codes)
    others = np.setdiff1d(
        np.arange(max(place - reach, 0), min(place + reach + 1, len(counts))), codes
    )
    nearest = others[np.argsort(np.abs(others - place), kind="stable")[:_NEIGHBOURS]]
    if (
        len(nearest) < _NEIGHBOURS
        or 3 * (counts[place] + counts[nearest[:2]].sum()) > 2 * counts.sum()
    ):
        return False
    usual = counts[nearest].max()
    return bool(counts[place] >= 2 * usual + 4 * np.sqrt(usual))


def _ends_a_coding(levels: np.ndarray, counts: np.ndarray) -> bool:
    """Whether 9 follows categories coded from 0 or 1, and is not the thinning tail of a count."""
    if levels[-1] != 9 or levels[0] not in (0, 1) or len(levels) < 3:
        return False
    return not (counts[-1] <= counts[-2] and 3 * counts[-2] <= counts.max())


def may_be_negative(text: str) -> bool:
    """Whether a text is (1.5) or 1.5-, as accountants write -1.5. A school grade may be 2- too."""
    return re.fullmatch(r"\([\d.,]+\)|[\d.,]+-", text) is not None


def category_of(label: str) -> str:
    """What a label has in common with its slips: another case, a full stop, a stray space."""
    return " ".join(label.casefold().split()).rstrip(".\0")


def is_an_id(name: str, values: np.ndarray) -> bool:
    """Whether numbers name schools or booklets, of which 9 and 99 are two.

    A social `class` from 1 to 5 is no id, and may have a code.
    """
    if not any(pattern.fullmatch(name) for pattern in (SCHOOL, BOOKLET, ANY_ID)):
        return False
    if not CLASS.fullmatch(name):
        return True
    levels = np.unique(values)
    consecutive = bool((np.diff(levels) == 1).all())
    return consecutive or len(levels) > MOST_VALUES
