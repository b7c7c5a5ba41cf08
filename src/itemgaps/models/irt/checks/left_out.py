"""Each answer beside what the person's other answers predict.

An ability that was estimated with the answer makes every item look sharper than it is, and most of
all in a short test. Dividing the posterior by the answer's chance leaves the answer out exactly
(Gelfand, Dey and Chang 1992).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.checks.moments import Moments
from itemgaps.models.irt.curves import Curves
from itemgaps.models.irt.margins import Margin, posteriors
from itemgaps.models.kernels.jit import kernel
from itemgaps.models.kernels.simd import full, load, total

_FEWEST_BANDS, _MOST_BANDS = 3, 8
_NEGLIGIBLE = 1e-7
_LOWEST_LOG = -200.0


@dataclass(frozen=True, eq=False)
class LeftOut:
    """`abilities` has for each response the posterior mean given the person's other responses.

    The `edges` (scale, edge) cut those into bands. `by_ability` (item, band) has the moments of
    that ability and the score, and `by_group` (group, item, band) of the predicted and the score.
    """

    abilities: np.ndarray
    edges: np.ndarray
    by_ability: Moments
    by_group: Moments

    @classmethod
    def of(cls, fit: Calibration, margins: Sequence[Margin]) -> LeftOut:
        data, edges = fit.data, _edges(fit)
        starts = np.searchsorted(data.person, np.arange(data.n_persons + 1, dtype=np.int32))
        responses = starts, data.item, data.score
        abilities, predicted = np.zeros((2, len(data.score)))
        bands = np.zeros(len(data.score), dtype=np.int8)
        tables = [_table(fit, margin) for margin in margins]
        for persons, masses in posteriors(fit):
            for mass, table, own in zip(masses, tables, edges, strict=True):
                _leave_out(*responses, persons, mass, *table, own, abilities, predicted, bands)
        shape = (len(fit.membership.levels), data.n_items, edges.shape[1] + 1)
        scores = data.score, data.person, data.weights
        cells = data.item * np.int32(shape[2]) + bands
        by_ability = Moments.of(shape[1:], cells, abilities, *scores)
        if shape[0] > 1:
            cells += np.repeat(fit.membership.codes * shape[1] * shape[2], np.diff(starts))
        return cls(abilities, edges, by_ability, Moments.of(shape, cells, predicted, *scores))


def _edges(fit: Calibration) -> np.ndarray:
    """Bands of about equal size, and more of them where the items have more answers."""
    answers = np.median(fit.n_scores[fit.n_scores > 0])
    count = int(np.clip(np.sqrt(answers) / 2, _FEWEST_BANDS, _MOST_BANDS))
    quantiles = ndtri(np.arange(1, count) / count)
    return np.array([s.eaps.mean() + s.eaps.std() * quantiles for s in fit.scales.values()])


def _table(fit: Calibration, margin: Margin) -> tuple[np.ndarray, np.ndarray]:
    """The row of each of the scale's items, or -1, in a table (item, score, term, node) of 1,
    ability and the expected score, each over the score's chance."""
    rows = np.full(len(fit.items.names), -1)
    rows[margin.items] = np.arange(len(margin.items))
    own = fit.items.for_names(fit.items.names[margin.items])
    chances, logs, _ = Curves.of(own).at(margin.nodes)
    expected = np.arange(chances.shape[1]) @ chances
    terms = np.stack(np.broadcast_arrays(1.0, margin.nodes, expected), axis=1)
    return rows, np.exp(-np.maximum(logs, _LOWEST_LOG))[:, :, None] * terms[:, None]


@kernel
def _leave_out(
    starts: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    persons: np.ndarray,
    mass: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    edges: np.ndarray,
    abilities: np.ndarray,
    predicted: np.ndarray,
    bands: np.ndarray,
) -> None:
    """Fill the last three for the responses of `persons`, whose posteriors are the rows of `mass`.
    Only the nodes that have some mass are walked, four at a time."""
    size = mass.shape[1]
    for k in range(len(persons)):
        first, last = 0, size - 4
        while first < last and total(load(mass, k * size + first, 4)) < _NEGLIGIBLE:
            first += 4
        while first < last and total(load(mass, k * size + last, 4)) < _NEGLIGIBLE:
            last -= 4
        for r in range(np.uint64(starts[persons[k]]), np.uint64(starts[persons[k] + 1])):
            row = rows[np.uint64(item[r])]
            if row < 0 or score[r] < 0:
                continue
            place = (row * table.shape[1] + score[r]) * 3 * size
            whole = ability = expected = full(0.0, 4)
            for q in range(first, last + 4, 4):
                here = load(mass, k * size + q, 4)
                whole += here * load(table, place + q, 4)
                ability += here * load(table, place + size + q, 4)
                expected += here * load(table, place + 2 * size + q, 4)
            share = 1 / total(whole)
            mean, band = total(ability) * share, 0
            for edge in range(len(edges)):
                band += mean > edges[edge]
            abilities[r], predicted[r], bands[r] = mean, total(expected) * share, band
