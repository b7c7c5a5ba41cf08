"""Sort out the fixed columns: find their centres, and those that are wild or carried."""

import numpy as np

from itemgaps.models.kernels.jit import kernel

# A wider term stays sparse, where a carried one takes a dense column over all levels.
_MOST_CARRIED_WIDTH = 12
# A term is wild where its largest value is more than this many times its typical one.
_WILD = 100
_SAMPLE = 500


@kernel
def centres(value: np.ndarray, first: np.ndarray) -> np.ndarray:
    """What to subtract from each column: its mean, if it is a term that lies far from zero.

    The first term is the intercept, which takes that up.
    """
    shifts = np.zeros(first[-1])
    for t in range(1, len(value)):
        if first[t + 1] - first[t] > 1:
            continue
        total, squares, values = 0.0, 0.0, value[t]
        for i in range(len(values)):
            total += values[i]
            squares += values[i] ** 2
        if total**2 > 0.8 * squares * len(values):
            shifts[first[t]] = total / len(values)
    return shifts


def typical_sizes(value: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the typical size of its term's non-zeros; and which terms are wild.

    The size is the mean absolute value, or the median where outliers would set that.
    """
    sizes, largest = _means_and_largest(value, first)
    wild = np.zeros(len(value), dtype=bool)
    for t, size in enumerate(largest.tolist()):
        if size > 2 * sizes[first[t]] and size > _WILD * (median := _median_size(value[t])):
            sizes[first[t] : first[t + 1]] = median
            wild[t] = True
    return sizes, wild


def _median_size(values: np.ndarray) -> float:
    non_zeros = values[values != 0]
    sample = np.sort(np.abs(non_zeros[:: len(non_zeros) // _SAMPLE + 1]))
    return sample[len(sample) // 2]


@kernel
def _means_and_largest(value: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean size of a term's non-zeros by column, and the largest by term (0 for indicators)."""
    means, largest = np.zeros(first[-1]), np.zeros(len(value))
    for t in range(len(value)):
        total, count, values = 0.0, 0, value[t]
        for i in range(len(values)):
            total += abs(values[i])
            count += values[i] != 0
        means[first[t] : first[t + 1]] = total / max(count, 1)
        if total != count:
            for i in range(len(values)):
                largest[t] = max(largest[t], abs(values[i]))
    return means, largest


@kernel
def cross_product(column: np.ndarray, value: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The lower triangle of X'X."""
    gram = np.zeros((first[-1], first[-1]))
    for t in range(len(value)):
        for s in range(t + 1):
            left, right = value[t], value[s]
            if first[t + 1] - first[t] == 1 and first[s + 1] - first[s] == 1:
                total = 0.0
                for i in range(len(left)):
                    total += left[i] * right[i]
                gram[first[t], first[s]] = total
            else:
                for i in range(len(left)):
                    gram[column[t, i], column[s, i]] += left[i] * right[i]
    return gram


@kernel
def representatives(codes: np.ndarray, n_levels: int) -> np.ndarray:
    """One response of each level, or -1."""
    chosen = np.full(n_levels, -1)
    for i in range(len(codes)):
        chosen[codes[i]] = i
    return chosen


@kernel
def constant_within(codes: np.ndarray, chosen: np.ndarray, values: np.ndarray) -> bool:
    """Whether each response has the value of its level's representative."""
    for i in range(len(codes)):  # noqa: SIM110
        if values[i] != values[np.uint64(chosen[codes[i]])]:
            return False
    return True


@kernel
def term_within(
    codes: np.ndarray, chosen: np.ndarray, column: np.ndarray, value: np.ndarray, width: int
) -> bool:
    """Whether a term of `width` columns is constant within the levels of a factor."""
    return constant_within(codes, chosen, value) and (
        width == 1 or constant_within(codes, chosen, column)
    )


@kernel
def carry(
    column: np.ndarray,
    value: np.ndarray,
    first: np.ndarray,
    wild: np.ndarray,
    codes: np.ndarray,
    chosen: np.ndarray,
    first_level: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that are constant within a factor, by level, and which columns they are.

    A wild term is not carried: its information would be a difference of two huge numbers.
    """
    carried = np.zeros((min(first[-1], _MOST_CARRIED_WIDTH * len(value)), first_level[-1]))
    is_carried, count = np.zeros(first[-1], dtype=np.bool_), 0
    for t in range(len(value)):
        width = first[t + 1] - first[t]
        if wild[t] or width > _MOST_CARRIED_WIDTH:
            continue
        for k in range(len(codes)):
            own = chosen[first_level[k] : first_level[k + 1]]
            if term_within(codes[k], own, column[t], value[t], width):
                for j, i in enumerate(own):
                    if i >= 0:
                        carried[count + column[t, i] - first[t], first_level[k] + j] = value[t, i]
                is_carried[first[t] : first[t + 1]] = True
                count += width
                break
    return carried[:count], is_carried
