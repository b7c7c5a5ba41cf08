"""Which columns are the person, the items and the score."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import (
    canonical,
    combine,
    count_pairs,
    crossed,
    distinct,
    is_number,
    text_of,
)
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.labels import scores_of_labels
from itemgaps.files.guess.names import (
    BOOKLET,
    COUNTRY,
    ITEM,
    ITEM_CODE,
    MOST_VALUES,
    NONRESPONSE,
    OF_AN_ANSWER,
    OF_DESIGN,
    PERSON,
    SAMPLE_ROWS,
    SCHOOL,
    SCORE,
    STEM,
    SUFFIX,
    families_of,
    kin_of,
    named,
    outer_units,
)
from itemgaps.files.guess.rows import quiz_scores
from itemgaps.files.guess.scores import SPELLINGS, credit_scores, may_be_a_gap
from itemgaps.wording import option, some

_MOST_CODES = 4
_REPEATED_DIGIT = re.compile(r"([5-9])\1+")
_MOST_IN_A_SIDE_FAMILY = 4
_FEWEST_IN_A_CLUSTER = 3


def is_long(source: Source, response: str | None, plain_scores: bool) -> bool:
    """Whether there is an item column, or the formula's response is a column of scores.

    A wide file's total may have the name that the formula gives the score. It shows by holding
    other values than right and wrong, beside a family of items.
    """
    if named(ITEM, source.names):
        return True
    if response not in source.names:
        return False
    has_items = any(len(family) > _MOST_IN_A_SIDE_FAMILY for family in families_of(source.names))
    return not (plain_scores and has_items and _share_of_scores(source, response) < 0.5)


def _most_levels(source: Source, names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: -len(source.cells(name).levels))[:1]


def _are_labels(cells: Factor) -> bool:
    """Whether a column could be an id, which a measurement with decimals is not."""
    return not any(is_number(text) and not text.isdecimal() for text in cells.levels[:20])


def wide_person(source: Source, groups: Sequence[str], taken: Collection[str]) -> list[str]:
    """The person id: by its name, or a first column or grouping factor without repeats."""
    free = [name for name in source.names if name not in taken]
    rows = source.n_rows
    if by_name := named(PERSON, free):
        return _most_levels(source, by_name)
    candidates = [name for name in (*groups, source.names[0]) if name in free]
    unique = [n for n in candidates if len(source.cells(n).levels) == rows > MOST_VALUES]
    return [name for name in unique if _are_labels(source.cells(name))][:1]


def long_person(source: Source, groups: Sequence[str], taken: Collection[str]) -> list[str]:
    """The person id: by its name, or else the grouping factor with the most levels."""
    free = [name for name in source.names if name not in taken]
    rows = source.n_rows
    others = (*named(ITEM, groups), *named(SCHOOL, groups))
    grouping = [name for name in groups if name in free and name not in others]
    by_name = named(PERSON, grouping) or named(PERSON, free)
    repeated = [name for name in by_name if len(source.cells(name).levels) < rows]
    if repeated and repeated[0] in grouping:
        return _most_levels(source, repeated)
    return _most_levels(source, [*repeated, *grouping] or by_name)


def long_item(
    source: Source, person: Factor, used: Sequence[str], groups: Sequence[str], taken: list[str]
) -> str | None:
    """The item id: by its name, or else a column that takes each value once a person."""
    free = [name for name in source.names if name not in taken]
    if by_name := named(ITEM, [name for name in used if name in free]) or named(ITEM, free):
        return by_name[0]
    rows = len(person)

    def crossing(name: str) -> int:
        cells = source.cells(name)
        plausible = 2 * len(cells.levels) <= rows and _are_labels(cells)
        return count_pairs(person, cells) if plausible else 0

    best = max((name for name in groups if name in free), key=crossing, default=None)
    if best and crossing(best) > max(0.75 * rows, len(person.levels)):
        return best
    rest = [name for name in dict.fromkeys([*used, *free]) if name in free]
    many = rows > len(person.levels)
    return next((name for name in rest if many and crossing(name) == rows), None)


def long_score(source: Source, taken: Sequence[str], keyed: bool) -> str:
    """The score column: by its name and values, or the only one that holds right and wrong."""
    free = [name for name in source.names if name not in taken]
    by_name = named(SCORE, free)
    if not keyed and (exact := [name for name in by_name if name.lower() == "score"]):
        return exact[0]
    ids = [source.cells(name) for name in taken]
    binary = [
        name
        for name in free
        if _share_of_scores(source, name) > 0.8
        and all(count_pairs(id_, source.cells(name)) > len(id_.levels) for id_ in ids)
    ]
    plain = [name for name in by_name if name in binary]
    found = by_name if keyed and by_name else plain or binary or by_name
    if len(found) != 1:
        raise InputError(
            f"Cannot tell which column of {source.title} holds the scores. Name it with "
            f"{option('score')}; it may be one of {some(found or free)}."
        )
    return found[0]


def _share_of_scores(source: Source, name: str) -> float:
    cells = source.cells(name)
    if len(cells.levels) > MOST_VALUES:
        return 0.0
    scores = [any(canonical(text) in words for words in SPELLINGS) for text in cells.levels]
    codes = cells.codes[:SAMPLE_ROWS]
    return float(np.mean(np.array(scores)[codes[codes >= 0]])) if (codes >= 0).any() else 0.0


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
    if len(items) < 2 or 2 * len(items) < len(few) - _MOST_IN_A_SIDE_FAMILY:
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
    head = source.head(name, SAMPLE_ROWS // 10)
    long = len(text_of(head.iat[0])) > len("-99")  # spare a measurement the full count
    if long and len(set(map(repr, head.tolist()))) > SAMPLE_ROWS // 20:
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
    if len(family) > min(_MOST_IN_A_SIDE_FAMILY, len(items) / 2):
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
    plain = len(items) - len(odd) > max(len(odd), _MOST_IN_A_SIDE_FAMILY)
    return odd if at_an_end and plain and not two_points else []


def _is_mixed(family: list[str]) -> bool:
    """Whether a family has two columns an item (Q1, Q1_flag), or strays (B01 after M01 to M20)."""
    bases = Counter(SUFFIX.sub("", name) for name in family)
    letters = Counter(name[0] for name in family if ITEM_CODE.match(name)).values()
    strays = len(letters) > 1 and min(letters) <= 2 and max(letters) > _MOST_IN_A_SIDE_FAMILY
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


def id_scopes(source: Source, names: list[str], item: Factor, search: bool) -> list[list[str]]:
    """The sets of columns within which person ids may restart, the likeliest first.

    Any column may tell a few duplicates apart by chance, so others than schools, countries and
    booklets are tried only with `search`. A skill or an attempt tells them apart too, but belongs
    to some items or answers, whereas groups of persons share their items.
    """
    scopes = named(SCHOOL, names)
    scopes.sort(key=lambda name: not COUNTRY.fullmatch(name))
    found = [[name] for name in scopes] + [scopes[: k + 1] for k in range(1, len(scopes))]
    found += [[name] for name in named(BOOKLET, names)]
    others = {name: source.cells(name) for name in names[:20] if search}
    for name, cells in sorted(others.items(), key=lambda entry: len(entry[1].levels)):
        few = 2 * len(cells.levels) <= len(cells) and _are_labels(cells)
        shared = 2 * count_pairs(item, cells) > len(item.levels) * len(cells.levels)
        if few and shared and not OF_AN_ANSWER.fullmatch(name):
            found.append([name])
    return found


def restart_scope(source: Source, columns: Sequence[str]) -> list[str]:
    """The units, such as countries, in each of which the ids of these clusters seem to restart.

    An id that occurs in two countries is two schools, unless that is the persons' own country.
    """
    scope: list[str] = []
    own = combine([source.cells(name) for name in columns]).codes
    for name in outer_units(columns[-1], source.names):
        outer = source.cells(name).codes
        known = (own >= 0) & (outer >= 0)
        if known.any() and _splits_clusters(own[known], outer[known]):
            scope.append(name)
            own = np.where(known, crossed(own, outer), -1)
    return scope


def _splits_clusters(ids: np.ndarray, outer: np.ndarray) -> bool:
    """The persons' own country leaves a few of a kind in a school. Or most have the same one, and
    it changes to and fro in a file that is sorted by school."""
    both = crossed(ids, outer)
    sizes, clusters = np.bincount(both), len(np.unique(ids))
    to_and_fro = _runs(ids) == clusters and _runs(both) > len(sizes)
    of_persons = to_and_fro and 2 * np.bincount(outer).max() > len(outer)
    large = bool(np.median(sizes) >= _FEWEST_IN_A_CLUSTER)
    return len(sizes) > clusters and large and not of_persons


def _runs(codes: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(codes)))


def are_copies(same_answers: int) -> bool:
    """Whether so many repeated answers, all equal to the first, are no second attempts."""
    return same_answers >= 20


def ids_restart(scope: str, moved: int, persons: int) -> bool:
    """Whether so many ids occur in two schools, or countries, that these did not just move."""
    return moved > (0 if COUNTRY.fullmatch(scope) else persons / 2)


def group_codes(source: Source, name: str, rows: np.ndarray) -> np.ndarray | None:
    """The group of these rows from 1 on, and 0 for none. A measurement or an id has no groups."""
    head = source.head(name, SAMPLE_ROWS)
    if isinstance(first := head.iat[0], float) and float(first) % 1 > 0:
        return None
    varied = isinstance(head.dtype, pd.StringDtype) and head.nunique() > SAMPLE_ROWS // 2
    if varied and not _are_labels(distinct(head)):
        return None
    codes = np.append(source.quick_cells(name).codes, np.int8(-1))[rows.ravel()]
    groups = pd.factorize(np.append(np.int8(-1), codes))[0][1:]
    return groups.reshape(rows.shape) if 1 < groups.max() <= rows.shape[-1] / 2 else None


def never_groups(source: Source, items: Collection[str]) -> set[str]:
    """The columns by which no test is handed out. Weights differ by group, but do not name it."""
    of_sampling = set(named(OF_DESIGN, source.names)).difference(named(BOOKLET, source.names))
    return about_items(source, items) | of_sampling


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
