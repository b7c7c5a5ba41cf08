"""Which items go together, from the correlations of the observed scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from itemgaps.data.dataset import Dataset, Factor
from itemgaps.data.grouped import blocks
from itemgaps.data.residuals import item_means
from itemgaps.limits import check_size

MOST_ITEMS = 2000
MOST_FACTORS = 30
# Eigenvalues of the correlations that are left: below these, no factor or scale is worth having.
_SMALLEST_FACTOR, _SMALLEST_SCALE = 0.3, 0.6
_MOST_EXPLAINED = 0.9
_FEW_REVERSED = 0.05
_MINOR_FACTOR = 0.27  # of the first; reading passages give up to .24, scales correlated at .5 .33
_DENSE = 0.1  # the share of answered pairs from which whole matrices are quicker
_ROUNDS = 12
_RIDGE = 2.0  # in persons
_CLEARLY = 3.0  # standard errors


class Correlations(NamedTuple):
    """Items by items: the correlations, and the persons who answered both. Diagonals are 0."""

    values: np.ndarray
    pairs: np.ndarray

    @classmethod
    def of(cls, data: Dataset) -> Correlations:
        check_size(data.n_items, MOST_ITEMS, "items to correlate", "Take one test at a time.")
        means, starts, sums = item_means(data), data.starts, np.zeros((3, *[data.n_items] * 2))
        dense = bool(np.count_nonzero(data.observed) > _DENSE * data.n_persons * data.n_items)
        for persons in blocks(data.n_persons, min(data.n_items, 200) if dense else 10):
            rows = np.arange(starts[persons.start], starts[persons.stop])
            seen = data.select(rows[data.score[rows] >= 0])
            centred = seen.score - means[seen.item]
            sums += _products(seen.person - persons.start, seen.item, centred, data.n_items, dense)
        pairs, spread, products = sums
        np.fill_diagonal(pairs, 0)
        values = products / np.sqrt(spread * spread.T).clip(min=1e-12)
        return cls(np.where(pairs > 0, values, 0.0), pairs)


def _products(
    person: np.ndarray, item: np.ndarray, centred: np.ndarray, n_items: int, dense: bool
) -> list[np.ndarray]:
    """Over the persons who answered both items: their number, squares and products."""
    shape, powers = (person.max(initial=0) + 1, n_items), (np.ones(len(item)), centred, centred**2)
    if dense:
        cells, size = person * np.intp(n_items) + item, shape[0] * n_items
        ones, scores, squares = (np.bincount(cells, own, size).reshape(shape) for own in powers)
        return [ones.T @ ones, squares.T @ ones, scores.T @ scores]
    from scipy import sparse  # slow to import

    ones, scores, squares = (sparse.csr_array((own, (person, item)), shape) for own in powers)
    return [own.toarray() for own in (ones.T @ ones, squares.T @ ones, scores.T @ scores)]


def scale_members(data: Dataset) -> np.ndarray:
    """Named scales by items: whether the item belongs to the scale."""
    if data.scale is None:
        return np.zeros((0, data.n_items), dtype=bool)
    members = data.scale.codes == np.arange(len(data.scale.levels))[:, None]
    return members[members.any(axis=1)]


def rough_loadings(
    correlations: Correlations, members: np.ndarray, smallest: float = _SMALLEST_FACTOR
) -> np.ndarray:
    """Factors by items: one that starts from each scale's `members`, and then further ones.

    Those are added until the correlations that are left could be noise. The last is the first one
    that could, so that a scale which a small sample only hints at has a place.
    """
    n_items = len(correlations.pairs)
    loadings = np.zeros((0, n_items))
    for own in members:
        loadings = np.vstack([loadings, _next_factor(correlations, loadings, own)[0]])
    everything = np.ones(n_items, dtype=bool)
    for _ in range(min(max(n_items // 2, 1), MOST_FACTORS)):
        loadings = _refitted(correlations, loadings)
        factor, beyond_noise = _next_factor(correlations, loadings, everything)
        loadings = np.vstack([loadings, factor])
        if not beyond_noise or factor @ factor < smallest:
            break
    return loadings


def _next_factor(
    correlations: Correlations, loadings: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The leading component of what the loadings leave of the `items`' correlations, and whether
    it passes the largest eigenvalue of noise, 2 sqrt(partners) (Wigner's semicircle)."""
    values, pairs = (matrix[np.ix_(items, items)] for matrix in correlations)
    own = loadings[:, items]
    noise = np.sqrt(1 - (own**2).sum(axis=0) / 2)
    residuals = values - own.T @ own
    last = [len(pairs) - 1] * 2
    standardised = np.sqrt(pairs) * residuals / np.outer(noise, noise)
    [largest], vectors = linalg.eigh(standardised, subset_by_index=last)
    vector, shares = vectors[:, 0], vectors[:, 0] ** 2
    size = vector @ (pairs * residuals) @ vector / max(shares @ pairs @ shares, 1e-12)
    factor = np.zeros(len(items))
    factor[items] = (vector * np.sqrt(max(size, 0.0))).clip(-0.7, 0.7)
    return factor, bool(largest > 2 * np.sqrt(shares @ (pairs > 0).sum(axis=1)))


