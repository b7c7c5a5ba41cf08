"""Warm's (1989) weighted likelihood estimate of ability."""

import numpy as np

from itemgaps.cores import spread
from itemgaps.data.dataset import Dataset
from itemgaps.data.items import ItemParameters
from itemgaps.models.irt.curves import Curves
from itemgaps.models.kernels.jit import inline, kernel
from itemgaps.models.kernels.simd import aligned_zeros, full, load, store

_SIZE = 112
# The nodes are sinh of these: close together in the population, and out to 30 SDs.
_PLACES = np.linspace(-3.4, 3.4, _SIZE)
_WIDTHS = np.cosh(_PLACES)
_STEP = 1e-3
_NO_INFORMATION = 1e-10
_AT_ONCE = 20_000
_SECONDS_A_RESPONSE = 4e-8


def warm_estimates(data: Dataset, items: ItemParameters) -> tuple[np.ndarray, np.ndarray]:
    """Each person's estimate on one scale, and its standard error 1 / sqrt(I).

    It is the root of l' + J / 2I, with the log-likelihood l, the information I = sum of P'^2 / P
    and J = sum of P' P'' / P. Of several roots it is the one with the highest weighted likelihood.
    A person without a score on an item with parameters has NaN.
    """
    curves, used = Curves.of(items), items.top_scores > 0
    unit = max(np.sqrt(items.variance), 1 / np.median(np.abs(items.a[used])))
    terms = _terms(curves, 2 * unit * np.sinh(_PLACES) + items.mean, unit)
    found = np.full((2, data.n_persons), np.nan)
    responses = data.starts, data.item, data.score, used

    def solve(first: int) -> None:
        last = min(first + _AT_ONCE, data.n_persons)
        _solve(*responses, first, last, terms, np.empty((3, _SIZE)), found)

    firsts = range(0, data.n_persons, _AT_ONCE)
    list(spread(solve, firsts, len(data.score) * _SECONDS_A_RESPONSE))
    places, information = found
    return 2 * unit * np.sinh(places) + items.mean, unit / np.sqrt(information)


def _terms(curves: Curves, nodes: np.ndarray, unit: float) -> np.ndarray:
    """What a response adds to l', to I and to J at each node (item, score, term, node)."""
    chances, logs, _ = curves.at(nodes)
    above, below = (curves.at(nodes + step * unit)[1] for step in (_STEP, -_STEP))
    slope = (above - below) / (2 * _STEP)
    bend = (above - 2 * logs + below) / _STEP**2 + slope**2
    information = np.sum(chances * slope**2, axis=1, keepdims=True)
    skew = np.sum(chances * slope * bend, axis=1, keepdims=True)
    terms = aligned_zeros((slope[:, :, 0].size, 3 * _SIZE)).reshape(*slope.shape[:2], 3, _SIZE)
    return np.stack(np.broadcast_arrays(slope, information, skew), 2, out=terms)


@kernel
def _solve(
    starts: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    used: np.ndarray,
    first: int,
    last: int,
    terms: np.ndarray,
    sums: np.ndarray,
    found: np.ndarray,
) -> None:
    """Fill `found` with the place of each person's root, and the information there."""
    for i in range(first, last):
        for q in range(0, 3 * _SIZE, 48):
            whole = full(0.0, 48)
            for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                if score[r] >= 0 and used[np.uint64(item[r])]:
                    whole += load(terms, (item[r] * terms.shape[1] + score[r]) * 3 * _SIZE + q, 48)
            store(sums, q, whole)
        for q in range(_SIZE):
            sums[1, q] += _NO_INFORMATION
            sums[0, q] += sums[2, q] / (2 * sums[1, q])
        before = _highest_root(sums[0])
        if before >= 0:
            found[0, i], found[1, i] = _interpolated(sums[0], sums[1], before)


@inline
def _highest_root(equation: np.ndarray) -> int:
    """The node before the highest peak of the equation's integral, or -1 if it has none."""
    before, height, highest = -1, 0.0, -np.inf
    for q in range(_SIZE - 1):
        height += equation[q] * _WIDTHS[q]
        if equation[q] > 0 and equation[q + 1] <= 0 and height > highest:
            before, highest = q, height
    return before


@inline
def _interpolated(
    equation: np.ndarray, information: np.ndarray, before: int
) -> tuple[float, float]:
    """The root's place and the information there, from cubics through the four nearest nodes."""
    q = min(max(before - 1, 0), _SIZE - 4)
    root, step = before - q + 0.5, 0.25
    for _ in range(20):
        value = _cubic(equation[q], equation[q + 1], equation[q + 2], equation[q + 3], root)
        root, step = root + (step if value > 0 else -step), step / 2
    a, b, c, d = information[q], information[q + 1], information[q + 2], information[q + 3]
    log = _cubic(np.log(a), np.log(b), np.log(c), np.log(d), root)
    return _PLACES[q] + root * (_PLACES[1] - _PLACES[0]), np.exp(log)


@inline
def _cubic(a: float, b: float, c: float, d: float, x: float) -> float:
    """At x, the cubic with these values at 0, 1, 2 and 3, by Newton's differences."""
    second, third = c - 2 * b + a, d - 3 * c + 3 * b - a
    return a + x * (b - a + (x - 1) * (second / 2 + (x - 2) * (third / 6)))
