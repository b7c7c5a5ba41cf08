"""Which columns are the person, and in a long file the item and the score."""

from collections.abc import Collection, Sequence

import numpy as np

from itemgaps.data.dataset import Factor
from itemgaps.errors import InputError
from itemgaps.files.cells import (
    canonical,
    count_pairs,
    is_number,
)
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.items import MOST_IN_A_SIDE_FAMILY
from itemgaps.files.guess.names import (
    BOOKLET,
    COUNTRY,
    ITEM,
    MOST_VALUES,
    OF_AN_ANSWER,
    PERSON,
    SAMPLE_ROWS,
    SCHOOL,
    SCORE,
    families_of,
    named,
)
from itemgaps.files.guess.scores import SPELLINGS
from itemgaps.wording import option, some


def is_long(source: Source, response: str | None, plain_scores: bool) -> bool:
    """Whether there is an item column, or the formula's response is a column of scores.

    A wide file's total may have the name that the formula gives the score. It shows by holding
    other values than right and wrong, beside a family of items.
    """
    if named(ITEM, source.names):
        return True
    if response not in source.names:
        return False
    has_items = any(len(family) > MOST_IN_A_SIDE_FAMILY for family in families_of(source.names))
    return not (plain_scores and has_items and _share_of_scores(source, response) < 0.5)


def _most_levels(source: Source, names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: -len(source.cells(name).levels))[:1]


def are_labels(cells: Factor) -> bool:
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
    return [name for name in unique if are_labels(source.cells(name))][:1]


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
        plausible = 2 * len(cells.levels) <= rows and are_labels(cells)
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
        few = 2 * len(cells.levels) <= len(cells) and are_labels(cells)
        shared = 2 * count_pairs(item, cells) > len(item.levels) * len(cells.levels)
        if few and shared and not OF_AN_ANSWER.fullmatch(name):
            found.append([name])
    return found


def are_copies(same_answers: int) -> bool:
    """Whether so many repeated answers, all equal to the first, are no second attempts."""
    return same_answers >= 20


def ids_restart(scope: str, moved: int, persons: int) -> bool:
    """Whether so many ids occur in two schools, or countries, that these did not just move."""
    return moved > (0 if COUNTRY.fullmatch(scope) else persons / 2)
