"""Each person's likelihood of ability under fixed items, and draws from the posteriors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from itemgaps.data.dataset import Dataset
from itemgaps.data.items import ItemParameters, check_within
from itemgaps.errors import EstimationError
from itemgaps.models.irt.curves import Curves
from itemgaps.models.irt.grid import DRAWS, MOST_NODES, Grid
from itemgaps.models.irt.likelihood import draw_abilities, weigh_nodes
from itemgaps.models.irt.patterns import Patterns
from itemgaps.models.kernels.simd import aligned_zeros

_MOST_KEPT = 5_000_000


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The likelihood of `persons` on a grid. `mean` and `sd` describe the population that the
    items were calibrated in."""

    patterns: Patterns
    curves: Curves
    persons: np.ndarray
    grid: Grid
    mean: float
    sd: float

    @classmethod
    def of(cls, data: Dataset, items: ItemParameters, weights: np.ndarray) -> Likelihood:
        """Everyone's likelihood, on a grid that suits the items and their population."""
        items = items.for_names(data.item_names)
        curves = Curves.of(items)
        patterns = Patterns.of(data, max(curves.n_scores, int(data.score.max(initial=0)) + 1))
        seen = patterns.tally(weights)
        check_within(items, seen > 0)
        if not seen[items.top_scores > 0].any():
            raise EstimationError(
                "No item with parameters has a score, so ability is not measured."
            )
        sd = float(np.sqrt(items.variance))
        information = 0.18 * seen.sum(axis=1) @ curves.steepness**2
        grid = DRAWS.guess(items.mean, 1.25 * sd, information / data.n_persons).grid()
        return cls(patterns, curves, np.arange(data.n_persons), grid, items.mean, sd)

    @cached_property
    def values(self) -> np.ndarray:
        """The likelihoods (person, node), each with a peak of 1."""
        patterns, nodes = self.patterns, self.grid.nodes
        logs = np.zeros((patterns.n_items, patterns.n_scores, len(nodes)))
        logs[:, : self.curves.n_scores] = self.curves.at(nodes)[1]
        values = aligned_zeros((len(self.persons), len(nodes)))
        responses = (patterns.spread(logs), patterns.starts, patterns.given, self.persons)
        flat_prior = (np.zeros(len(nodes)), np.zeros(len(patterns.starts)), np.inf)
        weigh_nodes(*responses, nodes, *flat_prior, values, np.empty((len(values), 4)))
        return values

    def lean(self) -> Likelihood:
        """Without the `values`, where they are many. They are computed again if needed."""
        return replace(self) if len(self.persons) * len(self.grid.nodes) > _MOST_KEPT else self

    def select(self, rows: np.ndarray) -> Likelihood:
        """The likelihood of these persons, who may repeat."""
        return replace(self, persons=self.persons[rows])

    def resolving(self, sd: float) -> Likelihood:
        """The likelihood on a grid that is fine enough for a prior with this SD, or the finest."""
        nodes = self.grid.nodes
        if self.grid.resolves(sd) or len(nodes) == MOST_NODES:
            return self
        count = min(int(2 * np.ptp(nodes) / sd), MOST_NODES)
        return replace(self, grid=Grid.between(nodes[0], nodes[-1], count))

    def draw(
        self,
        prior_means: np.ndarray,
        prior_sds: np.ndarray | float,
        order: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """One ability a person. `order` lists the persons, those with one prior together."""
        n, nodes = len(self.persons), self.grid.nodes
        sds = np.maximum(prior_sds, np.full(n, self.grid.spacing / 2))
        noise = rng.random(n), rng.standard_normal(n)
        abilities = np.empty(n)
        prior = (nodes, prior_means.clip(nodes[0], nodes[-1]), sds)
        draw_abilities(self.values, order, *prior, *noise, abilities)
        return abilities
