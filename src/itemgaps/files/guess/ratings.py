"""Which items hold ratings or partial credit, and where each one's scale begins and ends."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from itemgaps.wording import some

MOST_CATEGORIES = 11
_WHOLE = re.compile(r"-?[0-9]{1,2}")
_NO_RATING = re.compile(r"^[a-h]\W*$|know|refus|no opinion|prefer not|can.?t say", re.IGNORECASE)
# A value that this many persons chose is no thinning tail: its neighbour would have been seen too.
_COMMON = 10
# A slip is this many times rarer than the value next to it, in items like its own or in its own.
_RARER, _RARER_IN_ITS_ITEM = 50, 100

_Counts = Mapping[int, int]


class Rating(NamedTuple):
    """How often an item holds each value of its scale, which begins at `lowest`."""

    counts: _Counts
    lowest: int

    @property
    def highest(self) -> int:
        return max(self.counts)

    @property
    def scores(self) -> dict[str, int]:
        return {str(value): value - self.lowest for value in self.counts}


def find_ratings(
    answers: Mapping[str, Mapping[str, int]],
    labels: Mapping[str, Mapping[str, str]],
    confirmed: Collection[str],
) -> dict[str, Rating]:
    """The items whose values are whole numbers from 0 or 1 up, or around 0, less detached values.

    Two values alone are no scale: 1 and 2 may be yes and no, or wrong and right.
    """
    if all(texts.keys() <= {"0", "1"} for texts in answers.values()):
        return {}
    sure = {int(value) for value in confirmed}
    numbers = {item: _numbers(texts, labels[item]) for item, texts in answers.items()}
    scale = _pooled_scale(numbers.values(), sure)
    items = {item: _attached(counts, scale, sure) for item, counts in numbers.items()}
    spans = Counter((min(counts), max(counts)) for counts in items.values() if counts)
    if len({value for counts in items.values() for value in counts}) < 3 and not sure:
        return {}
    ratings = {item: Rating(own, _lowest(own, spans)) for item, own in items.items() if own}
    origins = {r.lowest for r in ratings.values() if r.highest - r.lowest > 1} | {0}
    return {
        item: rating
        for item, rating in ratings.items()
        if rating.lowest in origins and rating.highest - rating.lowest < MOST_CATEGORIES
    }


def _numbers(texts: Mapping[str, int], labels: Mapping[str, str]) -> _Counts:
    """The whole numbers, but for those labelled as an option of a question or as "don't know"."""
    return {
        int(text): n
        for text, n in texts.items()
        if _WHOLE.fullmatch(text) and not _NO_RATING.search(labels.get(text, ""))
    }


def _pooled_scale(items: Collection[_Counts], sure: set[int]) -> set[int]:
    """The unbroken run of values that holds the most answers, down to 1 at least.

    Negative values are codes, unless most items that hold one reach as far above 0 as the run does
    below it, and that is at least 2.
    """
    totals: Counter[int] = Counter()
    for counts in items:
        totals.update(counts)
    places = enumerate(sorted(totals))
    runs = [[value for _, value in run] for _, run in groupby(places, lambda p: p[1] - p[0])]
    run = max(runs, key=lambda run: sum(map(totals.__getitem__, run)), default=[0])
    reach = [max(counts) >= 2 for counts in items if min(counts, default=0) < 0]
    around_zero = run[0] <= -2 and -run[0] in run and 2 * sum(reach) > len(reach)
    first = run[0] if around_zero else min(max(run[0], 0), 1)
    return {*range(first, run[-1] + 1), *sure}


def _attached(counts: _Counts, scale: set[int], sure: set[int]) -> _Counts:
    """The item's values on the scale. Beside items up to 10, its own 8 or 9 may still be a code,
    and so may whatever stands apart from its 0 and 1."""
    values = sorted(counts.keys() & scale)
    for below, above in list(pairwise(values))[-2:]:
        like_a_code = (values[0], below) == (0, 1) or (above in (8, 9) and values[-1] <= 9)
        if like_a_code and (above - below - 1) * counts[below] >= _COMMON:
            values = [value for value in values if value <= below or value in sure]
            break
    return {value: counts[value] for value in values}


def _lowest(counts: _Counts, spans: Counter[tuple[int, int]]) -> int:
    """Where an item's scale begins. Nobody may have chosen its first values, so it joins the
    commonest of the `spans` that it fits into, and rather one that ends where it does."""
    low, high = min(counts), max(counts)
    if low < 0:
        return low if low == -high and counts[low] >= _COMMON else min(spans)[0]
    if high <= 1 and (low == 0 or (0, 1) in spans):
        return 0
    if low <= 1 and counts[low] >= _COMMON:
        return low
    fitting = [span for span in spans if span[0] <= min(low, 1) and span[1] >= high]
    first, _ = max(fitting, key=lambda s: (s[1] == high, spans[s], -s[0]), default=(1, high))
    return min(spans)[0] if first < 0 else first


def stray_value(ratings: Mapping[str, Rating]) -> tuple[str, int] | None:
    """An item and a value at an end of its scale that is too rare to be taken on trust."""
    kinds = defaultdict(list)
    for item, rating in ratings.items():
        kinds[rating.lowest, rating.highest].append(item)
    for (lowest, highest), items in kinds.items():
        if highest - lowest < 2:
            continue
        alike = [r for r in ratings.values() if r.highest - r.lowest <= 2 * (highest - lowest)]
        if _is_rare(highest, highest - 1, [r.counts for r in alike if r.lowest == lowest]):
            return items[0], highest
        rated = [r.counts for r in alike if r.highest == highest]
        if lowest == 0 and highest > 3 and _is_rare(0, 1, rated):
            return next(item for item in items if 0 in ratings[item].counts), 0
        for item in items if (lowest, highest) == (0, 2) else ():
            counts = ratings[item].counts
            if counts[2] * _RARER_IN_ITS_ITEM < counts.get(1, 0):
                return item, 2
    return None


def _is_rare(value: int, neighbour: int, items: Collection[_Counts]) -> bool:
    """Whether no item holds the value regularly, and all together far less often than the next."""
    if any(own.get(value, 0) >= max(3, sum(own.values()) / _RARER) for own in items):
        return False
    total, beside = (sum(own.get(v, 0) for own in items) for v in (value, neighbour))
    return 0 < total * _RARER < beside


def range_notes(ratings: Mapping[str, Rating]) -> Iterator[str]:
    """The values that were taken as ratings, which a test's raw answers would pass for too."""
    by_origin = defaultdict(list)
    for item, rating in ratings.items():
        by_origin[rating.lowest].append(item)
    for lowest, items in by_origin.items():
        if lowest:
            highest = max(ratings[item].highest for item in items)
            yield f"Taken as ratings from {lowest} to {highest}: {some(items, 5)}."
