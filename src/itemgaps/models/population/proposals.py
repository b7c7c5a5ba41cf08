"""Proposals for an incomplete variable, for a sampler that judges them by a model of its own."""

from collections.abc import Collection
from statistics import NormalDist

import numpy as np

from itemgaps.data.grouped import group_means, mid_ranks
from itemgaps.models.population.gaps import Gaps


class Proposals:
    """The regression of one of the `gaps`' variables on `predictors`, fitted to its draws too.

    `unit` numbers each person's row of that model: the person, or the school that the variable
    describes. A measurement is modelled by its normal scores and takes only values that occur, so
    that it may be skewed, and any function of it is defined.
    """

    def __init__(self, gaps: Gaps, position: int, predictors: Collection[str]) -> None:
        equation = gaps.equations[position]
        self.variable = variable = equation.variable
        self.unit = np.arange(len(variable.seen)) if equation.rows is None else equation.rows
        close, _, clusters = gaps.relations.of(variable)
        self._others = [v for v in close if v.name in predictors]
        self._clusters = clusters if equation.rows is None else []
        self._most_columns, self._regression = equation.most_columns, variable.regression()
        self._wanted, self._places = np.unique(self.unit[variable.missing], return_inverse=True)
        self._valued = np.union1d(np.flatnonzero(variable.seen), variable.missing)
        self._values, counts = np.unique(variable.known[variable.seen], return_counts=True)
        shares = mid_ranks(counts) / counts.sum()
        self._scores = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Values (proposal, person who lacks one), under one draw of the model's parameters."""
        variable = self.variable
        if len(self._values) == 1:
            return np.tile(variable.current[variable.missing], (count, 1))
        current = variable.current[self._valued]
        if not variable.discrete:
            current = np.interp(current, self._values, self._scores)
        n_units, valued = self.unit.max() + 1, self.unit[self._valued]
        values, weights = np.zeros(n_units, current.dtype), np.zeros(n_units)
        values[valued], weights[valued] = current, 1.0
        wanted = np.tile(self._wanted, count)
        drawn = self._regression.draw(self._predictors(), values, weights, wanted, rng)
        if not variable.discrete:
            drawn = self._values[np.searchsorted((self._scores[1:] + self._scores[:-1]) / 2, drawn)]
        return drawn.reshape(count, -1)[:, self._places]

    def _predictors(self) -> np.ndarray:
        blocks = [np.ones((1, len(self.unit))), *map(self.variable.means_of_others, self._clusters)]
        blocks += [other.coded() for other in self._others]
        columns = np.vstack(blocks)[: self._most_columns]
        return np.array([group_means(self.unit, column, empty=0.0) for column in columns])
