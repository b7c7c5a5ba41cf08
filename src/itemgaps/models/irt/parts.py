"""A sum over persons, in parts that several cores can take.

The parts follow from the numbers of persons alone, and are added in order, so the cores do not
change a digit.
"""

from collections.abc import Callable, Sequence

import numpy as np

from itemgaps.cores import Progress, reporting, spread

Part = list[tuple[int, np.ndarray]]
"""Some groups, each with some of its persons."""

_PERSONS_IN_A_PART = 40_000


def divided(members: Sequence[np.ndarray]) -> list[Part]:
    """The members of each group, in parts of about equal size."""
    count = sum(map(len, members))
    size = -(-count // -(-count // _PERSONS_IN_A_PART))
    parts: list[Part] = [[] for _ in range(-(-count // size))]
    before = 0
    for group, persons in enumerate(members):
        while len(persons):
            taken = min(size - before % size, len(persons))
            parts[before // size].append((group, persons[:taken]))
            persons, before = persons[taken:], before + taken
    return parts


def summed(
    work: Callable[[Part], list[np.ndarray]],
    parts: list[Part],
    seconds: float,
    bytes_each: int = 0,
    progress: Progress | None = None,
) -> list[np.ndarray]:
    """The sums of the arrays that `work` gives for each part. The rest is as for `spread`."""
    results = spread(work, parts, seconds * (len(parts) > 1), bytes_each)
    results = reporting(results, len(parts), progress)
    sums = next(results)
    for arrays in results:
        for total, array in zip(sums, arrays, strict=True):
            total += array
    return sums
