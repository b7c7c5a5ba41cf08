"""Everything that is guessed about a table's columns and values, each rule with its reason.

A guess is acted on only where the file has one reading. Otherwise it stops the run, or words the
choices that the user is offered. The parts follow the order of reading: the columns' names, their
roles, value labels, scores, codes in covariates, and gaps by design.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse, groupby, takewhile
from typing import TYPE_CHECKING

import numpy as np

from itemgaps.data.dataset import NOT_REACHED, OMITTED, Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import (
    NOT_ADMINISTERED,
    canonical,
    count_pairs,
    crossed,
    is_number,
    level_counts,
    text_of,
)
from itemgaps.wording import option, some

if TYPE_CHECKING:
    from itemgaps.files.formats.guesses import quiz_scores
from itemgaps.files.formats.guesses import quiz_scores
from itemgaps.files.formats.source import Source

# --- Names --------------------------------------------------------------------------------------


def _id_of(*nouns: str) -> re.Pattern[str]:
    pattern = rf"(id|cnt)?[_. ]?({'|'.join(nouns)})[_. ]?(id|no|nr|number|name|code)?"
    return re.compile(pattern, re.IGNORECASE)


PERSON = _id_of(
    *("id", "[psu]id", "stu(d|dent)?", "stidstd", "person", "pupil", "subj(ect)?", "respondent"),
    *("examinee", "participant", "candidate", "user", "learner", "child", "case"),
)
ITEM = _id_of("item", "question", "task", "problem", "exercise")
COUNTRY = _id_of("country", "cntry", "cnt", "cty")
SCHOOL = re.compile(rf"{_id_of('sch(ool)?', 'class(room)?').pattern}|{COUNTRY.pattern}", re.I)
BOOKLET = _id_of("book(let)?", "form", "version")
WEIGHT = re.compile(r".*(weight|wgt)|w_fstuwt|wt", re.IGNORECASE)
OF_DESIGN = re.compile(
    rf"{WEIGHT.pattern}|{BOOKLET.pattern}|(w_fst|jk|r?wgt|rep_?w).*|unnamed.*", re.IGNORECASE
)
ANY_ID = re.compile(r"id[_. ]?[a-z]+|.*[_. ]id|.*(?-i:I[Dd])", re.IGNORECASE)
KEY = re.compile(r"key|answer|correct", re.IGNORECASE)
_SCORE = re.compile(r"score|correct|is_?correct|resp(onse)?|answer|y", re.IGNORECASE)
IMPUTATION = re.compile(r"\.imp|_mi_m|_?imputation_", re.IGNORECASE)  # mice, Stata, SAS and SPSS
_OF_AN_ANSWER = re.compile(r".*(attempt|try|trial|order|time|skill|kc|topic).*", re.IGNORECASE)
_NONRESPONSE = re.compile(r"non-?response indicator", re.IGNORECASE)
_STEM = re.compile(r"(item|question)|(\D*)\d", re.IGNORECASE)
_ITEM_CODE = re.compile(r"[A-Z]\d\d")
_SUFFIX = re.compile(r"(?<=\d)[_. ]?[^\W\d_]{2,}$")


def named(pattern: re.Pattern[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(name)]


def _families(names: Iterable[str]) -> list[list[str]]:
    """Numbered names by their stem. Codes such as A01 and B01, or M032166, are one family."""
    stems = {name: (m[1] or m[2] or "").casefold() for name in names if (m := _STEM.match(name))}
    plain = {stem for name, stem in stems.items() if not _ITEM_CODE.match(name)}
    families = defaultdict(list)
    for name, stem in stems.items():
        families[stem if stem in plain else None].append(name)
    return list(families.values())


def kin_of(items: Collection[str], names: Iterable[str]) -> list[str]:
    """The numbered names that share their stem with an item."""
    families = (family for family in _families(names) if not set(family).isdisjoint(items))
    return [name for family in families for name in family]


def never_groups(source: Source, items: Collection[str]) -> set[str]:
    """The columns by which no test is handed out. Weights differ by group, but do not name it."""
    of_sampling = set(named(OF_DESIGN, source.names)).difference(named(BOOKLET, source.names))
    return about_items(source, items) | of_sampling


def about_items(source: Source, items: Collection[str]) -> set[str]:
    """The columns that say nothing of a person: other items, and the items' times or flags."""
    own = set(items)
    mentions = [name for name in source.names if not own.isdisjoint(re.split(r"[_. ]", name))]
    scored = [name for name, labels in source.labels.items() if scores_of_labels(labels)]
    flags = [name for name, title in source.titles.items() if _NONRESPONSE.search(title)]
    return {*kin_of(items, source.names), *mentions, *scored, *flags}


