"""Each answer beside what the person's other answers predict.

An ability that was estimated with the answer makes every item look sharper than it is, and most of
all in a short test. Dividing the posterior by the answer's chance leaves the answer out exactly
(Gelfand, Dey and Chang 1992).
"""

import numpy as np
from scipy.special import ndtri

from itemgaps.models.irt.calibration import Calibration
from itemgaps.models.irt.checks.moments import Moments, add
from itemgaps.models.irt.curves import Curves
from itemgaps.models.irt.likelihood import window
from itemgaps.models.irt.reported import origins
from itemgaps.models.kernels.jit import inline, kernel
from itemgaps.models.kernels.simd import full, load, total

_FEWEST_BANDS, _MOST_BANDS = 3, 8
_NEGLIGIBLE = 1e-5
_LOWEST_LOG = -200.0


class LeftOut:
    """A response's ability is the posterior mean given the person's other responses.

    The `edges` (scale, edge) cut those into bands. `by_ability` (item, band) has the moments of
    that ability and the score, and `by_group` (group, item, band) of the predicted and the score.
    With `keep`, `abilities` has that of each response. All are filled by `group_margins`.
    """

    def __init__(self, fit: Calibration, keep: bool) -> None:
        data, self.edges = fit.data, _edges(fit)
        self._shape = data.n_items, self.edges.shape[1] + 1
        self.abilities = np.zeros(len(data.score) * keep, dtype=np.float32)
        self.by_ability = Moments.empty(self._shape)
        self.by_group = Moments.empty((len(fit.groups), *self._shape))
        self._responses = data.starts, data.item, data.score, data.weights
        nodes = zip(fit.items.scales, scale_nodes(fit), strict=True)
        self._tables = [_table(fit, *each) for each in nodes]

    def empty_cells(self) -> Moments:
        """Room for what some persons of one group add to `by_ability` and to `by_group`."""
        return Moments.empty((2, *self._shape))

    def take(self, scale: int, persons: np.ndarray, mass: np.ndarray, cells: Moments) -> None:
        """Add to `cells` the responses of some persons on one scale, given their posteriors."""
        model = *self._tables[scale], self.edges[scale]
        sums = cells.sums.reshape(2, -1)
        _leave_out(*self._responses, persons, mass, *model, self.abilities, *sums)

    def gather(self, group: int, cells: Moments) -> None:
        self.by_ability.sums[:] += cells.sums[0]
        self.by_group.sums[group] += cells.sums[1]


def scale_nodes(fit: Calibration) -> list[np.ndarray]:
    """Each scale's nodes, as abilities are reported."""
    return [grid.nodes + at for grid, at in zip(fit.point.grids, origins(fit.point), strict=True)]


def _edges(fit: Calibration) -> np.ndarray:
    """Bands of about equal size, and more of them where the items have more answers."""
    answers = np.median(fit.n_scores[fit.n_scores > 0])
    count = int(np.clip(np.sqrt(answers) / 2, _FEWEST_BANDS, _MOST_BANDS))
    quantiles = ndtri(np.arange(1, count) / count)
    return np.array([s.eaps.mean() + s.eaps.std() * quantiles for s in fit.scales.values()])


def _table(fit: Calibration, scale: str, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of each of the scale's items, or -1, in a table (item, score, term, node) of 1,
    ability and the expected score, each over the score's chance."""
    own = fit.items.scale == scale
    chances, logs, _ = Curves.of(fit.items.for_names(fit.items.names[own])).at(nodes)
    expected = np.arange(chances.shape[1]) @ chances
    terms = np.stack(np.broadcast_arrays(1.0, nodes, expected), axis=1)
    table = np.exp(-np.maximum(logs, _LOWEST_LOG))[:, :, None] * terms[:, None]
    return np.where(own, np.cumsum(own) - 1, -1), np.ascontiguousarray(table)


@inline
def _integrate(
    mass: np.ndarray,
    k: int,
    first: int,
    end: int,
    table: np.ndarray,
    response: int,
    sums: np.ndarray,
    column: int,
) -> None:
    """Fill a `column` of `sums` with a response's three terms, summed over the row k of `mass`."""
    size = mass.shape[1]
    whole = ability = expected = full(0.0, 4)
    for q in range(first, end, 4):
        here, place = load(mass, k * size + q, 4), 3 * size * response + q
        whole += here * load(table, place, 4)
        ability += here * load(table, place + size, 4)
        expected += here * load(table, place + 2 * size, 4)
    at = np.uint64(column)
    sums[0, at], sums[1, at], sums[2, at] = total(whole), total(ability), total(expected)


@kernel
def _leave_out(
    starts: np.ndarray,
    item: np.ndarray,
    score: np.ndarray,
    weights: np.ndarray,
    persons: np.ndarray,
    mass: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    edges: np.ndarray,
    abilities: np.ndarray,
    by_ability: np.ndarray,
    by_group: np.ndarray,
) -> None:
    """Fill the last three for the responses of `persons`, whose posteriors are in `mass`.

    Each step has a short loop of its own, which is twice as quick as one long chain a response.
    """
    most = 0
    for i in persons:
        most = max(most, starts[i + 1] - starts[i])
    own, cells = np.empty(most, dtype=np.int64), np.empty(most, dtype=np.int64)
    sums = np.empty((3, most))
    for k, i in enumerate(persons):
        (first, end), count = window(mass, k, _NEGLIGIBLE), 0
        for r in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            row = rows[np.uint64(item[r])]
            if row >= 0 and score[r] >= 0 and weights[i] > 0:
                _integrate(mass, k, first, end, table, row * table.shape[1] + score[r], sums, count)
                own[count], cells[count] = r, item[r] * (len(edges) + 1)
                count += 1
        for t in range(count):
            sums[1, t] /= sums[0, t]
            sums[2, t] /= sums[0, t]
        for edge in edges:
            for t in range(count):
                cells[t] += sums[1, t] > edge
        for t in range(count):
            place = np.uint64(own[t])
            if len(abilities):
                abilities[place] = sums[1, t]
            add(by_ability, cells[t], weights[i], sums[1, t], float(score[place]))
            add(by_group, cells[t], weights[i], sums[2, t], float(score[place]))
