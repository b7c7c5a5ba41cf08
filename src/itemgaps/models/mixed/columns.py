"""Make the fixed columns well conditioned: centre them, and find those that are aliased."""

import numpy as np

from itemgaps.models.jit import kernel

# A column is aliased where the earlier ones leave less than this share of its sum of squares.
_ALIASED = 1e-11


@kernel
def centre(value: np.ndarray, first: np.ndarray, intercept: int) -> np.ndarray:
    """Subtract its mean from each one-column term that lies far from zero; return the shifts."""
    shifts = np.zeros(first[-1])
    for t in range(len(value)):
        if t == intercept or first[t + 1] - first[t] > 1:
            continue
        total, squares, values = 0.0, 0.0, value[t]
        for i in range(len(values)):
            total += values[i]
            squares += values[i] ** 2
        if total**2 > 0.8 * squares * len(values):
            shifts[first[t]] = total / len(values)
            for i in range(len(values)):
                values[i] -= shifts[first[t]]
    return shifts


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
def independent(gram: np.ndarray, shifts: np.ndarray, n: int) -> np.ndarray:
    """True for each column that the earlier ones do not span, as lme4 chooses. Overwrites `gram`."""
    kept = np.zeros(len(gram), dtype=np.bool_)
    for a in range(len(gram)):
        row = gram[a]
        rounding = 1e-24 * n * shifts[a] ** 2  # all that centring leaves of a constant
        least = _ALIASED * row[a] + rounding
        for b in range(a + 1):
            rest, other = row[b], gram[b]
            for c in range(b):
                rest -= row[c] * other[c]
            if b < a:
                row[b] = rest / other[b] if kept[b] else 0.0
            else:
                kept[a], row[a] = rest > least, np.sqrt(abs(rest))
    return kept
