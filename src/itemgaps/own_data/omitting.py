"""How omitting goes with ability, in words, from a model of the propensity to answer."""

from collections.abc import Iterator

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.grouped import totals
from itemgaps.data.items import ItemParameters
from itemgaps.data.residuals import item_means
from itemgaps.files.answering import ANSWERING

_SLIGHT = 0.1  # a correlation
_NODES = 41


def omitting_notes(items: ItemParameters, data: Dataset) -> Iterator[str]:
    """A sentence for each scale, if the `items` of the `data` include the scale `answering`."""
    if ANSWERING not in items.scales:
        return
    last = items.scales.index(ANSWERING)
    means, counts = item_means(data), totals(data.item, data.n_items)
    correlations, residuals = items.correlations[last], _residuals(data, items, means)
    for k, (name, correlation) in enumerate(zip(items.scales, correlations.tolist(), strict=True)):
        if name == ANSWERING:
            continue
        # Where omissions hardly vary, the model's correlation can be anything.
        products = residuals[k] * residuals[last]
        if abs(correlation) < _SLIGHT or abs(products.sum()) <= 3 * np.linalg.norm(products):
            yield f"Omitting has no clear link with {name}."
            continue
        found = f"over all persons, the propensity to answer correlates {correlation:.2f} with it"
        low, high = (_share_omitted(items, means, counts, correlation, z) for z in (-1, 1))
        yield (
            f"Persons with {'lower' if correlation > 0 else 'higher'} {name} omit more: {found}.\n"
            f"Those one SD below its mean omit {low:.1%} of the items that they reach, and those "
            f"one SD above it {high:.1%}."
        )


def _residuals(data: Dataset, items: ItemParameters, means: np.ndarray) -> np.ndarray:
    """Each person's total on each scale less the items' `means`: (scale, person)."""
    residuals, signs = np.zeros((data.n_persons, len(items.scales))), np.where(items.a < 0, -1, 1)
    for block in data.in_blocks():
        own = (block.score - means.take(block.item)) * signs.take(block.item) * block.observed
        cells = block.person * len(items.scales) + items.scale_codes.take(block.item)
        np.add.at(residuals.reshape(-1), cells, own)
    return residuals.T


def _share_omitted(
    items: ItemParameters, means: np.ndarray, counts: np.ndarray, correlation: float, z: float
) -> float:
    """The model's share for persons `z` SDs up on a scale with this correlation. The items have
    these `means`, and `counts` of responses."""
    answering, reached = items.of_scale(ANSWERING), items.scale == ANSWERING
    nodes, masses = np.polynomial.hermite_e.hermegauss(_NODES)
    standard = correlation * z + np.sqrt(1 - correlation**2) * nodes
    propensity = answering.mean + np.sqrt(answering.variance) * standard
    logits = answering.a[:, None] * (propensity - answering.b[:, :1])
    chances = (1 - np.tanh(logits / 2)) / 2 @ masses / masses.sum()
    # An item without an estimate was omitted by all or by none.
    chances = np.where(np.isnan(chances), 1 - means, chances)
    return float(np.average(chances[reached], weights=counts[reached]))
