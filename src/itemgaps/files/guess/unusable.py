"""The person columns that describe no person: ids, dates, the sampling design, other items."""

import re
from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Column, Factor, Table, is_missing, plain
from itemgaps.files.cells import count_pairs
from itemgaps.files.guess.categories import PERSONS_A_LEVEL, are_whole
from itemgaps.files.guess.draws import numbered_sets
from itemgaps.files.guess.items import marked_as_items
from itemgaps.files.guess.names import (
    ANY_ID,
    FEWEST_REPLICATES,
    GROUP,
    MOST_VALUES,
    NO_PREDICTOR,
    OTHER_WEIGHT,
    PERSON,
    SAMPLE_ROWS,
    STEM,
)
from itemgaps.files.loaded import Loaded

OF_SAMPLING = "weights, zones or booklets"
_IDS, _DATES, _ITEMS = "ids, names or free text", "dates or times", "other items or about items"

_TITLE = re.compile(r"(sampl\w+|student|replicate|final) weight|jackknife", re.IGNORECASE)
_NAME = re.compile(
    r"((first|last|sur|given|family|full|user|nick)[_. ]?)?name|initials|e[-_]?mail|comments?"
    r"|(tele)?phone[_. ]?(no|number)|ip[_. ]?address",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(
    r"(.*[_. ]|it|test|exam|start|end|birth)?(date(time)?|time[_. ]?stamp)([_. ].*)?|.*ed_(at|on)"
    r"|(start|end|finish|submit)(ed|ted)?[_. ]?time|(start|finish|submitt)ed|test[_. ]?day",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?\b.*|\d{4}-\d\d-\d\dT.*|\d\d?([-/.])\d\d?\1\d{2,4}\b.*"
    r"|\d\d?[- ]?[a-z]{3,9}[- ]?\d{4}\b.*|[a-z]{3,9} \d\d?, \d{4}.*|\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?",
    re.IGNORECASE,
)
# From 2001 to 2039: as 20240131, and in seconds and milliseconds since 1970.
_DATE_NUMBERS = (2.001e7, 2.04e7), (1e9, 2.2e9), (1e12, 2.2e12)
_TIME_STEM = re.compile(r"(r?t|.*(time|sec(ond)?s?|duration|latency))[_. ]?", re.IGNORECASE)
_MOST_FACTORS = 4
_MOST_HALVES = 3  # of a variance stratum, which PISA calls UNIT
_FEWEST_ITEMS = 5
_MOST_SUBJECTS = 5  # a `subject` with so few values is a school subject


def unusable_columns(loaded: Loaded, columns: Table) -> dict[str, str]:
    """Those of the person `columns` that are never predictors, each with the reason."""
    of_items, replicates = set(_about_items(loaded, columns)), set(_replicate_weights(columns))
    reasons = {}
    for name, column in columns.items():
        title = loaded.roles.source.titles.get(name, "")
        if name in replicates or (_is_of_design(name, title) and _may_be(name, column, loaded)):
            reasons[name] = OF_SAMPLING
        elif name in of_items:
            reasons[name] = _ITEMS
        elif _is_date(name, column):
            reasons[name] = _DATES
        elif _is_id(name, column):
            reasons[name] = _IDS
    return reasons


def is_a_weight(name: str, title: str, column: Column) -> bool:
    """Whether a column's name and its first rows show that it is one of the sampling weights."""
    if isinstance(column, Factor) or not _is_of_design(name, title):
        return False
    first = column[:SAMPLE_ROWS][np.isfinite(column[:SAMPLE_ROWS])]
    varied = not are_whole(first) and len(np.unique(first)) > MOST_VALUES
    return varied and name.casefold() not in ("form", "unit")


def _is_of_design(name: str, title: str) -> bool:
    named = NO_PREDICTOR.fullmatch(name) or _TITLE.search(title)
    return bool(named) and not OTHER_WEIGHT.fullmatch(name)


def _may_be(name: str, column: Column, loaded: Loaded) -> bool:
    """Whether the values bear out a name of the design that has other meanings too.

    A form is a class where all took the same items, and words are no weights.
    """
    if name.casefold() == "form":
        return loaded.has_design or name in loaded.booklets
    if name.casefold() == "unit":
        return len(np.unique(plain(column)[~is_missing(column)])) <= _MOST_HALVES
    words = isinstance(column, Factor) and all(level[:1].isalpha() for level in column.levels)
    return not (words and "weight" in name.casefold())


def _replicate_weights(columns: Table) -> Iterator[str]:
    """Numbered columns that are each person's own number times a few factors, and that number."""
    numbers = {
        n: c[:SAMPLE_ROWS].astype(float) for n, c in columns.items() if not isinstance(c, Factor)
    }
    for names in numbered_sets(list(numbers)).values():
        if len(names) < FEWEST_REPLICATES:
            continue
        rows = np.sort([numbers[name] for name in names], axis=0)
        few_factors = np.count_nonzero(np.diff(rows, axis=0), axis=0).max() < _MOST_FACTORS
        if few_factors and rows.min() >= 0 and len(np.unique(rows)) > MOST_VALUES:
            yield from names
            full = rows.mean(axis=0)
            yield from (n for n, c in numbers.items() if np.median(abs(c - full) - full / 10) < 0)


def _is_date(name: str, column: Column) -> bool:
    if _DATE_NAME.fullmatch(name):
        return True
    if isinstance(column, Factor):
        return not GROUP.fullmatch(name) and all(map(_DATE.fullmatch, column.levels[:20]))
    lowest, highest = np.nanmin(column), np.nanmax(column)
    in_range = any(first <= lowest and highest <= last for first, last in _DATE_NUMBERS)
    return in_range and not (GROUP.fullmatch(name) or ANY_ID.fullmatch(name))


def _is_id(name: str, column: Column) -> bool:
    """Whether a column tells persons apart, in the whole file or within their schools."""
    values = plain(column)[~is_missing(column)]
    sizes = np.unique(values, return_counts=True)[1]
    if _NAME.fullmatch(name) or (PERSON.fullmatch(name) and len(sizes) > _MOST_SUBJECTS):
        return True
    if not are_whole(values) or len(sizes) <= MOST_VALUES:
        return isinstance(column, Factor) and len(sizes) == len(values)
    if GROUP.fullmatch(name) or ANY_ID.fullmatch(name):
        return len(values) < 1.5 * len(sizes)
    if isinstance(column, Factor):
        return len(values) < PERSONS_A_LEVEL * len(sizes) or np.mean(sizes == 1) > 0.8
    return _are_serial_numbers(values, unique=len(sizes) == len(values))


def _are_serial_numbers(values: np.ndarray, unique: bool) -> bool:
    """They count the rows. Or none repeats, and they are sorted, fill their range or are long."""
    steps = np.diff(values)
    if np.mean(steps == 1) > 0.75:
        return True
    long = values.min() >= 1e5 and len(str(int(values.min()))) == len(str(int(values.max())))
    return unique and bool((steps > 0).all() or np.ptp(values) < 1.2 * len(values) or long)


def _about_items(loaded: Loaded, columns: Table) -> Iterator[str]:
    """Parts, raw answers, flags and times of the items, and items that were not chosen."""
    roles = loaded.roles
    items = list(roles.item_columns)
    yield from marked_as_items(roles.source, items)
    yield from (name for names in roles.set_aside.values() for name in names)
    own = {name for name in items if name[-1].isdigit()}
    yield from (name for name in columns if name[-1].isalpha() and name[:-1] in own)
    families: dict[str, list[str]] = {}
    for name in filter(STEM.match, columns):
        families.setdefault(_stem(name), []).append(name)
    for stem, names in families.items() if items else ():
        in_step = len(names) == len(items)
        if in_step and (_TIME_STEM.fullmatch(stem) or _are_raw_answers(loaded, names, items)):
            yield from names
        elif stem in map(_stem, items) or _are_in_booklets(names, columns):
            yield from _with_items_values(loaded, names, items)


def _stem(name: str) -> str:
    return re.split(r"\d", name)[0].casefold()


def _are_raw_answers(loaded: Loaded, names: list[str], items: list[str]) -> bool:
    """Whether each column decides the score of the item in the same place."""
    source = loaded.roles.source
    if not set(names) <= set(source.names):
        return False
    pairs = (
        (source.cells(raw), source.cells(item)) for raw, item in zip(names, items, strict=True)
    )
    return all(
        count_pairs(raw, score) <= len(raw.levels) + 1 <= MOST_VALUES for raw, score in pairs
    )


def _are_in_booklets(names: list[str], columns: Table) -> bool:
    """Whether there are many such columns, and most persons lack each."""
    lacking = (is_missing(columns[name]).mean() > 0.5 for name in names)
    return len(names) >= _FEWEST_ITEMS and all(lacking)


def _with_items_values(loaded: Loaded, names: list[str], items: list[str]) -> Iterator[str]:
    """The columns that hold no other values than the items do. A questionnaire's do."""
    source = loaded.roles.source

    def values(name: str) -> set[str]:
        return set(source.counts(name))

    usual = set().union(*map(values, items))
    yield from (name for name in names if name in source.names and values(name) <= usual)
