"""What the value labels of an assessment's file say of its items."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from itemgaps.data.dataset import NOT_REACHED, OMITTED
from itemgaps.files.cells import NOT_ADMINISTERED
from itemgaps.files.formats.source import Source
from itemgaps.files.guess.names import OF_DESIGN

CREDIT_CODE = re.compile(r"[1237]\d")

_GAP_WORDS = {
    NOT_REACHED: re.compile(r"\b(not|n)[ ._/-]*rea(ch|\b)|^timed?[ -]?out\W*$"),
    NOT_ADMINISTERED: re.compile(
        r"\b(not|n)[ ._/-]*(adm|appl|present)|\bn/a\b|by design|(valid|legitimate) skip"
        r"|^(question )?not (in (\w+ )?(booklet|form)|shown|displayed|asked( in .*)?)\W*$"
    ),
    OMITTED: re.compile(
        r"^(omit|invalid|missing|skip|blank|empty|unanswered"
        r"|(no|non|not|did not)[ _-]?(answer|respon|attempt))"
        r"(ted|ped|ed|se|ded|d)?( (or|and) \w+|/\w+| response| answer| value| data)?\W*$"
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


def ratings_of_applying(labels: Mapping[str, str]) -> set[str]:
    """Beside "applies fully", the label "does not apply" is a rating and no gap."""
    if not any("applies" in text.casefold() for text in labels.values()):
        return set()
    return {value for value, text in labels.items() if "apply" in text.casefold()}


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


def credited_by_labels(source: Source, items: Iterable[str]) -> list[str]:
    """The items whose labels declare a score above 1."""
    scores = {name: scores_of_labels(source.labels.get(name, {})) for name in items}
    return [name for name, own in scores.items() if max(own.values(), default=0) > 1]


def labels_mark_omissions(source: Source, items: Iterable[str]) -> bool:
    """Whether every item has a code for omitted, so that booklets' empty cells are none."""
    return all(OMITTED in map(gap_of_label, source.labels.get(n, {}).values()) for n in items)


def credit_of(value: str) -> int:
    """The points of a two-digit credit code, and 0 for any other value."""
    return int(value[0]) % 7 if CREDIT_CODE.fullmatch(value) else 0
