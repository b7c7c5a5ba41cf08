"""Which columns are the person, the items and the score, where the user has not said."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import canonical, distinct, is_number, text_of
from itemgaps.files.formats.read import Source
from itemgaps.files.scores import SPELLINGS
from itemgaps.wording import some


def _id_of(*nouns: str) -> re.Pattern[str]:
    pattern = rf"(id|cnt)?[_. ]?({'|'.join(nouns)})[_. ]?(id|no|nr|number|name|code)?"
    return re.compile(pattern, re.IGNORECASE)


PERSON = _id_of(
    *("id", "[psu]id", "stu(d|dent)?", "stidstd", "person", "pupil", "subj(ect)?", "respondent"),
    *("examinee", "participant", "candidate", "user", "learner", "child", "case"),
)
ITEM = _id_of("item", "question", "task", "problem", "exercise")
SCHOOL = _id_of("sch(ool)?", "class(room)?", "country", "cntry")
BOOKLET = _id_of("book(let)?", "form", "version")
WEIGHT = re.compile(r".*(weight|wgt)|w_fstuwt|wt", re.IGNORECASE)
OF_DESIGN = re.compile(
    rf"{WEIGHT.pattern}|{BOOKLET.pattern}|(w_fst|jk|rwgt|rep_?w).*|unnamed.*", re.IGNORECASE
)
ANY_ID = re.compile(r"id[_. ]?[a-z]+|.*[_. ]id|.*(?-i:I[Dd])", re.IGNORECASE)
_SCORE = re.compile(r"score|correct|is_?correct|resp(onse)?|answer|y", re.IGNORECASE)
_STEM = re.compile(r"(item|question)|(\D*)\d", re.IGNORECASE)
_ITEM_CODE = re.compile(r"[A-Z]\d\d")
_SUFFIX = re.compile(r"(?<=\d)[_. ]?[^\W\d_]{2,}$")
_MOST_VALUES = 12  # of an item, with its codes
_MOST_IN_A_SIDE_FAMILY = 4
_SAMPLE_ROWS = 2000


def named(pattern: re.Pattern[str], names: Collection[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(name)]


def count_pairs(first: Factor, second: Factor) -> int:
    """How many combinations of two columns occur."""
    width = len(second.levels) + 1
    keys = (first.codes.astype(np.int64) + 1) * width + second.codes + 1
    cells = (len(first.levels) + 1) * width
    if cells > 32 * len(keys):
        return len(pd.unique(keys))
    seen = np.zeros(cells, dtype=bool)
    seen[keys] = True
    return int(np.count_nonzero(seen))


def _most_levels(source: Source, names: Sequence[str]) -> str | None:
    return max(names, key=lambda name: len(source.cells(name).levels), default=None)


def long_person(source: Source, groups: Sequence[str], taken: Collection[str]) -> str | None:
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
            f"Cannot tell which column of {source.title} holds the scores. Name it with --score; "
            f"it may be one of {some(found or free)}."
        )
    return found[0]


def _share_of_scores(source: Source, name: str) -> float:
    cells = source.cells(name)
    if len(cells.levels) > _MOST_VALUES:
        return 0.0
    scores = [any(canonical(text) in words for words in SPELLINGS) for text in cells.levels]
    codes = cells.codes[:_SAMPLE_ROWS]
    return float(np.mean(np.array(scores)[codes[codes >= 0]])) if (codes >= 0).any() else 0.0


def is_a_total(source: Source, name: str) -> bool:
    """Whether a column holds other values than right and wrong, beside a family of items."""
    return _share_of_scores(source, name) < 0.5 and any(
        len(family) > _MOST_IN_A_SIDE_FAMILY for family in _families(source.names)
    )


def wide_person(source: Source, groups: Sequence[str], taken: Collection[str]) -> str | None:
    """The person id: by its name, or a first column or grouping factor without repeats."""
    free = [name for name in source.names if name not in taken]
    rows = len(source.frame)
    if by_name := named(PERSON, free):
        return _most_levels(source, by_name)
    candidates = [name for name in (*groups, source.names[0]) if name in free]
    unique = [n for n in candidates if len(source.cells(n).levels) == rows > _MOST_VALUES]
    return next((name for name in unique if _are_labels(source.cells(name))), None)


def _are_labels(cells: Factor) -> bool:
    """Whether a column could be an id, which a measurement with decimals is not."""
    return not any(is_number(text) and not text.isdecimal() for text in cells.levels[:20])


def wide_items(source: Source, taken: Collection[str]) -> list[str]:
    """The one large family of numbered columns with few values, such as Q1, Q2, ...

    Values alone cannot tell an item from a 0/1 covariate, so anything less plain is refused.
    """
    free = [name for name in source.names if name not in taken]
    few = [name for name in free if _has_few_values(source, name)]
    items, *others = sorted(_families(few), key=len, reverse=True) or [[]]
    rivals = [f for f in others if len(f) > min(_MOST_IN_A_SIDE_FAMILY, len(items) / 2)]
    if len(items) < 2 or rivals or 2 * len(items) < len(few) - _MOST_IN_A_SIDE_FAMILY:
        raise _ambiguous(source, few)
    span = free[free.index(items[0]) : free.index(items[-1]) + 1]
    alike = kin_of(items, free)
    candidates = {*few, *(name for name in alike if not _SUFFIX.search(name))}
    if candidates.intersection(span).difference(items) or _is_mixed(items):
        raise _ambiguous(source, few)
    return items


def kin_of(items: Collection[str], names: list[str]) -> list[str]:
    """The numbered names that share their stem with an item."""
    families = (family for family in _families(names) if not set(family).isdisjoint(items))
    return [name for family in families for name in family]


def _is_mixed(family: list[str]) -> bool:
    """Whether a family has two columns an item (Q1, Q1_flag), or strays (B01 after M01 to M20)."""
    bases = Counter(_SUFFIX.sub("", name) for name in family)
    letters = Counter(name[0] for name in family if _ITEM_CODE.match(name)).values()
    strays = len(letters) > 1 and min(letters) <= 2 and max(letters) > _MOST_IN_A_SIDE_FAMILY
    return strays or 2 * sum(n > 1 for n in bases.values()) > len(bases)


def _families(names: list[str]) -> list[list[str]]:
    """Numbered names by their stem. Codes such as A01 and B01, or M032166, are one family."""
    stems = {name: (m[1] or m[2] or "").casefold() for name in names if (m := _STEM.match(name))}
    plain = {stem for name, stem in stems.items() if not _ITEM_CODE.match(name)}
    families = defaultdict(list)
    for name, stem in stems.items():
        families[stem if stem in plain else None].append(name)
    return list(families.values())


def _has_few_values(source: Source, name: str) -> bool:
    """Whether a column could be an item, perhaps one with many stray values."""
    if name in source.small and len(source.small[name].levels) <= _MOST_VALUES:
        return True
    column = source.column(name)
    if len(text_of(column.iat[0])) > len("-99"):  # spare a measurement the full count
        cells = distinct(column.head(_SAMPLE_ROWS // 10))
        if len(cells.levels) > _SAMPLE_ROWS // 20:
            return False
    cells = source.cells(name)
    if len(cells.levels) <= _MOST_VALUES:
        return True
    binary = np.array([*(text in ("0", "1") for text in cells.levels), False])[cells.codes]
    return bool(binary.sum() > 0.8 * np.count_nonzero(cells.codes >= 0))


def _ambiguous(source: Source, candidates: list[str]) -> InputError:
    found = f"Columns with few values: {some(candidates, 14)}. " if candidates else ""
    return InputError(
        f"Cannot tell which columns of {source.title} are items. {found}Name the items with "
        "--items FIRST:LAST, a list or a pattern such as 'Q*'. For a file with one row a response, "
        "give --person, --item and --score."
    )
