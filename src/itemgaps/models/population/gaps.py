"""Draws of the missing background values, given drawn abilities.

Ability is drawn given the values that are known and which are not. Each incomplete variable is then
drawn given ability and a bounded number of predictors, so that time is linear in their number.
A first pass takes the variables in sequence, each given those before it, which is exact where
whole pages were skipped (Rubin 1987, section 5.4). Later passes condition on all others.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from itemgaps.data.dataset import Table, filled, is_missing, plain
from itemgaps.data.grouped import group_means
from itemgaps.models.conditioning.redundant import deduced, find_redundant
from itemgaps.models.outliers import capped
from itemgaps.models.population.model import Population
from itemgaps.models.population.regressions import predicted, within_reach
from itemgaps.models.population.relations import Relations
from itemgaps.models.population.terms import standardised
from itemgaps.models.population.variable import Variable

_MOST_COLUMNS, _ROWS_A_COLUMN = 48, 8
_MOST_COEFFICIENTS = 600
_LEFT_OVER = 0.03  # of the first pass's error, which each pass shrinks by the missing rate
_PASSES = (2, 6)
_MOST_PREDICTED, _STRONG = 5, 0.2  # a correlation with the scores


class Gaps:
    """The `given` background. `modelled` lacks the variables that repeat others, and has the values
    that follow from those, or from others in the same school."""

    def __init__(
        self, given: Table, weights: np.ndarray, not_asked: Mapping[str, np.ndarray]
    ) -> None:
        self.given, self.not_asked = given, not_asked
        self.redundant, kept = find_redundant(given)
        self.modelled = {**kept, **capped(kept)}
        variables = [Variable(n, c, not_asked.get(n)) for n, c in self.modelled.items()]
        clusters = sorted((v for v in variables if v.is_cluster), key=lambda v: len(v.levels))
        units = {v.name: _unit_of(v, clusters) for v in variables if len(v.missing)}
        for k, variable in enumerate(variables):
            if unit := units.get(variable.name):
                variables[k] = self._shared(variable, unit)
        self.variables = {variable.name: variable for variable in variables}
        self.relations = Relations([v for v in variables if not v.is_cluster], clusters)
        incomplete = sorted((v for v in variables if len(v.missing)), key=lambda v: len(v.missing))
        self.equations = [_Equation(v, units[v.name], weights) for v in incomplete]

    def _shared(self, variable: Variable, unit: Variable) -> Variable:
        """The variable with the value of each cluster in which somebody has it."""
        donors = np.full(len(unit.levels) + 1, -1)
        both = np.flatnonzero(variable.seen & unit.seen)
        donors[unit.known[both]] = both
        rows = variable.missing[donors[unit.known[variable.missing]] >= 0]
        values = plain(variable.column)[donors[unit.known[rows]]]
        column = self.modelled[variable.name] = filled(variable.column, rows, values)
        return Variable(variable.name, column, self.not_asked.get(variable.name))

    def expected(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        """For the incomplete variables that go most with the `scores`, such as a pretest: what the
        other variables predict of them, in SDs. Those who lack the value need that, or the effects
        of the others would come out too small for them."""
        scores = standardised(scores)
        values = {
            e: e.variable.as_number(scores) for e in self.equations if not e.variable.is_cluster
        }
        strength = {e: abs(own @ scores) / e.variable.seen.sum() for e, own in values.items()}
        strongest = sorted(values, key=lambda e: -strength[e])[:_MOST_PREDICTED]
        if not (strong := [e for e in strongest if strength[e] > _STRONG]):
            return {}
        state = _State(self, np.zeros((0, 0)), None, waiting=set())
        return {e.variable.name: state.expected(e, values[e]) for e in strong}

    def draw(
        self, rng: np.random.Generator, ability: tuple[np.ndarray, Population] | None = None
    ) -> Table:
        """The incomplete variables, completed, given the abilities and their model if any."""
        for equation in self.equations:
            equation.variable.forget()
        waiting = {equation.variable.name for equation in self.equations}
        abilities, population = ability or (np.zeros((0, 0)), None)
        state = _State(self, abilities, population, waiting)
        for equation in self.equations:
            state.redraw(equation, rng, first=True)
        for done in range(1, _PASSES[1] if len(self.equations) > 1 else 1):
            for equation in self.equations:
                if done < equation.passes:
                    state.redraw(equation, rng, first=False)
        return self.restored({e.variable.name: e.variable.completed() for e in self.equations})

    def restored(self, drawn: Table) -> Table:
        """The given variables that have changed, with their own outliers and gaps not asked."""
        table = {**self.given, **self.modelled, **drawn}
        for variable in reversed(self.redundant):
            table[variable.name] = deduced(table, variable.name, variable.sources, self.given)
        completed = {}
        for name, column in self.given.items():
            rows = is_missing(column) & ~is_missing(table[name])
            rows &= ~self.not_asked.get(name, np.False_)
            if rows.any():
                completed[name] = filled(column, rows, plain(table[name])[rows])
        return completed


def _unit_of(variable: Variable, clusters: list[Variable]) -> Variable | None:
    """The coarsest clusters that the variable describes."""
    others = (c for c in clusters if len(c.levels) >= len(variable.levels) and c is not variable)
    return next((c for c in others if variable.constant_within(c)), None)


class _Equation:
    """The regressions of one variable, in the first pass and later. Their rows are the persons,
    or the clusters if the variable describes a `unit`."""

    def __init__(self, variable: Variable, unit: Variable | None, weights: np.ndarray) -> None:
        self.variable, self.rows = variable, None
        self.values, seen, self.wanted = variable.known, variable.seen, variable.missing
        if unit:
            alone = len(unit.levels) + np.cumsum(~unit.seen) - 1
            self.rows = np.where(unit.seen, unit.known, alone)
            self.values = np.zeros(self.rows.max() + 1, dtype=variable.known.dtype)
            self.values[self.rows[seen]] = variable.known[seen]
            self.wanted = np.unique(self.rows[variable.missing])
            weights, seen = group_means(self.rows, weights), np.bincount(self.rows, seen) > 0
        weights = weights * seen if weights[seen].any() else seen.astype(float)
        self.weights = weights * weights.sum() / (weights @ weights)
        self.regressions = {first: variable.regression() for first in (True, False)}
        self.may_extrapolate = {True: True, False: True}  # by `first`; a draw shows it
        rate = min(len(variable.missing) / len(variable.seen), 0.9)
        self.passes = int(np.clip(np.ceil(np.log(_LEFT_OVER) / np.log(rate)), *_PASSES))
        logits = len(variable.levels) - 1 if variable.discrete else 1
        most = min(int(seen.sum()) // _ROWS_A_COLUMN, _MOST_COEFFICIENTS // max(logits, 1))
        self.most_columns = int(np.clip(most, 2, _MOST_COLUMNS))

    def draw(self, predictors: np.ndarray, rng: np.random.Generator, first: bool) -> np.ndarray:
        """A value for each person who lacks one."""
        if len(self.variable.levels) == 1:
            return np.zeros(len(self.variable.missing), dtype=int)
        if self.rows is not None:
            predictors = np.array([group_means(self.rows, column) for column in predictors])
        if self.may_extrapolate[first]:
            reined = within_reach(predictors, self.weights, self.wanted)
            self.may_extrapolate[first] = reined is not None
            if reined is not None:
                predictors[:, self.wanted] = reined
        regression = self.regressions[first]
        drawn = regression.draw(predictors, self.values, self.weights, self.wanted, rng)
        if self.rows is None:
            return drawn
        return drawn[np.searchsorted(self.wanted, self.rows[self.variable.missing])]


@dataclass
class _State:
    """One completion in the making. The variables that are still `waiting` predict nothing.

    `summaries` has a row for each scale, with what the variables predict of it, and one for each
    of their leading components. Each variable adds `loadings[name] @ coded`.
    """

    gaps: Gaps
    abilities: np.ndarray
    population: Population | None
    waiting: set[str]

    def __post_init__(self) -> None:
        gaps, n = self.gaps, len(next(iter(self.gaps.given.values())))
        sds = self.abilities.std(axis=1, keepdims=True) if self.population else np.ones((0, 1))
        self.abilities = self.abilities.reshape(len(sds), n) / sds
        self.abilities -= self.abilities.mean(axis=1, keepdims=True)
        self.summaries = np.zeros((len(sds) + gaps.relations.n_components, n))
        self.loadings = {}
        for name, variable in gaps.variables.items():
            effects = self.population.effects_of(name) / sds if self.population else sds
            if variable.is_cluster:
                self.summaries[: len(sds)] += _of_clusters(effects, variable)
                continue
            slopes = _slopes(effects, variable)
            self.loadings[name] = np.vstack([slopes, gaps.relations.loadings[name]])
            if name not in self.waiting:
                self.summaries += self._part(variable)

    def redraw(self, equation: _Equation, rng: np.random.Generator, first: bool) -> None:
        variable = equation.variable
        if not first:
            self.summaries -= self._part(variable)
        predictors = self._predictors(equation)
        variable.current[variable.missing] = equation.draw(predictors, rng, first)
        self.summaries += self._part(variable)
        self.waiting.discard(variable.name)

    def _part(self, variable: Variable) -> np.ndarray | float:
        """What the variable adds to the summaries."""
        if (loadings := self.loadings.get(variable.name)) is None:
            return 0.0
        return loadings * variable.coded() if variable.width == 1 else loadings @ variable.coded()

    def expected(self, equation: _Equation, values: np.ndarray) -> np.ndarray:
        variable = equation.variable
        own = self._part(variable)
        self.summaries -= own
        predictors = self._predictors(equation)
        self.summaries += own
        return predicted(predictors, values, variable.seen)

    def _predictors(self, equation: _Equation) -> np.ndarray:
        """The most needed first, as far as there is room."""
        variable = equation.variable
        close, others, clusters = self.gaps.relations.of(variable)
        blocks = [np.ones((1, self.summaries.shape[1])), self.abilities]
        if equation.rows is None:
            blocks += [variable.means_of_others(c) for c in clusters]
        if others:
            blocks.append(self.summaries)
        blocks += [v.coded_for(variable) for v in close if v.name not in self.waiting]
        if self.population:
            blocks += self._interactions(variable, self.population)
        return np.vstack(blocks)[: equation.most_columns]

    def _interactions(self, variable: Variable, population: Population) -> list[np.ndarray]:
        """What lets the variable's link to ability vary as it does in the population model."""
        residuals = self.abilities[:1] - self.summaries[:1]
        partners, own_spread = population.partners_of(variable.name)
        blocks = [self.abilities[:1] ** 2 / 2] if own_spread and variable.discrete else []
        for name in partners:
            partner = self.gaps.variables[name]
            if name not in self.waiting and partner.width < _MOST_COLUMNS:
                blocks.append(residuals * partner.coded_for(variable))
        return blocks


def _of_clusters(effects: np.ndarray, clusters: Variable) -> np.ndarray:
    if not effects.size:
        return np.zeros((len(effects), 1))
    own = effects[:, : len(clusters.levels)]
    return (own - own.mean(axis=1, keepdims=True))[:, clusters.known] * clusters.seen


def _slopes(effects: np.ndarray, variable: Variable) -> np.ndarray:
    """The effects (scale, level) as slopes of the variable's columns."""
    if not effects.size:
        return np.zeros((len(effects), variable.width))
    return effects[:, 1 : variable.width + 1] - effects[:, :1] if variable.is_factor else effects
