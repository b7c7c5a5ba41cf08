"""Arithmetic on vectors, for kernels. numpy's own spelling takes many times as long to compile."""

import numpy as np

from itemgaps.models.kernels.jit import subroutine


@subroutine
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@subroutine
def add_scaled(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@subroutine
def largest_size(values: np.ndarray) -> float:
    """The largest absolute value."""
    largest = 0.0
    for i in range(len(values)):
        largest = max(largest, abs(values[i]))
    return largest
