"""Which columns of a wide file are its items."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import groupby
from typing import NamedTuple

from itemgaps.errors import InputError
from itemgaps.files.cells import (
    canonical,
    text_of,
)
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.labels import scores_of_labels
from itemgaps.files.guess.names import (
    ITEM_CODE,
    MOST_VALUES,
    NONRESPONSE,
    SAMPLE_ROWS,
    STEM,
    SUFFIX,
    families_of,
    kin_of,
)
from itemgaps.files.guess.rows import quiz_scores
from itemgaps.files.guess.scores import credit_scores, may_be_a_gap
from itemgaps.wording import option, some

MOST_IN_A_SIDE_FAMILY = 4
_MOST_CODES = 4
_REPEATED_DIGIT = re.compile(r"([5-9])\1+")


class Expected(NamedTuple):
    """What a command knows of the items: the `names` that have parameters, and whether the user
    chose a model for `partial_credit`. `listed` are all the items, where the file does not tell.
    `ranges` are the values, from lowest to highest, that items were calibrated on."""

    names: Collection[str] = ()
    partial_credit: bool = False
    listed: Collection[str] = ()
    ranges: Mapping[str, range] = {}


NOTHING_EXPECTED = Expected()


def wide_items(source: Source, taken: Collection[str], expected: Expected) -> list[str]:
    """The one large family of numbered columns with few values, such as Q1, Q2, ...

    Values alone cannot tell an item from a 0/1 covariate, so anything less plain is a question.
    """
    free = [name for name in source.names if name not in taken]
    if scores := quiz_scores(free):
        return scores
    few = [name for name in free if _has_few_values(source, name)]
    items, *others = sorted(families_of(few), key=len, reverse=True) or [[]]
    families = [name for family in (items, *others) if len(family) > 1 for name in family]
    if len(families) > len(items) and {*families, *kin_of(families, free)} <= {*expected.names}:
        return [name for name in free if name in expected.names]
    if len(items) < 2 or 2 * len(items) < len(few) - MOST_IN_A_SIDE_FAMILY:
        raise _which_items(source, f"Columns with few values: {some(few, 14) or 'none'}.")
    if rivals := [name for f in others if _could_be_items(source, f, items) for name in f]:
        doubt = f"{some(rivals)} may be items like {some(items, 4)}."
        raise _which_items(source, doubt, [*items, *rivals], items)
    span = source.names[source.names.index(items[0]) : source.names.index(items[-1]) + 1]
    kin = [name for name in kin_of(items, free) if not SUFFIX.search(name)]
    for odd in _cut_off(span, items), _odd_end(source, items, expected.partial_credit):
        if strays := [name for name in odd if name not in expected.names]:
            doubt = f"{some(strays)} may be no part of the test, by place or values."
            raise _which_items(source, doubt, [n for n in items if n not in strays], items)
    if {*few, *kin}.intersection(span).difference(items) or _is_mixed(items):
        raise _which_items(source, f"Columns with few values: {some(few, 14)}.")
    return items


def keyed_items(source: Source, keyed: list[str], taken: Collection[str]) -> list[str]:
    """The key's items, unless others of their family hold scores and so need no key."""
    kin = [n for n in kin_of(keyed, source.names) if n not in {*keyed, *taken}]
    values = {name: _answers(source, name) for name in kin if not SUFFIX.search(name)}
    if scored := [n for n, v in values.items() if v.keys() >= {"0", "1"} or credit_scores(v)]:
        doubt = f"{some(scored)} hold scores, but are not in the key."
        raise _which_items(source, doubt, [*keyed, *scored], keyed)
    return keyed


