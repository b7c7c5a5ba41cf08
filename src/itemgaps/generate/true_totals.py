"""What the analysis `scales` estimates, in an infinite sample."""

from itertools import combinations

import numpy as np

from itemgaps.generate.abilities import Abilities
from itemgaps.generate.item_bank import ItemBank

_CURVE = np.linspace(-8, 8, 801)  # the abilities between which the items' curves are interpolated


def true_totals(bank: ItemBank, population: Abilities, scales: tuple[str, ...]) -> dict[str, float]:
    """Each scale's mean total, alpha and H, and the totals' correlations. The scales are blocks."""
    masses, shared = _masses(population)
    values: dict[str, float] = {}
    standardised = {}
    for k, name in enumerate(scales):
        items = np.flatnonzero(bank.block == k)
        pairs = np.tile(_CURVE, len(items)), np.repeat(items, len(_CURVE))
        chances = bank.chances(*pairs).reshape(-1, len(items), len(_CURVE))
        covariance, most = _covariances(chances, shared @ masses)
        totals = masses @ chances.sum(axis=(0, 1))
        mean, count = shared @ totals, len(items)
        values |= {f"total[{name}]": mean, f"mean[{name}]": mean / count}
        if count > 1:
            between = covariance.sum() - covariance.trace()
            values[f"alpha[{name}]"] = count / (count - 1) * between / covariance.sum()
            values[f"H[{name}]"] = between / (most.sum() - most.trace())
        standardised[name] = (totals - mean) / np.sqrt(covariance.sum())
    for (first, x), (second, y) in combinations(standardised.items(), 2):
        values[f"correlation[{first}, {second}]"] = shared @ (x * y)
    return {name: float(value) for name, value in values.items()}


def _masses(population: Abilities) -> tuple[np.ndarray, np.ndarray]:
    """The distribution of ability over `_CURVE` at each shared node, and those nodes' weights."""
    abilities, shared, own = population.quadrature()
    places = np.interp(abilities, _CURVE, np.arange(len(_CURVE))).clip(max=len(_CURVE) - 1.001)
    below, masses = places.astype(int), np.zeros((len(shared), len(_CURVE)))
    rows = np.arange(len(shared))[:, None]
    np.add.at(masses, (rows, below), own * (below + 1 - places))
    np.add.at(masses, (rows, below + 1), own * (places - below))
    return masses, shared


def _covariances(chances: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items' covariances, and the most that their distributions allow (Molenaar 1991).

    `chances` (step, item, node) are those of reaching each score.
    """
    expected, passed = chances.sum(axis=0), chances @ masses
    of_means = np.outer(passed.sum(axis=0), passed.sum(axis=0))
    most = np.minimum.outer(passed, passed).sum(axis=(0, 2)) - of_means
    covariance = expected * masses @ expected.T - of_means
    np.fill_diagonal(covariance, most.diagonal())
    return covariance, most
