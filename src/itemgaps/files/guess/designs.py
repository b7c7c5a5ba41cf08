"""Whether empty cells follow a booklet design, and which columns explain it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from itemgaps.data.grouped import blocks
from itemgaps.files.cells import crossed
from itemgaps.files.guess.names import BOOKLET, SAMPLE_ROWS, named

# The answers that must be lacking throughout a booklet, another group or the whole file. A class
# may well skip a hard item together, so the bar rises as a design gets less likely.
_FEWEST_IN_A_BOOKLET, _FEWEST_IN_A_GROUP, FEWEST_IN_A_FILE = 10, 20, 100
_FEWEST_PERSONS = 5  # with and without a gap in an item
_BLOCK_CORRELATION = 0.7
_WITHOUT_EXCEPTIONS, _EXCHANGE = 0.95, 0.25  # correlations
_USUAL_SHARE = 0.4
_MOST_FORM_LENGTHS = 3
_SAMPLE_ITEMS = 600
_SURPRISE = 10  # minus the log of a chance too small to believe
_MOST_BLANK = 0.25


Groupings: TypeAlias = Mapping[str, Callable[[], np.ndarray]]
"""By column, what reads each person's group, from 1 on. In a column without groups all have 0."""


def among(groups: Groupings, persons: slice | np.ndarray) -> Groupings:
    return {name: partial(lambda read: read()[persons], read) for name, read in groups.items()}


def as_bits(cells: np.ndarray) -> np.ndarray:
    """Each row of truth values in words of 64."""
    packed = np.packbits(cells, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def _unpacked(bits: np.ndarray, count: int | None = None) -> np.ndarray:
    return np.unpackbits(bits.view(np.uint8), axis=1, count=count).view(bool)


class Cells(NamedTuple):
    """Persons x items, `as_bits`: the cells that are empty, and those with a response."""

    empty: np.ndarray
    filled: np.ndarray
    n_items: int


def design_columns(cells: Cells, booklet: np.ndarray, groups: Groupings) -> list[str] | None:
    """The `groups` of persons that explain a design in the empty cells, beyond the `booklet`.

    The list is empty for a design that no column explains, and None stands for no design.
    """
    answered, gappy = np.any(cells.filled, axis=1), np.any(cells.empty, axis=1)
    if not answered.all():
        if (untested := _untested(answered, gappy, booklet, groups)) is not None:
            return untested
        cells = Cells(cells.empty[answered], cells.filled[answered], cells.n_items)
        booklet, groups = booklet[answered], among(groups, answered)
    found: list[str] = []
    while (unexplained := cells.empty & _any_within(cells.filled, booklet)[booklet]).any():
        free = {name: read for name, read in groups.items() if name not in found}
        best = _best(free, partial(_explained, cells._replace(empty=unexplained), booklet))
        if best is None:
            if not _largest_has_blocks(cells, booklet):
                break
            if (best := _first_booklet(free)) is None:
                return []
        found.append(best)
        booklet = crossed(booklet, groups[best]())
    return found or None


def _best(groups: Groupings, merit: Callable[[str, np.ndarray], int]) -> str | None:
    """The column with the most merit, if any has some. One that is named a booklet comes first."""
    booklets = named(BOOKLET, groups)
    for names in (booklets, [name for name in groups if name not in booklets]):
        merits = {name: merit(name, groups[name]()) for name in names}
        if any(merits.values()):
            return max(merits, key=merits.__getitem__)
    return None


def _first_booklet(groups: Groupings) -> str | None:
    return next((name for name in named(BOOKLET, groups) if groups[name]().any()), None)


def _explained(cells: Cells, booklet: np.ndarray, name: str, codes: np.ndarray) -> int:
    """How many empty cells a column explains, alone or with ids that restart in each booklet."""
    if not codes.any():
        return 0
    fewest = _FEWEST_IN_A_BOOKLET if BOOKLET.fullmatch(name) else _FEWEST_IN_A_GROUP
    if (alone := _lacking(cells, codes, fewest)) or not booklet.any():
        return alone
    return _lacking(cells, (crossed(booklet, codes) + 1) * (codes > 0), fewest)


def _untested(
    answered: np.ndarray, empty: np.ndarray, booklet: np.ndarray, groups: Groupings
) -> list[str] | None:
    """`design_columns` for persons who have none of the items, as if these are one block of many.

    A few were absent or left the test blank. A whole group, or a quarter of all, was not given it.
    """
    given = (answered | empty) & (np.bincount(booklet, answered) > 0)[booklet]
    blank = given & ~answered
    if blank.sum() < _FEWEST_IN_A_BOOKLET:
        return None
    chance = blank.sum() / given.sum()

    def explained(_: str, codes: np.ndarray) -> int:
        blanks = np.bincount(codes, blank)
        whole = (np.bincount(codes, answered) == 0) & (blanks >= _FEWEST_IN_A_BOOKLET)
        whole &= -blanks * np.log(chance) >= _SURPRISE + np.log(len(blanks))
        return int(blanks[1:][whole[1:]].sum())

    if best := _best(groups, explained):
        return [best]
    many = chance >= _MOST_BLANK and blank.sum() >= _FEWEST_IN_A_GROUP
    return list(filter(None, [_first_booklet(groups)])) if many else None


def _largest_has_blocks(cells: Cells, booklet: np.ndarray) -> bool:
    persons = np.flatnonzero(booklet == np.bincount(booklet).argmax())
    persons = persons[:: -(-len(persons) // SAMPLE_ROWS)]
    empty, filled = cells.empty[persons], cells.filled[persons]
    items = np.flatnonzero(_unpacked(np.bitwise_or.reduce(filled)[None]))[:_SAMPLE_ITEMS]
    return _in_blocks(*(_unpacked(bits, items[-1] + 1)[:, items] for bits in (empty, filled)))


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


def _sum_within(bits: np.ndarray, codes: np.ndarray, n_items: int) -> np.ndarray:
    order, starts = _sorted_groups(codes)
    sums = np.zeros((len(starts), n_items), dtype=np.int32)
    for own, persons in zip(sums, np.split(order, starts[1:]), strict=True):
        for block in blocks(len(persons), n_items):
            own += _unpacked(bits[persons[block]], n_items).sum(axis=0, dtype=np.int32)
    return sums


def _lacking(cells: Cells, codes: np.ndarray, fewest: int) -> int:
    """How many cells are in items that a whole group lacks, against all odds. Group 0 is none.

    A person of the group would answer as often as the others do, or less often if the group skips
    more of the other items too. The odds must hold for all the groups and items looked at.
    """
    empty, filled, n_items = cells
    large = np.bincount(codes) >= fewest
    large[0] = False
    if not (_any_within(empty, codes) & ~_any_within(filled, codes))[large].any():
        return 0
    gaps, answers = _sum_within(empty, codes, n_items), _sum_within(filled, codes, n_items)
    lacks = (answers == 0) & large[:, None]
    given = (gaps + answers) * ~lacks
    rate = answers.sum(axis=0) / given.sum(axis=0).clip(1)
    diligence = answers.sum(axis=1) / (given @ rate).clip(1)
    chance = np.outer(diligence.clip(max=1), rate)
    surprise = -gaps * np.log1p(-chance.clip(max=0.9))
    sure = (gaps * chance >= fewest) & (surprise >= _SURPRISE + np.log(lacks.size))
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
