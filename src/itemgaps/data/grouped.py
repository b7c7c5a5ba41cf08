"""Values in groups that are numbered from 0: their means, their rows, and whether they nest."""

import numpy as np

_BLOCK_CELLS = 1 << 19


def blocks(rows: int, width: int = 1) -> list[slice]:
    """Runs of rows whose temporary arrays stay small enough for the processor's cache."""
    size = max(_BLOCK_CELLS // max(width, 1), 1)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def totals(group: np.ndarray, count: int, values: np.ndarray | None = None) -> np.ndarray:
    """`np.bincount` without its copies of the whole arrays, which take 8 bytes an entry each."""
    found = np.zeros(count, dtype=np.intp if values is None else float)
    for block in blocks(len(group)):
        first = int(group[block].min())
        part = np.bincount(group[block] - first, None if values is None else values[block])
        found[first : first + len(part)] += part
    return found


def ratio(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """The quotients where the divisor is positive."""
    positive = below > 0
    return np.where(positive, above / np.where(positive, below, 1.0), otherwise)


def group_means(
    group: np.ndarray,
    values: np.ndarray,
    count: int = 0,
    *,
    weights: np.ndarray | None = None,
    empty: float = np.nan,
) -> np.ndarray:
    """The mean in each of at least `count` groups, or `empty` for one without members."""
    sums = np.bincount(group, values if weights is None else weights * values, count)
    return ratio(sums, np.bincount(group, weights, count), empty)


def within_groups(
    group: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The values less their groups' means."""
    return values - group_means(group, values, weights=weights, empty=0.0)[group]


def rows_by_group(group: np.ndarray, count: int = 0) -> list[np.ndarray]:
    """The positions of the members of each of at least `count` groups, in rising order."""
    ends = np.bincount(group, minlength=count).cumsum()
    return np.split(np.argsort(group, kind="stable"), ends[:-1])


def mid_ranks(sizes: np.ndarray) -> np.ndarray:
    """For groups in rising order, how many members lie below the middle of each."""
    return sizes.cumsum() - sizes / 2


def shared_values(group: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """Each group's value if all its members have the same, as a school's have one country."""
    shared = np.zeros(int(group.max(initial=-1)) + 1, dtype=values.dtype)
    shared[group] = values
    return shared if np.array_equal(shared[group], values) else None