def _has_few_values(source: Source, name: str) -> bool:
    """Whether a column could be an item, perhaps one with many stray values."""
    if len(text_of(source.first(name))) > len("-99"):  # spare a measurement the full count
        head = source.head(name, SAMPLE_ROWS // 10).tolist()
        if len(set(map(repr, head))) > SAMPLE_ROWS // 20:
            return False
    counts = source.counts(name)
    if len(counts) <= MOST_VALUES or _is_long_rating(counts):
        return True
    return counts.get("0", 0) + counts.get("1", 0) > 0.8 * sum(counts.values())


def _is_long_rating(texts: Collection[str]) -> bool:
    """Whether these are the values 0 to 10 with a few codes, such as 77, 88 and 99."""
    if len(texts) > MOST_VALUES + _MOST_CODES:
        return False
    others = {*map(canonical, texts)} - {*map(str, range(11))}
    return all(may_be_a_gap(value) or _REPEATED_DIGIT.fullmatch(value) for value in others)


def _answers(source: Source, name: str) -> dict[str, int]:
    """How often a column holds each value that does not look like a gap."""
    counts = source.counts(name)
    return {value: n for text, n in counts.items() if not may_be_a_gap(value := canonical(text))}


def _could_be_items(source: Source, family: list[str], items: list[str]) -> bool:
    """Whether a second family is large, or holds scores or the same values as the first.

    In front of booklets, in which most lack each item, columns that most have are background.
    """
    if len(family) > min(MOST_IN_A_SIDE_FAMILY, len(items) / 2):
        return True
    of_items, own = ([_answers(source, name) for name in names] for names in (items, family))
    half = source.n_rows / 2
    in_front = source.names.index(family[-1]) < source.names.index(items[0])
    if in_front and all(sum(counts.values()) < half for counts in of_items):
        own = [counts for counts in own if sum(counts.values()) < half]
    usual = {value for counts in of_items for value in counts}
    return sum(len(v) > 1 and (v.keys() <= usual or v.keys() >= {"0", "1"}) for v in own) > 1


def _cut_off(span: list[str], items: list[str]) -> list[str]:
    """The items outside the longest stretch that no unnumbered column, such as age, interrupts."""
    stretches = groupby(span, key=lambda name: STEM.match(name) is not None)
    longest = max((set(names) for numbered, names in stretches if numbered), key=len)
    return [name for name in items if name not in longest]


def _odd_end(source: Source, items: list[str], partial_credit: bool) -> list[str]:
    """The first or last columns, if they alone are full of values that most others lack.

    A questionnaire is often numbered on from the test. Two or more items with 0, 1 and 2 are the
    usual end of a test, and pass. So does one, where it is the reason for a `partial_credit` model.
    """
    answers = {name: _answers(source, name) for name in items}
    holders = Counter(value for counts in answers.values() for value in counts)
    if not (rare := {value for value, n in holders.items() if 2 * n <= len(items)} - {"0", "1"}):
        return []
    odd = [
        name
        for name, counts in answers.items()
        if 10 * sum(counts.get(value, 0) for value in rare) > sum(counts.values())
    ]
    three_scores = all(answers[name].keys() == {"0", "1", "2"} for name in odd)
    two_points = three_scores and (len(odd) > 1 or partial_credit)
    at_an_end = odd in (items[: len(odd)], items[-len(odd) :])
    plain = len(items) - len(odd) > max(len(odd), MOST_IN_A_SIDE_FAMILY)
    return odd if at_an_end and plain and not two_points else []


def _is_mixed(family: list[str]) -> bool:
    """Whether a family has two columns an item (Q1, Q1_flag), or strays (B01 after M01 to M20)."""
    bases = Counter(SUFFIX.sub("", name) for name in family)
    letters = Counter(name[0] for name in family if ITEM_CODE.match(name)).values()
    strays = len(letters) > 1 and min(letters) <= 2 and max(letters) > MOST_IN_A_SIDE_FAMILY
    return strays or 2 * sum(n > 1 for n in bases.values()) > len(bases)


def _which_items(source: Source, doubt: str, *choices: list[str]) -> InputError:
    ranges = [_as_ranges(set(choice), source.names) for choice in choices]
    if ranges and all(ranges):
        fix = f"Say {' or '.join(option('items', text) for text in ranges)}."
    else:
        fix = (
            f"Name the items with {option('items', 'FIRST:LAST')}, a list or a pattern such as "
            f"'Q*'. For a file with one row a response, give {option('person')}, {option('item')} "
            f"and {option('score')}."
        )
    return InputError(f"Cannot tell which columns of {source.title} are items. {doubt} {fix}")


def _as_ranges(chosen: set[str], names: list[str]) -> str:
    """Such as Q1:Q20,R1:R4. It is empty where that would be long, or could not be typed."""
    runs = [list(run) for inside, run in groupby(names, chosen.__contains__) if inside]
    ends = [dict.fromkeys((run[0], run[-1])) for run in runs]
    typable = len(runs) <= 6 and not any(re.search("[:,]", name) for end in ends for name in end)
    return ",".join(map(":".join, ends)) if typable else ""


def about_items(source: Source, items: Collection[str]) -> set[str]:
    """The columns that say nothing of a person: other items, and the items' times or flags."""
    return {*kin_of(items, source.names), *marked_as_items(source, items)}


def marked_as_items(source: Source, items: Collection[str]) -> set[str]:
    """The columns whose names mention an item, or whose labels are those of items or flags."""
    own = set(items)
    mentions = [name for name in source.names if not own.isdisjoint(re.split(r"[_. ]", name))]
    scored = [name for name, labels in source.labels.items() if scores_of_labels(labels)]
    flags = [name for name, title in source.titles.items() if NONRESPONSE.search(title)]
    return {*mentions, *scored, *flags}