# --- Roles --------------------------------------------------------------------------------------

_MOST_VALUES = 12  # of an item, with its codes
_MOST_IN_A_SIDE_FAMILY = 4
_SAMPLE_ROWS = 2000


def is_long(source: Source, response: str | None, plain_scores: bool) -> bool:
    """Whether there is an item column, or the formula's response is a column of scores.

    A wide file's total may have the name that the formula gives the score. It shows by holding
    other values than right and wrong, beside a family of items.
    """
    if named(ITEM, source.names):
        return True
    if response not in source.names:
        return False
    has_items = any(len(family) > _MOST_IN_A_SIDE_FAMILY for family in _families(source.names))
    return not (plain_scores and has_items and _share_of_scores(source, response) < 0.5)


def _most_levels(source: Source, names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: -len(source.cells(name).levels))[:1]


def _are_labels(cells: Factor) -> bool:
    """Whether a column could be an id, which a measurement with decimals is not."""
    return not any(is_number(text) and not text.isdecimal() for text in cells.levels[:20])


def wide_person(source: Source, groups: Sequence[str], taken: Collection[str]) -> list[str]:
    """The person id: by its name, or a first column or grouping factor without repeats."""
    free = [name for name in source.names if name not in taken]
    rows = len(source.frame)
    if by_name := named(PERSON, free):
        return _most_levels(source, by_name)
    candidates = [name for name in (*groups, source.names[0]) if name in free]
    unique = [n for n in candidates if len(source.cells(n).levels) == rows > _MOST_VALUES]
    return [name for name in unique if _are_labels(source.cells(name))][:1]


def long_person(source: Source, groups: Sequence[str], taken: Collection[str]) -> list[str]:
    """The person id: by its name, or else the grouping factor with the most levels."""
    free = [name for name in source.names if name not in taken]
    rows = len(source.frame)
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
    by_name = named(_SCORE, free)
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
    if len(cells.levels) > _MOST_VALUES:
        return 0.0
    scores = [any(canonical(text) in words for words in SPELLINGS) for text in cells.levels]
    codes = cells.codes[:_SAMPLE_ROWS]
    return float(np.mean(np.array(scores)[codes[codes >= 0]])) if (codes >= 0).any() else 0.0


def wide_items(source: Source, taken: Collection[str]) -> list[str]:
    """The one large family of numbered columns with few values, such as Q1, Q2, ...

    Values alone cannot tell an item from a 0/1 covariate, so anything less plain is a question.
    """
    free = [name for name in source.names if name not in taken]
    if scores := quiz_scores(free):
        return scores
    few = [name for name in free if _has_few_values(source, name)]
    items, *others = sorted(_families(few), key=len, reverse=True) or [[]]
    if len(items) < 2 or 2 * len(items) < len(few) - _MOST_IN_A_SIDE_FAMILY:
        raise _which_items(source, f"Columns with few values: {some(few, 14) or 'none'}.")
    if rivals := [name for f in others if _could_be_items(source, f, items) for name in f]:
        doubt = f"{some(rivals)} may be items like {some(items, 4)}."
        raise _which_items(source, doubt, [*items, *rivals], items)
    span = source.names[source.names.index(items[0]) : source.names.index(items[-1]) + 1]
    kin = [name for name in kin_of(items, free) if not _SUFFIX.search(name)]
    if strays := _cut_off(span, items) or _odd_end(source, items):
        doubt = f"{some(strays)} may be no part of the test, by place or values."
        raise _which_items(source, doubt, [name for name in items if name not in strays], items)
    if {*few, *kin}.intersection(span).difference(items) or _is_mixed(items):
        raise _which_items(source, f"Columns with few values: {some(few, 14)}.")
    return items