def _refitted(correlations: Correlations, loadings: np.ndarray) -> np.ndarray:
    """Least squares on the correlations, weighted by their persons (minres; Harman and Jones 1966).

    Each round moves every item halfway to its best loadings given those of the others.
    """
    values, pairs = correlations
    count, weighted = len(loadings), pairs * values
    for _ in range(_ROUNDS if count else 0):
        products = (loadings[:, None] * loadings).reshape(count**2, -1)
        gram = (pairs @ products.T).reshape(-1, count, count) + _RIDGE * np.eye(count)
        best = np.linalg.solve(gram, (loadings @ weighted).T[:, :, None])[:, :, 0].T
        loadings = within_bounds((loadings + best) / 2)
    return loadings


def within_bounds(loadings: np.ndarray) -> np.ndarray:
    """The loadings, shortened where they would leave an item no variance of its own."""
    return loadings / np.sqrt(((loadings**2).sum(axis=0) / _MOST_EXPLAINED).clip(min=1))


def find_scales(data: Dataset) -> Factor:
    """Each item's scale: the factor on which it loads most, once they are rotated by varimax.

    A scale is named after its first item, as in "Q1+".
    """
    unnamed = np.zeros((0, data.n_items), dtype=bool)
    loadings = rough_loadings(Correlations.of(data), unnamed, _SMALLEST_SCALE)
    strongest = np.abs(varimax(loadings[: max(len(loadings) - 1, 1)])).argmax(axis=0)
    _, firsts, found = np.unique(strongest, return_index=True, return_inverse=True)
    codes = np.argsort(np.argsort(firsts))[found].astype(np.int32)
    return Factor(codes, tuple(f"{name}+" for name in data.item_names[np.sort(firsts)]))


def is_one_trait(data: Dataset) -> bool:
    """Whether the items, or those of each named scale, rise together as a test's do.

    One wrong key, or the small factors of reading passages, do not count against that.
    """
    correlations, unnamed = Correlations.of(data), np.zeros((0, data.n_items), dtype=bool)
    loadings = rough_loadings(correlations, unnamed, _SMALLEST_SCALE)[:-1]
    if not len(loadings):
        return True
    first, second = np.append(linalg.svdvals(loadings) ** 2, 0.0)[:2]
    noise = _CLEARLY * np.sqrt(data.n_items / correlations.pairs[correlations.pairs > 0].mean())
    if first > noise and _reversed(data, correlations).sum() > max(1, _FEW_REVERSED * data.n_items):
        return False
    return data.scale is not None or bool(second < max(_MINOR_FACTOR * first, noise))


def varimax(loadings: np.ndarray) -> np.ndarray:
    """The rotation that maximises the variance of the squared loadings (Kaiser 1958)."""
    rotated = loadings
    for _ in range(100):
        slope = rotated**3 - rotated * (rotated**2).mean(axis=1, keepdims=True)
        left, _, right = np.linalg.svd(slope @ loadings.T)
        rotated = left @ right @ loadings
    return rotated


def reversed_items(data: Dataset) -> np.ndarray:
    """True for the items that run against most others of their scale, if one does so clearly."""
    return _reversed(data, Correlations.of(data))


def _reversed(data: Dataset, correlations: Correlations) -> np.ndarray:
    members = scale_members(data)
    against = np.zeros(data.n_items, dtype=bool)
    for own in members if len(members) else [~against]:
        factor, _ = _next_factor(correlations, np.zeros((0, data.n_items)), own)
        factor *= np.sign(np.sign(factor).sum() or factor[own][0])
        evidence = (correlations.pairs * correlations.values) @ factor
        clear = own & (evidence < -_CLEARLY * np.sqrt(correlations.pairs @ factor**2))
        against |= own & (evidence < 0) & clear.any()
    return against
