"""Warm's (1989) weighted likelihood estimate of ability."""

import numpy as np
from numpy.polynomial import polynomial
from scipy.sparse import csr_array

from itemgaps.data.dataset import Dataset
from itemgaps.data.items import ItemParameters
from itemgaps.models.irt.curves import Curves

# The nodes are sinh of these: close together in the population, and out to 30 SDs.
_PLACES = np.linspace(-3.4, 3.4, 112)
_STEP = 1e-3
_NO_INFORMATION = 1e-10
_AT_ONCE = 1024
_CUBIC = np.linalg.inv(polynomial.polyvander(np.arange(4.0), 3))


def warm_estimates(data: Dataset, items: ItemParameters) -> tuple[np.ndarray, np.ndarray]:
    """Each person's estimate on one scale, and its standard error 1 / sqrt(I).

    It is the root of l' + J / 2I, with the log-likelihood l, the information I = sum of P'^2 / P
    and J = sum of P' P'' / P. Of several roots it is the one with the highest weighted likelihood.
    A person without a score on an item with parameters has NaN.
    """
    curves, used = Curves.of(items), items.top_scores > 0
    unit = max(np.sqrt(items.variance), 1 / np.median(np.abs(items.a[used])))
    terms = _terms(curves, 2 * unit * np.sinh(_PLACES) + items.mean, unit)
    scored = data.select(data.observed & used[data.item])
    responses = scored.person, scored.item * curves.n_scores + scored.score
    given = csr_array((np.ones(len(scored.score)), responses), (data.n_persons, len(terms)))
    batches = (given[first : first + _AT_ONCE] for first in range(0, data.n_persons, _AT_ONCE))
    places, information = np.hstack([_solve(*np.hsplit(batch @ terms, 3)) for batch in batches])
    return 2 * unit * np.sinh(places) + items.mean, unit / np.sqrt(information)


def _terms(curves: Curves, nodes: np.ndarray, unit: float) -> np.ndarray:
    """What a response adds to l', to I and to J at each node (item and score, term and node)."""
    chances, logs, _ = curves.at(nodes)
    above, below = (curves.at(nodes + step * unit)[1] for step in (_STEP, -_STEP))
    slope = (above - below) / (2 * _STEP)
    bend = (above - 2 * logs + below) / _STEP**2 + slope**2
    information = np.sum(chances * slope**2, axis=1, keepdims=True)
    skew = np.sum(chances * slope * bend, axis=1, keepdims=True)
    return np.stack(np.broadcast_arrays(slope, information, skew), 2).reshape(-1, 3 * len(nodes))


def _solve(slope: np.ndarray, information: np.ndarray, skew: np.ndarray) -> np.ndarray:
    """The root's place and the information there, from cubics through the four nearest nodes."""
    information = information + _NO_INFORMATION
    equation = slope + skew / (2 * information)
    height = np.cumsum(equation * np.cosh(_PLACES), axis=1)[:, :-1]
    crosses = (equation[:, :-1] > 0) & (equation[:, 1:] <= 0)
    before = np.where(crosses, height, -np.inf).argmax(axis=1)
    first = np.clip(before - 1, 0, len(_PLACES) - 4)
    nearest = np.arange(len(first)), first + np.arange(4)[:, None]
    cubic, root = _CUBIC @ equation[nearest], before - first + 0.5
    for halving in range(2, 22):
        root += np.sign(polynomial.polyval(root, cubic, tensor=False)) / 2**halving
    logs = polynomial.polyval(root, _CUBIC @ np.log(information[nearest]), tensor=False)
    places = _PLACES[first] + root * (_PLACES[1] - _PLACES[0])
    return np.where(crosses.any(axis=1), [places, np.exp(logs)], np.nan)