def keyed_items(source: Source, keyed: list[str], taken: Collection[str]) -> list[str]:
    """The key's items, unless others of their family hold scores and so need no key."""
    kin = [n for n in kin_of(keyed, source.names) if n not in {*keyed, *taken}]
    values = {name: _answers(source, name) for name in kin if not _SUFFIX.search(name)}
    if scored := [n for n, v in values.items() if v.keys() >= {"0", "1"} or credit_scores(v)]:
        doubt = f"{some(scored)} hold scores, but are not in the key."
        raise _which_items(source, doubt, [*keyed, *scored], keyed)
    return keyed


def _has_few_values(source: Source, name: str) -> bool:
    """Whether a column could be an item, perhaps one with many stray values."""
    if name in source.small and len(source.small[name].levels) <= _MOST_VALUES:
        return True
    column = source.column(name)
    if len(text_of(column.iat[0])) > len("-99"):  # spare a measurement the full count
        head = column.iloc[: _SAMPLE_ROWS // 10].tolist()
        if len(set(map(repr, head))) > _SAMPLE_ROWS // 20:
            return False
    cells = source.cells(name)
    if len(cells.levels) <= _MOST_VALUES:
        return True
    binary = np.array([*(text in ("0", "1") for text in cells.levels), False])[cells.codes]
    return bool(binary.sum() > 0.8 * np.count_nonzero(cells.codes >= 0))


def _answers(source: Source, name: str) -> dict[str, int]:
    """How often a column holds each value that does not look like a gap."""
    counts = level_counts(source.small.get(name) or source.cells(name))
    return {value: n for text, n in counts.items() if not may_be_a_gap(value := canonical(text))}


def _could_be_items(source: Source, family: list[str], items: list[str]) -> bool:
    """Whether a second family is large, or holds scores or the same values as the first.

    In front of booklets, in which most lack each item, columns that most have are background.
    """
    if len(family) > min(_MOST_IN_A_SIDE_FAMILY, len(items) / 2):
        return True
    of_items, own = ([_answers(source, name) for name in names] for names in (items, family))
    half = len(source.frame) / 2
    in_front = source.names.index(family[-1]) < source.names.index(items[0])
    if in_front and all(sum(counts.values()) < half for counts in of_items):
        own = [counts for counts in own if sum(counts.values()) < half]
    usual = {value for counts in of_items for value in counts}
    return sum(len(v) > 1 and (v.keys() <= usual or v.keys() >= {"0", "1"}) for v in own) > 1


def _cut_off(span: list[str], items: list[str]) -> list[str]:
    """The items outside the longest stretch that no unnumbered column, such as age, interrupts."""
    stretches = groupby(span, key=lambda name: _STEM.match(name) is not None)
    longest = max((set(names) for numbered, names in stretches if numbered), key=len)
    return [name for name in items if name not in longest]


def _odd_end(source: Source, items: list[str]) -> list[str]:
    """The first or last columns, if they alone are full of values that most others lack.

    A questionnaire is often numbered on from the test. Two or more items with 0, 1 and 2 are the
    usual end of a test, and pass.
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
    two_points = len(odd) > 1 and all(answers[name].keys() == {"0", "1", "2"} for name in odd)
    at_an_end = odd in (items[: len(odd)], items[-len(odd) :])
    plain = len(items) - len(odd) > max(len(odd), _MOST_IN_A_SIDE_FAMILY)
    return odd if at_an_end and plain and not two_points else []


def _is_mixed(family: list[str]) -> bool:
    """Whether a family has two columns an item (Q1, Q1_flag), or strays (B01 after M01 to M20)."""
    bases = Counter(_SUFFIX.sub("", name) for name in family)
    letters = Counter(name[0] for name in family if _ITEM_CODE.match(name)).values()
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
        if few and shared and not _OF_AN_ANSWER.fullmatch(name):
            found.append([name])
    return found


def are_copies(same_answers: int) -> bool:
    """Whether so many repeated answers, all equal to the first, are no second attempts."""
    return same_answers >= 20


def ids_restart(scope: str, moved: int, persons: int) -> bool:
    """Whether so many ids occur in two schools, or countries, that these did not just move."""
    return moved > (0 if COUNTRY.fullmatch(scope) else persons / 2)


# --- Value labels -------------------------------------------------------------------------------

_GAP_WORDS = {
    NOT_REACHED: re.compile(r"\b(not|n)[ ._/-]*rea(ch|\b)"),
    NOT_ADMINISTERED: re.compile(
        r"\b(not|n)[ ._/-]*(adm|appl|present)|\bn/a\b|by design|valid skip"
    ),
    OMITTED: re.compile(
        r"^(omit|invalid|missing|skip|blank|empty|unanswered|no(t|n)?[ _-]?(answer|respon))"
        r"(ted|ped|ed|se|ded)?( (or|and) \w+|/\w+| response| answer| value| data)?\W*$"
    ),
}
_CREDIT_WORDS = (
    re.compile(r"\b(incorrect|not correct|wrong|no credit)\b"),
    re.compile(r"\b(partial(ly)?|partly|minimal)\b"),
    re.compile(r"^[\W\d]*((fully )?correct|right$|full credit|complete (response|comprehension))"),
)
_FLAG_WORDS = re.compile(r"indicator|flag|missing|answered", re.IGNORECASE)


@lru_cache(maxsize=4096)
def gap_of_label(label: str) -> int | None:
    """The kind of gap that a label or a cell names, also as older files shorten it: n. rea."""
    text = label.casefold().strip("0123456789 -:=(<[")
    return next((kind for kind, words in _GAP_WORDS.items() if words.search(text)), None)


def options_of_labels(labels: Mapping[str, str]) -> dict[str, int]:
    """Right and wrong for a multiple-choice item, whose right option the IEA marks with a star."""
    if not any("*" in text for text in labels.values()):
        return {}
    stars = {v: int(text.strip().endswith("*")) for v, text in labels.items()}
    options = {value: star for value, star in stars.items() if gap_of_label(labels[value]) is None}
    return options if 0 < sum(options.values()) < len(options) else {}


def scores_of_labels(labels: Mapping[str, str]) -> dict[str, int]:
    """The score of each value, if the labels mark an option or say how correct the answers are.

    The credited codes are counted up from partial to full. Two-digit codes have their score first.
    """
    if options := options_of_labels(labels):
        return options
    credit = {}
    for value, label in labels.items():
        matches = [k for k, words in enumerate(_CREDIT_WORDS) if words.search(label.casefold())]
        if matches and value.isdecimal():
            credit[value] = matches[0]
    if 0 not in credit.values() or not any(credit.values()):
        return {}
    partial = sorted((value for value in credit if credit[value] == 1), key=int)
    ranks = {value: rank for rank, value in enumerate(partial, 1)}
    return {
        value: level and (credit_of(value) or ranks.get(value, len(partial) + 1))
        for value, level in credit.items()
    }


def not_items(source: Source, names: list[str]) -> dict[str, list[str]]:
    """Those of a pattern's columns that an assessment's labelled file ships among its items.

    A derived item (M12) is scored from its parts (M12A, M12B), so both would count twice.
    """
    scored = {name for name in names if scores_of_labels(source.labels.get(name, {}))}
    if 2 * len(scored) <= len(names):
        return {}
    empty = {name for name in scored if source.column(name).isna().all()}
    parts = defaultdict(list)
    for name in names:
        if name[-1].isalpha() and name[:-1] in scored - empty:
            parts[name[:-1]].append(name)
    derived = [
        whole
        for whole, own in parts.items()
        if len(own) > 1 or "derived" in source.titles.get(whole, "").casefold()
    ]

    def is_flag(name: str) -> bool:
        texts = [text for text in source.labels.get(name, {}).values() if not gap_of_label(text)]
        words = " ".join([source.titles.get(name, ""), *texts])
        return bool(_FLAG_WORDS.search(words) or OF_DESIGN.fullmatch(name))

    return {
        "parts of derived items": [name for whole in derived for name in parts[whole]],
        "flags or weights": [name for name in names if name not in scored and is_flag(name)],
        "given to nobody": [name for name in names if name in empty],
    }


def labels_mark_omissions(source: Source, items: Iterable[str]) -> bool:
    """Whether every item has a code for omitted, so that booklets' empty cells are none."""
    return all(OMITTED in map(gap_of_label, source.labels.get(n, {}).values()) for n in items)


# --- Scores -------------------------------------------------------------------------------------

SPELLINGS = (
    {"0": 0, "1": 1},
    {"n": 0, "y": 1, "no": 0, "yes": 1},
    {"f": 0, "t": 1, "false": 0, "true": 1},
    {"incorrect": 0, "wrong": 0, "correct": 1, "right": 1},
)
_HIGHEST_UNDECLARED = 5  # from 6 up, surveys' values are codes for gaps
_USUAL_CODE = re.compile(r"-\d+|9*[6-9]|\W*")
_CREDIT_CODE = re.compile(r"[1237]\d")
_USUAL_OPTIONS = {"123456789": 4, "abcdefgh": 8}
_BY_CHANCE = 0.05


@lru_cache(maxsize=4096)
def may_be_a_gap(value: str) -> bool:
    """Whether a value is what files write for a gap: 9, 97, -1, a dash, or a word for it."""
    return bool(_USUAL_CODE.fullmatch(value) or (not value.isdecimal() and gap_of_label(value)))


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


def credit_of(value: str) -> int:
    """The points of a two-digit credit code, and 0 for any other value."""
    return int(value[0]) % 7 if _CREDIT_CODE.fullmatch(value) else 0


def credit_scores(values: Iterable[str]) -> dict[str, int]:
    """The scores of two-digit credit codes: 10-19 one point, 20-29 two, 70-79 none.

    Answers may be such numbers too, so this is only ever offered.
    """
    codes = sorted(value for value in values if not may_be_a_gap(value))
    typical = {"10", "20"}.intersection(codes) and any(code.startswith("7") for code in codes)
    all_codes = typical and all(map(_CREDIT_CODE.fullmatch, codes))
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
    while scale and scale[-1] + 1 in numbers:
        scale.append(scale[-1] + 1)
    if scale and all(-number in numbers for number in scale):  # such as -2 to 2
        scale = sorted({*scale, *(-number for number in scale)})
    even = len(set(np.diff(scale).round(6))) == 1
    return [numbers[number] for number in scale] if even else []


def may_be_a_heading(text: str) -> bool:
    """Whether a cell is a question's text or a survey tool's note, which no code is."""
    return len(text) > 24 or bool(re.search(r"\w\?|[{,]", text))


# --- Codes in covariates ------------------------------------------------------------------------

_NINES = re.compile(r"-?9+[6-9](\.9+)?|-?9")
_NEVER_A_VALUE = re.compile(r"-9+[6-9]|99+[6-9]")
_SMALLEST_PILE = 3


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
    if not len(places):
        return []
    found = {levels[k] for k in places.tolist() if _towers(counts, k, places)}
    found.update(_detached(levels, counts, codes, declared))
    mirrored = ({-code for code in group} for group in (codes, declared))
    found.update(-_detached(-levels[::-1], counts[::-1], *mirrored))
    if levels[-1] in declared and _ends_a_coding(levels, counts):
        found.add(levels[-1])
    return sorted(map(float, found))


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
    others = np.setdiff1d(np.arange(len(counts)), codes)
    nearest = others[np.argsort(np.abs(others - place), kind="stable")[:4]]
    if len(nearest) < 4 or 3 * (counts[place] + counts[nearest[:2]].sum()) > 2 * counts.sum():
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

    The name is not enough: a social `class` from 1 to 5 may have a code.
    """
    if not any(pattern.fullmatch(name) for pattern in (SCHOOL, BOOKLET, ANY_ID)):
        return False
    levels = np.unique(values)
    return len(levels) > _MOST_VALUES or bool((np.diff(levels) == 1).all())


# --- Gaps by design -----------------------------------------------------------------------------

# The answers that must be lacking throughout a booklet, another group or the whole file. A class
# may well skip a hard item together, so the bar rises as a design gets less likely.
_FEWEST_IN_A_BOOKLET, _FEWEST_IN_A_GROUP, FEWEST_IN_A_FILE = 10, 20, 100
_FEWEST_PERSONS = 5  # with and without a gap in an item
_BLOCK_CORRELATION = 0.7
_WITHOUT_EXCEPTIONS, _EXCHANGE = 0.95, 0.25  # correlations
_USUAL_SHARE = 0.4
_MOST_FORM_LENGTHS = 3
_SAMPLE_ITEMS = 600


def design_columns(
    empty: np.ndarray, filled: np.ndarray, booklet: np.ndarray, groups: Mapping[str, np.ndarray]
) -> list[str] | None:
    """The `groups` of persons that explain a design in the empty cells, beyond the `booklet`.

    `empty` and `filled` are persons x items. The list is empty for a design that no column
    explains, and None stands for no design. Persons without any answer say nothing of one.
    """
    present = np.flatnonzero(filled.any(axis=1))
    if len(present) < len(filled):
        empty, filled, booklet = empty[present], filled[present], booklet[present]
        groups = {name: codes[present] for name, codes in groups.items()}
    filled_bits, empty_bits = np.packbits(filled, axis=1), np.packbits(empty, axis=1)
    found: list[str] = []
    while (unexplained := empty_bits & _any_within(filled_bits, booklet)[booklet]).any():
        free = [name for name in groups if name not in found]
        lacking = {}
        for name in free:
            fewest = _FEWEST_IN_A_BOOKLET if BOOKLET.fullmatch(name) else _FEWEST_IN_A_GROUP
            lacking[name] = _lacking(unexplained, filled_bits, groups[name], fewest)
            if booklet.any() and not lacking[name]:  # booklet ids may restart in each country
                both = (crossed(booklet, groups[name]) + 1) * (groups[name] > 0)
                lacking[name] = _lacking(unexplained, filled_bits, both, fewest)
        hits = [name for name in free if lacking[name]]
        if not hits:
            if not _largest_has_blocks(empty, filled, booklet):
                break
            if not (hits := named(BOOKLET, free)):
                return []
        found.append(max(named(BOOKLET, hits) or hits, key=lacking.__getitem__))
        booklet = crossed(booklet, groups[found[-1]])
    return found or None


def _largest_has_blocks(empty: np.ndarray, filled: np.ndarray, booklet: np.ndarray) -> bool:
    persons = np.flatnonzero(booklet == np.bincount(booklet).argmax())
    persons = persons[:: -(-len(persons) // _SAMPLE_ROWS)]
    items = np.flatnonzero(filled[persons].any(axis=0))[:_SAMPLE_ITEMS]
    return _in_blocks(empty[persons][:, items], filled[persons][:, items])


def are_booklets(groups: np.ndarray) -> bool:
    """Whether groups are large enough that an item which all of one omit is not common."""
    return len(groups) >= _FEWEST_IN_A_BOOKLET * len(np.unique(groups))


def _sorted_groups(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The persons in the order of their groups 0, 1, ..., and where each group starts."""
    sizes = np.bincount(codes)
    order = np.argsort(codes.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return order, np.cumsum(sizes) - sizes


def _any_within(bits: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Groups x items, packed as the persons' `bits` are: whether any of a group has the item."""
    order, starts = _sorted_groups(codes)
    return np.bitwise_or.reduceat(bits.take(order, axis=0), starts)


def _sum_within(bits: np.ndarray, codes: np.ndarray) -> np.ndarray:
    order, starts = _sorted_groups(codes)
    cells = np.unpackbits(bits.take(order, axis=0), axis=1)
    return np.array([group.sum(axis=0, dtype=np.int32) for group in np.split(cells, starts[1:])])


def _lacking(empty: np.ndarray, filled: np.ndarray, codes: np.ndarray, fewest: int) -> int:
    """How many cells are in items that a whole group lacks, against all odds. Group 0 is none.

    A person of the group would answer as often as the others do, or less often if the group skips
    more of the other items too. The odds must hold for all the groups and items looked at.
    """
    large = np.bincount(codes) >= fewest
    large[0] = False
    if not (_any_within(empty, codes) & ~_any_within(filled, codes))[large].any():
        return 0
    gaps, answers = _sum_within(empty, codes), _sum_within(filled, codes)
    lacks = (answers == 0) & large[:, None]
    given = (gaps + answers) * ~lacks
    rate = answers.sum(axis=0) / given.sum(axis=0).clip(1)
    diligence = answers.sum(axis=1) / (given @ rate).clip(1)
    chance = np.outer(diligence.clip(max=1), rate)
    surprise = -gaps * np.log1p(-chance.clip(max=0.9))
    sure = (gaps * chance >= fewest) & (surprise >= 10 + np.log(lacks.size))
    return int(gaps[lacks & sure].sum())


def _in_blocks(empty: np.ndarray, filled: np.ndarray) -> bool:
    """Whether most empty cells come in blocks of items that are empty together.

    Persons who run out of time leave blocks too, and do not count.
    """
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
