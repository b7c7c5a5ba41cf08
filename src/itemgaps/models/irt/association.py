"""How items go together, and with groups, from the responses alone and without a model."""

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.grouped import group_means, within_groups
from itemgaps.models.chi_squared import as_normal
from itemgaps.models.kernels.jit import kernel

_PERSONS_PER_PATTERN = 10
# So many responses, and the z that is beyond chance in them. The first look only saves time.
_LOOKS = (5_000, 6.0), (200_000, 3.0)


def are_unrelated(data: Dataset, items: np.ndarray, may_reverse: bool = True) -> bool:
    """Whether the covariances of the `items` (a mask) are no more than chance would make them.

    Their sum shows a weak common ability, and their squares one that some items reverse.
    """
    for count, most in _LOOKS:
        look = _residuals(data, items, count)
        if _sum_of_covariances(*look) > most:
            return False
        if may_reverse and _squared_covariances(*look) > most:
            return False
    return True


def _residuals(
    data: Dataset, items: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first scores less their items' means, with the person and item of each."""
    end, rows = count, np.zeros(0, dtype=np.intp)
    while len(rows) < count and end < 2 * len(data.score) + count:
        end *= 2
        rows = np.flatnonzero((data.score[:end] >= 0) & items[data.item[:end]])[:count]
    person, item, score = data.person[rows], data.item[rows], data.score[rows]
    return within_groups(item, score), person, item


def _sum_of_covariances(residuals: np.ndarray, person: np.ndarray, item: np.ndarray) -> float:
    """As a z statistic: the products of each person's residuals, over their SD under chance."""
    squares = residuals**2
    first, second, fourth = (np.bincount(person, own) for own in (residuals, squares, squares**2))
    return float(np.sum(first**2 - second) / np.sqrt(2 * np.sum(second**2 - fourth) + 1e-9))


def _squared_covariances(residuals: np.ndarray, person: np.ndarray, item: np.ndarray) -> float:
    """As a z statistic: the chi-square of all pairs of items."""
    from scipy import sparse  # slow to import, and most tests are settled without it

    squares = group_means(item, residuals**2)
    matrices = (sparse.csr_array((own, (person, item))) for own in (residuals, squares[item]))
    products, variances = (sparse.triu(own.T @ own, 1).tocsr() for own in matrices)
    pairs = max(variances.nnz, 1)
    variances.data = 1 / variances.data
    return as_normal(float(products.power(2).multiply(variances).sum()), pairs)


def items_given(data: Dataset, levels: np.ndarray, count: int) -> np.ndarray:
    """The number of responses of each of `count` levels to each item. Level -1 is none."""
    given = np.zeros((count, data.n_items), dtype=np.int64)
    _count_given(data.starts, data.item, levels.astype(np.int64, copy=False), given)
    return given


@kernel
def _count_given(
    starts: np.ndarray, item: np.ndarray, levels: np.ndarray, given: np.ndarray
) -> None:
    for i in range(len(levels)):
        if levels[i] >= 0:
            for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                given[np.uint64(levels[i]), np.uint64(item[r])] += 1


def determining(data: Dataset, item: int) -> list[int]:
    """A few items of which this one is a function, found by forward selection; or none."""
    target, candidates, scores = _beside(data, item)
    chosen: list[int] = []
    while (unexplained := _impurity(scores[:, chosen], target)) > 0:
        left = [_impurity(scores[:, [*chosen, k]], target) for k in range(len(candidates))]
        if min(left, default=unexplained) >= unexplained:
            return []
        chosen.append(int(np.argmin(left)))
        # Enough items tell all persons apart, and then determine anything.
        if len(np.unique(scores[:, chosen], axis=0)) * _PERSONS_PER_PATTERN > len(target):
            return []
    for k in list(chosen):
        if _impurity(scores[:, [other for other in chosen if other != k]], target) == 0:
            chosen.remove(k)
    return sorted(candidates[chosen])


def _beside(data: Dataset, item: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to 2,000 persons' scores on an item, the items that most of them have too, and their
    scores on those (person, item)."""
    own = np.flatnonzero((data.item == item) & data.observed)[:2000]
    persons = data.person[own]
    others = data.select(np.isin(data.person, persons) & (data.item != item) & data.observed)
    candidates = np.flatnonzero(2 * np.bincount(others.item) > len(persons))
    others = others.select(np.isin(others.item, candidates))
    scores = np.full((len(persons), len(candidates)), -1)
    rows = np.searchsorted(persons, others.person)
    scores[rows, np.searchsorted(candidates, others.item)] = others.score
    return data.score[own], candidates, scores


def _impurity(scores: np.ndarray, target: np.ndarray) -> float:
    """The squared deviations of `target` from its mean among the persons with the same scores."""
    pattern = np.zeros(len(target), dtype=np.intp)
    for column in scores.T:
        pattern = np.unique(pattern * 256 + column, return_inverse=True)[1]
    return float(np.sum(within_groups(pattern, target) ** 2))
