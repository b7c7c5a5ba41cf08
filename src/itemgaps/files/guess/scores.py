"""Which values are scores, options, credit codes or words for a gap."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse, takewhile

import numpy as np

from itemgaps.files.cells import is_number
from itemgaps.files.guess.labels import CREDIT_CODE, credit_of, gap_of_label

SPELLINGS = (
    {"0": 0, "1": 1},
    {"n": 0, "y": 1, "no": 0, "yes": 1},
    {"f": 0, "t": 1, "false": 0, "true": 1},
    {"incorrect": 0, "wrong": 0, "correct": 1, "right": 1},
)
_HIGHEST_UNDECLARED = 5  # from 6 up, surveys' values are codes for gaps
_USUAL_CODE = re.compile(r"-\d+|9*[6-9]|\W*")
_USUAL_OPTIONS = {"123456789": 4, "abcdefgh": 8}
_BY_CHANCE = 0.05


@lru_cache(maxsize=4096)
def may_be_a_gap(value: str) -> bool:
    """Whether a value is what files write for a gap: 9, 97, -1, a dash, or a word for it."""
    return bool(_USUAL_CODE.fullmatch(value) or (not value.isdecimal() and gap_of_label(value)))


def is_double_mark(value: str, options: Collection[str]) -> bool:
    """Whether a value lists several of the options, as a scanner writes A,C or (A,C)."""
    marks = [mark.strip() for mark in value.strip("()").split(",")]
    return len(marks) > 1 and all(len(mark) == 1 and mark in options for mark in marks)


def plain_scores(counts: Mapping[str, int], partial_credit: bool) -> dict[str, int]:
    """An item's right and wrong, and partial credit as far as it runs on from 0 without a break.

    An item uses one spelling, so that an N among zeros and ones is not taken for "no".
    """
    if counts.keys() <= SPELLINGS[0].keys():
        return SPELLINGS[0]
    scores = dict(max(SPELLINGS, key=lambda words: sum(counts.get(word, 0) for word in words)))
    if partial_credit and "0" in counts:
        run = takewhile(counts.__contains__, map(str, range(1, _HIGHEST_UNDECLARED + 1)))
        scores |= {value: int(value) for value in run}
    return scores


def credit_scores(values: Iterable[str]) -> dict[str, int]:
    """The scores of two-digit credit codes: 10-19 one point, 20-29 two, 70-79 none.

    Answers may be such numbers too, so this is only ever offered.
    """
    codes = sorted(value for value in values if not may_be_a_gap(value))
    typical = {"10", "20"}.intersection(codes) and any(code.startswith("7") for code in codes)
    all_codes = typical and all(map(CREDIT_CODE.fullmatch, codes))
    return {code: credit_of(code) for code in codes} if all_codes else {}


def evident_options(right: Sequence[str], given: Collection[str]) -> set[str]:
    """The one-character options of a test, from all its `right` answers and the answers `given`.

    They run from 1 or A to the last that is ever right. A short key may miss the last options by
    chance, and then the run goes on through the answers given: for digits to 4, as 5 is often a
    code, and for letters to H, as their codes come late in the alphabet (M, O, X).
    """
    options = {answer for answer in right if len(answer) == 1 and not may_be_a_gap(answer)}
    for pair in ("tf", "yn"):
        if pair[0] in given and options.intersection(pair):
            options.update(pair)
            right = [answer for answer in right if answer not in pair]
    for series, usual in _USUAL_OPTIONS.items():
        places = [series.index(answer) + 1 for answer in right if answer in set(series)]
        last = max((k for k in places if not may_be_a_gap(series[k - 1])), default=0)
        while last + 1 in places:
            last += 1
        if last == 1 or (last and (last / (last + 1)) ** len(places) > _BY_CHANCE):
            options.update(takewhile(given.__contains__, series[last:usual]))
        options.update(series[:last])
    return options


def filler_words(answers: Mapping[str, Collection[str]], right: Collection[str]) -> set[str]:
    """Words for a gap in any language: never right, and in most items that have their own texts."""
    holders = Counter(value for values in answers.values() for value in values)
    shared = {value for value, n in holders.items() if n > max(2, len(answers) / 2)}
    return set(filterfalse(is_number, shared)) if shared.isdisjoint(right) else set()


def wrong_answers(values: Iterable[str], right: Sequence[str], options: set[str]) -> set[str]:
    """Those of a keyed item's values that are like its right answer. Others may be codes."""
    if len(right[0]) == 1:
        return {v for v in values if v in options and v.isdecimal() == right[0].isdecimal()}
    return {value for value in values if not may_be_a_gap(value)}


def scale_of(values: Iterable[str]) -> list[str]:
    """The numbers as an evenly spaced scale, less the codes that lie off it; or else nothing."""
    numbers = {float(value): value for value in values if is_number(value)}
    scale = sorted(number for number, value in numbers.items() if not may_be_a_gap(value))
    scale = sorted(number for number in numbers if scale and scale[0] <= number <= scale[-1])
    while scale and scale[-1] + 1 in numbers:
        scale.append(scale[-1] + 1)
    if scale and all(-number in numbers for number in scale):  # such as -2 to 2
        scale = sorted({*scale, *(-number for number in scale)})
    even = len(set(np.diff(scale).round(6))) == 1
    return [numbers[number] for number in scale] if even else []


def may_be_a_heading(text: str) -> bool:
    """Whether a cell is a question's text or a survey tool's note, which no code is."""
    return len(text) > 24 or bool(re.search(r"\w\?|[{,]", text))
